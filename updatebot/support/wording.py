"""Phrases that several stages put together in the same way."""

from __future__ import annotations

import difflib
import re
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime, timedelta

_SECONDS_IN = {"d": 86400, "h": 3600, "m": 60}


def listed(names: Sequence[str], most: int) -> str:
    """The first few names, and how many more there are."""
    shown = ", ".join(names[:most])
    if len(names) <= most:
        return shown
    return f"{shown} and {len(names) - most} more"


def a_few(names: Iterable[str]) -> str:
    """The first three different ones, and how many more there are."""
    return listed(list(dict.fromkeys(filter(None, names))), 3)


def shortened(text: str, most_bytes: int) -> str:
    """Cut after a word, so that no part of a URL or of a version passes for the whole."""
    if len(text.encode()) <= most_bytes:
        return text
    start = text.encode()[:most_bytes].decode(errors="ignore")
    return f"{start.rpartition(' ')[0] or start} …"


def with_short_digest(version: str) -> str:
    return re.sub(r"@sha\d+:(\w{7})\w+", r"@\1", version)


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}" if number == 1 else f"{number} {noun}s"


def age(since: datetime, now: datetime) -> str:
    span = now - since
    if span >= timedelta(days=1):
        return counted(span.days, "day")
    hours = span // timedelta(hours=1)
    return counted(hours, "hour") if hours > 0 else "under an hour"


def utc(time: datetime) -> str:
    return f"{time.astimezone(UTC):%Y-%m-%d %H:%M} UTC"


def nearest(name: str, names: Sequence[str], likeness: float = 0) -> str | None:
    """The name that is most like this one, if it has that much likeness, from 0 to 1."""
    closest = difflib.get_close_matches(name, names, n=1, cutoff=likeness)
    return closest[0] if closest else None


def duration(span: timedelta) -> str:
    """As a policy would write it."""
    seconds = int(span.total_seconds())
    for unit, size in _SECONDS_IN.items():
        if seconds % size == 0:
            return f"{seconds // size}{unit}"
    return f"{seconds}s"
