"""Our pull request once a person has pushed to it: its description follows the branch, which stays theirs."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace

from updatebot.model.origins import VersionStep
from updatebot.model.reviews import LACKS_NEW_CHART, LACKS_OLD_CHART, LACKS_RENDER, Description
from updatebot.publish.actions import Action, Cause, Leave
from updatebot.publish.records import Record
from updatebot.publish.situation import Situation
from updatebot.publish.untouchable import is_in_line
from updatebot.stored import marker
from updatebot.stored.marker import Marker, Waiting
from updatebot.support.markdown import code, escape
from updatebot.support.wording import listed

INTRO_BYTES = 3000
_MAX_NAMED = 4
_FOR_RENDERS = frozenset({LACKS_OLD_CHART, LACKS_NEW_CHART, LACKS_RENDER})


def is_followed(action: Action, situation: Situation) -> bool:
    if not isinstance(action, Leave) or action.cause not in (Cause.PERSON, Cause.PAUSED, Cause.WITHDRAWN):
        return False
    branch = situation.branches.get(action.record.request.branch)
    return branch is not None and branch.touched and action.record.marker is not None


def waiting_for(found: Marker, situation: Situation) -> tuple[Waiting, ...]:
    """The versions that a rebuild would bring in place of those that it offers."""
    waiting = set()
    for offer, outcome in situation.offers_in(found):
        offered = outcome.pin.versioning.parse(offer.new)
        newer = (move for move in outcome.moves if is_in_line(move, offer) and offered and move.new > offered)
        waiting |= {Waiting(outcome.pin.uses[0].chart, move.new.text) for move in newer}
    return tuple(sorted(waiting))


def restated(
    record: Record, description: Description, inputs: str, waiting: Sequence[Waiting], steps: Sequence[VersionStep]
) -> Record:
    """With the review of the branch as it stands, which takes these `steps`."""
    old, request = record.marker, record.request
    assert old
    if _is_no_better(description, old, inputs):
        return record
    new = old._replace(
        inputs=inputs,
        verdict=description.verdict,
        complete=description.complete,
        lacks=description.lacks,
        retry=description.retry,
        gist=description.gist,
        repair_box="ticked" if marker.wants_repair(request.body) else "",  # We push no repair, but a rebuild would.
        review_revision=marker.SCAN_REVISION,
        waiting=tuple(waiting),
    )
    headline, _, rest = description.body.partition("\n\n")
    text = "\n\n".join([headline, _intro(each for each in waiting if not _is_reached(each, steps)), rest])
    if new == old and text == marker.text_of(request.body):
        return record
    return Record(replace(request, body=marker.compose(text, new, marker.note_of(request.body))), new)


def _is_no_better(new: Description, old: Marker, inputs: str) -> bool:
    """An outage replaces no review, except a green one of another commit."""
    met_an_outage = new.retry and not _FOR_RENDERS.isdisjoint(new.lacks) and new.verdict != "breaks"
    return met_an_outage and (old.verdict != "clear" or old.inputs == inputs)


def _is_reached(waiting: Waiting, steps: Sequence[VersionStep]) -> bool:
    """The person may have moved on to it."""
    own = [step for step in steps if step.package.name == waiting.chart]
    return bool(own) and all((new := step.versioning.parse(waiting.version)) and new <= step.new for step in own)


def _intro(waiting: Iterable[Waiting]) -> str:
    text = "> Someone has committed to this branch, so this is a review of all that it now changes."
    if names := [f"{escape(each.chart[:100])} {code(each.version)}" for each in waiting]:
        text += (
            f" A newer version is waiting: {listed(names, _MAX_NAMED)}."
            " It is offered once this is merged, or if you tick the box below for a rebuild."
        )
    return text
