"""Put a string's literal text, interpolations and directives together into one expression."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from enum import Enum, auto
from typing import NamedTuple

from updatebot.support import limits
from updatebot.text.hcl.expressions import Conditional, Expression, For, Interpolation, Literal
from updatebot.text.traced import Text

_DOUBLED = re.compile(r"([$%])\1(?=\{)")
_ESCAPE = re.compile(r"""\\(?:[nrt"\\]|u[0-9a-fA-F]{4})""")
_LINE = re.compile(r"[^\n]*\n|[^\n]+")


class Style(Enum):
    QUOTED = auto()
    HERE_DOCUMENT = auto()
    INDENTED = auto()  # `<<-`, which takes the common indentation away.
    FILE = auto()


class MarkKind(Enum):
    VALUE = auto()
    IF = auto()
    ELSE = auto()
    FOR = auto()
    END = auto()


MARKS = {
    "template_interpolation": MarkKind.VALUE,
    "template_if_intro": MarkKind.IF,
    "template_else_intro": MarkKind.ELSE,
    "template_for_start": MarkKind.FOR,
    "template_if_end": MarkKind.END,
    "template_for_end": MarkKind.END,
}


class Mark(NamedTuple):
    """A `${…}` or a `%{…}`."""

    kind: MarkKind
    start: int
    end: int
    expression: Expression
    names: tuple[str, ...]


def template(source: Text, start: int, end: int, marks: list[Mark], style: Style) -> Expression:
    """The text is what lies between the marks, as the parser's own literals leave out their spaces."""
    tokens = _tokens(source, start, end, marks)
    if len(tokens) == 1 and isinstance(tokens[0], Mark):
        return tokens[0].expression  # Alone in a string, a value keeps its type.
    if style is Style.INDENTED:
        tokens = _dedented(tokens)
    literals = (each if isinstance(each, Mark) else _unescaped(each, style) for each in tokens)
    parts, _ = _sequence(source, literals, depth=0)
    if all(isinstance(part, Literal) for part in parts.parts) and not marks:
        return Literal(Text.join(part.value or "" for part in parts.parts if isinstance(part, Literal)))
    return parts


def _tokens(source: Text, start: int, end: int, marks: list[Mark]) -> list[Text | Mark]:
    """Each line is a literal of its own, so a `~` takes away no more than one line's spaces."""
    tokens: list[Text | Mark] = []
    strips_next = False
    for mark in (*marks, None):
        lines = [
            source.slice(*line.span()) for line in _LINE.finditer(source.value, start, mark.start if mark else end)
        ]
        if lines and strips_next:
            lines[0] = lines[0].slice(len(lines[0].value) - len(lines[0].value.lstrip()))
        if lines and mark and source.value[mark.start + 2] == "~":
            lines[-1] = lines[-1].slice(0, len(lines[-1].value.rstrip()))
        tokens += lines
        if mark:
            tokens.append(mark)
            start, strips_next = mark.end, source.value[mark.end - 2] == "~"
    return tokens


def _dedented(tokens: list[Text | Mark]) -> list[Text | Mark]:
    indents = {}
    starts_a_line = True
    for number, token in enumerate(tokens):
        text = token.value if isinstance(token, Text) else ""
        if starts_a_line and (text.strip() or not text.endswith("\n")):
            indents[number] = len(text) - len(text.lstrip())
        starts_a_line = text.endswith("\n")
    common = min(indents.values(), default=0)
    return [
        token.slice(common) if number in indents and isinstance(token, Text) else token
        for number, token in enumerate(tokens)
    ]


def _unescaped(text: Text, style: Style) -> Text:
    if style is Style.QUOTED and "\\" in text.value:
        text = text.sub(_ESCAPE, lambda escape: str(json.loads(f'"{escape[0]}"')))
    return text.sub(_DOUBLED, lambda doubled: doubled[1]) if "{" in text.value else text


def _sequence(source: Text, tokens: Iterator[Text | Mark], depth: int) -> tuple[Interpolation, MarkKind]:
    """Up to an `else` or an end, and which of them it was."""
    parts: list[Expression] = []
    for token in tokens:
        if isinstance(token, Text):
            parts.append(Literal(token))
        elif token.kind is MarkKind.VALUE:
            parts.append(token.expression)
        elif token.kind in (MarkKind.ELSE, MarkKind.END):
            return Interpolation(tuple(parts)), token.kind
        elif depth > limits.NESTING // 2:
            raise source.unreadable("invalid HCL: it is nested too deeply", at=token.start)
        else:
            body, stop = _sequence(source, tokens, depth + 1)
            if token.kind is MarkKind.FOR:
                parts.append(For(token.names, token.expression, body))
            else:
                other = _sequence(source, tokens, depth + 1)[0] if stop is MarkKind.ELSE else Interpolation(())
                parts.append(Conditional(token.expression, body, other))
    return Interpolation(tuple(parts)), MarkKind.END
