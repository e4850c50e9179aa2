"""Carry out the decisions. The steps are so ordered that a run killed between any two is finished by the next."""

from __future__ import annotations

import contextlib
import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from updatebot.config.operator import Author
from updatebot.documents.tree import Commit
from updatebot.history import approval_id
from updatebot.markdown import escape
from updatebot.model import Description, Edit, Failure
from updatebot.publish import marker
from updatebot.publish.clone import Clone, NewCommit, Push
from updatebot.publish.codeowners import CodeOwners
from updatebot.publish.decide import Action, Situation, spent_branches, why_not_merge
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


def room_for(action: Action, body_limit: int) -> int:
    """How long a description can be beside its marker."""
    assert action.proposal
    blank = marker.marker_for(action.proposal, "0" * 16, Description("", "clear", True))
    return body_limit - len(marker.compose("", blank)) - 200


def foresee(prepared: Prepared) -> Result:
    """What `publish` would answer, if all went well."""
    action = prepared.action
    if isinstance(prepared.edit, Failure):
        return result_of(action, "failed", prepared.edit.reason)
    result = result_of(action, _DONE[action.verb], action.reason)
    return replace(result, verdict=prepared.description.verdict) if prepared.description else result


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
        tuple(map(approval_id, proposal.moves)) if proposal else (),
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

    def publish(self, work: Sequence[Prepared]) -> Iterator[Result]:
        self.checkpoint()
        blocked = self._push(work)
        blocked_pins = {
            move.pin.key for number in blocked if (proposal := work[number].action.proposal) for move in proposal.moves
        }
        closed = []
        # Closing goes first, so that a pin is never in two pull requests.
        for number, prepared in sorted(enumerate(work), key=lambda pair: pair[1].action.verb != "close"):
            self.checkpoint()
            action = prepared.action
            try:
                result = blocked.get(number) or self._perform(prepared, blocked_pins)
            except ForgeError as error:
                result = result_of(action, "failed", str(error))
            if result.action in ("closed", "merged") and action.record:
                closed.append(action.record.request.number)
            yield result
        self._delete(
            spent_branches(self.situation, closed) - {each.action.branch for each in work if each.action.verb == "open"}
        )

    def _push(self, work: Sequence[Prepared]) -> dict[int, Result]:
        """Return the results of the actions that end here."""
        blocked = {number: foresee(each) for number, each in enumerate(work) if isinstance(each.edit, Failure)}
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

    def _perform(self, prepared: Prepared, blocked_pins: set[str]) -> Result:
        action = prepared.action
        if action.verb == "open":
            return self._open(prepared)
        if action.verb == "close":
            return self._close(action, blocked_pins)
        if action.verb in ("rebuild", "describe"):
            action = self._rewrite(prepared)
        elif action.verb == "keep" and action.record and set(_VERDICT_LABELS).isdisjoint(action.record.request.labels):
            if self._label(action):  # An earlier run was killed just after opening it.
                self._invite(action)
        elif action.comment and action.record:
            self._comment_once(action.record.request, escape(action.comment))
        may_merge = action.verb in ("keep", "describe") and action.proposal and action.proposal.automerge
        result = self._automerge(action) if may_merge else result_of(action, _DONE[action.verb], action.reason)
        before = result_of(prepared.action, "unchanged").verdict
        return replace(result, new_verdict=result.action == "described" and result.verdict != before)

    def _open(self, prepared: Prepared) -> Result:
        action, _, description, inputs = prepared
        assert action.proposal and description
        proposal = action.proposal
        found = marker.marker_for(proposal, inputs, description)
        request = self.forge.open(
            action.branch, self.situation.base, proposal.title, marker.compose(description.body, found), proposal.draft
        )
        if not request:
            return result_of(action, "left", "another run has just opened it")
        action = action._replace(record=Record(request, found))
        self._invite(action)
        self._label(action)
        return result_of(action, "opened")

    def _rewrite(self, prepared: Prepared) -> Action:
        action, _, description, inputs = prepared
        assert action.proposal and action.record
        proposal, (request, old, _) = action.proposal, action.record
        if old and (not description or (old.edits == proposal.edits_hash and _is_worse(description, old))):
            stale = description is not None and old.inputs != inputs
            description = Description(
                marker.text_of(request.body), old.verdict, old.complete and not stale, old.lacks, old.retry
            )
            inputs = old.inputs  # So that the next run tries again.
        assert description
        found = marker.marker_for(proposal, inputs, description)
        changed = (
            found != old
            or marker.wants_rebuild(request.body)
            or description.body.strip() != marker.text_of(request.body)
        )
        if changed:
            self.forge.edit(request, proposal.title, marker.compose(description.body, found))
        action = action._replace(record=Record(request, found))
        self._label(action)
        return action if changed or action.push else action._replace(verb="keep", reason="")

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
        self.forge.edit(request, request.title, body, close=True)
        return result_of(action, "closed", action.reason)

    def _automerge(self, action: Action) -> Result:
        assert action.proposal and action.record
        request = action.record.request
        if not (obstacle := why_not_merge(action, self.situation.branches)):
            checks = self.forge.checks(request.head)
            if checks == "not green" or (checks == "none" and action.proposal.needs_checks):
                obstacle = "its checks are not green" if checks == "not green" else "it has no checks"
            elif self.forge.merge(request):
                return result_of(action, "merged")
        return result_of(action, _DONE[action.verb], f"not automerged: {obstacle or 'the forge does not allow it yet'}")

    def _comment_once(self, request: PullRequest, text: str) -> None:
        if not any(comment.strip() == text for comment in self.forge.comments(request)):
            self.forge.comment(request, text)

    def _label(self, action: Action) -> bool:
        assert action.proposal and action.record and action.record.marker
        request, verdict = action.record.request, f"upgrade: {action.record.marker.verdict}"
        add = [name for name in (*action.proposal.labels, verdict) if name not in request.labels]
        remove = [name for name in request.labels if name in _VERDICT_LABELS and name != verdict]
        with _as_a_warning(request):
            if add or remove:
                self.forge.label(request, add, remove)
            return True
        return False

    def _invite(self, action: Action) -> None:
        assert action.proposal and action.record
        proposal, request = action.proposal, action.record.request
        owners = self._owners.of(move.pin.span.file for move in proposal.moves) if proposal.codeowners else []
        for name in dict.fromkeys(name.removeprefix("@") for name in (*proposal.reviewers, *owners)):
            with _as_a_warning(request):  # One by one, as a forge refuses a whole list for one who has left.
                self.forge.request_review(request, name)
        if proposal.assignees:
            with _as_a_warning(request):
                self.forge.assign(request, [name.removeprefix("@") for name in proposal.assignees])

    @cached_property
    def _owners(self) -> CodeOwners:
        return CodeOwners(self.tree)

    def _delete(self, names: Iterable[str]) -> None:
        for refusal in self.clone.push([Push(name, "", self._head(name)) for name in names]).values():
            if not refusal.stale:
                log.warning("%s", refusal.reason)


def _is_worse(new: Description, old: marker.Marker) -> bool:
    """Lacking what the old one lacked too, such as a chart that is gone for good, is not worse."""
    return new.retry or not set(new.lacks) <= set(old.lacks)


@contextlib.contextmanager
def _as_a_warning(request: PullRequest) -> Iterator[None]:
    """A pull request is worth having without its labels or reviewers."""
    try:
        yield
    except ForgeError as error:
        log.warning("%s: %s", request.url, error)
