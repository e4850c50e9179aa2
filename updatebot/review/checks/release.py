"""A release that comes or goes, gets its chart from elsewhere, or no longer fits its lock file."""

from __future__ import annotations

from collections.abc import Iterator

from updatebot.model.changes import Comparison
from updatebot.model.findings import Finding, FindingCode
from updatebot.model.origins import Origin, OwnChart, PublishedChart
from updatebot.review.evidence import Evidence


def check(comparison: Comparison, evidence: Evidence) -> Iterator[Finding]:
    before, after, name = comparison.before, comparison.after, comparison.installation.name
    if not before.chart:
        yield Finding.of(FindingCode.RELEASE_ADDED, "info", name=name)
    if not after.chart:
        yield Finding.of(FindingCode.RELEASE_REMOVED, "look", name=name)
    old, new = _address(before.chart), _address(after.chart)
    if old and new and old != new:
        yield Finding.of(FindingCode.SOURCE_CHANGED, "info", old=old, new=new)
    if after.lock_fault and not before.lock_fault:
        yield Finding.of(FindingCode.LOCK_STALE, "breaks", error=after.lock_fault)


def _address(chart: Origin | None) -> str:
    if isinstance(chart, OwnChart):
        return f"./{chart.folder}"
    return chart.package.address if isinstance(chart, PublishedChart) else ""
