"""`updatebot scan`."""

from __future__ import annotations

from pathlib import Path

import click

from updatebot.cli import options
from updatebot.cli.exit_codes import exit_with, has_failed
from updatebot.cli.explain import CHAINS
from updatebot.cli.pins import print_outcomes
from updatebot.model.moves import Outcome
from updatebot.scan.checkout import Checkout


@click.command(epilog="\b\nExamples:\n  updatebot scan\n  updatebot scan clusters --explain --chart shop")
@options.path_argument
@click.option("--explain", is_flag=True, help="Show the chain from each release to its version text.")
@options.chart_option
@options.format_option("table", "json")
@options.strict_option
@options.common_options
def scan(
    path: Path, explain: bool, charts: tuple[str, ...], output: str, strict: bool, config_path: Path | None
) -> None:
    """List the pinned charts. Needs no network."""

    checkout = Checkout.of_folder(path, options.operator_config(config_path).policy)
    problems = checkout.scan().problems
    outcomes = [Outcome.as_scanned(pin) for pin in options.chosen_pins(checkout.scan(), charts)]
    print_outcomes(outcomes, checkout, output, charts, CHAINS if explain else None)
    exit_with(failed=has_failed(outcomes, problems, strict=strict))
