"""The entries of a Helm index, which is never loaded as one tree."""

from __future__ import annotations

import json
import zlib
from collections.abc import Collection, Mapping
from typing import Any

from updatebot.documents.nodes import list_at, to_strings
from updatebot.documents.yaml import load
from updatebot.errors import Unreadable
from updatebot.registries import indexcut, indexparse
from updatebot.registries.indexcut import Extent, Read
from updatebot.registries.indexparse import NotAnIndex
from updatebot.versions import parse_version


class Index:
    def __init__(self, read: Read, size: int, cuts: bytes | None = None, *, cut: bool = True) -> None:
        """`cuts` are those that an earlier run made in the same bytes."""
        self._read, self._size = read, size
        self._outline: dict[str, Extent] | None
        self._cuts: dict[str, dict[str, Extent]]
        self._outline, self._cuts = json.loads(cuts) if cuts else (indexcut.outline(read, size) if cut else None, {})
        self._cuts_given = len(self._cuts)
        # By chart and version: where the entry stands, or the entry itself, packed.
        self._charts: dict[str, Mapping[str, Extent | bytes]] = dict(self._cuts)

    def new_cuts(self) -> bytes | None:
        return json.dumps([self._outline, self._cuts]).encode() if len(self._cuts) > self._cuts_given else None

    def read(self, charts: Collection[str]) -> None:
        """Make these charts known, in one pass at most. Raises `NotAnIndex`."""
        unread: dict[str, dict[str, Extent | bytes]] = {
            chart: {} for chart in charts if chart not in self._charts and not self._cut(chart)
        }
        if unread:
            for chart, entry in indexparse.parse(self._read, self._size, unread):
                if isinstance(entry, dict) and _counts(entry):
                    unread[chart].setdefault(entry["version"], zlib.compress(json.dumps(entry).encode(), 1))
            self._charts.update(unread)

    def knows(self, charts: Collection[str]) -> bool:
        return all(chart in self._charts for chart in charts)

    def versions(self, chart: str) -> tuple[str, ...]:
        return tuple(self._charts[chart])

    def entry(self, chart: str, version: str) -> dict[str, Any] | None:
        stored = self._charts[chart].get(version)
        if stored is None:
            return None
        if isinstance(stored, bytes):
            return dict(json.loads(zlib.decompress(stored)))
        try:
            return dict(to_strings(list_at(load("the entry", self._read(stored[0], stored[1] - stored[0]))[0])[0]))
        except Unreadable as error:
            raise NotAnIndex(f"the entry for {chart} {version} is {error.cause}") from None

    def _cut(self, chart: str) -> bool:
        if not self._outline or chart not in self._outline:
            return False  # That a chart is absent is for the parser to say.
        start, end = self._outline[chart]
        entries = indexcut.entries(self._read(start, end - start))
        if entries is None:
            return False
        versions: dict[str, Extent] = {}
        for fields, (first, last) in entries:
            if _counts(fields):
                versions.setdefault(fields["version"], (start + first, start + last))
        self._charts[chart] = self._cuts[chart] = versions
        return True


def _counts(entry: Mapping[str, Any]) -> bool:
    """Helm skips an entry with a bad name, version or type. We also skip one that its publisher has removed."""
    name, version = entry.get("name"), entry.get("version")
    return (
        isinstance(name, str)
        and bool(name)
        and "/" not in name
        and isinstance(version, str)
        and parse_version(version) is not None
        and entry.get("type") in (None, "", "application", "library")
        and entry.get("removed") not in ("true", "True", "TRUE")
    )
