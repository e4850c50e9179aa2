"""Cron expressions for APScheduler."""

from __future__ import annotations

from datetime import UTC, datetime
from zoneinfo import ZoneInfo

from apscheduler.triggers.base import BaseTrigger
from cronsim import CronSim


class CronSimTrigger(BaseTrigger):  # type: ignore[misc]
    """Fires when cron would.

    APScheduler's own cron trigger does not: it counts weekdays from Monday, needs both the day of the month and the
    weekday to match, and fires twice in the hour that autumn repeats.
    """

    def __init__(self, expression: str, zone: str) -> None:
        self._expression = expression
        self._zone = ZoneInfo(zone)

    def next_after(self, moment: datetime) -> datetime:
        times = (time.astimezone(UTC) for time in CronSim(self._expression, moment.astimezone(self._zone)))
        # In the hour that autumn repeats, the next time on the clock can be one that has passed.
        return next(time for time in times if time > moment)

    def get_next_fire_time(self, previous_fire_time: datetime | None, now: datetime) -> datetime:
        return self.next_after(now)
