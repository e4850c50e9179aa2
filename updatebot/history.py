"""What the forge, git and the state remember, in the form that planning takes as an argument."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal, NamedTuple

from updatebot.model import Failure, Location, Pin, fingerprint


class Offer(NamedTuple):
    """One pin's move, as a pull request's marker records it."""

    key: str
    locations: tuple[str, ...]
    releases: tuple[str, ...]
    lane: tuple[str, ...]
    old: str
    new: str
    major: bool
    separate_patch: bool = False
    # What it had to pass in order to be offered. An older marker does not say, and is given the benefit of the doubt.
    approved: bool | None = None
    min_age: int | None = None


class PastOffer(NamedTuple):
    offer: Offer
    fate: Literal["open", "declined", "merged"]
    number: int


class Landing(NamedTuple):
    """A version that an environment ran from `time` on."""

    version: str
    time: datetime


class Track(NamedTuple):
    """Where a followed environment stands with a chart, and what landed there, newest first."""

    version: str
    landings: tuple[Landing, ...]


class Untracked(NamedTuple):
    """Why a followed environment gives nothing to promote, with the remedy."""

    reason: str


Tracks = Mapping[tuple[str, str], Track | Untracked | Failure]  # By the follower's pin key and environment.


@dataclass(frozen=True, slots=True)
class History:
    offers: tuple[PastOffer, ...] = ()
    approved: frozenset[str] = frozenset()
    sightings: Mapping[tuple[Location, str], datetime] = field(default_factory=dict)
    tracks: Tracks = field(default_factory=dict)


def releases_of(pin: Pin) -> tuple[str, ...]:
    return tuple(sorted({use.release for use in pin.uses}))


def approval_id(pin: Pin, version: str) -> str:
    return fingerprint(pin.key, version)


class PinFinder:
    """Finds today's pins for an earlier offer: by key, or by chart location and release if the pin has moved."""

    def __init__(self, pins: Iterable[Pin]) -> None:
        self._by_key: dict[str, Pin] = {}
        self._by_release: dict[tuple[str, str], list[Pin]] = defaultdict(list)
        for pin in pins:
            self._by_key[pin.key] = pin
            for name in {(str(use.location), use.release) for use in pin.uses if use.location}:
                self._by_release[name].append(pin)

    def find(self, offer: Offer) -> list[Pin]:
        pin = self._by_key.get(offer.key)
        if pin and (not pin.locations or any(str(location) in offer.locations for location in pin.locations)):
            return [pin]
        names = ((location, release) for location in offer.locations for release in offer.releases)
        return list(dict.fromkeys(pin for name in names for pin in self._by_release.get(name, ())))
