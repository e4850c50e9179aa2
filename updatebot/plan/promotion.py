"""What a followed environment runs and has run, read from its repository's history."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import datetime
from typing import NamedTuple, Protocol

from updatebot.config.policy import Environment
from updatebot.config.rules import Rules
from updatebot.errors import UpdatebotError
from updatebot.history import Landing, Track, Tracks, Untracked
from updatebot.model import Failure, Pin, Scan, Use
from updatebot.versions import Version, parse_range, parse_version, published

_MAX_STEPS = 50  # Commits per chart, each of which costs a scan.


class Change(NamedTuple):
    time: datetime
    parent: str | None


class Past(Protocol):
    """A repository through time. The revision None is the present, which may have uncommitted changes."""

    def scan(self, revision: str | None) -> Scan: ...

    def last_change(self, revision: str | None, files: Iterable[str]) -> Change:
        """When one of the files last changed on the first-parent line, and the revision before that."""


def tracks(pins: Sequence[Pin], rules: Rules, past_of: Callable[[str | None], Past]) -> Tracks:
    """`past_of` gives the repository of that name, or for None our own."""
    found: dict[tuple[str, str], Track | Untracked | Failure] = {}
    followed: dict[str, _Followed] = {}
    for pin in pins:
        lane = rules.lane(pin) if not pin.skip else ()
        for name in lane:
            if not (leader := rules.environments[name].follows):
                continue
            try:
                if leader in lane:
                    remedy = f"give {name} a version of its own, in an overlay or its values"
                    found[pin.key, name] = Untracked(f"this one version serves both; {remedy}")
                    continue
                environment = rules.environments[leader]
                if leader not in followed:
                    followed[leader] = _Followed(leader, environment, rules, past_of(environment.repository))
                found[pin.key, name] = followed[leader].track(pin)
            except UpdatebotError as error:
                found[pin.key, name] = Failure(f"{name} follows {leader}, which cannot be read: {error}")
    return found


class _Followed:
    def __init__(self, name: str, environment: Environment, rules: Rules, past: Past) -> None:
        self._name, self._environment, self._rules, self._past = name, environment, rules, past
        self._by_chart: dict[str | None, dict[str, list[tuple[Pin, Use]]]] = {}

    def track(self, follower: Pin) -> Track | Untracked | Failure:
        leaders = self._leaders(None, follower)
        problems = self._past.scan(None).problems
        unreadable = [each for each in problems if not leaders or any(each.file in pin.files for pin, _ in leaders)]
        if unreadable:
            return Failure(f"{unreadable[0].file} cannot be read, so it is unknown where {self._name} stands")
        if not leaders:
            return Untracked("this chart is not deployed there; add it there, or leave it out of this environment")
        if skip := next((pin.skip for pin, _ in leaders if pin.skip and pin.skip.uncertain), None):
            return Failure(f"it is unknown where {self._name} stands: {skip.reason}")
        if not (standing := _standing(leaders)):
            return Untracked(
                "its version there is an unlocked range, so git does not show what ran; pin or lock it there"
            )
        return Track(standing.text, tuple(self._landings(follower)))

    def _landings(self, follower: Pin) -> Iterator[Landing]:
        """Walk back until the versions are no use to the follower."""
        wanted = parse_range(follower.version)
        floor = _standing([(follower, use) for use in follower.uses]) or (wanted.floor if wanted else None)
        revision = None
        for _ in range(_MAX_STEPS):
            leaders = self._leaders(revision, follower)
            version = _standing(leaders)
            if not version or (floor and version.order <= floor.order):
                return
            change = self._past.last_change(revision, {file for pin, _ in leaders for file in pin.files})
            yield Landing(version.text, change.time)
            if not (revision := change.parent):
                return

    def _leaders(self, revision: str | None, follower: Pin) -> list[tuple[Pin, Use]]:
        """The same charts there: from the same location and in the same release, as far as any are."""
        if revision not in self._by_chart:
            by_chart = self._by_chart[revision] = defaultdict[str, list[tuple[Pin, Use]]](list)
            for pin in self._past.scan(revision).pins:
                for use in pin.uses:
                    if not use.dormant and self._rules.selects(self._name, self._environment, pin, use):
                        by_chart[use.chart].append((pin, use))
        leaders = []
        for own in follower.uses:
            same = self._by_chart[revision].get(own.chart, [])
            same = [pair for pair in same if pair[1].location == own.location] or same
            leaders += [pair for pair in same if pair[1].release == own.release] or same
        return leaders


def _standing(leaders: Sequence[tuple[Pin, Use]]) -> Version | None:
    """The lowest version that these uses run, if git tells it for each."""
    versions = [parse_version(use.lock.version) if use.lock else published(pin.version) for pin, use in leaders]
    return min(filter(None, versions)) if versions and all(versions) else None
