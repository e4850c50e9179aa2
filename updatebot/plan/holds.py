"""What holds a version back: rules, earlier pull requests, promotion, release age, time windows and approvals.

Each hold is judged by itself, for one pin and one version. None hides or lifts another.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta

from updatebot.config.matching import among
from updatebot.config.rules import Effective, Rules
from updatebot.history import History, PastOffer, PinFinder, Track, Untracked, approval_id
from updatebot.model import Details, Failure, Hold, Location, Move, Pin, Promotion, Release, Wanted
from updatebot.plan.candidates import Candidate
from updatebot.versions import LEVELS, Version, parse_version
from updatebot.wording import utc

_EARLIEST_PLAUSIBLE = datetime(2016, 1, 1, tzinfo=UTC)  # Before Helm had charts; such a date is a zero value.
_BY_SIGHTING = "its age counts from our first sighting, which needs the state folder kept"


class Unknown(Exception):
    """A look-up that the decision needs has failed."""


class Pending(Exception):
    """The decision needs details that have not been fetched yet."""

    def __init__(self, wanted: Sequence[Wanted]) -> None:
        self.wanted = wanted


class Holds:
    def __init__(self, pins: Sequence[Pin], details: Details, rules: Rules, history: History, now: datetime) -> None:
        self._details, self._rules, self._history, self._now = details, rules, history, now
        self._past: dict[Pin, list[PastOffer]] = defaultdict(list)
        self._declined: dict[tuple[str, tuple[str, ...]], list[PastOffer]] = defaultdict(list)
        finder = PinFinder(pins if history.offers else ())
        for past in history.offers:
            for pin in finder.find(past.offer):
                if pin.key == past.offer.key or past.offer.lane in self._lanes(pin):
                    self._past[pin].append(past)
            for location in past.offer.locations if past.fate == "declined" else ():
                self._declined[location, past.offer.lane].append(past)

    def _lanes(self, pin: Pin) -> set[tuple[str, ...]]:
        return {self._rules.lane(pin), self._rules.direct_lane(pin)}

    def on(self, candidate: Candidate) -> list[Hold]:
        """All but its age, which may cost a look-up."""
        holds = [hold for effective in candidate.applying for hold in _by_rule(effective, candidate)]
        holds += self._by_refusal(candidate)
        if not candidate.is_rewrite:
            holds += self._by_promotion(candidate)
        return holds + [hold for effective in candidate.applying for hold in self._by_waiting(effective, candidate)]

    def by_age(self, candidate: Candidate, ahead: Sequence[Version], look_up: bool) -> Iterator[Hold]:
        """Without `look_up`, only by the dates at hand. With it, those of the versions `ahead` are asked for too."""
        stand = candidate.stand
        if candidate.is_rewrite or not stand.has(candidate.version):
            return
        for settings, by in candidate.applying:
            if not settings.min_age or self._has_passed(candidate, settings.min_age):
                continue
            for location, spelling in stand.spellings(candidate.version).items():
                wanted = Wanted(location, spelling)
                seen = self._history.sightings.get((location, spelling), self._now)
                is_at_hand = isinstance(self._details.get(wanted), Release)
                if seen + settings.min_age <= self._now or not (look_up or is_at_hand):
                    continue
                more = (Wanted(location, stand.spellings(each)[location]) for each in ahead if stand.has(each))
                created = self._releases([wanted], more)[0].created
                dated = created is not None and _EARLIEST_PLAUSIBLE <= created <= seen
                ripe = (created if created and dated else seen) + settings.min_age
                if ripe > self._now:
                    reason = f"{candidate.new} is younger than the min_age of {by['min_age']} until {utc(ripe)}"
                    yield Hold("age", reason if dated else f"{reason}; {_BY_SIGHTING}")

    def with_past(self, move: Move, candidate: Candidate) -> Move:
        """The move, with what it has passed and what went before it."""
        latest = max(self._reverted(candidate), key=lambda past: past.number, default=None)
        ages = (each.settings.min_age for each in candidate.applying)
        return replace(
            move,
            reverted=latest.offer.new if latest else "",
            approved=any(each.settings.approval for each in candidate.applying) and self.is_approved(candidate),
            min_age=max((int(age.total_seconds()) for age in ages if age), default=0),
            promotions=tuple(
                promotion
                for _, leader, track in self._tracks(move.pin)
                if isinstance(track, Track) and (promotion := _promotion(leader, track, candidate.version))
            ),
        )

    def open_offers(self, pin: Pin) -> list[PastOffer]:
        return [past for past in self._past[pin] if past.fate == "open"]

    def is_approved(self, candidate: Candidate) -> bool:
        """A tick approves one version of one pin. Its pull request then carries the approval."""
        pin = candidate.stand.pin
        return approval_id(pin, candidate.new) in self._history.approved or any(
            past.offer.new == candidate.new and past.offer.approved is not False for past in self.open_offers(pin)
        )

    def digest(self, spellings: Mapping[Location, str]) -> str:
        digests = {each.digest for each in self._releases([Wanted(at, tag, True) for at, tag in spellings.items()])}
        if len(digests) > 1:
            raise Unknown("its sources give different digests for one tag")
        return digests.pop()

    def _releases(self, wanted: Sequence[Wanted], ahead: Iterable[Wanted] = ()) -> list[Release]:
        if any(each not in self._details for each in wanted):
            raise Pending([each for each in (*wanted, *ahead) if each not in self._details])
        releases = []
        for each in wanted:
            if isinstance(release := self._details[each], Failure):
                raise Unknown(release.reason)
            releases.append(release)
        return releases

    def _has_passed(self, candidate: Candidate, min_age: timedelta) -> bool:
        """Dates get reset and sightings get lost, so a pull request remembers the age that its version had reached."""
        offers = (past.offer for past in self._past[candidate.stand.pin] if past.offer.new == candidate.new)
        return any(offer.min_age is None or offer.min_age >= min_age.total_seconds() for offer in offers)

    def _reverted(self, candidate: Candidate) -> list[PastOffer]:
        merged = (past for past in self._past[candidate.stand.pin] if past.fate == "merged")
        standing = candidate.stand.version.order
        return [past for past in merged if (version := parse_version(past.offer.new)) and standing < version.order]

    def _by_refusal(self, candidate: Candidate) -> Iterator[Hold]:
        pin, standing, version = candidate.stand.pin, candidate.stand.version, candidate.version
        declined = [past for past in self._past[pin] if past.fate == "declined"]
        if self._declined:
            keys = sorted((str(at), lane) for at in pin.locations for lane in self._lanes(pin))
            declined += [past for key in keys for past in self._declined.get(key, ())]
        for past in dict.fromkeys((*declined, *self._reverted(candidate))):
            refused = parse_version(past.offer.new)
            if not refused or refused.major < version.major:
                continue
            declining = f"declined by closing pull request {past.number}; reopen it to undo that"
            if past.fate == "declined" and past.offer.major and version.major > standing.major:
                yield Hold("refusal", f"version {refused.major} was {declining}", past.number)
            elif _covers(refused, version, standing):
                reverting = f"merged in pull request {past.number} and then reverted"
                how = reverting if past.fate == "merged" else declining
                yield Hold("refusal", f"{refused.text} was {how}", past.number)

    def _tracks(self, pin: Pin) -> Iterator[tuple[str, str, Track | Untracked | Failure]]:
        """For each of a pin's environments that follows another: its name, the other's, and what ran there."""
        for name in self._rules.lane(pin):
            if leader := self._rules.environments[name].follows:
                yield name, leader, self._history.tracks[pin.key, name]

    def _by_promotion(self, candidate: Candidate) -> Iterator[Hold]:
        for name, leader, track in self._tracks(candidate.stand.pin):
            if isinstance(track, Failure):
                yield Hold("unknown", track.reason)
            elif isinstance(track, Untracked):
                yield Hold("promotion", f"{name} follows {leader}, but {track.reason}")
            elif wait := _soaking(leader, track, candidate.version, self._rules.environments[name].soak, self._now):
                yield Hold("promotion", f"{name} follows {leader}, {wait}")

    def _by_waiting(self, effective: Effective, candidate: Candidate) -> Iterator[Hold]:
        settings, by = effective
        if settings.windows and (opens := _next_opening(settings.windows, settings.timezone, self._now)):
            yield Hold("window", f"{candidate.new} is outside the windows of {by['windows']} until {utc(opens)}")
        if settings.approval and not self.is_approved(candidate):
            yield Hold("approval", f"{by['approval']} holds {candidate.new} until it is approved on the dashboard")


def _by_rule(effective: Effective, candidate: Candidate) -> Iterator[Hold]:
    settings, by = effective
    new, level = candidate.new, candidate.level
    if settings.ignore:
        yield Hold("rule", f"{new} is ignored by {by['ignore']}")
    if settings.level and LEVELS.index(level) > LEVELS.index(settings.level):
        yield Hold("rule", f"{new} is a {level} update, and {by['level']} allows only {settings.level}")
    if settings.allowed and not among(settings.allowed, candidate.version):
        yield Hold("rule", f"{new} is outside {settings.allowed}, which {by['allowed']} allows")
    if (step := settings.one_at_a_time) in ("minor", "major"):
        width = 2 if step == "minor" else 1
        if candidate.version.numbers[:width] > (following := candidate.next_line(width)):
            line = ".".join(map(str, following))
            yield Hold("rule", f"{by['one_at_a_time']} goes one {step} at a time, and {line}.x comes before {new}")


def _covers(refused: Version, version: Version, standing: Version) -> bool:
    """A refusal covers the versions on the way to it, but not those of a smaller step than it was itself."""
    if version.order > refused.order:
        return False
    if version.major == standing.major and refused.major != standing.major:
        return False
    return version.numbers[:2] != standing.numbers[:2] or refused.numbers[:2] == standing.numbers[:2]


def _promotion(leader: str, track: Track, version: Version) -> Promotion | None:
    """None if the version never landed there, or if the environment has since gone below it."""
    found, replaced = None, None
    for landing in track.landings:
        landed = parse_version(landing.version)
        if not landed or landed.order < version.order:
            break
        if landed.order == version.order:
            found = Promotion(leader, landing.version, landing.time, found.until if found else replaced)
        replaced = landing.time
    return found


def _soaking(leader: str, track: Track, version: Version, soak: timedelta, now: datetime) -> str | None:
    """What keeps a version from being promoted."""
    standing = parse_version(track.version)
    if standing and standing.order < version.order:
        running = _promotion(leader, track, standing)
        until = running.since + soak if running else now
        return f"which is at {track.version}" + (f"; that soaks until {utc(until)}" if until > now else "")
    promotion = _promotion(leader, track, version)
    if not promotion:
        return f"where {version.text} never landed, or was reverted"
    until = promotion.since + soak
    return f"where {version.text} soaks until {utc(until)}" if soak and until > now else None


def _next_opening(windows: Sequence[str], zone: str | None, now: datetime) -> datetime | None:
    """None while a window is open. Each is a cron expression for the minutes that it covers."""
    from zoneinfo import ZoneInfo

    from cronsim import CronSim

    minute = now.replace(second=0, microsecond=0)
    before = (minute - timedelta(seconds=1)).astimezone(ZoneInfo(zone or "UTC"))
    opens = min(next(CronSim(window, before)).astimezone(UTC) for window in windows)
    return opens if opens > minute else None
