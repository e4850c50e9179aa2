"""Objects of an API that the cluster's version of Kubernetes does not serve."""

from __future__ import annotations

import re
from collections.abc import Iterator

from updatebot.helm.fields import RenderedId
from updatebot.helm.manifest import Manifest
from updatebot.kubernetes.served import not_served
from updatebot.model.changes import Comparison
from updatebot.model.findings import Finding, FindingCode, Severity
from updatebot.review.evidence import Evidence
from updatebot.review.rendering.cluster import kubernetes_version_of


def check(comparison: Comparison, evidence: Evidence) -> Iterator[Finding]:
    cluster = kubernetes_version_of(comparison)
    if not cluster:
        return
    before = _unserved(evidence.rendering.before.manifest, cluster)
    for owner, api in _unserved(evidence.rendering.after.manifest, cluster).items():
        if comparison.keeps_its_chart and before.get(owner) == api:
            continue
        # If the old chart has it too, the cluster may be older than we are told.
        severity: Severity = "look" if before.get(owner) == api else "breaks"
        yield Finding.of(FindingCode.API_NOT_SERVED, severity, name=str(owner), api=api, cluster=cluster)


def _unserved(manifest: Manifest, cluster: str) -> dict[RenderedId, str]:
    gone = not_served(cluster)
    versions = "|".join(sorted({re.escape(name.rpartition("/")[0]) for name in gone if name.count("/") == 2}))
    apis = {owner: str(item.get("apiVersion")) for owner, item in manifest.holding(versions).objects.items()}
    return {owner: api for owner, api in apis.items() if f"{api}/{owner.kind}" in gone}
