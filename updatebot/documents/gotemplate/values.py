"""The values that templates compute with: YAML nodes, and Python's numbers and booleans."""

from __future__ import annotations

import json
from collections.abc import Callable
from typing import Any, TypeAlias

from updatebot import limits
from updatebot.documents.nodes import typed
from updatebot.documents.text import UNKNOWN, Text, unknown

Value: TypeAlias = Any
Function: TypeAlias = Callable[..., Value]


class Lenient(dict[str, Any]):
    """A map of which we know only some keys, so that any other is unknown and not absent."""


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
        if isinstance(read, str) or (printed := _print(read)) == value.value:
            return value
        return Text(printed, tuple(run._replace(length=1) for run in value.runs[:1]), plain=True)
    if isinstance(value, dict | list):
        return unknown("a map or list printed as text")
    return Text("" if value is None else _print(value), plain=not isinstance(value, str))


def _print(value: object) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    return repr(value).removesuffix(".0") if isinstance(value, float) else str(value)


def quoted(value: Value) -> Text:
    text = as_text(value)
    escaped = json.dumps(text.value, ensure_ascii=False)
    return Text.join(['"', text, '"']) if escaped[1:-1] == text.value else Text(escaped)


def dump(value: Value, *, flow: bool) -> Text:
    """Write YAML in blocks, or JSON, in which the scalars keep their trace."""
    pieces: list[Text | str] = []

    def write(value: Value, indent: int) -> None:
        if len(pieces) > limits.YAML_NODES or indent > 2 * limits.NESTING:
            raise ValueError("too large")
        if not isinstance(value, dict | list):
            pieces.append(
                "null" if value is None else quoted(value) if isinstance(native(value), str) else as_text(value)
            )
            return
        is_map, inline = isinstance(value, dict), flow or not value
        pieces.append(("{" if is_map else "[") if inline else "")
        for number, key in enumerate(sorted(value) if is_map else range(len(value))):
            child = value[key]
            pieces.append("" if number == 0 else ", " if inline else "\n" + " " * indent)
            if is_map:
                own_lines = not inline and isinstance(child, dict | list) and child
                pieces.append(json.dumps(key, ensure_ascii=False) + (":\n" + " " * (indent + 2) if own_lines else ": "))
            elif not inline:
                pieces.append("- ")
            write(child, indent + 2)
        pieces.append(("}" if is_map else "]") if inline else "")

    write(value, 0)
    return Text.join(pieces)
