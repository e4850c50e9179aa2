"""A version of any scheme, and the size of a step between two."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, Literal

Level = Literal["patch", "minor", "major"]
LEVELS: tuple[Level, ...] = ("patch", "minor", "major")


@dataclass(frozen=True, slots=True, order=True)
class Version:
    """Two compare by `precedence` alone, so `v1.2.0` and `1.2.0+b` are equal. It prints as it was written.

    Equal ones have the same numbers and prerelease, which are quicker to hash.
    """

    precedence: Any = field(hash=False)  # Whatever its scheme orders by.
    text: str = field(compare=False)
    numbers: tuple[int, int, int] = field(compare=False, hash=True)
    parts: int = field(compare=False)  # How many of the numbers are written.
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


def level_of(old: Version, new: Version) -> Level:
    if old.major != new.major:
        return "major"
    return "minor" if old.minor != new.minor else "patch"


def exceeds(level: Level, limit: Level) -> bool:
    return LEVELS.index(level) > LEVELS.index(limit)
