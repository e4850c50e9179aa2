"""Let work end at a safe point."""

from __future__ import annotations

import threading

from updatebot.support.errors import UpdatebotError


class Stopped(UpdatebotError):
    """We were asked to stop. The next run resumes."""


class Checkpoint:
    """Work passes this before each write. It raises `Stopped` once any of its events is set."""

    def __init__(self, *events: threading.Event) -> None:
        self._events = events

    def stop_if_asked(self) -> None:
        if any(event.is_set() for event in self._events):
            raise Stopped
