"""Edits of what we cannot read. No diff shows them, so they must not pass for no change."""

from __future__ import annotations

from collections.abc import Iterator

from updatebot.model.changes import Comparison
from updatebot.model.findings import Finding, FindingCode
from updatebot.model.values import Uncertain
from updatebot.review.evidence import Evidence
from updatebot.support.data import dotted


def check(comparison: Comparison, evidence: Evidence) -> Iterator[Finding]:
    if not (comparison.by_hand and comparison.before.chart and comparison.after.chart):
        return
    revisions = {comparison.before.git_revision, comparison.after.git_revision}
    if len(revisions - {""}) > 1:
        yield Finding(FindingCode.REVISION_EDITED, "look")
    before, after = comparison.before.values, comparison.after.values
    was, now = ({(gap.what, gap.target, gap.stamp) for gap in values.gaps} for values in (before, after))
    for what in sorted({what for what, _, _ in was ^ now}):
        yield Finding.of(FindingCode.LAYER_EDITED, "look", gap=what)
    stamps = {each.path: each.stamp for each in before.doubts if each.about is Uncertain.TEXT}
    for each in after.doubts:
        if each.about is Uncertain.TEXT and stamps.get(each.path, each.stamp) != each.stamp:
            yield Finding.of(FindingCode.UNKNOWN_EDITED, "look", path=dotted(each.path))
