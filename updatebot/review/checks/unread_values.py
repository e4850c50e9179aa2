"""Values that we set and cannot read, so that no check has seen them."""

from __future__ import annotations

from collections.abc import Iterator

from updatebot.model.changes import Comparison
from updatebot.review.evidence import Evidence
from updatebot.review.findings import Finding, FindingCode


def check(comparison: Comparison, evidence: Evidence) -> Iterator[Finding]:
    if evidence.new.chart:
        for gap in comparison.after.values.gaps:
            yield Finding.of(FindingCode.VALUES_UNREAD, "unchecked", gap=gap)
