"""The tables of `scan` and `check`. The places that have the same chart, version and outcome share a row."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from updatebot.cli.layout import TableRow
from updatebot.cli.output import print_table, say_folded
from updatebot.model.moves import Move, Outcome, Status
from updatebot.model.troubles import Trouble, outages
from updatebot.support.wording import a_few, counted, listed, with_short_digest

_ORDER: tuple[Status, ...] = ("outdated", "found", "held", "current", "skipped", "failed")


class _Entry(NamedTuple):
    """What the places of one row have in common."""

    rank: int
    chart: str
    version: str
    target: str
    level: str
    smaller: str  # The steps that are offered in pull requests of their own.
    reason: str
    registry: str


def print_found(outcomes: Sequence[Outcome], *, in_full: bool) -> None:
    """For `scan`."""

    def row(entry: _Entry, same: Sequence[Outcome], below: Sequence[str]) -> TableRow:
        environments = a_few(sorted(name for each in same for name in each.pin.environments))
        return TableRow((entry.chart, entry.version, str(len(same)), environments), below)

    shown = [each for each in outcomes if in_full or each.status == "found"]
    print_table(("CHART", "VERSION", "PLACES", "ENVIRONMENTS"), (row(*each) for each in _entries(shown, in_full)))
    skipped = [(_chart(each), str(each.reason)) for each in outcomes if each.status == "skipped" and not in_full]
    for sentence in by_reason("skipped", skipped):
        say_folded(sentence)


def print_checked(outcomes: Sequence[Outcome], *, in_full: bool) -> None:
    """For `check`."""
    shown = [each for each in outcomes if in_full or each.status in ("outdated", "held")]
    rows = (
        TableRow((entry.chart, entry.version, entry.target, entry.level, str(len(same)), entry.smaller), below)
        for entry, same, below in _entries(shown, in_full)
    )
    print_table(("CHART", "VERSION", "TARGET", "LEVEL", "PLACES", "SMALLER STEP"), rows)
    if in_full:
        return
    for outage in outages(troubles_in(outcomes)):
        say_folded(f"failed: {counted(len(outage.troubles), 'pin')} ({outage.names}): {outage.reason}")
    if untraced := [_chart(each) for each in outcomes if each.pin.skip and each.pin.skip.uncertain]:
        names = a_few(untraced)
        say_folded(f"skipped: {counted(len(untraced), 'pin')} ({names}) could not be traced, and may be outdated")


def troubles_in(outcomes: Iterable[Outcome]) -> list[Trouble]:
    return [Trouble("", each.pin.key, _chart(each), each.failure) for each in outcomes if each.failure]


def by_reason(label: str, reasons: Iterable[tuple[str, str]]) -> list[str]:
    """One sentence for all the names that have the same reason."""
    names: dict[str, list[str]] = defaultdict(list)
    for name, reason in reasons:
        names[reason].append(name)
    return [f"{label}: {a_few(same)}: {reason}" for reason, same in names.items()]


def totals(statuses: Sequence[str], noun: str = "pin") -> str:
    counts = Counter(statuses)
    return f"{counted(len(statuses), noun)}: " + ", ".join(f"{counts[each]} {each}" for each in _ORDER if counts[each])


def _entries(outcomes: Sequence[Outcome], in_full: bool) -> Iterator[tuple[_Entry, list[Outcome], list[str]]]:
    """Each with its places, and the lines to go below it."""
    places: dict[_Entry, list[Outcome]] = defaultdict(list)
    for outcome in outcomes:
        places[_entry(outcome)].append(outcome)
    registries: dict[str, set[str]] = defaultdict(set)
    for entry in places:
        registries[entry.chart].add(entry.registry)
    for entry, same in sorted(places.items(), key=lambda each: _order(each[0])):
        below = [entry.reason] if entry.reason else []
        if entry.registry and len(registries[entry.chart] - {""}) > 1:
            below.append(entry.registry)
        yield entry, same, [*below, *map(_place, same)] if in_full else below


def _order(entry: _Entry) -> tuple[object, ...]:
    return entry.rank, entry.chart, entry.registry, re.sub(r"\d+", lambda number: number[0].zfill(20), entry.version)


def _entry(outcome: Outcome) -> _Entry:
    pin, status = outcome.pin, outcome.status
    entry = _Entry(
        rank=_ORDER.index(status),
        chart=_chart(outcome),
        version=pin.version or "-",
        target=outcome.newest.text if status == "held" and outcome.newest else "",
        level=status,
        smaller="",
        reason=f"skipped: {outcome.reason}" if status == "skipped" else outcome.reason or "",
        registry=pin.packages[0].registry if pin.packages else "",
    )
    if not outcome.moves:
        return entry
    *smaller, move = outcome.moves
    return entry._replace(
        version=move.old.text if _moves_only_a_lock(move) else pin.version,
        target=_target(move),
        level=move.level,
        smaller=", ".join(map(_target, smaller)),
        reason="",
    )


def _moves_only_a_lock(move: Move) -> bool:
    return move.target == move.pin.version


def _target(move: Move) -> str:
    return move.new.text if _moves_only_a_lock(move) else with_short_digest(move.target)


def _chart(outcome: Outcome) -> str:
    return listed(list(dict.fromkeys(use.chart or "?" for use in outcome.pin.uses)), 2)


def _place(outcome: Outcome) -> str:
    pin = outcome.pin
    where = f" in {', '.join(pin.environments)}" if pin.environments else ""
    return f"{pin.span.file}:{pin.span.line}{where}"
