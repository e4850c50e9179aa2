"""Parse YAML into nodes whose scalars know their place.

Nodes are built from libyaml's events: that is a hundred times faster than a round-trip loader and, unlike the C
composers, takes a redefined anchor. Where libyaml refuses, ruamel's pure parser decides.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from sys import intern
from typing import Any, Literal

import yaml

from updatebot import limits
from updatebot.documents.file import File
from updatebot.documents.nodes import NULLS, Map, Node, override, to_strings
from updatebot.documents.text import UNKNOWN_PATTERN, Text, unknown
from updatebot.errors import Unreadable

Mode = Literal["manifest", "rendered", "config"]

_SURROGATE = re.compile("[\ud800-\udfff]")
# YAML allows tabs on blank and comment lines and after a dash, and a byte order mark before any document.
_LEGAL_TABS = re.compile(r"^[ \t]+(?=#|\r?$)|^ *-[ \t]+|[ \t]+(?=\r?$)", re.M)
_LONE_UNKNOWN = re.compile(rf"^ *{UNKNOWN_PATTERN.pattern}(?=[ \t]*\r?$)", re.M)
_PURE_PARSER_MAX_CHARS = 256 * 1024  # It reads about 130 kB a second.
_MAX_REPAIRS = 25


class _Malformed(Exception):
    def __init__(self, offset: int, cause: str, other_offset: int | None = None) -> None:
        self.offset, self.cause, self.other_offset = offset, cause, other_offset


class Builder:
    """Turns parser events into nodes. It goes by the events' class names, which both parsers share."""

    def __init__(self, source: Text | None, next_event: Callable[[], Any], mode: Mode = "manifest") -> None:
        self._source, self._next, self._mode = source, next_event, mode
        self._anchors: dict[str, tuple[Node, int, int]] = {}
        self._deepest = 0
        self.count = 0
        self.key_offsets: dict[tuple[int, str], int] = {}  # By a map's id and key; filled for configuration only.

    def documents(self) -> list[Node]:
        documents = []
        while (name := type(self._next()).__name__) != "StreamEndEvent":
            if name == "DocumentStartEvent":
                documents.append(self.node(self._next()))
        return documents

    def node(self, event: Any, depth: int = 0) -> Node:
        name = type(event).__name__
        self.count += 1
        if self.count > limits.YAML_NODES:
            raise _Malformed(event.start_mark.index, f"it has over {limits.YAML_NODES:,} nodes with aliases expanded")
        if name == "ScalarEvent":
            plain = not event.style and event.tag is None
            place = (self._source, event.start_mark.index, event.end_mark.index) if self._source else None
            scalar = None if plain and event.value in NULLS else Text(event.value, (), plain, place)
            if event.anchor:
                self._anchors[event.anchor] = (scalar, 1, 0)
            return scalar
        if name == "AliasEvent":
            return self._alias(event, depth)
        before, outer_deepest, self._deepest = self.count, self._deepest, 0
        self._reach(depth, event)
        node = self._map(depth + 1) if name == "MappingStartEvent" else self._list(depth + 1)
        if event.anchor:
            self._anchors[event.anchor] = (node, self.count - before + 1, self._deepest - depth)
        self._deepest = max(self._deepest, outer_deepest)
        return node

    def _reach(self, depth: int, event: Any) -> None:
        if depth > self._deepest:
            self._deepest = depth
            if depth > limits.NESTING:
                raise _Malformed(event.start_mark.index, f"it is nested more than {limits.NESTING} levels deep")

    def _alias(self, event: Any, depth: int) -> Node:
        if event.anchor not in self._anchors:
            if self._mode == "rendered":  # The anchor may stand in a part that we could not render.
                return unknown(f"the anchor {event.anchor}")
            raise _Malformed(event.start_mark.index, f"the alias *{event.anchor} has no anchor before it")
        node, size, height = self._anchors[event.anchor]
        self.count += size
        self._reach(depth + height, event)
        return node

    def _list(self, depth: int) -> list[Node]:
        items = []
        while type(event := self._next()).__name__ != "SequenceEndEvent":
            items.append(self.node(event, depth))
        return items

    def _map(self, depth: int) -> Map:
        result: Map = {}
        merged: list[Node] = []
        while (name := type(event := self._next()).__name__) != "MappingEndEvent":
            key = intern(event.value) if name == "ScalarEvent" and not event.anchor else self._key(event, depth)
            value = self.node(self._next(), depth)
            if key == "<<":
                merged += value if isinstance(value, list) else [value]
                continue
            result[key] = self._duplicate(event, key, result[key], value) if key in result else value
            if self._mode == "config":
                self.key_offsets[id(result), key] = event.start_mark.index
        for other in merged:
            for key, value in other.items() if isinstance(other, dict) else ():
                result.setdefault(key, value)
        return result

    def _key(self, event: Any, depth: int) -> str:
        key = self.node(event, depth)
        if isinstance(key, dict | list):
            raise _Malformed(event.start_mark.index, "a key is a map or a list; if this is a template, quote it")
        return key.value if key else ""

    def _duplicate(self, event: Any, key: str, first: Node, second: Node) -> Node:
        if self._mode == "rendered" or to_strings(first) == to_strings(second):
            return override(first, second)
        if self._mode == "config":
            raise _Malformed(event.start_mark.index, f"the key {key!r} is set twice, to different values; remove one")
        if isinstance(first, Text) and isinstance(second, Text):
            return unknown(f"the duplicate key {key} with two different values", second)
        return second


