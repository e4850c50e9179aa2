import threading
from datetime import UTC, datetime

import pytest

from updatebot.service import scheduler


class Clock:
    """Stands in for the class `datetime`, of which only `now` is used. It starts on a Monday, at 05:00 UTC."""

    def __init__(self):
        self.set("05:00")

    def set(self, time, day=5):
        self._now = datetime.fromisoformat(f"2026-01-{day:02}T{time}").replace(tzinfo=UTC)

    def now(self, zone):
        return self._now.astimezone(zone)


@pytest.fixture
def clock(monkeypatch):
    clock = Clock()
    for module in ("updatebot.service.scheduler", "apscheduler.schedulers.base", "apscheduler.triggers.date"):
        monkeypatch.setattr(f"{module}.datetime", clock)
    monkeypatch.setattr(scheduler, "_CLOCK_CHECK_SECONDS", 0.01)
    return clock


@pytest.fixture
def in_background():
    """Serve in a thread until the test ends."""
    started = []

    def start(scheduler, stopping):
        thread = threading.Thread(target=scheduler.serve, daemon=True)
        thread.start()
        started.append((thread, stopping))
        return thread

    yield start
    for thread, stopping in started:
        stopping.set()
        thread.join(30)
        assert not thread.is_alive()
