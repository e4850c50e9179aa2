"""Follow a `sourceRef` or `chartRef`. Where the repository allows one reading take it; where two, name both."""

from __future__ import annotations

import re
from collections import defaultdict
from functools import cached_property

from updatebot.documents.text import UNKNOWN, readable
from updatebot.errors import Unreadable
from updatebot.model import Skip
from updatebot.scan.files import Files
from updatebot.scan.manifests import Cluster, Resource, clusters

_FOLLOWED = ("HelmRepository", "OCIRepository", "HelmChart")


class References:
    def __init__(self, files: Files) -> None:
        self._files = files
        self._answers: dict[tuple[Cluster | None, str, str, str], list[Resource] | Skip | None] = {}
        self._indexes: dict[Cluster | None, dict[tuple[str, str], dict[str, list[Resource]]]] = {}

    def follow(self, cluster: Cluster, user: Resource, at: tuple[str, ...]) -> list[Resource] | Skip:
        """The objects that a reference can mean. They all name the same URL."""
        kind, name = user.string(*at, "kind") or "HelmRepository", user.string(*at, "name")
        namespace = user.string(*at, "namespace") or user.namespace
        if kind not in _FOLLOWED:
            return Skip(f"its chart comes from a {kind}, which has no chart versions")
        if not name:
            return Skip("it names no source; if it is a patch, its target is not here", uncertain=True)
        for scope in (cluster, None):
            key = (scope, kind, namespace, name)
            if key not in self._answers:
                self._answers[key] = self._answer(*key)
            if answer := self._answers[key]:
                return answer
        where = f" in the namespace {readable(namespace)}" if namespace else ""
        return Skip(f"no {kind} named {readable(name)!r}{where} is in this repository", uncertain=True)

    def _answer(self, cluster: Cluster | None, kind: str, namespace: str, name: str) -> list[Resource] | Skip | None:
        if cluster is None and (broken := self._broken_file_with(kind, name)):
            return Skip(f"its {kind} may be in {broken}, which cannot be read", uncertain=True)
        by_namespace = self._index(cluster).get((kind, name), {})
        fitting = by_namespace.get(namespace) if namespace or cluster else None
        if not fitting:
            # A namespace that is missing or a variable may turn out to be any.
            open_ended = not namespace or UNKNOWN in namespace
            fitting = [
                each
                for other, resources in by_namespace.items()
                if open_ended or not other or UNKNOWN in other
                for each in resources
            ]
        fitting = [each for each in fitting if not self._files.ignored(each.file)] or fitting
        readings = {_meaning(each): each for each in fitting}
        if len(readings) > 1:
            places = " and ".join(f"{each.file}:{each.step.line}" for each in list(readings.values())[:4])
            return Skip(f"its source is ambiguous: the {kind}s at {places} are all named {name!r}", uncertain=True)
        return list({id(each.document.get("spec")): each for each in fitting}.values()) or None

    def _index(self, cluster: Cluster | None) -> dict[tuple[str, str], dict[str, list[Resource]]]:
        if cluster not in self._indexes:
            index: dict[tuple[str, str], dict[str, list[Resource]]] = {}
            for each in (cluster,) if cluster else self._files.shared(clusters):
                for resource in each.resources:
                    if resource.kind in _FOLLOWED:
                        for name in {resource.name, *(name for _, name in resource.former)}:
                            index.setdefault((resource.kind, name), defaultdict(list))[resource.namespace].append(
                                resource
                            )
            self._indexes[cluster] = index
        return self._indexes[cluster]

    def _broken_file_with(self, kind: str, name: str) -> str | None:
        for path in sorted({problem.file for problem in self._files.problems} & self._files.tree.files.keys()):
            try:
                content = self._files.file(path).content
            except Unreadable:
                continue
            if name in content and re.search(rf"""^kind:\s*["']?{kind}\b""", content, re.M):
                return path
        return None

    def holds_manifests(self, repository: Resource) -> bool:
        return repository.name in self._kustomization_sources and "helm" not in repository.string(
            "spec", "layerSelector", "mediaType"
        )

    @cached_property
    def _kustomization_sources(self) -> set[str]:
        return {
            resource.string("spec", "sourceRef", "name")
            for cluster in self._files.shared(clusters)
            for resource in cluster.resources
            if resource.kind == "Kustomization" and resource.string("spec", "sourceRef", "kind") == "OCIRepository"
        }


def _meaning(source: Resource) -> tuple[str, ...]:
    if source.kind == "HelmChart":
        return source.string("spec", "chart"), source.string("spec", "sourceRef", "name")
    return (source.string("spec", "url").rstrip("/"),)
