"""Which environments follow which."""

from __future__ import annotations

from updatebot.config.rules import Rules
from updatebot.model.pins import Pin


def leaders_of(pin: Pin, rules: Rules) -> dict[str, str]:
    """For each of a pin's declared environments that follows another, that other one."""
    return {name: leader for name in rules.environments_of(pin) if (leader := rules.environments[name].follows)}
