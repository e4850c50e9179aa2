"""A tag is a prefix, dotted numbers and a suffix. Tags of one shape differ only in those numbers and in counters."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

_NUMBER = r"\d{1,256}+"
_PRERELEASE = r"[-.]?(?P<stage>alpha|beta|pre|rc)\.?(?P<round>\d+)"
# Tried in turn. A number that is glued to a word, as in `jdk17`, names a variant.
_VERSIONS = tuple(
    re.compile(rf"(?P<prefix>{prefix})(?P<numbers>{numbers})(?P<prerelease>{_PRERELEASE})?(?P<suffix>.*)", re.A)
    for prefix, numbers in (
        ("[vV]?", r"\d+(?:\.\d+)*"),
        (r".*?[-_/@][vV]?|[A-Za-z]+\.", r"\d+(?:\.\d+)+"),
        (r".*?(?:[-_/@]|[A-Za-z]\.)[vV]?", r"\d+"),
    )
)
_BUILD_COUNTERS = re.compile(r"(?:-(?:r|ls)\d+)+$")
_BARE_COUNTER = re.compile(r"-\d+(?=-|$)")
_COMMIT_HASH = re.compile(r"(?:^|[-_.+])(?:g|git|sha)?(?=\d*[a-f])(?=[a-f]*\d)[0-9a-f]{7,64}(?:$|[-_.])")
_DATE_OR_TIME = re.compile(r"20\d\d[01]\d[0-3]\d\d*|1\d{9}")
_DASHED_DATE = re.compile(r"20\d\d-[01]\d-[0-3]\d")
_SHORTEST_HASH = 7
_LONGEST_TAG = 256
_HIGHEST_START = 4  # Where a counter may start, if the first builds are gone.
_HIGHEST_VARIANT = 99  # Several versions may well be built in one minute, and be numbered by it.


class Tag(NamedTuple):
    prefix: str
    numbers: tuple[int, ...]
    prerelease: str
    stage: tuple[str, int]  # It orders the prereleases of one version, and the release after them.
    suffix: str
    counters: tuple[int, ...]
    has_bare_counter: bool


@lru_cache(maxsize=32768)
def parse_tag(text: str) -> Tag | None:
    """None for a floating tag, a commit hash, and a scheme in which we could not tell what is newer."""
    if len(text) > _LONGEST_TAG or _COMMIT_HASH.search(text) or _DASHED_DATE.search(text) or "latest" in text:
        return None
    match = next(filter(None, (pattern.fullmatch(text) for pattern in _VERSIONS)), None)
    if not match or _may_be_a_hash(match["numbers"]):
        return None
    suffix = match["suffix"]
    bare, _, trailing = _parts_of(suffix)
    return Tag(
        prefix=match["prefix"],
        numbers=tuple(map(int, match["numbers"].split("."))),
        prerelease=(match["prerelease"] or "").lstrip("-."),
        stage=(match["stage"], int(match["round"])) if match["prerelease"] else ("~", 0),
        suffix=suffix,
        counters=tuple(map(int, re.findall(r"\d+", bare + trailing))),
        has_bare_counter=bool(bare),
    )


def _may_be_a_hash(numbers: str) -> bool:
    """One short hash in thirty has no letter."""
    return numbers.isdecimal() and len(numbers) >= _SHORTEST_HASH and not _DATE_OR_TIME.fullmatch(numbers)


def _parts_of(suffix: str) -> tuple[str, str, str]:
    """The bare counter, the variant, and the build counters."""
    bare = match[0] if (match := _BARE_COUNTER.match(suffix)) else ""
    trailing = match[0] if (match := _BUILD_COUNTERS.search(suffix)) else ""
    return bare, suffix[len(bare) : len(suffix) - len(trailing)], trailing


def of_the_same_shape(listed: Sequence[str], own: Tag, *, v_is_optional: bool) -> list[str]:
    """Without those whose numbers are lower. There may be tens of thousands, so one search goes through all."""
    bare, variant, trailing = _parts_of(own.suffix)
    prefix = re.escape(own.prefix) + ("v?" if v_is_optional else "")
    numbers = rf"(?P<major>{_NUMBER})" + rf"\.{_NUMBER}" * (len(own.numbers) - 1)
    counter = rf"-(?P<bare>{_NUMBER})" if bare else ""
    builds = re.sub(r"\d+", r"\\d+", trailing)
    shape = rf"{prefix}(?P<numbers>{numbers})(?:{_PRERELEASE})?{counter}{re.escape(variant)}{builds}"
    matches = list(re.finditer(rf"\n(?P<tag>{shape})(?=\n)", "\n".join(["", *listed, ""]), re.A))
    if bare and _names_a_variant(int(bare[1:]), matches):
        matches = [match for match in matches if f"-{match['bare']}" == bare]
    recent = (match for match in matches if int(match["major"]) >= own.numbers[0])
    return [match["tag"] for match in recent if tuple(map(int, match["numbers"].split("."))) >= own.numbers]


def _names_a_variant(number: int, matches: Sequence[re.Match[str]]) -> bool:
    """Such as the 18 of Node.js in `4.1.0-18`: it goes with several versions, and nothing counts up to it."""
    versions = {match["numbers"] for match in matches if int(match["bare"]) == number}
    return (
        number <= _HIGHEST_VARIANT
        and len(versions) > 1
        and min(int(match["bare"]) for match in matches) > _HIGHEST_START
    )
