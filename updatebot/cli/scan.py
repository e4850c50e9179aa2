"""`updatebot scan`."""

from __future__ import annotations

from pathlib import Path

import click

from updatebot.cli import options
from updatebot.cli.exit_codes import exit_with, has_failed
from updatebot.cli.explain import CHAINS
from updatebot.cli.pin_tables import print_found
from updatebot.cli.pins import print_as_json, print_ending, print_explained, print_types_that_are_off
from updatebot.model.moves import Outcome
from updatebot.model.packages import PinType
from updatebot.scan.checkout import Checkout

_EXAMPLES = """\b
Examples:
  updatebot scan
  updatebot scan clusters --explain --chart shop
  updatebot scan --values --chart shop"""


@click.command(epilog=_EXAMPLES)
@options.path_argument
@click.option("--explain", is_flag=True, help="Show the chain from each release to its version text.")
@click.option("--values", is_flag=True, help="Show the values that each release gets, with secrets masked.")
@options.all_option
@options.chart_option
@options.type_option
@options.format_option("table", "json")
@options.strict_option
@options.common_options
def scan(
    path: Path,
    explain: bool,
    values: bool,
    in_full: bool,
    charts: tuple[str, ...],
    types: tuple[PinType, ...],
    output: str,
    strict: bool,
    config_path: Path | None,
) -> None:
    """List the pinned charts, images and git tags. Needs no network."""

    checkout = Checkout.of_folder(path, options.operator_config(config_path).policy, types)
    problems = checkout.scan().problems
    outcomes = [Outcome.as_scanned(pin) for pin in options.chosen_pins(checkout.scan(), charts)]
    explanation = CHAINS if explain else None
    if values:
        from updatebot.cli.values import VALUES

        explanation = explanation.followed_by(VALUES) if explanation else VALUES
    if output == "json":
        print_as_json(outcomes, checkout, explanation)
    else:
        in_full = in_full or bool(explanation or charts)
        if explanation:
            print_explained(outcomes, explanation, has_yaml=values)
        else:
            print_found(outcomes, in_full=in_full)
        if not (types or charts or explanation):
            print_types_that_are_off(checkout)
        print_ending(outcomes, checkout, charts, in_full=in_full)
    exit_with(failed=has_failed(outcomes, problems, strict=strict))
