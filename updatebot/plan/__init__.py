"""Decide what becomes of each pin, and which moves share a pull request. Pure: time and history are arguments."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from datetime import datetime
from typing import NamedTuple

from updatebot.config.rules import Rules
from updatebot.history import History
from updatebot.model import Details, Listings, Outcome, Pin, Scan, Skip, Wanted
from updatebot.plan.choice import Chooser
from updatebot.plan.grouping import propose
from updatebot.plan.holds import Holds, Pending
from updatebot.versions import LEVELS

__all__ = ["Plan", "plan", "propose", "select"]


class Plan(NamedTuple):
    """`wanted` is the shortlist: while it has any, the outcomes are incomplete, and planning must be repeated."""

    outcomes: tuple[Outcome, ...]
    wanted: tuple[Wanted, ...]


def select(scan: Scan, rules: Rules) -> Scan:
    """Skip the pins that a rule ignores, so that nothing is looked up for them."""

    def selected(pin: Pin) -> Pin:
        if not all(each.settings.ignore for level in (None, *LEVELS) for each in rules.of_all(pin, level)):
            return pin
        return replace(pin, skip=Skip(f"it is ignored by {rules.of(pin, pin.uses[0]).by['ignore']}"))

    return scan._replace(pins=tuple(map(selected, scan.pins))) if rules.sets("ignore") else scan


def plan(
    pins: Iterable[Pin],
    listings: Listings,
    details: Details,
    rules: Rules,
    history: History,
    now: datetime,
    explain: bool = False,
) -> Plan:
    pins = tuple(pins)
    chooser = Chooser(listings, rules, Holds(pins, details, rules, history, now))
    outcomes, wanted = [], list[Wanted]()
    for pin in pins:
        try:
            outcomes.append(chooser.outcome(pin, explain))
        except Pending as pending:
            wanted += pending.wanted
    return Plan(tuple(outcomes), tuple(dict.fromkeys(wanted)))
