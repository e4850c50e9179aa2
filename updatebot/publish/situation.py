"""All that is known of one repository when its pull requests are decided on."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from updatebot.model.history import Offer, PinFinder
from updatebot.model.moves import Outcome
from updatebot.model.packages import ONLY_CHARTS, Listings, PinType
from updatebot.model.pins import Pin
from updatebot.publish.records import Record, for_base
from updatebot.stored.marker import Base, Marker


class Branch(NamedTuple):
    head: str
    edits_hash: str = ""
    repairs: str = ""  # The hash of those in our second commit.
    touched: bool = False  # A person has committed to it.
    conflicts: bool = False
    stranded: bool = False  # It stands on commits that the base no longer has, and a merge would bring those back.


@dataclass(frozen=True)
class Situation:
    records: Sequence[Record]
    base: Base
    branches: Mapping[str, Branch]
    outcomes: Sequence[Outcome]
    listings: Listings
    unreadable: Mapping[str, bytes]  # The files with problems, and what of them could be read.
    rebuilds_ticked: frozenset[str] = frozenset()  # The numbers ticked on the dashboard.
    from_earlier_base: frozenset[int] = frozenset()  # The numbers of those made for an earlier base.
    types: frozenset[PinType] = frozenset(ONLY_CHARTS)
    types_left_out: frozenset[PinType] = frozenset()  # By `--type`, for this run.

    @cached_property
    def own_records(self) -> list[Record]:
        return for_base(self.records, self.base.name, self.from_earlier_base)

    @cached_property
    def open_records(self) -> list[Record]:
        return [each for each in self.own_records if each.request.state == "open"]

    def offers_in(self, marker: Marker) -> list[tuple[Offer, Outcome]]:
        """Each offer, with the outcome of each pin that it is for today."""
        return [(offer, outcome) for offer in marker.offers for outcome in self.outcomes_of(offer)]

    def outcomes_of(self, offer: Offer) -> list[Outcome]:
        return [self._outcomes[pin.key] for pin in self._finder.find(offer)]

    def pins_of(self, marker: Marker) -> set[Pin]:
        return {pin for offer in marker.offers for pin in self._finder.find(offer)}

    @cached_property
    def _finder(self) -> PinFinder:
        return PinFinder(outcome.pin for outcome in self.outcomes)

    @cached_property
    def _outcomes(self) -> dict[str, Outcome]:
        return {outcome.pin.key: outcome for outcome in self.outcomes}
