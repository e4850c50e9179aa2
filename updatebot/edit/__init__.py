"""Turn moves into new file contents by splicing, and prove that nothing else moved."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from updatebot.documents.tree import Edited, Tree
from updatebot.edit.splices import splices_for
from updatebot.edit.text import Splice, apply
from updatebot.edit.verify import fault
from updatebot.errors import UpdatebotError
from updatebot.model import Edit, Failure, Move, Scan, parent_versions


def edit(
    tree: Tree, scan: Scan, groups: Sequence[Sequence[Move]], rescan: Callable[[Tree], Scan]
) -> list[Edit | Failure]:
    """One edit of `tree` for each group of moves, or why it is refused.

    Groups that share no pin, lock file or parent chart are verified by one scan together, and apart only if that fails.
    """
    results: dict[int, Edit | Failure] = {}
    splices: dict[int, list[Splice]] = {}
    batches: list[tuple[list[int], set[object]]] = []
    for number, moves in enumerate(groups):
        try:
            splices[number] = splices_for(tree, scan, moves)
            results[number] = Edit(apply(tree, splices[number]))
        except UpdatebotError as error:
            results[number] = Failure(f"the edit was refused: {error}")
            continue
        claims = _claims(moves)
        batch = next((batch for batch in batches if batch[1].isdisjoint(claims)), None)
        if batch is None:
            batches.append(batch := ([], set()))
        batch[0].append(number)
        batch[1].update(claims)

    pending = [numbers for numbers, _ in batches]
    while pending:
        numbers = pending.pop()
        edited = Edited(tree, apply(tree, [splice for number in numbers for splice in splices[number]]))
        if reason := fault(scan, rescan(edited), edited, [move for number in numbers for move in groups[number]]):
            if len(numbers) == 1:
                results[numbers[0]] = Failure(f"the edit was refused: {reason}")
            else:
                pending += [numbers[: len(numbers) // 2], numbers[len(numbers) // 2 :]]
    return [results[number] for number in range(len(groups))]


def _claims(moves: Sequence[Move]) -> set[object]:
    locks = (use.lock.span.file for move in moves for use in move.pin.uses if use.lock)
    return {*(move.pin for move in moves), *locks, *parent_versions(moves)}
