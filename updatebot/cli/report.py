"""`updatebot report`."""

from __future__ import annotations

from functools import partial
from pathlib import Path

import click

from updatebot.cli import options
from updatebot.cli.ending import errors_in, finish
from updatebot.cli.folder import opened
from updatebot.cli.output import note, print_json, progress_bar, say
from updatebot.cli.pins import nothing_found, print_problems
from updatebot.cli.report_table import print_rows
from updatebot.cli.selection import local_option, repo_option, selected_config
from updatebot.model.packages import PinType
from updatebot.report.overview import Overview
from updatebot.report.page import page
from updatebot.run.fleet import Shard, for_each
from updatebot.run.session import Session
from updatebot.run.survey import survey, survey_folder
from updatebot.stored.printed import report_csv, report_json


@click.command(
    epilog="\b\nExamples:\n  updatebot report --chart shop\n  updatebot report . --format html > charts.html"
)
@click.argument("path", type=options.FOLDER, required=False)
@repo_option
@local_option
@options.all_option
@options.chart_option
@options.type_option
@options.format_option("table", "json", "csv", "html")
@options.common_options
def report(
    path: Path | None,
    repo: str | None,
    local: Path | None,
    in_full: bool,
    charts: tuple[str, ...],
    types: tuple[PinType, ...],
    output: str,
    config_path: Path | None,
) -> None:
    """Show where each chart is used and how far behind it is.

    It covers all repositories, or the folder PATH.
    """

    if path:
        with opened(path, config_path, types) as (session, checkout):
            reports = [survey_folder(session, checkout)]
    else:
        session = Session(
            selected_config(config_path, repo, local), config_path=config_path or options.DEFAULT_CONFIG, types=types
        )
        with progress_bar("Repositories") as progress, session:
            reports = for_each(session, partial(survey, for_the_page=output == "html"), Shard(only=repo), progress)
    is_wanted = options.chart_filter(charts)
    overview = Overview.of(reports, session.now, is_wanted=is_wanted)
    rows = overview.rows
    if output == "json":
        print_json(report_json(rows, errors_in(reports)))
    elif output == "csv":
        say(report_csv(rows).removesuffix("\n"))
    elif output == "html":
        say(page(overview))
    elif rows:
        print_rows(rows, in_full=in_full or bool(charts))
    elif not errors_in(reports):
        note(nothing_found(charts))
    for each in reports:
        print_problems(each.problems, each.name)
    finish(reports)
