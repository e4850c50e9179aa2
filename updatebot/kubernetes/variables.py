"""Flux's post-build variables."""

from __future__ import annotations

import re
from collections.abc import Callable

from updatebot.support.errors import Unreadable
from updatebot.text.nodes import Node
from updatebot.text.traced import Text, unknown
from updatebot.text.yaml import first_map, parse_rendered

VariableFinder = Callable[[str, int], Text | None]  # From a name and the depth of the look-up to the value.

MAX_DEPTH = 4  # A ConfigMap is often filled in from itself.
_KEEPS_ITS_QUOTES = re.compile(r"""\A[\s#,\[\]{}&*!|>'"%@`]|\A[-?:] |\A---|: | #|[\s:]\Z|[\n\t]""")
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


def substituted_values(node: Node, find: VariableFinder) -> Node:
    """Flux prints the object, with only the quotes that YAML needs, substitutes in that text, and reads it again."""
    if isinstance(node, dict):
        keys = (substitute(Text(key), find).value if "${" in key else key for key in node)
        return {key: substituted_values(child, find) for key, child in zip(keys, node.values(), strict=True)}
    if isinstance(node, list):
        return [substituted_values(item, find) for item in node]
    if node is None or "${" not in node.value:
        return node
    result = substitute(node, find)
    if _KEEPS_ITS_QUOTES.search(node.value) or result.unknown:
        return result
    if "\n" in result.value.rstrip():
        return unknown("a variable of several lines", node)
    try:
        read_again = first_map(parse_rendered(Text.join(["value: ", result])))
    except Unreadable:
        return unknown("a variable that is not valid YAML in this place", node)
    return read_again.get("value")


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
