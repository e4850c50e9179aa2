"""Whether the Flux Operator can install a version of Flux."""

from __future__ import annotations

from collections.abc import Iterator

from updatebot.model.changes import Comparison
from updatebot.model.findings import Finding, FindingCode
from updatebot.model.packages import PackageType
from updatebot.review.evidence import Evidence
from updatebot.versioning.version import level_of


def check(comparison: Comparison, evidence: Evidence) -> Iterator[Finding]:
    if not comparison.step:
        return
    package, _, old, new = comparison.step
    if package.type is not PackageType.FLUX or new < old:
        return
    if level_of(old, new) != "patch":
        yield Finding.of(FindingCode.OPERATOR_FIRST, "look", line=f"{new.major}.{new.minor}")
    if not package.source.lists_only_installable:
        yield Finding.of(FindingCode.OPERATOR_MAY_LACK_IT, "unchecked", version=new)
