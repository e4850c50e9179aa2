"""One row for each chart, version and environment of a repository."""

from __future__ import annotations

import csv
import io
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from updatebot.outside import one_line
from updatebot.results import RepositoryReport, Result
from updatebot.versions import level_of, parse_version


class Row(NamedTuple):
    chart: str
    registry: str
    repository: str
    environment: str
    version: str
    newest: str | None
    behind: int | None  # Versions; None where that is not known.
    lag: str | None
    status: str
    reason: str | None
    pull_request: str | None
    file: str
    line: int


def rows_of(reports: Iterable[RepositoryReport]) -> list[Row]:
    rows = (row for report in reports for row in _rows(report))
    return sorted(dict.fromkeys(rows), key=lambda row: (*row[:4], row.file, row.line))


def _rows(report: RepositoryReport) -> Iterator[Row]:
    requests: dict[str, Result] = {key: each for each in reversed(report.results) if each.is_open for key in each.pins}
    for outcome in report.outcomes:
        pin, request = outcome.pin, requests.get(outcome.pin.key)
        standing, newest = parse_version(outcome.standing or ""), parse_version(outcome.newest or "")
        for use in pin.uses:
            lane = report.lanes.get(pin.key, ())
            unnamed = "(unused)" if use.dormant else ", ".join(lane)
            yield Row(
                use.chart,
                use.location.registry if use.location else "",
                report.name,
                lane[0] if len(lane) == 1 and not use.dormant else use.environment or unnamed,
                pin.version,
                outcome.newest,
                outcome.behind if newest else None,
                level_of(standing, newest) if standing and newest and outcome.behind else None,
                outcome.status,
                one_line(outcome.reason) if outcome.reason else None,
                request.url if request else None,
                pin.span.file,
                pin.span.line,
            )


def as_csv(rows: Iterable[Row]) -> str:
    def cell(value: object) -> str:
        text = "" if value is None else one_line(str(value))
        return f"'{text}" if text.startswith(("=", "+", "-", "@")) else text  # A spreadsheet would run it.

    output = io.StringIO()
    csv.writer(output, lineterminator="\n").writerows([Row._fields, *([cell(value) for value in row] for row in rows)])
    return output.getvalue()
