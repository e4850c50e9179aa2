"""`updatebot run`."""

from __future__ import annotations

import re
import threading
from functools import partial
from pathlib import Path

import click

from updatebot.cli import options
from updatebot.cli.ending import errors_in, finish, stop_on_signals
from updatebot.cli.output import print_json, progress_bar
from updatebot.cli.pins import print_warnings
from updatebot.cli.run_table import print_results, print_totals
from updatebot.cli.selection import local_option, repo_option, selected_config
from updatebot.config.operator import Config
from updatebot.model.packages import PinType
from updatebot.notify import outbox
from updatebot.run.fleet import Shard, for_each
from updatebot.run.one_request import review_one
from updatebot.run.session import Session
from updatebot.run.sync import sync
from updatebot.stored.printed import run_json


def _shard(_: click.Context, __: click.Parameter, text: str) -> Shard:
    if match := re.fullmatch(r"(\d{1,6})/(\d{1,6})", text):
        shard = Shard(number=int(match[1]), of=int(match[2]))
        if shard.of > 0 and shard.number <= shard.of:
            return shard
    raise click.BadParameter("expected I/N, such as 0/3, with I no larger than N")


@click.command(
    epilog="\b\nExamples:\n  updatebot run --local . --dry-run\n  GITHUB_TOKEN=... updatebot run --repo acme/gitops\n"
    "  updatebot run --config config/updatebot.yaml --shard 0/3\n  updatebot run --repo acme/gitops --pull 12"
)
@repo_option
@local_option
@click.option("--dry-run", is_flag=True, help="Say what would be done, and write nothing to the forge or Slack.")
@click.option(
    "--shard", default="0/1", metavar="I/N", callback=_shard, help="Take part I of N of the repositories; N/N is 0/N."
)
@click.option("--pull", type=click.IntRange(min=1), metavar="N", help="Only review pull request N, as in its CI job.")
@options.all_option
@options.type_option
@options.format_option("table", "json")
@options.strict_option
@options.common_options
def run(
    repo: str | None,
    local: Path | None,
    dry_run: bool,
    shard: Shard,
    pull: int | None,
    in_full: bool,
    types: tuple[PinType, ...],
    output: str,
    strict: bool,
    config_path: Path | None,
) -> None:
    """Open and maintain pull requests, and tell Slack."""

    config = selected_config(config_path, repo, local)
    if pull and not repo and not _is_one_repository(config):
        raise click.UsageError("--pull needs one repository; name it with --repo")
    work = partial(review_one, number=pull, dry_run=dry_run) if pull else partial(sync, dry_run=dry_run)
    session = Session(
        config, stop_on_signals(threading.Event()), config_path=config_path or options.DEFAULT_CONFIG, types=types
    )
    with progress_bar("Repositories") as progress, session:
        reports = for_each(session, work, shard._replace(only=repo), progress)
        is_told = not dry_run and not pull  # One pull request says nothing of what fails or works again.
        undelivered = outbox.announce(reports, config, session.state) if is_told else []
    errors = [*errors_in(reports), *undelivered]
    warnings = [f"{report.name}: {warning}" for report in reports for warning in report.warnings]
    repositories = [report for report in reports if report.is_repository]
    if output == "json":
        print_json(run_json(repositories, errors, warnings, dry_run=dry_run))
    else:
        print_results(repositories, in_full=in_full or bool(pull))
        if not pull:
            print_totals(repositories, errors, dry_run=dry_run, in_full=in_full)
    print_warnings(warnings)
    has_problems = any(report.problems for report in reports)
    finish(reports, undelivered, failed=session.stopping.is_set() or (strict and has_problems))


def _is_one_repository(config: Config) -> bool:
    names = {(each.forge, each.name) for each in config.repositories}
    return len(names) == 1 and not any(each.is_search for each in config.repositories)
