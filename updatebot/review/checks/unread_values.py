"""Values that we set and cannot read, and how far stand-ins make up for that."""

from __future__ import annotations

from collections.abc import Iterator

from updatebot.model.changes import Comparison
from updatebot.model.findings import Finding, FindingCode
from updatebot.model.places import FileLine
from updatebot.model.values import Uncertain
from updatebot.review.evidence import Evidence
from updatebot.review.experiments.stand_ins import unknown_places
from updatebot.support.data import dotted


def check(comparison: Comparison, evidence: Evidence) -> Iterator[Finding]:
    if not evidence.new.chart:
        return
    values = comparison.after.values

    def place(where: FileLine | None) -> str:
        where = where or comparison.place
        return f"{where.file}:{where.line}" if where else comparison.installation.name

    for gap in values.gaps:
        if not gap.target:
            yield Finding.of(FindingCode.VALUES_UNREAD, "unchecked", gap=gap.what, place=place(gap.where))
    for path, about, where, *_ in values.doubts:
        if about is Uncertain.KEYS:
            keys = f"keys in {dotted(path) or 'the values'}, set by a template"
            yield Finding.of(FindingCode.VALUES_UNREAD, "unchecked", gap=keys, place=place(where))
        elif about is Uncertain.GUESS:
            yield Finding.of(FindingCode.VALUE_GUESSED, "unchecked", path=dotted(path), place=place(where))

    unknown = unknown_places(values)
    for path, where in unknown.items():
        if path in evidence.diagnosis.steering:
            yield Finding.of(FindingCode.VALUE_STEERS, "unchecked", path=dotted(path), place=place(where))
    tried = tuple(dotted(path) for path in unknown if path not in evidence.diagnosis.steering)
    if tried and evidence.rendering.succeeded:
        yield Finding.of(FindingCode.STAND_IN, "info", paths=tried)
