"""What the formats share that are Kubernetes objects."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import replace

from updatebot.formats.finds import Find, dormant, use_for
from updatebot.helm.layers import Layers
from updatebot.kubernetes.kinds import Kind
from updatebot.kubernetes.resource import Cluster, Resource
from updatebot.model.installations import FluxObject, Installation
from updatebot.model.packages import ChartRef
from updatebot.model.pins import EMBEDDED, Use
from updatebot.model.places import Step


def each_resource(
    clusters: Sequence[Cluster], kinds: Collection[Kind], finds: Callable[[Cluster, Resource], Iterable[Find]]
) -> Iterator[Find]:
    """The finds in each object of these kinds."""
    for cluster in clusters:
        for resource in cluster.resources:
            if resource.kind in kinds:
                found = finds(cluster, resource)
                if cluster.dormant:
                    found = map(dormant, found)
                yield from found


def use_in(
    cluster: Cluster,
    resource: Resource,
    kind: str,
    chart: ChartRef,
    installation: Installation,
    steps: Iterable[Step] = (),
) -> Use:
    """Like `use_for`, with all that the object's way to the cluster tells. `steps` lead on from the object."""
    kind = f"{EMBEDDED}/{kind}" if resource.is_embedded else kind
    return use_for(kind, chart, _placed(cluster, resource, installation), (resource.step, *resource.chain, *steps))


def add_gaps_of(resource: Resource, layers: Layers, noun: str) -> None:
    """What we do not know of the template that made an object. `noun` is what its tool calls that."""
    layers.inherit(resource.gaps)
    if resource.templated:
        layers.gap(f"whatever overrides the values of the template that makes this {noun}")


def _placed(cluster: Cluster, resource: Resource, installation: Installation) -> Installation:
    """An environment or an alias that it has already wins over the cluster's."""
    aliases = list(installation.aliases) or [cluster.alias]
    aliases += [overlay.name for overlay in resource.overlays]
    environment = installation.environment or resource.environment or cluster.name
    installation = replace(installation, environment=environment, aliases=tuple(filter(None, aliases)))
    applier = resource.applier
    if not applier:
        return installation
    scope = f"{cluster.name} Kustomization"
    return replace(
        installation,
        provides=(*installation.provides, f"{scope} {applier.namespace}/{applier.name}"),
        needs=(*installation.needs, *(f"{scope} {name}" for name in applier.needs)),
        applied_by=(FluxObject("kustomization", applier.namespace, applier.name), *installation.applied_by),
    )
