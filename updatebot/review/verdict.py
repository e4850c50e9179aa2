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


def about_its_pins(change: Change) -> list[Finding]:
    """These are about no comparison, so no check makes them."""
    versions = sorted({rewrite.reverted for rewrite in change.rewrites if rewrite.reverted})
    accepts = [set(each.accept) for upgrade in change.upgrades for each in upgrade.comparisons]
    accepted = set.intersection(*accepts) if accepts else set()
    findings = [Finding.of(FindingCode.REVERTED, "look", version=version) for version in versions]
    for pin in dict.fromkeys(pin for rewrite in change.rewrites for pin in rewrite.left_behind):
        findings.append(Finding.of(FindingCode.TAG_LEFT_BEHIND, "look", tag=pin.version, place=pin.span.file))
    return [as_accepted(finding, accepted) for finding in findings]
