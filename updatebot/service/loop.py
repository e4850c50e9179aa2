"""The service's one loop. All work happens in it, so runs cannot overlap."""

from __future__ import annotations

import gc
import logging
import threading
import time
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path

from updatebot import fleet, job, notify
from updatebot.config.load import load_config
from updatebot.config.operator import Config
from updatebot.errors import ConfigError, UpdatebotError
from updatebot.report.rows import Row, rows_of
from updatebot.service.metrics import Metrics
from updatebot.service.schedule import next_time
from updatebot.session import Session

log = logging.getLogger(__name__)

_MARGIN_SECONDS = 300  # On top of one repository's timeout, before runs count as stalled.
_TICK_SECONDS = 0.25


class Service:
    def __init__(self, path: Path, config: Config, clock: Callable[[], datetime] = lambda: datetime.now(UTC)) -> None:
        self._path, self.config, self._clock = path, config, clock
        self.stopping, self.requested = threading.Event(), threading.Event()
        self.metrics = Metrics()
        self.rows: list[Row] = []
        self.errors: list[str] = []
        self.last_run: datetime | None = None
        self._alive = time.monotonic()

    @property
    def is_stalled(self) -> bool:
        return time.monotonic() - self._alive > self.config.repository_timeout.total_seconds() + _MARGIN_SECONDS

    def serve(self) -> None:
        """Until `stopping` is set. A time that passes during a run is skipped; a request that comes then is kept."""
        last_run = last_reminder = self._clock()
        announced = None
        while not self.stopping.is_set():
            self._beat()
            schedule, now = self.config.schedule, self._clock()
            if (due := next_time(schedule.cron, schedule.timezone, last_run)) != announced:
                log.info("The next run is at %s", (announced := due).isoformat())
            if self.requested.is_set() or now >= due:
                self.requested.clear()
                self._guarded(self._run)
                last_run = self._clock()
            if schedule.remind and self._clock() >= next_time(schedule.remind, schedule.timezone, last_reminder):
                self._guarded(self._remind)
                last_reminder = self._clock()
            elif not schedule.remind:
                last_reminder = now
            self.requested.wait(_TICK_SECONDS)

    def _beat(self, *_: int) -> None:
        self._alive = time.monotonic()

    def _guarded(self, work: Callable[[Session], None]) -> None:
        if self.stopping.is_set():
            return
        self._reload()
        try:
            with Session(self.config, self.stopping, config_path=self._path) as session:
                work(session)
        except Exception as error:  # The service outlives any one run.
            log.error(
                "The run failed: %s",
                error,
                exc_info=not isinstance(error, UpdatebotError) and log.isEnabledFor(logging.DEBUG),
            )
            self.metrics.runs.labels("failure").inc()
        gc.collect()  # The command line makes that rare, and we now wait for hours.

    def _reload(self) -> None:
        try:
            config = load_config(self._path)
            config.check_secrets()
            config.trigger_secret()
        except ConfigError as error:
            log.error("Keeping the last good configuration: %s", error)
            self.metrics.config_valid.set(0)
        else:
            self.config = config
            self.metrics.config_valid.set(1)

    def _run(self, session: Session) -> None:
        started = time.monotonic()
        reports = fleet.for_each(session, job.run, progress=self._beat)
        undelivered = notify.announce(reports, session.config, session.state)
        for report in reports:
            for result in report.results:
                if result.action != "unchanged":
                    log.info("%s: %s: %s %s", report.name, result.action, result.title, result.url or result.reason)
            for warning in report.warnings:
                log.warning("%s: %s", report.name, warning)
            for problem in report.problems:
                log.warning("%s: %s:%d: %s", report.name, *problem)
        self.errors = [*(f"{r.name}: {what}: {why}" for r in reports for what, why in r.failures.items()), *undelivered]
        for error in self.errors:
            log.error("%s", error)
        self.rows, self.last_run = rows_of(reports), session.now
        self.metrics.record(
            reports, time.monotonic() - started, succeeded=not self.errors and not self.stopping.is_set()
        )
        log.info("The run is done, in %.1f s", time.monotonic() - started)

    def _remind(self, session: Session) -> None:
        if not session.config.slack:
            raise ConfigError("`schedule.remind` needs a `slack` section")
        reports = fleet.for_each(session, job.list_open, progress=self._beat)
        errors = [f"{report.name}: {report.error}" for report in reports if report.error]
        for error in errors + notify.remind(reports, session.config, session.state, session.now):
            log.error("%s", error)
