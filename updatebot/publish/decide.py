"""The table in docs/pull-requests.md, as pure functions."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, NamedTuple

from updatebot.history import Offer, PinFinder
from updatebot.model import Failure, Listings, Move, Outcome, Proposal
from updatebot.publish.branches import Branch
from updatebot.publish.marker import wants_rebuild
from updatebot.publish.records import Record
from updatebot.versions import parse_version, published

Verb = Literal["open", "rebuild", "describe", "keep", "leave", "close", "wait"]

_PERSON = (
    "Someone has committed to this branch, so updatebot no longer changes it. To drop those commits and hand it back, "
    "tick the box at the end of the description."
)


class Action(NamedTuple):
    verb: Verb
    proposal: Proposal | None = None
    record: Record | None = None
    reason: str = ""
    comment: str = ""  # To be made once.
    branch: str = ""
    push: bool = False
    review: bool = False


@dataclass(frozen=True)
class Situation:
    records: Sequence[Record]
    base: str
    branches: Mapping[str, Branch]
    outcomes: Sequence[Outcome]
    listings: Listings
    unreadable: Mapping[str, bytes]  # The files with problems, and what of them could be read.
    retried: frozenset[str] = field(default_factory=frozenset)  # The numbers ticked on the dashboard.

    @cached_property
    def open_records(self) -> list[Record]:
        return [each for each in self.records if each.request.state == "open" and each.request.base == self.base]

    def outcomes_of(self, offer: Offer) -> list[Outcome]:
        return [self._outcomes[pin.key] for pin in self._finder.find(offer)]

    @cached_property
    def _finder(self) -> PinFinder:
        return PinFinder(outcome.pin for outcome in self.outcomes)

    @cached_property
    def _outcomes(self) -> dict[str, Outcome]:
        return {outcome.pin.key: outcome for outcome in self.outcomes}

    @cached_property
    def untouchable(self) -> dict[int, Action]:
        """By number, the pull requests that the first three rows of the table leave alone."""
        actions = (_leave(record, self) for record in self.open_records)
        return {action.record.request.number: action for action in actions if action and action.record}

    def withholds(self, move: Move, topic: str) -> bool:
        """Whether a pull request that must stay as it is has this move, so that another would be a duplicate."""
        return self._claims.get((move.pin.key, _line(move.new, move.level == "major")), topic) != topic

    @cached_property
    def _claims(self) -> dict[tuple[str, int | None], str]:
        markers = [
            action.record.marker for action in self.untouchable.values() if action.record and action.record.marker
        ]
        return {
            (outcome.pin.key, _line(offer.new, offer.major)): marker.topic
            for marker in markers
            for offer in marker.offers
            for outcome in self.outcomes_of(offer)
        }


def _line(version: str, major: bool) -> int | None:
    parsed = parse_version(version)
    return parsed.major if parsed and major else None


def decide(proposals: Sequence[Proposal], situation: Situation, inputs_of: Callable[[Proposal], str]) -> list[Action]:
    wanted = {proposal.topic: proposal for proposal in proposals}
    actions, served = [], dict[str, int]()
    for record in situation.open_records:
        request, proposal = record.request, wanted.get(record.topic)
        if action := situation.untouchable.get(request.number):
            actions.append(action._replace(proposal=proposal))
        elif record.topic in served:
            actions.append(Action("close", None, record, f"pull request {served[record.topic]} has the same update"))
        elif proposal:
            actions.append(_maintain(proposal, record, situation, inputs_of(proposal)))
        elif record.marker:
            actions.append(Action("close", None, record, _why_unwanted(record.marker.offers, situation)))
        else:
            actions.append(Action("leave", None, record, "its description has lost our marker"))
        served.setdefault(record.topic, request.number)
    latest = {record.request.branch: record for record in situation.records}
    return actions + [_open(proposal, situation, latest) for proposal in proposals if proposal.topic not in served]


def _leave(record: Record, situation: Situation) -> Action | None:
    request, marker, foreign = record
    if reason := foreign or next(_unknowns(record, situation), ""):
        return Action("leave", None, record, reason)
    if marker and (gone := _withdrawn(marker.offers, situation)):
        comment = f"Version {gone} is no longer published, and nothing replaces it. Do not merge this as it is."
        return Action("leave", None, record, f"{gone} is no longer published", comment)
    branch = situation.branches.get(request.branch)
    if branch and branch.touched and not wants_rebuild(request.body):
        return Action("leave", None, record, "a person has committed to it", _PERSON)
    return None


def _unknowns(record: Record, situation: Situation) -> Iterator[str]:
    if not record.marker:
        return
    yield from (f"{file} cannot be read" for file in record.marker.files if file in situation.unreadable)
    for offer in record.marker.offers:
        outcomes = situation.outcomes_of(offer)
        yield from (outcome.reason or "it is unsettled" for outcome in outcomes if outcome.unsettled)
        if not outcomes:  # It may have moved to a file that we cannot read.
            charts = [location.rpartition("/")[2].encode() for location in offer.locations]
            suspects = (
                file
                for file, data in situation.unreadable.items()
                if not data or any(chart in data for chart in charts)
            )
            yield from (f"{file} cannot be read" for file in suspects)


def _withdrawn(offers: Sequence[Offer], situation: Situation) -> str | None:
    gone = None
    for offer in offers:
        target = parse_version(offer.new)
        for outcome in situation.outcomes_of(offer):
            if any((move.level == "major") == offer.major for move in outcome.moves):
                return None
            standing = parse_version(outcome.standing or "")
            if target and standing and standing.order < target.order:
                listings = [situation.listings[location] for location in outcome.pin.locations]
                listed = (
                    {v.order for v in map(published, each) if v} for each in listings if not isinstance(each, Failure)
                )
                gone = gone or (offer.new if any(target.order not in orders for orders in listed) else None)
    return gone


def _maintain(proposal: Proposal, record: Record, situation: Situation, inputs: str) -> Action:
    request, marker, _ = record
    branch = situation.branches.get(request.branch)
    asked = wants_rebuild(request.body) or str(request.number) in situation.retried
    review = asked or not marker or marker.inputs != inputs or marker.retry
    action = Action("keep", proposal, record, branch=request.branch, review=review)
    if asked or not branch or branch.edits_hash != proposal.edits_hash or branch.conflicts:
        changed = not marker or marker.edits != proposal.edits_hash
        reason = "you asked for it" if asked else "the edits changed" if changed else "it no longer merged"
        return action._replace(verb="rebuild", push=True, reason=reason)
    if review or (marker and (marker.edits != proposal.edits_hash or marker.forgiven)):
        return action._replace(verb="describe", reason="the review's inputs changed")
    return action


def _why_unwanted(offers: Sequence[Offer], situation: Situation) -> str:
    outcomes = [outcome for offer in offers for outcome in situation.outcomes_of(offer)]
    if not outcomes:
        return "the pin is gone"
    if held := next((each for each in outcomes if each.reason), None):
        return str(held.reason)
    if all(
        (standing := parse_version(each.standing or ""))
        and (new := parse_version(offer.new))
        and standing.order >= new.order
        for offer in offers
        for each in situation.outcomes_of(offer)
    ):
        return "the base branch has this update already"
    return "another pull request takes over its pins"


def _open(proposal: Proposal, situation: Situation, latest: Mapping[str, Record]) -> Action:
    """A branch with a person's unmerged commits is never reused: the name then gets a number."""
    for name in itertools.chain([proposal.topic], (f"{proposal.topic}-{number}" for number in itertools.count(2))):
        branch, last = situation.branches.get(name), latest.get(name)
        if last and last.request.state == "open":
            if last.topic == proposal.topic:
                return Action("leave", proposal, last, f"it now targets {last.request.base}")
        elif (
            not branch
            or not branch.touched
            or (last and (last.request.state, last.request.head) == ("merged", branch.head))
        ):
            ready = (
                branch is not None
                and branch.edits_hash == proposal.edits_hash
                and not (branch.conflicts or branch.touched)
            )
            return Action("open", proposal, branch=name, push=not ready, review=True)
    raise AssertionError("the names do not run out")


