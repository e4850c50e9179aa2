"""A Renovate configuration as a list of blocks of options, in the order in which Renovate applies them."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from updatebot.config.renovate import files
from updatebot.config.renovate.builtin import RenovateConfig
from updatebot.config.renovate.presets import PLACE, as_list
from updatebot.config.renovate.selectors import MANAGERS
from updatebot.support.untrusted import one_line
from updatebot.versioning.version import UPDATE_LEVELS

_OPTIONS_THAT_ARE_OBJECTS = ("force", "postUpgradeTasks", "docker", "group", "registryAliases")
_MAX_NAME = 100


class OptionBlock(NamedTuple):
    """Options, with all the conditions under which they hold."""

    label: str  # What messages call it.
    options: RenovateConfig
    conditions: tuple[RenovateConfig, ...]
    name: str = ""  # Of the rules that it becomes.

    @property
    def is_package_rule(self) -> bool:
        return PLACE in self.options


def manager_options(config: RenovateConfig) -> dict[str, RenovateConfig]:
    """The options of each manager that reads charts, images or git tags."""
    managers = {}
    for key, value in config.items():
        name = _manager(key)
        if name and isinstance(value, dict):
            managers[name] = value
    return managers


def unrelated_keys(config: RenovateConfig) -> list[str]:
    """Those that hold the options of other managers and kinds of update."""
    return [key for key, value in config.items() if _is_unrelated(key, value)]


def top_level_options(config: RenovateConfig) -> RenovateConfig:
    """Without the managers' options, and those that say which files are read."""
    left_out = (*unrelated_keys(config), *files.KEYS)
    return {key: value for key, value in config.items() if not _manager(key) and key not in left_out}


def blocks_of(config: RenovateConfig) -> Iterator[OptionBlock]:
    """A manager's options override the top level's, those for a level override both, and `packageRules` all three."""
    top_level = OptionBlock(label="", options=config, conditions=())
    managers = [
        OptionBlock(label=name, options=options, conditions=({"matchManagers": [name]},))
        for name, options in manager_options(config).items()
    ]
    rules = [rule for outer in (top_level, *managers) for rule in _package_rules(outer)]
    for manager in managers:
        options = {key: value for key, value in manager.options.items() if key not in files.KEYS}
        if options:
            yield manager._replace(options=options)
    for outer in (top_level, *managers, *rules):
        yield from _level_blocks(outer)
    yield from rules


def _package_rules(outer: OptionBlock) -> Iterator[OptionBlock]:
    for rule in as_list(outer.options.get("packageRules")):
        name = _name(rule)
        label = f"{rule[PLACE]} ({name})" if name else rule[PLACE]
        yield OptionBlock(label=label, options=rule, conditions=(*outer.conditions, rule), name=name)


def _level_blocks(outer: OptionBlock) -> Iterator[OptionBlock]:
    for level in UPDATE_LEVELS:
        options = outer.options.get(level)
        if isinstance(options, dict):
            label = f"{level} in {outer.label}" if outer.label else level
            conditions = (*outer.conditions, {"matchUpdateTypes": [level]})
            yield OptionBlock(label=label, options=options, conditions=conditions, name=outer.name)


def _manager(key: str) -> str | None:
    if key == "regex":
        return "custom.regex"
    return key if key in MANAGERS else None


def _is_unrelated(key: str, value: Any) -> bool:
    is_ours = key in UPDATE_LEVELS or key in _OPTIONS_THAT_ARE_OBJECTS or _manager(key)
    return isinstance(value, dict) and not is_ours


def _name(rule: RenovateConfig) -> str:
    """Its description, or the start of a long one."""
    description = one_line(" ".join(map(str, as_list(rule.get("description")))))
    if len(description) <= _MAX_NAME:
        return description
    first_sentence, *_ = re.split(r"(?<=\w)\.\s| [-—] ", description)
    if len(first_sentence) <= _MAX_NAME:
        return first_sentence
    whole_words, _space, _cut_word = first_sentence[:_MAX_NAME].rpartition(" ")
    return f"{whole_words} …"
