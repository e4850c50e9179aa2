"""What the rules make of a pin before anything is looked up: they may ignore it, or say how its tag is read."""

from __future__ import annotations

from dataclasses import replace

from updatebot.config.rules import Rules
from updatebot.model.pins import Pin, Scan
from updatebot.model.skips import NotOurs, Skip
from updatebot.versioning.version import UPDATE_LEVELS


def as_ruled(scan: Scan, rules: Rules) -> Scan:
    if not rules.sets("ignore") and not rules.sets("tag_pattern"):
        return scan
    return scan._replace(pins=tuple(pin_as_ruled(pin, rules) for pin in scan.pins))


def pin_as_ruled(pin: Pin, rules: Rules) -> Pin:
    pin = _with_tag_pattern(pin, rules)
    if not all(each.settings.ignore for level in (None, *UPDATE_LEVELS) for each in rules.of_all(pin, level)):
        return pin
    return replace(pin, skip=Skip.of(NotOurs.IGNORED_BY_RULE, rule=rules.of(pin, pin.uses[0]).by["ignore"]))


def _with_tag_pattern(pin: Pin, rules: Rules) -> Pin:
    is_open = not pin.skip or pin.skip.code is NotOurs.FLOATING_TAG
    if not is_open or pin.uses[0].version_field.scheme != "tags":
        return pin
    effective = next((each for each in rules.of_all(pin) if each.settings.tag_pattern), None)
    if not effective:
        return pin
    pattern = effective.settings.tag_pattern or ""
    uses = tuple(replace(use, version_field=use.version_field._replace(tag_pattern=pattern)) for use in pin.uses)
    pin = replace(pin, uses=uses, skip=None)
    version = pin.versioning.parse(pin.version)
    if pin.digest or (version and version.parts):
        return pin
    return replace(pin, skip=Skip.of(NotOurs.OUTSIDE_PATTERN, text=pin.version, rule=effective.by["tag_pattern"]))
