"""The pull requests that were made for an earlier base branch, and count for the present one.

A pull request on another branch may also belong to another entry of the operator's file, or to another updatebot. So
it counts only on a sign that the base has moved on from there.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from functools import cache
from typing import NamedTuple

from updatebot.config.matching import written_version
from updatebot.history import Offer, PinFinder
from updatebot.model import Pin, Scan, Use
from updatebot.publish.clone import Clone
from updatebot.publish.marker import Base, Marker
from updatebot.publish.records import Record
from updatebot.versions import Version, parse_range, parse_version


class Bases(NamedTuple):
    present: Base
    named_by_repository: bool  # Its own policy wins over any operator's, so nobody serves another base.
    others: Collection[str]  # Those of the other entries for this repository.
    remembered: Collection[str]  # Those that this operator's file has had.

    def is_former(self, name: str, marker: Marker, exists: bool) -> bool:
        default_has_changed = marker.base_is_default and self.present.is_default
        return not exists or self.named_by_repository or default_has_changed or name in self.remembered


def inherited(
    records: Sequence[Record], bases: Bases, clone: Clone, commit: str, scan: Callable[[str], Scan]
) -> frozenset[int]:
    """Their numbers. `commit` is the present base's, and `scan` reads any commit."""
    elsewhere = [
        (request, marker)
        for request, marker, _ in records
        # One that we made for this base, and that targets another, was moved there by a person.
        if marker and bases.present.name not in (request.base, marker.base) and request.base not in bases.others
    ]
    if not elsewhere:
        return frozenset()
    existing = clone.existing({request.base for request, _ in elsewhere})
    tip_of = cache(clone.fetch)
    finder_at = cache(lambda revision: PinFinder(scan(revision).pins))

    def is_undone(marker: Marker, revision: str) -> bool:
        return any(_is_below(pin, offer) for offer in marker.offers for pin in finder_at(revision).find(offer))

    numbers = set()
    for request, marker in elsewhere:
        exists = request.base in existing
        if not bases.is_former(request.base, marker, exists):
            continue
        if request.state == "open":
            counts = not bases.others  # With several bases, none can tell that it is the heir.
        elif request.state == "closed":
            counts = True
        else:  # A merge that this branch never had is no revert, unless it was reverted where it was made.
            counts = is_undone(marker, commit) and (
                clone.contains(commit, request.merge_commit or request.head)
                or (is_undone(marker, tip_of(request.base)) if exists else marker.base_is_default)
            )
        if counts:
            numbers.add(request.number)
    return frozenset(numbers)


def _is_below(pin: Pin, offer: Offer) -> bool:
    new = parse_version(offer.new)
    return new is not None and any(_falls_short(pin, use, new) for use in pin.uses)


def _falls_short(pin: Pin, use: Use, new: Version) -> bool:
    if version := written_version(pin, use):
        return version.order < new.order
    wanted = parse_range(pin.version)
    return wanted is not None and not wanted.admits(new) and (not wanted.floor or wanted.floor.order < new.order)
