"""What `--explain` adds: for `scan` the chain to each version, and for `check` the rules and the holds."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from datetime import timedelta
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

from updatebot.model import Outcome, Use
from updatebot.outside import one_line
from updatebot.versions import parse_version
from updatebot.wording import duration

if TYPE_CHECKING:
    from updatebot.config.rules import Rules


class Explanation(NamedTuple):
    keys: Callable[[Outcome, Sequence[Use]], dict[str, Any]]  # For the JSON row of these uses.
    lines: Callable[[Outcome], Iterator[str]]


def _chain_keys(outcome: Outcome, uses: Sequence[Use]) -> dict[str, Any]:
    return {"uses": [{"environment": use.environment, "chain": [step._asdict() for step in use.chain]} for use in uses]}


def _chain_lines(outcome: Outcome) -> Iterator[str]:
    pin = outcome.pin
    yield f"{pin.span.file}:{pin.span.line}  {pin.version}" + (
        f"  (skipped: {outcome.reason})" if outcome.reason else ""
    )
    for use in dict.fromkeys(pin.uses):
        if use.environment:
            yield f"  {use.location or use.chart} in {use.environment}"
        else:
            yield f"  {use.location or use.chart}" + (" (overridden or switched off)" if use.dormant else "")
        yield from (f"    {step.file}:{step.line}  {step.what}" for step in use.chain)


CHAINS = Explanation(_chain_keys, _chain_lines)


def of_rules(rules: Rules) -> Explanation:
    return Explanation(partial(_rule_keys, rules), partial(_rule_lines, rules))


def _rule_keys(rules: Rules, outcome: Outcome, uses: Sequence[Use]) -> dict[str, Any]:
    applying = [(use, rules.applying(outcome.pin, use, parse_version(outcome.standing or ""))) for use in uses]
    described = [
        {
            "name": rule.name,
            "levels": list(rule.match.level),
            "environments": sorted({use.environment for use, own in applying if rule in own and use.environment}),
            "settings": {
                key: duration(value) if isinstance(value, timedelta) else value for key, value in rule.given.items()
            },
        }
        for rule in rules.in_order
        if any(rule in own for _, own in applying)
    ]
    offered = {move.new for move in outcome.moves}
    newer = [
        {
            "version": held.version,
            "offered": held.version in offered,
            "holds": [{"kind": hold.kind, "reason": hold.reason} for hold in held.holds],
        }
        for held in outcome.held
    ]
    return {"rules": described, "newer": newer}


def _rule_lines(rules: Rules, outcome: Outcome) -> Iterator[str]:
    pin, found = outcome.pin, _rule_keys(rules, outcome, outcome.pin.uses)
    charts = ", ".join(dict.fromkeys(use.chart for use in pin.uses))
    where = f" in {', '.join(pin.environments)}" if pin.environments else ""
    why = f": {outcome.reason}" if outcome.reason and not outcome.held else ""
    yield one_line(f"{pin.span.file}:{pin.span.line} {charts} {pin.version}{where}: {outcome.status}{why}")
    for name in rules.lane(pin):
        environment = rules.environments[name]
        follows = (
            f", which follows {environment.follows}, soak {duration(environment.soak)}" if environment.follows else ""
        )
        yield f"  the environment {one_line(name + follows)}"
    for rule in found["rules"]:
        scope = [*rule["levels"], *(rule["environments"] if tuple(rule["environments"]) != pin.environments else ())]
        settings = ", ".join(f"{key}: {_written(value)}" for key, value in rule["settings"].items())
        yield "  " + one_line(f"{rule['name']}{f' (only {_written(scope)})' if scope else ''} sets {settings}")
    if not found["rules"]:
        yield "  no rule applies"
    for each in found["newer"]:
        free = "offered" if each["offered"] else "nothing holds it; a newer one is offered"
        for reason in [f"held: {hold['reason']}" for hold in each["holds"]] or [free]:
            yield f"  {each['version']}  {one_line(reason)}"


def _written(value: object) -> str:
    if isinstance(value, list | tuple):
        return ", ".join(map(str, value))
    return str(value).lower() if isinstance(value, bool) else str(value)
