"""Flux's post-build variables."""

from __future__ import annotations

import re
from collections.abc import Callable

from updatebot.documents.text import Text, unknown

Lookup = Callable[[str, int], Text | None]  # From a name and the depth of the look-up to the value.

MAX_DEPTH = 4  # A ConfigMap is often filled in from itself.
_EXPRESSION = re.compile(r"\$(\$?)\{([A-Za-z_]\w*+)(:?[=-]|##?|)((?:[^{}$]|\$(?!\{)|\$\{[^{}]*+\})*+)\}")


def substitute(text: Text, lookup: Lookup, depth: int = 0) -> Text:
    if "${" not in text.value:
        return text
    result = text.sub(_EXPRESSION, lambda match: _expand(text, match, lookup, depth))
    result.plain = text.plain
    for older in text.behind:
        result = result.over(
            substitute(Text(older.value, tuple(run._replace(behind=()) for run in older.runs)), lookup, depth)
        )
    return result


def _expand(text: Text, match: re.Match[str], lookup: Lookup, depth: int) -> Text:
    escaped, name, operator, argument = match.groups()
    written = text.slice(*match.span())
    if escaped:
        return written.slice(1)
    value = lookup(name, depth + 1) if depth < MAX_DEPTH else None
    if value and value.value:
        value = value.through(written.step(f"${{{name}}}"))
    if operator.endswith(("=", "-")):
        default = substitute(text.slice(*match.span(4)), lookup, depth)
        if not value or not value.value:
            return default
        return default.as_guess() if value.unknown else value.over(default)
    if not value:
        return unknown(f"the unset variable {name}", written)
    if value.unknown:
        return unknown(value.unknown, written)
    if operator and re.fullmatch(r"\w+", argument):
        return value.slice(len(argument)) if value.value.startswith(argument) else value
    return unknown(f"a shell expression on {name}", written) if operator or argument else value
