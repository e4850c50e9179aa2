"""Find where each cluster starts, and then account for every object that no cluster reaches."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

from updatebot.kubernetes.kinds import CONFIG_MAP, FLUX_INSTANCE, FLUX_KUSTOMIZATION, Kinds
from updatebot.kubernetes.kustomize import Kustomizer
from updatebot.kubernetes.naming import name_environments
from updatebot.kubernetes.paths import FluxPaths
from updatebot.kubernetes.reading import manifests
from updatebot.kubernetes.reconcile import Reconciler
from updatebot.kubernetes.resource import Cluster, Resource
from updatebot.text.files import Files, ancestors, folder_of, name_of

_CLUSTER_FOLDER = re.compile(r"(?:^|.*/)(?:clusters|envs|environments)/(?=[^/])")


def clusters_in(files: Files, kinds: Kinds) -> list[Cluster]:
    """Not what the repository's own charts render."""
    found = list(_ClusterSearch(files, kinds).clusters())
    name_environments(found)
    return found


class _ClusterSearch:
    def __init__(self, files: Files, kinds: Kinds) -> None:
        self._files = files
        self._kinds = kinds
        self._manifests = manifests(files, kinds)
        self._kustomizer = Kustomizer(files, kinds, self._manifests)
        self._written = [resource for resources in self._manifests.values() for resource in resources]
        self._paths = FluxPaths(files, self._written)
        self._applied: set[str] = set()
        self._config_maps: dict[str, list[Resource]] = defaultdict(list)
        for resource in self._written:
            if resource.kind is CONFIG_MAP:
                self._config_maps[resource.written_id.name].append(resource)

    def clusters(self) -> Iterator[Cluster]:
        kustomizer = self._kustomizer
        bootstraps, targets = self._flux_targets()
        for folder in sorted(bootstraps):
            yield self._cluster([folder], folder, bootstrapped=True)

        entries = self._entries(targets)
        for folder, paths in self._by_cluster(entries):
            yield self._cluster(paths, folder)
        yield from self._unreferenced(path for path in self._started_from_outside() if path not in kustomizer.reached)
        # A path with a variable in it may have led a cluster to what looked unreferenced.
        yield from self._unreferenced(path for path in entries if path not in self._applied)

        for candidates in (sorted(kustomizer.kustomizations, key=kustomizer.is_component), list(self._manifests)):
            yield from self._unreferenced(path for path in candidates if path not in kustomizer.reached)
        orphans = [each for patch in kustomizer.unmatched_patches() for each in patch.orphans(self._kinds)]
        in_patches = (each for path in sorted(kustomizer.patch_files) for each in self._manifests.get(path, ()))
        yield Cluster(resources=[*orphans, *(each for each in in_patches if each.is_embedded)])

    def _started_from_outside(self) -> list[str]:
        """The kustomizations that a `flux-system` Kustomization names, which may itself be only a patch in them."""
        starts = (each for each in self._written if each.kind is FLUX_KUSTOMIZATION and each.name == "flux-system")
        return sorted(self._kustomizer.kustomizations.keys() & set(map(self._paths.target, starts)))

    def _flux_targets(self) -> tuple[set[str], set[str]]:
        """The folders that Flux is bootstrapped from, and those that a Kustomization outside them applies."""
        bootstraps = set()
        targets = set()
        for resource in self._written:
            if resource.kind not in (FLUX_KUSTOMIZATION, FLUX_INSTANCE):
                continue
            folder = self._paths.target(resource)
            if folder is None:
                continue
            inside = folder in ancestors(resource.file)
            if resource.kind is FLUX_INSTANCE or (inside and resource.name == "flux-system"):
                bootstraps.add(folder)
            elif not inside:
                targets.add(folder)
        return bootstraps, targets

    def _entries(self, targets: set[str]) -> list[str]:
        """The kustomizations and manifests that nothing refers to."""
        kustomizer = self._kustomizer
        referenced = targets | {path for folder in kustomizer.kustomizations for path in kustomizer.references(folder)}
        taken_whole = targets - kustomizer.kustomizations.keys()

        def is_entry(path: str) -> bool:
            return path not in kustomizer.reached and path not in referenced and taken_whole.isdisjoint(ancestors(path))

        folders = [
            folder
            for folder in sorted(kustomizer.kustomizations)
            if is_entry(folder) and not kustomizer.is_component(folder)
        ]
        # A manifest beside a kustomization is a patch or left out. It gets its turn last, if nothing has used it.
        loose = [
            path
            for path in self._manifests
            if is_entry(path) and kustomizer.kustomizations.keys().isdisjoint(ancestors(path))
        ]
        return [*folders, *loose]

    def _by_cluster(self, entries: list[str]) -> Iterator[tuple[str, list[str]]]:
        """Group the entries of clusters that are bootstrapped from outside the repository."""
        groups = defaultdict(list)
        for path in entries:
            groups[_cluster_folder(self._folder(path))].append(path)
        pending = sorted(groups.items(), reverse=True)
        while pending:
            folder, paths = pending.pop()
            built = (resource for path in paths for resource in self._kustomizer.build(path))
            ids = [resource.written_id for resource in built if resource.kind is FLUX_KUSTOMIZATION]
            if len(set(ids)) < len(ids) and all(self._folder(path) != folder for path in paths):
                # One cluster has no two Kustomizations of one name, so these are several.
                parts = defaultdict(list)
                for path in paths:
                    subfolder, _, _ = path[len(folder) + 1 :].partition("/")
                    parts[f"{folder}/{subfolder}"].append(path)
                pending += sorted(parts.items(), reverse=True)
            elif (ids or _CLUSTER_FOLDER.match(folder)) and self._applied.isdisjoint(paths):
                yield folder, paths

    def _unreferenced(self, paths: Iterable[str]) -> Iterator[Cluster]:
        """A kustomization stands alone; loose files stand with those in their folder."""
        loose = defaultdict(list)
        for path in paths:
            if path in self._kustomizer.kustomizations:
                yield self._cluster([path])
            else:
                loose[folder_of(path)].append(path)
        for siblings in loose.values():
            yield self._cluster(siblings)

    def _cluster(self, paths: list[str], folder: str = "", *, bootstrapped: bool = False) -> Cluster:
        cluster = Cluster(
            folder=folder,
            alias=_alias(folder),
            bootstrapped=bootstrapped,
            elsewhere=lambda name: self._config_maps.get(name, []),
        )
        reconciler = Reconciler(self._files, self._kustomizer, self._paths, self._kinds, cluster)
        reconciler.run([resource for path in paths for resource in self._kustomizer.build(path)])
        self._applied |= {*paths, *reconciler.folders}
        if folder:
            return cluster
        for resource in cluster.resources:
            if start := self._bootstrapped_by(resource):
                cluster.folder = start
                cluster.bootstrapped = True
                break
        return cluster

    def _bootstrapped_by(self, resource: Resource) -> str | None:
        """The Kustomization that Flux starts from may be written elsewhere, and included by the folder it applies."""
        if resource.kind is not FLUX_KUSTOMIZATION or resource.name != "flux-system":
            return None
        folder = self._paths.target(resource)
        if folder and any(each.origin is resource.origin for each in self._kustomizer.build(folder)):
            return folder
        return None

    def _folder(self, path: str) -> str:
        return folder_of(path) if path in self._manifests else path


def _cluster_folder(folder: str) -> str:
    """`clusters/prod` for `clusters/prod/apps`."""
    match = _CLUSTER_FOLDER.match(folder)
    if not match:
        return folder
    name, _, _ = folder[match.end() :].partition("/")
    return match[0] + name


def _alias(folder: str) -> str:
    """Policies know clusters by this too, so it must never change."""
    match = _CLUSTER_FOLDER.match(folder)
    alias = folder[match.end() :] if match else name_of(folder)
    return alias.removesuffix("/flux-system")
