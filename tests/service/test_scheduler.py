"""The real APScheduler, with a clock that the tests set and work that they can hold up."""

import logging
import threading
from datetime import UTC

import pytest

from tests.lab.tools import eventually
from updatebot.config.operator import Schedule
from updatebot.service.scheduler import Scheduler

AT_SIX = "0 6 * * *"
AT_NINE = "0 9 * * *"
NEVER = "0 0 29 2 *"


class Recorder:
    """A scheduler whose work only notes when it started. Like the service, it first reads `schedule` again."""

    def __init__(self, clock, schedule):
        self.clock = clock
        self.schedule = schedule
        self.started = []
        self.may_end = threading.Event()
        self.may_end.set()
        self.stopping = threading.Event()
        self.scheduler = Scheduler(
            schedule, self.stopping, run=lambda: self._work("run"), remind=lambda: self._work("reminder")
        )

    def _work(self, name):
        self.scheduler.change_schedule(self.schedule)
        self.started.append(f"{name} {self.clock.now(UTC):%H:%M}")
        self.may_end.wait(60)

    def _wait_until_all_is_handed_to_the_worker(self):
        jobs = self.scheduler._jobs
        eventually(lambda: jobs.running and all(job.next_run_time > self.clock.now(UTC) for job in jobs.get_jobs()))

    def settle(self):
        """Wait until all that is due has been done or dropped."""
        for _ in range(2):  # Work that changes the schedule can make more work due.
            self._wait_until_all_is_handed_to_the_worker()
            if self.may_end.is_set():
                self.scheduler._worker._pool.submit(lambda: None).result(30)

    def go_to(self, time, day=5):
        self.clock.set(time, day)
        self.settle()

    def request(self):
        self.scheduler.request_run()
        self.settle()

    def hold_work_that_starts_at(self, time):
        self.may_end.clear()
        self.go_to(time)
        eventually(lambda: self.started)

    def hold_a_requested_run(self):
        self.may_end.clear()
        self.request()
        eventually(lambda: self.started)

    def release(self):
        self.may_end.set()
        self.settle()


@pytest.fixture
def start(clock, in_background, caplog):
    caplog.set_level(logging.INFO, "updatebot")

    def start(**schedule):
        recorder = Recorder(clock, Schedule(**schedule))
        recorder.thread = in_background(recorder.scheduler, recorder.stopping)
        recorder.settle()
        return recorder

    return start


def announced(caplog):
    prefix = "The next run is at "
    return [message.removeprefix(prefix) for message in caplog.messages if message.startswith(prefix)]


def test_runs_and_reminders_keep_their_own_schedules(start):
    work = start(cron=AT_SIX, remind=AT_NINE)
    for day in (5, 6):
        for time in ("05:59", "06:00", "08:59", "09:00"):
            work.go_to(time, day)
    assert work.started == ["run 06:00", "reminder 09:00"] * 2


def test_the_next_run_is_logged_whenever_it_changes(start, caplog):
    work = start(cron=AT_SIX)
    work.request()
    work.go_to("06:00")
    assert announced(caplog) == ["2026-01-05T06:00:00+00:00", "2026-01-06T06:00:00+00:00"]


def test_times_that_were_slept_through_give_one_run(start):
    work = start(cron="0 * * * *")
    work.go_to("11:30")
    assert work.started == ["run 11:30"]


def test_a_time_that_passes_during_a_scheduled_run_is_skipped(start):
    work = start(cron="0 * * * *")
    work.hold_work_that_starts_at("06:00")
    work.go_to("07:30")
    work.release()
    work.go_to("08:00")
    assert work.started == ["run 06:00", "run 08:00"]


def test_a_time_that_passes_during_a_requested_run_is_skipped(start):
    work = start(cron="0 * * * *")
    work.hold_a_requested_run()
    work.go_to("06:30")
    work.release()
    work.go_to("07:00")
    assert work.started == ["run 05:00", "run 07:00"]


