"""What holds a version back: rules, earlier pull requests, promotion, release age, time windows and approvals.

Each hold is judged by itself, for one pin and one version. None hides or lifts another.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

from cronsim import CronSim

from updatebot.config.matching import among
from updatebot.config.rules import Effective, Rules
from updatebot.model.history import History
from updatebot.model.holds import Hold, HoldCode
from updatebot.model.moves import Move
from updatebot.model.packages import Details, DetailsQuery, VersionDetails
from updatebot.model.pins import Pin
from updatebot.plan.candidates import Candidate
from updatebot.plan.details import require
from updatebot.plan.past import PastOffers
from updatebot.plan.promotion import Promotions
from updatebot.versioning.version import Version, exceeds

_EARLIEST_PLAUSIBLE = datetime(2016, 1, 1, tzinfo=UTC)  # Before Helm had charts; such a date is a zero value.


class Holds:
    def __init__(self, pins: Sequence[Pin], details: Details, rules: Rules, history: History, now: datetime) -> None:
        self.past = PastOffers(pins, rules, history)
        self._promotions = Promotions(rules, history.tracks, now)
        self._details = details
        self._sightings = history.sightings
        self._now = now

    def on(self, candidate: Candidate) -> list[Hold]:
        """All but its age, which may cost a look-up."""
        holds = [hold for effective in candidate.applying for hold in _by_rule(effective, candidate)]
        holds += self.past.refusals(candidate)
        if not candidate.is_rewrite or candidate.digest:
            holds += self._promotions.holds(candidate)
        for effective in candidate.applying:
            holds += self._by_waiting(effective, candidate)
        return holds

    def by_age(self, candidate: Candidate, ahead: Sequence[Version], *, look_up: bool) -> Iterator[Hold]:
        """Without `look_up`, only by the dates at hand. With it, those of the versions `ahead` are asked for too."""
        current = candidate.current
        if (candidate.is_rewrite and not candidate.digest) or not current.has(candidate.version):
            return
        ahead = ahead if candidate.pin.type == "chart" else ()  # Each would cost pulls.
        for effective in candidate.applying:
            min_age = effective.settings.min_age
            if not min_age or self.past.has_passed(candidate, min_age):
                continue
            for package, tag in current.spellings(candidate.version).items():
                spelling = candidate.digest or tag
                query = DetailsQuery(package, spelling)
                seen = self._sightings.get((package, spelling), self._now)
                is_at_hand = isinstance(self._details.get(query), VersionDetails)
                if seen + min_age <= self._now or not (look_up or is_at_hand):
                    continue
                likely = (
                    DetailsQuery(package, current.spellings(each)[package]) for each in ahead if current.has(each)
                )
                (details,) = require(self._details, [query], likely)
                rule = effective.by["min_age"]
                if not details.created or not _EARLIEST_PLAUSIBLE <= details.created <= seen:
                    yield Hold.of(HoldCode.YOUNG_BY_SIGHTING, version=candidate.new, rule=rule, until=seen + min_age)
                elif details.created + min_age > self._now:
                    yield Hold.of(HoldCode.YOUNG, version=candidate.new, rule=rule, until=details.created + min_age)

    def with_past(self, move: Move, candidate: Candidate) -> Move:
        """The move, with what it has passed and what went before it."""
        latest = max(self.past.reverted(candidate.current), key=lambda past: past.number, default=None)
        ages = (each.settings.min_age for each in candidate.applying)
        needs_approval = any(each.settings.approval for each in candidate.applying)
        return replace(
            move,
            reverted=latest.offer.new if latest else "",
            approved=needs_approval and self.past.is_approved(candidate),
            min_age=max((int(age.total_seconds()) for age in ages if age), default=0),
            promotions=tuple(self._promotions.passed_by(candidate)),
        )

    def _by_waiting(self, effective: Effective, candidate: Candidate) -> Iterator[Hold]:
        settings, by = effective.settings, effective.by
        if settings.windows and (opens := _next_opening(settings.windows, settings.timezone, self._now)):
            yield Hold.of(HoldCode.OUTSIDE_WINDOW, version=candidate.new, rule=by["windows"], until=opens)
        if settings.approval and not self.past.is_approved(candidate):
            yield Hold.of(HoldCode.NEEDS_APPROVAL, version=candidate.new, rule=by["approval"])


def _by_rule(effective: Effective, candidate: Candidate) -> Iterator[Hold]:
    settings, by = effective.settings, effective.by
    new = candidate.new
    if settings.ignore:
        yield Hold.of(HoldCode.IGNORED, version=new, rule=by["ignore"])
    if settings.level and exceeds(candidate.level, settings.level):
        yield Hold.of(HoldCode.LEVEL, version=new, level=candidate.level, rule=by["level"], allowed=settings.level)
    if settings.allowed and not among(settings.allowed, candidate.version):
        yield Hold.of(HoldCode.NOT_ALLOWED, version=new, allowed=settings.allowed, rule=by["allowed"])
    if settings.one_at_a_time in ("minor", "major"):
        width = 2 if settings.one_at_a_time == "minor" else 1
        following = candidate.next_line(width)
        if candidate.version.numbers[:width] > following:
            line = ".".join(map(str, following))
            yield Hold.of(
                HoldCode.ONE_AT_A_TIME, rule=by["one_at_a_time"], level=settings.one_at_a_time, line=line, version=new
            )


def _next_opening(windows: Sequence[str], zone: str | None, now: datetime) -> datetime | None:
    """None while a window is open. Each is a cron expression for the minutes that it covers."""
    minute = now.replace(second=0, microsecond=0)
    before = (minute - timedelta(seconds=1)).astimezone(ZoneInfo(zone or "UTC"))
    opens = min(next(CronSim(window, before)).astimezone(UTC) for window in windows)
    return opens if opens > minute else None
