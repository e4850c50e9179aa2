"""What `run` prints for people."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from updatebot.cli.layout import TableRow
from updatebot.cli.output import note, print_table, say_folded
from updatebot.cli.pin_tables import by_reason
from updatebot.cli.pins import SEE_ALL, print_problems
from updatebot.model.results import RepositoryReport, Result
from updatebot.support.untrusted import one_line
from updatebot.support.wording import counted


def print_results(reports: Sequence[RepositoryReport], *, in_full: bool) -> None:
    for report in reports:
        results = [*report.results, *report.reviews]
        shown = [each for each in results if in_full or _is_worth_a_row(each)]
        others = [] if in_full else results
        left = [(f"#{each.number}", each.reason) for each in others if each.done == "left"]
        waiting = [(f"“{each.title}”", each.reason) for each in others if each.done == "waiting"]
        held = [(pin.chart, pin.reason) for pin in report.pins if pin.status == "held"]
        if len(reports) > 1 and (shown or left or waiting):
            say_folded(f"{report.name}:")
        print_table(("ACTION", "VERDICT", "TITLE"), map(_row, sorted(shown, key=lambda each: each.readiness)))
        for sentence in (*by_reason("left", left), *by_reason("waiting", waiting)):
            say_folded(sentence)
        for sentence in by_reason(f"held: {report.name}", held):
            note(one_line(sentence))
        print_problems(report.problems, report.name)


def _is_worth_a_row(result: Result) -> bool:
    return bool(result.reason) if result.done == "unchanged" else result.done not in ("waiting", "left")


def _row(result: Result) -> TableRow:
    places = counted(len(result.pins), "place") if result.pins else ""
    facts = ", ".join(filter(None, (result.step, result.level, places)))
    below = [f"{facts} {result.url or result.branch}".strip(), result.reason]
    return TableRow((result.done, verdict_word(result), result.title), list(filter(None, below)))


def verdict_word(result: Result) -> str:
    """`clear` alone would hide that something was not checked."""
    return "partial" if result.is_clear_in_part else result.verdict or ""


def print_totals(reports: Sequence[RepositoryReport], errors: Sequence[str], *, dry_run: bool, in_full: bool) -> None:
    actions = Counter(result.done for report in reports for result in report.results)
    done = ", ".join(f"{count} {action}" for action, count in actions.items())
    pins = sum(len(report.pins) for report in reports)
    has_more = not in_full and not all(_is_worth_a_row(each) for report in reports for each in report.results)
    if pins or done or not errors:
        totals = f"{done or 'no pull request'}; {counted(pins, 'pin')}{SEE_ALL if has_more else '.'}"
        note(f"Dry run: {totals}" if dry_run else totals)
