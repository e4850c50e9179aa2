"""From a repository's pins to what becomes of each. Every command that asks a source starts with this."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from updatebot.model.history import History
from updatebot.model.moves import Outcome
from updatebot.model.packages import DetailsQuery, Failure, Listings, VersionDetails
from updatebot.model.pins import Pin
from updatebot.plan.planner import plan
from updatebot.run.session import Session
from updatebot.scan.checkout import Checkout
from updatebot.scan.landings import tracks


class Checked(NamedTuple):
    listings: Listings
    outcomes: tuple[Outcome, ...]


def check_pins(
    session: Session,
    checkout: Checkout,
    pins: Sequence[Pin],
    *,
    history: History | None = None,
    followed: Mapping[str, Checkout | Failure] | None = None,
    explain: bool = False,
) -> Checked:
    """`history` is what the forge knows, and `followed` has the other repositories that these pins follow."""
    packages = [package for pin in pins if not pin.skip for package in pin.packages]
    listings = session.lookups.list_versions(packages, session.progress)

    history = replace(history or History(), tracks=tracks(pins, checkout, followed or {}, session.now))
    if checkout.rules.sets("min_age"):
        listed = {package: versions for package, versions in listings.items() if not isinstance(versions, Failure)}
        history = replace(history, sightings=session.state.sight(listed, session.now))

    details: dict[DetailsQuery, VersionDetails | Failure] = {}
    rules, planned = checkout.rules, None
    while True:
        planned = plan(pins, listings, details, rules, history, session.now, explain=explain, last_round=planned)
        if not planned.queries:
            return Checked(listings, planned.outcomes)
        details |= session.lookups.fetch_details(planned.queries)
