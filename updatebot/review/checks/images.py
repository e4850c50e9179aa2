"""Images that come, go or change."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from updatebot.helm.manifest import Manifest
from updatebot.model.changes import Comparison
from updatebot.model.findings import Finding, FindingCode
from updatebot.review.checks.parts import changed_parts
from updatebot.review.evidence import Evidence

_IMAGE = re.compile(r"(?P<name>.*?)(?::(?P<tag>[^/:@]+))?(?P<digest>@.*)?", re.S)
_DIGEST_SHOWN = 20


def check(comparison: Comparison, evidence: Evidence) -> Iterator[Finding]:
    before, after = _tags(evidence.rendering.before.manifest), _tags(evidence.rendering.after.manifest)
    yield from changed_parts("image", before, after)
    for name in sorted(before.keys() & after.keys()) if comparison.only_retags else ():
        old, new = (set(re.findall(r"@[^,]*", tags[name])) for tags in (before, after))
        if old and old == new and before[name] != after[name]:
            yield Finding.of(FindingCode.DIGEST_STAYS, "look", name=name)


def _tags(manifest: Manifest) -> dict[str, str]:
    objects = manifest.holding(r'\bimage"?:').objects
    tags: dict[str, set[str]] = defaultdict(set)
    runnable = [each for key, each in objects.items() if key.kind not in ("CustomResourceDefinition", "Secret")]
    for image in _images_in(runnable):
        match = _IMAGE.fullmatch(image)
        assert match, "the pattern takes any text"
        name, tag, digest = match.groups("")
        reference = tag + digest[:_DIGEST_SHOWN]
        tags[name].add(reference or "latest")
    return {name: ", ".join(sorted(found)) for name, found in tags.items()}


def _images_in(node: Any) -> Iterator[str]:
    if isinstance(node, dict):
        if isinstance(node.get("image"), str):
            yield node["image"]
        node = list(node.values())
    if isinstance(node, list):
        for child in node:
            yield from _images_in(child)
