"""Switches that we do not set, whose new default changes our render."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator

from updatebot.model.changes import Comparison
from updatebot.model.findings import Finding, FindingCode
from updatebot.review.checks.defaults import is_the_publishers
from updatebot.review.evidence import Evidence
from updatebot.support.data import KeyPath, dotted


def check(comparison: Comparison, evidence: Evidence) -> Iterator[Finding]:
    for path, now, is_new, objects in evidence.diagnosis.flips:
        if not is_the_publishers(path, comparison):
            continue
        yield Finding.of(
            FindingCode.DEFAULT_ADDED if is_new else FindingCode.DEFAULT_FLIPPED,
            "look",
            path=dotted(path),
            new=json.dumps(now),
            names=tuple(map(str, objects)),
            line=_line(path, not now),
        )


def _line(path: KeyPath, value: bool) -> str:
    """One line of YAML that sets it."""
    key = str(path[0]) if re.fullmatch(r"[\w./-]+", str(path[0])) else json.dumps(path[0])
    return f"{key}: {{{_line(path[1:], value)}}}" if path[1:] else f"{key}: {json.dumps(value)}"
