"""Wait out a forge's rate limits, within a bound."""

from __future__ import annotations

import logging
import threading
import time
from collections.abc import Mapping

from updatebot.forges.errors import RateLimited
from updatebot.net.retries import retry_after

log = logging.getLogger(__name__)


class RateLimitBudget:
    """How long a run may still wait for one forge's rate limits."""

    def __init__(self, seconds: float, stopping: threading.Event) -> None:
        self._left = seconds
        self._stopping = stopping
        self._until = 0.0

    def wait(self, seconds: float) -> None:
        now = time.monotonic()
        extra = max(now + seconds - max(self._until, now), 0)  # Threads that wait together pay once.
        if extra > self._left:
            raise RateLimited(f"the forge's rate limit lasts another {seconds:.0f} s; the next run resumes from here")
        self._left -= extra
        self._until = max(self._until, now + seconds)
        log.info("Waiting %.0f s for the forge's rate limit", seconds)
        if self._stopping.wait(seconds):
            raise RateLimited("stopped while waiting for the forge's rate limit")


def wait_for(status: int, headers: Mapping[str, str], body: str) -> float | None:
    """Seconds to wait, if an answer is a rate limit."""
    if status not in (403, 429):
        return None
    seconds = retry_after(headers)
    if seconds is not None:
        return max(seconds, 1)
    for prefix in ("x-ratelimit", "ratelimit"):
        reset = headers.get(f"{prefix}-reset", "")
        if headers.get(f"{prefix}-remaining") == "0" and reset.isdecimal():
            return max(int(reset) - time.time(), 0) + 1
    return 60 if status == 429 or "rate limit" in body.lower() else None
