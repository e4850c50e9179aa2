"""Versions as Helm reads them: loosely, and ordered by SemVer."""

from __future__ import annotations

import re
from functools import lru_cache
from typing import Literal, NamedTuple

Level = Literal["patch", "minor", "major"]
LEVELS: tuple[Level, ...] = ("patch", "minor", "major")

Numbers = tuple[int, int, int]
Order = tuple[Numbers, bool, tuple[tuple[int, int, str], ...]]

IDENTIFIERS = r"[0-9A-Za-z-]+(?:\.[0-9A-Za-z-]+)*"
_VERSION = re.compile(rf"v?([0-9]+)(?:\.([0-9]+))?(?:\.([0-9]+))?(?:-({IDENTIFIERS}))?(?:\+({IDENTIFIERS}))?")
_MAX_LENGTH = 256
_UINT64 = 2**64


class Version(NamedTuple):
    """Compare `order`, which ignores `v` and build metadata. It is a plain tuple as a run sorts thousands."""

    order: Order
    text: str
    parts: int
    prerelease: str
    build: str

    @property
    def numbers(self) -> Numbers:
        return self.order[0]

    @property
    def major(self) -> int:
        return self.order[0][0]

    @property
    def is_strict(self) -> bool:
        return self.text.startswith("{}.{}.{}".format(*self.numbers))


@lru_cache(maxsize=32768)
def parse_version(text: str) -> Version | None:
    match = _VERSION.fullmatch(text) if len(text) <= _MAX_LENGTH else None
    if not match:
        return None
    major, minor, patch, prerelease, build = match.groups("")
    numbers = (int(major), int(minor or 0), int(patch or 0))
    names = prerelease.split(".") if prerelease else []
    if max(numbers) >= _UINT64 or any(name.isdigit() and name[0] == "0" and name != "0" for name in names):
        return None
    rank = tuple((0, int(name), "") if name.isdigit() else (1, 0, name) for name in names)
    return Version((numbers, not prerelease, rank), text, 1 + bool(minor) + bool(patch), prerelease, build)


@lru_cache(maxsize=32768)
def published(spelling: str) -> Version | None:
    """Read an index entry's version or a tag, where `_` stands for `+`. Only three-part versions count."""
    version = parse_version(spelling.replace("_", "+"))
    return version if version and version.parts == 3 else None


def level_of(old: Version, new: Version) -> Level:
    if old.major != new.major:
        return "major"
    return "minor" if old.numbers[1] != new.numbers[1] else "patch"


def raised(version: Version, level: Level) -> str:
    """The next version at that level, with the same `v` and the same suffix."""
    major, minor, patch = version.numbers
    numbers = {"major": (major + 1, 0, 0), "minor": (major, minor + 1, 0), "patch": (major, minor, patch + 1)}[level]
    return re.sub(r"[0-9.]+", "{}.{}.{}".format(*numbers), version.text, count=1)


def risk_of(old: str, new: str) -> Level:
    """The level for automerge and the verdict: below 1.0.0 a minor step is a major."""
    before, after = parse_version(old), parse_version(new)
    if not before or not after:
        return "major"
    level = level_of(before, after)
    return "major" if level == "minor" and before.major == 0 else level
