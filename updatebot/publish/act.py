"""Carry out the decisions. The steps are so ordered that a run killed between any two is finished by the next."""

from __future__ import annotations

import contextlib
import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from updatebot.config.operator import Author
from updatebot.documents.tree import Commit
from updatebot.history import approval_id
from updatebot.markdown import escape
from updatebot.model import LACKS_NOTES, Description, Edit, Failure
from updatebot.publish import automerge, marker
from updatebot.publish.clone import Clone, NewCommit, Push
from updatebot.publish.codeowners import CodeOwners
from updatebot.publish.decide import Action, Situation, spent_branches
from updatebot.publish.forges.protocol import Forge, ForgeError, PullRequest
from updatebot.publish.records import Record
from updatebot.results import Done, Result

log = logging.getLogger(__name__)

_VERDICT_LABELS = ("upgrade: breaks", "upgrade: look", "upgrade: clear")
_DONE: dict[str, Done] = {
    "open": "opened",
    "rebuild": "updated",
    "describe": "described",
    "close": "closed",
    "keep": "unchanged",
    "leave": "left",
    "wait": "waiting",
}


class Prepared(NamedTuple):
    """An action with what it needs: the edit if it pushes, and the review if it has a new one."""

    action: Action
    edit: Edit | Failure | None = None
    description: Description | None = None
    inputs: str = ""


class Published(NamedTuple):
    """An action whose record is the pull request as it now stands, and what came of it."""

    action: Action
    result: Result


def room_for(action: Action, base: marker.Base, body_limit: int) -> int:
    """How long a description can be beside its marker and a note on automerge."""
    assert action.proposal
    blank = marker.marker_for(action.proposal, base, "0" * 16, Description("", "clear", True))
    return body_limit - len(marker.compose("", blank)) - automerge.NOTE_BYTES - 200


def foresee(prepared: Prepared, base: marker.Base) -> Published:
    """What `publish` would answer, if all went well."""
    action = prepared.action
    if isinstance(prepared.edit, Failure):
        return Published(action, result_of(action, "failed", prepared.edit.reason))
    if action.verb in ("rebuild", "describe"):
        action = _rewritten(prepared, base)
    result = result_of(action, _DONE[action.verb], action.reason)
    if action.verb == "open" and prepared.description:
        result = replace(result, verdict=prepared.description.verdict)
    return Published(action, result)


def _rewritten(prepared: Prepared, base: marker.Base) -> Action:
    """The action with its pull request as it is to be. If that is as it is, and nothing is pushed, it is kept."""
    action, _, description, inputs = prepared
    assert action.proposal and action.record
    proposal, (request, old, _) = action.proposal, action.record
    if old and (not description or (old.edits == proposal.edits_hash and _says_less(description, inputs, old))):
        stale = description is not None and old.inputs != inputs
        description = Description(
            marker.text_of(request.body), old.verdict, old.complete and not stale, old.lacks, old.retry
        )
        inputs = old.inputs  # So that the next run tries again.
    assert description
    found = marker.marker_for(proposal, base, inputs, description)
    is_same = found == old and description.body.strip() == marker.text_of(request.body)
    if is_same and not (action.retarget or marker.wants_rebuild(request.body)):
        return action if action.push else action._replace(verb="keep", reason="")
    body = marker.compose(description.body, found, marker.note_of(request.body))
    return action._replace(record=Record(replace(request, body=body, base=base.name), found))


def result_of(action: Action, done: Done, reason: str = "") -> Result:
    proposal, record = action.proposal, action.record
    request, found = (record.request, record.marker) if record else (None, None)
    retitled = proposal is not None and (not request or done in ("opened", "updated", "described"))
    return Result(
        done,
        proposal.title if proposal and retitled else request.title if request else "",
        reason,
        request.branch if request else action.branch,
        request.number if request else None,
        request.url if request else "",
        found.verdict if found else None,
        proposal.channel if proposal else found.channel if found else "",
        tuple(offer.key for offer in found.offers) if found else (),
        tuple(approval_id(move.pin, move.new) for move in proposal.moves) if proposal else (),
        request.created if request else None,
    )


