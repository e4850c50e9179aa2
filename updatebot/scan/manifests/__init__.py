"""Kubernetes objects as each cluster receives them, after kustomize, Flux and the Flux Operator have had their turn."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator

from updatebot.scan.files import Files
from updatebot.scan.finds import Find, dormant
from updatebot.scan.manifests.clusters import clusters
from updatebot.scan.manifests.resource import HELM_CHARTS_ENTRY, Cluster, Resource

__all__ = ["HELM_CHARTS_ENTRY", "Cluster", "Resource", "clusters", "each_resource"]


def each_resource(
    files: Files, kinds: Collection[str], finds: Callable[[Cluster, Resource], Iterable[Find]]
) -> Iterator[Find]:
    for cluster in files.shared(clusters):
        for resource in cluster.resources:
            if resource.kind in kinds:
                yield from map(dormant, finds(cluster, resource)) if cluster.dormant else finds(cluster, resource)
