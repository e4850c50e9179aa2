"""What holds a move back: rules, earlier pull requests, promotion, release age and time windows."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from updatebot.config.rules import Effective, Rules
from updatebot.history import History, PastOffer, PinFinder, Track, Untracked, approval_id
from updatebot.model import Details, Failure, Location, Move, Pin, Release, Wanted
from updatebot.plan.candidates import Stand
from updatebot.versions import LEVELS, Version, parse_range, parse_version

_EARLIEST_PLAUSIBLE = datetime(2016, 1, 1, tzinfo=UTC)  # Before Helm had charts; such a date is a zero value.
_DATES_AT_ONCE = 3


class Unknown(Exception):
    """A look-up that the decision needs has failed."""


class Pending(Exception):
    """The decision needs details that have not been fetched yet."""

    def __init__(self, wanted: Sequence[Wanted]) -> None:
        self.wanted = wanted


class Hold(NamedTuple):
    reason: str
    final: bool = False  # This is the version that we want, so no older one is offered meanwhile.
    pauses: bool = False  # An open pull request stays as it is.
    awaits: Move | None = None


class Holds:
    def __init__(self, pins: Sequence[Pin], details: Details, rules: Rules, history: History, now: datetime) -> None:
        self._details, self._rules, self._history, self._now = details, rules, history, now
        self._past: dict[Pin, list[PastOffer]] = defaultdict(list)
        self._declined: dict[tuple[str, tuple[str, ...]], list[PastOffer]] = defaultdict(list)
        self._proposed = {(location, past.offer.new) for past in history.offers for location in past.offer.locations}
        finder = PinFinder(pins if history.offers else ())
        for past in history.offers:
            for pin in finder.find(past.offer):
                if pin.key == past.offer.key or rules.lane(pin) == past.offer.lane:
                    self._past[pin].append(past)
            for location in past.offer.locations if past.fate == "declined" else ():
                self._declined[location, past.offer.lane].append(past)

    def judge(self, move: Move, stand: Stand, version: Version, older: Sequence[Version]) -> Move | Hold:
        applying = self._rules.of_all(move.pin, move.level)
        reverted = [
            past for past in self._past[move.pin] if past.fate == "merged" and _is_below(stand.version, past.offer.new)
        ]

        def holds() -> Iterator[Hold]:
            for effective in applying:
                yield from _by_rule(effective, move, version)
            yield from self._by_refusal(move, stand, version, reverted)
            if version is not stand.version:
                yield from self._by_promotion(move.pin, version)
                for effective in applying:
                    yield from self._by_age(effective, move, stand, [version, *older])
            for effective in applying:
                yield from self._by_timing(effective, move)

        latest = max(reverted, key=lambda past: past.number, default=None)
        return next(holds(), None) or (replace(move, reverted=latest.offer.new) if latest else move)

    def digest(self, spellings: Mapping[Location, str]) -> str:
        digests = {each.digest for each in self._releases([Wanted(at, tag, True) for at, tag in spellings.items()])}
        if len(digests) > 1:
            raise Unknown("its sources give different digests for one tag")
        return digests.pop()

    def _releases(self, wanted: Sequence[Wanted], ahead: Sequence[Wanted] = ()) -> list[Release]:
        if any(each not in self._details for each in wanted):
            raise Pending([each for each in (*wanted, *ahead) if each not in self._details])
        releases = []
        for each in wanted:
            if isinstance(release := self._details[each], Failure):
                raise Unknown(release.reason)
            releases.append(release)
        return releases

    def _by_refusal(self, move: Move, stand: Stand, version: Version, reverted: list[PastOffer]) -> Iterator[Hold]:
        pin = move.pin
        declined = [past for past in self._past[pin] if past.fate == "declined"]
        if self._declined:
            declined += [
                past for at in pin.locations for past in self._declined.get((str(at), self._rules.lane(pin)), ())
            ]
        for past in (*declined, *reverted):
            refused = parse_version(past.offer.new)
            if not refused or refused.major < version.major:
                continue
            declining = f"declined by closing pull request {past.number}; reopen it to undo that"
            crossing = version.major > stand.version.major
            if past.fate == "declined" and past.offer.major and crossing:
                yield Hold(f"version {refused.major} was {declining}")
            elif version.order <= refused.order and (crossing or refused.major == version.major):
                if past.fate == "merged":
                    yield Hold(f"{refused.text} was merged in pull request {past.number} and then reverted")
                else:
                    yield Hold(f"{refused.text} was {declining}")

    def _by_promotion(self, pin: Pin, version: Version) -> Iterator[Hold]:
        for name in self._rules.lane(pin):
            environment = self._rules.environments[name]
            if not environment.follows:
                continue
            track = self._history.tracks[pin.key, name]
            if isinstance(track, Failure):
                raise Unknown(track.reason)
            if isinstance(track, Untracked):
                yield Hold(f"{name} follows {environment.follows}, but {track.reason}")
            elif wait := _soaking(track, version, environment.soak, self._now):
                yield Hold(f"{name} follows {environment.follows}, {wait}")

    def _by_age(self, effective: Effective, move: Move, stand: Stand, versions: Sequence[Version]) -> Iterator[Hold]:
        if not (min_age := effective.settings.min_age):
            return
        for location, spelling in stand.spellings(versions[0]).items():
            seen = self._history.sightings.get((location, spelling), self._now)
            if seen + min_age <= self._now or (str(location), move.new) in self._proposed:
                continue
            ahead = [Wanted(location, stand.spellings(v)[location]) for v in versions[1:_DATES_AT_ONCE] if stand.has(v)]
            created = self._releases([Wanted(location, spelling)], ahead)[0].created
            dated = created is not None and _EARLIEST_PLAUSIBLE <= created <= seen
            ripe = (created if created and dated else seen) + min_age
            if ripe > self._now:
                basis = "" if dated else "; its age counts from our first sighting, which needs the state folder kept"
                yield Hold(
                    f"{move.new} is younger than the min_age of {effective.by['min_age']} until {_time(ripe)}{basis}"
                )

    def _by_timing(self, effective: Effective, move: Move) -> Iterator[Hold]:
        settings = effective.settings
        if settings.windows and (opens := _next_opening(settings.windows, settings.timezone, self._now)):
            yield Hold(f"it is outside the windows of {effective.by['windows']} until {_time(opens)}", True, True)
        if settings.approval and approval_id(move) not in self._history.approved:
            major = move.level == "major"
            if not any(past.fate == "open" and past.offer.major == major for past in self._past[move.pin]):
                yield Hold(
                    f"{effective.by['approval']} holds {move.new} until it is approved on the dashboard",
                    True,
                    awaits=move,
                )


def _by_rule(effective: Effective, move: Move, version: Version) -> Iterator[Hold]:
    settings, by = effective
    if settings.ignore:
        yield Hold(f"{move.new} is ignored by {by['ignore']}")
    if settings.level and LEVELS.index(move.level) > LEVELS.index(settings.level):
        yield Hold(f"{move.new} is a {move.level} update, and {by['level']} allows only {settings.level}")
    if settings.allowed and (allowed := parse_range(settings.allowed)):
        # Whether prereleases count is for `prereleases` to say.
        release = parse_version("{}.{}.{}".format(*version.numbers)) or version
        if not allowed.admits(version) and not allowed.admits(release):
            yield Hold(f"{move.new} is outside {settings.allowed}, which {by['allowed']} allows")


def _soaking(track: Track, version: Version, soak: timedelta, now: datetime) -> str | None:
    """What keeps a version from being promoted."""
    times = [
        landing.time
        for landing in track.landings
        if (landed := parse_version(landing.version)) and landed.order == version.order
    ]
    standing = parse_version(track.version)
    if standing and standing.order < version.order:
        latest = [landing.time for landing in track.landings if landing.version == track.version]
        until = min(latest) + soak if latest else now
        return f"which is at {track.version}" + (f"; that soaks until {_time(until)}" if until > now else "")
    if not times:
        return f"where {version.text} never landed"
    return f"where {version.text} soaks until {_time(min(times) + soak)}" if soak and min(times) + soak > now else None


def _next_opening(windows: Sequence[str], zone: str | None, now: datetime) -> datetime | None:
    """None while a window is open. Each is a cron expression for the minutes that it covers."""
    from zoneinfo import ZoneInfo

    from cronsim import CronSim

    minute = now.replace(second=0, microsecond=0)
    before = (minute - timedelta(seconds=1)).astimezone(ZoneInfo(zone or "UTC"))
    opens = min(next(CronSim(window, before)).astimezone(UTC) for window in windows)
    return opens if opens > minute else None


def _is_below(version: Version, text: str) -> bool:
    other = parse_version(text)
    return other is not None and version.order < other.order


def _time(time: datetime) -> str:
    return f"{time.astimezone(UTC):%Y-%m-%d %H:%M} UTC"
