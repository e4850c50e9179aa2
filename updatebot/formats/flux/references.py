"""Follow a `sourceRef` or `chartRef`. Where the repository allows one reading take it; where two, name both."""

from __future__ import annotations

import json
import re
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from updatebot.kubernetes.kinds import FLUX_KUSTOMIZATION, GIT_REPOSITORY, Kind, Role
from updatebot.kubernetes.resource import Cluster, Resource
from updatebot.model.skips import SEE_SOURCES, CannotTell, NotOurs, Skip
from updatebot.support.errors import Unreadable
from updatebot.text.files import Files
from updatebot.text.nodes import to_strings
from updatebot.text.traced import UNKNOWN, readable

HELM_REPOSITORY = Kind("source.toolkit.fluxcd.io", "HelmRepository", Role.SUPPORT)
HELM_CHART = Kind("source.toolkit.fluxcd.io", "HelmChart", Role.VERSION)
OCI_REPOSITORY = Kind("source.toolkit.fluxcd.io", "OCIRepository", Role.VERSION, application_paths=("/metadata/name",))

_FOLLOWED = {kind.name for kind in (HELM_REPOSITORY, OCI_REPOSITORY, HELM_CHART)}
_MAX_NAMED = 4

_ByNamespace = dict[str, list[Resource]]
_ByKindAndName = dict[tuple[str, str], _ByNamespace]


class _Reference(NamedTuple):
    kind: str
    namespace: str
    name: str


class References:
    """Where a cluster is None, all clusters are searched."""

    def __init__(self, files: Files, clusters: Sequence[Cluster]) -> None:
        self._files = files
        self._clusters = clusters
        self._answers: dict[tuple[Cluster | None, _Reference], list[Resource] | Skip | None] = {}
        self._indexes: dict[Cluster | None, _ByKindAndName] = {}

    def follow(self, cluster: Cluster, user: Resource, at: tuple[str, ...]) -> list[Resource] | Skip:
        """The objects that a reference can mean. They all name the same URL."""
        kind, namespace, name = reference = _reference_at(user, at)
        if kind not in _FOLLOWED:
            return Skip.of(NotOurs.SOURCE_WITHOUT_VERSIONS, kind=kind)
        if not name:
            return Skip(CannotTell.NO_SOURCE)
        for scope in (cluster, None):
            if (scope, reference) not in self._answers:
                self._answers[scope, reference] = self._answer(scope, reference)
            if answer := self._answers[scope, reference]:
                return answer
        hint = SEE_SOURCES if kind == HELM_REPOSITORY.name else ""
        if not namespace:
            return Skip.of(CannotTell.NO_SUCH_SOURCE, kind=kind, name=readable(name), hint=hint)
        return Skip.of(
            CannotTell.NO_SUCH_SOURCE_IN_NAMESPACE,
            kind=kind,
            name=readable(name),
            namespace=readable(namespace),
            hint=hint,
        )

    def git_revision(self, cluster: Cluster, user: Resource, at: tuple[str, ...]) -> str:
        """What the GitRepository that it names is set to. Empty if that is not here."""
        reference = _reference_at(user, at)
        fitting = self._fitting(cluster, reference) or self._fitting(None, reference)
        settings = ([each.string("spec", "url"), to_strings(each.get("spec", "ref"))] for each in fitting)
        return " ".join(sorted({json.dumps(each, sort_keys=True) for each in settings}))

    def _answer(self, cluster: Cluster | None, reference: _Reference) -> list[Resource] | Skip | None:
        if cluster is None and (broken := self._broken_file_with(reference.kind, reference.name)):
            return Skip.of(CannotTell.SOURCE_MAY_BE_UNREADABLE, kind=reference.kind, file=broken)
        fitting = self._fitting(cluster, reference)
        fitting = [each for each in fitting if not self._files.ignored(each.file)] or fitting
        fitting = [each for each in fitting if id(each) not in self._dormant] or fitting
        readings = list({_meaning(each): each for each in fitting}.values())
        if len(readings) > 1:
            places = " and ".join(f"{each.file}:{each.origin.where().line}" for each in readings[:_MAX_NAMED])
            return Skip.of(CannotTell.AMBIGUOUS_SOURCE, kind=reference.kind, places=places, name=reference.name)
        one_for_each_spec = {id(each.document.get("spec")): each for each in fitting}
        return list(one_for_each_spec.values()) or None

    def _fitting(self, cluster: Cluster | None, reference: _Reference) -> list[Resource]:
        by_namespace = self._index(cluster).get((reference.kind, reference.name), {})
        if (reference.namespace or cluster) and reference.namespace in by_namespace:
            return by_namespace[reference.namespace]
        return [
            resource
            for namespace, resources in by_namespace.items()
            if _may_be_any(reference.namespace) or _may_be_any(namespace)
            for resource in resources
        ]

    def _index(self, cluster: Cluster | None) -> _ByKindAndName:
        if cluster not in self._indexes:
            self._indexes[cluster] = _indexed([cluster] if cluster else self._clusters)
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
        if repository.name not in self._kustomization_sources:
            return False
        return "helm" not in repository.string("spec", "layerSelector", "mediaType")

    @cached_property
    def _dormant(self) -> set[int]:
        return {id(resource) for cluster in self._clusters if cluster.dormant for resource in cluster.resources}

    @cached_property
    def _kustomization_sources(self) -> set[str]:
        return {
            resource.string("spec", "sourceRef", "name")
            for cluster in self._clusters
            for resource in cluster.resources
            if resource.kind is FLUX_KUSTOMIZATION
            and resource.string("spec", "sourceRef", "kind") == OCI_REPOSITORY.name
        }


def _reference_at(user: Resource, at: tuple[str, ...]) -> _Reference:
    kind = user.string(*at, "kind") or HELM_REPOSITORY.name
    return _Reference(kind, user.string(*at, "namespace") or user.namespace, user.string(*at, "name"))


def _indexed(clusters: Sequence[Cluster]) -> _ByKindAndName:
    index: _ByKindAndName = defaultdict(dict)
    for cluster in clusters:
        for resource in cluster.resources:
            if resource.kind not in (HELM_REPOSITORY, OCI_REPOSITORY, HELM_CHART, GIT_REPOSITORY):
                continue
            for name in {resource.name, *(former.name for former in resource.former)}:
                index[resource.kind.name, name].setdefault(resource.namespace, []).append(resource)
    return index


def _may_be_any(namespace: str) -> bool:
    """A namespace that is missing or a variable may turn out to be any."""
    return not namespace or UNKNOWN in namespace


def _meaning(resource: Resource) -> tuple[str, ...]:
    if resource.kind is HELM_CHART:
        return resource.string("spec", "chart"), resource.string("spec", "sourceRef", "name")
    return (resource.string("spec", "url").rstrip("/"),)
