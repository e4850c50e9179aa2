"""Whether a change can be merged, by its findings."""

from __future__ import annotations

from collections.abc import Iterable

from updatebot.model.changes import Change
from updatebot.model.reviews import Verdict
from updatebot.review.findings import Finding, FindingCode


def verdict_of(findings: Iterable[Finding]) -> Verdict:
    severities = {finding.severity for finding in findings}
    if "breaks" in severities:
        return "breaks"
    return "look" if "look" in severities else "clear"


def reverts_in(change: Change) -> list[Finding]:
    """These are about the history of its pins and no comparison, so no check makes them."""
    versions = sorted({rewrite.reverted for rewrite in change.rewrites if rewrite.reverted})
    return [Finding.of(FindingCode.REVERTED, "look", version=version) for version in versions]
