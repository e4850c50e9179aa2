"""Parsed YAML: dicts and lists whose scalars are `Text`. Nodes are shared, so nothing changes one in place."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from typing import Any, TypeAlias

from updatebot.documents.text import Text

Node: TypeAlias = "Text | dict[str, Node] | list[Node] | None"
Map: TypeAlias = "dict[str, Node]"

NULLS = frozenset({"", "~", "null", "Null", "NULL"})
_BOOLEANS = {spelt: word == "true" for word in ("true", "false") for spelt in (word, word.title(), word.upper())}
_OLD_BOOLEANS = {
    spelt: word in ("y", "yes", "on")
    for word in ("y", "yes", "on", "n", "no", "off")
    for spelt in (word, word.title(), word.upper())
}
_INTEGER = re.compile(r"[-+]?(0x[0-9a-fA-F]{1,16}|0o?[0-7]{1,22}|[0-9]{1,19})")
_FLOAT = re.compile(r"[-+]?(\.[0-9]+|[0-9]{1,300}(\.[0-9]*)?)([eE][-+]?[0-9]{1,2})?")


def node_at(node: Node, *path: str) -> Node:
    for key in path:
        node = node.get(key) if isinstance(node, dict) else None
    return node


def text_at(node: Node, *path: str) -> Text | None:
    found = node_at(node, *path)
    return found if isinstance(found, Text) and found.value else None


def str_at(node: Node, *path: str) -> str:
    found = node_at(node, *path)
    return found.value if isinstance(found, Text) else ""


def is_true(node: Node, *path: str) -> bool:
    return str_at(node, *path).lower() in ("true", "yes", "on")


def map_at(node: Node, *path: str) -> Map:
    found = node_at(node, *path)
    return found if isinstance(found, dict) else {}


def list_at(node: Node, *path: str) -> list[Node]:
    found = node_at(node, *path)
    return found if isinstance(found, list) else []


def maps_at(node: Node, *path: str) -> list[Map]:
    return [item for item in list_at(node, *path) if isinstance(item, dict)]


def texts_at(node: Node, *path: str) -> list[Text]:
    return [item for item in list_at(node, *path) if isinstance(item, Text)]


def scalars(node: Node) -> Iterator[Text]:
    if isinstance(node, Text):
        yield node
    elif node:
        for child in node.values() if isinstance(node, dict) else node:
            yield from scalars(child)


def map_scalars(node: Node, change: Callable[[Text], Node]) -> Node:
    if isinstance(node, dict):
        return {key: map_scalars(child, change) for key, child in node.items()}
    if isinstance(node, list):
        return [map_scalars(child, change) for child in node]
    return None if node is None else change(node)


def override(older: Node, newer: Node) -> Node:
    """`newer`, which remembers a scalar that it replaces."""
    return newer.over(older) if isinstance(newer, Text) and isinstance(older, Text) and older is not newer else newer


def merge(older: Map, newer: Map, *, null_deletes: bool = False) -> Map:
    """Merge maps key by key; anything else is replaced."""
    merged = dict(older)
    for key, value in newer.items():
        before = merged.get(key)
        if value is None and null_deletes:
            merged.pop(key, None)
        elif isinstance(value, dict) and isinstance(before, dict):
            merged[key] = merge(before, value, null_deletes=null_deletes)
        else:
            merged[key] = override(before, value)
    return merged


def nest(path: list[str], value: Node) -> Map:
    return {path[0]: nest(path[1:], value) if len(path) > 1 else value}


def typed(text: Text, *, old_booleans: bool = False) -> str | int | float | bool:
    """A scalar as Go's YAML readers take it. Helm and Kubernetes still read `yes` and `off` as booleans."""
    value = text.value
    if not text.plain:
        return value
    if value in _BOOLEANS:
        return _BOOLEANS[value]
    if old_booleans and value in _OLD_BOOLEANS:
        return _OLD_BOOLEANS[value]
    if _INTEGER.fullmatch(value):
        return int(value, 16 if "x" in value else 8 if re.fullmatch(r"[-+]?0o?[0-7]+", value) else 10)
    return float(value) if _FLOAT.fullmatch(value) else value


def to_data(node: Node, scalar: Callable[[Text], Any] = lambda text: typed(text, old_booleans=True)) -> Any:
    if isinstance(node, dict):
        return {key: to_data(child, scalar) for key, child in node.items()}
    if isinstance(node, list):
        return [to_data(child, scalar) for child in node]
    return None if node is None else scalar(node)


def to_strings(node: Node) -> Any:
    """Plain data in which every scalar is still its text, so that 1.10 stays 1.10."""
    return to_data(node, lambda text: text.value)
