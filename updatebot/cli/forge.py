"""The commands that work on repositories at a forge: run, serve, remind and report."""

from __future__ import annotations

import logging
import os
import re
import signal
import sys
import threading
from collections import Counter
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import NoReturn

import click

from updatebot.cli import options
from updatebot.cli.folder import opened
from updatebot.cli.logs import set_log_format
from updatebot.cli.output import complain, note, print_json, print_table, progress_bar, say
from updatebot.cli.pins import nothing_found, print_problems, print_warnings
from updatebot.cli.selection import local_option, repo_option, selected_config
from updatebot.errors import ConfigError
from updatebot.results import RepositoryReport

_RESULT_KEYS = ("action", "title", "branch", "number", "url", "verdict", "reason")


def _stop_on_signals(stopping: threading.Event) -> threading.Event:
    """The first signal ends the work at its next safe point; a second one ends it at once."""

    def stop(number: int, _: object) -> None:
        signal.signal(number, signal.SIG_DFL)
        threading.Thread(target=stopping.set).start()  # A handler must not wait for a lock that it interrupted.

    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, stop)
    return stopping


def _errors(reports: Sequence[RepositoryReport]) -> list[str]:
    return [f"{report.name}: {reason}" for report in reports for reason in dict.fromkeys(report.failures.values())]


def _warnings(reports: Sequence[RepositoryReport]) -> list[str]:
    return [f"{report.name}: {warning}" for report in reports for warning in report.warnings]


def _finish(errors: Sequence[str], failed: bool = False) -> NoReturn:
    from updatebot.fleet import THREAD_NAME

    for error in errors:
        complain(error)
    code = options.FAILED if errors or failed else 0
    # Python would wait at exit for the thread pools of a repository that hangs.
    if any(thread.name == THREAD_NAME for thread in threading.enumerate()):
        sys.stdout.flush()
        os._exit(code)
    sys.exit(code)


def _shard(_: click.Context, __: click.Parameter, text: str) -> tuple[int, int]:
    match = re.fullmatch(r"(\d{1,6})/(\d{1,6})", text)
    if not match or not 0 <= int(match[1]) <= int(match[2]) > 0:
        raise click.BadParameter("expected I/N, such as 0/3, with I no larger than N")
    return int(match[1]), int(match[2])


@click.command(
    epilog="\b\nExamples:\n  updatebot run --local . --dry-run\n  GITHUB_TOKEN=... updatebot run --repo acme/gitops\n"
    "  updatebot run --config config/updatebot.yaml --shard 0/3"
)
@repo_option
@local_option
@click.option("--dry-run", is_flag=True, help="Say what would be done, and write nothing to the forge or Slack.")
@click.option(
    "--shard", default="0/1", metavar="I/N", callback=_shard, help="Take part I of N of the repositories; N/N is 0/N."
)
@options.format_option("table", "json")
@options.strict_option
@options.common_options
def run(
    repo: str | None,
    local: Path | None,
    dry_run: bool,
    shard: tuple[int, int],
    output: str,
    strict: bool,
    config_path: Path | None,
) -> None:
    """Open and maintain pull requests, and tell Slack."""
    from updatebot import fleet, job, notify
    from updatebot.session import Session

    config = selected_config(config_path, repo, local)
    session = Session(config, _stop_on_signals(threading.Event()), config_path=config_path or options.DEFAULT_CONFIG)
    with progress_bar("Repositories") as progress, session:
        reports = fleet.for_each(session, partial(job.run, dry_run=dry_run), fleet.Shard(*shard, only=repo), progress)
        errors = _errors(reports) + ([] if dry_run else notify.announce(reports, config, session.state))
    warnings = _warnings(reports)
    _print_run([report for report in reports if not report.is_search], errors, warnings, output, dry_run)
    print_warnings(warnings)
    _finish(errors, session.stopping.is_set() or (strict and any(report.problems for report in reports)))


def _print_run(
    reports: Sequence[RepositoryReport], errors: Sequence[str], warnings: Sequence[str], output: str, dry_run: bool
) -> None:
    if output == "json":
        rows = [
            {
                "name": report.name,
                "error": report.error or None,
                "pull_requests": [
                    {key: getattr(result, key) or None for key in _RESULT_KEYS} for result in report.results
                ],
                "problems": [problem._asdict() for problem in report.problems],
            }
            for report in reports
        ]
        print_json(dry_run=dry_run, repositories=rows, errors=errors, warnings=warnings)
        return
    results = [(report.name if len(reports) > 1 else "", result) for report in reports for result in report.results]
    cells = (
        (name, each.action, each.title, each.verdict, each.url or each.branch, each.reason) for name, each in results
    )
    print_table(("REPOSITORY", "ACTION", "TITLE", "VERDICT", "WHERE", "REASON"), cells)
    for report in reports:
        print_problems(report.problems, report.name)
        for outcome in report.outcomes:
            if outcome.status == "held":
                note(f"held: {report.name}: {outcome.pin.span.file}: {outcome.pin.uses[0].chart}: {outcome.reason}")
    done = ", ".join(f"{count} {action}" for action, count in Counter(each.action for _, each in results).items())
    pins = sum(len(report.outcomes) for report in reports)
    if pins or done or not errors:
        note(f"{'Dry run: ' * dry_run}{done or 'no pull request'}; {pins} pins.")


