"""What the forge, git and the state remember, in the form that planning takes as an argument."""

from __future__ import annotations

import itertools
from collections import defaultdict
from collections.abc import Iterable, Mapping, Set
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal, NamedTuple

from updatebot.model.holds import Hold
from updatebot.model.moves import Move
from updatebot.model.packages import Package, PinType
from updatebot.model.pins import Pin
from updatebot.support.wording import listed, with_short_digest
from updatebot.versioning.version import Version, have_order

Fate = Literal["open", "declined", "merged"]

_MAX_NAMED = 3


class Offer(NamedTuple):
    """One pin's move, as a pull request's marker records it."""

    key: str
    packages: tuple[str, ...]  # Their addresses.
    releases: tuple[str, ...]
    environments: tuple[str, ...]
    old: str
    new: str
    major: bool
    separate_patch: bool = False
    # What it had to pass in order to be offered. An older marker does not say, and is given the benefit of the doubt.
    approved: bool | None = None
    min_age: int | None = None
    type: PinType = "chart"
    is_digest: bool = False  # The tag stays, and `new` ends in its new digest.

    def is_ahead_of(self, version: Version, offered: Version) -> bool:
        """`offered` is its `new`. Of two commit hashes, it is ahead only of the one that it was to replace."""
        return version < offered if have_order(version, offered) else version.text == self.old


def step_of(offers: Iterable[Offer]) -> str:
    """The old and the new versions, such as `1.0.0, 1.1.0 → 1.2.0`. Each has its chart if they go different ways."""
    olds: dict[tuple[str, str], set[str]] = defaultdict(set)
    for offer in offers:
        chart = offer.packages[0].rpartition("/")[2] if offer.packages else ""
        olds[chart, with_short_digest(offer.new)].add(offer.old)
    steps = {key: f"{listed(sorted(old), _MAX_NAMED)} → {key[1]}" for key, old in sorted(olds.items())}
    if len(set(steps.values())) == 1:
        return next(iter(steps.values()))
    return listed([f"{chart} {step}" for (chart, _), step in steps.items()], _MAX_NAMED)


class PastOffer(NamedTuple):
    offer: Offer
    fate: Fate
    number: int


class Landing(NamedTuple):
    """A version that an environment ran from `time` on."""

    version: Version
    time: datetime


class Track(NamedTuple):
    """Where a followed environment stands with a chart, and what landed there, newest first."""

    version: Version
    landings: tuple[Landing, ...]
    digest: str = ""  # The one that stands beside its tag,
    digest_since: datetime | None = None  # and when that came.


Tracks = Mapping[tuple[str, str], Track | Hold]  # By the follower's pin key and environment.


@dataclass(frozen=True, slots=True)
class History:
    offers: tuple[PastOffer, ...] = ()
    approved: frozenset[str] = frozenset()
    sightings: Mapping[tuple[Package, str], datetime] = field(default_factory=dict)
    tracks: Tracks = field(default_factory=dict)


def releases_of(pin: Pin) -> tuple[str, ...]:
    return tuple(sorted({use.name for use in pin.uses}))


class PinFinder:
    """Finds today's pins for an earlier offer: by key, or by package and release if the pin has moved."""

    def __init__(self, pins: Iterable[Pin]) -> None:
        self._by_key: dict[str, Pin] = {}
        self._by_release: dict[tuple[str, str], list[Pin]] = defaultdict(list)
        for pin in pins:
            self._by_key[pin.key] = pin
            for release in {(use.package.address, use.name) for use in pin.uses if use.package}:
                self._by_release[release].append(pin)

    def find(self, offer: Offer) -> list[Pin]:
        pin = self._by_key.get(offer.key)
        if pin and (not pin.packages or any(package.address in offer.packages for package in pin.packages)):
            return [pin]
        releases = itertools.product(offer.packages, offer.releases)
        found = (pin for release in releases for pin in self._by_release.get(release, ()))
        return list(dict.fromkeys(pin for pin in found if pin.type == offer.type))


def line_of(version: Version, *, major: bool, separate_patch: bool) -> str:
    """A pin has one pull request for each line: its patches, its minors, or one major."""
    if major:
        return f"major {version.major}"
    return "patch" if separate_patch else "minor"


@dataclass(frozen=True)
class OpenOffers:
    """What the open pull requests offer. Each is known by the branch that was proposed for it."""

    pins_by_branch: Mapping[str, Set[str]] = field(default_factory=dict)  # By their keys.
    # Those that must stay as they are, by a pin's key and its line or its version.
    fixed_lines: Mapping[tuple[str, str], str] = field(default_factory=dict)
    fixed_versions: Mapping[tuple[str, str], str] = field(default_factory=dict)
    # Those that an earlier release made, each with its pins' keys and their new versions.
    inherited: Mapping[str, Set[tuple[str, str]]] = field(default_factory=dict)
    titles: Mapping[str, str] = field(default_factory=dict)

    def has(self, branch: str, pin: Pin) -> bool:
        return pin.key in self.pins_by_branch.get(branch, ())

    def would_duplicate(self, move: Move, branch: str) -> bool:
        """Whether another pull request than this branch's has the move, and must stay as it is."""
        line = line_of(move.new, major=move.level == "major", separate_patch=move.separate_patch)
        holders = {self.fixed_lines.get((move.pin.key, line)), self.fixed_versions.get((move.pin.key, move.new.text))}
        return bool(holders - {None, branch})
