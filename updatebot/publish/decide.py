"""The table in docs/pull-requests.md, as pure functions."""

from __future__ import annotations

import itertools
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, NamedTuple, Protocol

from updatebot.history import Offer, PinFinder
from updatebot.model import Failure, Listings, Move, Outcome, Pin, Proposal
from updatebot.publish.branches import Branch
from updatebot.publish.marker import Base, Marker, offers_of, wants_rebuild
from updatebot.publish.records import Record, for_base
from updatebot.versions import parse_version, published

Verb = Literal["open", "rebuild", "describe", "keep", "leave", "close", "wait"]
Cause = Literal["unknown", "paused", "withdrawn", "person"]  # Why a pull request is left.
Line = int | Literal["patch", "minor"]  # What one pull request offers a pin: patches, minors, or one major.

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
    retarget: bool = False
    cause: Cause | None = None


class Reviews(Protocol):
    def inputs_hash(self, proposal: Proposal) -> str: ...

    def can_supply(self, lacks: Collection[str]) -> bool: ...


@dataclass(frozen=True)
class Situation:
    records: Sequence[Record]
    base: Base
    branches: Mapping[str, Branch]
    outcomes: Sequence[Outcome]
    listings: Listings
    unreadable: Mapping[str, bytes]  # The files with problems, and what of them could be read.
    retried: frozenset[str] = field(default_factory=frozenset)  # The numbers ticked on the dashboard.
    inherited: frozenset[int] = field(default_factory=frozenset)  # The numbers of those made for an earlier base.

    @cached_property
    def own_records(self) -> list[Record]:
        return for_base(self.records, self.base.name, self.inherited)

    @cached_property
    def open_records(self) -> list[Record]:
        return [each for each in self.own_records if each.request.state == "open"]

    @cached_property
    def offered(self) -> set[tuple[str, str]]:
        """The topic of each open pull request, with the key of each of its pins."""
        markers = (record.marker for record in self.open_records if record.marker)
        return {(marker.topic, pin.key) for marker in markers for pin in self.pins_of(marker)}

    def outcomes_of(self, offer: Offer) -> list[Outcome]:
        return [self._outcomes[pin.key] for pin in self._finder.find(offer)]

    def pins_of(self, marker: Marker) -> set[Pin]:
        return {pin for offer in marker.offers for pin in self._finder.find(offer)}

    @cached_property
    def _finder(self) -> PinFinder:
        return PinFinder(outcome.pin for outcome in self.outcomes)

    @cached_property
    def _outcomes(self) -> dict[str, Outcome]:
        return {outcome.pin.key: outcome for outcome in self.outcomes}

    @cached_property
    def untouchable(self) -> dict[int, Action]:
        """By number, the pull requests that the first four rows of the table leave alone."""
        actions = (_leave(record, self) for record in self.open_records)
        return {action.record.request.number: action for action in actions if action and action.record}

    def withholds(self, move: Move, topic: str) -> bool:
        """Whether a pull request that must stay as it is has this move, so that another would be a duplicate."""
        claims = (self._claims.get((move.pin.key, what), topic) for what in (_line_of_move(move), move.new))
        return any(claim != topic for claim in claims)

    @cached_property
    def _claims(self) -> dict[tuple[str, Line | str], str]:
        """By pin, and by line or version."""
        markers = [
            action.record.marker for action in self.untouchable.values() if action.record and action.record.marker
        ]
        return {
            (outcome.pin.key, what): marker.topic
            for marker in markers
            for offer in marker.offers
            for outcome in self.outcomes_of(offer)
            for what in (_line(offer.new, offer.major, offer.separate_patch), offer.new)
        }


def _line(version: str, major: bool, separate_patch: bool) -> Line:
    parsed = parse_version(version)
    return parsed.major if parsed and major else "patch" if separate_patch else "minor"


def _line_of_move(move: Move) -> Line:
    return _line(move.new, move.level == "major", move.separate_patch)


def decide(proposals: Sequence[Proposal], situation: Situation, reviews: Reviews) -> list[Action]:
    wanted = {proposal.topic: proposal for proposal in proposals}
    heirs = _heirs(wanted, situation)
    actions, served = [], dict[str, int]()
    for record in situation.open_records:
        request = record.request
        topic = heirs.get(request.number, record.topic)
        proposal = wanted.get(topic)
        if action := situation.untouchable.get(request.number):
            actions.append(action._replace(proposal=proposal))
        elif request.base != situation.base.name and record.topic in wanted:  # It was made for this base.
            actions.append(Action("leave", proposal, record, f"it now targets {request.base}"))
        elif topic in served:
            actions.append(Action("close", None, record, f"pull request {served[topic]} has the same update"))
        elif proposal:
            actions.append(_maintain(proposal, record, situation, reviews))
        elif record.marker:
            actions.append(Action("close", None, record, _why_unwanted(record.marker.offers, situation)))
        else:
            actions.append(Action("leave", None, record, "its description has lost our marker"))
        served.setdefault(topic, request.number)
    latest = {record.request.branch: record for record in situation.records}
    return actions + [_open(proposal, situation, latest) for proposal in proposals if proposal.topic not in served]


