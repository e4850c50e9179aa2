"""Values that we set, which the old chart knew and the new one does not."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator, Mapping
from difflib import SequenceMatcher
from typing import Any

from updatebot.helm.chart import Chart, value_at
from updatebot.model.changes import Comparison
from updatebot.review.evidence import Evidence
from updatebot.review.findings import Finding, FindingCode
from updatebot.review.paths import MapPath, dotted, has_path, walk

_FREE_FORM = re.compile(
    r"(?i)(labels|annotations|selector|resources|requests|limits|securitycontext|env|envvars|args)$"
)
# Ways in which a template hands on a map as it is. {0} stands for the value.
_PASSED_WHOLE = "|".join(
    (
        r'(toYaml|toJson|range[^}}]*?|tpl|"value") \(?\$?{0}[\s)]',
        r"{0}\s*\| *to(Yaml|Json)",
        r"with \$?{0}\s*-?}}}}[^{{]*{{{{-?\s*\(?(toYaml|tpl \(toYaml) \.[\s)]",
    )
)
_MAX_CANDIDATES = 5000
_LIKELY_SCORE = 0.6


def check(comparison: Comparison, evidence: Evidence) -> Iterator[Finding]:
    old, new, ours = evidence.old.chart, evidence.new.chart, comparison.after.values.data
    if not old or not new or not (removed := list(_removed(old, new, ours, ()))):
        return
    added = {path: value for path, value in walk(new.defaults) if not has_path(old.defaults, path)}
    for path in removed:
        likely = _likely_name(path, value_at(old.defaults, path), added)
        if not likely:
            yield Finding.of(FindingCode.VALUE_REMOVED, "breaks", path=dotted(path))
        elif has_path(ours, likely):  # Someone has prepared for this upgrade.
            yield Finding.of(FindingCode.VALUE_SUPERSEDED, "info", path=dotted(path), likely=dotted(likely))
        else:
            yield Finding.of(FindingCode.VALUE_RENAMED, "breaks", path=dotted(path), likely=dotted(likely))


def _removed(old: Chart, new: Chart, ours: Mapping[str, Any], above: MapPath) -> Iterator[MapPath]:
    if _takes_any_key(new, above):
        return
    for key, value in ours.items():
        path = (*above, key)
        if value is None:
            continue
        if _knows(new, path):
            if isinstance(value, dict):
                yield from _removed(old, new, value, path)
        elif _knows(old, path):
            # Name the leaves if the old chart knew them, as each may have gone its own way.
            has_leaves = isinstance(value, dict) and not _takes_any_key(old, path)
            leaves = list(_removed(old, new, value, path)) if has_leaves else []
            yield from leaves or [path]


def _knows(chart: Chart, path: MapPath) -> bool:
    """Charts leave many values out of values.yaml, so a use in a template counts too."""
    return has_path(chart.defaults, path) or _in_templates(chart, path, r"{}\b")


def _takes_any_key(chart: Chart, path: MapPath) -> bool:
    if not path or not _knows(chart, path):
        return False
    return (
        _FREE_FORM.search(path[-1]) is not None
        or (has_path(chart.defaults, path) and not value_at(chart.defaults, path))
        or _in_templates(chart, path, _PASSED_WHOLE)
    )


def _in_templates(chart: Chart, path: MapPath, pattern: str) -> bool:
    reference = ".Values." + ".".join(path)
    if reference in chart.templates and re.search(pattern.format(re.escape(reference)), chart.templates):
        return True
    subchart = chart.subcharts.get(path[0]) if len(path) > 1 else None
    return subchart is not None and _in_templates(subchart, path[1:], pattern)


def _likely_name(path: MapPath, default: Any, added: Mapping[MapPath, Any]) -> MapPath | None:
    def score(candidate: MapPath) -> float:
        total = 0.55 * _likeness(path[-1], candidate[-1]) + 0.35 * _likeness(dotted(path), dotted(candidate))
        if default == added[candidate] and type(default) is type(added[candidate]):
            is_telling = default not in (None, "", True, False, {}, []) or type(default) is int
            total += 0.25 if is_telling else 0.1
        if path[:-1] == candidate[:-1]:
            total += 0.1
        if default is not None and isinstance(default, dict) != isinstance(added[candidate], dict):
            total -= 0.3
        return total

    best = max(itertools.islice(added, _MAX_CANDIDATES), key=score, default=None)
    return best if best and score(best) >= _LIKELY_SCORE else None


def _likeness(first: str, second: str) -> float:
    return SequenceMatcher(None, first.lower()[:200], second.lower()[:200]).ratio()
