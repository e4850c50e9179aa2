"""What the service does in a run and in a reminder, and what it remembers of them."""

from __future__ import annotations

import gc
import logging
import threading
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from updatebot.config.load import load_config
from updatebot.config.operator import Config
from updatebot.model.results import RepositoryReport, errors_by_cause
from updatebot.notify import outbox
from updatebot.report.overview import Overview
from updatebot.run.fleet import for_each
from updatebot.run.session import Session
from updatebot.run.survey import list_open
from updatebot.run.sync import sync
from updatebot.service.metrics import Metrics
from updatebot.service.scheduler import Scheduler
from updatebot.support.errors import ConfigError, UpdatebotError

log = logging.getLogger(__name__)

_MARGIN_SECONDS = 300  # On top of one repository's timeout, before runs count as stalled.


class Service:
    def __init__(self, path: Path, config: Config) -> None:
        self._path = path
        self.config = config
        self.stopping = threading.Event()
        self.scheduler = Scheduler(
            config.schedule,
            self.stopping,
            run=lambda: self._guarded(self._run),
            remind=lambda: self._guarded(self._remind),
        )
        self.metrics = Metrics()
        self.overview = Overview()
        self._last_progress: float | None = None  # None while there is no work in hand.

    @property
    def is_stalled(self) -> bool:
        last_progress = self._last_progress  # Read once, as the worker can reset it.
        if last_progress is None:
            return False
        return time.monotonic() - last_progress > self.config.repository_timeout.total_seconds() + _MARGIN_SECONDS

    def _note_progress(self, *_: int) -> None:
        self._last_progress = time.monotonic()

    def _guarded(self, work: Callable[[Session], None]) -> None:
        self._note_progress()
        try:
            self._reload()
            with Session(self.config, self.stopping, config_path=self._path) as session:
                work(session)
        except Exception as error:  # The service outlives any one run.
            is_unexpected = not isinstance(error, UpdatebotError)
            log.error("The run failed: %s", error, exc_info=is_unexpected and log.isEnabledFor(logging.DEBUG))
            self.metrics.runs.labels("failure").inc()
        gc.collect()  # `main` makes automatic collection rare, and the service may now be idle for hours.
        self._last_progress = None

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
            self.scheduler.change_schedule(config.schedule)
            self.metrics.config_valid.set(1)

    def _run(self, session: Session) -> None:
        started = time.monotonic()
        reports = for_each(session, partial(sync, for_the_page=True), progress=self._note_progress)
        undelivered = outbox.announce(reports, session.config, session.state)
        for report in reports:
            _log_report(report)
        self.overview = Overview.of(reports, session.now, undelivered)
        for error in self.overview.errors:
            log.error("%s", error)
        succeeded = not self.overview.errors and not self.stopping.is_set()
        self.metrics.record(reports, time.monotonic() - started, succeeded=succeeded)
        log.info("The run is done, in %.1f s", time.monotonic() - started)

    def _remind(self, session: Session) -> None:
        if not session.config.slack:
            raise ConfigError("`schedule.remind` needs a `slack` section")
        reports = for_each(session, list_open, progress=self._note_progress)
        errors = errors_by_cause(reports)
        undelivered = outbox.remind(reports, session.config, session.state, session.now)
        for error in errors + undelivered:
            log.error("%s", error)


def _log_report(report: RepositoryReport) -> None:
    for result in (*report.results, *report.reviews):
        if result.done != "unchanged":
            log.info("%s: %s: %s %s", report.name, result.done, result.title, result.url or result.reason)
    for warning in report.warnings:
        log.warning("%s: %s", report.name, warning)
    for problem in report.problems:
        log.warning("%s: %s:%d: %s", report.name, problem.file, problem.line, problem.message)
