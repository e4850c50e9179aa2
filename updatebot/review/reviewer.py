"""Gather the evidence on a change, run every check on it, and describe the result."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import replace

from updatebot.model.changes import Change, Comparison, Upgrade
from updatebot.model.packages import Listings
from updatebot.model.reviews import Description
from updatebot.review import diff
from updatebot.review.checks.table import CHECK_ROUNDS
from updatebot.review.description import describe
from updatebot.review.downloads import Downloads
from updatebot.review.evidence import Evidence, render_both
from updatebot.review.notes.artifacthub import is_security_update
from updatebot.review.notes.privacy import QuotableUpstreams
from updatebot.review.notes.search import NoteSearch
from updatebot.review.results import Examined, Found
from updatebot.sources.lookups import Lookups


class Reviewer:
    def __init__(self, lookups: Lookups, listings: Listings, upstreams: QuotableUpstreams) -> None:
        self._lookups = lookups
        self._downloads = Downloads(lookups, listings)
        self._upstreams = upstreams

    def is_security(self, change: Change) -> bool:
        on_the_way = (details for upgrade in change.upgrades for details in self._downloads.between(upgrade).versions)
        return any(map(is_security_update, on_the_way))

    def review(self, change: Change, limit: int, earlier: str = "") -> Description:
        """`limit` is in bytes. `earlier` is the description that this one replaces."""
        return describe(change, [self._examine(upgrade) for upgrade in change.upgrades], limit, earlier)

    def _examine(self, upgrade: Upgrade) -> Examined:
        shared = self._gather(upgrade)
        cases = [(comparison, _with_rendering(comparison, shared)) for comparison in upgrade.comparisons]
        found = [
            Found(finding, comparison.environments)
            for checks in CHECK_ROUNDS
            for comparison, evidence in cases
            for check in checks
            for finding in check(comparison, evidence)
        ]
        diffs: dict[str, list[str]] = defaultdict(list)
        for comparison, evidence in cases:
            before, after = evidence.rendering.before, evidence.rendering.after
            if before or after:
                diffs[diff.unified(before, after)] += comparison.environments
        return Examined(upgrade, shared, found, diffs)

    def _gather(self, upgrade: Upgrade) -> Evidence:
        if not upgrade.package.is_chart or upgrade.old.text == upgrade.new.text:
            return Evidence()
        old = self._downloads.chart(upgrade, upgrade.old)
        new = self._downloads.chart(upgrade, upgrade.new)
        evidence = Evidence(old, new, between=self._downloads.between(upgrade).knowing(new.details))
        return replace(evidence, notes=NoteSearch(upgrade, evidence, self._upstreams, self._lookups).run())


def _with_rendering(comparison: Comparison, evidence: Evidence) -> Evidence:
    if not evidence.old.chart or not evidence.new.chart:
        return evidence
    return replace(evidence, rendering=render_both(comparison, evidence.old.chart, evidence.new.chart))
