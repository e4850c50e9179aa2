"""An object as the API server would store it, as far as its immutable fields go."""

from __future__ import annotations

import base64
import re
from collections.abc import Mapping
from fractions import Fraction
from typing import Any

_QUANTITY = re.compile(r"(?P<number>\+?[\d.]{1,30}(?:[eE][-+]?\d{1,2})?)(?P<unit>[KMGTPE]i|[numkMGTPE]|)")
_UNITS: dict[str, Fraction] = {
    **{unit: Fraction(1000) ** power for power, unit in enumerate(("n", "u", "m", "", *"kMGTPE"), -3)},
    **{f"{unit}i": Fraction(1024) ** power for power, unit in enumerate("KMGTPE", 1)},
}
_RBAC_GROUP = "rbac.authorization.k8s.io"
_CONTAINER = {"terminationMessagePath": "/dev/termination-log", "terminationMessagePolicy": "File"}
_PROBE = {"timeoutSeconds": 1, "periodSeconds": 10, "successThreshold": 1, "failureThreshold": 3}
_MODE = {"defaultMode": 0o644}
_FALSE_HOSTS = dict.fromkeys(("hostNetwork", "hostPID", "hostIPC"), False)

# By the last steps of a map's path, which starts with its object's kind: what the server fills in, or takes for unset.
_DEFAULTS: dict[tuple[str, ...], Mapping[str, Any]] = {
    ("StatefulSet", "spec"): {"podManagementPolicy": "OrderedReady"},
    ("volumeClaimTemplates",): {"apiVersion": "v1", "kind": "PersistentVolumeClaim"},
    ("volumeClaimTemplates", "spec"): {"volumeMode": "Filesystem"},
    ("volumeClaimTemplates", "status"): {"phase": "Pending"},
    ("PersistentVolumeClaim", "spec"): {"volumeMode": "Filesystem"},
    ("PersistentVolume", "spec"): {"volumeMode": "Filesystem"},
    ("StorageClass",): {"reclaimPolicy": "Delete", "volumeBindingMode": "Immediate"},
    ("CSIDriver", "spec"): {"attachRequired": True, "volumeLifecycleModes": ["Persistent"]},
    ("PriorityClass",): {"preemptionPolicy": "PreemptLowerPriority"},
    ("Secret",): {"type": "Opaque"},
    ("roleRef",): {"apiGroup": _RBAC_GROUP},
    ("Job", "spec"): {"completionMode": "NonIndexed", "completions": 1},
    ("template", "spec"): {
        "dnsPolicy": "ClusterFirst",
        "schedulerName": "default-scheduler",
        "terminationGracePeriodSeconds": 30,
        **_FALSE_HOSTS,
    },
    ("containers",): _CONTAINER,
    ("initContainers",): _CONTAINER,
    ("ports",): {"protocol": "TCP"},
    ("volumeMounts",): {"readOnly": False},
    ("fieldRef",): {"apiVersion": "v1"},
    ("httpGet",): {"scheme": "HTTP", "path": "/"},
    **{(f"{name}Probe",): _PROBE for name in ("liveness", "readiness", "startup")},
    **{("volumes", name): _MODE for name in ("configMap", "secret", "projected", "downwardAPI")},
}
# For these, an empty string is not the same as none.
_MAY_BE_EMPTY = ("labels", "annotations", "matchLabels", "nodeSelector", "data", "parameters")


def quantity(value: Any) -> Fraction | None:
    match = _QUANTITY.fullmatch(str(value))
    try:
        return Fraction(match["number"]) * _UNITS[match["unit"]] if match else None
    except ValueError:
        return None


def as_stored(item: Mapping[str, Any]) -> Any:
    """Two are equal where the server would store the same. Defaults are taken out, and not filled in."""
    plain = item.get("stringData")
    if isinstance(plain, dict):
        encoded = {key: base64.b64encode(str(text).encode()).decode() for key, text in plain.items()}
        data = item.get("data")
        item = {**item, "data": {**(data if isinstance(data, dict) else {}), **encoded}}
    return _stored(dict(item), (str(item.get("kind")),))


def _stored(node: Any, path: tuple[str, ...]) -> Any:
    if isinstance(node, list):
        return [_stored(item, path) for item in node]
    if not isinstance(node, dict):
        is_quantity = path[-2] in ("requests", "limits") and quantity(node) is not None
        return quantity(node) if is_quantity else node
    defaults = {**_DEFAULTS.get(path[-1:], {}), **_DEFAULTS.get(path[-2:], {})}
    if "image" in node:
        defaults["imagePullPolicy"] = _pull_policy(str(node["image"]))
    kept = {}
    for key, child in node.items():
        stored = _stored(child, (*path, key))
        is_unset = stored in (None, {}, []) or (stored == "" and not _keeps_empty(path[-1], key))
        if not is_unset and stored != defaults.get(key):
            kept[key] = stored
    return kept


def _keeps_empty(parent: str, key: str) -> bool:
    return parent in _MAY_BE_EMPTY or key == "storageClassName"


def _pull_policy(image: str) -> str:
    last_part = image.rpartition("/")[2]
    is_floating = ":" not in last_part or last_part.partition("@")[0].endswith(":latest")
    return "Always" if is_floating else "IfNotPresent"
