"""When runs and reminders happen. One worker does them all, so they cannot overlap."""

from __future__ import annotations

import contextlib
import logging
import threading
from collections.abc import Callable
from datetime import UTC, datetime

from apscheduler.executors.pool import ThreadPoolExecutor
from apscheduler.jobstores.base import JobLookupError
from apscheduler.schedulers.background import BackgroundScheduler

from updatebot.config.operator import Schedule
from updatebot.service.cron import CronSimTrigger

log = logging.getLogger(__name__)

# Jobs that are due at the same time start in the order of their ids, and a reminder should see what the run did.
_SCHEDULED_RUN = "1-scheduled-run"
_REQUESTED_RUN = "2-requested-run"
_REMINDER = "3-reminder"

_ONE_RUNNING_AND_ONE_WAITING = 2
_CLOCK_CHECK_SECONDS = 1.0


class Scheduler:
    """A scheduled time that passes during a run is skipped. A request or a reminder that comes then waits for it."""

    def __init__(
        self, schedule: Schedule, stopping: threading.Event, *, run: Callable[[], None], remind: Callable[[], None]
    ) -> None:
        self._schedule = schedule
        self._stopping = stopping
        self._run = run
        self._remind = remind
        self._requested = threading.Event()
        self._last_run = datetime.now(UTC)
        self._last_reminder = datetime.now(UTC)
        self._next_run: datetime | None = None
        self._worker = ThreadPoolExecutor(max_workers=1)
        self._jobs = BackgroundScheduler(
            timezone=UTC,  # Otherwise it asks for the machine's zone, and fails on one that it does not know.
            executors={"default": self._worker},
            job_defaults={"misfire_grace_time": None},  # Otherwise a job that waits a second for the worker is dropped.
        )

    def serve(self) -> None:
        """Return once `stopping` is set and the work in hand has ended."""
        self._follow_schedule()
        self._jobs.start()
        if self._requested.is_set():  # APScheduler can lose a job that is added while it starts.
            self._queue_run()
        while not self._stopping.wait(_CLOCK_CHECK_SECONDS):
            self._jobs.wakeup()  # Its own sleep does not notice that the clock was set, or the machine suspended.
        self._shut_down()

    def request_run(self) -> None:
        """All the requests that come before a run starts are answered by that run."""
        self._requested.set()
        self._queue_run()

    def change_schedule(self, schedule: Schedule) -> None:
        """Call it from a run or a reminder. It applies when that ends."""
        if not self._schedule.remind:
            self._last_reminder = datetime.now(UTC)  # A new reminder has nothing to catch up on.
        self._schedule = schedule

    def _queue_run(self) -> None:
        self._jobs.add_job(
            self._run_if_due, id=_REQUESTED_RUN, replace_existing=True, max_instances=_ONE_RUNNING_AND_ONE_WAITING
        )

    def _follow_schedule(self) -> None:
        if not self._stopping.is_set():
            self._schedule_run()
            self._schedule_reminder()

    def _schedule_run(self) -> None:
        trigger = CronSimTrigger(self._schedule.cron, self._schedule.timezone)
        next_run = trigger.next_after(self._last_run)
        if next_run != self._next_run:
            log.info("The next run is at %s", next_run.isoformat())
        self._next_run = next_run
        self._jobs.add_job(
            self._run_if_due,
            trigger,
            id=_SCHEDULED_RUN,
            replace_existing=True,
            max_instances=_ONE_RUNNING_AND_ONE_WAITING,
            next_run_time=next_run,
        )

    def _schedule_reminder(self) -> None:
        if not self._schedule.remind:
            with contextlib.suppress(JobLookupError):
                self._jobs.remove_job(_REMINDER)
            return
        trigger = CronSimTrigger(self._schedule.remind, self._schedule.timezone)
        self._jobs.add_job(
            self._send_reminder,
            trigger,
            id=_REMINDER,
            replace_existing=True,
            max_instances=1,
            next_run_time=trigger.next_after(self._last_reminder),
        )

    def _run_if_due(self) -> None:
        """While this job waited for the worker, another run may have answered its request or covered its time."""
        is_time = self._next_run is not None and self._next_run <= datetime.now(UTC)
        if self._stopping.is_set() or not (is_time or self._requested.is_set()):
            return
        self._requested.clear()
        self._run()
        self._last_run = datetime.now(UTC)
        self._follow_schedule()

    def _send_reminder(self) -> None:
        if self._stopping.is_set():
            return
        self._remind()
        self._last_reminder = datetime.now(UTC)
        self._follow_schedule()

    def _shut_down(self) -> None:
        # APScheduler's `shutdown` must come last. It waits for the worker with a lock that `add_job` needs, and it
        # crashes the thread that hands out jobs if that is in the middle of one.
        self._jobs.pause()
        self._jobs.remove_all_jobs()
        self._worker.shutdown(wait=True)
        self._jobs.shutdown()
