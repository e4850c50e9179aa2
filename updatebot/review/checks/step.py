"""The size and the direction of the step."""

from __future__ import annotations

from collections.abc import Iterator

from updatebot.model.changes import Comparison
from updatebot.model.findings import Finding, FindingCode
from updatebot.review.evidence import Evidence
from updatebot.versioning.version import is_below


def check(comparison: Comparison, evidence: Evidence) -> Iterator[Finding]:
    old, new = comparison.before.version, comparison.after.version
    if is_below(new, old):
        yield Finding(FindingCode.DOWNGRADE, "look")
    elif comparison.package.is_chart and comparison.versioning.risk(old, new) == "major":
        yield Finding(FindingCode.MAJOR if new.major else FindingCode.MAJOR_BELOW_ONE, "look")
