"""One Kubernetes object on its way to a cluster, and the cluster that it ends in."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from updatebot.documents.nodes import Map, Node, list_at, map_at, map_scalars, node_at, str_at, text_at
from updatebot.documents.text import Text, readable
from updatebot.model import Step, Use
from updatebot.scan.finds import Source
from updatebot.scan.manifests.variables import Lookup, substitute
from updatebot.versions import Reading

HELM_CHARTS_ENTRY = "helmCharts entry"  # No real kind: it lets such an entry travel through overlays.

# The kinds that bear on a chart's version or values, by API group.
_KINDS = {
    "helm.toolkit.fluxcd.io": {"HelmRelease"},
    "helm.fluxcd.io": {"HelmRelease"},
    "source.toolkit.fluxcd.io": {"HelmRepository", "HelmChart", "OCIRepository", "GitRepository"},
    "kustomize.toolkit.fluxcd.io": {"Kustomization"},
    "source.extensions.fluxcd.io": {"ArtifactGenerator"},
    "fluxcd.controlplane.io": {"ResourceSet", "ResourceSetInputProvider", "FluxInstance"},
    "argoproj.io": {"Application", "ApplicationSet"},
    "v1": {"ConfigMap"},
}
KIND_PATTERN = re.compile(rf"""kind["']?\s*:\s*(?:[&!]\S+\s+)*["']?({"|".join(set().union(*_KINDS.values()))})\b""")
_OPT_OUT = "kustomize.toolkit.fluxcd.io/substitute"


class Applier(NamedTuple):
    """The Flux Kustomization that applies an object. `needs` has those that it waits for, as NAMESPACE/NAME."""

    namespace: str
    name: str
    needs: tuple[str, ...]
    substitutes: bool


class Overlay(NamedTuple):
    """A kustomization in `folder` that builds on `base` or, with only a name, one input of a ResourceSet."""

    name: str
    folder: str = ""
    base: str = ""


class Resource(NamedTuple):
    kind: str
    document: Map
    origin: Text
    chain: tuple[Step, ...] = ()
    former: tuple[tuple[str, str], ...] = ()  # Earlier namespaces and names, by which patches still find it.
    overlays: tuple[Overlay, ...] = ()  # From the innermost out.
    variables: Lookup = lambda name, depth: None
    applier: Applier | None = None
    templated: bool = False
    environment: str = ""  # Where its cluster has no name, or is really several.

    def get(self, *path: str, depth: int = 0) -> Node:
        """A part of the object with Flux's variables filled in."""
        node = node_at(self.document, *path)
        if node is None or (isinstance(node, Text) and "${" not in node.value):
            return node
        metadata = self.document.get("metadata")
        if "disabled" in (str_at(metadata, "labels", _OPT_OUT), str_at(metadata, "annotations", _OPT_OUT)):
            return node
        return map_scalars(node, lambda text: substitute(text, self.variables, depth))

    def as_applied(self, *path: str) -> Node:
        """Like `get`, for values: a `${VAR}` there is literal text where Flux is known to substitute nothing."""
        literal = self.applier is not None and not self.applier.substitutes
        return node_at(self.document, *path) if literal else self.get(*path)

    def text(self, *path: str) -> Text | None:
        return text_at(self.get(*path))

    def string(self, *path: str) -> str:
        return str_at(self.get(*path))

    @property
    def name(self) -> str:
        return self.string("metadata", "name")

    @property
    def namespace(self) -> str:
        return self.string("metadata", "namespace")

    @property
    def written_id(self) -> tuple[str, str]:
        """Namespace and name as kustomize sees them, before any variable is filled in."""
        return str_at(self.document, "metadata", "namespace"), str_at(self.document, "metadata", "name")

    @property
    def file(self) -> str:
        return self.origin.runs[0].file.path if self.origin.runs else ""

    @property
    def step(self) -> Step:
        return self.origin.step(f"{self.kind} {readable(self.name)}")

    def with_metadata(self, key: str, value: Node) -> Resource:
        metadata = {**map_at(self.document, "metadata"), key: value}
        former = self.former if self.written_id in self.former else (*self.former, self.written_id)
        return self._replace(document={**self.document, "metadata": metadata}, former=former)

    def through(self, *steps: Step) -> Resource:
        return self._replace(chain=(*self.chain, *steps))

    def use(
        self, kind: str, cluster: Cluster, source: Source, reading: Reading, steps: tuple[Step, ...] = (), **fields: Any
    ) -> Use:
        """A use with all that this object's way to the cluster tells."""
        if applier := self.applier:
            scope = f"{cluster.name} Kustomization"
            fields["provides"] = (*fields.get("provides", ()), f"{scope} {applier.namespace}/{applier.name}")
            fields["needs"] = (*fields.get("needs", ()), *(f"{scope} {name}" for name in applier.needs))
            fields["reconcile"] = (("kustomization", applier.namespace, applier.name), *fields.get("reconcile", ()))
        fields.setdefault("environment", self.environment or cluster.name)
        aliases = (fields.pop("alias", "") or cluster.alias, *(overlay.name for overlay in self.overlays))
        return Use(
            kind,
            source.chart,
            source.location,
            reading,
            aliases=tuple(filter(None, aliases)),
            chain=(self.step, *self.chain, *steps),
            skip=source.skip,
            **fields,
        )


def resources_in(document: Node) -> Iterator[Resource]:
    if not isinstance(document, dict) or not (kind := text_at(document, "kind")):
        return
    if kind.value.endswith("List"):
        for item in list_at(document, "items"):
            yield from resources_in(item)
    elif kind.value in _KINDS.get(str_at(document, "apiVersion").partition("/")[0], ()):
        yield Resource(kind.value, document, kind)


@dataclass(eq=False)
class Cluster:
    """Objects that are applied together: a cluster, an overlay, or a folder that nothing refers to."""

    name: str = ""
    resources: list[Resource] = field(default_factory=list)
    dormant: bool = False
    folder: str = ""  # What it is named for, if that is a folder.
    alias: str = ""
    bootstrapped: bool = False  # Flux starts from `folder`.
    config_maps: dict[str, list[Resource]] = field(default_factory=dict)
    elsewhere: Callable[[str], list[Resource]] = lambda name: []  # ConfigMaps that no cluster is known to receive.

    def add(self, resource: Resource) -> None:
        self.resources.append(resource)
        if resource.kind == "ConfigMap":
            for _, name in {resource.written_id, *resource.former}:
                self.config_maps.setdefault(name, []).append(resource)

    def config_map(self, namespace: str, name: str) -> Resource | None:
        """The ConfigMap of that name, if the repository allows only one reading."""
        named = self.config_maps.get(name) or self.elsewhere(name)
        fitting = [each for each in named if each.written_id[0] == namespace] or [
            each for each in named if not namespace or not each.written_id[0] or "${" in each.written_id[0]
        ]
        return fitting[0] if len({id(each.document.get("data")) for each in fitting}) == 1 else None