def _heirs(wanted: Mapping[str, Proposal], situation: Situation) -> dict[int, str]:
    """By number, the new topics of the pull requests whose base has changed: the same but for the hash at the end."""
    by_name = defaultdict(list)
    for topic in wanted.keys() - {record.topic for record in situation.open_records}:
        by_name[topic.rpartition("-")[0]].append(wanted[topic])
    heirs = {}
    for request, marker, _ in situation.open_records:
        if marker and marker.topic not in wanted:
            pins = situation.pins_of(marker)
            for proposal in sorted(by_name[marker.topic.rpartition("-")[0]], key=lambda each: each.topic):
                if any(move.pin in pins for move in proposal.moves):
                    heirs[request.number] = proposal.topic
    return heirs


def _leave(record: Record, situation: Situation) -> Action | None:
    request, marker, foreign = record
    if reason := foreign or next(_unknowns(record, situation), ""):
        return Action("leave", None, record, reason, cause="unknown")
    outcomes = (outcome for offer in (marker.offers if marker else ()) for outcome in situation.outcomes_of(offer))
    if reason := next((why for each in outcomes for number, why in each.paused if number == request.number), ""):
        return Action("leave", None, record, reason, cause="paused")
    if marker and (gone := _withdrawn(marker.offers, situation)):
        comment = f"Version {gone} is no longer published, and nothing replaces it. Do not merge this as it is."
        return Action("leave", None, record, f"{gone} is no longer published", comment, cause="withdrawn")
    branch = situation.branches.get(request.branch)
    if branch and branch.touched and not wants_rebuild(request.body):
        return Action("leave", None, record, "a person has committed to it", _PERSON, cause="person")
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
            line = (offer.major, offer.separate_patch)
            if any((move.level == "major", move.separate_patch) == line for move in outcome.moves):
                return None
            standing = parse_version(outcome.standing or "")
            if target and standing and standing.order < target.order:
                listings = [situation.listings[location] for location in outcome.pin.locations]
                listed = (
                    {v.order for v in map(published, each) if v} for each in listings if not isinstance(each, Failure)
                )
                gone = gone or (offer.new if any(target.order not in orders for orders in listed) else None)
    return gone


def _maintain(proposal: Proposal, record: Record, situation: Situation, reviews: Reviews) -> Action:
    request, marker, _ = record
    branch = situation.branches.get(request.branch)
    asked = wants_rebuild(request.body) or str(request.number) in situation.retried
    outdated = not marker or marker.inputs != reviews.inputs_hash(proposal)
    unfinished = marker is not None and (marker.retry or reviews.can_supply(marker.lacks))
    retarget = request.base != situation.base.name
    action = Action(
        "keep", proposal, record, branch=request.branch, review=asked or outdated or unfinished, retarget=retarget
    )
    if asked:
        return action._replace(verb="rebuild", push=True, reason="you asked for it")
    if not branch or not _serves(branch, proposal):
        if not marker or marker.edits != proposal.edits_hash:
            reason = "the edits changed"
        else:
            reason = "the base has changed under it" if branch and branch.stranded else "it no longer merged"
        return action._replace(verb="rebuild", push=True, reason=reason)
    if retarget or record.topic != proposal.topic:
        return action._replace(verb="describe", reason=f"the base branch is now {situation.base.name}")
    if outdated or (marker and _is_behind(marker, proposal)):
        return action._replace(verb="describe", reason="the review's inputs changed")
    return action._replace(verb="describe", reason="the review was incomplete") if unfinished else action


def _serves(branch: Branch, proposal: Proposal) -> bool:
    """Whether it can be merged as it is, and then makes just these edits."""
    return branch.edits_hash == proposal.edits_hash and not (branch.conflicts or branch.stranded or branch.touched)


def _is_behind(marker: Marker, proposal: Proposal) -> bool:
    """A marker must also come to carry an approval or an age that a later rule asks for."""
    now = {offer.key: offer for offer in offers_of(proposal)}
    for old in marker.offers:
        new = now.get(old.key, old)
        if (old.approved is False and new.approved) or (old.min_age is not None and old.min_age < (new.min_age or 0)):
            return True
    return marker.edits != proposal.edits_hash or marker.forgiven


def _why_unwanted(offers: Sequence[Offer], situation: Situation) -> str:
    outcomes = [outcome for offer in offers for outcome in situation.outcomes_of(offer)]
    if not outcomes:
        return "the pin is gone"
    if skipped := next((each for each in outcomes if each.status == "skipped"), None):
        return str(skipped.reason)
    if all(
        (standing := parse_version(each.standing or ""))
        and (new := parse_version(offer.new))
        and standing.order >= new.order
        for offer in offers
        for each in situation.outcomes_of(offer)
    ):
        return "the base branch has this update already"
    for offer in offers:
        for outcome in situation.outcomes_of(offer):
            if held := next((each for each in outcome.held if each.version == offer.new), None):
                return held.reason
    unmoved = (str(each.reason) for each in outcomes if each.status == "held")
    return next(unmoved, "another pull request takes over its pins")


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
            ready = branch is not None and _serves(branch, proposal)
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
