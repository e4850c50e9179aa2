"""Put a policy together from Renovate's options, and account for all that is left out.

It never widens. A rule is carried only with all its conditions, and where a restriction cannot be carried, automerge is
turned off for all that the restriction may have covered.
"""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

from updatebot.config.operator import Author
from updatebot.config.renovate import blocks, files, top_level
from updatebot.config.renovate.blocks import OptionBlock
from updatebot.config.renovate.builtin import RenovateConfig
from updatebot.config.renovate.inventory import Inventory
from updatebot.config.renovate.presets import PLACE
from updatebot.config.renovate.scopes import TypedScope, scopes_of, types_on
from updatebot.config.renovate.selectors import MatchData, RuleScope, is_selector
from updatebot.config.renovate.settings import NotCarried, SettingsData, carried, restrictions
from updatebot.model.packages import ONLY_CHARTS
from updatebot.versioning.version import UPDATE_LEVELS

_NOT_SETTINGS = ("$schema", "description", "ignorePresets", "packageRules", PLACE, *UPDATE_LEVELS)
_OTHER_UPDATES = ("pin", "pinDigest", "lockFileMaintenance", "rollback", "replacement")
_EVERY_CHART: MatchData = {}


class RuleFate(StrEnum):
    """What became of one of the `packageRules`."""

    CARRIED = "carried"
    CARRIED_IN_PART = "carried in part"
    NOT_CARRIED = "not carried"
    NOT_ABOUT_CHARTS = "not about charts"
    KEPT_FOR_LATER = "kept for charts that are added later"


@dataclass
class Conversion:
    policy: SettingsData = field(default_factory=dict)
    automerge_lost: list[str] = field(default_factory=list)  # For which charts, and why.
    not_carried: list[str] = field(default_factory=list)  # Of what bears on charts.
    unrelated: list[str] = field(default_factory=list)
    fates: Counter[RuleFate] = field(default_factory=Counter)


class _Translation(NamedTuple):
    settings: SettingsData
    lost_restrictions: list[str]
    not_carried: list[str]  # Lines for the user, on restrictions and on harmless options.


class _Guard(NamedTuple):
    """Automerge is to be off where one of `matches` holds."""

    name: str
    matches: list[MatchData]
    never_read: bool = False  # `name` is of charts that Renovate does not read, and not of a lost restriction.


def convert(config: RenovateConfig, inventory: Inventory, author: Author) -> Conversion:
    """`config` has its presets resolved."""
    return _Converter(inventory).run(config, author)


