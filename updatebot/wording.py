"""Phrases that several stages put together in the same way."""

from __future__ import annotations

import difflib
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta


def listed(names: Sequence[str], most: int) -> str:
    """The first few names, and how many more there are."""
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"


def utc(time: datetime) -> str:
    return f"{time.astimezone(UTC):%Y-%m-%d %H:%M} UTC"


def nearest(name: str, names: Sequence[str], likeness: float = 0) -> str | None:
    """The name that is most like this one, if it has that much likeness, from 0 to 1."""
    return next(iter(difflib.get_close_matches(name, names, 1, likeness)), None)


def duration(span: timedelta) -> str:
    """As a policy would write it."""
    seconds = int(span.total_seconds())
    unit, size = next(each for each in (("d", 86400), ("h", 3600), ("m", 60), ("s", 1)) if seconds % each[1] == 0)
    return f"{seconds // size}{unit}"
