"""Subcharts that come, go or change."""

from __future__ import annotations

from collections.abc import Iterator

from updatebot.helm.chart import Chart
from updatebot.model.changes import Comparison
from updatebot.model.findings import Finding
from updatebot.review.checks.parts import changed_parts
from updatebot.review.evidence import Evidence


def check(comparison: Comparison, evidence: Evidence) -> Iterator[Finding]:
    if evidence.old.chart and evidence.new.chart and comparison.before.chart and comparison.after.chart:
        yield from changed_parts("subchart", _versions(evidence.old.chart), _versions(evidence.new.chart))


def _versions(chart: Chart) -> dict[str, str]:
    declared = {str(each.get("alias") or each.get("name")): str(each.get("version")) for each in chart.dependencies}
    return declared | {key: subchart.field("version") for key, subchart in chart.subcharts.items()}
