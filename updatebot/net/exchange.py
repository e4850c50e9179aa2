"""What travels with a request through httpx, across its redirects and retries."""

from __future__ import annotations

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import IO

import httpx

from updatebot.support import limits

EXTENSION = "updatebot.exchange"


def new_deadline() -> float:
    return time.monotonic() + limits.REQUEST_SECONDS


@dataclass
class Exchange:
    url: str  # Of the present hop, as it was written: httpx normalises its own, and messages must quote this one.
    is_read_only: bool  # Only such a request is retried or redirected.
    limit: int
    sink: IO[bytes] | None
    credential_for: Callable[[str], Mapping[str, str]] = lambda url: {}
    deadline: float = field(init=False, default_factory=new_deadline)
    retries: int = field(init=False, default=0)


def exchange_of(request: httpx.Request) -> Exchange:
    exchange: Exchange = request.extensions[EXTENSION]
    return exchange
