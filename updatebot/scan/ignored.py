"""The pins that a rule ignores."""

from __future__ import annotations

from dataclasses import replace

from updatebot.config.rules import Rules
from updatebot.model.pins import Pin, Scan
from updatebot.model.skips import NotOurs, Skip
from updatebot.versioning.version import LEVELS


def with_ignored_skipped(scan: Scan, rules: Rules) -> Scan:
    """Skip the pins that a rule ignores, so that nothing is looked up for them."""

    def selected(pin: Pin) -> Pin:
        if not all(each.settings.ignore for level in (None, *LEVELS) for each in rules.of_all(pin, level)):
            return pin
        return replace(pin, skip=Skip.of(NotOurs.IGNORED_BY_RULE, rule=rules.of(pin, pin.uses[0]).by["ignore"]))

    return scan._replace(pins=tuple(map(selected, scan.pins))) if rules.sets("ignore") else scan