def within_limits(
    actions: Sequence[Action], max_open: int, max_new: int | None, is_security: Callable[[Proposal], bool]
) -> list[Action]:
    """Turn the openings that do not fit into waits. A security update always gets in."""
    staying = sum(
        action.record is not None and action.record.request.ours and action.verb != "close" for action in actions
    )
    room, reason = max_open - staying, f"max_open is {max_open}"
    if max_new is not None and max_new < room:
        room, reason = max_new, f"max_new is {max_new}"
    openings = [action for action in actions if action.verb == "open"]
    if len(openings) <= room:
        return list(actions)
    urgent = [action for action in openings if action.proposal and is_security(action.proposal)]
    admitted = {id(action) for action in urgent}
    others = [action for action in openings if id(action) not in admitted]
    waiting = {id(action) for action in others[max(room - len(urgent), 0) :]}
    return [Action("wait", action.proposal, reason=reason) if id(action) in waiting else action for action in actions]


def why_not_merge(action: Action, branches: Mapping[str, Branch]) -> str | None:
    """What, apart from the forge's checks, keeps a pull request that may be automerged from it now."""
    assert action.proposal and action.record
    request, marker, _ = action.record
    branch = branches.get(request.branch)
    if not marker or marker.verdict != "clear":
        return "the review has findings"
    if not marker.complete:
        return "not every review check could run"
    if action.proposal.after or action.proposal.needs_unknown:
        return "a release that it needs may have to go first"
    if request.draft:
        return "it is a draft"
    return None if branch and branch.head == request.head else "its branch has just moved"


def spent_branches(situation: Situation, just_ended: Sequence[int]) -> set[str]:
    """The branches of the pull requests that we ended, in this run or in one that was killed before deleting them."""
    in_use, spent = set(), set()
    for request, marker, _ in situation.records:
        branch = situation.branches.get(request.branch)
        if request.number in just_ended or (request.state == "closed" and marker and marker.forgiven):
            if branch and not branch.touched and (request.number in just_ended or branch.head == request.head):
                spent.add(request.branch)
        elif request.state == "open":
            in_use.add(request.branch)
    return spent - in_use
