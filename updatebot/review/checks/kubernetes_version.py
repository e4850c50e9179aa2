"""The versions of Kubernetes that the chart asks for."""

from __future__ import annotations

from collections.abc import Iterator

from updatebot.helm.chart import admits_kubernetes
from updatebot.model.changes import Comparison
from updatebot.model.findings import Finding, FindingCode
from updatebot.review.evidence import Evidence
from updatebot.review.rendering.cluster import kubernetes_version_of


def check(comparison: Comparison, evidence: Evidence) -> Iterator[Finding]:
    old, new = evidence.old.field("kubeVersion"), evidence.new.field("kubeVersion")
    cluster = kubernetes_version_of(comparison)
    if not new or comparison.keeps_its_chart:
        return
    if cluster and not admits_kubernetes(new, cluster):
        yield Finding.of(FindingCode.KUBERNETES_UNSUPPORTED, "breaks", new=new, cluster=cluster)
    elif new != old:
        yield _checked_change(old, new) if cluster or not comparison.before.chart else _unchecked_change(old, new)


def _checked_change(old: str, new: str) -> Finding:
    if old:
        return Finding.of(FindingCode.KUBERNETES_CHANGED, "info", old=old, new=new)
    return Finding.of(FindingCode.KUBERNETES_ADDED, "info", new=new)


def _unchecked_change(old: str, new: str) -> Finding:
    if old:
        return Finding.of(FindingCode.KUBERNETES_CHANGED_UNCHECKED, "look", old=old, new=new)
    return Finding.of(FindingCode.KUBERNETES_ADDED_UNCHECKED, "look", new=new)
