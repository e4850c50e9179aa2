"""Compare a scan after an edit with the scan before: exactly the moved pins may differ."""

from __future__ import annotations

from collections.abc import Sequence

from updatebot.documents.file import File
from updatebot.documents.tree import Tree
from updatebot.model import Move, Pin, Scan


def fault(before: Scan, after: Scan, edited: Tree, moves: Sequence[Move]) -> str | None:
    known = {problem.file for problem in before.problems}
    if broken := next((problem for problem in after.problems if problem.file not in known), None):
        return f"{broken.file} would become unreadable ({broken.message})"
    moved = {move.pin.key: move for move in moves}
    pins = {pin.key: pin for pin in after.pins}
    for old in before.pins:
        new, move = pins.pop(old.key, None), moved.get(old.key)
        if new is None or _state(new, None) != _state(old, move) or (move and _digest(edited, new) != move.digest):
            return f"the pin at {old.span.file}:{old.span.line} would {'not read as planned' if move else 'change too'}"
    if extra := next(iter(pins.values()), None):
        return f"a new pin would appear at {extra.span.file}:{extra.span.line}"
    return None


def _state(pin: Pin, move: Move | None) -> object:
    """All that must hold for a pin once `move` is made."""
    uses = {(use.location, use.environment, use.lock and (move.new if move else use.lock.version)) for use in pin.uses}
    return move.text if move else pin.version, pin.skip is None, uses


def _digest(tree: Tree, pin: Pin) -> str:
    span = pin.digest
    return File(span.file, tree.read(span.file)).content[span.start : span.end] if span else ""
