"""`review`: describe the pending updates of a folder, or the changes since a commit."""

from __future__ import annotations

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from updatebot.forges.addresses import Upstreams
from updatebot.model.changes import Change
from updatebot.model.packages import Failure, Listings
from updatebot.model.pins import Pin
from updatebot.model.reviews import Description
from updatebot.plan.grouping import propose
from updatebot.review.notes.privacy import Audience, QuotableUpstreams
from updatebot.review.reviewer import Reviewer
from updatebot.run.check import check_pins
from updatebot.run.session import Session
from updatebot.scan.changes import changed_pins, changes_in
from updatebot.scan.checkout import Checkout
from updatebot.scan.comparisons import change_of

REVIEWS_AT_ONCE = 4

_NO_LIMIT = 1 << 30


class Reviewed(NamedTuple):
    descriptions: Sequence[tuple[str, Description]]  # Each with its title.
    failures: Sequence[Failure]


def review_pending(session: Session, checkout: Checkout, pins: Sequence[Pin]) -> Reviewed:
    checked = check_pins(session, checkout, pins)
    failures = dict.fromkeys(outcome.failure for outcome in checked.outcomes if outcome.failure)
    changes = [change_of(proposal, checkout.rules) for proposal in propose(checked.outcomes, checkout.rules, base="")]
    return Reviewed(_described(session, checked.listings, changes), list(failures))


def review_since(session: Session, checkout: Checkout, pins: Sequence[Pin], commit: str) -> Reviewed:
    changed = changed_pins(checkout.scan(commit).pins, pins)
    packages = (package for each in changed for package in each.after.packages)
    listings = session.lookups.list_versions(packages, session.progress)
    found = list(changes_in(changed, listings, checkout.rules))
    changes = [each for each in found if isinstance(each, Change)]
    return Reviewed(_described(session, listings, changes), [each for each in found if isinstance(each, Failure)])


def reviewer_for(session: Session, listings: Listings, audience: Audience) -> Reviewer:
    upstreams = Upstreams(session.config.forges.values(), session.http)
    return Reviewer(session.lookups, listings, QuotableUpstreams(upstreams, audience))


def _described(session: Session, listings: Listings, changes: Sequence[Change]) -> list[tuple[str, Description]]:
    reviewer = reviewer_for(session, listings, Audience(session.config.changelog_repositories))
    with ThreadPoolExecutor(REVIEWS_AT_ONCE) as pool:
        return list(pool.map(lambda change: (change.title, reviewer.review(change, _NO_LIMIT)), changes))
