"""The policies that apply to one repository, folded into answers about a pin."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from updatebot.config.fields import path_matcher
from updatebot.config.matching import among, any_name, deployed_by, matches, may_automerge, with_those_above
from updatebot.config.policy import SETTINGS, Environment, Match, Policy, Settings
from updatebot.model.moves import Move
from updatebot.model.packages import ONLY_CHARTS, PinType
from updatebot.model.pins import Pin, Use
from updatebot.versioning.version import LEVELS, UPDATE_LEVELS, Level, UpdateLevel, Version, exceeds

DEFAULT_MAX_OPEN = 20


class Effective(NamedTuple):
    settings: Settings
    by: dict[str, str]  # For each setting, the rule that gave it.


class NamedRule(NamedTuple):
    name: str
    match: Match
    given: dict[str, Any]  # The settings that it sets.


class Rules:
    def __init__(self, layers: Sequence[tuple[str, Policy]] = (), types: Sequence[PinType] = ()) -> None:
        """`layers` are policies with the names of their files. Later ones win, and the `types` of a flag over all."""
        self.layers = layers
        policies = [policy for _, policy in layers]

        in_policy: Sequence[PinType] = _last_set(policies, "types", default=ONLY_CHARTS)
        self.types = frozenset(types or in_policy)
        self.types_left_out = frozenset(in_policy) - self.types
        self.max_open: int = _last_set(policies, "max_open", default=DEFAULT_MAX_OPEN)
        self.max_new: int | None = _last_set(policies, "max_new", default=None)
        self.base_branch: str | None = _last_set(policies, "base_branch", default=None)
        self.dashboard: bool = _last_set(policies, "dashboard", default=False)
        self.review_pull_requests: bool = _last_set(policies, "review_pull_requests", default=False)
        self.channel: str = _last_set(policies, "channel", default="")
        self.environments = {name: each for policy in policies for name, each in policy.environments.items()}
        self.sources = {name: url for policy in policies for name, url in policy.sources.items()}
        self.is_ignored = path_matcher(tuple(pattern for policy in policies for pattern in policy.ignore_paths))
        self._own_environments = {name: each for name, each in self.environments.items() if not each.repository}
        self.in_order: list[NamedRule] = []
        for file, policy in layers:
            self._add(file, Match(), policy)
            for number, rule in enumerate(policy.rules, 1):
                self._add(rule_name(rule.name, number, file), rule.match, rule)
        self._folded: dict[tuple[tuple[int, ...], tuple[int, ...]], Effective] = {}

    def _add(self, name: str, match: Match, settings: Settings) -> None:
        given = {key: getattr(settings, key) for key in SETTINGS if getattr(settings, key) is not None}
        if given:
            self.in_order.append(NamedRule(name, match, given))

    def cap(self, level: Level, name: str) -> None:
        """Hold back all above `level`, without loosening any rule."""
        higher = tuple(each for each in LEVELS if exceeds(each, level))
        if higher:
            self._add(name, Match(level=higher), Settings(level=level))

    def sets(self, key: str) -> bool:
        return any(rule.given.get(key) for rule in self.in_order)

    def of(self, pin: Pin, use: Use, level: UpdateLevel | None = None, current: Version | None = None) -> Effective:
        """Without a level, only the rules that hold for every level. `current` is what a range resolves to."""
        numbers = tuple(
            number
            for number, rule in enumerate(self.in_order)
            if (not rule.match.level or level in rule.match.level) and self.applies(rule.match, pin, use, current)
        )
        # A rule that does not name a type or a format which needs naming can turn automerge off for it, and never on.
        unnamed = tuple(number for number in numbers if not may_automerge(self.in_order[number].match, use))
        if (numbers, unnamed) not in self._folded:
            rules = [_without_automerge(self.in_order[n]) if n in unnamed else self.in_order[n] for n in numbers]
            self._folded[numbers, unnamed] = _fold(rules)
        return self._folded[numbers, unnamed]

    def of_all(self, pin: Pin, level: UpdateLevel | None = None, current: Version | None = None) -> list[Effective]:
        """The distinct settings of a pin's uses. A move must satisfy each."""
        of_each_use = [self.of(pin, use, level, current) for use in pin.uses]
        distinct = {id(each): each for each in of_each_use}  # `of` gives the same object for the same rules.
        return list(distinct.values())

    def of_move(self, move: Move) -> list[Effective]:
        return self.of_all(move.pin, move.level, move.old)

    def applying(self, pin: Pin, use: Use, current: Version | None = None) -> list[NamedRule]:
        """The rules for a use, at any level, in the order in which they override each other."""
        return [rule for rule in self.in_order if self.applies(rule.match, pin, use, current)]

    def applies(self, match: Match, pin: Pin, use: Use, current: Version | None = None) -> bool:
        """Whether it holds for an update of any level."""
        if match.current:
            version = current or pin.written_version(use)
            if not version or not among(match.current, version):
                return False
        return self.matches_use(match, pin, use)

    def matches_use(self, match: Match, pin: Pin, use: Use) -> bool:
        """Whatever the current version and the level of the update."""
        declared = self.declared(pin, use) if match.environment else ()
        return matches(match, pin, use, declared)

    def environments_of(self, pin: Pin) -> tuple[str, ...]:
        """The declared environments for which a pin gets its pull request, and in which it is promoted."""
        if not self.environments:
            return ()
        return tuple(sorted({name for use in pin.uses for name in self.declared(pin, _as_promoted(use))}))

    def direct_environments_of(self, pin: Pin) -> tuple[str, ...]:
        """Only those that select it by a path or an alias. The branch of an open pull request may be named so."""
        return tuple(sorted({name for use in pin.uses for name in self._directly_declared(pin, _as_promoted(use))}))

    def declared(self, pin: Pin, use: Use) -> list[str]:
        """Those that select the use directly, or else the nearest that its environment is in."""
        if direct := self._directly_declared(pin, use):
            return direct
        # Each try has the names below it too, so that `!prod/eu` still excludes where `prod` is tried.
        tried = []
        for enclosing in with_those_above(use.environment):
            tried.append(enclosing)
            found = [name for name, each in self._own_environments.items() if _is_named(name, each, tried)]
            if found:
                return found
        return []

    def _directly_declared(self, pin: Pin, use: Use) -> list[str]:
        return [
            name
            for name, each in self._own_environments.items()
            if _is_named(name, each, use.aliases) or deployed_by(each.paths, pin, use)
        ]

    def selects(self, name: str, pin: Pin, use: Use) -> bool:
        """Whether a use is in this declared environment. For one in another repository, the use is from there."""
        environment, use = self.environments[name], _as_promoted(use)
        if not environment.repository:
            return name in self.declared(pin, use)
        if not environment.names and not environment.paths:
            return True
        names = [*use.aliases, *with_those_above(use.environment)]
        return any_name(environment.names, names) or deployed_by(environment.paths, pin, use)


