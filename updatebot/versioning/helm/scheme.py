"""Helm's scheme: SemVer, read loosely, with ranges."""

from __future__ import annotations

import re
from typing import Any

from updatebot.versioning.field import VersionField
from updatebot.versioning.helm import moving
from updatebot.versioning.helm.parsing import parse_published, parse_version
from updatebot.versioning.helm.ranges import parse_range
from updatebot.versioning.protocol import Range, Versioning
from updatebot.versioning.version import Level, Version, risk_of

_YEARS = range(1990, 2200)


class HelmVersioning(Versioning):
    lowest = "0.0.0"
    usable_version = "three-part version"

    def parse(self, text: str) -> Version | None:
        return parse_version(text)

    def parse_published(self, spelling: str) -> Version | None:
        return parse_published(spelling)

    def parse_range(self, text: str) -> Range | None:
        return parse_range(text)

    def is_successor(self, version: Version, current: Version) -> bool:
        """A tag such as 2024.01.31 or 20240131.0.0 is none, unless the chart counts in years."""
        year, month, day = version.numbers
        is_date = year > _YEARS.start * 10_000 or (year in _YEARS and 1 <= month <= 12 and 1 <= day <= 31)
        return not is_date or current.major >= _YEARS.start

    def risk(self, old: Version, new: Version) -> Level:
        return risk_of(old, new)

    def likeness(self, spelling: str, like: str) -> tuple[Any, ...]:
        """Of `1.2.0`, `v1.2.0` and `1.2.0_b`, the same form as the pin comes first, and then the latest build."""
        build = _build_of(spelling)
        has_same_prefix = spelling.startswith("v") == like.startswith("v")
        has_same_suffix = bool(build) == ("+" in like or "_" in like)
        return has_same_prefix, has_same_suffix, [(len(part), part) for part in build.split(".")]

    def written(self, spelling: str, *, like: str, version_field: VersionField, is_tag: bool) -> str:
        if is_tag:
            return spelling if version_field.is_tag else spelling.replace("_", "+")
        prefix = "v" if like.lstrip("=~^ ").startswith("v") else ""  # An index matches with a `v` or without.
        return prefix + spelling.removeprefix("v")

    def moved(self, range_text: str, target: Version) -> str | None:
        old = parse_range(range_text)
        new = moving.moved(old, target) if old else None
        return new.text if new else None

    def widened(self, range_text: str, target: Version) -> str | None:
        old = parse_range(range_text)
        new = moving.widened(old, target) if old else None
        return new.text if new else None

    def raised(self, version: Version, level: Level) -> str:
        major, minor, patch = version.numbers
        following = {
            "major": f"{major + 1}.0.0",
            "minor": f"{major}.{minor + 1}.0",
            "patch": f"{major}.{minor}.{patch + 1}",
        }
        return re.sub(r"[0-9.]+", following[level], version.text, count=1)


def _build_of(spelling: str) -> str:
    return spelling.replace("_", "+").partition("+")[2]
