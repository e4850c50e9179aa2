"""What a followed environment runs and has run, read from its repository's history."""

from __future__ import annotations

import itertools
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import datetime

from updatebot.config.following import leaders_of
from updatebot.config.rules import Rules
from updatebot.model.history import Landing, Track, Tracks
from updatebot.model.holds import Hold, HoldCode
from updatebot.model.packages import Failure
from updatebot.model.pins import Pin, Reach
from updatebot.scan.checkout import Arrival, Checkout
from updatebot.support.errors import UpdatebotError
from updatebot.versioning.version import Version, have_order

_MAX_LANDINGS = 50  # Per chart. Each costs two scans.
_BROAD_PROBES = 20  # Per landing. After these, only commits that add or remove the version's own text are scanned.


def followed_repositories(pins: Sequence[Pin], rules: Rules) -> set[str]:
    """The other repositories that hold an environment which one of these pins follows."""
    leaders = {leader for pin in pins if not pin.skip for leader in leaders_of(pin, rules).values()}
    return {repository for leader in leaders if (repository := rules.environments[leader].repository)}


def tracks(pins: Sequence[Pin], own: Checkout, others: Mapping[str, Checkout | Failure], now: datetime) -> Tracks:
    """`others` has those of `followed_repositories` that this command can reach."""
    rules = own.rules
    followed: dict[str, _Followed] = {}

    def track(pin: Pin, environment: str, leader: str) -> Track | Hold:
        if leader in rules.environments_of(pin):
            return Hold.of(HoldCode.SHARED_WITH_LEADER, environment=environment, leader=leader)
        repository = rules.environments[leader].repository or ""
        checkout = others.get(repository) if repository else own
        if checkout is None:
            return Hold.of(HoldCode.LEADER_OUT_OF_REACH, environment=environment, leader=leader, repository=repository)
        if isinstance(checkout, Failure):
            return Hold.of(HoldCode.LEADER_UNREADABLE, environment=environment, leader=leader, cause=checkout.reason)
        try:
            return followed.setdefault(leader, _Followed(leader, rules, checkout, now)).track(pin, environment)
        except UpdatebotError as error:
            return Hold.of(HoldCode.LEADER_UNREADABLE, environment=environment, leader=leader, cause=str(error))

    return {
        (pin.key, environment): track(pin, environment, leader)
        for pin in pins
        if not pin.skip
        for environment, leader in leaders_of(pin, rules).items()
    }