@dataclass
class Publisher:
    forge: Forge
    clone: Clone
    base_commit: str
    tree: Commit
    situation: Situation
    author: Author
    checkpoint: Callable[[], None]  # Raises when the run must stop.

    def publish(self, work: Sequence[Prepared]) -> Iterator[Published]:
        self.checkpoint()
        blocked = self._push(work)
        blocked_pins = {
            move.pin.key for number in blocked if (proposal := work[number].action.proposal) for move in proposal.moves
        }
        # Closing goes first, so that a pin is never in two pull requests.
        for number, prepared in sorted(enumerate(work), key=lambda pair: pair[1].action.verb != "close"):
            self.checkpoint()
            action = prepared.action
            try:
                yield Published(action, blocked[number]) if number in blocked else self._perform(prepared, blocked_pins)
            except ForgeError as error:
                yield Published(action, result_of(action, "failed", str(error)))

    def delete_spent_branches(self, work: Sequence[Prepared], results: Sequence[Result]) -> None:
        ended = [result.number for result in results if result.number and result.action in ("closed", "merged")]
        reused = {each.action.branch for each in work if each.action.verb == "open"}
        pushes = [Push(name, "", self._head(name)) for name in spent_branches(self.situation, ended) - reused]
        for refusal in self.clone.push(pushes).values():
            if not refusal.stale:
                log.warning("%s", refusal.reason)

    def _push(self, work: Sequence[Prepared]) -> dict[int, Result]:
        """Return the results of the actions that end here."""
        blocked = {
            number: result_of(each.action, "failed", each.edit.reason)
            for number, each in enumerate(work)
            if isinstance(each.edit, Failure)
        }
        ready = {
            number: NewCommit(proposal.commit_message, proposal.edits_hash, each.edit)
            for number, each in enumerate(work)
            if isinstance(each.edit, Edit) and (proposal := each.action.proposal)
        }
        commits = self.clone.commit(self.base_commit, self.tree, list(ready.values()), self.author)
        names = [work[number].action.branch for number in ready]
        refusals = self.clone.push(
            [Push(name, commit, self._head(name)) for name, commit in zip(names, commits, strict=True)]
        )
        for number, name in zip(ready, names, strict=True):
            if refusal := refusals.get(name):
                done: tuple[Done, str] = (
                    ("left", "its branch moved while we worked") if refusal.stale else ("failed", refusal.reason)
                )
                blocked[number] = result_of(work[number].action, *done)
        return blocked

    def _head(self, name: str) -> str:
        branch = self.situation.branches.get(name)
        return branch.head if branch else ""

    def _perform(self, prepared: Prepared, blocked_pins: set[str]) -> Published:
        action = prepared.action
        if action.verb == "open":
            return self._open(prepared)
        if action.verb == "close":
            return Published(action, self._close(action, blocked_pins))
        if action.verb in ("rebuild", "describe"):
            action = self._rewrite(prepared)
        elif action.verb == "keep" and action.record and set(_VERDICT_LABELS).isdisjoint(action.record.request.labels):
            if self._label(action):  # An earlier run was killed just after opening it.
                self._invite(action)
        elif action.comment and action.record:
            self._comment_once(action.record.request, escape(action.comment))
        result = result_of(action, _DONE[action.verb], action.reason)
        before = result_of(prepared.action, "unchanged").verdict
        return Published(action, replace(result, new_verdict=result.action == "described" and result.verdict != before))

    def _open(self, prepared: Prepared) -> Published:
        action, _, description, inputs = prepared
        assert action.proposal and description
        proposal, base = action.proposal, self.situation.base
        found = marker.marker_for(proposal, base, inputs, description)
        # The note is written now as far as it is known, which mostly saves an edit.
        known = [*automerge.in_proposal(proposal, found), *automerge.in_request(proposal.draft, proposal.labels)]
        note = automerge.note_for(known or [automerge.JUST_CHANGED]) if proposal.automerge else ""
        body = marker.compose(description.body, found, note)
        request = self.forge.open(action.branch, base.name, proposal.title, body, proposal.draft)
        if not request:
            return Published(action, result_of(action, "left", "another run has just opened it"))
        action = action._replace(record=Record(request, found))
        self._invite(action)
        self._label(action)
        return Published(action, result_of(action, "opened"))

    def _rewrite(self, prepared: Prepared) -> Action:
        action = _rewritten(prepared, self.situation.base)
        assert action.proposal and action.record
        if action.record != prepared.action.record:
            request = action.record.request
            self.forge.edit(
                request, request.body, title=action.proposal.title, base=request.base if action.retarget else ""
            )
        self._label(action)
        return action

    def _close(self, action: Action, blocked_pins: set[str]) -> Result:
        assert action.record
        request, found, _ = action.record
        if found and any(
            each.pin.key in blocked_pins for offer in found.offers for each in self.situation.outcomes_of(offer)
        ):
            return result_of(action, "left", "the pull request that takes over could not be made")
        self._comment_once(
            request, f"Closed by updatebot: {escape(action.reason)}. This does not count as a rejection."
        )
        body = marker.compose(marker.text_of(request.body), found._replace(forgiven=True)) if found else request.body
        self.forge.edit(request, body, close=True)
        return result_of(action, "closed", action.reason)

    def _comment_once(self, request: PullRequest, text: str) -> None:
        if not any(comment.strip() == text for comment in self.forge.comments(request)):
            self.forge.comment(request, text)

    def _label(self, action: Action) -> bool:
        assert action.proposal and action.record and action.record.marker
        request, verdict = action.record.request, f"upgrade: {action.record.marker.verdict}"
        add = [name for name in (*action.proposal.labels, verdict) if name not in request.labels]
        remove = [name for name in request.labels if name in _VERDICT_LABELS and name != verdict]
        with as_a_warning(request):
            if add or remove:
                self.forge.label(request, add, remove)
            return True
        return False

    def _invite(self, action: Action) -> None:
        assert action.proposal and action.record
        proposal, request = action.proposal, action.record.request
        owners = self._owners.of(move.pin.span.file for move in proposal.moves) if proposal.codeowners else []
        for name in dict.fromkeys(name.removeprefix("@") for name in (*proposal.reviewers, *owners)):
            with as_a_warning(request):  # One by one, as a forge refuses a whole list for one who has left.
                self.forge.request_review(request, name)
        if proposal.assignees:
            with as_a_warning(request):
                self.forge.assign(request, [name.removeprefix("@") for name in proposal.assignees])

    @cached_property
    def _owners(self) -> CodeOwners:
        return CodeOwners(self.tree)


def _says_less(new: Description, inputs: str, old: marker.Marker) -> bool:
    """Lacking what the old one lacked too, such as a chart that is gone, is not less. A break always counts."""
    if new.verdict == "breaks" and old.verdict != "breaks":
        return False
    # Notes are tried on every run, and a new wording of the same error is not worth an edit.
    is_no_further = LACKS_NOTES in new.lacks and (inputs, new.lacks, new.verdict) == (
        old.inputs,
        old.lacks,
        old.verdict,
    )
    return new.retry or not set(new.lacks) <= set(old.lacks) or (is_no_further and not old.retry)


@contextlib.contextmanager
def as_a_warning(request: PullRequest) -> Iterator[None]:
    """A pull request is worth having without its labels, reviewers or note."""
    try:
        yield
    except ForgeError as error:
        log.warning("%s: %s", request.url, error)
