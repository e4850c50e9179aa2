"""The chart changes that someone has already made, as proposals that can be reviewed."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from updatebot.config.matching import written_version
from updatebot.model import Failure, Listings, Move, Pin, Proposal, Use
from updatebot.plan.candidates import Shelf
from updatebot.versions import Version, level_of, parse_range

Change = tuple[Pin, Pin]  # Before and after, each with only the uses that changed.


def changed_pins(before: Sequence[Pin], after: Sequence[Pin]) -> list[Change]:
    """Uses are matched, not pins, as a change may move a version into an overlay."""
    earlier: dict[tuple[object, ...], list[tuple[Pin, Use]]] = {}
    for pin in before:
        for use in pin.uses if pin.version and not (pin.skip and pin.skip.uncertain) else ():
            earlier.setdefault(use.identity, []).append((pin, use))
    changes: dict[tuple[Pin, Pin], tuple[list[Use], list[Use]]] = {}
    for pin in after:
        for use in pin.uses:
            olds = earlier.get(use.identity, []) if use.location and not use.skip else []
            olds = [pair for pair in olds if pair[0].key == pin.key] or olds
            if olds and all(_text(*old) != _text(pin, use) for old in olds):
                uses = changes.setdefault((olds[0][0], pin), ([], []))
                uses[0].append(olds[0][1])
                uses[1].append(use)
    return [
        (replace(old, uses=tuple(uses[0])), replace(new, uses=tuple(uses[1]))) for (old, new), uses in changes.items()
    ]


def _text(pin: Pin, use: Use) -> tuple[str, str]:
    return pin.version, use.lock.version if use.lock else ""


def as_proposals(changes: Sequence[Change], listings: Listings) -> Iterator[Proposal | Failure]:
    by_chart: dict[str, list[Move]] = {}
    for before, after in changes:
        listing = listings[after.locations[0]]
        if isinstance(listing, Failure):
            yield listing
            continue
        old, new = _resolved(before, listing), _resolved(after, listing)
        if old and new:
            move = Move(after, after.version, old.text, new.text, level_of(old, new), before=before)
            by_chart.setdefault(after.uses[0].chart, []).append(move)
        else:
            text = (after if old else before).version
            yield Failure(f"{after.span.file}:{after.span.line}: {text} matches no published version")
    for chart, moves in by_chart.items():
        title = f"{chart} to {', '.join(sorted({move.text for move in moves}))}"
        yield Proposal(chart, title, title, tuple(moves))


def _resolved(pin: Pin, listing: tuple[str, ...]) -> Version | None:
    use, wanted = pin.uses[0], parse_range(pin.version)
    return written_version(pin, use) or (Shelf(listing, use.reading, True).resolve(wanted) if wanted else None)
