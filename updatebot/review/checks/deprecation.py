"""A chart that its publisher has given up."""

from __future__ import annotations

from collections.abc import Iterator

from updatebot.model.changes import Comparison
from updatebot.model.findings import Finding, FindingCode
from updatebot.review.evidence import Evidence


def check(comparison: Comparison, evidence: Evidence) -> Iterator[Finding]:
    details = evidence.new.details
    if comparison.keeps_its_chart:
        return
    if details and (details.field("deprecated") == "true" or details.metadata.get("deprecated") is True):
        yield Finding(FindingCode.DEPRECATED, "look")
