"""A tag of ours that holds back the image with which the new chart comes."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from updatebot.helm.chart import Chart
from updatebot.helm.images import IMAGE_KEY, as_nodes, images_in_parts, split_image
from updatebot.model.changes import Comparison
from updatebot.model.findings import Finding, FindingCode, Severity
from updatebot.review.evidence import Evidence
from updatebot.support.data import KeyPath, dotted, keys_of, value_at
from updatebot.text.files import name_of
from updatebot.text.traced import Text
from updatebot.versioning.table import VERSIONINGS

_NO_TAG = "none"


def check(comparison: Comparison, evidence: Evidence) -> Iterator[Finding]:
    """It needs a look only where images are on: elsewhere, another tool may see to the tag."""
    old, new, values = evidence.old.chart, evidence.new.chart, comparison.after.values.data
    if not old or not new or comparison.keeps_its_chart:
        return
    for path, entries in (((), values), *keys_of(values)):
        for key, (name, ours) in _images(entries, path).items():
            default_name, default = _default(new, path, key)
            is_the_same_image = bool(default_name) and name in ("", default_name)
            if is_the_same_image and default != _default(old, path, key)[1] and _is_behind(ours, default):
                place = dotted((*path, key))
                severity: Severity = "look" if comparison.images_are_on else "info"
                yield Finding.of(FindingCode.IMAGE_HELD_BACK, severity, path=place, ours=ours, new=default)


def _images(entries: Any, path: KeyPath) -> dict[str, tuple[str, str]]:
    """By the key that has the tag: the last part of the image's name, and the tag."""
    nodes = as_nodes(entries)
    found = {
        parts.tag_key: (name_of(parts.repository.value) if parts.repository else "", parts.tag.value)
        for parts in images_in_parts(nodes, path)
    }
    for key, text in nodes.items():
        if isinstance(text, Text) and IMAGE_KEY.search(key) and (image := split_image(text)).tag:
            found[key] = name_of(image.name.value), image.tag.value
    return found


def _default(chart: Chart, path: KeyPath, key: str) -> tuple[str, str]:
    """Where a chart has a repository and no tag, it takes its appVersion."""
    entries = value_at(chart.defaults, path)
    if not isinstance(entries, Mapping):
        return "", ""
    for part in path:
        chart = chart.subcharts.get(str(part), chart)
    tag = entries.get(key) or chart.field("appVersion") or _NO_TAG
    return _images({**entries, key: tag}, path).get(key, ("", ""))


def _is_behind(ours: str, theirs: str) -> bool:
    """`16` is not behind `16.4`."""
    one, other = (VERSIONINGS["tags"].parse(tag) for tag in (ours, theirs))
    return bool(one and other and one.parts and other.parts and one.numbers[: one.parts] < other.numbers[: one.parts])
