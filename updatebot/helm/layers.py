"""Stack up a release's values the way Helm does, noting what cannot be read."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence

from updatebot.model.places import Span
from updatebot.model.values import KeyPath, Values
from updatebot.support.errors import Unreadable
from updatebot.support.wording import listed
from updatebot.text.keys import key_in, spans_of
from updatebot.text.nodes import Map, Node, merge, to_data
from updatebot.text.traced import UNKNOWN, Text, readable, unknown
from updatebot.text.yaml import parse_rendered

_SET_PART = re.compile(r"\[(?P<index>\d{1,3})\]|(?P<key>(?:\\.|[^.\[])+)")
_SET_TYPED = re.compile(r"true|false|0|-?[1-9]\d*")
_MAX_SET_PARTS = 50
_MAX_NAMED = 5


class Layers:
    def __init__(self) -> None:
        self._values: Map = {}
        self._gaps: list[str] = []
        self._written: dict[KeyPath, list[str]] = defaultdict(list)  # The key as each layer has it, the oldest first.

    def gap(self, what: str) -> None:
        """The words are hashed into markers, so rewording a gap has its pull requests reviewed once more."""
        self._gaps.append(readable(what))

    def add(self, layer: Node, name: str = "values") -> None:
        if isinstance(layer, dict) and "sops" in layer:
            self.gap(f"{name}, which is encrypted")
        elif isinstance(layer, dict):
            self._values = merge(self._values, layer)
            self._note_keys(layer)
        elif isinstance(layer, Text):
            self.gap(f"{name}, from {layer.unknown or 'text that is not a map'}")

    def add_text(self, name: str, text: Text) -> None:
        self.add_yaml(name, lambda: text)

    def add_yaml(self, name: str, read: Callable[[], Text]) -> None:
        try:
            for document in parse_rendered(read()):
                self.add(document, name)
        except Unreadable as error:
            self.gap(str(error))

    def set(self, path: Text | None, value: Node) -> None:
        """Apply a `--set` path such as `a.b[0].c`."""
        parts = _set_parts(path) if path else []
        updated = _assign(self._values, parts, value)
        if isinstance(updated, dict):
            self._values = updated
            self._note_keys(_assign(None, parts, value))

    def _note_keys(self, layer: Node) -> None:
        for path, key in _keys_in(layer):
            self._written[path].append(key)

    def _spans_at(self, path: KeyPath) -> tuple[Span, ...]:
        spans = (span for key in reversed(self._written[path]) for span in spans_of(key))
        return tuple(dict.fromkeys(spans))

    def result(self) -> Values:
        doubts: list[str] = []
        values = _without_unknown_keys(self._values, "", doubts)
        if doubts:
            self.gap(f"{listed(doubts, _MAX_NAMED)}, set from outside the repository or by a template")
        key_spans = {path: self._spans_at(path) for path, _ in _keys_in(values)}
        return Values(to_data(values), tuple(dict.fromkeys(self._gaps)), key_spans)


def _keys_in(node: Node, above: KeyPath = ()) -> Iterator[tuple[KeyPath, str]]:
    if isinstance(node, dict):
        for key, child in node.items():
            path = (*above, str(key))
            yield path, key
            yield from _keys_in(child, path)
    elif isinstance(node, list):
        for index, item in enumerate(node):
            yield from _keys_in(item, (*above, index))


def _set_parts(path: Text) -> list[int | str]:
    parts: list[int | str] = []
    for part in _SET_PART.finditer(path.value):
        if part["index"]:
            parts.append(int(part["index"]))
        else:
            parts.append(key_in(path, part.start(), part.end(), part["key"].replace("\\", "")))
    return parts[:_MAX_SET_PARTS]


def _assign(node: Node, keys: Sequence[int | str], value: Node) -> Node:
    if not keys:
        return value
    key, *rest = keys
    if isinstance(key, str):
        old = node if isinstance(node, dict) else {}
        return {**old, key: _assign(old.get(key), rest, value)}
    items = list(node) if isinstance(node, list) else []
    items += [None] * (key + 1 - len(items))
    items[key] = _assign(items[key], rest, value)
    return items


def _without_unknown_keys(node: Node, path: str, doubts: list[str]) -> Node:
    """`doubts` gets the paths of what is unknown or guessed."""
    if isinstance(node, dict):
        known: Map = {}
        for key, child in node.items():
            if UNKNOWN in key:
                doubts.append(f"keys in {path or 'the values'}")
            else:
                known[key] = _without_unknown_keys(child, f"{path}.{key}".lstrip("."), doubts)
        return known
    if isinstance(node, list):
        return [_without_unknown_keys(child, path, doubts) for child in node]
    if node is None:
        return None
    if node.value.startswith(("ref+", "ENC[")):  # Filled in by vals or SOPS.
        node = unknown("a secret")
    is_doubtful = node.unknown or any(run.guessed for run in node.runs)
    if is_doubtful and path not in doubts:
        doubts.append(path)
    return node


def as_set(text: Text, *, typed: bool = True) -> Text:
    """`--set` makes booleans and integers of what looks like them, quoted or not, and nothing else."""
    return Text(text.value, text.runs, plain=typed and _SET_TYPED.fullmatch(text.value) is not None)
