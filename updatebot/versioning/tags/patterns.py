"""Tags of any other scheme, by the setting `tag_pattern`."""

from __future__ import annotations

from typing import NamedTuple

from updatebot.support import patterns

_IN_ORDER = ("major", "minor", "patch", "build", "revision")
_NO_NUMBERS = ("prerelease", "compatibility")
_MAX_DIGITS = 100


class PatternTag(NamedTuple):
    numbers: tuple[int, ...]
    prerelease: str
    compatibility: str


def fault_of(pattern: str) -> str | None:
    if not patterns.is_valid(pattern):
        return "it is not a valid regular expression"
    return None if _number_groups(pattern) else r"it needs a group for each number, as in ^build-(\d+)$"


def _number_groups(pattern: str) -> list[int]:
    """Those that have the name of a number, or else all in their order."""
    count, names = patterns.groups_of(pattern)
    if named := [names[name] for name in _IN_ORDER if name in names]:
        return named
    return sorted(set(range(1, count + 1)) - {names.get(name) for name in _NO_NUMBERS})


def parse_by(pattern: str, text: str) -> PatternTag | None:
    groups = patterns.whole_match(pattern, text)
    if groups is None:
        return None
    numbers = [groups[number] or "0" for number in _number_groups(pattern)]
    if not all(each.isdecimal() and len(each) <= _MAX_DIGITS for each in numbers):
        return None
    _, names = patterns.groups_of(pattern)
    prerelease, compatibility = (groups[names[name]] if name in names else "" for name in _NO_NUMBERS)
    return PatternTag(tuple(map(int, numbers)), prerelease, compatibility)
