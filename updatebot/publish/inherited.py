"""The pull requests whose edits an earlier release made. That we now trace pins better must not push or close them."""

from __future__ import annotations

from collections.abc import Iterator

from updatebot.model.history import Offer
from updatebot.model.holds import HoldCode, in_words
from updatebot.model.moves import Outcome
from updatebot.model.skips import NotOurs
from updatebot.publish.actions import Cause, Leave
from updatebot.publish.records import Record
from updatebot.publish.situation import Situation
from updatebot.stored.marker import SCAN_REVISION, Marker, wants_rebuild

_CHOSEN_BY_PEOPLE = (NotOurs.IGNORED_BY_RULE, NotOurs.IGNORED_PATH, NotOurs.IGNORED_BY_COMMENT)
_WRONG_TARGETS = (HoldCode.NO_CHART, HoldCode.UNDATED_BUILDS)


def is_inherited(record: Record, situation: Situation) -> bool:
    """It ends once the branch must be pushed for a reason of its own."""
    request, marker = record.request, record.marker
    branch = situation.branches.get(request.branch)
    if not marker or marker.edits_revision >= SCAN_REVISION or not branch or branch.conflicts or branch.stranded:
        return False
    return not wants_rebuild(request.body) and str(request.number) not in situation.rebuilds_ticked


def inherited_moves(record: Record, situation: Situation) -> frozenset[tuple[str, str]]:
    """Each pin's key with its new version. Empty if the pull request is not inherited."""
    if not record.marker or not is_inherited(record, situation):
        return frozenset()
    return frozenset((outcome.pin.key, offer.new) for offer, outcome in situation.offers_in(record.marker))


def why_mistaken(record: Record, situation: Situation) -> Leave | None:
    if not record.marker or not is_inherited(record, situation):
        return None
    mistake = next(_mistakes(record.marker, situation), None)
    return left_as_mistaken(record, mistake) if mistake else None


def left_as_mistaken(record: Record, mistake: str) -> Leave:
    comment = (
        f"An earlier release of updatebot made this, and today's would not: {mistake}. Do not merge it as it is. "
        "Tick the box at the end of the description to have it rebuilt or closed."
    )
    return Leave(record, Cause.MISTAKEN, mistake, comment)


def _mistakes(marker: Marker, situation: Situation) -> Iterator[str]:
    for offer in marker.offers:
        outcomes = situation.outcomes_of(offer)
        if not outcomes:
            yield "what it edits is no chart pin"
        for outcome in outcomes:
            yield from _mistakes_about(offer, outcome, is_retraced=not outcome.pin.files <= set(marker.files))


def _mistakes_about(offer: Offer, outcome: Outcome, *, is_retraced: bool) -> Iterator[str]:
    """A pin that is traced through more files may have come under rules that were there all along."""
    pin = outcome.pin
    if pin.skip and (is_retraced or pin.skip.code not in _CHOSEN_BY_PEOPLE):
        yield str(pin.skip)
    for held in outcome.held:
        if held.version == offer.new and (is_retraced or any(hold.code in _WRONG_TARGETS for hold in held.holds)):
            yield in_words(held.holds)
    if pin.key != offer.key and any(move.new.text == offer.new for move in outcome.moves):
        yield f"the version is read from {pin.span.file}"
