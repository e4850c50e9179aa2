"""Find where each cluster starts, and then account for every object that no cluster reaches."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

from updatebot.scan.files import Files, ancestors, folder_of
from updatebot.scan.manifests.build import Builder
from updatebot.scan.manifests.naming import name_environments
from updatebot.scan.manifests.paths import Paths
from updatebot.scan.manifests.reading import manifests, templated_clusters
from updatebot.scan.manifests.reconcile import Reconciler
from updatebot.scan.manifests.resource import Cluster, Resource

_CLUSTER_FOLDER = re.compile(r"(?:^|.*/)(?:clusters|envs|environments)/(?=[^/])")


def clusters(files: Files) -> list[Cluster]:
    found = [*_Survey(files).clusters(), *templated_clusters(files)]
    name_environments(found)
    return found


class _Survey:
    def __init__(self, files: Files) -> None:
        self._files, self._manifests = files, manifests(files)
        self._builder = Builder(files, self._manifests)
        self._written = [resource for resources in self._manifests.values() for resource in resources]
        self._paths = Paths(files, self._written)
        self._applied: set[str] = set()
        self._config_maps: dict[str, list[Resource]] = defaultdict(list)
        for resource in self._written:
            if resource.kind == "ConfigMap":
                self._config_maps[resource.written_id[1]].append(resource)

    def clusters(self) -> Iterator[Cluster]:
        builder = self._builder
        bootstraps, targets = self._flux_targets()
        for folder in sorted(bootstraps):
            yield self._cluster([folder], folder, bootstrapped=True)

        entries = self._entries(targets)
        for folder, paths in self._by_cluster(entries):
            yield self._cluster(paths, folder)
        # A path with a variable in it may have led a cluster to what looked unreferenced.
        yield from self._unreferenced(path for path in entries if path not in self._applied)

        for candidates in (sorted(builder.kustomizations, key=builder.is_component), list(self._manifests)):
            yield from self._unreferenced(path for path in candidates if path not in builder.reached)
        yield Cluster(resources=[each for patch in builder.unmatched_patches() for each in patch.orphans()])

    def _flux_targets(self) -> tuple[set[str], set[str]]:
        """The folders that Flux is bootstrapped from, and those that a Kustomization outside them applies."""
        bootstraps, targets = set(), set()
        for resource in self._written:
            folder = self._paths.target(resource) if resource.kind in ("Kustomization", "FluxInstance") else None
            if folder is None:
                continue
            inside = folder in ancestors(resource.file)
            if resource.kind == "FluxInstance" or (inside and resource.name == "flux-system"):
                bootstraps.add(folder)
            elif not inside:
                targets.add(folder)
        return bootstraps, targets

    def _entries(self, targets: set[str]) -> list[str]:
        """The kustomizations and manifests that nothing refers to."""
        builder = self._builder
        referenced = targets | {path for folder in builder.kustomizations for path in builder.references(folder)}
        taken_whole = targets - builder.kustomizations.keys()

        def is_entry(path: str) -> bool:
            return path not in builder.reached and path not in referenced and taken_whole.isdisjoint(ancestors(path))

        folders = [
            folder for folder in sorted(builder.kustomizations) if is_entry(folder) and not builder.is_component(folder)
        ]
        # A manifest beside a kustomization is a patch or left out. It gets its turn last, if nothing has used it.
        loose = [
            path
            for path in self._manifests
            if is_entry(path) and builder.kustomizations.keys().isdisjoint(ancestors(path))
        ]
        return [*folders, *loose]

    def _by_cluster(self, entries: list[str]) -> Iterator[tuple[str, list[str]]]:
        """Group the entries of clusters that are bootstrapped from outside the repository."""
        groups = defaultdict(list)
        for path in entries:
            folder = self._folder(path)
            match = _CLUSTER_FOLDER.match(folder)
            groups[match[0] + folder[match.end() :].partition("/")[0] if match else folder].append(path)
        pending = sorted(groups.items(), reverse=True)
        while pending:
            folder, paths = pending.pop()
            ids = [
                each.written_id for path in paths for each in self._builder.build(path) if each.kind == "Kustomization"
            ]
            if len(set(ids)) < len(ids) and all(self._folder(path) != folder for path in paths):
                # One cluster has no two Kustomizations of one name, so these are several.
                parts = defaultdict(list)
                for path in paths:
                    parts[f"{folder}/{path[len(folder) + 1 :].partition('/')[0]}"].append(path)
                pending += sorted(parts.items(), reverse=True)
            elif (ids or _CLUSTER_FOLDER.match(folder)) and self._applied.isdisjoint(paths):
                yield folder, paths

    def _unreferenced(self, paths: Iterable[str]) -> Iterator[Cluster]:
        """A kustomization stands alone; loose files stand with those in their folder."""
        loose = defaultdict(list)
        for path in paths:
            if path in self._builder.kustomizations:
                yield self._cluster([path])
            else:
                loose[folder_of(path)].append(path)
        for siblings in loose.values():
            yield self._cluster(siblings)

    def _cluster(self, paths: list[str], folder: str = "", bootstrapped: bool = False) -> Cluster:
        cluster = Cluster(
            folder=folder,
            alias=_alias(folder),
            bootstrapped=bootstrapped,
            elsewhere=lambda name: self._config_maps.get(name, []),
        )
        reconciler = Reconciler(self._files, self._builder, self._paths, cluster)
        reconciler.run([resource for path in paths for resource in self._builder.build(path)])
        self._applied |= {*paths, *reconciler.folders}
        if not folder and (start := next(filter(None, map(self._bootstrapped_by, cluster.resources)), None)):
            cluster.folder, cluster.bootstrapped = start, True
        return cluster

    def _bootstrapped_by(self, resource: Resource) -> str | None:
        """The Kustomization that Flux starts from may be written elsewhere, and included by the folder it applies."""
        is_own = resource.kind == "Kustomization" and resource.name == "flux-system"
        folder = self._paths.target(resource) if is_own else None
        return (
            folder if folder and any(each.origin is resource.origin for each in self._builder.build(folder)) else None
        )

    def _folder(self, path: str) -> str:
        return folder_of(path) if path in self._manifests else path


def _alias(folder: str) -> str:
    """Policies know clusters by this too, so it must never change."""
    match = _CLUSTER_FOLDER.match(folder)
    return (folder[match.end() :] if match else folder.rpartition("/")[2]).removesuffix("/flux-system")
