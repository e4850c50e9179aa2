"""What a followed environment runs and has run, read from its repository's history."""

from __future__ import annotations

import itertools
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import datetime
from typing import NamedTuple, Protocol

from updatebot.config.matching import written_version
from updatebot.config.rules import Rules
from updatebot.errors import UpdatebotError
from updatebot.history import Landing, Track, Tracks, Untracked
from updatebot.model import Failure, Pin, Scan, Use
from updatebot.versions import Version, parse_range

_MAX_LANDINGS = 50  # Per chart. Each costs two scans.
_BROAD_PROBES = 20  # Per landing. After these, only commits that add or remove the version's own text are scanned.


class Change(NamedTuple):
    time: datetime  # When it reached the branch.
    parent: str | None


class Past(Protocol):
    """A repository's first-parent line. The revision None is the present, which may have uncommitted changes."""

    def scan(self, revision: str | None) -> Scan: ...

    def head(self) -> str | None:
        """None where nothing is committed."""

    def change(self, commit: str) -> Change: ...

    def last_suspect(self, revision: str, files: Iterable[str], text: str, broadly: bool) -> str | None:
        """The latest commit that adds or removes `text` in these files or, `broadly`, may have overridden it."""

    def commits(self, revision: str, after: str | None) -> list[str]:
        """Newest first."""


def tracks(pins: Sequence[Pin], rules: Rules, past_of: Callable[[str | None], Past | None], now: datetime) -> Tracks:
    """`past_of` gives the repository of that name if this command can reach it, or for None our own."""
    found: dict[tuple[str, str], Track | Untracked | Failure] = {}
    followed: dict[str, _Followed] = {}

    def track(pin: Pin, name: str, leader: str) -> Track | Untracked | Failure:
        if leader not in followed:
            repository = rules.environments[leader].repository
            if not (past := past_of(repository)):
                return Untracked(f"that is in {repository}, which only `updatebot run` and `report` can reach")
            followed[leader] = _Followed(leader, rules, past, now)
        return followed[leader].track(pin)

    for pin in pins:
        lane = rules.lane(pin) if not pin.skip else ()
        for name in lane:
            if not (leader := rules.environments[name].follows):
                continue
            if leader in lane:
                remedy = f"give {name} a version of its own, in an overlay or its values"
                found[pin.key, name] = Untracked(f"this one version serves both; {remedy}")
                continue
            try:
                found[pin.key, name] = track(pin, name, leader)
            except UpdatebotError as error:
                found[pin.key, name] = Failure(f"{name} follows {leader}, which cannot be read: {error}")
    return found


class _Followed:
    def __init__(self, name: str, rules: Rules, past: Past, now: datetime) -> None:
        self._name, self._rules, self._past, self._now = name, rules, past, now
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
        for _ in range(_MAX_LANDINGS):
            version = _standing(self._leaders(revision, follower))
            if not version or (floor and version.order <= floor.order):
                return
            change = self._arrival(revision, follower, version)
            yield Landing(version.text, change.time)
            if not (revision := change.parent):
                return

    def _arrival(self, revision: str | None, follower: Pin, version: Version) -> Change:
        """The change that brought the version that `revision` has. Git names suspects, and a scan judges each."""

        def has_it(commit: str) -> bool:
            found = _standing(self._leaders(commit, follower))
            return found is not None and found.order == version.order

        if not revision:
            revision = self._past.head()
            if not revision or not has_it(revision):  # What is not committed has landed just now, at best.
                return Change(self._now, revision)
        text = "{}.{}.{}".format(*version.numbers)
        for probe in itertools.count():
            files = {file for pin, _ in self._leaders(revision, follower) for file in pin.files}
            suspect = self._past.last_suspect(revision, files, text, broadly=probe < _BROAD_PROBES)
            if not suspect or not has_it(suspect):  # It came in some other way, such as by a deleted file.
                break
            change = self._past.change(suspect)
            if not change.parent or not has_it(change.parent):
                return change
            revision = change.parent
        return self._past.change(_last_of_the_first(self._past.commits(revision, suspect), has_it))

    def _leaders(self, revision: str | None, follower: Pin) -> list[tuple[Pin, Use]]:
        """The same charts there: from the same location and in the same release, as far as any are."""
        if revision not in self._by_chart:
            by_chart = self._by_chart[revision] = defaultdict[str, list[tuple[Pin, Use]]](list)
            for pin in self._past.scan(revision).pins:
                for use in pin.uses:
                    if not use.dormant and self._rules.selects(self._name, pin, use):
                        by_chart[use.chart].append((pin, use))
        leaders = []
        for own in follower.uses:
            same = self._by_chart[revision].get(own.chart, [])
            same = [pair for pair in same if pair[1].location == own.location] or same
            leaders += [pair for pair in same if pair[1].release == own.release] or same
        return leaders


def _standing(leaders: Sequence[tuple[Pin, Use]]) -> Version | None:
    """The lowest version that these uses run, if git tells it for each."""
    versions = [written_version(pin, use) for pin, use in leaders]
    return min(filter(None, versions)) if versions and all(versions) else None


def _last_of_the_first(commits: Sequence[str], holds: Callable[[str], bool]) -> str:
    """The end of the run of commits at the start for which `holds` is true, found in steps that double."""
    end = 1
    while end < len(commits) and holds(commits[end]):
        end *= 2
    first_without = bisect_left(commits, True, end // 2 + 1, min(end, len(commits)), key=lambda each: not holds(each))
    return commits[first_without - 1]
