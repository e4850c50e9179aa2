"""`updatebot review`."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import click

from updatebot.cli import options
from updatebot.cli.exit_codes import exit_with
from updatebot.cli.folder import opened
from updatebot.cli.output import complain, print_json, say
from updatebot.cli.pins import print_problems
from updatebot.model.packages import PinType
from updatebot.model.places import Problem
from updatebot.model.reviews import NOT_RENDERED
from updatebot.review.writing.pull_request import unreadable_section
from updatebot.run.compare import compare
from updatebot.run.review import Reviewed, review_pending
from updatebot.run.session import Session
from updatebot.scan.checkout import Checkout
from updatebot.stored.printed import review_json
from updatebot.support.markdown import escape


class _Outcome(NamedTuple):
    reviewed: Reviewed
    problems: Sequence[Problem]
    unreadable: Sequence[Problem] = ()  # Those of them that keep a change from being compared.
    note: str = ""


@click.command(epilog="\b\nExamples:\n  updatebot review\n  updatebot review --base main --fail-on breaks")
@options.path_argument
@click.option("--base", metavar="REF", help="Review what has changed since REF, not the pending updates.")
@click.option("--fail-on", type=click.Choice(("breaks", "look")), help="Exit 3 on this verdict or a worse one.")
@options.chart_option
@options.type_option
@options.format_option("markdown", "json")
@options.strict_option
@options.common_options
def review(
    path: Path,
    base: str | None,
    fail_on: str | None,
    charts: tuple[str, ...],
    types: tuple[PinType, ...],
    output: str,
    strict: bool,
    config_path: Path | None,
) -> None:
    """Print what the upgrades will do, or with --base what a change does to each Helm release."""

    with opened(path, config_path, types) as (session, checkout):
        if base:
            outcome = _since(session, checkout, checkout.merge_base(base), charts)
        else:
            scan = checkout.scan()
            outcome = _Outcome(review_pending(session, checkout, options.chosen_pins(scan, charts)), scan.problems)
    descriptions, failures = outcome.reviewed
    errors = [failure.reason for failure in failures]
    if output == "json":
        print_json(review_json(descriptions, errors, outcome.problems, outcome.note))
    else:
        texts = [f"## {escape(title)}\n\n{description.body}" for title, description in descriptions]
        text = "\n\n".join(filter(None, (unreadable_section(outcome.unreadable), *texts)))
        nothing = "Nothing could be reviewed." if errors else "No chart changes."
        say("\n\n".join(filter(None, (text or nothing, outcome.note))))
        print_problems(outcome.problems)
    for error in errors:
        complain(error)
    verdicts = {description.verdict for _, description in descriptions} | ({"look"} if outcome.unreadable else set())
    flagged = fail_on is not None and not verdicts.isdisjoint({"breaks", fail_on})
    exit_with(failed=bool(errors or (strict and outcome.problems)), flagged=flagged)


def _since(session: Session, checkout: Checkout, commit: str, charts: tuple[str, ...]) -> _Outcome:
    compared = compare(session, checkout.at(commit), checkout, is_wanted=options.chart_filter(charts))
    descriptions = [(each.change.title, each.description()) for each in compared.reviews]
    problems = sorted({*checkout.inventory().scan.problems, *compared.unreadable})
    note = NOT_RENDERED if descriptions or checkout.differs_from(commit) else ""
    return _Outcome(Reviewed(descriptions, compared.failures), problems, compared.unreadable, note)
