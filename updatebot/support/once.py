"""Do each piece of work once per run, however many threads ask for it."""

from __future__ import annotations

import threading
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

from updatebot.support.errors import UpdatebotError

T = TypeVar("T")


class Once:
    def __init__(self) -> None:
        self._locks: dict[Hashable, threading.Lock] = {}
        self.results: dict[Hashable, Any] = {}

    def __call__(self, key: Hashable, work: Callable[[], T]) -> T:
        """A failure is remembered too, and raised for every caller."""
        with self._locks.setdefault(key, threading.Lock()):
            if key not in self.results:
                try:
                    self.results[key] = work()
                except UpdatebotError as error:
                    self.results[key] = error
            result: T = self.results[key]
        if isinstance(result, UpdatebotError):
            raise result
        return result
