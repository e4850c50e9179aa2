"""Results for people and programs. Outside text never reaches a terminal as anything but text."""

from __future__ import annotations

import contextlib
import json
import sys
from collections.abc import Iterable, Iterator, Sequence

import click

from updatebot.stored.printed import JsonObject
from updatebot.support.progress import Progress
from updatebot.support.redaction import redact
from updatebot.support.untrusted import one_line, printable

_COLOURS = {
    "outdated": "yellow",
    "failed": "red",
    "held": "cyan",
    "current": "green",
    "opened": "green",
    "skipped": "dim",
}


def say(text: str = "") -> None:
    click.echo(printable(text))


def note(text: str) -> None:
    click.echo(printable(text), err=True)


def complain(text: str) -> None:
    note("\n".join(f"error: {line}" for line in text.splitlines()))


def print_json(document: JsonObject) -> None:
    click.echo(redact(json.dumps(document)))


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Columns that are empty throughout are left out. In a pipe, a row stays on one line."""
    cells = [[one_line("" if cell is None else str(cell)) for cell in row] for row in rows]
    kept = [number for number in range(len(header)) if any(row[number] for row in cells)]
    if not kept:
        return
    lines = [[row[number] for number in kept] for row in (header, *cells)]
    if not sys.stdout.isatty():
        widths = [max(len(line[number]) for line in lines) for number in range(len(kept))]
        say("\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines))
        return
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    table = Table(*(Column(title, overflow="fold") for title in lines[0]), box=None, pad_edge=False)
    for line in lines[1:]:
        table.add_row(*(Text(cell, _COLOURS.get(cell, "")) for cell in line))
    Console().print(table)


@contextlib.contextmanager
def progress_bar(title: str) -> Iterator[Progress | None]:
    if not sys.stderr.isatty():
        yield None
        return
    from rich.console import Console
    from rich.progress import Progress as ProgressBar

    with ProgressBar(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(title, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)
