"""An environment that follows another is offered only what has run there for its `soak`."""

from __future__ import annotations

from collections.abc import Iterator
from datetime import datetime

from updatebot.config.following import leaders_of
from updatebot.config.rules import Rules
from updatebot.model.history import Track, Tracks
from updatebot.model.holds import Hold, HoldCode
from updatebot.model.moves import Promotion
from updatebot.plan.candidates import Candidate
from updatebot.versioning.version import Version, have_order, is_below


class Promotions:
    def __init__(self, rules: Rules, tracks: Tracks, now: datetime) -> None:
        self._rules, self._tracks, self._now = rules, tracks, now

    def holds(self, candidate: Candidate) -> Iterator[Hold]:
        for environment, leader in leaders_of(candidate.pin, self._rules).items():
            track = self._tracks[candidate.pin.key, environment]
            if isinstance(track, Hold):
                yield track
            elif candidate.digest:
                yield from self._wait_for_digest(environment, leader, track, candidate)
            elif hold := self._wait(environment, leader, track, candidate.version):
                yield hold

    def passed_by(self, candidate: Candidate) -> Iterator[Promotion]:
        for environment, leader in leaders_of(candidate.pin, self._rules).items():
            track = self._tracks[candidate.pin.key, environment]
            if isinstance(track, Track) and (promotion := _promotion(leader, track, candidate.version)):
                yield promotion

    def _wait_for_digest(self, environment: str, leader: str, track: Track, candidate: Candidate) -> Iterator[Hold]:
        if track.digest != candidate.digest or not track.digest_since:
            yield Hold.of(HoldCode.DIGEST_NOT_IN_LEADER, environment=environment, leader=leader)
        elif (until := track.digest_since + self._rules.environments[environment].soak) > self._now:
            yield Hold.of(HoldCode.SOAKING, environment=environment, leader=leader, version=candidate.new, until=until)

    def _wait(self, environment: str, leader: str, track: Track, version: Version) -> Hold | None:
        soak = self._rules.environments[environment].soak
        if is_below(track.version, version):
            running = _promotion(leader, track, track.version)
            if running and (until := running.since + soak) > self._now:
                return Hold.of(
                    HoldCode.LEADER_BEHIND_AND_SOAKING,
                    environment=environment,
                    leader=leader,
                    version=track.version,
                    until=until,
                )
            return Hold.of(HoldCode.LEADER_BEHIND, environment=environment, leader=leader, version=track.version)
        promotion = _promotion(leader, track, version)
        if not promotion:
            return Hold.of(HoldCode.NEVER_LANDED, environment=environment, leader=leader, version=version)
        until = promotion.since + soak
        if soak and until > self._now:
            return Hold.of(HoldCode.SOAKING, environment=environment, leader=leader, version=version, until=until)
        return None


def _promotion(leader: str, track: Track, version: Version) -> Promotion | None:
    """None if the version never landed there, or if the environment has since gone below it."""
    found: Promotion | None = None
    replaced: datetime | None = None
    for landing in track.landings:
        if landing.version < version or not have_order(landing.version, version):
            break
        if landing.version == version:
            found = Promotion(
                leader, landing.version.text, since=landing.time, until=found.until if found else replaced
            )
        replaced = landing.time
    return found
