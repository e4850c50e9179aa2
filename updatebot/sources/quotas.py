"""What is left of a registry's quota of pulls. The cluster may share it, and must still be able to start pods."""

from __future__ import annotations

import re
import threading
from collections.abc import Mapping
from dataclasses import dataclass

from updatebot.support.errors import FetchError

_COUNT = re.compile(r"\d{1,9}")  # As in `76;w=21600`.
_USUAL_LIMIT = 100


@dataclass
class _Quota:
    remaining: int
    limit: int


class PullQuotas:
    """By host. Half of a quota is left to others."""

    def __init__(self) -> None:
        self._quotas: dict[str, _Quota] = {}
        self._lock = threading.Lock()

    def note(self, host: str, headers: Mapping[str, str]) -> None:
        remaining, limit = (_COUNT.match(headers.get(f"ratelimit-{name}", "")) for name in ("remaining", "limit"))
        if remaining:
            with self._lock:
                quota = self._quotas.setdefault(host, _Quota(int(remaining[0]), _USUAL_LIMIT))
                quota.remaining = min(quota.remaining, int(remaining[0]))  # Answers may overtake each other.
                quota.limit = int(limit[0]) if limit else quota.limit

    def take_one(self, host: str) -> None:
        """Raises `FetchError` if we have had our share."""
        with self._lock:
            quota = self._quotas.get(host)
            if quota and quota.remaining <= quota.limit // 2:
                raise FetchError(
                    f"{host} has half of its {quota.limit} pulls left or fewer, and we leave those to the cluster",
                    transient=True,
                )
            if quota:
                quota.remaining -= 1
