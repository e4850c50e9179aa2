"""Regular expressions that a repository supplies. They are Go's, so they run on RE2, which cannot be made to hang."""

from __future__ import annotations

from functools import lru_cache
from typing import Any


@lru_cache(maxsize=1024)
def _compiled(pattern: str) -> Any:
    import re2

    options = re2.Options()
    options.log_errors = False
    try:
        return re2.compile(pattern.encode(errors="replace"), options)
    except re2.error:
        return None


def is_valid(pattern: str) -> bool:
    return _compiled(pattern) is not None


def search(pattern: str, text: str) -> bool:
    """Whether the pattern occurs in `text`. An invalid one never does."""
    compiled = _compiled(pattern)
    return compiled is not None and compiled.search(text.encode(errors="replace")) is not None
