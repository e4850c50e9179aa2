"""Merge what may be automerged, and note on the rest why not. A dry run asks the same questions, and writes nothing."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from updatebot.config.rules import Rules
from updatebot.git import Git
from updatebot.model import Link, Obstacle, Pin, Proposal, parent_versions
from updatebot.publish import automerge, marker
from updatebot.publish.act import Published, as_a_warning
from updatebot.publish.branches import trial_merge
from updatebot.publish.decide import Situation
from updatebot.publish.forges.protocol import Forge, ForgeError, PullRequest
from updatebot.publish.records import Record
from updatebot.results import Result
from updatebot.versions import LEVELS, level_of, parse_version

_REMEDIES = {
    "unknown": "mend that; every run tries again",
    "paused": "wait for the window or approve it on the dashboard, or merge it by hand",
    "withdrawn": "close it, or wait for a new version",
    "person": "merge it by hand, or tick the box below its description to drop those commits",
}


@dataclass
class Merger:
    forge: Forge
    git: Git
    base_commit: str  # It moves on with each merge.
    situation: Situation
    rules: Rules
    published: Sequence[Published]
    checkpoint: Callable[[], None]
    dry_run: bool
    _merged: dict[int, Proposal] = field(default_factory=dict)  # By their place in `published`.

    def results(self) -> Iterator[tuple[int, Result]]:
        """The final result for each place in `published` that has an open pull request of ours."""
        for place in sorted(range(len(self.published)), key=self._waits_for_another):
            action, result = self.published[place]
            record = action.record
            if not (record and record.marker and result.is_open and record.request.base == self.situation.base.name):
                continue
            self.checkpoint()
            try:
                obstacles = self._settle(place, record)
            except ForgeError as error:
                obstacles = [Obstacle(str(error), "see to that; every run tries again")]
                result = replace(result, action="failed", reason=str(error))
            if place in self._merged:
                yield place, replace(result, action="merged", reason="", new_verdict=False)
                continue
            if not self.dry_run and action.cause != "unknown":
                self._write_note(record.request, automerge.note_for(obstacles))
            if obstacles and result.action in ("unchanged", "described"):
                result = replace(result, reason=f"not automerged: {'; '.join(map(str, obstacles))}")
            yield place, replace(result, obstacles=tuple(obstacles))

    def _waits_for_another(self, place: int) -> bool:
        """These go last, so that they do not point to a pull request that is merged a moment later."""
        proposal = self.published[place].action.proposal
        return proposal is not None and bool(proposal.after)

    def _settle(self, place: int, record: Record) -> list[Obstacle]:
        """Merge it, or return what is in the way. The forge is asked only once nothing else is."""
        action, result = self.published[place]
        if result.action in ("left", "failed"):
            remedy = _REMEDIES[action.cause or "unknown"]
            return [Obstacle(result.reason, remedy)] if self._rule_asks(record) else []
        proposal, request = action.proposal, record.request
        if not proposal or not proposal.automerge:
            return []
        assert record.marker
        needed = self._needed(proposal)
        obstacles = [
            *automerge.in_proposal(proposal, record.marker),
            *automerge.in_request(request.draft, (*request.labels, *proposal.labels)),
            *automerge.in_order(
                [self._link(other) for other in needed if other not in self._merged],
                [self._link(other) for other in needed if other in self._merged],
            ),
        ]
        if obstacles or action.verb in ("open", "rebuild") or action.retarget:
            return obstacles or [automerge.JUST_CHANGED]
        head = self.situation.branches[request.branch].head
        return self._asked_of_the_forge(proposal, request, head) or self._merge(place, proposal, request, head)

    def _merge(self, place: int, proposal: Proposal, request: PullRequest, head: str) -> list[Obstacle]:
        commit = trial_merge(self.git, self.base_commit, head)
        # Two that each raise one parent chart would merge cleanly, and give two contents one version.
        raised = {parent for earlier in self._merged.values() for parent in parent_versions(earlier.moves)}
        if not commit or not raised.isdisjoint(parent_versions(proposal.moves)):
            return [automerge.overtaken([self._link(other) for other in self._merged])]
        refusal = self.forge.refusal(request) if self.dry_run else self.forge.merge(replace(request, head=head))
        if refusal:
            return [automerge.refused(refusal)]
        self.base_commit, self._merged[place] = commit, proposal
        return []

    def _asked_of_the_forge(self, proposal: Proposal, request: PullRequest, head: str) -> list[Obstacle]:
        checks = list(self.forge.checks(head))
        earlier = [Link(each.title, each.url) for each in self._predecessors(proposal) if self._is_objected_to(each)]
        objectors, now = list(self.forge.objectors(request)), self.forge.refreshed(request)
        return [
            *automerge.in_changes(request, now, head),
            *automerge.in_request(now.draft, now.labels),
            *automerge.in_reviews(objectors, earlier),
            *automerge.in_checks(checks, proposal.needs_checks),
        ]

    def _rule_asks(self, record: Record) -> bool:
        for offer in record.marker.offers if record.marker else ():
            old, new = parse_version(offer.old), parse_version(offer.new)
            for outcome in self.situation.outcomes_of(offer):
                applying = self.rules.of_all(outcome.pin, level_of(old, new) if old and new else None, old)
                if any(each.settings.automerge in LEVELS for each in applying):
                    return True
        return False

    def _needed(self, proposal: Proposal) -> list[int]:
        """The places of the pull requests, open or just merged, that update a release that this one needs."""
        pins = {move.pin for move in proposal.moves}
        found = {place for use in proposal.live_uses for name in use.needs for place in self._providers.get(name, ())}
        return [place for place in sorted(found) if pins.isdisjoint(self._pins(place))]

    @cached_property
    def _providers(self) -> dict[str, set[int]]:
        providers = defaultdict(set)
        for place, (action, result) in enumerate(self.published):
            is_here = action.record is not None and action.record.request.base == self.situation.base.name
            if result.action == "opened" or (result.is_open and is_here):
                for use in (use for pin in self._pins(place) for use in pin.uses if not use.dormant):
                    for name in use.provides:
                        providers[name].add(place)
        return providers

    def _pins(self, place: int) -> set[Pin]:
        action = self.published[place].action
        if action.record and action.record.marker:
            return self.situation.pins_of(action.record.marker)
        return {move.pin for move in action.proposal.moves} if action.proposal else set()

    def _link(self, place: int) -> Link:
        result = self.published[place].result
        return Link(result.title, result.url)

    def _predecessors(self, proposal: Proposal) -> Iterator[PullRequest]:
        """Those that we closed, such as for a new group, and whose update is still to come with this one."""
        steps = {move.pin: (parse_version(move.old), parse_version(move.new)) for move in proposal.moves}
        for request, found in self._closed_by_us:
            for offer in found.offers:
                offered = parse_version(offer.new)
                pairs = (steps.get(outcome.pin, (None, None)) for outcome in self.situation.outcomes_of(offer))
                if offered and any(old and new and old.order < offered.order <= new.order for old, new in pairs):
                    yield request
                    break

    @cached_property
    def _closed_by_us(self) -> list[tuple[PullRequest, marker.Marker]]:
        earlier = [each for each in self.situation.own_records if each.request.state == "closed"]
        now = [action.record for action, result in self.published if result.action == "closed" and action.record]
        return [
            *((request, found) for request, found, _ in earlier if found and found.forgiven),
            *((request, found) for request, found, _ in now if found),
        ]

    def _is_objected_to(self, request: PullRequest) -> bool:
        return bool(automerge.stopping_label(request.labels) or list(self.forge.objectors(request)))

    def _write_note(self, request: PullRequest, note: str) -> None:
        if marker.note_of(request.body) != note:
            with as_a_warning(request):
                now = self.forge.refreshed(request)  # So that no tick since the start of the run is lost.
                self.forge.edit(now, marker.with_note(now.body, note))
