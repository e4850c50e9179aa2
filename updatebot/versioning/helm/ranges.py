"""Helm's range grammar. Its oddities are kept on purpose: the tests hold it to the real `helm`."""

from __future__ import annotations

import re
from functools import lru_cache
from typing import NamedTuple

from updatebot.versioning.helm.parsing import parse_version
from updatebot.versioning.version import Version

_IDENTIFIERS = r"[0-9A-Za-z-]+(?:\.[0-9A-Za-z-]+)*"
_SPACE = r"[ \t\n\f\r]"
_BOUND = rf"v?[0-9xX*]+(?:\.[0-9xX*]+){{0,2}}(?:-{_IDENTIFIERS})?(?:\+{_IDENTIFIERS})?"
_TERM = re.compile(rf"(!=|>=|=>|<=|=<|~>|[=><~^]|){_SPACE}*({_BOUND})")
_HYPHEN = re.compile(rf"{_SPACE}+-{_SPACE}+({_BOUND})")
_SEPARATOR = re.compile(rf"{_SPACE}*,{_SPACE}*|{_SPACE}+")
_PIECES = re.compile(r"(v?)([^-+]+)(-[^+]+)?(\+.+)?")
_ALIASES = {"=>": ">=", "=<": "<=", "~>": "~", "": "="}
WILDCARDS = ("x", "X", "*")
_MAX_LENGTH = 512
_MAX_GROUPS = 32


class Term(NamedTuple):
    """One comparison. `precision` counts the numbers given; `start` and `end` frame the bound in the range's text."""

    operator: str
    bound: Version
    precision: int
    start: int
    end: int

    @property
    def _fixed_by_caret(self) -> int:
        """How many numbers stay: up to the first that is not zero, or that is the last one given."""
        if self.bound.major or self.precision == 1:
            return 1
        return 2 if self.bound.minor or self.precision == 2 else 3

    def admits(self, version: Version) -> bool:
        have, want, precision = version.numbers, self.bound.numbers, self.precision
        at_least = version >= self.bound
        match self.operator:
            case "=" if precision == 3:
                return version == self.bound
            case "=" | "~":
                if want == (0, 0, 0) and precision in (0, 3):
                    return at_least
                fixed = min(precision, 2)
                return at_least and have[:fixed] == want[:fixed]
            case "^":
                fixed = self._fixed_by_caret
                return at_least and have[:fixed] == want[:fixed]
            case ">=":
                return at_least
            case "<":
                return not at_least
            case ">" if precision in (1, 2):
                return have[:precision] > want[:precision]
            case ">":
                return version > self.bound
            case "<=" if precision < 3:
                return have[: precision or 2] <= want[: precision or 2]
            case "<=":
                return version <= self.bound
            case _ if precision == 1:
                return have[0] != want[0]
            case _ if precision == 2:
                return have[:2] != want[:2] or version.prerelease != self.bound.prerelease
            case _:
                return version != self.bound


class HelmRange(NamedTuple):
    text: str
    groups: tuple[tuple[Term, ...], ...]

    def admits(self, version: Version) -> bool:
        return any(
            all(term.admits(version) for term in group)
            and (not version.prerelease or any(term.bound.prerelease for term in group))
            for group in self.groups
        )

    @property
    def floor(self) -> Version | None:
        """The highest lower bound: where a range that matches nothing stands."""
        bounds = (term.bound for group in self.groups for term in group if term.operator not in ("<", "<=", "!="))
        return max(bounds, default=None)


@lru_cache(maxsize=4096)
def parse_range(text: str) -> HelmRange | None:
    alternatives = text.split("||")
    if len(text) > _MAX_LENGTH or len(alternatives) > _MAX_GROUPS:
        return None
    groups = []
    start = 0
    for alternative in alternatives:
        indent = len(alternative) - len(alternative.lstrip())
        group = _group(text, start + indent, start + len(alternative.rstrip()))
        if not group:
            return None
        groups.append(group)
        start += len(alternative) + len("||")
    return HelmRange(text, tuple(groups))


def _group(text: str, at: int, end: int) -> tuple[Term, ...]:
    terms: list[Term | None] = []
    # Helm rewrites `A - B` as text, and garbles it where it touches `||` or follows a plain term with no comma.
    hyphen_may_follow = not text.endswith("|", 0, at)
    while match := _TERM.match(text, at, end):
        at = match.end()
        if upper := _HYPHEN.match(text, at, end):
            if match[1] or not hyphen_may_follow or text.startswith("|", upper.end()):
                return ()
            terms += [_term(">=", text, *match.span(2)), _term("<=", text, *upper.span(1))]
            at = upper.end()
        else:
            terms.append(_term(_ALIASES.get(match[1], match[1]), text, *match.span(2)))
        if at == end:
            return tuple(filter(None, terms)) if all(terms) else ()
        if not (separator := _SEPARATOR.match(text, at, end)):
            break
        at = separator.end()
        hyphen_may_follow = "," in separator[0] or upper is not None
    return ()


def split_bound(text: str) -> tuple[str, list[str], str]:
    """Return a bound's `v`, its dotted parts and its prerelease with the hyphen."""
    match = _PIECES.fullmatch(text)
    assert match, "the range grammar admits no other bound"
    return match[1], match[2].split("."), match[3] or ""


def _term(operator: str, text: str, start: int, end: int) -> Term | None:
    _, parts, prerelease = split_bound(text[start:end])
    precision = next((i for i, part in enumerate(parts) if part in WILDCARDS), len(parts))
    bound = parse_version(".".join([*parts[:precision], "0", "0", "0"][:3]) + prerelease)
    return Term(operator, bound, precision, start, end) if bound else None
