"""What an action comes to, worked out without writing. A dry run ends here, and a real one writes just this."""

from __future__ import annotations

from collections.abc import Sequence, Set
from dataclasses import replace
from typing import NamedTuple

from updatebot.model.history import step_of
from updatebot.model.packages import Failure
from updatebot.model.pins import Pin
from updatebot.model.proposals import Edit, Proposal
from updatebot.model.results import Done, Result
from updatebot.model.reviews import GIST_BYTES, LACKS_NOTES, Description, Review
from updatebot.publish import automerge
from updatebot.publish.actions import Action, Close, Describe, Keep, Leave, Open, Rebuild, Wait, branch_of
from updatebot.publish.records import Record
from updatebot.publish.situation import Situation
from updatebot.stored import marker
from updatebot.stored.hashes import approval_id, edits_hash, waiting_id
from updatebot.stored.marker import Base, Marker
from updatebot.support.wording import listed
from updatebot.versioning.version import UPDATE_LEVELS

_FILES_NAMED = 3
_MARGIN_BYTES = 200
_PACKED_GIST_BYTES = 4 * GIST_BYTES  # Its two texts, which escapes and Base64 may double.


class Prepared(NamedTuple):
    """An action with what it needs: the edit if it pushes, and the review if it has a new one."""

    action: Action
    edit: Edit | Failure | None = None
    review: Review | None = None


class Effect(NamedTuple):
    """What an action has come to or, in a dry run, would."""

    action: Action
    record: Record | None  # The pull request as it now stands.
    result: Result


def description_limit(proposal: Proposal, base: Base, body_limit: int) -> int:
    """How long a description can be beside its marker and a note on automerge."""
    blank = marker.marker_for(
        proposal, base, Review(Description("", "clear", complete=True), inputs="0" * 16, repair_box="empty")
    )
    return room_beside(blank, body_limit)


def room_beside(found: Marker, body_limit: int) -> int:
    return body_limit - len(marker.compose("", found)) - automerge.NOTE_BYTES - _PACKED_GIST_BYTES - _MARGIN_BYTES


def as_its_repairs_need(action: Action, review: Review | None, situation: Situation) -> Action:
    """Only a review tells whether a branch that has the right versions must be pushed, for its repairs."""
    if not review or not isinstance(action, Open | Describe):
        return action
    branch = situation.branches.get(branch_of(action))
    if not branch or branch.repairs == review.repairs:
        return action
    if isinstance(action, Open):
        return replace(action, push=True)
    if not review.repairs and review.repair_box != "empty" and _says_less_than_now(action, review):
        return action  # An outage must not take a repair away.
    return Rebuild(action.proposal, action.record, "the repairs changed", review=True)


def foresee(work: Sequence[Prepared], situation: Situation, unpushed: Sequence[Effect] = ()) -> dict[Action, Effect]:
    """What publishing gives, if all goes well from here on. `unpushed` is for the actions whose push was rejected."""
    blocked = {effect.action: effect for effect in unpushed}
    for action, edit, _ in work:
        if isinstance(edit, Failure):
            blocked[action] = effect_of(action, action.record, "failed", edit.reason)
    blocked_pins = {pin for action in blocked if action.proposal for pin in action.proposal.pins}
    return {each.action: blocked.get(each.action) or _foreseen(each, situation, blocked_pins) for each in work}


def _foreseen(prepared: Prepared, situation: Situation, blocked_pins: Set[Pin]) -> Effect:
    action = prepared.action
    base = situation.base
    match action:
        case Open():
            opened = effect_of(action, None, "opened")
            if not prepared.review:
                return opened
            said = prepared.review.description
            result = replace(opened.result, verdict=said.verdict, complete=said.complete, gist=said.gist)
            return opened._replace(result=result)
        case Wait():
            waiting = effect_of(action, None, "waiting", action.reason)
            return waiting._replace(result=replace(waiting.result, waiting_id=waiting_id(action.proposal.branch)))
        case Rebuild():
            return effect_of(action, _rewritten(action, prepared.review, base), "updated", action.reason)
        case Describe():
            record = _rewritten(action, prepared.review, base)
            if record == action.record:
                return effect_of(action, record, "unchanged")
            return effect_of(action, record, "described", action.reason)
        case Keep():
            return effect_of(action, action.record, "unchanged")
        case Leave():
            return effect_of(action, action.record, "left", action.reason)
        case Close():
            found = action.record.marker
            if found and not blocked_pins.isdisjoint(situation.pins_of(found)):
                return effect_of(action, action.record, "left", "the pull request that takes over could not be made")
            return effect_of(action, action.record, "closed", action.reason)