def parse(source: Text, mode: Mode = "manifest") -> list[Node]:
    """Return the documents in `source`, or raise `Unreadable`."""
    return parse_with_keys(source, mode)[0]


def parse_with_keys(source: Text, mode: Mode) -> tuple[list[Node], dict[tuple[int, str], int]]:
    try:
        return _parse(source, mode)
    except _Malformed as error:
        raise _unreadable(source, error) from None


def parse_rendered(source: Text) -> list[Node]:
    """Parse a template's output, leaving out lines that only fail for what could not be evaluated."""
    if _LONE_UNKNOWN.search(source.value):  # Most often a block of keys that an `include` would add.
        written = source.slice
        source = source.sub(_LONE_UNKNOWN, lambda lone: Text.join([written(*lone.span()), f": {lone[0].strip()}"]))
    repairs = 0
    while True:
        try:
            return _parse(source, "rendered")[0]
        except _Malformed as error:
            line = _line_with_unknown(source.value, error)
            if line is None or (repairs := repairs + 1) > _MAX_REPAIRS:
                raise _unreadable(source, error) from None
            source = Text.join([source.slice(0, line[0]), source.slice(line[1])])


def load(name: str, data: bytes, mode: Mode = "rendered") -> list[Node]:
    """Parse YAML that is no file of a repository. By default the last of two equal keys wins, as in Helm."""
    return parse(Text.of(File(name, data)), mode)


def first_map(documents: list[Node]) -> Map:
    return next((document for document in documents if isinstance(document, dict)), {})


def stream_node(builder: Builder, event: Any) -> Node:
    """Build one node of a stream that has no `Text` behind it."""
    try:
        return builder.node(event)
    except _Malformed as error:
        raise yaml.YAMLError(error.cause) from None


def _line_with_unknown(value: str, error: _Malformed) -> tuple[int, int] | None:
    previous_line = value.rfind("\n", 0, error.offset)
    for offset in (error.offset, previous_line, error.other_offset):
        if offset is not None and offset >= 0:
            start, end = value.rfind("\n", 0, offset) + 1, (value.find("\n", offset) + 1 or len(value))
            if UNKNOWN_PATTERN.search(value, start, end) and not value[start:end].lstrip().startswith("- "):
                return start, end
    return None


def _unreadable(source: Text, error: _Malformed) -> Unreadable:
    file, line, _ = source.step("", error.offset)
    cause = error.cause
    if error.other_offset is not None and (opened := source.step("", error.other_offset).line) != line:
        cause += f" (in what starts on line {opened})"
    if "\xa0" in source.value[max(error.offset - 200, 0) : error.offset + 2]:
        cause += "; there is a non-breaking space near it, where YAML needs a plain one"
    if re.search(r"^<{7} ", source.value, re.M):
        cause = "it has merge conflict markers"
    return Unreadable(file, line, f"invalid YAML: {cause}")


def _parse(source: Text, mode: Mode) -> tuple[list[Node], dict[tuple[int, str], int]]:
    def build(next_event: Callable[[], Any]) -> tuple[list[Node], dict[tuple[int, str], int]]:
        builder = Builder(source, next_event, mode)
        return builder.documents(), builder.key_offsets

    # Every substitution here keeps the length, so offsets still hold.
    content = source.value
    if not content.isascii():
        content = _SURROGATE.sub("\ufffd", content).replace("\n\ufeff", "\n\n")
    try:
        return build(yaml.CBaseLoader(content).get_event)
    except yaml.YAMLError:
        content = _LEGAL_TABS.sub(lambda match: match[0].replace("\t", " "), content)
    try:
        return build(yaml.CBaseLoader(content).get_event)
    except yaml.YAMLError as error:
        refusal = _from_parser(error)
    if len(content) > _PURE_PARSER_MAX_CHARS:
        raise refusal

    from ruamel.yaml import YAML
    from ruamel.yaml.error import YAMLError

    try:
        return build(YAML(typ="base", pure=True).parse(content).__next__)
    except (YAMLError, AssertionError, ValueError, OverflowError):  # It asserts on an unknown %YAML version.
        raise refusal from None


def _from_parser(error: yaml.YAMLError) -> _Malformed:
    if isinstance(error, yaml.MarkedYAMLError) and error.problem_mark:
        context = error.context_mark.index if error.context_mark else None
        cause = str(error.problem)
        if "cannot start any token" in cause:
            cause += "; indent with spaces, and quote values that start with @, ` or %"
        return _Malformed(error.problem_mark.index, cause, context)
    return _Malformed(getattr(error, "position", 0), str(getattr(error, "reason", error)))