def test_reminders_that_fall_due_during_a_run_give_one_after_it(start):
    work = start(cron=AT_SIX, remind="0 7,8 * * *")
    work.hold_work_that_starts_at("06:00")
    for time in ("07:00", "08:00", "08:30"):
        work.go_to(time)
    work.release()
    assert work.started == ["run 06:00", "reminder 08:30"]


def test_a_run_goes_before_a_reminder_that_is_due_with_it(start):
    work = start(cron=AT_SIX, remind=AT_SIX)
    work.go_to("06:00")
    assert work.started == ["run 06:00", "reminder 06:00"]


@pytest.mark.parametrize("requests", [0, 1])
def test_a_run_that_falls_due_during_a_reminder_follows_it_once(start, requests):
    work = start(cron=AT_NINE, remind=AT_SIX)
    work.hold_work_that_starts_at("06:00")
    for _ in range(requests):
        work.request()
    work.go_to("09:00")
    work.go_to("09:30")
    work.release()
    assert work.started == ["reminder 06:00", "run 09:30"]


@pytest.mark.parametrize("requests", [1, 20])
@pytest.mark.parametrize("first_run", ["scheduled", "requested"])
def test_requests_during_a_run_give_one_more(start, first_run, requests):
    work = start(cron=AT_SIX)
    if first_run == "scheduled":
        work.hold_work_that_starts_at("06:00")
    else:
        work.hold_a_requested_run()
    for _ in range(requests):
        work.request()
    work.go_to("06:30")
    work.release()
    assert work.started[1:] == ["run 06:30"]


def test_a_request_from_before_the_start_gives_one_run(clock, in_background):
    work = Recorder(clock, Schedule(cron=NEVER))
    work.scheduler.request_run()
    in_background(work.scheduler, work.stopping)
    work.settle()
    assert work.started == ["run 05:00"]


@pytest.mark.parametrize(
    ("changed", "expected"),
    [
        (Schedule(cron="0 7 * * *", remind=AT_NINE), ["run 07:00", "reminder 09:00"]),
        (Schedule(cron=AT_SIX, remind=AT_NINE, timezone="Atlantic/Azores"), ["run 07:00", "reminder 10:00"]),
        (Schedule(cron=AT_SIX, remind="0 8 * * *"), ["run 06:00", "reminder 08:00"]),
        (Schedule(cron=AT_SIX), ["run 06:00"]),
    ],
    ids=["cron", "time zone", "remind changed", "remind removed"],
)
def test_a_changed_schedule_applies_once_a_run_has_read_it(start, changed, expected):
    work = start(cron=AT_SIX, remind=AT_NINE)
    work.schedule = changed
    work.request()
    for time in ("06:00", "07:00", "08:00", "09:00", "10:00"):
        work.go_to(time)
    assert work.started == ["run 05:00", *expected]


def test_a_changed_schedule_applies_once_a_reminder_has_read_it(start):
    work = start(cron=NEVER, remind=AT_SIX)
    work.schedule = Schedule(cron=AT_NINE, remind=AT_SIX)
    work.go_to("06:00")
    work.go_to("09:00")
    assert work.started == ["reminder 06:00", "run 09:00"]


def test_an_added_reminder_starts_with_its_next_time(start):
    work = start(cron=AT_SIX)
    work.schedule = Schedule(cron=AT_SIX, remind="30 5,9 * * *")
    work.go_to("06:00")
    work.go_to("09:30")
    assert work.started == ["run 06:00", "reminder 09:30"]


def test_stopping_waits_for_the_run_and_drops_the_work_behind_it(start):
    work = start(cron=AT_SIX, remind=AT_NINE)
    work.hold_work_that_starts_at("06:00")
    work.request()
    work.go_to("09:00")
    work.stopping.set()
    eventually(lambda: not work.scheduler._jobs.get_jobs())
    assert work.thread.is_alive()

    work.may_end.set()
    eventually(lambda: not work.thread.is_alive())
    assert work.started == ["run 06:00"]
