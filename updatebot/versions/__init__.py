"""Parse, compare, match and move Helm versions and ranges."""

from updatebot.versions.moving import moved, widened
from updatebot.versions.ranges import Range, parse_range
from updatebot.versions.reading import Reading
from updatebot.versions.version import LEVELS, Level, Version, level_of, parse_version, published, raised, risk_of

__all__ = [
    "LEVELS",
    "Level",
    "Range",
    "Reading",
    "Version",
    "level_of",
    "moved",
    "parse_range",
    "parse_version",
    "published",
    "raised",
    "risk_of",
    "widened",
]
