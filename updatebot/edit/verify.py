"""Compare a scan after an edit with the scan before: exactly the moved pins may differ."""

from __future__ import annotations

from collections.abc import Sequence

from updatebot.model.moves import Move
from updatebot.model.pins import Pin, Scan, Use


def fault(before: Scan, after: Scan, moves: Sequence[Move]) -> str | None:
    """What is wrong with the edit, if anything."""
    known = {problem.file for problem in before.problems}
    for problem in after.problems:
        if problem.file not in known:
            return f"{problem.file} would become unreadable ({problem.message})"
    moved = {move.pin.key: move for move in moves}
    unmatched = {pin.key: pin for pin in after.pins}
    for old in before.pins:
        new = unmatched.pop(old.key, None)
        move = moved.get(old.key)
        is_as_expected = new is not None and _state(new) == _state(old, move)
        if not move and not is_as_expected:
            return f"the pin at {old.span.file}:{old.span.line} would change too"
        if move and not is_as_expected:
            return f"the pin at {old.span.file}:{old.span.line} would not read as planned"
    if extra := next(iter(unmatched.values()), None):
        return f"a new pin would appear at {extra.span.file}:{extra.span.line}"
    return None


def _state(pin: Pin, move: Move | None = None) -> object:
    """All that must hold for a pin once `move` is made."""

    def locked(use: Use) -> str | None:
        if not use.lock:
            return None
        return move.new.text if move else use.lock.version

    uses = {(use.package, use.environment, locked(use)) for use in pin.uses}
    return move.text if move else pin.version, move.digest if move else pin.digest_text, pin.skip is None, uses
