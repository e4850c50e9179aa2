"""Follow Flux Kustomizations and ResourceSets from a cluster's entry objects to all that the cluster receives."""

from __future__ import annotations

from collections import deque
from functools import partial, reduce

from updatebot import limits
from updatebot.documents.nodes import Map, is_true, map_at, maps_at, str_at, text_at
from updatebot.documents.text import Text, unknown
from updatebot.errors import Unreadable
from updatebot.scan.files import Files, ancestors
from updatebot.scan.manifests.build import Builder
from updatebot.scan.manifests.paths import Paths
from updatebot.scan.manifests.resource import Applier, Cluster, Resource
from updatebot.scan.manifests.resourcesets import generated


class Reconciler:
    def __init__(self, files: Files, builder: Builder, paths: Paths, cluster: Cluster) -> None:
        self._files, self._builder, self._paths, self._cluster = files, builder, paths, cluster
        self.folders: set[str] = set()
        self._providers: dict[str, Resource] = {}

    def run(self, entries: list[Resource]) -> None:
        # What a Kustomization among the entries applies again, it applies with its patches and variables.
        own = (
            each
            for each in entries
            if each.kind == "Kustomization" and self._paths.target(each) in [*ancestors(each.file)]
        )
        if bootstrap := next(own, None):
            again = self._applied_by(bootstrap)
            origins = {id(each.origin) for each in again}
            entries = [*again, *(each for each in entries if id(each.origin) not in origins)]
        pending = deque([(entries, 0)])
        seen = {_identity(bootstrap)} if bootstrap else set()
        while pending:
            resources, depth = pending.popleft()
            for resource in resources:
                self._add(resource)
            for resource in resources:
                if resource.kind not in ("Kustomization", "ResourceSet"):
                    continue
                if (identity := _identity(resource)) in seen:
                    continue
                seen.add(identity)
                with self._files.reporting():
                    if depth >= limits.INCLUDE_DEPTH or len(self._cluster.resources) > limits.RESOURCES:
                        raise Unreadable(
                            *resource.step[:2], "this cluster's Kustomizations nest too deeply or make too many objects"
                        )
                    is_set = resource.kind == "ResourceSet"
                    made = list(generated(resource, self._providers)) if is_set else self._applied_by(resource)
                    pending.append((made, depth + 1))

    def _add(self, resource: Resource) -> None:
        self._cluster.add(resource)
        if resource.kind == "ResourceSetInputProvider":
            self._providers[resource.name] = resource

    def _applied_by(self, kustomization: Resource) -> list[Resource]:
        folder = self._paths.target(kustomization)
        if folder is None:
            return []
        self.folders.add(folder)
        spec = map_at(kustomization.get("spec"))
        settings: Map = {key: spec.get(key) for key in ("components", "patches", "namePrefix", "nameSuffix")}
        resources = self._builder.transform(
            settings | {"namespace": spec.get("targetNamespace")}, folder, self._builder.build(folder)
        )
        step = kustomization.origin.step(f"deployed by Kustomization {kustomization.name}")
        needs = tuple(depends_on(kustomization))
        applier = Applier(kustomization.namespace, kustomization.name, needs, "postBuild" in spec)
        variables = partial(self._variable, kustomization)
        return [
            resource._replace(chain=(*resource.chain, step, *kustomization.chain), variables=variables, applier=applier)
            for resource in resources
        ]

    def _variable(self, kustomization: Resource, name: str, depth: int) -> Text | None:
        """Inline variables win, then later sources over earlier ones."""
        values = [text_at(kustomization.get("spec", "postBuild", "substitute", name, depth=depth))]
        hidden = None
        for source in reversed(maps_at(kustomization.get("spec", "postBuild", "substituteFrom", depth=depth))):
            kind, source_name = str_at(source, "kind"), str_at(source, "name")
            found = self._cluster.config_map(kustomization.written_id[0], source_name) if kind == "ConfigMap" else None
            if found and "sops" not in found.document:
                value = text_at(found.get("data", name, depth=depth))
                values.append(value and value.through(found.origin.step(f"ConfigMap {source_name}")))
            elif found or kind != "ConfigMap" or not is_true(source, "optional"):
                hidden = unknown(f"the variable {name} from the {kind} {source_name} that we cannot read")
        given = [value for value in values if value]
        return reduce(Text.over, given) if given else hidden


def _identity(resource: Resource) -> tuple[object, ...]:
    return id(resource.origin), resource.namespace, resource.name, resource.string("spec", "path")


def depends_on(resource: Resource) -> list[str]:
    entries = maps_at(resource.get("spec", "dependsOn"))
    return [f"{str_at(entry, 'namespace') or resource.namespace}/{str_at(entry, 'name')}" for entry in entries]
