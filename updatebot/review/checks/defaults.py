"""Defaults that change, and that we do not override."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from typing import Any

from updatebot.helm.chart import value_at
from updatebot.model.changes import Comparison
from updatebot.review.evidence import Evidence
from updatebot.review.findings import Finding, FindingCode
from updatebot.review.paths import MapPath, dotted, has_path, walk

_SENSITIVE = re.compile(r"(?i)password|secret|token|credential|key$")
_MAX_DEFAULTS = 30


def check(comparison: Comparison, evidence: Evidence) -> Iterator[Finding]:
    if not evidence.old.chart or not evidence.new.chart:
        return
    old, new = evidence.old.chart.defaults, evidence.new.chart.defaults
    leaves = (path for path, value in walk(new) if not (isinstance(value, dict) and value))
    changed = [
        path
        for path in leaves
        if has_path(old, path)
        and value_at(old, path) != value_at(new, path)
        and not _overrides(comparison.after.values.data, path)
    ]
    for path in changed[:_MAX_DEFAULTS]:
        if _SENSITIVE.search(path[-1]):
            yield Finding.of(FindingCode.SECRET_DEFAULT_CHANGED, "info", path=dotted(path))
        else:
            before, after = _shown(value_at(old, path)), _shown(value_at(new, path))
            yield Finding.of(FindingCode.DEFAULT_CHANGED, "info", path=dotted(path), old=before, new=after)
    if len(changed) > _MAX_DEFAULTS:
        yield Finding.of(FindingCode.MORE_DEFAULTS_CHANGED, "info", count=len(changed) - _MAX_DEFAULTS)


def _overrides(ours: Any, path: MapPath) -> bool:
    for key in path:
        if not isinstance(ours, dict):
            return True
        if key not in ours:
            return False
        ours = ours[key]
    return True


def _shown(value: Any) -> str:
    text = json.dumps(value, ensure_ascii=False)
    return text if len(text) <= 80 else text[:79] + "…"
