"""Find the pull requests that count for the present base branch, though they target another."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache

from updatebot.forges.protocol import PullRequest
from updatebot.model.history import PinFinder
from updatebot.publish.bases import Bases, is_undone
from updatebot.publish.records import Record
from updatebot.run.workspace import Remote
from updatebot.stored.marker import Marker


def made_for_earlier_base(records: Sequence[Record], bases: Bases, remote: Remote) -> frozenset[int]:
    """Their numbers."""
    elsewhere = {
        record.request: record.marker
        for record in records
        if record.marker and _is_elsewhere(record.request, record.marker, bases)
    }
    if not elsewhere:
        return frozenset()
    existing = remote.clone.existing({request.base for request in elsewhere})
    tip_of = cache(remote.clone.fetch)
    pins_at = cache(lambda commit: PinFinder(remote.checkout.scan(commit).pins))

    def was_reverted(request: PullRequest, marker: Marker) -> bool:
        """A merge that this branch never had is no revert, unless it was reverted where it was made."""
        if not is_undone(marker, pins_at(remote.commit)):
            return False
        if remote.clone.contains(remote.commit, request.merge_commit or request.head):
            return True
        if request.base in existing:
            return is_undone(marker, pins_at(tip_of(request.base)))
        return marker.base_is_default

    def counts(request: PullRequest, marker: Marker) -> bool:
        if not bases.is_former(request.base, marker, exists=request.base in existing):
            return False
        if request.state == "open":
            return not bases.others  # With several bases, none can tell that it is the heir.
        return request.state == "closed" or was_reverted(request, marker)

    return frozenset(request.number for request, marker in elsewhere.items() if counts(request, marker))


def _is_elsewhere(request: PullRequest, marker: Marker, bases: Bases) -> bool:
    """One that we made for this base, and that targets another, was moved there by a person."""
    return bases.present.name not in (request.base, marker.base) and request.base not in bases.others
