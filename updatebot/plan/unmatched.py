"""The rules and environments of a policy that match nothing, which is mostly a slip that leaves a chart unguarded."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from typing import Any, NamedTuple

from updatebot.config import matching
from updatebot.config.policy import Environment, Match, Policy
from updatebot.config.rules import Rules, rule_name
from updatebot.model import Pin, Use
from updatebot.wording import nearest

_NOUNS = {
    "chart": "chart",
    "registry": "registry",
    "package": "package",
    "path": "file that deploys a chart",
    "file": "file with a pin",
    "kind": "kind",
    "environment": "environment",
}
_LIKELY_A_SLIP = 0.8


class Unmatched(NamedTuple):
    policy: Policy
    subject: str  # The same in every repository that has this policy.
    detail: str

    def __str__(self) -> str:
        return f"{self.subject}: {self.detail}"


def unmatched(rules: Rules, pins: Sequence[Pin]) -> list[Unmatched]:
    survey = _Survey(rules, pins)
    found = []
    for file, policy in rules.layers:
        for name, environment in policy.environments.items():
            if rules.environments[name] is environment and (detail := survey.of_environment(name, environment)):
                found.append(Unmatched(policy, f"the environment {name!r} in {file} matches nothing", detail))
        for number, rule in enumerate(policy.rules, 1):
            if not rule.may_match_nothing:
                name = rule_name(rule.name, number, file)
                found += [Unmatched(policy, f"{name} {what}", detail) for what, detail in survey.of_match(rule.match)]
    return found


class _Survey:
    def __init__(self, rules: Rules, pins: Sequence[Pin]) -> None:
        self._rules, self._pins = rules, pins
        self._names: Callable[[str], list[str]] = cache(lambda key: sorted(set(self._each_name(key)) - {""}))

    def of_environment(self, name: str, environment: Environment) -> str | None:
        if environment.repository or any(name in self._rules.declared(pin, use) for pin, use in self._uses()):
            return None
        if environment.paths and not environment.names:
            return self._nothing_is("path", environment.paths)
        return self._nothing_is("environment", environment.names or (name,))

    def of_match(self, match: Match) -> Iterator[tuple[str, str]]:
        given: dict[str, Any] = {key: getattr(match, key) for key in _NOUNS if getattr(match, key)}
        if given and not self._matches_any(match):
            dead = (key for key, patterns in given.items() if not self._matches_any(Match(**{key: patterns})))
            key = next(dead, None)
            detail = self._nothing_is(key, given[key]) if key else "no pin meets all its conditions"
            yield "matches nothing", detail
            return
        # A slip in one name of a list, or in one that excludes, leaves the rule matching something.
        for key in ("chart", "environment"):
            for pattern in (each.removeprefix("!") for each in given.get(key, ())):
                alone: dict[str, Any] = {key: (pattern,)}
                near = nearest(pattern, self._names(key), _LIKELY_A_SLIP)
                if near and not self._matches_any(Match(**alone)):
                    yield f"names the {key} {pattern!r}, which matches nothing", f"the nearest is {near!r}"

    def _nothing_is(self, key: str, patterns: Sequence[str]) -> str:
        near = nearest(patterns[0].strip("!*/"), self._names(key))
        hint = f"the nearest is {near!r}" if near else "the scan finds none at all"
        return f"no {_NOUNS[key]} matches {' or '.join(map(repr, patterns[:5]))}; {hint}"

    def _matches_any(self, match: Match) -> bool:
        return any(
            matching.matches(match, pin, use, self._rules.declared(pin, use) if match.environment else ())
            for pin, use in self._uses()
        )

    def _uses(self) -> Iterator[tuple[Pin, Use]]:
        return ((pin, use) for pin in self._pins for use in pin.uses)

    def _each_name(self, key: str) -> Iterator[str]:
        def folders_and_files(paths: Iterable[str]) -> list[str]:
            return [each for path in paths for each in matching.with_those_above(path)]

        names_of: dict[str, Callable[[Pin, Use], Iterable[str]]] = {
            "chart": lambda pin, use: [use.chart],
            "registry": lambda pin, use: matching.registry_names(use)[:1],
            "package": lambda pin, use: [matching.package_name(use)],
            "path": lambda pin, use: folders_and_files(matching.deploying_files(pin, use)),
            "file": lambda pin, use: [pin.span.file],
            "kind": lambda pin, use: matching.kind_names(use),
            "environment": lambda pin, use: [
                *matching.with_those_above(use.environment),
                *self._rules.declared(pin, use),
            ],
        }
        return (name for pin, use in self._uses() for name in names_of[key](pin, use))