@click.command(
    epilog="\b\nExamples:\n  updatebot serve --run-now\n  updatebot serve --listen 0.0.0.0:8080 --log-format json"
)
@click.option("--run-now", is_flag=True, help="Run once at the start too.")
@click.option("--listen", metavar="HOST:PORT", help="In place of `listen` in the operator's file.")
@click.option(
    "--log-format", type=click.Choice(("text", "json")), default="text", envvar="UPDATEBOT_LOG_FORMAT", show_envvar=True
)
@options.common_options
def serve(run_now: bool, listen: str | None, log_format: str, config_path: Path | None) -> None:
    """Run on the schedule.

    It serves a health check, metrics and the fleet page.
    """
    from updatebot.service import web
    from updatebot.service.loop import Service

    set_log_format(log_format)
    service = Service(config_path or options.DEFAULT_CONFIG, selected_config(config_path))
    service.config.trigger_secret()
    _stop_on_signals(service.stopping)
    log = logging.getLogger(__name__)
    log.info("Listening on http://%s", web.listen(service, listen or service.config.listen))
    if run_now:
        service.requested.set()
    service.serve()
    log.info("Stopped")
    _finish([])


@click.command(epilog="\b\nExamples:\n  updatebot remind\n  updatebot remind --repo acme/gitops --dry-run")
@repo_option
@local_option
@click.option("--dry-run", is_flag=True, help="Print the list, and send nothing.")
@options.common_options
def remind(repo: str | None, local: Path | None, dry_run: bool, config_path: Path | None) -> None:
    """Send Slack the pull requests that wait for review."""
    from updatebot import fleet, job, notify
    from updatebot.notify.messages import age
    from updatebot.session import Session

    config = selected_config(config_path, repo, local)
    if not config.slack and not dry_run:
        raise ConfigError("there is nowhere to send it; add a `slack` section to the operator's file, or use --dry-run")
    with Session(config) as session:
        reports = fleet.for_each(session, job.list_open, fleet.Shard(only=repo))
        errors = _errors(reports) + ([] if dry_run else notify.remind(reports, config, session.state, session.now))
    rows = [
        (report.name, each.title, age(each, session.now), each.verdict, each.url)
        for report in reports
        for each in report.results
    ]
    print_table(("REPOSITORY", "TITLE", "OPEN FOR", "VERDICT", "WHERE"), rows)
    note(f"{len(rows)} open.")
    _finish(errors)


@click.command(
    epilog="\b\nExamples:\n  updatebot report --chart shop\n  updatebot report . --format html > charts.html"
)
@click.argument("path", type=options.FOLDER, required=False)
@repo_option
@local_option
@options.chart_option
@options.format_option("table", "json", "csv", "html")
@options.common_options
def report(
    path: Path | None,
    repo: str | None,
    local: Path | None,
    charts: tuple[str, ...],
    output: str,
    config_path: Path | None,
) -> None:
    """Show where each chart is used and how far behind it is.

    It covers all repositories, or the folder PATH.
    """
    from updatebot import fleet, job, pipeline
    from updatebot.report.page import page
    from updatebot.report.rows import as_csv, rows_of
    from updatebot.session import Session

    if path:
        with opened(path, config_path) as (session, checkout):
            outcomes = pipeline.check(session, checkout).outcomes
        lanes = {each.pin.key: checkout.rules.lane(each.pin) for each in outcomes}
        reports = [
            RepositoryReport(checkout.tree.name, outcomes=outcomes, problems=checkout.scan().problems, lanes=lanes)
        ]
    else:
        session = Session(selected_config(config_path, repo, local), config_path=config_path or options.DEFAULT_CONFIG)
        with progress_bar("Repositories") as progress, session:
            reports = fleet.for_each(session, job.survey, fleet.Shard(only=repo), progress)
    is_wanted = options.chart_filter(charts)
    rows, errors = [row for row in rows_of(reports) if is_wanted(row.chart)], _errors(reports)
    if output == "json":
        print_json(charts=[row._asdict() for row in rows], errors=errors)
    elif output == "table" and not rows and not errors:
        note(nothing_found(charts))
    elif output == "table":
        header = ("CHART", "REPOSITORY", "ENVIRONMENT", "VERSION", "NEWEST", "LAG", "STATUS", "PULL REQUEST")
        print_table(
            header, ((r.chart, *r[2:6], r.lag and f"{r.behind} ({r.lag})", r.status, r.pull_request) for r in rows)
        )
    else:
        say(as_csv(rows).removesuffix("\n") if output == "csv" else page(rows, errors, session.now))
    for each in reports:
        print_problems(each.problems, each.name)
    _finish(errors)


COMMANDS = (run, serve, remind, report)