class _Converter:
    def __init__(self, inventory: Inventory) -> None:
        self._inventory = inventory
        self._result = Conversion()
        self._rules: list[SettingsData] = []
        self._guards: list[_Guard] = []
        self._dropped_an_automerge = False
        self._types = ONLY_CHARTS

    def run(self, config: RenovateConfig, author: Author) -> Conversion:
        if unrelated := blocks.unrelated_keys(config):
            self._result.unrelated.append(f"{', '.join(unrelated)}: these are for other managers and kinds of update")
        managers = blocks.manager_options(config)
        ignore_paths, excluded = files.ignored(config, managers, self._inventory)
        exclusions = [
            OptionBlock(each.label, {"enabled": False}, each.conditions, name=each.label) for each in excluded
        ]
        in_order = list(blocks.blocks_of(config))
        self._types = types_on(in_order, exclusions)
        self._inventory = self._inventory.of_types(self._types)

        policy = self._top_level(config, author)
        if _automerges(policy) and self._types != ONLY_CHARTS:
            self._emit("", {"type": list(self._types[1:])}, {"automerge": policy["automerge"]})
        for block in in_order:
            fate = self._add(block)
            if block.is_package_rule:
                self._result.fates[fate] += 1

        if ignore_paths:
            policy["ignore_paths"] = ignore_paths
        for block in exclusions:
            self._add(block)
        for name, match in files.never_read(managers, self._inventory):
            self._guards.append(_Guard(name, [match], never_read=True))

        self._guard_automerge(policy)
        if any(each.get("approval") for each in (policy, *self._rules)):
            policy["dashboard"] = True  # That is where approvals are given.
        if self._rules:
            policy["rules"] = self._rules
        types = {} if self._types == ONLY_CHARTS else {"types": list(self._types)}
        self._result.policy = {"version": 1, **types, **policy}
        for lines in (self._result.not_carried, self._result.automerge_lost):
            lines[:] = dict.fromkeys(lines)  # A rule may be lost for each type.
        return self._result

    def _top_level(self, config: RenovateConfig, author: Author) -> SettingsData:
        policy, rest = top_level.settings(blocks.top_level_options(config), author)
        translation = _translate("", rest)
        self._result.not_carried += translation.not_carried
        self._guards += [_Guard(name, [_EVERY_CHART]) for name in translation.lost_restrictions]
        return policy | translation.settings

    def _add(self, block: OptionBlock) -> RuleFate:
        scopes = scopes_of(block, self._types)
        fates = {self._add_for(block, scope) for scope in scopes} - {RuleFate.NOT_ABOUT_CHARTS}
        if not fates:
            reason = RuleScope.of(*block.conditions).why_unrelated if not scopes else None
            self._result.unrelated.append(f"{block.label}: {reason or 'no pin in this repository matches it'}")
            return RuleFate.NOT_ABOUT_CHARTS
        if fates == {RuleFate.CARRIED, RuleFate.KEPT_FOR_LATER}:
            return RuleFate.CARRIED
        return fates.pop() if len(fates) == 1 else RuleFate.CARRIED_IN_PART

    def _add_for(self, block: OptionBlock, typed: TypedScope) -> RuleFate:
        translation = _translate(block.label, block.options, only_tags="chart" not in typed.types)
        if typed.scope.levels != set(UPDATE_LEVELS):
            self._limit_to_levels(block, translation, typed.scope.levels)
        if typed.scope.unknown:
            self._leave_out(block, translation, typed)
            return RuleFate.NOT_CARRIED
        return self._carry(block, translation, typed)

    def _limit_to_levels(self, block: OptionBlock, translation: _Translation, levels: set[str]) -> None:
        settings = translation.settings
        if settings.get("automerge") == "major":
            settings["automerge"] = max(levels, key=UPDATE_LEVELS.index)
        if settings.get("ignore") is not False:
            return
        # Renovate looks up nothing for a package that is off, so a rule for some levels cannot turn it on again.
        ignoring = [rule.get("match", {}) for rule in self._rules if rule.get("ignore")]
        some_levels_are_off = any("level" in match for match in ignoring)
        a_package_is_off = any("level" not in match for match in ignoring)
        if a_package_is_off or not some_levels_are_off:
            del settings["ignore"]
        if a_package_is_off and some_levels_are_off:
            translation.not_carried.append(f"{block.label}: enabled: it would also undo a rule for all levels")

    def _leave_out(self, block: OptionBlock, translation: _Translation, scope: TypedScope) -> None:
        """For a block with a condition that cannot be carried."""
        self._result.not_carried += [f"{block.label}: {reason}" for reason in scope.scope.unknown]
        restricting = restrictions(translation.settings)
        if translation.lost_restrictions or restricting.keys() - {"automerge"}:
            self._guards.append(_Guard(block.label, scope.matches()))
        elif restricting:
            # A later rule overrides `automerge: false` in Renovate, so ours stands in its place and not at the end.
            for match in scope.matches():
                self._emit(f"not carried: {block.label}", match, {"automerge": "none"})
            self._guards.append(_Guard(block.label, matches=[]))  # So that the loss is still reported.

    def _carry(self, block: OptionBlock, translation: _Translation, scope: TypedScope) -> RuleFate:
        settings = translation.settings
        restricting = restrictions(settings)
        self._guards += [_Guard(name, scope.matches()) for name in translation.lost_restrictions]
        if translation.lost_restrictions and _automerges(settings):
            self._dropped_an_automerge = True
            del settings["automerge"]

        allows_merging = _automerges(settings) or settings.get("automerge_without_checks") is True
        here = [match for match in scope.matches(only_certain=allows_merging) if self._is_here(match)]
        for match in here:
            self._emit(block.name, match, settings)
        for match in scope.matches():
            if match not in here:
                self._emit(block.name, match, restricting)

        if not here and not restricting:
            return RuleFate.NOT_ABOUT_CHARTS
        if translation.not_carried:
            self._result.not_carried += translation.not_carried
            return RuleFate.CARRIED_IN_PART if settings else RuleFate.NOT_CARRIED
        return RuleFate.CARRIED if here else RuleFate.KEPT_FOR_LATER

    def _is_here(self, match: MatchData) -> bool:
        """Where the scan has found nothing at all, it is no evidence against a rule."""
        return not self._inventory.uses or self._inventory.has_pin(match)

    def _emit(self, name: str, match: MatchData, settings: SettingsData) -> None:
        """An image or a git tag automerges only by a rule that names its type, and a digest by one of its own."""
        types = match.get("type", list(self._types))
        if _automerges(settings) and types != ["chart"]:
            match = {"type": types, **match}
        self._append(name, match, settings)
        levels = match.get("level", UPDATE_LEVELS)
        merges_all = settings.get("automerge") == levels[-1] != "digest"
        if merges_all and "image" in types and "digest" in levels:
            self._append(name, {**match, "type": ["image"], "level": ["digest"]}, {"automerge": "digest"})

    def _append(self, name: str, match: MatchData, settings: SettingsData) -> None:
        if not settings:
            return
        rule: SettingsData = {}
        if name:
            rule["name"] = name
        if match:
            rule["match"] = match
        rule |= settings
        if not self._is_here(match):
            rule["may_match_nothing"] = True
        self._rules.append(rule)

    def _guard_automerge(self, policy: SettingsData) -> None:
        if not self._dropped_an_automerge and not any(map(_automerges, (policy, *self._rules))):
            return
        for_every_chart = [guard for guard in self._guards if _EVERY_CHART in guard.matches]
        if for_every_chart:
            for guard in for_every_chart:
                self._result.automerge_lost.append(f"for any chart, as {guard.name} cannot be carried")
            self._remove_automerge(policy)
            return
        for guard in self._guards:
            self._result.automerge_lost.append(self._explain(guard))
            name = guard.name if guard.never_read else f"not carried: {guard.name}"
            for match in guard.matches:
                self._emit(name, match, {"automerge": "none"})

    def _remove_automerge(self, policy: SettingsData) -> None:
        for each in (policy, *self._rules):
            each.pop("automerge", None)
        self._rules = [rule for rule in self._rules if rule.keys() - {"name", "match", "may_match_nothing"}]

    def _explain(self, guard: _Guard) -> str:
        if guard.never_read:
            return f"for {guard.name}"
        only_later = guard.matches and not any(map(self._is_here, guard.matches))
        charts = "any later chart" if only_later else "the charts"
        return f"for {charts} that {guard.name} may cover, as it cannot be carried"


def _translate(label: str, options: RenovateConfig, *, only_tags: bool = False) -> _Translation:
    settings: SettingsData = {}
    lost_restrictions: list[str] = []
    keys_by_reason: dict[str, list[str]] = {}
    # Both this and separateMultipleMajor set `one_at_a_time`. The smaller step comes last, and wins.
    for key in sorted(options, key=lambda key: key == "separateMultipleMinor"):
        if key in _NOT_SETTINGS or key in _OTHER_UPDATES or is_selector(key):
            continue
        try:
            settings |= carried(key, options[key], only_tags=only_tags)
        except NotCarried as error:
            keys_by_reason.setdefault(error.reason, []).append(key)
            if error.restricts:
                lost_restrictions.append(f"{key} in {label}" if label else key)
    prefix = f"{label}: " if label else ""
    not_carried = [f"{prefix}{', '.join(keys)}: {reason}" for reason, keys in keys_by_reason.items()]
    return _Translation(settings, lost_restrictions, not_carried)


def _automerges(settings: SettingsData) -> bool:
    return settings.get("automerge") in UPDATE_LEVELS
