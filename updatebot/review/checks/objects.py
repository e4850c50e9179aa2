"""Objects that are removed, and changes that a cluster will refuse."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from updatebot.helm.chart import value_at
from updatebot.model.changes import Comparison
from updatebot.review.evidence import Evidence
from updatebot.review.findings import Finding, FindingCode, Severity

_WORKLOAD = ("spec.selector",)
_IMMUTABLE = {
    "Deployment": _WORKLOAD,
    "DaemonSet": _WORKLOAD,
    "ReplicaSet": _WORKLOAD,
    "StatefulSet": (*_WORKLOAD, "spec.serviceName", "spec.volumeClaimTemplates", "spec.podManagementPolicy"),
    "Job": (*_WORKLOAD, "spec.template"),
    "Service": ("spec.clusterIP",),
    "PersistentVolumeClaim": ("spec.storageClassName", "spec.accessModes", "spec.volumeMode", "spec.volumeName"),
    "StorageClass": ("provisioner", "parameters", "reclaimPolicy", "volumeBindingMode"),
    "RoleBinding": ("roleRef",),
    "ClusterRoleBinding": ("roleRef",),
    "PriorityClass": ("value",),
    "IngressClass": ("spec.controller",),
    "Secret": ("type",),
}
_IMPLIED = {
    "spec.podManagementPolicy": "OrderedReady",
    "type": "Opaque",
    "spec.volumeMode": "Filesystem",
    "reclaimPolicy": "Delete",
}
_HOLDS_DATA = ("PersistentVolumeClaim", "StatefulSet", "Namespace")


def check(comparison: Comparison, evidence: Evidence) -> Iterator[Finding]:
    for identity, before in evidence.rendering.before.items():
        is_hook = value_at(before, ["metadata", "annotations", "helm.sh/hook"])
        if is_hook or identity.kind == "CustomResourceDefinition":  # A hook is made anew, and CRDs have their check.
            continue
        after = evidence.rendering.after.get(identity)
        if after is None:
            severity: Severity = "breaks" if identity.kind in _HOLDS_DATA else "look"
            yield Finding.of(FindingCode.OBJECT_REMOVED, severity, name=str(identity))
            continue
        sealed = ("data", "stringData", "binaryData") if before.get("immutable") is True else ()
        for path in (*_IMMUTABLE.get(identity.kind, ()), *sealed):
            if _stored(before, path) != _stored(after, path):
                yield Finding.of(FindingCode.IMMUTABLE_CHANGED, "breaks", name=str(identity), path=path)


def _stored(item: Mapping[str, Any], path: str) -> Any:
    return value_at(item, path.split(".")) or _IMPLIED.get(path)
