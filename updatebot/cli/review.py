"""`updatebot review`."""

from __future__ import annotations

from pathlib import Path

import click

from updatebot.cli import options
from updatebot.cli.exit_codes import exit_with
from updatebot.cli.folder import opened
from updatebot.cli.output import complain, print_json, say
from updatebot.cli.pins import print_problems
from updatebot.run.review import review_pending, review_since
from updatebot.stored.printed import review_json
from updatebot.support.markdown import escape


@click.command(epilog="\b\nExamples:\n  updatebot review\n  updatebot review --base main --fail-on breaks")
@options.path_argument
@click.option("--base", metavar="REF", help="Review the chart changes since REF, not the pending updates.")
@click.option("--fail-on", type=click.Choice(("breaks", "look")), help="Exit 3 on this verdict or a worse one.")
@options.chart_option
@options.format_option("markdown", "json")
@options.strict_option
@options.common_options
def review(
    path: Path,
    base: str | None,
    fail_on: str | None,
    charts: tuple[str, ...],
    output: str,
    strict: bool,
    config_path: Path | None,
) -> None:
    """Print what the upgrades will do, as their pull requests would."""

    with opened(path, config_path) as (session, checkout):
        pins = options.chosen_pins(checkout.scan(), charts)
        if base:
            reviewed = review_since(session, checkout, pins, checkout.merge_base(base))
        else:
            reviewed = review_pending(session, checkout, pins)
    errors = [failure.reason for failure in reviewed.failures]
    problems = checkout.scan().problems
    if output == "json":
        print_json(review_json(reviewed.descriptions, errors, problems))
    else:
        texts = (f"## {escape(title)}\n\n{description.body}" for title, description in reviewed.descriptions)
        say("\n\n".join(texts) or ("Nothing could be reviewed." if errors else "No chart changes."))
        print_problems(problems)
    for error in errors:
        complain(error)
    verdicts = {description.verdict for _, description in reviewed.descriptions}
    flagged = fail_on is not None and not verdicts.isdisjoint({"breaks", fail_on})
    exit_with(failed=bool(errors or (strict and problems)), flagged=flagged)
