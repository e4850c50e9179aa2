"""Edits that are made and not yet verified."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from updatebot.edit.splices import splices_for
from updatebot.edit.text import Splice, apply
from updatebot.model.moves import Move, parent_versions
from updatebot.model.packages import Failure
from updatebot.model.pins import Scan
from updatebot.model.proposals import Edit
from updatebot.support.errors import UpdatebotError
from updatebot.text.tree import Edited, Tree


@dataclass(frozen=True, eq=False)
class UnverifiedEdit:
    moves: Sequence[Move]
    splices: Sequence[Splice]
    edit: Edit

    @property
    def claims(self) -> set[object]:
        """Its pins, lock files and parent charts."""
        locks = (use.lock.span.file for move in self.moves for use in move.pin.uses if use.lock)
        return {*(move.pin for move in self.moves), *locks, *parent_versions(self.moves)}


def unverified_edit(tree: Tree, scan: Scan, moves: Sequence[Move]) -> UnverifiedEdit | Failure:
    try:
        splices = splices_for(tree, scan, moves)
        return UnverifiedEdit(moves, splices, Edit(apply(tree, splices)))
    except UpdatebotError as error:
        return refusal(str(error))


def refusal(reason: str) -> Failure:
    return Failure(f"the edit was refused: {reason}")


def independent_batches(edits: Iterable[UnverifiedEdit]) -> list[list[UnverifiedEdit]]:
    """Edits that claim nothing in common can be verified by one scan."""
    batches: list[tuple[list[UnverifiedEdit], set[object]]] = []
    for each in edits:
        claims = each.claims
        for members, claimed in batches:
            if claimed.isdisjoint(claims):
                members.append(each)
                claimed |= claims
                break
        else:
            batches.append(([each], claims))
    return [members for members, _ in batches]


def edited_by(tree: Tree, edits: Sequence[UnverifiedEdit]) -> Tree:
    return Edited(tree, apply(tree, [splice for each in edits for splice in each.splices]))
