"""The entries of an index that is written as JSON, one at a time."""

from __future__ import annotations

import codecs
import itertools
from collections.abc import Collection, Iterator
from typing import Any

import ijson

from updatebot.support import limits

_Event = tuple[str, Any]  # Its name, and the value of a key or a scalar.
_DEPTH_CHANGE = {"start_map": 1, "start_array": 1, "end_map": -1, "end_array": -1}


class NotJson(Exception):
    """It is no index in strict JSON. The YAML parser may still read it, or else says what is wrong."""


def json_entries(stream: Any, charts: Collection[str]) -> Iterator[tuple[str, Any]]:
    """Each entry of these charts, with the chart's name. Its scalars are all strings."""
    as_utf8 = codecs.EncodedFile(stream, "utf-8", "utf-8-sig", errors="replace")
    # ijson's other parsers build a path for every event, which deep nesting turns into gigabytes.
    events = ijson.basic_parse(as_utf8)
    try:
        yield from _JsonIndex(events).entries(charts)
    except (ijson.JSONError, ArithmeticError, ValueError):
        raise NotJson from None


class _JsonIndex:
    def __init__(self, events: Iterator[_Event]) -> None:
        self._events = events

    def entries(self, charts: Collection[str]) -> Iterator[tuple[str, Any]]:
        is_index = False
        for key, value in self._pairs(next(self._events)):
            if key == "entries":
                is_index = True
                yield from self._wanted_entries(value, charts)
            else:
                self._skip(value)
        if not is_index:
            raise NotJson

    def _wanted_entries(self, start: _Event, charts: Collection[str]) -> Iterator[tuple[str, Any]]:
        for chart, value in self._pairs(start):
            if chart in charts:
                for item in self._items(value):
                    yield chart, self._build(item)
            else:
                self._skip(value)

    def _pairs(self, start: _Event) -> Iterator[tuple[str, _Event]]:
        """Each key of an object, with the first event of its value. The caller must consume the value."""
        for _, key in self._members(start, "start_map", "end_map"):
            yield key, next(self._events)

    def _items(self, start: _Event) -> Iterator[_Event]:
        """The first event of each item of an array. The caller must consume the item."""
        return self._members(start, "start_array", "end_array")

    def _members(self, start: _Event, opener: str, closer: str) -> Iterator[_Event]:
        """A value of another kind is passed over."""
        if start != (opener, None):
            self._skip(start)
            return
        while (event := next(self._events)) != (closer, None):
            yield event

    def _build(self, start: _Event, depth: int = 0) -> Any:
        if depth > limits.NESTING:
            raise NotJson
        name, scalar = start
        match name:
            case "start_map":
                return {key: self._build(value, depth + 1) for key, value in self._pairs(start)}
            case "start_array":
                return [self._build(item, depth + 1) for item in self._items(start)]
            case "null":
                return None
            case "boolean":
                return "true" if scalar else "false"
            case _:
                return str(scalar)

    def _skip(self, start: _Event) -> None:
        depth = 0
        for name, _ in itertools.chain([start], self._events):
            depth += _DEPTH_CHANGE.get(name, 0)
            if depth == 0:
                return
