"""What the fleet page shows of a run."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from datetime import datetime
from typing import NamedTuple

from updatebot.model.results import RepositoryReport, Result, Row, errors_by_cause
from updatebot.report.rows import rows_of


class OpenRequest(NamedTuple):
    repository: str
    result: Result
    rows: Sequence[Row]  # The places that it moves.


class Overview(NamedTuple):
    time: datetime | None = None  # None until a run has ended.
    requests: Sequence[OpenRequest] = ()
    rows: Sequence[Row] = ()
    errors: Sequence[str] = ()
    waiting: Sequence[tuple[str, Result]] = ()  # For room, each with its repository.

    @classmethod
    def of(
        cls,
        reports: Sequence[RepositoryReport],
        time: datetime,
        undelivered: Sequence[str] = (),
        is_wanted: Callable[[str], bool] = lambda chart: True,
    ) -> Overview:
        """The pull requests that are nearest to a merge come first, and among those the oldest."""
        requests = [
            request
            for report in reports
            for request in _open_requests(report)
            if not request.rows or any(is_wanted(row.chart) for row in request.rows)
        ]
        return cls(
            time=time,
            requests=sorted(requests, key=lambda each: (each.result.readiness, each.result.created or time)),
            rows=[row for row in rows_of(reports) if is_wanted(row.chart)],
            errors=[*errors_by_cause(reports), *undelivered],
            waiting=[(report.name, each) for report in reports for each in report.results if each.done == "waiting"],
        )


def _open_requests(report: RepositoryReport) -> list[OpenRequest]:
    rows = {pin.key: pin.rows for pin in report.pins}
    return [
        OpenRequest(report.name, result, [row for key in result.pins for row in rows.get(key, ())])
        for result in report.results
        if result.is_open
    ]
