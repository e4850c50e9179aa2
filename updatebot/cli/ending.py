"""How a command that works on many repositories ends: on a signal, or with errors."""

from __future__ import annotations

import signal
import sys
import threading
from collections.abc import Sequence
from typing import NoReturn

from updatebot.cli.exit_codes import FAILED
from updatebot.cli.output import complain
from updatebot.model.results import RepositoryReport, errors_by_cause


def stop_on_signals(stopping: threading.Event) -> threading.Event:
    """The first signal ends the work at its next safe point; a second one ends it at once."""

    def stop(number: int, _: object) -> None:
        signal.signal(number, signal.SIG_DFL)
        threading.Thread(target=stopping.set).start()  # A handler must not wait for a lock that it interrupted.

    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, stop)
    return stopping


def errors_in(reports: Sequence[RepositoryReport]) -> list[str]:
    """For JSON, which has each one."""
    return [f"{report.name}: {reason}" for report in reports for reason in dict.fromkeys(report.failures.values())]


def finish(reports: Sequence[RepositoryReport], undelivered: Sequence[str] = (), *, failed: bool = False) -> NoReturn:
    errors = [*errors_by_cause(reports), *undelivered]
    for error in errors:
        complain(error)
    sys.exit(FAILED if errors or failed else 0)
