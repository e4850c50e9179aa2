"""Print pins and their outcomes."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

from updatebot.cli.explain import Explanation
from updatebot.cli.output import note, print_json, print_table, say
from updatebot.model import Outcome, Problem, Use
from updatebot.outside import one_line

if TYPE_CHECKING:
    from updatebot.checkout import Checkout


def pin_rows(outcomes: Sequence[Outcome], explanation: Explanation | None = None) -> Iterator[dict[str, Any]]:
    """One row per pin and chart."""
    for outcome in outcomes:
        pin = outcome.pin
        by_chart: dict[object, list[Use]] = {}
        for use in dict.fromkeys(pin.uses):
            by_chart.setdefault(use.location or use.chart, []).append(use)
        for uses in by_chart.values():
            row = {
                "file": pin.span.file,
                "line": pin.span.line,
                "kind": uses[0].kind,
                "registry": uses[0].location.registry if uses[0].location else None,
                "chart": uses[0].chart,
                "version": pin.version or None,
                "environments": sorted({use.environment for use in uses if use.environment}),
                "status": outcome.status,
                "target": outcome.target,
                "reason": None if outcome.moves else outcome.reason,
            }
            yield row | explanation.keys(outcome, uses) if explanation else row


def print_outcomes(
    outcomes: Sequence[Outcome],
    checkout: Checkout,
    output: str,
    charts: Sequence[str] = (),
    explanation: Explanation | None = None,
) -> None:
    problems, warnings = checkout.scan().problems, checkout.warnings()
    rows = list(pin_rows(outcomes, explanation))
    if output == "json":
        print_json(pins=rows, problems=[problem._asdict() for problem in problems], warnings=warnings)
        print_warnings(warnings)
        return
    if explanation:
        for outcome in outcomes:
            say("\n".join([*explanation.lines(outcome), ""]))
    else:
        cells = (
            (
                row["status"],
                row["chart"],
                row["version"],
                row["target"],
                ", ".join(row["environments"]),
                f"{row['file']}:{row['line']}",
                row["reason"],
            )
            for row in rows
        )
        print_table(("STATUS", "CHART", "VERSION", "TARGET", "ENVIRONMENTS", "WHERE", "REASON"), cells)
    print_problems(problems)
    print_warnings(warnings)
    counts = Counter(outcome.status for outcome in outcomes)
    note(", ".join(f"{count} {status}" for status, count in counts.most_common()) or nothing_found(charts))


def nothing_found(charts: Sequence[str]) -> str:
    if charts:
        return f"no pinned chart is named {' or '.join(charts)}; `updatebot scan` lists them"
    return "no pinned chart was found; docs/formats.md says what is read"


def print_problems(problems: Sequence[Problem], repository: str = "") -> None:
    for file, line, message in problems:
        note(f"problem: {repository and f'{repository}: '}{file}:{line}: {message}")


def print_warnings(warnings: Sequence[str]) -> None:
    for warning in warnings:
        note(f"warning: {one_line(warning)}")
