"""Versions as Helm reads them. It takes more than SemVer does, so they are normalised, and `semver` does the rest."""

from __future__ import annotations

import re
from functools import lru_cache

import semver

from updatebot.versioning.version import Version

# Helm allows a `v`, leading zeros, and fewer than three numbers.
_LOOSE = re.compile(r"v?(?P<numbers>[0-9]+(?:\.[0-9]+){0,2})(?P<suffix>[-+][0-9A-Za-z.+-]*)?")
_MAX_LENGTH = 256
_UINT64 = 2**64


@lru_cache(maxsize=32768)
def parse_version(text: str) -> Version | None:
    match = _LOOSE.fullmatch(text) if len(text) <= _MAX_LENGTH else None
    if not match:
        return None
    written = [int(number) for number in match["numbers"].split(".")]
    if max(written) >= _UINT64:
        return None
    try:
        suffix = _parse_suffix(match["suffix"] or "")
    except ValueError:
        return None
    major, minor, patch = [*written, 0, 0][:3]
    numbers = (major, minor, patch)
    return Version((numbers, suffix), text, numbers, parts=len(written), prerelease=suffix.prerelease or "")


@lru_cache(maxsize=1024)
def _parse_suffix(suffix: str) -> semver.Version:
    """What orders versions with the same numbers. Thousands of versions share a few suffixes, and `semver` is slow."""
    return semver.Version.parse(f"0.0.0{suffix}")


@lru_cache(maxsize=32768)
def parse_published(spelling: str) -> Version | None:
    """Read an index entry's version or a tag, where `_` stands for `+`. Only three-part versions count."""
    version = parse_version(spelling.replace("_", "+"))
    return version if version and version.parts == 3 else None
