from datetime import datetime

import pytest

from updatebot.service.cron import CronSimTrigger


@pytest.mark.parametrize(
    ("cron", "after", "expected"),
    [
        ("0 6 * * 1-5", "2026-01-09T07:00Z", "2026-01-12T05:00Z"),  # From a Friday to Monday.
        ("0 6 * * 7", "2026-01-09T07:00Z", "2026-01-11T05:00Z"),
        ("0 9 13 * fri", "2026-01-01T00:00Z", "2026-01-02T08:00Z"),  # Either day will do.
        ("30 2 * * *", "2026-03-28T12:00Z", "2026-03-29T01:00Z"),  # Spring has no 02:30.
        ("30 2 * * *", "2026-10-25T00:30Z", "2026-10-26T01:30Z"),  # Autumn has two.
        ("30 2 * * *", "2026-10-25T01:10Z", "2026-10-26T01:30Z"),
    ],
)
def test_the_schedule_has_crons_meaning(cron, after, expected):
    trigger = CronSimTrigger(cron, "Europe/Paris")
    assert trigger.get_next_fire_time(None, datetime.fromisoformat(after)) == datetime.fromisoformat(expected)
