"""Find the few among many with few tries."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TypeVar

T = TypeVar("T")


def halves(items: Sequence[T]) -> tuple[Sequence[T], Sequence[T]]:
    middle = len(items) // 2
    return items[:middle], items[middle:]


def narrow(items: Sequence[T], is_telling: Callable[[Sequence[T]], bool]) -> list[T]:
    """Those that are telling alone, given that any group with one of them is."""
    if not items or not is_telling(items):
        return []
    if len(items) == 1:
        return list(items)
    return [item for half in halves(items) for item in narrow(half, is_telling)]