def effect_of(action: Action, record: Record | None, done: Done, reason: str = "") -> Effect:
    result = result_for(record, done, reason) if record else Result(done, "", reason)
    if isinstance(action, Open):
        result = replace(result, branch=action.branch)
    if proposal := action.proposal:
        has_new_title = not record or done in ("opened", "updated", "described")
        result = replace(
            result,
            title=proposal.title if has_new_title or needs_brackets(action) else result.title,
            reason=result.reason or _about_deferred(proposal),
            channel=proposal.channel,
            step=result.step or step_of(marker.offers_of(proposal)),
            level=max((move.level for move in proposal.moves), key=UPDATE_LEVELS.index) if has_new_title else None,
            pins=result.pins or tuple(move.pin.key for move in proposal.moves),
            approvals=tuple(approval_id(move.pin, move.new.text) for move in proposal.moves),
        )
    return Effect(action, record, result)


def needs_brackets(action: Action) -> bool:
    """Whether its title lacks what tells it from another. One that a person has written stays."""
    proposal, record = action.proposal, action.record
    if not proposal or not record or record.why_foreign or proposal.title == proposal.plain_title:
        return False
    title, plain = record.request.title, proposal.plain_title
    is_ours = title.endswith(plain) or (f"{plain} (" in title and title.endswith(")"))
    return is_ours and not title.endswith(proposal.title)


def _about_deferred(proposal: Proposal) -> str:
    files = sorted({move.pin.span.file for move in proposal.deferred})
    return f"the pins in {listed(files, _FILES_NAMED)} follow once it is merged or rebuilt" if files else ""


def result_for(record: Record, done: Done, reason: str = "") -> Result:
    request, found = record.request, record.marker
    result = Result(
        done, request.title, reason, request.branch, number=request.number, url=request.url, created=request.created
    )
    if not found:
        return result
    return replace(
        result,
        verdict=found.verdict,
        complete=found.complete,
        gist=found.gist,
        channel=found.channel,
        pins=tuple(each.key for each in found.offers),
        step=step_of(found.offers),
    )


def _rewritten(action: Rebuild | Describe, new_review: Review | None, base: Base) -> Record:
    """The pull request as it is to be, which may be as it is."""
    request = action.record.request
    review = _review_to_show(action, new_review)
    found = marker.marker_for(action.proposal, base, review)
    if isinstance(action, Describe) and action.record.marker:
        found = found._replace(edits_revision=action.record.marker.edits_revision)
    is_same = found == action.record.marker and review.description.body.strip() == marker.text_of(request.body)
    if is_same and request.base == base.name and not marker.wants_rebuild(request.body):
        return action.record
    body = marker.compose(review.description.body, found, marker.note_of(request.body))
    return Record(replace(request, body=body, base=base.name), found)


def _review_to_show(action: Rebuild | Describe, new: Review | None) -> Review:
    """The old one stays if the new one says less about the same edits."""
    old = action.record.marker
    changes_repairs = new and old and isinstance(action, Rebuild) and new.repairs != old.repairs
    if new and (changes_repairs or not _says_less_than_now(action, new)):
        return new
    assert old, "a pull request without a marker is always reviewed"
    is_stale = new is not None and new.inputs != old.inputs
    text = marker.text_of(action.record.request.body)
    is_complete = old.complete and not is_stale
    kept = Description(text, old.verdict, complete=is_complete, lacks=old.lacks, retry=old.retry, gist=old.gist)
    # With the old inputs, so that the next run tries again.
    return Review(kept, old.inputs, repairs=old.repairs, repair_box=old.repair_box)


def _says_less_than_now(action: Rebuild | Describe, new: Review) -> bool:
    old = action.record.marker
    return old is not None and old.edits == edits_hash(action.proposal) and _says_less(new, old)


def _says_less(review: Review, old: Marker) -> bool:
    """Lacking what the old one lacked too, such as a chart that is gone, is not less. A break always counts."""
    new = review.description
    if new.verdict == "breaks" and old.verdict != "breaks":
        return False
    if new.retry or not set(new.lacks) <= set(old.lacks):
        return True
    # Notes are tried on every run, and a new wording of the same error is not worth an edit.
    is_no_further = review.inputs == old.inputs and new.lacks == old.lacks and new.verdict == old.verdict
    return LACKS_NOTES in new.lacks and is_no_further and not old.retry
