"""The flow. Every command runs these same stages and stops sooner, so a dry run cannot differ from a real one.

scan → list versions → read history → shortlist → fetch details → plan → edit → verify → review → publish → merge
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

from updatebot.checkout import Checkout
from updatebot.edit import edit
from updatebot.history import History
from updatebot.model import Edit, Failure, Listings, Outcome, Pin, Release, Wanted
from updatebot.plan import plan
from updatebot.plan.promotion import tracks
from updatebot.session import Session


class Checked(NamedTuple):
    listings: Listings
    outcomes: tuple[Outcome, ...]


def check(
    session: Session,
    checkout: Checkout,
    history: History | None = None,
    other_repository: Callable[[str], Checkout | None] = lambda name: None,
    wanted: Callable[[Pin], bool] = lambda pin: True,
    explain: bool = False,
) -> Checked:
    """From the files to what becomes of each pin. `history` is what the forge knows."""
    rules = checkout.rules
    pins = [pin for pin in checkout.scan().pins if wanted(pin)]

    locations = [use.location for pin in pins if not pin.skip for use in pin.uses if use.location]
    listings = session.registries.list_versions(locations, session.progress)

    followed = tracks(pins, rules, lambda name: other_repository(name) if name else checkout, session.now)
    history = replace(history or History(), tracks=followed)
    if rules.sets("min_age"):
        listed = {location: versions for location, versions in listings.items() if not isinstance(versions, Failure)}
        history = replace(history, sightings=session.state.sight(listed, session.now))

    details: dict[Wanted, Release | Failure] = {}
    while (planned := plan(pins, listings, details, rules, history, session.now, explain)).wanted:
        details |= session.registries.fetch_details(planned.wanted)
    return Checked(listings, planned.outcomes)


def update(checkout: Checkout, outcomes: Sequence[Outcome]) -> tuple[Edit, list[Outcome]]:
    """One verified edit that takes every pin to its furthest target. A pin whose edit is refused has failed."""

    def edits(groups: Sequence[Sequence[Outcome]]) -> list[Edit | Failure]:
        moves = [[outcome.moves[-1] for outcome in group] for group in groups]
        return edit(checkout.tree, checkout.scan(), moves, checkout.scan_of)

    moving = [outcome for outcome in outcomes if outcome.moves]
    refused: dict[Pin, Failure] = {}
    whole = edits([moving])[0] if moving else Edit({})
    if isinstance(whole, Failure):
        alone = zip(moving, edits([[outcome] for outcome in moving]), strict=True)
        refused = {outcome.pin: result for outcome, result in alone if isinstance(result, Failure)}
        whole = edits([[outcome for outcome in moving if outcome.pin not in refused]])[0]
    if isinstance(whole, Failure):
        refused, whole = {outcome.pin: refused.get(outcome.pin, whole) for outcome in moving}, Edit({})
    return whole, [
        Outcome(each.pin, "failed", refused[each.pin].reason) if each.pin in refused else each for each in outcomes
    ]
