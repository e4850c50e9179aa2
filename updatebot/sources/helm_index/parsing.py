"""The sure way into an index: parse it as a stream, building one entry at a time and only for the wanted charts."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Callable, Collection, Iterator
from typing import Any

import yaml

from updatebot.sources.helm_index.cutting import Read
from updatebot.sources.helm_index.json_entries import NotJson, json_entries
from updatebot.support import limits
from updatebot.text.nodes import to_strings
from updatebot.text.yaml import stream_node
from updatebot.text.yaml_builder import Builder, Mode

Entries = Iterator[tuple[str, Any]]  # A chart's name and one entry, whose scalars are all strings.

_JSON_START = re.compile(rb'(\xef\xbb\xbf)?\s*\{\s*"')  # Maybe after a byte order mark.


class NotAnIndex(Exception):
    pass


class _Stream:
    def __init__(self, read: Read, size: int) -> None:
        self._read = read
        self._size = size
        self._offset = 0

    def read(self, length: int) -> bytes:
        data = self._read(self._offset, min(length, self._size - self._offset))
        self._offset += len(data)
        return data


def parse(read: Read, size: int, charts: Collection[str]) -> Entries:
    """As in Helm, what is not strict JSON is read as YAML. The entries before the fault then come twice."""
    if _JSON_START.match(read(0, min(size, 1024))):
        with contextlib.suppress(NotJson):
            yield from json_entries(_Stream(read, size), charts)
            return
    try:
        yield from _YamlIndex(_Stream(read, size)).entries(charts)
    except yaml.MarkedYAMLError as error:
        line = f" on line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise NotAnIndex(f"{error.problem}{line}") from None
    except (yaml.YAMLError, ValueError, IndexError, RecursionError) as error:
        first_line, _, _ = str(error).partition("\n")
        raise NotAnIndex(first_line) from None


class _YamlIndex:
    def __init__(self, stream: _Stream) -> None:
        self._next_event: Callable[[], Any] = yaml.CBaseLoader(stream).get_event  # type: ignore[arg-type]
        self._builder = Builder(None, self._next_event, Mode.RENDERED)

    def entries(self, charts: Collection[str]) -> Entries:
        is_index = False
        if self._enter_top_mapping():
            for key, value in self._pairs():
                if key == "entries":
                    is_index = True
                if key == "entries" and isinstance(value, yaml.MappingStartEvent):
                    yield from self._wanted_entries(charts)
                else:
                    self._skip(value)
        if not is_index:
            raise NotAnIndex("it has no `entries`")

    def _enter_top_mapping(self) -> bool:
        self._next_event()  # The start of the stream,
        self._next_event()  # and of its document.
        return isinstance(self._next_event(), yaml.MappingStartEvent)

    def _wanted_entries(self, charts: Collection[str]) -> Entries:
        for chart, value in self._pairs():
            if isinstance(chart, str) and chart in charts:
                for entry in self._items(value):
                    yield chart, entry
            else:
                self._skip(value)

    def _pairs(self) -> Iterator[tuple[Any, Any]]:
        """Each key of the open mapping, with the first event of its value. The caller must consume the value."""
        while not isinstance(event := self._next_event(), yaml.MappingEndEvent):
            key = self._build(event)
            yield key, self._next_event()

    def _items(self, start: Any) -> Iterator[Any]:
        if isinstance(start, yaml.SequenceStartEvent) and not start.anchor:
            while not isinstance(event := self._next_event(), yaml.SequenceEndEvent):
                self._builder.count = 0  # The limit on nodes is for each entry.
                yield self._build(event)
            return
        whole = self._build(start)
        if isinstance(whole, list):
            yield from whole

    def _build(self, start: Any) -> Any:
        return to_strings(stream_node(self._builder, start))

    def _skip(self, event: Any) -> None:
        """Pass over a node, but build what has an anchor, as a wanted entry may refer to it."""
        depth = 0
        while True:
            if isinstance(event, yaml.CollectionEndEvent):
                depth -= 1
            elif event.anchor and not isinstance(event, yaml.AliasEvent):
                stream_node(self._builder, event)
            elif isinstance(event, yaml.CollectionStartEvent):
                depth += 1
                if depth > limits.NESTING:
                    raise NotAnIndex("it is nested too deeply")
            if depth == 0:
                return
            event = self._next_event()
