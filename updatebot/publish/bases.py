"""The pull requests that were made for an earlier base branch, and count for the present one.

A pull request on another branch may also belong to another entry of the operator's file, or to another updatebot. So
it counts only on a sign that the base has moved on from there.
"""

from __future__ import annotations

from collections.abc import Collection
from typing import NamedTuple

from updatebot.model.history import Offer, PinFinder
from updatebot.model.pins import Pin, Use
from updatebot.stored.marker import Base, Marker
from updatebot.versioning.version import Version


class Bases(NamedTuple):
    present: Base
    named_by_repository: bool  # Its own policy wins over any operator's, so nobody serves another base.
    others: Collection[str]  # Those of the other entries for this repository.
    remembered: Collection[str]  # Those that this operator's file has had.

    def is_former(self, name: str, marker: Marker, *, exists: bool) -> bool:
        default_has_changed = marker.base_is_default and self.present.is_default
        return not exists or self.named_by_repository or default_has_changed or name in self.remembered


def is_undone(marker: Marker, pins: PinFinder) -> bool:
    """Whether one of these pins is below what the pull request offered it."""
    return any(_is_below(pin, offer) for offer in marker.offers for pin in pins.find(offer))


def _is_below(pin: Pin, offer: Offer) -> bool:
    new = pin.versioning.parse(offer.new)
    return new is not None and any(_falls_short(pin, use, offer, new) for use in pin.uses)


def _falls_short(pin: Pin, use: Use, offer: Offer, new: Version) -> bool:
    if version := pin.written_version(use):
        return offer.is_ahead_of(version, new)
    wanted = pin.versioning.parse_range(pin.version)
    if not wanted or wanted.admits(new):
        return False
    return not wanted.floor or wanted.floor < new
