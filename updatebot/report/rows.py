"""One row for each chart, version and environment of a repository."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from operator import attrgetter

from updatebot.config.rules import Rules
from updatebot.model.moves import Outcome
from updatebot.model.pins import Use
from updatebot.model.results import PinSummary, RepositoryReport, Row
from updatebot.support.untrusted import one_line
from updatebot.versioning.version import Level, level_of


def rows_of(reports: Iterable[RepositoryReport]) -> list[Row]:
    rows = dict.fromkeys(row for report in reports for row in _rows(report))
    return sorted(rows, key=attrgetter("chart", "registry", "repository", "environment", "file", "line"))


def _rows(report: RepositoryReport) -> Iterator[Row]:
    urls = {key: result.url for result in reversed(report.results) if result.is_open for key in result.pins}
    return (row._replace(pull_request=urls.get(pin.key)) for pin in report.pins for row in pin.rows)


def summaries(outcomes: Iterable[Outcome], rules: Rules, repository: str) -> tuple[PinSummary, ...]:
    return tuple(
        PinSummary(
            key=outcome.pin.key,
            file=outcome.pin.span.file,
            chart=outcome.pin.uses[0].chart,
            addresses=tuple(package.address for package in outcome.pin.packages),
            status=outcome.status,
            reason=outcome.reason or "",
            failure=outcome.failure,
            rows=tuple(_rows_of_pin(outcome, rules, repository)),
        )
        for outcome in outcomes
    )


def _rows_of_pin(outcome: Outcome, rules: Rules, repository: str) -> Iterator[Row]:
    pin, newest = outcome.pin, outcome.newest
    declared = [rules.declared(pin, use) for use in pin.uses]
    is_in_one = len({name for names in declared for name in names}) == 1
    for use, names in zip(pin.uses, declared, strict=True):
        yield Row(
            chart=use.chart,
            registry=use.package.registry if use.package else "",
            repository=repository,
            environment=_environment(use, names, pin_is_in_one=is_in_one),
            version=pin.version,
            newest=newest.text if newest else None,
            behind=outcome.behind if newest else None,
            lag=_lag(outcome),
            status=outcome.status,
            reason=one_line(outcome.reason) if outcome.reason else None,
            pull_request=None,
            file=pin.span.file,
            line=pin.span.line,
            is_unused=use.dormant,
            type=use.type,
        )


def _environment(use: Use, declared: Sequence[str], *, pin_is_in_one: bool) -> str:
    if use.dormant:
        return "(unused)"
    if declared and pin_is_in_one:
        return declared[0]
    return use.environment or ", ".join(sorted(declared))


def _lag(outcome: Outcome) -> Level | None:
    if outcome.behind and outcome.current_version and outcome.newest:
        return level_of(outcome.current_version, outcome.newest)
    return None
