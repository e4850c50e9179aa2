"""`updatebot check`."""

from __future__ import annotations

from pathlib import Path

import click

from updatebot.cli import options
from updatebot.cli.exit_codes import exit_with, has_failed
from updatebot.cli.explain import of_rules
from updatebot.cli.folder import opened
from updatebot.cli.pin_tables import print_checked
from updatebot.cli.pins import print_as_json, print_ending, print_explained, print_types_that_are_off
from updatebot.model.packages import PinType
from updatebot.run.check import check_pins


@click.command(
    epilog="\b\nExamples:\n  updatebot check\n  updatebot check --all\n  updatebot check --explain --chart shop\n"
    "  updatebot check clusters --format json --exit-code"
)
@options.path_argument
@click.option("--exit-code", is_flag=True, help="Exit 3 if something is outdated.")
@click.option(
    "--explain", is_flag=True, help="Show the rules that apply to each pin, and what holds each newer version."
)
@options.all_option
@options.chart_option
@options.type_option
@options.format_option("table", "json")
@options.strict_option
@options.common_options
def check(
    path: Path,
    exit_code: bool,
    explain: bool,
    in_full: bool,
    charts: tuple[str, ...],
    types: tuple[PinType, ...],
    output: str,
    strict: bool,
    config_path: Path | None,
) -> None:
    """Ask the registries what is newer. Changes no file."""

    with opened(path, config_path, types) as (session, checkout):
        outcomes = check_pins(session, checkout, options.chosen_pins(checkout.scan(), charts), explain=explain).outcomes
    problems = checkout.scan().problems
    explanation = of_rules(checkout.rules) if explain else None
    if output == "json":
        print_as_json(outcomes, checkout, explanation)
    else:
        in_full = in_full or explain or bool(charts)
        if explanation:
            print_explained(outcomes, explanation)
        else:
            print_checked(outcomes, in_full=in_full)
        if not (types or charts or explain):
            print_types_that_are_off(checkout)
        print_ending(outcomes, checkout, charts, in_full=in_full)
    is_outdated = any(outcome.moves for outcome in outcomes)
    exit_with(failed=has_failed(outcomes, problems, strict=strict), flagged=exit_code and is_outdated)
