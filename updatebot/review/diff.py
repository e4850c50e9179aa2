"""Compare two renderings: the diff that a reviewer wants to read, and the changes that a cluster will refuse."""

from __future__ import annotations

import difflib
import re
from collections.abc import Iterator
from typing import Any

import yaml

from updatebot.markdown import code
from updatebot.review.chart import value_at
from updatebot.review.findings import Remark
from updatebot.review.metadata import change_remarks
from updatebot.review.render import Objects

_RANDOM = "(differs with every render)"
_NOISE = re.compile(r"(?i)^(helm\.sh/chart|chart|app\.kubernetes\.io/version)$|checksum|[-/.]hash$")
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
_MAX_LINES = 5000  # Per object. difflib is quadratic at worst.


def stable(first: Any, second: Any) -> Any:
    """`first`, less what differs in a second rendering of the same version."""
    if isinstance(first, dict) and isinstance(second, dict):
        return {key: stable(value, second[key]) for key, value in first.items() if key in second}
    if isinstance(first, list) and isinstance(second, list) and len(first) == len(second):
        return [stable(*pair) for pair in zip(first, second, strict=True)]
    if isinstance(first, str) and isinstance(second, str) and first.count("\n") == second.count("\n") > 0:
        return "\n".join(stable(first.split("\n"), second.split("\n")))
    return first if first == second else _RANDOM


def object_remarks(old: Objects, new: Objects) -> Iterator[Remark]:
    for key, before in old.items():
        kind, name = key[0], code(_title(key))
        # A hook is made anew on every upgrade, and CRDs have their own check.
        if value_at(before, ["metadata", "annotations", "helm.sh/hook"]) or kind == "CustomResourceDefinition":
            continue
        if key not in new:
            yield Remark("breaks" if kind in _HOLDS_DATA else "look", f"{name} is removed.")
            continue
        sealed = ("data", "stringData", "binaryData") if before.get("immutable") is True else ()
        for path in (*_IMMUTABLE.get(kind, ()), *sealed):
            was, now = (value_at(each, path.split(".")) or _IMPLIED.get(path) for each in (before, new[key]))
            if was != now:
                yield Remark(
                    "breaks", f"{name} changes {code(path)}, which is immutable: the upgrade fails until it is deleted."
                )
    yield from change_remarks("image", _images(old), _images(new))


def _images(objects: Objects) -> dict[str, str]:
    tags: dict[str, set[str]] = {}
    pending: list[Any] = [each for key, each in objects.items() if key[0] not in ("CustomResourceDefinition", "Secret")]
    while pending:
        node = pending.pop()
        if isinstance(node, dict) and isinstance(image := node.get("image"), str):
            match = re.fullmatch(r"(.*?)(?::([^/:@]+))?(@.*)?", image, re.S)
            assert match
            tags.setdefault(match[1], set()).add((match[2] or "") + (match[3] or "")[:20] or "latest")
        pending += node.values() if isinstance(node, dict) else node if isinstance(node, list) else ()
    return {name: ", ".join(sorted(found)) for name, found in tags.items()}


def differ(old: Objects, new: Objects) -> bool:
    """Whether `unified` has anything to show."""
    return next(_changed(old, new), None) is not None


def _changed(old: Objects, new: Objects) -> Iterator[tuple[tuple[str, str, str], Any, Any]]:
    for key in sorted(old.keys() | new.keys()):
        before, after = _quiet(old.get(key)), _quiet(new.get(key))
        if before != after:
            yield key, before, after


def unified(old: Objects, new: Objects) -> str:
    parts = []
    for key, before, after in _changed(old, new):
        if key[0] == "Secret":
            before, after = _masked(before, None), _masked(after, before)
        was, now = _dump(before), _dump(after)
        too_long = max(len(was), len(now)) > _MAX_LINES
        hunks = ["@@ too large to compare @@"] if too_long else list(difflib.unified_diff(was, now, lineterm=""))[2:]
        title = _title(key)
        parts += [f"--- {title if before else '/dev/null'}", f"+++ {title if after else '/dev/null'}", *hunks]
    return "\n".join(parts)


def _title(key: tuple[str, str, str]) -> str:
    return "/".join(filter(None, key))


def _quiet(node: Any, parent: str = "") -> Any:
    if isinstance(node, list):
        return [_quiet(item) for item in node]
    if not isinstance(node, dict):
        return node
    noisy = parent in ("labels", "annotations")
    quiet = {key: _quiet(value, key) for key, value in node.items() if not (noisy and _NOISE.search(key))}
    return {key: value for key, value in quiet.items() if value or key not in ("labels", "annotations")}


def _masked(secret: Any, earlier: Any) -> Any:
    """Only which keys there are, and which of them change."""
    if not secret:
        return secret
    masked = dict(secret)
    for part in {"data", "stringData"} & secret.keys():
        entries = secret[part] if isinstance(secret[part], dict) else {}
        masked[part] = {
            key: "(masked)" if value_at(earlier, [part, key]) in (None, value) else "(masked, changed)"
            for key, value in entries.items()
        }
    return masked


class _Dumper(yaml.CSafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True


_Dumper.add_representer(
    str, lambda dumper, text: dumper.represent_scalar("tag:yaml.org,2002:str", text, "|" if "\n" in text else None)
)


def _dump(data: Any) -> list[str]:
    return yaml.dump(data, Dumper=_Dumper, allow_unicode=True, width=1_000_000).splitlines() if data else []
