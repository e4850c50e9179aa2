"""The grammar of an image's reference, as github.com/distribution/reference has it."""

from __future__ import annotations

import re

_HOST = r"(?:[A-Za-z0-9-]+(?:\.[A-Za-z0-9-]+)*|\[[0-9A-Fa-f:]+\])(?::\d+)?"
_PART = r"[a-z0-9]++(?:(?:[._]|__|-++)[a-z0-9]++)*+"
_DIGEST = r"[A-Za-z][\w+.-]*:[0-9a-fA-F]{32,}"
_IMAGE = re.compile(
    rf"(?P<name>(?:{_HOST}/)?{_PART}(?:/{_PART})*)(?::(?P<tag>\w[\w.-]{{0,127}}))?(?:@(?P<digest>{_DIGEST}))?"
)
_MAX_LENGTH = 512


def parse_reference(text: str) -> re.Match[str] | None:
    """Its groups are `name`, `tag` and `digest`."""
    return _IMAGE.fullmatch(text) if len(text) <= _MAX_LENGTH else None


def is_image_name(text: str) -> bool:
    match = parse_reference(text)
    return match is not None and match["name"] == text


def has_a_host(name: str) -> bool:
    first, slash, _ = name.partition("/")
    return bool(slash) and ("." in first or ":" in first or first == "localhost")
