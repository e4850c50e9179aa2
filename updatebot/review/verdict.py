"""Whether a change can be merged, by its findings."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from dataclasses import replace

from updatebot.model.changes import Change
from updatebot.model.findings import Finding, FindingCode
from updatebot.model.reviews import Verdict


def verdict_of(findings: Iterable[Finding]) -> Verdict:
    severities = {finding.severity for finding in findings}
    if "breaks" in severities:
        return "breaks"
    return "look" if "look" in severities else "clear"


def as_accepted(finding: Finding, accepted: Collection[str]) -> Finding:
    """What an outage left out is never accepted, as the next run can tell."""
    if finding.code.code in accepted and finding.severity != "info" and not finding.transient:
        return replace(finding, severity="accepted", lacks="")
    return finding


def reverts_in(change: Change) -> list[Finding]:
    """These are about the history of its pins and no comparison, so no check makes them."""
    versions = sorted({rewrite.reverted for rewrite in change.rewrites if rewrite.reverted})
    accepts = [set(each.accept) for upgrade in change.upgrades for each in upgrade.comparisons]
    accepted = set.intersection(*accepts) if accepts else set()
    return [as_accepted(Finding.of(FindingCode.REVERTED, "look", version=version), accepted) for version in versions]
