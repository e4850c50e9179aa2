"""How the tool that consumes a version's field reads it."""

from __future__ import annotations

from typing import NamedTuple

from updatebot.support import patterns
from updatebot.versioning.version import Version


class VersionField(NamedTuple):
    """The defaults are those of Helm on an index."""

    scheme: str = "helm"  # Its name in the table of versionings.
    ranges: bool = True  # The field takes ranges.
    partial_is_tag: bool = False  # `1.2` names a tag, and is no range.
    strict: bool = False  # Ranges see no `v` and no leading zero.
    sees_build: bool = True  # Ranges see tags with `_`.
    always_lists: bool = False  # An exact version is matched like a range.
    is_tag: bool = False  # The field spells `+` as `_`.
    verbatim: bool = False  # An unquoted 1.10 stays 1.10.
    tag_filter: str = ""
    tag_pattern: str = ""  # The setting of that name.
    may_lack_v: bool = False  # It has 1.2.3 for a tag that may be spelt v1.2.3.
    is_guess: bool = False  # Unless its text is listed, it is something else, such as a branch.

    def sees(self, spelling: str, version: Version) -> bool:
        """Whether a range in this field can select the published version."""
        return (
            (not self.strict or version.text.startswith(version.dotted))
            and (self.sees_build or "_" not in spelling)
            and (not self.tag_filter or patterns.search(self.tag_filter, spelling))
        )
