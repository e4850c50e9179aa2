"""The published versions that a pin could take, and the text that would take it there."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from operator import attrgetter
from typing import NamedTuple

from updatebot.config.rules import Effective
from updatebot.model import Location, Pin
from updatebot.versions import Level, Range, Reading, Version, moved, parse_range, parse_version, published, widened
from updatebot.versions.version import Order


class Shelf:
    """One location's candidates as one kind of field sees them, in ascending order."""

    def __init__(self, listed: Iterable[str], reading: Reading, as_range: bool) -> None:
        self.spellings: dict[Order, list[tuple[Version, str]]] = {}
        for spelling in listed:
            version = published(spelling)
            if version and (not (as_range or reading.always_lists) or reading.sees(spelling, version)):
                self.spellings.setdefault(version.order, []).append((version, spelling))
        self.versions = sorted(spelt[0][0] for spelt in self.spellings.values())

    def above(self, version: Version) -> list[Version]:
        return self.versions[bisect_right(self.versions, version.order, key=attrgetter("order")) :]

    def resolve(self, wanted: Range) -> Version | None:
        return next(filter(wanted.admits, reversed(self.versions)), None)

    def spelling(self, version: Version, like: str) -> str:
        """Of `1.2.0`, `v1.2.0` and `1.2.0_b`, the one that is most like the pin."""

        def likeness(spelt: tuple[Version, str]) -> tuple[bool, bool, list[tuple[int, str]]]:
            build = [(len(part), part) for part in spelt[0].build.split(".")]
            return (
                spelt[1].startswith("v") == like.startswith("v"),
                bool(spelt[0].build) == ("+" in like or "_" in like),
                build,
            )

        return max(self.spellings[version.order], key=likeness)[1]


class Stand(NamedTuple):
    """Where a pin is now. `version` is what it resolves to, or its floor if that is nothing."""

    pin: Pin
    range: Range | None
    version: Version
    locks: tuple[Version, ...]
    shelves: Mapping[tuple[Location, Reading], Shelf]

    def above(self) -> list[Version]:
        """What any of its charts has above it, newest first."""
        found = {version.order: version for shelf in self.shelves.values() for version in shelf.above(self.version)}
        return sorted(found.values(), reverse=True)

    def has(self, version: Version) -> bool:
        return all(version.order in shelf.spellings for shelf in self.shelves.values())

    def spellings(self, version: Version) -> dict[Location, str]:
        return {location: shelf.spelling(version, self.pin.version) for (location, _), shelf in self.shelves.items()}

    def exact_text(self, version: Version) -> str | None:
        """None where the uses need different spellings, or the prefix outside the span rules the version out."""
        tags, others = set(), set()
        for (location, reading), shelf in self.shelves.items():
            spelling = shelf.spelling(version, self.pin.version)
            if location.kind == "oci":
                tags.add(spelling if reading.is_tag else spelling.replace("_", "+"))
            else:
                others.add("v" * self.pin.version.lstrip("=~^ ").startswith("v") + spelling.removeprefix("v"))
        texts = tags or {min(others, key=len)}
        return self._writable(texts.pop()) if len(texts) == 1 else None

    def range_text(self, version: Version, strategy: str | None) -> str | None:
        assert self.range
        new = (
            self.range
            if self.range.admits(version)
            else (widened if strategy == "widen" else moved)(self.range, version)
        )
        return self._writable(new.text) if new else None

    def resolves_to(self, text: str, version: Version) -> Version:
        """What would be deployed with `text` in the field, where `version` is the aim."""
        new = parse_range(text)
        if not new or published(text) or (self.locks and all(use.lock for use in self.pin.uses)):
            return version
        return max(shelf.resolve(new) or version for shelf in self.shelves.values())

    def _writable(self, text: str) -> str | None:
        return text if text.startswith(self.pin.prefix) else None


@dataclass(frozen=True)
class Candidate:
    """A version to judge for a pin, with the settings of its uses. `newer` has all its candidates, newest first."""

    stand: Stand
    version: Version
    level: Level
    applying: Sequence[Effective]
    newer: Sequence[Version]

    @cached_property
    def new(self) -> str:
        """The version as its source spells it."""
        if not self.stand.has(self.version):
            return self.version.text
        return next(iter(self.stand.spellings(self.version).values())).replace("_", "+")

    @property
    def is_rewrite(self) -> bool:
        """It is the version that the pin has, which a rule may want pinned or given a digest."""
        return self.version is self.stand.version

    def next_line(self, width: int) -> tuple[int, ...]:
        """The first numbers of the next major (`width` 1) or minor (2) that is published."""
        current = self.stand.version.numbers[:width]
        lines = (version.numbers[:width] for version in reversed(self.newer))
        return next((line for line in lines if line > current), current)


def exact_version(pin: Pin, listings: Iterable[tuple[str, ...]]) -> Version | None:
    """Helm takes a bare `1.2` for a version if an index has that very string, and otherwise for a range."""
    return published(pin.version) or (
        parse_version(pin.version) if all(pin.version in each for each in listings) else None
    )


def looks_like_a_date(candidate: Version, standing: Version) -> bool:
    """A tag such as 2024.01.31 among ordinary versions. A chart that counts in years keeps its candidates."""
    year, month, day = candidate.numbers
    return standing.major < 1990 and (year > 19900000 or (1990 <= year < 2200 and 1 <= month <= 12 and 1 <= day <= 31))
