"""The policies that apply to one repository, folded into answers about a pin."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from functools import cache
from typing import Any, NamedTuple

from updatebot.config.fields import path_matcher
from updatebot.config.policy import SETTINGS, Environment, Match, Policy, Settings
from updatebot.model import Pin, Use
from updatebot.versions import LEVELS, Level

DEFAULT_MAX_OPEN = 20


class Effective(NamedTuple):
    settings: Settings
    by: dict[str, str]  # For each setting, the rule that gave it.


class Rules:
    def __init__(self, layers: Sequence[tuple[str, Policy]] = ()) -> None:
        """`layers` are policies with the names of their files. Later ones win."""
        policies = [policy for _, policy in layers]

        def last(key: str, default: Any) -> Any:
            return next(
                (value for policy in reversed(policies) if (value := getattr(policy, key)) is not None), default
            )

        self.max_open: int = last("max_open", DEFAULT_MAX_OPEN)
        self.max_new: int | None = last("max_new", None)
        self.base_branch: str | None = last("base_branch", None)
        self.dashboard: bool = last("dashboard", False)
        self.channel: str = last("channel", "")
        self.environments = {name: each for policy in policies for name, each in policy.environments.items()}
        self.is_ignored = path_matcher(tuple(pattern for policy in policies for pattern in policy.ignore_paths))
        self._paths = cache(path_matcher)
        self._rules: list[tuple[str, Match, dict[str, Any]]] = []
        for file, policy in layers:
            self._add(file, Match(), policy)
            for number, rule in enumerate(policy.rules, 1):
                self._add(f"the rule {rule.name!r}" if rule.name else f"rule {number} in {file}", rule.match, rule)
        self._folded: dict[tuple[int, ...], Effective] = {}

    def _add(self, name: str, match: Match, settings: Settings) -> None:
        if given := {key: value for key in SETTINGS if (value := getattr(settings, key)) is not None}:
            self._rules.append((name, match, given))

    def cap(self, level: Level, name: str) -> None:
        """Hold back all above `level`, without loosening any rule."""
        if higher := LEVELS[LEVELS.index(level) + 1 :]:
            self._add(name, Match(level=higher), Settings(level=level))

    def sets(self, key: str) -> bool:
        return any(given.get(key) for _, _, given in self._rules)

    def of(self, pin: Pin, use: Use, level: Level | None = None) -> Effective:
        """Without a level, only the rules that hold for every level."""
        numbers = tuple(i for i, (_, match, _) in enumerate(self._rules) if self._matches(match, pin, use, level))
        if numbers not in self._folded:
            rules = [self._rules[number] for number in numbers]
            values = {key: value for _, _, given in rules for key, value in given.items()}
            self._folded[numbers] = Effective(
                Settings(**values), {key: name for name, _, given in rules for key in given}
            )
        return self._folded[numbers]

    def of_all(self, pin: Pin, level: Level | None = None) -> list[Effective]:
        """The distinct settings of a pin's uses. A move must satisfy each."""
        return list({id(found): found for found in (self.of(pin, use, level) for use in pin.uses)}.values())

    def lane(self, pin: Pin) -> tuple[str, ...]:
        """The declared environments that a pin reaches."""
        return (
            tuple(sorted({name for use in pin.uses for name in self.declared(pin, use)})) if self.environments else ()
        )

    def declared(self, pin: Pin, use: Use) -> list[str]:
        return [
            name
            for name, each in self.environments.items()
            if not each.repository and self.selects(name, each, pin, use)
        ]

    def selects(self, name: str, environment: Environment, pin: Pin, use: Use) -> bool:
        if not environment.names and not environment.paths:
            return bool(environment.repository) or name in (use.environment, *use.aliases)
        return _any_glob(environment.names, (use.environment, *use.aliases)) or any(
            map(self._paths(environment.paths), _deploying_files(pin, use))
        )

    def _matches(self, match: Match, pin: Pin, use: Use, level: Level | None) -> bool:
        registry = use.location.registry if use.location else ""
        return (
            (not match.level or level in match.level)
            and (not match.chart or _any_glob(match.chart, [use.chart]))
            and (
                not match.registry
                or _any_glob(match.registry, [registry, f"{registry}/", registry.partition("://")[2]])
            )
            and (not match.kind or _any_glob(match.kind, [use.kind, *use.kind.split("/")]))
            and (not match.path or any(map(self._paths(match.path), _deploying_files(pin, use))))
            and (
                not match.environment
                or _any_glob(match.environment, [use.environment, *use.aliases, *self.declared(pin, use)])
            )
        )


def _deploying_files(pin: Pin, use: Use) -> list[str]:
    steps = () if use.dormant else (*use.chain[:1], *(step for step in use.chain if step.deploys))
    return [pin.span.file, *(step.file for step in steps)]


def _any_glob(patterns: Sequence[str], names: Iterable[str]) -> bool:
    """A pattern that starts with `!` excludes."""
    given = [name for name in names if name]
    wanted = [pattern for pattern in patterns if not pattern.startswith("!")] or ["*"] * bool(patterns)

    def hit(pattern: str) -> bool:
        return any(fnmatchcase(name, pattern) for name in given)

    return any(map(hit, wanted)) and not any(hit(pattern[1:]) for pattern in patterns if pattern.startswith("!"))
