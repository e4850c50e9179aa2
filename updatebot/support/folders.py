"""Where the cache and the state live."""

from __future__ import annotations

import os
from pathlib import Path

import platformdirs


def cache_folder() -> Path:
    return _folder_in("UPDATEBOT_CACHE_DIR") or platformdirs.user_cache_path("updatebot")


def state_folder() -> Path:
    return _folder_in("UPDATEBOT_STATE_DIR") or platformdirs.user_state_path("updatebot")


def _folder_in(variable: str) -> Path | None:
    chosen = os.environ.get(variable)
    return Path(chosen).absolute() if chosen else None
