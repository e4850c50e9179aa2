"""Defaults that change, and that we do not override."""

from __future__ import annotations

import json
from collections.abc import Iterator
from typing import Any

from updatebot.model.changes import Comparison
from updatebot.model.findings import Finding, FindingCode
from updatebot.review.evidence import Evidence
from updatebot.review.experiments.flips import overrides
from updatebot.review.secrets import Masks, is_secret_path
from updatebot.support.data import KeyPath, dotted, has_path, keys_of, value_at

_MAX_DEFAULTS = 30
_EMPTY = {"null", '""', "{}", "[]"}  # A change from one of these to another says nothing.


def check(comparison: Comparison, evidence: Evidence) -> Iterator[Finding]:
    if not evidence.old.chart or not evidence.new.chart:
        return
    old, new = evidence.old.chart.defaults, evidence.new.chart.defaults
    leaves = (path for path, value in keys_of(new) if not (isinstance(value, dict) and value))
    flipped = {flip.path for flip in evidence.diagnosis.flips}
    changed = [
        path
        for path in leaves
        if has_path(old, path)
        and value_at(old, path) != value_at(new, path)
        and {_shown(value_at(each, path)) for each in (old, new)} - _EMPTY
        and not overrides(comparison.after.values.data, path)
        and is_the_publishers(path, comparison)
        and path not in flipped
    ]
    for path in changed[:_MAX_DEFAULTS]:
        if is_secret_path(path) and not isinstance(value_at(new, path), bool):
            yield Finding.of(FindingCode.SECRET_DEFAULT_CHANGED, "info", path=dotted(path))
        else:
            before, after = _shown(value_at(old, path)), _shown(value_at(new, path))
            yield Finding.of(FindingCode.DEFAULT_CHANGED, "info", path=dotted(path), old=before, new=after)
    if len(changed) > _MAX_DEFAULTS:
        yield Finding.of(FindingCode.MORE_DEFAULTS_CHANGED, "info", count=len(changed) - _MAX_DEFAULTS)


def is_the_publishers(path: KeyPath, comparison: Comparison) -> bool:
    """Whether its default is news here. In an own chart's values.yaml, it is the very change that someone has made."""
    return not overrides(comparison.after.defaults.data, path) and path[0] not in comparison.reviewed_apart


def _shown(value: Any) -> str:
    _, masked = Masks([]).pair(None, value)
    text = json.dumps(masked, ensure_ascii=False)
    return text if len(text) <= 80 else text[:79] + "…"
