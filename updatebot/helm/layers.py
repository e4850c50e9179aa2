"""Stack up a release's values the way Helm does, noting what cannot be read."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Iterator

from updatebot.model.places import FileLine, Span
from updatebot.model.values import Doubt, Gap, Uncertain, Values
from updatebot.support.data import KeyPath, with_value
from updatebot.support.errors import Unreadable
from updatebot.text.keys import key_in, spans_of
from updatebot.text.nodes import Map, Node, merge, scalars, to_data
from updatebot.text.traced import UNKNOWN, Text, readable, unknown
from updatebot.text.yaml import parse_rendered

_SET_PART = re.compile(r"\[(?P<index>\d{1,3})\]|(?P<key>(?:\\.|[^.\[])+)")
_SET_TYPED = re.compile(r"true|false|0|-?[1-9]\d*")
_MAX_SET_PARTS = 50


class Layers:
    def __init__(self) -> None:
        self._values: Map = {}
        self._gaps: list[Gap] = []
        self._written: dict[KeyPath, list[str]] = defaultdict(list)  # The key as each layer has it, the oldest first.

    def gap(self, what: str, at: Node = None, target: Text | None = None) -> None:
        """`at` is what names the layer, and `target` the `--set` path of the one value that it gives.

        The words are hashed into markers, so rewording a gap has its pull requests reviewed once more.
        """
        parts = _set_parts(target) if target and not target.unknown else []
        path = (part if isinstance(part, int) else str(part) for part in parts)
        self._gaps.append(Gap(readable(what), _place_of(at), tuple(path)))

    def unreadable(self, error: Unreadable) -> None:
        self._gaps.append(Gap(readable(str(error)), FileLine(error.file, error.line)))

    def add(self, layer: Node, name: str = "values") -> None:
        if isinstance(layer, dict) and "sops" in layer:
            self.gap(f"{name}, which is encrypted", layer)
        elif isinstance(layer, dict):
            self._values = merge(self._values, layer)
            self._note_keys(layer)
        elif isinstance(layer, Text):
            self.gap(f"{name}, from {layer.unknown or 'text that is not a map'}", layer)

    def add_text(self, name: str, text: Text) -> None:
        self.add_yaml(name, lambda: text)

    def add_yaml(self, name: str, read: Callable[[], Text]) -> None:
        try:
            for document in parse_rendered(read()):
                self.add(document, name)
        except Unreadable as error:
            self.unreadable(error)

    def set(self, path: Text | None, value: Node) -> None:
        """Apply a `--set` path such as `a.b[0].c`."""
        parts = _set_parts(path) if path else []
        updated = with_value(self._values, parts, value)
        if isinstance(updated, dict):
            self._values = updated
            self._note_keys(with_value(None, parts, value))

    def _note_keys(self, layer: Node) -> None:
        for path, key in _keys_in(layer):
            self._written[path].append(key)

    def _spans_at(self, path: KeyPath) -> tuple[Span, ...]:
        spans = (span for key in reversed(self._written[path]) for span in spans_of(key))
        return tuple(dict.fromkeys(spans))

    def result(self) -> Values:
        doubts: list[Doubt] = []
        values = _without_unknown_keys(self._values, (), doubts)
        key_spans = {path: self._spans_at(path) for path, _ in _keys_in(values)}
        return Values(to_data(values), tuple(dict.fromkeys(self._gaps)), tuple(doubts), key_spans)


def _place_of(node: Node) -> FileLine | None:
    return next((text.where() for text in scalars(node) if text.runs), None)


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


def _without_unknown_keys(node: Node, path: KeyPath, doubts: list[Doubt]) -> Node:
    """`doubts` gets what is unknown or guessed."""
    if isinstance(node, dict):
        known: Map = {}
        for key, child in node.items():
            if UNKNOWN in key:
                doubts.append(Doubt(path, Uncertain.KEYS, _place_of(child)))
            else:
                known[key] = _without_unknown_keys(child, (*path, str(key)), doubts)
        return known
    if isinstance(node, list):
        return [_without_unknown_keys(child, (*path, index), doubts) for index, child in enumerate(node)]
    if node is None:
        return None
    if node.value.startswith(("ref+", "ENC[")):  # Filled in by vals or SOPS.
        node = unknown("a secret", node)
    if any(run.guessed for run in node.runs):
        doubts.append(Doubt(path, Uncertain.GUESS, _place_of(node)))
    elif node.unknown:
        doubts.append(Doubt(path, Uncertain.TEXT, _place_of(node)))
    return node


def as_set(text: Text, *, typed: bool = True) -> Text:
    """`--set` makes booleans and integers of what looks like them, quoted or not, and nothing else."""
    return Text(text.value, text.runs, plain=typed and _SET_TYPED.fullmatch(text.value) is not None)
