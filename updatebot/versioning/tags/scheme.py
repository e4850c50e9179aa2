"""The scheme of tags. It has no ranges, and any text is a tag, be it one that only its digest can move."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from updatebot.versioning.field import VersionField
from updatebot.versioning.protocol import Range, Versioning
from updatebot.versioning.tags.patterns import parse_by
from updatebot.versioning.tags.shapes import of_the_same_shape, parse_tag
from updatebot.versioning.version import Level, Version, risk_of

_RELEASED = ("~", 0)  # It sorts after any prerelease.


@dataclass(frozen=True)
class TagVersioning(Versioning):
    lowest = "0"
    usable_version = "such tag, and no newer one of its shape"

    pattern: str = ""
    may_lack_v: bool = False

    def for_field(self, version_field: VersionField) -> Versioning:
        return TagVersioning(version_field.tag_pattern, version_field.may_lack_v)

    def candidates(self, listed: Sequence[str], like: str) -> Sequence[str]:
        if self.pattern and (own := parse_by(self.pattern, like)):
            parsed = ((each, parse_by(self.pattern, each)) for each in listed)
            return [each for each, tag in parsed if tag and tag.compatibility == own.compatibility]
        if not self.pattern and (shape := parse_tag(like)):
            return list(filter(parse_tag, of_the_same_shape(listed, shape, v_is_optional=self.may_lack_v)))
        return [like] if like in listed else []

    def parse(self, text: str) -> Version:
        """A digest after the tag stays in the text, and has no part in the order."""
        name, _, _ = text.partition("@sha")
        if self.pattern and (found := parse_by(self.pattern, name)):
            stage = (found.prerelease, 0) if found.prerelease else _RELEASED
            return _version(text, found.numbers, found.prerelease, (stage, ()))
        if not self.pattern and (tag := parse_tag(name)):
            return _version(text, tag.numbers, tag.prerelease, (tag.stage, tag.counters))
        return _version(text, (), "", (name,))

    def parse_published(self, spelling: str) -> Version:
        return self.parse(spelling)

    def parse_range(self, text: str) -> Range | None:
        return None

    def is_successor(self, version: Version, current: Version) -> bool:
        """A first number with over one digit more is a date or a build."""
        return len(str(version.major)) <= len(str(current.major)) + 1

    def risk(self, old: Version, new: Version) -> Level:
        return risk_of(old, new)

    def likeness(self, spelling: str, like: str) -> tuple[Any, ...]:
        """Of `1.02` and `1.2`, or `v1.2` and `1.2`."""
        return spelling == like, -abs(len(spelling) - len(like)), spelling

    def written(self, spelling: str, *, like: str, version_field: VersionField, is_tag: bool) -> str:
        return spelling.removeprefix("v") if self.may_lack_v else spelling

    def moved(self, range_text: str, target: Version) -> str | None:
        return None

    def widened(self, range_text: str, target: Version) -> str | None:
        return None

    def raised(self, version: Version, level: Level) -> str:
        raise NotImplementedError("only a chart has a version of its own")


def _version(text: str, numbers: tuple[int, ...], prerelease: str, rest: tuple[Any, ...]) -> Version:
    major, minor, patch = (*numbers, 0, 0, 0)[:3]
    return Version((numbers, rest), text, (major, minor, patch), parts=len(numbers), prerelease=prerelease)
