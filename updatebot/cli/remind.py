"""`updatebot remind`."""

from __future__ import annotations

from pathlib import Path

import click

from updatebot.cli import options
from updatebot.cli.ending import errors_in, finish
from updatebot.cli.output import note, print_table
from updatebot.cli.selection import local_option, repo_option, selected_config
from updatebot.notify import outbox
from updatebot.notify.messages import age
from updatebot.run.fleet import Shard, for_each
from updatebot.run.session import Session
from updatebot.run.survey import list_open
from updatebot.support.errors import ConfigError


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
        errors = errors_in(reports)
        if not dry_run:
            errors += outbox.remind(reports, config, session.state, session.now)
    rows = [
        (report.name, each.title, age(each, session.now), each.verdict, each.url)
        for report in reports
        for each in report.results
    ]
    print_table(("REPOSITORY", "TITLE", "OPEN FOR", "VERDICT", "WHERE"), rows)
    note(f"{len(rows)} open.")
    finish(errors)
