"""A published version that a pin could take."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from updatebot.config.rules import Effective
from updatebot.model.pins import Pin
from updatebot.plan.current import Current
from updatebot.versioning.version import UpdateLevel, Version


@dataclass(frozen=True)
class Candidate:
    """A version to judge for a pin, with the settings of its uses. `newer` has all its candidates, newest first."""

    current: Current
    version: Version
    level: UpdateLevel
    applying: Sequence[Effective]
    newer: Sequence[Version]
    digest: str = ""  # At the level `digest`, the one that its tag has now.

    @property
    def pin(self) -> Pin:
        return self.current.pin

    @cached_property
    def new(self) -> Version:
        """The version in the spelling that suits the pin."""
        if self.digest:
            return replace(self.version, text=f"{self.version}@{self.digest}")
        if not self.current.has(self.version):
            return self.version
        spelling = next(iter(self.current.spellings(self.version).values()))
        return self.pin.versioning.parse_published(spelling) or self.version

    @property
    def is_rewrite(self) -> bool:
        """It is the version that the pin has, which a rule may want pinned or given a digest."""
        return self.version is self.current.version

    def next_line(self, width: int) -> tuple[int, ...]:
        """The first numbers of the next major (`width` 1) or minor (2) that is published."""
        own = self.current.version.numbers[:width]
        lines = (version.numbers[:width] for version in reversed(self.newer))
        return next((line for line in lines if line > own), own)
