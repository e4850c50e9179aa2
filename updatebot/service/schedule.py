"""When a cron expression next fires. cronsim has cron's own meaning of weekdays and of clock changes."""

from __future__ import annotations

from datetime import UTC, datetime
from zoneinfo import ZoneInfo

from cronsim import CronSim


def next_time(cron: str, zone: str, after: datetime) -> datetime:
    times = (time.astimezone(UTC) for time in CronSim(cron, after.astimezone(ZoneInfo(zone))))
    # In the hour that autumn repeats, the next time on the clock can be one that has passed.
    return next(time for time in times if time > after)
