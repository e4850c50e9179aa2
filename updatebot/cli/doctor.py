"""`updatebot doctor`."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import click

from updatebot.cli import options
from updatebot.cli.exit_codes import exit_with
from updatebot.cli.output import note, print_json, progress_bar, say_folded
from updatebot.cli.selection import local_option, repo_option, unchecked_config
from updatebot.model.advice import Advice
from updatebot.run.doctor.examination import examine_all
from updatebot.stored.printed import doctor_json
from updatebot.support.wording import counted

_INDENT = " " * 9


@click.command(epilog="\b\nExamples:\n  updatebot doctor\n  GITHUB_TOKEN=... updatebot doctor --repo acme/gitops")
@repo_option
@local_option
@options.format_option("table", "json")
@options.common_options
def doctor(repo: str | None, local: Path | None, output: str, config_path: Path | None) -> None:
    """Try the tokens, rights and tools, and say what to change.

    It tries each repository, registry and Slack channel too, and writes nothing to any of them.
    """

    config = unchecked_config(config_path, repo, local)
    with progress_bar("Repositories") as progress:
        found = examine_all(config, repo, progress)
    counts = Counter(advice.status for _, advice in found)
    if output == "json":
        print_json(doctor_json(found))
    else:
        _print(found)
        note(f"{counts['failed']} failed, {counted(counts['warning'], 'warning')}, {counts['ok']} ok.")
    exit_with(failed=counts["failed"] > 0)


def _print(found: Sequence[tuple[str, Advice]]) -> None:
    for subject, advice in found:
        say_folded(f"{subject}: {advice.found}", first=f"{advice.status:9}", later=_INDENT)
        if advice.remedy:
            say_folded(f"To do: {advice.remedy}", first=_INDENT, later=_INDENT)
