"""`updatebot update`."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from pathlib import Path

import click

from updatebot.cli import options
from updatebot.cli.exit_codes import exit_with, has_failed
from updatebot.cli.folder import opened
from updatebot.cli.output import note, say
from updatebot.cli.pin_tables import troubles_in
from updatebot.cli.pins import nothing_found, print_as_json, print_problems, print_warnings
from updatebot.edit.text import diff
from updatebot.edit.write import write
from updatebot.helm.template import helm_path
from updatebot.model.moves import Outcome
from updatebot.model.packages import PinType
from updatebot.model.proposals import Edit
from updatebot.model.repairs import Repairs
from updatebot.model.troubles import outages
from updatebot.run.check import check_pins
from updatebot.run.update import repair_values, update_pins
from updatebot.scan.checkout import Checkout
from updatebot.support.data import dotted
from updatebot.support.errors import ConfigError
from updatebot.support.wording import counted
from updatebot.versioning.version import LEVELS, Level


@click.command(
    epilog="\b\nExamples:\n  updatebot update --dry-run\n  updatebot update --chart shop --level minor --repair"
)
@options.path_argument
@click.option("--level", type=click.Choice(LEVELS), help="Go no further than this.")
@click.option("--dry-run", is_flag=True, help="Print a diff and change nothing.")
@click.option(
    "--repair", is_flag=True, help="Also repair the values that the new charts break, where renders prove it."
)
@options.chart_option
@options.type_option
@options.format_option("table", "json")
@options.strict_option
@options.common_options
def update(
    path: Path,
    level: Level | None,
    dry_run: bool,
    repair: bool,
    charts: tuple[str, ...],
    types: tuple[PinType, ...],
    output: str,
    strict: bool,
    config_path: Path | None,
) -> None:
    """Move every pin to its newest allowed version, in the files."""

    with opened(path, config_path, types) as (session, checkout):
        if level:
            checkout.rules.cap(level, "--level")
        checked = check_pins(session, checkout, options.chosen_pins(checkout.scan(), charts))
        edit, outcomes = update_pins(checkout, checked.outcomes)
        repairs = Repairs()
        wants_repairs = repair or checkout.rules.sets("repair")
        if wants_repairs:
            repairs = repair_values(
                session, checkout, checked._replace(outcomes=tuple(outcomes)), edit, apply_all=repair
            )
            edit = Edit({**edit.files, **repairs.edit.files})
    problems = checkout.scan().problems
    if charts and not outcomes:
        raise ConfigError(nothing_found(charts))
    if not dry_run:
        write(path, edit)
    _note_repairs(repairs, asked=wants_repairs, dry_run=dry_run)
    if output == "json":
        print_as_json(outcomes, checkout)
    else:
        if dry_run:
            _print_patch(checkout, edit)
        _print_update(edit, outcomes, dry_run=dry_run)
        print_problems(problems)
        print_warnings(checkout.warnings())
    exit_with(failed=has_failed(outcomes, problems, strict=strict))


def _note_repairs(repairs: Repairs, *, asked: bool, dry_run: bool) -> None:
    if asked and not helm_path():
        note("No repair can be proven, as helm is not installed.")
    for patch in repairs.patches:
        for each in patch.prescriptions:
            subject = f"{each.comparison.installation.name}: {', '.join(dotted(one.old) for one in each.repairs)}"
            if patch.applied:
                note(f"{'would repair' if dry_run else 'repaired'}: {subject}")
            elif patch.obstacle:
                note(f"not repaired: {subject}: {patch.obstacle}")


def _print_patch(checkout: Checkout, edit: Edit) -> None:
    """On a terminal it must not act; in a pipe it must apply as a patch."""
    text = "".join(diff(name, checkout.tree.read(name), content) for name, content in sorted(edit.files.items()))
    if sys.stdout.isatty():
        say(text)
    else:
        click.echo(text.encode(errors="surrogateescape"), nl=False)


def _print_update(edit: Edit, outcomes: Sequence[Outcome], *, dry_run: bool) -> None:
    for outcome in outcomes:
        pin = outcome.pin
        subject = f"{pin.span.file}:{pin.span.line}: {pin.uses[0].chart}"
        if outcome.moves and not dry_run:
            move = outcome.moves[-1]
            resolved = f" ({move.old} → {move.new})" if move.text == pin.version else ""
            say(f"{subject} {pin.version} → {move.text}{resolved}")
        elif outcome.status == "held":
            note(f"held: {subject}: {outcome.reason}")
    for outage in outages(troubles_in(outcomes)):
        note(f"failed: {outage}")
    moved = [outcome for outcome in outcomes if outcome.moves]
    verb = "Would update" if dry_run else "Updated"
    note(f"{verb} {len(moved)} of {len(outcomes)} pins, in {counted(len(edit.files), 'file')}.")
