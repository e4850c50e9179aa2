"""Give each cluster and overlay the name of its environment, once all of them are known."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Sequence

from updatebot.kubernetes.environments import FolderName, folder_name, told_apart
from updatebot.kubernetes.kinds import FLUX_KUSTOMIZATION, Role
from updatebot.kubernetes.resource import Cluster, Overlay, Resource
from updatebot.text.files import name_of
from updatebot.text.nodes import Node, node_at, str_at


def name_environments(clusters: Sequence[Cluster]) -> None:
    _name_clusters([cluster for cluster in clusters if cluster.folder])
    for cluster in clusters:
        if cluster.name and not cluster.bootstrapped:
            _name_subfolders(cluster)
    _name_overlays([cluster for cluster in clusters if not cluster.name])


def _name_clusters(clusters: Sequence[Cluster]) -> None:
    by_folder: dict[str, FolderName] = {}
    contents: dict[str, set[Hashable]] = {}
    for cluster in clusters:
        by_folder[cluster.folder] = _folder_name_of(cluster)
        contents[cluster.folder] = {each.written_id for each in cluster.resources if each.kind is FLUX_KUSTOMIZATION}
        if cluster.bootstrapped:  # No two of these are the same cluster, so they all clash.
            contents[cluster.folder].add("Flux")
    names = told_apart(by_folder, contents)
    taken = Counter(names[folder] for folder in {cluster.folder for cluster in clusters if cluster.bootstrapped})
    for cluster in clusters:
        name = names[cluster.folder]
        cluster.name = cluster.folder if cluster.bootstrapped and taken[name] > 1 else name


def _folder_name_of(cluster: Cluster) -> FolderName:
    if not cluster.bootstrapped:
        return folder_name(cluster.folder, _applications(cluster.resources))
    name = folder_name(cluster.folder)
    if name.shown:
        return name
    # It is a cluster for certain, so it needs a name.
    return FolderName((*name.parts, name_of(cluster.folder.removesuffix("/flux-system"))), shown=1)


def _name_subfolders(cluster: Cluster) -> None:
    """Subfolders that each deploy the same release are clusters of their own, as `eu` and `us` in `clusters/prod`."""
    prefix = f"{cluster.folder}/"

    def subfolder(resource: Resource) -> str:
        entry = resource.chain[-1].file if resource.chain else resource.file
        name, slash, _ = entry.removeprefix(prefix).partition("/")
        return prefix + name if slash and entry.startswith(prefix) else ""

    holders: dict[Hashable, set[str]] = defaultdict(set)
    for resource in cluster.resources:
        if resource.kind.role is Role.RELEASE and (folder := subfolder(resource)):
            holders[_identity(resource)].add(folder)
    apart = {folder for folders in holders.values() if len(folders) > 1 for folder in folders}
    if not apart:
        return
    applications = _applications(cluster.resources)
    names = {
        folder: f"{cluster.name}/{name_of(folder)}" for folder in apart if _names_an_environment(folder, applications)
    }
    cluster.resources = [each._replace(environment=names.get(subfolder(each), "")) for each in cluster.resources]


def _names_an_environment(folder: str, applications: set[str]) -> bool:
    parts = folder_name(folder, applications).parts
    return bool(parts) and parts[-1] == name_of(folder)


def _name_overlays(clusters: Sequence[Cluster]) -> None:
    """An object that no named cluster receives is in the environment of its outermost overlay that has a name."""
    members: dict[str, list[Resource]] = defaultdict(list)
    bases: dict[str, str] = {}
    for resource in (resource for cluster in clusters for resource in cluster.resources):
        for overlay in resource.overlays:
            if overlay.folder and resource.kind.role is not Role.SUPPORT:
                members[overlay.folder].append(resource)
                bases.setdefault(overlay.folder, overlay.base)
    names = told_apart(
        {folder: folder_name(folder, _applications(members[folder]), base) for folder, base in bases.items()},
        {folder: _outermost_releases(folder, resources) for folder, resources in members.items()},
    )

    def environment(overlays: Sequence[Overlay]) -> str:
        for overlay in reversed(overlays):
            name = names.get(overlay.folder) if overlay.folder else overlay.name
            if name:
                return name
        return ""

    for cluster in clusters:
        cluster.resources = [
            each._replace(environment=environment(each.overlays)) if each.overlays else each
            for each in cluster.resources
        ]


def _outermost_releases(folder: str, resources: Iterable[Resource]) -> set[Hashable]:
    return {
        _identity(each) for each in resources if each.kind.role is Role.RELEASE and each.overlays[-1].folder == folder
    }


def _identity(release: Resource) -> Hashable:
    """Without a namespace, two releases of one name are the same only if they are written in one place."""
    written = release.written_id
    return release.kind.name, written.namespace or id(release.origin), written.name


def _applications(resources: Iterable[Resource]) -> set[str]:
    return {
        name
        for resource in resources
        for path in resource.kind.application_paths
        for name in _strings_at(resource.document, path.split("/")[1:])
    }


def _strings_at(node: Node, path: Sequence[str]) -> list[str]:
    if isinstance(node, list):
        return [string for item in node for string in _strings_at(item, path)]
    if not path or not node:
        return [str_at(node)]
    key, *below = path
    return _strings_at(node_at(node, key), below)
