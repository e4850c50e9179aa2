"""The commands that make Flux apply a merge at once."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence

from updatebot.model.changes import Rewrite
from updatebot.model.installations import FluxObject

_OBJECT_NAME = re.compile(r"[a-z0-9][a-z0-9.-]*")


def reconcile_script(rewrites: Sequence[Rewrite]) -> str:
    """Clusters that need the same commands share them. Empty if Flux applies none of it."""
    by_cluster: dict[str, dict[FluxObject, None]] = defaultdict(dict)
    for use in (use for rewrite in rewrites for use in rewrite.pin.uses):
        if not use.dormant and use.installation.applied_by:
            by_cluster[use.environment] |= dict.fromkeys(use.installation.applied_by)
    clusters_by_script: dict[str, list[str]] = defaultdict(list)
    for cluster, objects in by_cluster.items():
        if script := _script(objects):
            clusters_by_script[script].append(re.sub(r"[^\w./-]", "", cluster))
    lines = []
    for script, clusters in clusters_by_script.items():
        if any(clusters):
            lines.append(f"# {', '.join(clusters)}")
        lines.append(script)
    return "\n".join(lines)


def _script(objects: Iterable[FluxObject]) -> str:
    """It gets pasted into a shell, so only what can be the name of a Kubernetes object gets in."""
    lines = []
    for each in sorted(objects, key=lambda each: each.kind != "kustomization"):
        if _OBJECT_NAME.fullmatch(each.name):
            is_elsewhere = _OBJECT_NAME.fullmatch(each.namespace) and each.namespace != "flux-system"
            namespace = f" -n {each.namespace}" if is_elsewhere else ""
            lines.append(f"flux reconcile {each.kind} {each.name} --with-source{namespace}")
    return "\n".join(lines)
