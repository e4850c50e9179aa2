"""Review all that differs between two commits: for `review --base`, and for a branch that a person has pushed."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import NamedTuple

from updatebot.model.changes import Change, Upgrade
from updatebot.model.packages import Failure
from updatebot.model.places import Problem
from updatebot.review.idle_values import with_idle_values
from updatebot.review.notes.privacy import Audience
from updatebot.review.results import Examined
from updatebot.review.unaffected import without_the_unaffected
from updatebot.review.writing.pull_request import ChartReview
from updatebot.run.review import NO_EDIT, REVIEWS_AT_ONCE, Reviews
from updatebot.run.session import Session
from updatebot.scan.changes import changes_in, failures_in
from updatebot.scan.checkout import Checkout
from updatebot.scan.differences import differences
from updatebot.support import limits
from updatebot.support.stopping import Checkpoint


class Compared(NamedTuple):
    reviews: Sequence[ChartReview]
    unreadable: Sequence[Problem]
    failures: Sequence[Failure]  # The reviews say what these leave unchecked.


def compare(
    session: Session,
    before: Checkout,
    after: Checkout,
    *,
    is_wanted: Callable[[str], bool] = lambda chart: True,
    audience: Audience | None = None,
    checkpoint: Checkpoint | None = None,
) -> Compared:
    found = differences(before.inventory(), after.inventory(), after.rules).of_charts(is_wanted)
    listings = session.lookups.list_versions(found.packages, session.progress)
    changes = changes_in(found.pairs, listings, after.rules)
    reviews = Reviews(session, after, listings, audience)

    def examine(upgrade: Upgrade, room: int) -> Examined:
        if checkpoint:
            checkpoint.stop_if_asked()
        return reviews.reviewer.examine(upgrade, most=room)

    upgrades = [upgrade for change in changes for upgrade in change.upgrades]
    with ThreadPoolExecutor(REVIEWS_AT_ONCE) as pool:
        examined = iter(with_idle_values(list(pool.map(examine, upgrades, _rooms(upgrades)))))
    by_change = [(change, [next(examined) for _ in change.upgrades]) for change in changes]
    made = [review for change, own in by_change for review in _review(reviews, change, own)]
    return Compared(made, found.unreadable, failures_in(found.pairs, listings))


def _rooms(upgrades: Sequence[Upgrade]) -> Iterator[int]:
    """How many more comparisons may be rendered when each has its turn."""
    room = limits.CHANGED_RELEASES
    for upgrade in upgrades:
        yield room
        room = max(room - len(upgrade.comparisons), 0)


def _review(reviews: Reviews, change: Change, examined: Sequence[Examined]) -> Iterator[ChartReview]:
    if affected := list(filter(None, map(without_the_unaffected, examined))):
        repairs = reviews.repairs(affected, NO_EDIT, apply_all=False)
        yield ChartReview(replace(change, upgrades=tuple(each.upgrade for each in affected)), affected, repairs.patches)
