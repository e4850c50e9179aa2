"""What a version scheme provides. The stages reach it as `pin.versioning`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, ClassVar, Protocol

from updatebot.versioning.field import VersionField
from updatebot.versioning.version import Level, Version


class Range(Protocol):
    @property
    def text(self) -> str: ...

    @property
    def floor(self) -> Version | None:
        """Where it stands if it matches nothing."""

    def admits(self, version: Version) -> bool: ...


class Versioning(Protocol):
    lowest: ClassVar[str]  # Where a range stands that has no floor and matches nothing.
    usable_version: ClassVar[str]  # What messages call one that `parse_published` takes.

    def for_field(self, version_field: VersionField) -> Versioning:
        """The scheme as that field has it."""
        return self

    def candidates(self, listed: Sequence[str], like: str) -> Sequence[str]:
        """Those that are of any use to a pin whose text is `like`."""
        return listed

    def parse(self, text: str) -> Version | None:
        """Any version that the scheme takes, also a partial one."""

    def parse_published(self, spelling: str) -> Version | None:
        """A version as a source spells it, if it is one that a pin can be moved to."""

    def parse_range(self, text: str) -> Range | None: ...

    def is_successor(self, version: Version, current: Version) -> bool:
        """Whether a higher version belongs to the same sequence."""

    def risk(self, old: Version, new: Version) -> Level:
        """The level that automerge and the verdict go by."""

    def likeness(self, spelling: str, like: str) -> tuple[Any, ...]:
        """Of the spellings of one version, the one for which this is greatest suits a pin whose text is `like`."""

    def written(self, spelling: str, *, like: str, version_field: VersionField, is_tag: bool) -> str:
        """The text for a published version, in a field that now has the text `like`."""

    def moved(self, range_text: str, target: Version) -> str | None:
        """A range of the same shape that admits `target`, if there is one."""

    def widened(self, range_text: str, target: Version) -> str | None:
        """A range that admits `target` and all that the old one did, if there is one."""

    def raised(self, version: Version, level: Level) -> str:
        """The next version at that level, in the same form."""
