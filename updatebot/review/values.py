"""Compare the values that we set with what the old and the new chart know."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Mapping
from difflib import SequenceMatcher
from typing import Any

from updatebot.markdown import code
from updatebot.review.chart import Chart, value_at
from updatebot.review.findings import Remark

Path = tuple[str, ...]

_FREE_FORM = re.compile(
    r"(?i)(labels|annotations|selector|resources|requests|limits|securitycontext|env|envvars|args)$"
)
_SENSITIVE = re.compile(r"(?i)password|secret|token|credential|key$")
# Ways in which a template hands on a map as it is. {0} stands for the value.
_PASSED_WHOLE = "|".join(
    (
        r'(toYaml|toJson|range[^}}]*?|tpl|"value") \(?\$?{0}[\s)]',
        r"{0}\s*\| *to(Yaml|Json)",
        r"with \$?{0}\s*-?}}}}[^{{]*{{{{-?\s*\(?(toYaml|tpl \(toYaml) \.[\s)]",
    )
)
_MAX_DEFAULTS = 30


def removed_values(old: Chart, new: Chart, ours: Mapping[str, Any]) -> Iterator[Remark]:
    """A value that we set, which the old chart knew and the new one does not."""
    added: dict[Path, Any] | None = None
    for path in _removed(old, new, ours, ()):
        added = added or {at: value for at, value in _walk(new.defaults) if not _has(old.defaults, at)}
        likely = _likely_name(path, value_at(old.defaults, path), added)
        if likely and _has(ours, likely):  # Someone has prepared for this upgrade.
            yield Remark("info", f"{_name(path)} is no longer used and can go; we set {_name(likely)} already.")
        else:
            hint = f"; it is probably {_name(likely)} now" if likely else ""
            yield Remark("breaks", f"We set {_name(path)}, which the new chart no longer has{hint}.")


def _removed(old: Chart, new: Chart, ours: Mapping[str, Any], above: Path) -> Iterator[Path]:
    if _takes_any_key(new, above):
        return
    for key, value in ours.items():
        path = (*above, key)
        if value is None:
            continue
        if _knows(new, path):
            yield from _removed(old, new, value, path) if isinstance(value, dict) else ()
        elif _knows(old, path):
            # Name the leaves if the old chart knew them, as each may have gone its own way.
            inner = (
                list(_removed(old, new, value, path))
                if isinstance(value, dict) and not _takes_any_key(old, path)
                else []
            )
            yield from inner or [path]


def _knows(chart: Chart, path: Path) -> bool:
    """Charts leave many values out of values.yaml, so a use in a template counts too."""
    return _has(chart.defaults, path) or _in_templates(chart, path, r"{}\b")


def _takes_any_key(chart: Chart, path: Path) -> bool:
    if not path or not _knows(chart, path):
        return False
    return (
        _FREE_FORM.search(path[-1]) is not None
        or (_has(chart.defaults, path) and not value_at(chart.defaults, path))
        or _in_templates(chart, path, _PASSED_WHOLE)
    )


def _in_templates(chart: Chart, path: Path, pattern: str) -> bool:
    reference = ".Values." + ".".join(path)
    if reference in chart.templates and re.search(pattern.format(re.escape(reference)), chart.templates):
        return True
    subchart = chart.subcharts.get(path[0]) if len(path) > 1 else None
    return subchart is not None and _in_templates(subchart, path[1:], pattern)


def _likely_name(path: Path, default: Any, added: Mapping[Path, Any]) -> Path | None:
    def score(candidate: Path) -> float:
        def likeness(first: str, second: str) -> float:
            return SequenceMatcher(None, first.lower()[:200], second.lower()[:200]).ratio()

        same_default = default == added[candidate] and type(default) is type(added[candidate])
        same_shape = isinstance(default, dict) == isinstance(added[candidate], dict) or default is None
        names = 0.55 * likeness(path[-1], candidate[-1]) + 0.35 * likeness(".".join(path), ".".join(candidate))
        telling = default not in (None, "", True, False, {}, []) or type(default) is int
        return (
            names
            + (0.25 if telling else 0.1) * same_default
            + 0.1 * (path[:-1] == candidate[:-1])
            - 0.3 * (not same_shape)
        )

    best = max(list(added)[:5000], key=score, default=None)
    return best if best and score(best) >= 0.6 else None


def changed_defaults(old: Chart, new: Chart, ours: Mapping[str, Any]) -> Iterator[Remark]:
    changes = [
        (path, before, value)
        for path, value in _walk(new.defaults)
        if not (isinstance(value, dict) and value)
        and _has(old.defaults, path)
        and (before := value_at(old.defaults, path)) != value
        and not _overrides(ours, path)
    ]
    for path, before, after in changes[:_MAX_DEFAULTS]:
        shown = "" if _SENSITIVE.search(path[-1]) else f" from {_value(before)} to {_value(after)}"
        yield Remark("info", f"The default of {_name(path)} changes{shown}.")
    if len(changes) > _MAX_DEFAULTS:
        yield Remark("info", f"{len(changes) - _MAX_DEFAULTS} more defaults change.")


def _overrides(ours: Any, path: Path) -> bool:
    for key in path:
        if not isinstance(ours, dict):
            return True
        if key not in ours:
            return False
        ours = ours[key]
    return True


def _walk(data: Mapping[str, Any], above: Path = ()) -> Iterator[tuple[Path, Any]]:
    for key, value in data.items():
        yield (*above, key), value
        if isinstance(value, dict):
            yield from _walk(value, (*above, key))


def _has(data: Any, path: Path) -> bool:
    parent = value_at(data, path[:-1])
    return isinstance(parent, dict) and path[-1] in parent


def _name(path: Path) -> str:
    return code(".".join(path))


def _value(value: Any) -> str:
    text = json.dumps(value, ensure_ascii=False)
    return code(text if len(text) <= 80 else text[:79] + "…")
