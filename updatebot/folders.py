"""Where the cache and the state live."""

from __future__ import annotations

import os
from pathlib import Path


def cache_folder() -> Path:
    return _folder("UPDATEBOT_CACHE_DIR", "user_cache_path")


def state_folder() -> Path:
    return _folder("UPDATEBOT_STATE_DIR", "user_state_path")


def _folder(variable: str, platform_default: str) -> Path:
    if chosen := os.environ.get(variable):
        return Path(chosen).absolute()
    import platformdirs

    return Path(getattr(platformdirs.PlatformDirs("updatebot"), platform_default))
