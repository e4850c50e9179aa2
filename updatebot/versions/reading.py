"""How the tool that consumes a version field reads it."""

from __future__ import annotations

from typing import NamedTuple

from updatebot import patterns
from updatebot.versions.ranges import parse_range
from updatebot.versions.version import Version, parse_version, published


class Reading(NamedTuple):
    """The defaults are those of Helm on an index."""

    ranges: bool = True  # The field takes ranges.
    partial_is_tag: bool = False  # `1.2` names a tag, and is no range.
    strict: bool = False  # Ranges see no `v` and no leading zero.
    sees_build: bool = True  # Ranges see tags with `_`.
    always_lists: bool = False  # An exact version is matched like a range.
    is_tag: bool = False  # The field spells `+` as `_`.
    verbatim: bool = False  # An unquoted 1.10 stays 1.10.
    tag_filter: str = ""

    def sees(self, spelling: str, version: Version) -> bool:
        """Whether a range in this field can select the published version."""
        return (
            (not self.strict or version.is_strict)
            and (self.sees_build or "_" not in spelling)
            and (not self.tag_filter or patterns.search(self.tag_filter, spelling))
        )

    def fault(self, text: str) -> str | None:
        """Why `text` is nothing that we can move, if so."""
        if self.tag_filter and not patterns.is_valid(self.tag_filter):
            return "its semverFilter is not a valid regular expression"
        if published(text):
            return None
        if not self.ranges or (self.partial_is_tag and parse_version(text)):
            return f"the tag {text!r} is not a three-part version"
        return None if parse_range(text) else f"{text!r} is neither a version nor a range"
