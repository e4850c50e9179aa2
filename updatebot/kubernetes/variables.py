"""Flux's post-build variables."""

from __future__ import annotations

import re
from collections.abc import Callable

from updatebot.text.traced import Text, unknown

VariableFinder = Callable[[str, int], Text | None]  # From a name and the depth of the look-up to the value.

MAX_DEPTH = 4  # A ConfigMap is often filled in from itself.
_EXPRESSION = re.compile(
    r"\$(?P<escaped>\$?)\{(?P<name>[A-Za-z_]\w*+)(?P<operator>:?[=-]|##?|)"
    r"(?P<argument>(?:[^{}$]|\$(?!\{)|\$\{[^{}]*+\})*+)\}"
)


def substitute(text: Text, find: VariableFinder, depth: int = 0) -> Text:
    if "${" not in text.value:
        return text
    result = text.sub(_EXPRESSION, lambda match: _expand(text, match, find, depth))
    result.plain = text.plain
    for older in text.behind:
        alone = Text(older.value, tuple(run._replace(behind=()) for run in older.runs))
        result = result.over(substitute(alone, find, depth))
    return result


def _expand(text: Text, match: re.Match[str], find: VariableFinder, depth: int) -> Text:
    name = match["name"]
    operator = match["operator"]
    argument = match["argument"]
    written = text.slice(*match.span())
    if match["escaped"]:
        return written.slice(1)
    value = find(name, depth + 1) if depth < MAX_DEPTH else None
    if value and value.value:
        value = value.through(written.step(f"${{{name}}}"))
    if operator.endswith(("=", "-")):
        default = substitute(text.slice(*match.span("argument")), find, depth)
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
