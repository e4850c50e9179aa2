"""Carry out the decisions. The steps are so ordered that a run killed between any two is finished by the next."""

from __future__ import annotations

import contextlib
import logging
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from updatebot.config.operator import Author
from updatebot.forges.errors import ForgeError
from updatebot.forges.protocol import PullRequest, RepositoryClient
from updatebot.model.proposals import Edit, Proposal
from updatebot.model.results import Result
from updatebot.model.reviews import Review, Verdict
from updatebot.publish import automerge
from updatebot.publish.actions import Action, Close, Describe, Keep, Leave, Open, Rebuild, branch_of
from updatebot.publish.clone import Clone, Push, Rejection
from updatebot.publish.codeowners import CodeOwners
from updatebot.publish.commits import Committer, NewCommit
from updatebot.publish.decide import spent_branches
from updatebot.publish.foresight import Effect, Prepared, effect_of, foresee, needs_brackets
from updatebot.publish.ledger import Ledger
from updatebot.publish.records import Record
from updatebot.publish.situation import Situation
from updatebot.stored import marker
from updatebot.stored.hashes import edits_hash
from updatebot.stored.labels import VERDICT_LABELS
from updatebot.stored.marker import Marker
from updatebot.stored.trailer import edits_with_repairs
from updatebot.support.markdown import escape
from updatebot.support.stopping import Checkpoint
from updatebot.text.tree import CommitTree

log = logging.getLogger(__name__)


