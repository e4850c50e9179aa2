"""Our pull requests as the forge has them, and the history that they tell."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from typing import NamedTuple

from updatebot.forges.protocol import PullRequest
from updatebot.model.history import Fate, PastOffer
from updatebot.model.reviews import NO_GIST
from updatebot.stored import marker
from updatebot.stored.branch_names import BRANCH_PREFIX
from updatebot.stored.marker import LaterFormat, Marker


class Record(NamedTuple):
    request: PullRequest
    marker: Marker | None
    why_foreign: str = ""  # Empty if it is ours to touch.

    @property
    def review_to_keep(self) -> str:
        """The description, to stand below a later one that lacks something. Lasting gaps must not pile these up."""
        has_lasting_gap = self.marker and self.marker.lacks and not self.marker.retry
        return "" if has_lasting_gap else marker.text_of(self.request.body)

    @property
    def is_closed_without_refusal(self) -> bool:
        return self.request.state == "closed" and self.marker is not None and self.marker.may_offer_again

    @property
    def proposed_branch(self) -> str:
        return self.marker.branch if self.marker else self.request.branch


def read_records(listed: Iterable[PullRequest]) -> list[Record]:
    """The pull requests on our branches, oldest first."""
    requests = {each.number: each for each in listed if _is_on_our_branch(each)}
    return [_record(requests[number]) for number in sorted(requests)]


def is_a_persons(request: PullRequest) -> bool:
    """A person may well work with the account that we use, or name a branch as we do."""
    return not (request.ours and _is_on_our_branch(request))


def _is_on_our_branch(request: PullRequest) -> bool:
    return request.branch.startswith(BRANCH_PREFIX) and not request.from_fork


def _record(request: PullRequest) -> Record:
    if not request.ours:
        return Record(request, None, "someone else opened it")
    try:
        found = marker.read(request.body)
    except LaterFormat:
        return Record(request, None, "a later version of updatebot wrote it")
    if found and request.state != "open":  # No list shows these, and there may be tens of thousands.
        found = found._replace(gist=NO_GIST)
    return Record(request, found)


def past_offers(records: Iterable[Record]) -> tuple[PastOffer, ...]:
    past = []
    for record in records:
        request = record.request
        if record.marker and (request.state == "open" or not record.marker.may_offer_again):
            fate: Fate = "declined" if request.state == "closed" else request.state
            past += [PastOffer(offer, fate, request.number) for offer in record.marker.offers]
    return tuple(past)


def for_base(records: Iterable[Record], base: str, from_earlier_base: Collection[int]) -> list[Record]:
    return [each for each in records if each.request.base == base or each.request.number in from_earlier_base]
