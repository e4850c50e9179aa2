"""Strings that know where each of their characters was written.

Templates, patches and variables cut and join these, so whatever reaches a version field points at the text to edit.
"""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Callable, Iterable
from operator import attrgetter
from typing import NamedTuple

from updatebot.documents.file import File
from updatebot.model import Span, Step

# What cannot be evaluated stands in the text between two Unicode noncharacters, so that YAML around it still parses.
UNKNOWN, _UNKNOWN_END = "\ufdd0", "\ufdd1"
UNKNOWN_PATTERN = re.compile(f"{UNKNOWN}([^{_UNKNOWN_END}]*){_UNKNOWN_END}")
_WORD = re.compile(r"""[^\s"'\\]+""")
_MAX_BEHIND = 16


class Run(NamedTuple):
    """`length` characters at `at` in a text, copied from `offset` in `file`."""

    at: int
    length: int
    file: File
    offset: int
    behind: tuple[Text, ...] = ()  # What this overrode, and what would apply without it.
    via: tuple[Step, ...] = ()
    guessed: bool = False  # It stands under a condition that we could not evaluate.


class Text:
    """`plain` marks an unquoted YAML scalar, which readers may take for a number, a boolean or null."""

    __slots__ = ("_parsed_from", "_runs", "plain", "value")

    def __init__(
        self,
        value: str,
        runs: tuple[Run, ...] = (),
        plain: bool = False,
        parsed_from: tuple[Text, int, int] | None = None,
    ) -> None:
        self.value = value
        self.plain = plain
        self._runs = runs
        self._parsed_from = parsed_from  # Few scalars are ever traced, so their runs are worked out on demand.

    def __repr__(self) -> str:
        return f"Text({self.value!r})"

    @classmethod
    def of(cls, file: File) -> Text:
        return cls(file.content, (Run(0, len(file.content), file, 0),))

    @classmethod
    def join(cls, pieces: Iterable[Text | str]) -> Text:
        values: list[str] = []
        runs: list[Run] = []
        at = 0
        for piece in pieces:
            if isinstance(piece, Text):
                runs += [Run(run.at + at, *run[1:]) for run in piece.runs]
                piece = piece.value
            values.append(piece)
            at += len(piece)
        return cls("".join(values), tuple(runs))

    @property
    def runs(self) -> tuple[Run, ...]:
        if parsed_from := self._parsed_from:
            self._runs = _align(self.value, *parsed_from)
            self._parsed_from = None
        return self._runs

    def slice(self, start: int, end: int | None = None) -> Text:
        end = len(self.value) if end is None else end
        runs, kept = self.runs, []
        for index in range(max(bisect_right(runs, start, key=attrgetter("at")) - 1, 0), len(runs)):
            run = runs[index]
            if run.at >= end:
                break
            first, last = max(run.at, start), min(run.at + run.length, end)
            if first < last:
                behind = run.behind if last - first == run.length else ()
                offset = run.offset + first - run.at
                kept.append(Run(first - start, last - first, run.file, offset, behind, run.via, run.guessed))
        return Text(self.value[start:end], tuple(kept))

    def sub(self, pattern: re.Pattern[str], replace: Callable[[re.Match[str]], Text | str]) -> Text:
        """Like `re.sub`, with every character that stays keeping its place."""
        pieces: list[Text | str] = []
        done = 0
        for match in pattern.finditer(self.value):
            pieces += [self.slice(done, match.start()), replace(match)]
            done = match.end()
        return Text.join([*pieces, self.slice(done)])

    def strip(self) -> Text:
        stripped = self.value.strip()
        if stripped == self.value:
            return self
        start = self.value.find(stripped)
        return self.slice(start, start + len(stripped))

    def over(self, older: Text) -> Text:
        """This text, remembering that it overrides `older`."""
        if len(self.runs) != 1:
            return self
        behind = (*self.behind, older, *older.behind)[:_MAX_BEHIND]
        return Text(self.value, (self.runs[0]._replace(behind=behind),), self.plain)

    def through(self, step: Step) -> Text:
        """This text, remembering one more step on its way."""
        return Text(self.value, tuple(run._replace(via=(step, *run.via)) for run in self.runs), self.plain)

    def as_guess(self) -> Text:
        return Text(self.value, tuple(run._replace(guessed=True) for run in self.runs), self.plain)

    @property
    def behind(self) -> tuple[Text, ...]:
        return self.runs[0].behind if len(self.runs) == 1 else ()

    @property
    def unknown(self) -> str | None:
        """The first thing in it that could not be evaluated."""
        match = UNKNOWN_PATTERN.search(self.value) if UNKNOWN in self.value else None
        return match[1] if match else None

    def span(self) -> Span | None:
        """The one stretch of one file that spells exactly this text."""
        if not self.runs:
            return None
        first, last = self.runs[0], self.runs[-1]
        start = first.offset
        in_line = all(run.file is first.file and run.offset - run.at == start for run in self.runs)
        if in_line and last.at + last.length == len(self.value) and first.file.content.startswith(self.value, start):
            return Span(first.file.path, start, start + len(self.value), first.file.line_at(start))
        return None

    def step(self, what: str, at: int = 0) -> Step:
        """The file and line of the character at `at`, or of the nearest one that has any."""
        runs = self.runs
        if not runs:
            return Step("", 1, what)
        run = runs[max(bisect_right(runs, at, key=attrgetter("at")) - 1, 0)]
        return Step(run.file.path, run.file.line_at(run.offset + max(min(at - run.at, run.length - 1), 0)), what)


def unknown(what: str, place: Text | None = None) -> Text:
    """A stand-in for `what`, said to be written at `place`."""
    value = UNKNOWN + re.sub(r"[^\w./$ -]", "", what)[:100] + _UNKNOWN_END
    runs = place.runs[:1] if place else ()
    return Text(value, tuple(Run(0, 1, run.file, run.offset) for run in runs))


def readable(value: str) -> str:
    """`value` as it can be shown to a person."""
    return UNKNOWN_PATTERN.sub("?", value)


def _align(value: str, source: Text, start: int, end: int) -> tuple[Run, ...]:
    """Find a parsed scalar's characters in its source, which also has its quotes, anchor, tag and indentation."""
    raw = source.value
    if (found := raw.rfind(value, start, end)) >= 0:
        return source.slice(found, found + len(value)).runs
    if header := re.compile(r"(?:[&!]\S*\s+)*[|>][^\r\n]*").match(raw, start, end):
        start = header.end()
    pieces: list[Text | str] = []
    for line in value.split("\n"):
        content = line.lstrip()
        # A line that was folded or had escapes is matched word by word.
        whole = content and raw.find(content, start, min(end, start + len(line) + 1024)) >= 0
        done = 0
        for first, last in (
            [(len(line) - len(content), len(line))] if whole else map(re.Match.span, _WORD.finditer(line))
        ):
            found = raw.find(line[first:last], start, min(end, start + last - first + 1024))
            if found >= 0:
                start = found + last - first
                pieces += [line[done:first], source.slice(found, start)]
                done = last
        pieces.append(line[done:] + "\n")
    return Text.join(pieces).runs