class _Followed:
    def __init__(self, name: str, rules: Rules, checkout: Checkout, now: datetime) -> None:
        self._name = name
        self._rules = rules
        self._checkout = checkout
        self._now = now
        self._by_chart: dict[str | None, dict[str, list[Reach]]] = {}

    def track(self, follower: Pin, environment: str) -> Track | Hold:
        leaders = self._leaders(None, follower)
        for problem in self._checkout.scan().problems:
            if not leaders or any(problem.file in leader.pin.files for leader in leaders):
                return Hold.of(HoldCode.LEADER_FILE_UNREADABLE, file=problem.file, leader=self._name)
        if not leaders:
            return Hold.of(HoldCode.NOT_IN_LEADER, environment=environment, leader=self._name)
        for leader in leaders:
            if leader.pin.skip and leader.pin.skip.uncertain:
                return Hold.of(HoldCode.LEADER_SKIPPED, leader=self._name, skip=leader.pin.skip)
        if not (version := _lowest_version(leaders)):
            return Hold.of(HoldCode.LEADER_HAS_A_RANGE, environment=environment, leader=self._name)
        digests = {leader.pin.pinned_digest for leader in leaders}
        digest = digests.pop() if follower.type == "image" and follower.digest and len(digests) == 1 else ""
        since = self._arrival_of(digest, leaders) if digest and digest != follower.pinned_digest else None
        return Track(version, tuple(self._landings(follower)), digest, since)

    def _arrival_of(self, digest: str, leaders: Sequence[Reach]) -> datetime:
        """When a commit last added it to their files or took it out. What is not committed has landed just now."""
        files = {leader.pin.digest.file for leader in leaders if leader.pin.digest}
        head = self._checkout.head()
        commit = self._checkout.last_suspect(head, files, digest.partition(":")[2], broadly=False) if head else None
        return self._checkout.arrival(commit).time if commit else self._now

    def _landings(self, follower: Pin) -> Iterator[Landing]:
        """Walk back until the versions are no use to the follower."""
        wanted = follower.versioning.parse_range(follower.version)
        floor = _lowest_version([Reach(follower, use) for use in follower.uses]) or (wanted.floor if wanted else None)
        revision = None
        for _ in range(_MAX_LANDINGS):
            version = _lowest_version(self._leaders(revision, follower))
            if not version or (floor and version <= floor and have_order(version, floor)):
                return
            arrival = self._arrival(revision, follower, version)
            yield Landing(version, arrival.time)
            if not (revision := arrival.parent):
                return

    def _arrival(self, revision: str | None, follower: Pin, version: Version) -> Arrival:
        """The commit that brought the version that `revision` has. Git names suspects, and a scan judges each."""

        def has_it(commit: str) -> bool:
            return _lowest_version(self._leaders(commit, follower)) == version

        if not revision:
            revision = self._checkout.head()
            if not revision or not has_it(revision):  # What is not committed has landed just now, at best.
                return Arrival(self._now, revision)
        text = version.dotted if follower.type == "chart" else follower.without_tag_prefix(version.text)
        for probe in itertools.count():
            files = {file for leader in self._leaders(revision, follower) for file in leader.pin.files}
            suspect = self._checkout.last_suspect(revision, files, text, broadly=probe < _BROAD_PROBES)
            if not suspect or not has_it(suspect):  # It came in some other way, such as by a deleted file.
                break
            arrival = self._checkout.arrival(suspect)
            if not arrival.parent or not has_it(arrival.parent):
                return arrival
            revision = arrival.parent
        return self._checkout.arrival(_last_while(self._checkout.commits(revision, suspect), has_it))

    def _leaders(self, revision: str | None, follower: Pin) -> list[Reach]:
        """The same charts there: of the same package and in the same release, as far as any are."""
        if revision not in self._by_chart:
            by_chart: dict[str, list[Reach]] = defaultdict(list)
            for pin in self._checkout.scan(revision).pins:
                for use in pin.uses:
                    if not use.dormant and self._rules.selects(self._name, pin, use):
                        by_chart[use.chart].append(Reach(pin, use))
            self._by_chart[revision] = by_chart
        leaders = []
        for own in follower.uses:
            named = [
                each for each in self._by_chart[revision].get(own.chart, []) if _is_alike(each, Reach(follower, own))
            ]
            same = [each for each in named if each.use.package == own.package]
            same = same or [each for each in named if own.type == "chart" or each.use.name == own.name]
            leaders += [each for each in same if each.use.name == own.name] or same
        return leaders


def _is_alike(leader: Reach, follower: Reach) -> bool:
    """Tags that are set alone are known by where they stand in the values."""
    if leader.use.type != follower.use.type:
        return False
    one, other = leader.use.partial_image, follower.use.partial_image
    return (
        bool(leader.use.package and follower.use.package)
        or not (one or other)
        or bool(one and other and one.path == other.path)
    )


def _lowest_version(leaders: Sequence[Reach]) -> Version | None:
    """The lowest version that these uses run, if git tells it for each."""
    versions = [leader.pin.written_version(leader.use) for leader in leaders]
    return min(filter(None, versions)) if versions and all(versions) else None


def _last_while(commits: Sequence[str], holds: Callable[[str], bool]) -> str:
    """The end of the run of commits at the start for which `holds` is true, found in steps that double."""
    end = 1
    while end < len(commits) and holds(commits[end]):
        end *= 2
    first_without = bisect_left(
        commits, True, lo=end // 2 + 1, hi=min(end, len(commits)), key=lambda each: not holds(each)
    )
    return commits[first_without - 1]
