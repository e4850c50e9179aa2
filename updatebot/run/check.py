"""From a repository's pins to what becomes of each. Every command that asks a source starts with this."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence, Set
from dataclasses import replace
from typing import NamedTuple

from updatebot.config.rules import Rules
from updatebot.model.history import History
from updatebot.model.moves import Outcome
from updatebot.model.packages import Details, DetailsQuery, Failure, Listings, Package, VersionDetails
from updatebot.model.pins import Pin
from updatebot.plan.planner import plan
from updatebot.run.session import Session
from updatebot.scan.checkout import Checkout
from updatebot.scan.landings import tracks
from updatebot.sources.lookups import Lookups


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
    rules, lookups = checkout.rules, session.lookups
    scanned = _with_relatives(pins, checkout.scan().pins)
    of_hosts = (
        package for pin in scanned if not pin.skip for use in pin.uses if use.host for package in use.host.listed
    )
    listings = dict(lookups.list_versions(of_hosts))
    whole, failures = _completed(scanned, lookups, listings, rules)
    planned_pins = [pin for pin in whole if pin not in failures]
    packages = [package for pin in planned_pins if not pin.skip for package in pin.packages]
    listings |= lookups.list_versions(packages, session.progress)

    history = replace(
        history or History(), tracks=tracks(_as_scanned(scanned, whole), checkout, followed or {}, session.now)
    )
    if rules.sets("min_age"):
        history = replace(history, sightings=session.state.sight(_worth_sighting(planned_pins, listings), session.now))

    details: dict[DetailsQuery, VersionDetails | Failure] = {}
    planned = None
    while True:
        planned = plan(
            planned_pins, listings, details, rules, history, session.now, explain=explain, last_round=planned
        )
        if not planned.queries:
            break
        answers = lookups.fetch_details(planned.queries)
        details |= answers
        if rules.sets("min_age") and (digests := _digests_in(answers)):
            history = replace(history, sightings={**history.sightings, **session.state.sight(digests, session.now)})
    in_turn = iter(planned.outcomes)
    outcomes = (Outcome(pin, "failed", failure=failures[pin]) if pin in failures else next(in_turn) for pin in whole)
    return Checked(listings, _asked_for(list(outcomes), {pin.key for pin in pins}))


def _completed(
    pins: Sequence[Pin], lookups: Lookups, listings: Listings, rules: Rules
) -> tuple[Sequence[Pin], Mapping[Pin, Failure]]:
    if not any(use.partial_image for pin in pins for use in pin.uses):
        return pins, {}
    from updatebot.run.images import completed  # It brings in much of the review.

    return completed(pins, lookups, listings, rules)


def _with_relatives(chosen: Sequence[Pin], every: Sequence[Pin]) -> Sequence[Pin]:
    """A git tag may go with a chart, so neither can be planned without the other."""
    types = {pin.type for pin in chosen}
    wanted = {"chart", "git"} if "git" in types else {"git"} if "chart" in types else set()
    if len(chosen) == len(every) or not any(pin.type == "git" for pin in every):
        return chosen
    keys = {pin.key for pin in chosen}
    return [pin for pin in every if pin.key in keys or pin.type in wanted]


def _asked_for(outcomes: Sequence[Outcome], keys: Set[str]) -> tuple[Outcome, ...]:
    """With the git tags that move with them."""

    def is_wanted(outcome: Outcome) -> bool:
        return outcome.pin.key in keys or any(move.leader and move.leader.pin.key in keys for move in outcome.moves)

    return tuple(filter(is_wanted, outcomes))


def _as_scanned(scanned: Sequence[Pin], whole: Sequence[Pin]) -> list[Pin]:
    """Earlier commits are only scanned, so a pin is looked for there as a scan has it."""
    return [
        old if old.skip is new.skip else replace(old, skip=new.skip) for old, new in zip(scanned, whole, strict=True)
    ]


def _worth_sighting(pins: Sequence[Pin], listings: Listings) -> dict[Package, set[str]]:
    """An image may have tens of thousands of tags that are of no use to any pin."""
    versions: dict[Package, set[str]] = defaultdict(set)
    for pin in (each for each in pins if not each.skip):
        for package in pin.packages:
            listing = listings[package]
            if not isinstance(listing, Failure) and (pin.type != "chart" or package not in versions):
                versions[package].update(pin.versioning.candidates(listing, pin.version))
    return versions


def _digests_in(details: Details) -> dict[Package, set[str]]:
    """A tag that was pushed again is as old as its new digest."""
    digests: dict[Package, set[str]] = defaultdict(set)
    for query, answer in details.items():
        if query.beside and isinstance(answer, VersionDetails):
            digests[query.package].add(answer.digest)
    return digests
