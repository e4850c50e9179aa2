"""The commands that work on a folder: scan, check, update and review."""

from __future__ import annotations

import contextlib
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from updatebot.cli import options
from updatebot.cli.explain import CHAINS, of_rules
from updatebot.cli.output import complain, note, print_json, progress_bar, say
from updatebot.cli.pins import nothing_found, print_outcomes, print_problems, print_warnings
from updatebot.errors import ConfigError
from updatebot.model import Edit, Failure, Outcome
from updatebot.versions import LEVELS, Level

if TYPE_CHECKING:
    from updatebot.checkout import Checkout
    from updatebot.session import Session


@contextlib.contextmanager
def opened(path: Path, config_path: Path | None) -> Iterator[tuple[Session, Checkout]]:
    from updatebot.checkout import Checkout
    from updatebot.session import Session

    config = options.operator_config(config_path)
    checkout = Checkout.of_folder(path, config.policy)
    with (
        contextlib.closing(checkout.git),
        progress_bar("Asking registries") as progress,
        Session(config, progress=progress) as session,
    ):
        yield session, checkout


def _exit(outcomes: Sequence[Outcome], unreadable: bool, flagged: bool = False) -> None:
    failed = unreadable or any(outcome.status == "failed" for outcome in outcomes)
    sys.exit(options.FAILED if failed else options.FLAGGED if flagged else 0)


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
    from updatebot.checkout import Checkout

    checkout = Checkout.of_folder(path, options.operator_config(config_path).policy)
    pins, problems = checkout.scan()
    wanted = filter(options.pin_filter(charts), pins)
    outcomes = [Outcome(pin, "skipped", pin.skip.reason) if pin.skip else Outcome(pin, "found") for pin in wanted]
    print_outcomes(outcomes, checkout, output, charts, CHAINS if explain else None)
    _exit(outcomes, strict and bool(problems))


@click.command(
    epilog="\b\nExamples:\n  updatebot check\n  updatebot check --explain --chart shop\n"
    "  updatebot check clusters --format json --exit-code"
)
@options.path_argument
@click.option("--exit-code", is_flag=True, help="Exit 3 if something is outdated.")
@click.option(
    "--explain", is_flag=True, help="Show the rules that apply to each pin, and what holds each newer version."
)
@options.chart_option
@options.format_option("table", "json")
@options.strict_option
@options.common_options
def check(
    path: Path,
    exit_code: bool,
    explain: bool,
    charts: tuple[str, ...],
    output: str,
    strict: bool,
    config_path: Path | None,
) -> None:
    """Ask the registries what is newer. Changes nothing."""
    from updatebot import pipeline

    with opened(path, config_path) as (session, checkout):
        outcomes = pipeline.check(session, checkout, wanted=options.pin_filter(charts), explain=explain).outcomes
    problems = checkout.scan().problems
    print_outcomes(outcomes, checkout, output, charts, of_rules(checkout.rules) if explain else None)
    _exit(outcomes, strict and bool(problems), exit_code and any(outcome.moves for outcome in outcomes))


@click.command(epilog="\b\nExamples:\n  updatebot update --dry-run\n  updatebot update --chart shop --level minor")
@options.path_argument
@click.option("--level", type=click.Choice(LEVELS), help="Go no further than this.")
@click.option("--dry-run", is_flag=True, help="Print a diff and change nothing.")
@options.chart_option
@options.format_option("table", "json")
@options.strict_option
@options.common_options
def update(
    path: Path,
    level: Level | None,
    dry_run: bool,
    charts: tuple[str, ...],
    output: str,
    strict: bool,
    config_path: Path | None,
) -> None:
    """Move every pin to its newest allowed version, in the files."""
    from updatebot import pipeline
    from updatebot.edit.write import write

    with opened(path, config_path) as (session, checkout):
        if level:
            checkout.rules.cap(level, "--level")
        checked = pipeline.check(session, checkout, wanted=options.pin_filter(charts))
        edit, outcomes = pipeline.update(checkout, checked.outcomes)
    problems = checkout.scan().problems
    if charts and not outcomes:
        raise ConfigError(nothing_found(charts))
    if not dry_run:
        write(path, edit)
    if output == "json":
        print_outcomes(outcomes, checkout, output)
    else:
        _print_update(checkout, edit, outcomes, dry_run)
        print_problems(problems)
        print_warnings(checkout.warnings())
    _exit(outcomes, strict and bool(problems))


def _print_update(checkout: Checkout, edit: Edit, outcomes: Sequence[Outcome], dry_run: bool) -> None:
    from updatebot.edit.text import diff

    if dry_run:
        text = "".join(diff(name, checkout.tree.read(name), content) for name, content in sorted(edit.files.items()))
        # In a pipe it must apply as a patch; on a terminal it must not act.
        say(text) if sys.stdout.isatty() else click.echo(text.encode(errors="surrogateescape"), nl=False)
    for outcome in outcomes:
        pin = outcome.pin
        subject = f"{pin.span.file}:{pin.span.line}: {pin.uses[0].chart}"
        if outcome.moves and not dry_run:
            move = outcome.moves[-1]
            say(
                f"{subject} {pin.version} → {move.text}"
                + (f" ({move.old} → {move.new})" if move.text == pin.version else "")
            )
        elif outcome.status in ("held", "failed"):
            note(f"{outcome.status}: {subject}: {outcome.reason}")
    moved = sum(bool(outcome.moves) for outcome in outcomes)
    note(f"{'Would update' if dry_run else 'Updated'} {moved} of {len(outcomes)} pins, in {len(edit.files)} files.")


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
    from updatebot import job
    from updatebot.markdown import escape

    with opened(path, config_path) as (session, checkout):
        found = list(
            job.review(session, checkout, checkout.merge_base(base) if base else None, options.pin_filter(charts))
        )
    reviews = [each for each in found if not isinstance(each, Failure)]
    failures, problems = [each.reason for each in found if isinstance(each, Failure)], checkout.scan().problems
    if output == "json":
        rows = [
            {"title": p.title, "verdict": d.verdict, "complete": d.complete, "description": d.body} for p, d in reviews
        ]
        print_json(reviews=rows, errors=failures, problems=[problem._asdict() for problem in problems])
    else:
        texts = (f"## {escape(proposal.title)}\n\n{description.body}" for proposal, description in reviews)
        say("\n\n".join(texts) or ("Nothing could be reviewed." if failures else "No chart changes."))
        print_problems(problems)
    for reason in failures:
        complain(reason)
    flagged = bool(fail_on) and any(description.verdict in ("breaks", fail_on) for _, description in reviews)
    _exit((), bool(failures or (strict and problems)), flagged)


COMMANDS = (scan, check, update, review)