@dataclass(kw_only=True)
class Publisher:
    forge: RepositoryClient
    clone: Clone
    base_commit: str
    tree: CommitTree
    situation: Situation
    author: Author
    checkpoint: Checkpoint
    ledger: Ledger
    pushed: dict[str, str] = field(default_factory=dict)  # The new head of each branch.

    def publish(self, work: Sequence[Prepared]) -> Iterator[Effect]:
        self.checkpoint.stop_if_asked()
        heads = self._commit(work)
        for action, effect in foresee(work, self.situation).items():
            if isinstance(action, Rebuild) and action in heads:  # The push is what makes the update.
                self.ledger.expect(effect.result, heads[action])
        foreseen = foresee(work, self.situation, unpushed=self._push(heads))
        # Closing goes first, so that a pin is never in two pull requests.
        for prepared in sorted(work, key=lambda each: not isinstance(each.action, Close)):
            self.checkpoint.stop_if_asked()
            action = prepared.action
            try:
                effect = self._perform(prepared, foreseen[action])
                if effect.record and effect.result.done in ("unchanged", "left") and needs_brackets(action):
                    self._retitle(effect.record.request, effect.result.title)
            except ForgeError as error:
                effect = effect_of(action, action.record, "failed", str(error))
            self.ledger.settle(effect.result)
            yield effect

    def delete_spent_branches(self, actions: Sequence[Action], results: Sequence[Result]) -> None:
        ended = {result.number for result in results if result.number and result.done in ("closed", "merged")}
        reused = {action.branch for action in actions if isinstance(action, Open)}
        spent = spent_branches(self.situation, ended) - reused
        rejections = self.clone.push([Push(name, commit="", expected=self._head(name)) for name in spent])
        for rejection in rejections.values():
            if not rejection.stale:
                log.warning("%s", rejection.reason)

    def _push(self, heads: Mapping[Open | Rebuild, str]) -> list[Effect]:
        """Return the effects of the actions whose push was rejected."""
        rejections = self._point_at_the_base(heads)
        pushes = [Push(branch_of(each), head, self._head(branch_of(each))) for each, head in heads.items()]
        rejections |= self.clone.push(
            [push for push in pushes if push.branch not in rejections], self.forge.pushes_at_once
        )
        unpushed = []
        for action in heads:
            rejection = rejections.get(branch_of(action))
            if rejection and rejection.stale:
                unpushed.append(effect_of(action, action.record, "left", "its branch moved while we worked"))
            elif rejection:
                unpushed.append(effect_of(action, action.record, "failed", rejection.reason))
            else:
                self.pushed[branch_of(action)] = heads[action]
        return unpushed

    def _point_at_the_base(self, actions: Iterable[Open | Rebuild]) -> dict[str, Rejection]:
        """Before the push, so that the checks which it starts are those of the new base."""
        rejections = {}
        for action in actions:
            if isinstance(action, Rebuild) and (request := action.record.request).base != self.situation.base.name:
                try:
                    self.forge.edit(request, request.body, base=self.situation.base.name)
                except ForgeError as error:
                    rejections[request.branch] = Rejection(str(error), stale=False)
        return rejections

    def _commit(self, work: Sequence[Prepared]) -> dict[Open | Rebuild, str]:
        """The head of each branch: the commit of its new versions, or that of its repairs on top."""
        committer = Committer(self.forge, self.clone, self.tree, self.author, self.situation.base.name)

        def made(commits: Mapping[Open | Rebuild, NewCommit]) -> dict[Open | Rebuild, str]:
            return dict(zip(commits, committer.commit(list(commits.values())), strict=True))

        versions = {
            action: NewCommit(self.base_commit, action.proposal.commit_message, edits_hash(action.proposal), edit)
            for action, edit, _ in work
            if isinstance(action, Open | Rebuild) and isinstance(edit, Edit)
        }
        heads = made(versions)
        repairs = {
            action: NewCommit(
                parent=heads[action],
                message=_repair_message(action.proposal),
                edits_hash=edits_with_repairs(edits_hash(action.proposal), review.repairs),
                edit=review.repair_edit,
            )
            for action, _, review in work
            if isinstance(action, Open | Rebuild) and action in heads and review and review.repairs
        }
        return heads | made(repairs)

    def _head(self, name: str) -> str:
        branch = self.situation.branches.get(name)
        return branch.head if branch else ""

    def _perform(self, prepared: Prepared, foreseen: Effect) -> Effect:
        action = prepared.action
        is_called_off = foreseen.result.done in ("failed", "left") and not isinstance(action, Leave)
        if is_called_off:
            return foreseen
        match action:
            case Open():
                assert prepared.review, "every opening is reviewed"
                self.ledger.expect(foreseen.result)
                return self._open(action, prepared.review)
            case Rebuild() | Describe():
                return self._rewrite(action, foreseen)
            case Close():
                self.ledger.expect(foreseen.result)
                self._close(action)
            case Keep() if set(VERDICT_LABELS.values()).isdisjoint(action.record.request.labels):
                # An earlier run was killed just after opening it.
                if self._label(action.proposal, action.record):
                    self._invite(action.proposal, action.record.request)
            case Leave() if action.comment:
                self._comment_once(action.record.request, escape(action.comment))
        return foreseen

    def _open(self, action: Open, review: Review) -> Effect:
        proposal, base = action.proposal, self.situation.base
        found = marker.marker_for(proposal, base, review)
        body = marker.compose(review.description.body, found, _first_note(proposal, found))
        request = self.forge.open(action.branch, base.name, proposal.title, body, draft=proposal.draft)
        if not request:
            return effect_of(action, None, "left", "another run has just opened it")
        record = Record(request, found)
        self._invite(proposal, request)
        self._label(proposal, record)
        return effect_of(action, record, "opened")

    def _rewrite(self, action: Rebuild | Describe, foreseen: Effect) -> Effect:
        old, new = action.record, foreseen.record or action.record
        old_verdict = old.marker.verdict if old.marker else None
        # An upgrade of updatebot announces nothing, so its first verdict shows only in the label and the reminders.
        is_first_review = old.marker is not None and old.marker.review_revision < marker.SCAN_REVISION
        is_changed = foreseen.result.done == "described" and foreseen.result.verdict != old_verdict
        result = replace(foreseen.result, new_verdict=is_changed and not is_first_review)
        if result.new_verdict:
            self.ledger.expect(result)
        if new != old:
            moved_base = new.request.base if new.request.base != old.request.base else ""
            self.forge.edit(new.request, new.request.body, title=action.proposal.title, base=moved_base)
        self._label(action.proposal, new)
        return foreseen._replace(result=result)

    def _retitle(self, request: PullRequest, title: str) -> None:
        with as_a_warning(request):
            now = self.forge.pull_request(request.number)  # So that no tick since the start of the run is lost.
            self.forge.edit(now, now.body, title=title)

    def _close(self, action: Close) -> None:
        request, found = action.record.request, action.record.marker
        comment = f"Closed by updatebot: {escape(action.reason)}. This does not count as a rejection."
        self._comment_once(request, comment)
        body = request.body
        if found:
            body = marker.compose(marker.text_of(body), found._replace(may_offer_again=True))
        self.forge.edit(request, body, close=True)

    def _comment_once(self, request: PullRequest, text: str) -> None:
        if not any(comment.body.strip() == text for comment in self.forge.comments(request)):
            self.forge.comment(request, text)

    def _label(self, proposal: Proposal, record: Record) -> bool:
        assert record.marker
        return label_verdict(self.forge, record.request, record.marker.verdict, also=proposal.labels)

    def _invite(self, proposal: Proposal, request: PullRequest) -> None:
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


def label_verdict(forge: RepositoryClient, request: PullRequest, verdict: Verdict, also: Sequence[str] = ()) -> bool:
    """Return whether the forge took the labels."""
    label = VERDICT_LABELS[verdict]
    add = [name for name in (*also, label) if name not in request.labels]
    remove = [name for name in request.labels if name in VERDICT_LABELS.values() and name != label]
    with as_a_warning(request):
        if add or remove:
            forge.label(request, add, remove)
        return True
    return False


def _repair_message(proposal: Proposal) -> str:
    """It keeps the policy's form of a message, such as its prefix and its sign-off, which a forge may insist on."""
    subject, newline, rest = proposal.commit_message.partition("\n")
    return f"{subject} (repair the values){newline}{rest}"


def _first_note(proposal: Proposal, found: Marker) -> str:
    """The note on automerge is written at once as far as it is known, which mostly saves an edit."""
    if not proposal.automerge:
        return ""
    known = [*automerge.in_proposal(proposal, found), *automerge.in_request(proposal.labels, draft=proposal.draft)]
    return automerge.note_for(known or [automerge.JUST_CHANGED])


@contextlib.contextmanager
def as_a_warning(request: PullRequest) -> Iterator[None]:
    """A pull request is worth having without its labels, reviewers or note."""
    try:
        yield
    except ForgeError as error:
        log.warning("%s: %s", request.url, error)
