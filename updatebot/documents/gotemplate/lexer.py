"""Split a Go template into literal text and actions, keeping offsets."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

_TOKEN = re.compile(
    r"""(?P<string>"(?:[^"\\\n]|\\.)*+"|`[^`]*+`|'(?:[^'\\\n]|\\.)++')
      | (?P<number>[-+]?[0-9][\w.]*+)
      | (?P<variable>\$\w*+(?:\.\w++)*+)
      | (?P<field>(?:\.\w++)++|\.)
      | (?P<word>[^\W\d]\w*+)
      | (?P<symbol>:=|[=|(),])""",
    re.X,
)
_SPACE = re.compile(r"[ \t\r\n]*")
_WHITE = (" ", "\t", "\r", "\n")


class TemplateError(Exception):
    def __init__(self, offset: int, cause: str) -> None:
        self.offset, self.cause = offset, cause


class Token(NamedTuple):
    kind: str
    text: str
    start: int


class Literal(NamedTuple):
    start: int
    end: int


class Action(NamedTuple):
    start: int
    end: int
    tokens: tuple[Token, ...]


def lex(source: str, left: str, right: str) -> Iterator[Literal | Action]:
    at = 0
    while (start := source.find(left, at)) >= 0:
        inside, end = start + len(left), start
        if source.startswith("-", inside) and source.startswith(_WHITE, inside + 1):
            inside += 2
            end = at + len(source[at:start].rstrip(" \t\r\n"))
        if end > at:
            yield Literal(at, end)
        tokens, close, at = _action(source, start, inside, right)
        if tokens is not None:
            yield Action(start, close, tokens)
    if at < len(source):
        yield Literal(at, len(source))


def _action(source: str, start: int, at: int, right: str) -> tuple[tuple[Token, ...] | None, int, int]:
    """Return the tokens (None for a comment), the action's end, and where text resumes."""
    comment = source.startswith("/*", at)
    if comment:
        if (at := source.find("*/", at + 2)) < 0:
            raise TemplateError(start, "a comment is not closed")
        at += 2
    tokens: list[Token] = []
    while True:
        before, at = at, _skip_space(source, at)
        trims = at > before and source.startswith("-" + right, at)
        if trims or source.startswith(right, at):
            end = at + trims + len(right)
            return None if comment else tuple(tokens), end, _skip_space(source, end) if trims else end
        match = None if comment else _TOKEN.match(source, at)
        if not match:
            found = repr(source[at]) if at < len(source) else "end of file"
            raise TemplateError(start, f"unexpected {found} in an action; is its {right} or a quote missing?")
        tokens.append(Token(str(match.lastgroup), match[0], at))
        at = match.end()


def _skip_space(source: str, at: int) -> int:
    match = _SPACE.match(source, at)
    return match.end() if match else at
