"""The changes to an object that the API server refuses. Tests hold this to a real one."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from updatebot.kubernetes.defaults import as_stored, quantity
from updatebot.support.data import value_at

_SELECTOR = ("spec.selector",)
_CLAIM = ("accessModes", "volumeMode", "selector", "dataSource", "storageClassName", "volumeName")
_VOLUME_SOURCES = ("csi", "hostPath", "iscsi", "local", "nfs", "volumeMode", "nodeAffinity")
_IMMUTABLE = {
    "Deployment": _SELECTOR,
    "DaemonSet": _SELECTOR,
    "ReplicaSet": _SELECTOR,
    "StatefulSet": (*_SELECTOR, "spec.serviceName", "spec.volumeClaimTemplates", "spec.podManagementPolicy"),
    "Job": (*_SELECTOR, "spec.template", "spec.completionMode", "spec.completions", "spec.podFailurePolicy"),
    "Service": ("spec.clusterIP", "spec.loadBalancerClass"),
    "PersistentVolumeClaim": tuple(f"spec.{name}" for name in _CLAIM),
    "PersistentVolume": tuple(f"spec.{name}" for name in _VOLUME_SOURCES),
    "StorageClass": ("provisioner", "parameters", "reclaimPolicy", "volumeBindingMode"),
    "CSIDriver": ("spec.attachRequired", "spec.volumeLifecycleModes"),
    "RoleBinding": ("roleRef",),
    "ClusterRoleBinding": ("roleRef",),
    "PriorityClass": ("value", "preemptionPolicy"),
    "IngressClass": ("spec.controller",),
    "RuntimeClass": ("handler",),
    "ResourceQuota": ("spec.scopes",),
    "Secret": ("type",),
    "CustomResourceDefinition": ("spec.scope", "spec.names.kind"),
}
_SEALED = ("immutable", "data", "binaryData")
_FILLED_IN_BY_THE_CLUSTER = ("spec.storageClassName", "spec.volumeName")
_STORAGE = ("spec", "resources", "requests", "storage")


class Refusal(NamedTuple):
    path: str
    certain: bool = True  # Else it depends on what the cluster has now.


def refusals(before: Mapping[str, Any], after: Mapping[str, Any]) -> Iterator[Refusal]:
    kind = str(before.get("kind"))
    paths = _IMMUTABLE.get(kind, ())
    if kind in ("ConfigMap", "Secret") and before.get("immutable") is True:
        paths += _SEALED
    if not paths:
        return
    old, new = as_stored(before), as_stored(after)
    for path in paths:
        was, now = value_at(old, path.split(".")), value_at(new, path.split("."))
        if was != now and not (kind == "Service" and _service_may_change(path, old, new)):
            is_unknown = was is None and path in _FILLED_IN_BY_THE_CLUSTER
            may_be_gone = value_at(old, ["spec", "ttlSecondsAfterFinished"]) is not None
            yield Refusal(path, certain=not (is_unknown or may_be_gone))
    is_headless = kind == "Service" and value_at(old, ["spec", "clusterIP"]) == "None"
    if is_headless and value_at(new, ["spec", "type"]) in ("NodePort", "LoadBalancer"):
        yield Refusal("spec.clusterIP")  # Those types need an address.
    if kind == "PersistentVolumeClaim" and _shrinks(value_at(before, _STORAGE), value_at(after, _STORAGE)):
        yield Refusal(".".join(_STORAGE))


def _service_may_change(path: str, old: Any, new: Any) -> bool:
    types = {value_at(each, ["spec", "type"]) for each in (old, new)}
    if path == "spec.loadBalancerClass":
        return types != {"LoadBalancer"}
    # The server keeps the address that it has if an update names none.
    return "ExternalName" in types or value_at(new, ["spec", "clusterIP"]) is None


def _shrinks(old: Any, new: Any) -> bool:
    was, now = quantity(old), quantity(new)
    return was is not None and now is not None and now < was
