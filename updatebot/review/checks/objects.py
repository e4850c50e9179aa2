"""Objects that are removed, and changes that a cluster will refuse."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from updatebot.kubernetes.crds import CRD_KIND
from updatebot.kubernetes.immutable import refusals
from updatebot.model.changes import Comparison
from updatebot.model.findings import Finding, FindingCode, Severity
from updatebot.review.evidence import Evidence
from updatebot.review.rendering.randomness import RANDOM_NAME
from updatebot.support.data import value_at

_HOLDS_DATA = ("PersistentVolumeClaim", "StatefulSet", "Namespace")


def check(comparison: Comparison, evidence: Evidence) -> Iterator[Finding]:
    for identity, before in evidence.rendering.before.differing.items():
        name = str(identity)
        after = evidence.rendering.after.differing.get(identity)
        if _is_hook(before, comparison) or (after and _is_hook(after, comparison)):  # It is made anew.
            continue
        if identity.name.endswith(RANDOM_NAME):  # So is this.
            continue
        if after:
            for path, certain in refusals(before, after):
                if certain:
                    yield Finding.of(FindingCode.IMMUTABLE_CHANGED, "breaks", name=name, path=path)
                else:
                    yield Finding.of(FindingCode.IMMUTABLE_MAY_CHANGE, "look", name=name, path=path)
        elif is_kept(before):
            yield Finding.of(FindingCode.OBJECT_KEPT, "info", name=name)
        elif identity.kind != CRD_KIND:  # CRDs have their own check.
            severity: Severity = "breaks" if identity.kind in _HOLDS_DATA else "look"
            yield Finding.of(FindingCode.OBJECT_REMOVED, severity, name=name)


def is_kept(item: Mapping[str, Any]) -> bool:
    policy = value_at(item, ["metadata", "annotations", "helm.sh/resource-policy"])
    return str(policy).strip().lower() == "keep"


def _is_hook(item: Mapping[str, Any], comparison: Comparison) -> bool:
    annotations = value_at(item, ["metadata", "annotations"])
    is_for_argo_cd = comparison.installation.installer.only_renders and value_at(
        annotations, ["argocd.argoproj.io/hook"]
    )
    return bool(value_at(annotations, ["helm.sh/hook"]) or is_for_argo_cd)
