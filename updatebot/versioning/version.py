"""A version of any scheme, and the size of a step between two."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from typing import Any, Literal

Level = Literal["patch", "minor", "major"]
LEVELS: tuple[Level, ...] = ("patch", "minor", "major")
UpdateLevel = Literal["digest"] | Level  # `digest` is the same tag, pushed again.
UPDATE_LEVELS: tuple[UpdateLevel, ...] = ("digest", *LEVELS)

_COMMIT_HASH = re.compile(r"(?:g|git|sha)?(?=\d*[a-f])[0-9a-f]{7,64}")


@dataclass(frozen=True, slots=True, order=True)
class Version:
    """Two compare by `precedence` alone, so `v1.2.0` and `1.2.0+b` are equal. It prints as it was written.

    Equal ones have the same numbers and prerelease, which are quicker to hash.
    """

    precedence: Any = field(hash=False)  # Whatever its scheme orders by.
    text: str = field(compare=False)
    numbers: tuple[int, int, int] = field(compare=False, hash=True)
    parts: int = field(compare=False)  # How many numbers are written. A floating tag has none.
    prerelease: str = field(compare=False, hash=True)

    def __str__(self) -> str:
        return self.text

    @property
    def major(self) -> int:
        return self.numbers[0]

    @property
    def minor(self) -> int:
        return self.numbers[1]

    @property
    def dotted(self) -> str:
        """Its three numbers, with nothing around them."""
        return ".".join(map(str, self.numbers))


def have_order(one: Version, other: Version) -> bool:
    """Two prereleases of one version have none if a commit hash is the first thing in which they differ."""
    if one.numbers != other.numbers or not one.prerelease or not other.prerelease:
        return True
    pairs = zip(re.split("[.-]", one.prerelease), re.split("[.-]", other.prerelease), strict=False)
    differing = next((pair for pair in pairs if pair[0] != pair[1]), ())
    return not any(map(_COMMIT_HASH.fullmatch, differing))


def is_below(one: Version, other: Version) -> bool:
    return one < other and have_order(one, other)


def level_of(old: Version, new: Version) -> Level:
    if old.major != new.major:
        return "major"
    return "minor" if old.minor != new.minor else "patch"


def exceeds(level: UpdateLevel, limit: UpdateLevel) -> bool:
    return UPDATE_LEVELS.index(level) > UPDATE_LEVELS.index(limit)


def risk_of(old: Version, new: Version) -> Level:
    """Below 1.0.0 a minor step is a major."""
    level = level_of(old, new)
    return "major" if level == "minor" and old.major == 0 else level
