"""`updatebot remind`."""

from __future__ import annotations

from pathlib import Path

import click

from updatebot.cli import options
from updatebot.cli.ending import finish
from updatebot.cli.layout import TableRow
from updatebot.cli.output import note, print_table
from updatebot.cli.run_table import verdict_word
from updatebot.cli.selection import local_option, repo_option, selected_config
from updatebot.notify import outbox
from updatebot.run.fleet import Shard, for_each
from updatebot.run.session import Session
from updatebot.run.survey import list_open
from updatebot.support.errors import ConfigError
from updatebot.support.wording import age


@click.command(epilog="\b\nExamples:\n  updatebot remind\n  updatebot remind --repo acme/gitops --dry-run")
@repo_option
@local_option
@click.option("--dry-run", is_flag=True, help="Print the list, and send nothing.")
@options.common_options
def remind(repo: str | None, local: Path | None, dry_run: bool, config_path: Path | None) -> None:
    """Send Slack the pull requests that wait for review."""

    config = selected_config(config_path, repo, local)
    if not config.slack and not dry_run:
        raise ConfigError("there is nowhere to send it; add a `slack` section to the operator's file, or use --dry-run")
    with Session(config) as session:
        reports = for_each(session, list_open, Shard(only=repo))
        undelivered = [] if dry_run else outbox.remind(reports, config, session.state, session.now)
    rows = [
        TableRow((verdict_word(each), age(each.created or session.now, session.now), each.title), [each.url])
        for report in reports
        for each in sorted(report.results, key=lambda each: each.readiness)
    ]
    print_table(("VERDICT", "OPEN FOR", "TITLE"), rows)
    if rows or not any(report.error for report in reports):
        note(f"{len(rows)} open." + (" Slack has the list." if rows and not dry_run and not undelivered else ""))
    finish(reports, undelivered)