def rule_name(name: str | None, number: int, file: str) -> str:
    return f"the rule {name!r}" if name else f"rule {number} in {file}"


def _last_set(policies: Sequence[Policy], key: str, *, default: Any) -> Any:
    for policy in reversed(policies):
        value = getattr(policy, key)
        if value is not None:
            return value
    return default


def _is_named(name: str, environment: Environment, names: Sequence[str]) -> bool:
    if environment.names or environment.paths:
        return any_name(environment.names, names)
    return name in names


def _as_promoted(use: Use) -> Use:
    """An umbrella has one version of a dependency for all that deploy it, so only its own path can place that."""
    if not use.parent:
        return use
    return replace(use, installation=replace(use.installation, environment="", aliases=()), chain=())


def _without_automerge(rule: NamedRule) -> NamedRule:
    if rule.given.get("automerge") not in UPDATE_LEVELS:
        return rule
    return rule._replace(given={key: value for key, value in rule.given.items() if key != "automerge"})


def _fold(rules: Sequence[NamedRule]) -> Effective:
    values = {key: value for rule in rules for key, value in rule.given.items()}
    values["add_labels"] = tuple(label for rule in rules for label in rule.given.get("add_labels", ()))
    by = {key: rule.name for rule in rules for key in rule.given}
    return Effective(Settings.model_validate(values), by)
