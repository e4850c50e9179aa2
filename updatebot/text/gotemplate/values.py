"""The values that templates compute with: YAML nodes, and Python's numbers and booleans."""

from __future__ import annotations

import json
from collections.abc import Callable
from typing import Any, TypeAlias

from updatebot.support import limits
from updatebot.text.keys import as_key, key_as_text
from updatebot.text.nodes import typed
from updatebot.text.traced import UNKNOWN, Text, unknown

Value: TypeAlias = Any
Function: TypeAlias = Callable[..., Value]


class Lenient(dict[str, Any]):
    """A map of which we know only some keys, so that any other is unknown and not absent."""


class StringConstant(Text):
    """A string that is written in an action."""

    __slots__ = ()


def map_key(value: Value) -> str:
    """As a key, a constant has its place and a key of another map keeps its own. Any other value is computed."""
    text = as_text(value)
    if isinstance(text, StringConstant) or text.printed_keys:
        return as_key(text)
    return text.value


def is_unknown(value: Value) -> bool:
    return isinstance(value, Text) and UNKNOWN in value.value


def native(value: Value) -> Any:
    return typed(value) if isinstance(value, Text) else value


def string(value: Value) -> str:
    return as_text(value).value


def as_text(value: Value) -> Text:
    """Print a value as Go does. An unquoted 1.10 prints as 1.1, and is then no longer the text in the file."""
    if isinstance(value, Text):
        read = typed(value)
        printed = _print(read)
        if printed == value.value:
            return value
        return Text(printed, tuple(run._replace(length=1) for run in value.runs[:1]), plain=True)
    if isinstance(value, dict | list):
        return unknown("a map or list printed as text")
    if value is None:
        return Text("", plain=True)
    return Text(_print(value), plain=not isinstance(value, str))


def _print(value: object) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    return repr(value).removesuffix(".0") if isinstance(value, float) else str(value)


def quoted(value: Value) -> Text:
    text = as_text(value)
    escaped = json.dumps(text.value, ensure_ascii=False)
    return Text.join(['"', text, '"']) if escaped[1:-1] == text.value else Text(escaped)


def _scalar(value: Value) -> Text:
    if value is None:
        return Text("null")
    return quoted(value) if isinstance(native(value), str) else as_text(value)


def dump(value: Value, *, flow: bool) -> Text:
    """Write YAML in blocks, or JSON, in which the scalars keep their trace."""
    pieces: list[Text | str] = []

    def write(value: Value, indent: int) -> None:
        if len(pieces) > limits.YAML_NODES or indent > 2 * limits.NESTING:
            raise ValueError("too large")
        if not isinstance(value, dict | list):
            pieces.append(_scalar(value))
            return
        inline = flow or not value
        separator = ", " if inline else "\n" + " " * indent
        opener, closer = ("{", "}") if isinstance(value, dict) else ("[", "]")
        pieces.append(opener if inline else "")
        entries = sorted(value.items()) if isinstance(value, dict) else [(None, item) for item in value]
        for number, (key, child) in enumerate(entries):
            pieces.append(separator if number else "")
            if key is not None:
                own_lines = not inline and isinstance(child, dict | list) and child
                colon = ":\n" + " " * (indent + 2) if own_lines else ": "
                pieces.append(Text.join([key_as_text(key, json.dumps(key, ensure_ascii=False)), colon]))
            elif not inline:
                pieces.append("- ")
            write(child, indent + 2)
        pieces.append(closer if inline else "")

    write(value, 0)
    return Text.join(pieces)
