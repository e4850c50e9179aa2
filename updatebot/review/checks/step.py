"""The size and the direction of the step."""

from __future__ import annotations

from collections.abc import Iterator

from updatebot.model.changes import Comparison
from updatebot.model.findings import Finding, FindingCode
from updatebot.model.packages import PackageType
from updatebot.review.evidence import Evidence
from updatebot.versioning.version import is_below


def check(comparison: Comparison, evidence: Evidence) -> Iterator[Finding]:
    if not comparison.step:
        return
    package, versioning, old, new = comparison.step
    if is_below(new, old):
        yield Finding(FindingCode.DOWNGRADE, "look")
    elif package.type is not PackageType.FLUX and versioning.risk(old, new) == "major":
        yield Finding(FindingCode.MAJOR if new.major else FindingCode.MAJOR_BELOW_ONE, "look")
