"""Stack up a release's values the way Helm does, noting what cannot be read."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator

from updatebot.documents.nodes import Map, Node, merge, to_data
from updatebot.documents.text import UNKNOWN, Text, readable, unknown
from updatebot.documents.yaml import parse_rendered
from updatebot.errors import Unreadable
from updatebot.model import Values
from updatebot.wording import listed

_SET_KEY = re.compile(r"\[(\d{1,3})\]|((?:\\.|[^.\[])+)")
_MAX_NAMED = 5


class Layers:
    def __init__(self) -> None:
        self._values: Map = {}
        self._gaps: list[str] = []

    def gap(self, what: str) -> None:
        self._gaps.append(readable(what))

    def add(self, layer: Node, name: str = "values") -> None:
        if isinstance(layer, dict) and "sops" in layer:
            self.gap(f"{name}, which is encrypted")
        elif isinstance(layer, dict):
            self._values = merge(self._values, layer)
        elif isinstance(layer, Text):
            self.gap(f"{name}, from {layer.unknown or 'text that is not a map'}")

    def add_yaml(self, name: str, read: Callable[[], Text]) -> None:
        try:
            for document in parse_rendered(read()):
                self.add(document, name)
        except Unreadable as error:
            self.gap(str(error))

    def set(self, path: str, value: Node) -> None:
        """Apply a `--set` path such as `a.b[0].c`."""
        keys = [int(index) if index else key.replace("\\", "") for index, key in _SET_KEY.findall(path)[:50]]
        if isinstance(updated := _assign(self._values, keys, value), dict):
            self._values = updated

    def result(self) -> Values:
        doubts: list[str] = []
        values = _without_unknown_keys(self._values, "", doubts)
        if doubts:
            self.gap(f"{listed(doubts, _MAX_NAMED)}, set from outside the repository or by a template")
        return Values(to_data(values), tuple(dict.fromkeys(self._gaps)))


def _assign(node: Node, keys: list[int | str], value: Node) -> Node:
    if not keys:
        return value
    key, rest = keys[0], keys[1:]
    if isinstance(key, str):
        old = node if isinstance(node, dict) else {}
        return {**old, key: _assign(old.get(key), rest, value)}
    items = list(node) if isinstance(node, list) else []
    items += [None] * (key + 1 - len(items))
    items[key] = _assign(items[key], rest, value)
    return items


def _without_unknown_keys(node: Node, path: str, doubts: list[str]) -> Node:
    def known(entries: Map) -> Iterator[tuple[str, Node]]:
        for key, child in entries.items():
            if UNKNOWN in key:
                doubts.append(f"keys in {path or 'the values'}")
            else:
                yield key, _without_unknown_keys(child, f"{path}.{key}".lstrip("."), doubts)

    if isinstance(node, dict):
        return dict(known(node))
    if isinstance(node, list):
        return [_without_unknown_keys(child, path, doubts) for child in node]
    if node and node.value.startswith(("ref+", "ENC[")):  # Filled in by vals or SOPS.
        node = unknown("a secret")
    if node and (node.unknown or any(run.guessed for run in node.runs)) and path not in doubts:
        doubts.append(path)
    return node


def as_set(text: Text, typed: bool = True) -> Text:
    """`--set` makes booleans and integers of what looks like them, quoted or not, and nothing else."""
    return Text(text.value, text.runs, plain=typed and re.fullmatch(r"true|false|0|-?[1-9]\d*", text.value) is not None)
