"""The outcome of each pin."""

from __future__ import annotations

from collections.abc import Sequence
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

    def outcome_of(pin: Pin) -> Outcome:
        if pin.skip:
            return Outcome(pin, "skipped")
        chooser = Chooser(catalogue.current(pin), rules, holds, details, mixed)
        outcome = chooser.outcome()
        return replace(outcome, held=tuple(chooser.every_newer_version())) if explain else outcome

    outcomes: list[Outcome] = []
    queries: list[DetailsQuery] = []
    for pin in pins:
        try:
            outcomes.append(known.get(pin) or outcome_of(pin))
        except Unknown as unknown:
            outcomes.append(Outcome(pin, "failed", failure=unknown.failure))
        except Pending as pending:
            queries += pending.queries
    return Plan(tuple(outcomes), tuple(dict.fromkeys(queries)), catalogue)
