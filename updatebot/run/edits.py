"""Make edits, and scan each result to prove that only the planned pins moved."""

from __future__ import annotations

from collections.abc import Sequence

from updatebot.edit.unverified import UnverifiedEdit, edited_by, independent_batches, refusal, unverified_edit
from updatebot.edit.verify import fault
from updatebot.model.moves import Move
from updatebot.model.packages import Failure
from updatebot.model.proposals import Edit
from updatebot.scan.checkout import Checkout


def verified_edits(checkout: Checkout, groups: Sequence[Sequence[Move]]) -> list[Edit | Failure]:
    """One edit for each group of moves, or why it is refused."""
    edits = [unverified_edit(checkout.tree, checkout.scan(), moves) for moves in groups]
    refused: dict[UnverifiedEdit, Failure] = {}
    pending = independent_batches(each for each in edits if isinstance(each, UnverifiedEdit))
    while pending:
        batch = pending.pop()
        edited = edited_by(checkout.tree, batch)
        moves = [move for each in batch for move in each.moves]
        reason = fault(checkout.scan(), checkout.scan_of(edited), moves)
        if reason and len(batch) == 1:
            refused[batch[0]] = refusal(reason)
        elif reason:
            half = len(batch) // 2
            pending += [batch[:half], batch[half:]]
    return [refused.get(each, each.edit) if isinstance(each, UnverifiedEdit) else each for each in edits]
