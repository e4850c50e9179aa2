"""The diff of two renderings, as a reviewer wants to read it."""

from __future__ import annotations

import difflib
import re
from collections.abc import Iterator
from typing import Any

import yaml

from updatebot.helm.chart import value_at
from updatebot.helm.template import Objects, RenderedId

_RANDOM = "(differs with every render)"
_NOISE = re.compile(r"(?i)^(helm\.sh/chart|chart|app\.kubernetes\.io/version)$|checksum|[-/.]hash$")
_MAX_LINES = 5000  # Per object. difflib is quadratic at worst.


def stable(first: Any, second: Any) -> Any:
    """`first`, less what differs in a second rendering of the same version."""
    if isinstance(first, dict) and isinstance(second, dict):
        return {key: stable(value, second[key]) for key, value in first.items() if key in second}
    if isinstance(first, list) and isinstance(second, list) and len(first) == len(second):
        return [stable(*pair) for pair in zip(first, second, strict=True)]
    if isinstance(first, str) and isinstance(second, str) and first.count("\n") == second.count("\n") > 0:
        return "\n".join(stable(first.split("\n"), second.split("\n")))
    return first if first == second else _RANDOM


def differ(old: Objects, new: Objects) -> bool:
    """Whether `unified` has anything to show."""
    return next(_changed(old, new), None) is not None


def _changed(old: Objects, new: Objects) -> Iterator[tuple[RenderedId, Any, Any]]:
    for key in sorted(old.keys() | new.keys()):
        before, after = _quiet(old.get(key)), _quiet(new.get(key))
        if before != after:
            yield key, before, after


def unified(old: Objects, new: Objects) -> str:
    parts = []
    for key, before, after in _changed(old, new):
        if key.kind == "Secret":
            before, after = _masked(before, None), _masked(after, before)
        was, now = _dump(before), _dump(after)
        parts += [f"--- {key if before else '/dev/null'}", f"+++ {key if after else '/dev/null'}", *_hunks(was, now)]
    return "\n".join(parts)


def _hunks(was: list[str], now: list[str]) -> list[str]:
    if max(len(was), len(now)) > _MAX_LINES:
        return ["@@ too large to compare @@"]
    lines = list(difflib.unified_diff(was, now, lineterm=""))
    return lines[2:]  # Without the two that name the files.


def _quiet(node: Any, parent: str = "") -> Any:
    if isinstance(node, list):
        return [_quiet(item) for item in node]
    if not isinstance(node, dict):
        return node
    noisy = parent in ("labels", "annotations")
    quiet = {key: _quiet(value, key) for key, value in node.items() if not (noisy and _NOISE.search(key))}
    return {key: value for key, value in quiet.items() if value or key not in ("labels", "annotations")}


def _masked(secret: Any, earlier: Any) -> Any:
    """Only which keys there are, and which of them change."""
    if not secret:
        return secret
    masked = dict(secret)
    for part in {"data", "stringData"} & secret.keys():
        entries = secret[part] if isinstance(secret[part], dict) else {}
        masked[part] = {
            key: "(masked)" if value_at(earlier, [part, key]) in (None, value) else "(masked, changed)"
            for key, value in entries.items()
        }
    return masked


class _Dumper(yaml.CSafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True


_Dumper.add_representer(
    str, lambda dumper, text: dumper.represent_scalar("tag:yaml.org,2002:str", text, "|" if "\n" in text else None)
)


def _dump(data: Any) -> list[str]:
    return yaml.dump(data, Dumper=_Dumper, allow_unicode=True, width=1_000_000).splitlines() if data else []
