"""Key paths in values."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from updatebot.helm.chart import value_at

MapPath = tuple[str, ...]  # It goes through maps only.


def walk(data: Mapping[str, Any], above: MapPath = ()) -> Iterator[tuple[MapPath, Any]]:
    for key, value in data.items():
        yield (*above, key), value
        if isinstance(value, dict):
            yield from walk(value, (*above, key))


def has_path(data: Any, path: MapPath) -> bool:
    parent = value_at(data, path[:-1])
    return isinstance(parent, dict) and path[-1] in parent


def dotted(path: MapPath) -> str:
    return ".".join(path)
