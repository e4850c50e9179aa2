"""Put a policy together in the order in which Renovate applies its options, and account for all that is left out.

It never widens. A rule is carried only with all its conditions, and where a restriction cannot be carried, automerge is
turned off for all that the restriction may have covered.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from updatebot.config.operator import Author
from updatebot.config.renovate import files, top_level
from updatebot.config.renovate.builtin import Config
from updatebot.config.renovate.evidence import Evidence
from updatebot.config.renovate.presets import PLACE, as_list
from updatebot.config.renovate.selectors import KINDS, MatchData, Scope, is_literal, is_selector
from updatebot.config.renovate.settings import NotCarried, SettingsData, carried, restrictions
from updatebot.outside import one_line
from updatebot.versions import LEVELS

_NOT_SETTINGS = ("$schema", "description", "ignorePresets", "packageRules", PLACE, *LEVELS)
_OTHER_UPDATES = ("pin", "pinDigest", "digest", "lockFileMaintenance", "rollback", "replacement")
_OPTIONS_THAT_ARE_OBJECTS = ("force", "postUpgradeTasks", "docker", "group", "registryAliases")
_MAX_NAME = 100


@dataclass
class Import:
    policy: SettingsData = field(default_factory=dict)
    unmerged: list[str] = field(default_factory=list)  # Where automerge was not carried, and why.
    left: list[str] = field(default_factory=list)  # What bears on charts, and was not carried.
    unrelated: list[str] = field(default_factory=list)
    tally: Counter[str] = field(default_factory=Counter)  # What became of the `packageRules`.


class _Block(NamedTuple):
    """Options, with all the conditions under which they hold."""

    label: str
    options: Config
    conditions: tuple[Config, ...]
    name: str = ""


class _Guard(NamedTuple):
    """Automerge is to be off where one of `matches` holds."""

    name: str
    matches: list[MatchData]
    message: str = ""  # If the cause is not that `name` cannot be carried.


def convert(config: Config, evidence: Evidence, author: Author) -> Import:
    """`config` has its presets resolved."""
    return _Converter(evidence).run(config, author)


class _Converter:
    def __init__(self, evidence: Evidence) -> None:
        self._evidence, self._result = evidence, Import()
        self._rules: list[SettingsData] = []
        self._guards: list[_Guard] = []
        self._dropped_a_grant = False

    def run(self, config: Config, author: Author) -> Import:
        managers = {name: config[key] for key in config if (name := _manager(key)) and isinstance(config[key], dict)}
        others = [key for key, value in config.items() if _is_another_block(key, value)]
        if others:
            self._result.unrelated.append(f"{', '.join(others)}: these are for other managers and kinds of update")
        own = {key: value for key, value in config.items() if not _manager(key) and key not in (*others, *files.KEYS)}
        policy, rest = top_level.settings(own, author)
        settings, lost = self._settings("", rest)
        self._guards += [_Guard(cause, [{}]) for cause in lost]

        for block in _blocks(config, managers):
            outcome = self._add(block)
            if PLACE in block.options:
                self._result.tally[outcome] += 1
        ignore_paths, ignoring = files.ignored(config, managers, self._evidence)
        for label, conditions in ignoring:
            self._add(_Block(label, {"enabled": False}, conditions, name=label))
        self._guards += [_Guard(name, [match], f"for {name}") for name, match in files.unread(managers, self._evidence)]

        policy |= settings | ({"ignore_paths": ignore_paths} if ignore_paths else {})
        self._guard_automerge(policy)
        if any(each.get("approval") for each in (policy, *self._rules)):
            policy["dashboard"] = True  # That is where approvals are given.
        self._result.policy = {"version": 1, **policy, **({"rules": self._rules} if self._rules else {})}
        return self._result

    def _settings(self, label: str, options: Config) -> tuple[SettingsData, list[str]]:
        """What can be carried, and the restrictions that cannot."""
        settings: SettingsData = {}
        lost: list[str] = []
        reasons: dict[str, list[str]] = {}
        # The smaller step comes last, and wins.
        for key in sorted(options, key=lambda key: key == "separateMultipleMinor"):
            if key in _NOT_SETTINGS or key in _OTHER_UPDATES or is_selector(key):
                continue
            try:
                settings |= carried(key, options[key])
            except NotCarried as error:
                reasons.setdefault(str(error), []).append(key)
                if error.restricts:
                    lost.append(f"{key} in {label}" if label else key)
        prefix = f"{label}: " if label else ""
        self._result.left += [f"{prefix}{', '.join(keys)}: {reason}" for reason, keys in reasons.items()]
        return settings, lost

    def _add(self, block: _Block) -> str:
        """Return what became of it."""
        scope = Scope.of(*block.conditions)
        names = scope.wanted_names
        names_images = names and all(is_literal(name) and self._evidence.is_image(name) for name in names)
        if reason := scope.why_not_charts or ("it names images" if names_images else None):
            self._result.unrelated.append(f"{block.label}: {reason}")
            return "not about charts"
        noted = len(self._result.left)
        settings, lost = self._settings(block.label, block.options)
        settings = self._for_scope(block, settings, scope)
        held_back = restrictions(settings)
        if scope.unknown:
            self._result.left[noted:] = [f"{block.label}: {reason}" for reason in scope.unknown]
            if lost or held_back:
                self._lose(block, scope, in_place=not lost and list(held_back) == ["automerge"])
            return "not carried"
        self._guards += [_Guard(cause, scope.matches()) for cause in lost]
        if lost and settings.get("automerge") in LEVELS:
            self._dropped_a_grant = True
            del settings["automerge"]

        matches = scope.matches()
        is_grant = settings.get("automerge") in LEVELS or settings.get("automerge_without_checks") is True
        here = [match for match in scope.matches(for_a_grant=is_grant) if self._is_here(match)]
        for match in here:
            self._emit(block.name, match, settings)
        for match in (match for match in matches if match not in here):
            self._emit(block.name, match, held_back)
        if not here and not held_back:
            self._result.left[noted:] = []
            self._result.unrelated.append(f"{block.label}: no chart in this repository matches it")
            return "not about charts"
        if len(self._result.left) > noted:
            return "carried in part" if settings else "not carried"
        return "carried" if here else "kept for charts that are added later"

    def _for_scope(self, block: _Block, settings: SettingsData, scope: Scope) -> SettingsData:
        if scope.levels == set(LEVELS):
            return settings
        if settings.get("automerge") == "major":
            settings["automerge"] = max(scope.levels, key=("patch", "minor", "major").index)
        # Renovate looks up nothing for a package that is off, so a rule for some levels cannot turn it on again.
        if settings.get("ignore") is False:
            ignoring = ["level" in rule.get("match", {}) for rule in self._rules if rule.get("ignore")]
            if not ignoring or not all(ignoring):
                del settings["ignore"]
            if any(ignoring) and not all(ignoring):
                self._result.left.append(f"{block.label}: enabled: it would also undo a rule for all levels")
        return settings

    def _lose(self, block: _Block, scope: Scope, in_place: bool) -> None:
        """A later rule overrides `automerge: false`, as it does in Renovate. It overrides no other restriction."""
        if not in_place:
            self._guards.append(_Guard(block.label, scope.matches()))
            return
        for match in scope.matches():
            self._emit(f"not carried: {block.label}", match, {"automerge": "none"})
        self._guards.append(_Guard(block.label, []))

    def _is_here(self, match: MatchData) -> bool:
        """Where the scan has found nothing at all, it is no evidence against a rule."""
        return not self._evidence.uses or self._evidence.has_chart(match)

    def _emit(self, name: str, match: MatchData, settings: SettingsData) -> None:
        if not settings:
            return
        rule = {"name": name, "match": match, **settings}
        if not self._is_here(match):
            rule["may_match_nothing"] = True
        self._rules.append({key: value for key, value in rule.items() if value or key in settings})

    def _guard_automerge(self, policy: SettingsData) -> None:
        holders = [policy, *self._rules]
        if not self._dropped_a_grant and not any(each.get("automerge") in LEVELS for each in holders):
            return
        if causes := [guard.name for guard in self._guards if {} in guard.matches]:
            self._result.unmerged += [f"for any chart, as {cause} cannot be carried" for cause in causes]
            for each in holders:
                each.pop("automerge", None)
            self._rules = [rule for rule in self._rules if rule.keys() - {"name", "match", "may_match_nothing"}]
            return
        for name, matches, message in self._guards:
            which = "the charts" if not matches or any(map(self._is_here, matches)) else "any later chart"
            self._result.unmerged.append(message or f"for {which} that {name} may cover, as it cannot be carried")
            for match in matches:
                self._emit(name if message else f"not carried: {name}", match, {"automerge": "none"})


def _manager(key: str) -> str | None:
    return "custom.regex" if key == "regex" else key if key in KINDS else None


def _is_another_block(key: str, value: Any) -> bool:
    is_ours = key in LEVELS or key in _OPTIONS_THAT_ARE_OBJECTS or _manager(key)
    return isinstance(value, dict) and not is_ours


def _blocks(config: Config, managers: dict[str, Config]) -> Iterator[_Block]:
    """A manager's options override the top level's, those for a level override both, and `packageRules` all three."""
    scopes = [_Block("", config, ())]
    scopes += [_Block(name, options, ({"matchManagers": [name]},)) for name, options in managers.items()]
    rules = [
        _Block(_label(rule), rule, (*scope.conditions, rule), _name(rule))
        for scope in scopes
        for rule in as_list(scope.options.get("packageRules"))
    ]
    for scope in scopes[1:]:
        if options := {key: value for key, value in scope.options.items() if key not in files.KEYS}:
            yield scope._replace(options=options)
    for outer in (*scopes, *rules):
        for level in LEVELS:
            if isinstance(for_level := outer.options.get(level), dict):
                label = f"{level} in {outer.label}" if outer.label else level
                yield _Block(label, for_level, (*outer.conditions, {"matchUpdateTypes": [level]}), outer.name)
    yield from rules


def _name(rule: Config) -> str:
    """Its description, or of a long one the start."""
    text = one_line(" ".join(map(str, as_list(rule.get("description")))))
    if len(text) > _MAX_NAME:
        text = re.split(r"(?<=\w)\.\s| [-—] ", text)[0]
    return text if len(text) <= _MAX_NAME else text[:_MAX_NAME].rpartition(" ")[0] + " …"


def _label(rule: Config) -> str:
    name = _name(rule)
    return f"{rule[PLACE]} ({name})" if name else str(rule[PLACE])
