"""The outcome of each pin."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import datetime
from typing import NamedTuple

from updatebot.config.rules import Rules
from updatebot.model.history import History
from updatebot.model.moves import Outcome
from updatebot.model.packages import Details, DetailsQuery, Listings
from updatebot.model.pins import Pin
from updatebot.plan.artifacts import with_other_artifacts
from updatebot.plan.choice import Chooser
from updatebot.plan.companions import Companions
from updatebot.plan.current import Catalogue
from updatebot.plan.details import Pending, Unknown
from updatebot.plan.holds import Holds


class Plan(NamedTuple):
    """While there are `queries`, the outcomes are incomplete, and planning must be repeated with the answers."""

    outcomes: tuple[Outcome, ...]
    queries: tuple[DetailsQuery, ...]
    catalogue: Catalogue


def plan(
    pins: Sequence[Pin],
    listings: Listings,
    details: Details,
    rules: Rules,
    history: History,
    now: datetime,
    *,
    explain: bool = False,
    last_round: Plan | None = None,
) -> Plan:
    """With `explain`, an outcome's `held` has every newer version. What `last_round` has settled is kept."""
    catalogue = last_round.catalogue if last_round else Catalogue(listings)
    holds = Holds(pins, details, rules, history, now)
    mixed = with_other_artifacts(details)
    known = {outcome.pin: outcome for outcome in last_round.outcomes} if last_round else {}

    outcomes: dict[Pin, Outcome] = {}
    queries: list[DetailsQuery] = []

    def chooser_for(pin: Pin) -> Chooser:
        return Chooser(catalogue.current(pin), rules, holds, details, mixed)

    def on_its_own(pin: Pin) -> Outcome:
        chooser = chooser_for(pin)
        outcome = chooser.outcome()
        return replace(outcome, held=tuple(chooser.every_newer_version())) if explain else outcome

    def settle(pin: Pin, outcome_of: Callable[[Pin], Outcome]) -> None:
        try:
            if pin.skip:
                outcomes[pin] = Outcome(pin, "skipped")
            elif skip := catalogue.why_no_tag(pin):
                outcomes[pin] = Outcome(replace(pin, skip=skip), "skipped")
            else:
                outcomes[pin] = outcome_of(pin)
        except Unknown as unknown:
            outcomes[pin] = Outcome(pin, "failed", failure=unknown.failure)
        except Pending as pending:
            queries.extend(pending.queries)

    git_tags = [pin for pin in pins if pin.type == "git"]
    for pin in pins:
        if pin.type != "git":
            settle(pin, lambda each: known.get(each) or on_its_own(each))
    if git_tags and not queries:  # They may go with a chart, so those come first.
        companions = Companions(list(outcomes.values()), catalogue, details, rules)
        for pin in git_tags:
            settle(pin, lambda each: companions.outcome_of(each, chooser_for) or on_its_own(each))
        if not queries:
            outcomes = {pin: companions.with_those_left_behind(each) for pin, each in outcomes.items()}
    in_order = tuple(outcomes[pin] for pin in pins if pin in outcomes)
    return Plan(in_order, tuple(dict.fromkeys(queries)), catalogue)
