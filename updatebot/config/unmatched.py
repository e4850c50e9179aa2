"""The rules and environments of a policy that match nothing, which is mostly a typo that leaves a chart unguarded."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from updatebot.config import matching
from updatebot.config.policy import Environment, Match, Policy
from updatebot.config.rules import Rules, rule_name
from updatebot.model.packages import PIN_TYPES
from updatebot.model.pins import Pin, Use
from updatebot.support.wording import nearest

_LIKENESS_OF_A_TYPO = 0.8
_MAX_PATTERNS_SHOWN = 5


class Unmatched(NamedTuple):
    policy: Policy
    subject: str  # The same in every repository that has this policy.
    detail: str

    def __str__(self) -> str:
        return f"{self.subject}: {self.detail}"


class _MatchKey(NamedTuple):
    """A key of `match` that selects by name."""

    name: str
    noun: str
    names_of: Callable[[Rules, Pin, Use], Iterable[str]]  # What its patterns are held against.


def _deploying_paths(rules: Rules, pin: Pin, use: Use) -> list[str]:
    return [path for file in matching.deploying_files(pin, use) for path in matching.with_those_above(file)]


def _environment_names(rules: Rules, pin: Pin, use: Use) -> list[str]:
    return [*matching.with_those_above(use.environment), *rules.declared(pin, use)]


_CHART = _MatchKey("chart", "chart", lambda rules, pin, use: [use.chart])
_PATH = _MatchKey("path", "file that deploys a chart", _deploying_paths)
_ENVIRONMENT = _MatchKey("environment", "environment", _environment_names)
_KEYS = (
    _MatchKey("type", "type", lambda rules, pin, use: [use.type]),
    _CHART,
    _MatchKey("registry", "registry", lambda rules, pin, use: [matching.registry_url(use)]),
    _MatchKey("package", "package", lambda rules, pin, use: matching.package_names(use)),
    _PATH,
    _MatchKey("file", "file with a pin", lambda rules, pin, use: [pin.span.file]),
    _MatchKey("kind", "kind", lambda rules, pin, use: matching.kind_names(use)),
    _ENVIRONMENT,
)


def unmatched(rules: Rules, pins: Sequence[Pin]) -> list[Unmatched]:
    checker = _Checker(rules, pins)
    found: list[Unmatched] = []
    for file, policy in rules.layers:
        for name, environment in policy.environments.items():
            is_overridden = rules.environments[name] is not environment
            if not is_overridden and checker.is_empty(name, environment):
                subject = f"the environment {name!r} in {file} matches nothing"
                found.append(Unmatched(policy, subject, checker.why_empty(name, environment)))
        for number, rule in enumerate(policy.rules, 1):
            if not rule.may_match_nothing:
                found += checker.of_rule(policy, rule_name(rule.name, number, file), rule.match)
    return found


class _Checker:
    def __init__(self, rules: Rules, pins: Sequence[Pin]) -> None:
        self._rules = rules
        self._pins = pins
        self._names_by_key: dict[_MatchKey, list[str]] = {}

    def is_empty(self, name: str, environment: Environment) -> bool:
        if environment.repository:
            return False
        return not any(name in self._rules.declared(pin, use) for pin, use in self._uses())

    def why_empty(self, name: str, environment: Environment) -> str:
        if environment.paths and not environment.names:
            return self._nothing_matches(_PATH, environment.paths)
        return self._nothing_matches(_ENVIRONMENT, environment.names or (name,))

    def of_rule(self, policy: Policy, name: str, match: Match) -> Iterator[Unmatched]:
        given = {key: getattr(match, key.name) for key in _KEYS if getattr(match, key.name)}
        if self._is_out_of_sight(match):
            return
        if match.type and set(match.type).isdisjoint(self._rules.types):
            yield Unmatched(policy, f"{name} matches nothing", f"`types` does not have {' or '.join(match.type)}")
            return
        if given and not self._matches_a_use(match):
            yield Unmatched(policy, f"{name} matches nothing", self._why_unmatched(given))
            return
        # A typo in one name of a list, or in one that excludes, leaves the rule matching something.
        for key in (_CHART, _ENVIRONMENT):
            for written in given.get(key, ()):
                pattern = written.removeprefix("!")
                near = nearest(pattern, self._names(key), _LIKENESS_OF_A_TYPO)
                if near and not self._matches_alone(key, (pattern,)):
                    subject = f"{name} names the {key.name} {pattern!r}, which matches nothing"
                    yield Unmatched(policy, subject, f"the nearest is {near!r}")

    def _is_out_of_sight(self, match: Match) -> bool:
        """It may be for a type that `--type` leaves out, or for an image whose name only its chart knows."""
        if not self._rules.types_left_out.isdisjoint(match.type or PIN_TYPES):
            return True
        by_name = match.chart or match.package or match.registry
        is_unnamed = (use.partial_image for _, use in self._uses())
        return bool(by_name) and "image" in (match.type or PIN_TYPES) and any(is_unnamed)

    def _why_unmatched(self, given: dict[_MatchKey, tuple[str, ...]]) -> str:
        for key, patterns in given.items():
            if not self._matches_alone(key, patterns):
                return self._nothing_matches(key, patterns)
        return "no pin meets all its conditions"

    def _nothing_matches(self, key: _MatchKey, patterns: Sequence[str]) -> str:
        near = nearest(patterns[0].strip("!*/"), self._names(key))
        hint = f"the nearest is {near!r}" if near else "the scan finds none at all"
        return f"no {key.noun} matches {' or '.join(map(repr, patterns[:_MAX_PATTERNS_SHOWN]))}; {hint}"

    def _matches_alone(self, key: _MatchKey, patterns: tuple[str, ...]) -> bool:
        return self._matches_a_use(Match.model_validate({key.name: patterns}))

    def _matches_a_use(self, match: Match) -> bool:
        return any(self._rules.matches_use(match, pin, use) for pin, use in self._uses())

    def _uses(self) -> Iterator[tuple[Pin, Use]]:
        return ((pin, use) for pin in self._pins for use in pin.uses)

    def _names(self, key: _MatchKey) -> list[str]:
        if key not in self._names_by_key:
            names = {name for pin, use in self._uses() for name in key.names_of(self._rules, pin, use)}
            self._names_by_key[key] = sorted(names - {""})
        return self._names_by_key[key]
