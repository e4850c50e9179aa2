"""`update`: one edit that takes every pin of a folder as far as it may go."""

from __future__ import annotations

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

from updatebot.model.moves import Move, Outcome
from updatebot.model.packages import Failure
from updatebot.model.pins import Pin
from updatebot.model.proposals import Edit
from updatebot.model.repairs import Repairs
from updatebot.run.check import Checked
from updatebot.run.edits import verified_edits
from updatebot.run.review import REVIEWS_AT_ONCE, Reviews
from updatebot.run.session import Session
from updatebot.scan.checkout import Checkout
from updatebot.scan.comparisons import change_by


def update_pins(checkout: Checkout, outcomes: Sequence[Outcome]) -> tuple[Edit, list[Outcome]]:
    """The edit, and the outcomes anew: a pin whose edit is refused has failed."""
    edit, refused = _edit_all_that_can_be(checkout, [outcome.moves[-1] for outcome in outcomes if outcome.moves])
    return edit, [
        Outcome(each.pin, "failed", failure=refused[each.pin]) if each.pin in refused else each for each in outcomes
    ]


def repair_values(session: Session, checkout: Checkout, checked: Checked, edit: Edit, *, apply_all: bool) -> Repairs:
    """For the moves that `edit` makes. Without `apply_all`, only where the setting `repair` asks for it."""
    moves = [outcome.moves[-1] for outcome in checked.outcomes if outcome.moves]
    upgrades = change_by(moves, checkout.rules, checked.listings).upgrades
    of_charts = (each for each in upgrades if not each.tagged and not each.only_retags)
    wanted = (each for each in of_charts if apply_all or any(one.repair for one in each.comparisons))
    reviews = Reviews(session, checkout, checked.listings)
    with ThreadPoolExecutor(REVIEWS_AT_ONCE) as pool:
        examined = list(pool.map(reviews.reviewer.examine, wanted))
    return reviews.repairs(examined, edit, apply_all=apply_all)


def _edit_all_that_can_be(checkout: Checkout, moves: Sequence[Move]) -> tuple[Edit, dict[Pin, Failure]]:
    if not moves:
        return Edit({}), {}
    (whole,) = verified_edits(checkout, [moves])
    if isinstance(whole, Edit):
        return whole, {}
    singly = verified_edits(checkout, [[move] for move in moves])
    refused = {move.pin: result for move, result in zip(moves, singly, strict=True) if isinstance(result, Failure)}
    (rest,) = verified_edits(checkout, [[move for move in moves if move.pin not in refused]])
    if isinstance(rest, Edit):
        return rest, refused
    return Edit({}), {move.pin: refused.get(move.pin, rest) for move in moves}
