"""Give each cluster and overlay the name of its environment, once all of them are known."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Sequence

from updatebot.documents.nodes import maps_at, str_at
from updatebot.scan.environments import Place, place_of, told_apart
from updatebot.scan.manifests.resource import HELM_CHARTS_ENTRY, Cluster, Overlay, Resource

_RELEASES = ("HelmRelease", "Application", "ApplicationSet", HELM_CHARTS_ENTRY)


def name_environments(clusters: Sequence[Cluster]) -> None:
    _name_clusters([cluster for cluster in clusters if cluster.folder])
    for cluster in clusters:
        if cluster.name and not cluster.bootstrapped:
            _name_subfolders(cluster)
    _name_overlays([cluster for cluster in clusters if not cluster.name])


def _name_clusters(clusters: Sequence[Cluster]) -> None:
    places: dict[str, Place] = {}
    contents: dict[str, set[Hashable]] = {}
    for cluster in clusters:
        place = place_of(cluster.folder, () if cluster.bootstrapped else _applications(cluster.resources))
        contents[cluster.folder] = {each.written_id for each in cluster.resources if each.kind == "Kustomization"}
        if cluster.bootstrapped:  # It is a cluster for certain, so it needs a name, and one of its own.
            contents[cluster.folder].add("Flux")
            if not place.shown:
                place = Place((*place.parts, cluster.folder.removesuffix("/flux-system").rpartition("/")[2]), 1)
        places[cluster.folder] = place
    names = told_apart(places, contents)
    taken = Counter(names[folder] for folder in {cluster.folder for cluster in clusters if cluster.bootstrapped})
    for cluster in clusters:
        name = names[cluster.folder]
        cluster.name = cluster.folder if cluster.bootstrapped and taken[name] > 1 else name


def _name_subfolders(cluster: Cluster) -> None:
    """Subfolders that each deploy the same release are clusters of their own, as `eu` and `us` in `clusters/prod`."""
    prefix = f"{cluster.folder}/"

    def subfolder(resource: Resource) -> str:
        entry = resource.chain[-1].file if resource.chain else resource.file
        name, slash, _ = entry.removeprefix(prefix).partition("/")
        return prefix + name if slash and entry.startswith(prefix) else ""

    holders: dict[Hashable, set[str]] = defaultdict(set)
    for resource in cluster.resources:
        if resource.kind in _RELEASES and (folder := subfolder(resource)):
            holders[_identity(resource)].add(folder)
    apart = {folder for folders in holders.values() if len(folders) > 1 for folder in folders}
    if not apart:
        return
    applications = _applications(cluster.resources)
    names = {folder: f"{cluster.name}/{folder[len(prefix) :]}" for folder in apart if _tells(folder, applications)}
    cluster.resources = [each._replace(environment=names.get(subfolder(each), "")) for each in cluster.resources]


def _tells(folder: str, applications: set[str]) -> bool:
    return place_of(folder, applications).parts[-1:] == (folder.rpartition("/")[2],)


def _name_overlays(clusters: Sequence[Cluster]) -> None:
    """An object that no named cluster receives is in the environment of its outermost overlay that has a name."""
    members: dict[str, list[Resource]] = defaultdict(list)
    bases: dict[str, str] = {}
    for resource in (resource for cluster in clusters for resource in cluster.resources):
        for overlay in resource.overlays:
            if overlay.folder and resource.kind in (*_RELEASES, "OCIRepository", "HelmChart", "FluxInstance"):
                members[overlay.folder].append(resource)
                bases.setdefault(overlay.folder, overlay.base)
    names = told_apart(
        {folder: place_of(folder, _applications(members[folder]), base) for folder, base in bases.items()},
        {folder: _outermost_releases(folder, resources) for folder, resources in members.items()},
    )

    def environment(overlays: Sequence[Overlay]) -> str:
        named = (names.get(each.folder) if each.folder else each.name for each in reversed(overlays))
        return next(filter(None, named), "")

    for cluster in clusters:
        cluster.resources = [
            each._replace(environment=environment(each.overlays)) if each.overlays else each
            for each in cluster.resources
        ]


def _outermost_releases(folder: str, resources: Iterable[Resource]) -> set[Hashable]:
    return {_identity(each) for each in resources if each.kind in _RELEASES and each.overlays[-1].folder == folder}


def _identity(release: Resource) -> Hashable:
    """Without a namespace, two releases of one name are the same only if they are written in one place."""
    namespace, name = release.written_id
    return release.kind, namespace or id(release.origin), name


def _applications(resources: Iterable[Resource]) -> set[str]:
    """An Argo CD Application is often named for its environment, so only its charts count."""
    names = set()
    for resource in resources:
        spec = resource.document.get("spec")
        if resource.kind in ("HelmRelease", "OCIRepository", HELM_CHARTS_ENTRY):
            names |= {resource.written_id[1], str_at(spec, "chart", "spec", "chart")}
        elif resource.kind == "Application":
            names |= {str_at(spec, "source", "chart"), *(str_at(each, "chart") for each in maps_at(spec, "sources"))}
    return names
