"""Fit sentences and tables into a width. A URL is never split, so one that is longer has a line to itself."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from updatebot.support.untrusted import one_line

_GAP = "  "
_INDENT = "    "


class TableRow(NamedTuple):
    cells: Sequence[str]
    below: Sequence[str] = ()  # Each goes on a line of its own.


def folded(text: str, width: int, first: str = "", later: str = _INDENT) -> list[str]:
    """`first` and `later` start its lines."""
    if len(first + text) <= width:
        return [first + text]
    words = (part for word in text.split(" ") for part in _parts(word, width - len(later)))
    return textwrap.wrap(
        " ".join(words),
        width,
        initial_indent=first,
        subsequent_indent=later,
        break_long_words=False,
        break_on_hyphens=False,
    )


def _parts(word: str, room: int) -> list[str]:
    """A path that is longer than a line is cut after a slash. No two of the parts fit on one line."""
    if len(word) <= room or "://" in word:
        return [word]
    return re.findall(rf".{{1,{room}}}$|.{{1,{room - 1}}}/|.{{{room}}}", word)


def table(header: Sequence[str], rows: Sequence[TableRow], width: int) -> Iterator[str]:
    """Columns that are empty throughout are left out. A row that is too wide for the columns gives them up."""
    kept = [number for number in range(len(header)) if any(row.cells[number] for row in rows)]
    if not kept:
        return
    titles = [header[number] for number in kept]
    cells = [[one_line(row.cells[number]) for number in kept] for row in rows]
    widths = _widths(titles, cells, width)
    yield from _lines(titles, widths, width)
    for own, row in zip(cells, rows, strict=True):
        yield from _lines(own, widths, width)
        for text in row.below:
            yield from folded(one_line(text), width, first=_INDENT, later=_INDENT + _GAP)


def _widths(titles: Sequence[str], rows: Sequence[Sequence[str]], width: int) -> list[int]:
    """While they do not fit, the column that gains most by it stops making room for its longest cells."""
    lengths = [
        sorted({max(len(title), len(row[number])) for row in rows} | {len(title)})
        for number, title in enumerate(titles)
    ]
    while sum(column[-1] for column in lengths) + len(_GAP) * (len(titles) - 1) > width:
        widest = max(lengths, key=lambda column: column[-1] - column[len(column) // 2 - 1])
        if len(widest) == 1:
            break
        widest.pop()
    return [column[-1] for column in lengths]


def _lines(cells: Sequence[str], widths: Sequence[int], width: int) -> list[str]:
    line, end = "", 0
    for cell, room in zip(cells, widths, strict=True):
        line = (line + _GAP if end else "").ljust(end) + cell if cell else line
        end += room + len(_GAP)
    if len(line) <= width:
        return [line]
    return folded(_GAP.join(filter(None, cells)), width)
