"""The versions that a source lists, in order."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterable
from operator import attrgetter

from updatebot.versioning.field import VersionField
from updatebot.versioning.protocol import Range
from updatebot.versioning.table import versioning_of
from updatebot.versioning.version import Version


class PublishedVersions:
    """One package's versions as one kind of field sees them. They are sorted once, for all the pins that ask."""

    def __init__(self, listed: Iterable[str], version_field: VersionField, *, as_range: bool) -> None:
        self._versioning = versioning_of(version_field)
        self._spellings: dict[Version, list[str]] = {}
        sees_all = not (as_range or version_field.always_lists)
        for spelling in listed:
            version = self._versioning.parse_published(spelling)
            if version and (sees_all or version_field.sees(spelling, version)):
                self._spellings.setdefault(version, []).append(spelling)
        self.ascending = sorted(self._spellings, key=attrgetter("precedence"))

    def __contains__(self, version: Version) -> bool:
        return version in self._spellings

    def above(self, version: Version) -> list[Version]:
        """Newest first."""
        return self.ascending[bisect_right(self.ascending, version) :][::-1]

    def resolve(self, wanted: Range) -> Version | None:
        return next(filter(wanted.admits, reversed(self.ascending)), None)

    def spelling(self, version: Version, like: str) -> str:
        """The one that is most like a pin's text."""
        return max(self._spellings[version], key=lambda spelling: self._versioning.likeness(spelling, like))
