"""Results for people and programs. Outside text never reaches a terminal as anything but text."""

from __future__ import annotations

import contextlib
import json
import os
import re
import shutil
import sys
from collections.abc import Iterable, Iterator, Sequence
from typing import TextIO

import click

from updatebot.cli.layout import TableRow, folded, table
from updatebot.stored.printed import JsonObject
from updatebot.support.progress import Progress
from updatebot.support.redaction import redact
from updatebot.support.untrusted import one_line, printable

_LEAST_WIDTH = 40
_COLOURS = {
    **dict.fromkeys(("failed", "major", "breaks"), "red"),
    **dict.fromkeys(("outdated", "minor", "look"), "yellow"),
    **dict.fromkeys(("current", "merged", "clear"), "green"),
    "held": "cyan",
}
_COLOURED_CELL = re.compile(rf"(?:^|(?<=  ))({'|'.join(_COLOURS)})(?=  |$)")


def say(text: str = "") -> None:
    click.echo(printable(text))


def say_folded(text: str, first: str = "", later: str = "    ") -> None:
    say("\n".join(folded(one_line(text), _width(sys.stdout), first, later)))


def note(text: str) -> None:
    click.echo(fitted(text, sys.stderr), err=True)


def fitted(text: str, stream: TextIO) -> str:
    """Each line folded below its own start."""
    lines = []
    for line in printable(text).split("\n"):
        indent = " " * (len(line) - len(line.lstrip(" ")))
        lines += folded(line.removeprefix(indent), _width(stream), first=indent, later=f"{indent}    ")
    return "\n".join(lines)


def complain(text: str) -> None:
    note("\n".join(f"error: {line}" for line in text.splitlines()))


def print_json(document: JsonObject) -> None:
    click.echo(redact(json.dumps(document)))


def print_table(header: Sequence[str], rows: Iterable[TableRow]) -> None:
    lines = list(table(header, list(rows), _width(sys.stdout)))
    if sys.stdout.isatty() and not os.environ.get("NO_COLOR"):
        lines = [_COLOURED_CELL.sub(lambda cell: click.style(cell[0], _COLOURS[cell[0]]), line) for line in lines]
    if lines:
        click.echo("\n".join(lines))


def _width(stream: TextIO) -> int:
    """In a pipe or a log nothing is folded, so that it can be searched, unless COLUMNS asks for that."""
    if not stream.isatty() and "COLUMNS" not in os.environ:
        return sys.maxsize
    return max(shutil.get_terminal_size().columns, _LEAST_WIDTH)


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
