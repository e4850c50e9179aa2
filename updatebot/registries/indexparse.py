"""The sure way into an index: parse it as a stream, building one entry at a time and only for the wanted charts."""

from __future__ import annotations

import json
import re
from collections.abc import Collection, Iterator
from typing import Any

import yaml

from updatebot import limits
from updatebot.documents.nodes import to_strings
from updatebot.documents.yaml import Builder, stream_node
from updatebot.registries.indexcut import Read

Entries = Iterator[tuple[str, Any]]  # A chart's name and one entry, whose scalars are all strings.

_JSON_GAP = re.compile(r"[ \t\r\n,:]*")


class NotAnIndex(Exception):
    pass


class _Stream:
    def __init__(self, read: Read, size: int) -> None:
        self._read, self._size, self._offset = read, size, 0

    def read(self, length: int) -> bytes:
        data = self._read(self._offset, min(length, self._size - self._offset))
        self._offset += len(data)
        return data


def parse(read: Read, size: int, charts: Collection[str]) -> Entries:
    try:
        if re.match(rb'(\xef\xbb\xbf)?\s*\{\s*"', read(0, min(size, 1024))):
            yield from _json_entries(read(0, size).decode("latin-1"), charts)
        else:
            yield from _yaml_entries(yaml.CBaseLoader(_Stream(read, size)).get_event, charts)  # type: ignore[arg-type]
    except yaml.MarkedYAMLError as error:
        line = f" on line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise NotAnIndex(f"{error.problem}{line}") from None
    except (yaml.YAMLError, ValueError, IndexError, RecursionError) as error:
        raise NotAnIndex(str(error).partition("\n")[0]) from None


def _yaml_entries(next_event: Any, charts: Collection[str]) -> Entries:
    builder = Builder(None, next_event, "rendered")

    def skip(event: Any) -> None:
        """Pass over a node, but build what has an anchor, as a wanted entry may refer to it."""
        depth = 0
        while True:
            if isinstance(event, yaml.CollectionEndEvent):
                depth -= 1
            elif event.anchor and not isinstance(event, yaml.AliasEvent):
                stream_node(builder, event)
            elif isinstance(event, yaml.CollectionStartEvent) and (depth := depth + 1) > limits.NESTING:
                raise NotAnIndex("it is nested too deeply")
            if not depth:
                return
            event = next_event()

    def pairs() -> Iterator[tuple[Any, Any]]:
        while not isinstance(key := next_event(), yaml.MappingEndEvent):
            yield to_strings(stream_node(builder, key)), next_event()

    def items(start: Any) -> Iterator[Any]:
        if not isinstance(start, yaml.SequenceStartEvent) or start.anchor:
            listed = to_strings(stream_node(builder, start))
            yield from listed if isinstance(listed, list) else ()
            return
        while not isinstance(event := next_event(), yaml.SequenceEndEvent):
            builder.count = 0
            yield to_strings(stream_node(builder, event))

    is_index = False
    if any(isinstance(next_event(), yaml.MappingStartEvent) for _ in range(3)):
        for key, value in pairs():
            is_index = is_index or key == "entries"
            if key != "entries" or not isinstance(value, yaml.MappingStartEvent):
                skip(value)
                continue
            for chart, listed in pairs():
                if isinstance(chart, str) and chart in charts:
                    yield from ((chart, entry) for entry in items(listed))
                else:
                    skip(listed)
    if not is_index:
        raise NotAnIndex("it has no `entries`")


def _json_entries(text: str, charts: Collection[str]) -> Entries:
    """`text` is Latin-1, one byte a character; a wanted entry is decoded again as UTF-8."""
    decoder, at = json.JSONDecoder(strict=False), text.index("{")

    def value() -> str:
        nonlocal at
        start, at = at, decoder.raw_decode(text, at)[1]
        return text[start:at]

    def members(opener: str, closer: str) -> Iterator[None]:
        nonlocal at
        if text[at] != opener:
            value()
            return
        at += 1
        while text[at := _skip_gap(text, at)] != closer:
            yield
        at += 1

    def keys() -> Iterator[str]:
        nonlocal at
        for _ in members("{", "}"):
            key = str(_decode(value()))
            at = _skip_gap(text, at)
            yield key

    is_index = False
    for key in keys():
        if key != "entries":
            value()
            continue
        is_index = True
        for chart in keys():
            for _ in members("[", "]"):
                entry = value()
                if chart in charts:
                    yield chart, _stringified(_decode(entry))
    if not is_index:
        raise NotAnIndex("it has no `entries`")


def _skip_gap(text: str, at: int) -> int:
    match = _JSON_GAP.match(text, at)
    return match.end() if match else at


def _decode(text: str) -> Any:
    return json.loads(text.encode("latin-1").decode(errors="replace"), parse_float=str, parse_int=str, strict=False)


def _stringified(data: Any) -> Any:
    if isinstance(data, dict):
        return {key: _stringified(value) for key, value in data.items()}
    if isinstance(data, list):
        return [_stringified(value) for value in data]
    return str(data).lower() if isinstance(data, bool) else data
