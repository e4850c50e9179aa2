"""Our pull requests as the forge has them, and the history that they tell."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from typing import NamedTuple

from updatebot.history import PastOffer
from updatebot.model import BRANCH_PREFIX
from updatebot.publish import marker
from updatebot.publish.forges.protocol import PullRequest
from updatebot.publish.marker import LaterFormat, Marker


class Record(NamedTuple):
    request: PullRequest
    marker: Marker | None
    foreign: str = ""  # Why it is not ours to touch.

    @property
    def review_to_keep(self) -> str:
        """The description, to stand below a later one that lacks something. Lasting gaps must not pile these up."""
        lacking = self.marker and self.marker.lacks and not self.marker.retry
        return "" if lacking else marker.text_of(self.request.body)

    @property
    def topic(self) -> str:
        return self.marker.topic if self.marker else self.request.branch


def read_records(listed: Iterable[PullRequest]) -> list[Record]:
    """The pull requests on our branches, oldest first."""
    requests = {each.number: each for each in listed if each.branch.startswith(BRANCH_PREFIX)}
    return [_record(requests[number]) for number in sorted(requests)]


def _record(request: PullRequest) -> Record:
    if not request.ours:
        return Record(request, None, "someone else opened it")
    try:
        return Record(request, marker.read(request.body))
    except LaterFormat:
        return Record(request, None, "a later version of updatebot wrote it")


def past_offers(records: Iterable[Record]) -> tuple[PastOffer, ...]:
    return tuple(
        PastOffer(offer, "declined" if request.state == "closed" else request.state, request.number)
        for request, found, _ in records
        if found and (request.state == "open" or not found.forgiven)
        for offer in found.offers
    )


def for_base(records: Iterable[Record], base: str, inherited: Collection[int]) -> list[Record]:
    return [each for each in records if each.request.base == base or each.request.number in inherited]
