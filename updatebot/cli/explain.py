"""What `--explain` adds: for `scan` the chain to each version, and for `check` the rules and the holds."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator, Sequence
from datetime import timedelta
from functools import partial
from typing import NamedTuple

from updatebot.config.rules import Rules
from updatebot.model.moves import Outcome
from updatebot.model.pins import Use
from updatebot.model.results import AppliedRule
from updatebot.stored.printed import JsonObject, chains_json, explanation_json
from updatebot.support.untrusted import one_line
from updatebot.support.wording import duration


class Explanation(NamedTuple):
    keys: Callable[[Outcome, Sequence[Use]], JsonObject]  # For the JSON row of these uses.
    lines: Callable[[Outcome], Iterator[str]]

    def followed_by(self, other: Explanation) -> Explanation:
        """Both start with the same line, which names the pin."""
        return Explanation(
            lambda outcome, uses: self.keys(outcome, uses) | other.keys(outcome, uses),
            lambda outcome: itertools.chain(self.lines(outcome), itertools.islice(other.lines(outcome), 1, None)),
        )


def _chain_lines(outcome: Outcome) -> Iterator[str]:
    pin = outcome.pin
    skipped = f"  (skipped: {pin.skip})" if pin.skip else ""
    yield f"{pin.span.file}:{pin.span.line}  {pin.version}{skipped}"
    for use in dict.fromkeys(pin.uses):
        if use.environment:
            yield f"  {use.package or use.chart} in {use.environment}"
        elif use.dormant:
            yield f"  {use.package or use.chart} (overridden or switched off)"
        else:
            yield f"  {use.package or use.chart}"
        yield from (f"    {step.file}:{step.line}  {step.what}" for step in use.chain)


CHAINS = Explanation(lambda outcome, uses: chains_json(uses), _chain_lines)


def of_rules(rules: Rules) -> Explanation:
    return Explanation(partial(_rule_keys, rules), partial(_rule_lines, rules))


def _rule_keys(rules: Rules, outcome: Outcome, uses: Sequence[Use]) -> JsonObject:
    return explanation_json(outcome, _applied(rules, outcome, uses))


def _applied(rules: Rules, outcome: Outcome, uses: Sequence[Use]) -> list[AppliedRule]:
    applying = [(use, rules.applying(outcome.pin, use, outcome.current_version)) for use in uses]
    applied = []
    for rule in rules.in_order:
        if reached := [use for use, own in applying if rule in own]:
            environments = tuple(sorted({use.environment for use in reached if use.environment}))
            settings = {
                key: duration(value) if isinstance(value, timedelta) else value for key, value in rule.given.items()
            }
            applied.append(AppliedRule(rule.name, rule.match.level, environments, settings))
    return applied


def _rule_lines(rules: Rules, outcome: Outcome) -> Iterator[str]:
    pin = outcome.pin
    applied = _applied(rules, outcome, pin.uses)
    charts = ", ".join(dict.fromkeys(use.chart for use in pin.uses))
    where = f" in {', '.join(pin.environments)}" if pin.environments else ""
    why = f": {outcome.reason}" if outcome.reason and not outcome.held else ""
    yield one_line(f"{pin.span.file}:{pin.span.line} {charts} {pin.version}{where}: {outcome.status}{why}")
    for name in rules.environments_of(pin):
        environment = rules.environments[name]
        follows = (
            f", which follows {environment.follows}, soak {duration(environment.soak)}" if environment.follows else ""
        )
        yield f"  the environment {one_line(name + follows)}"
    for rule in applied:
        scope = [*rule.levels, *(rule.environments if rule.environments != pin.environments else ())]
        only = f" (only {_written(scope)})" if scope else ""
        settings = ", ".join(f"{key}: {_written(value)}" for key, value in rule.settings.items())
        yield "  " + one_line(f"{rule.name}{only} sets {settings}")
    if not applied:
        yield "  no rule applies"
    offered = {move.new.text for move in outcome.moves}
    for held in outcome.held:
        free = "offered" if held.version in offered else "nothing holds it; a newer one is offered"
        for reason in [f"held: {hold}" for hold in held.holds] or [free]:
            yield f"  {held.version}  {one_line(reason)}"


def _written(value: object) -> str:
    if isinstance(value, list | tuple):
        return ", ".join(map(str, value))
    return str(value).lower() if isinstance(value, bool) else str(value)
