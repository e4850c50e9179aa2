"""The dependencies in Chart.yaml, or in an old chart's requirements.yaml, with their lock entries."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from updatebot.formats.finds import Find, dormant, resolve_chart, skipped_chart, use_for, with_lock
from updatebot.formats.protocol import Format
from updatebot.formats.references import in_named_source
from updatebot.helm.libraries import has_committed_copy
from updatebot.helm.local_charts import is_alias, local_charts
from updatebot.helm.local_releases import AssumedValues, DependencyValues, LocalRelease, other_values_files
from updatebot.kubernetes.resource import Cluster
from updatebot.model.installations import Installation
from updatebot.model.packages import ChartRef
from updatebot.model.pins import Lock, Parent, Use
from updatebot.model.places import Span
from updatebot.model.skips import CannotTell, NotOurs, Skip
from updatebot.support.errors import Unreadable
from updatebot.text.files import Files
from updatebot.text.nodes import Map, maps_at, str_at, text_at
from updatebot.text.traced import Text
from updatebot.text.yaml import first_map
from updatebot.versioning.helm.parsing import parse_version
from updatebot.versioning.helm.ranges import parse_range


class _Listing(NamedTuple):
    """A chart's dependencies, with the file that lists them and its lock file."""

    dependencies: list[Map]
    path: str
    lock_path: str | None


class ChartYaml(Format):
    looks_across_clusters = True

    def finds(self, files: Files, clusters: Sequence[Cluster]) -> Iterator[Find]:
        wanted_by = _local_dependents(files)
        deployed = defaultdict(list)
        for cluster in clusters:
            if cluster.release and not cluster.dormant:
                deployed[cluster.release.folder].append(cluster.release)
        for folder, chart in files.shared(local_charts).items():
            parent = _parent(files, chart.file, wanted_by[folder])
            releases = _releases(files, folder, deployed[folder])
            for listing in _listings(files, folder):
                for dependency, lock in zip(listing.dependencies, _locks(files, listing), strict=True):
                    if name := text_at(dependency, "name"):
                        reference = _chart(files, dependency, name, lock)
                        is_committed = has_committed_copy(files, folder, name.value)
                        for release in releases:
                            use = replace(_use(release, dependency, name, reference), parent=parent)
                            if chart.vendored:
                                use = replace(use, skip=Skip(NotOurs.VENDORED))
                            use = _as_installed(use, lock, is_committed=is_committed)
                            yield Find(use, text_at(dependency, "version"), name)


def _releases(files: Files, folder: str, deployed: list[LocalRelease]) -> list[LocalRelease]:
    """Those that the repository deploys. Without one, or with a values file that none uses, there is one elsewhere."""
    placed = {path for release in deployed for path in release.layers.files}
    unplaced = tuple(path for path in other_values_files(files, folder) if files.find_file("", path) not in placed)
    if deployed and not unplaced:
        return deployed
    values = AssumedValues(files, unplaced=unplaced)
    return [*deployed, LocalRelease(files, folder, Installation("", values), values)]


def _as_installed(use: Use, lock: Lock | Skip | None, *, is_committed: bool) -> Use:
    """A lock or a committed copy has the last word on the version."""
    if use.skip:
        return use
    if isinstance(lock, Skip):
        return replace(use, skip=lock)
    if lock:
        use = with_lock(use, lock)
    return replace(use, skip=Skip(NotOurs.COMMITTED_COPY)) if is_committed else use


def _listings(files: Files, folder: str) -> Iterator[_Listing]:
    by_lock_name = {"Chart.lock": files.shared(local_charts)[folder].file}
    if old_style := files.find_file(folder, "requirements.yaml"):
        by_lock_name["requirements.lock"] = old_style
    for lock_name, path in by_lock_name.items():
        yield _Listing(maps_at(files.document(path), "dependencies"), path, files.find_file(folder, lock_name))


def _local_dependents(files: Files) -> dict[str | None, list[tuple[str, str]]]:
    """By a chart's folder, the files that depend on that chart and the range that each takes."""
    wanted_by: dict[str | None, list[tuple[str, str]]] = defaultdict(list)
    for folder in files.shared(local_charts):
        for listing in _listings(files, folder):
            for target, wanted in _local_ranges(files, folder, listing.dependencies):
                wanted_by[target].append((listing.path, wanted))
                if listing.lock_path:
                    locked = _local_ranges(files, folder, maps_at(files.document(listing.lock_path), "dependencies"))
                    wanted_by[target] += [(listing.lock_path, version) for other, version in locked if other == target]
    return wanted_by


def _local_ranges(files: Files, folder: str, dependencies: list[Map]) -> Iterator[tuple[str | None, str]]:
    for dependency in dependencies:
        url = str_at(dependency, "repository") or f"file://charts/{str_at(dependency, 'name')}"
        if url.startswith("file://"):
            yield files.tree.locate(folder, url.removeprefix("file://")), str_at(dependency, "version")


def _parent(files: Files, path: str, wanted_by: list[tuple[str, str]]) -> Parent:
    text = text_at(files.document(path), "version")
    if text and (span := text.span()):
        return Parent(span, parse_version(text.value), tuple(wanted_by))
    return Parent(Span(path, start=0, end=0, line=1), None)


def _use(release: LocalRelease, dependency: Map, name: Text, chart: ChartRef) -> Use:
    key = str_at(dependency, "alias") or name.value
    umbrella = release.installation
    values = DependencyValues(release, key)
    installation = replace(umbrella, name=umbrella.name or key, values=values, provides=(), needs=())
    use = use_for("helm/Chart.yaml", chart, installation, [name.step(f"dependency {key}"), *release.chain])
    use = replace(use, dependency=key)
    if umbrella.name and not release.enables(dependency):
        return dormant(Find(use, None, name)).use
    return use


def _chart(files: Files, dependency: Map, name: Text, lock: Lock | Skip | None) -> ChartRef:
    url = text_at(dependency, "repository")
    if not url or url.value.startswith("file://"):
        return skipped_chart(name, Skip(NotOurs.LOCAL_CHART))
    if not is_alias(url.value):
        return resolve_chart(url, name)
    if isinstance(lock, Lock):
        return resolve_chart(Text(lock.repository), name)
    named = in_named_source(files, re.sub("^(@|alias:)", "", url.value), name)
    return named or skipped_chart(name, Skip.of(NotOurs.REPOSITORY_ALIAS, alias=url.value))


def _locks(files: Files, listing: _Listing) -> Sequence[Lock | Skip | None]:
    """For each dependency: its lock entry, why that cannot be rewritten, or None without a lock."""
    if not listing.lock_path or not listing.dependencies:
        return [None for _ in listing.dependencies]
    entries = _lock_entries(files, listing, listing.lock_path)
    if isinstance(entries, Skip):
        return [entries for _ in listing.dependencies]
    return entries


def _lock_entries(files: Files, listing: _Listing, path: str) -> list[Lock] | Skip:
    dependencies = listing.dependencies
    try:
        document = first_map(files.documents(path))
    except Unreadable as error:
        files.report(error)
        return Skip.of(CannotTell.UNREADABLE_LOCK, file=path)
    stale = Skip.of(CannotTell.STALE_LOCK, file=path)
    entries = maps_at(document, "dependencies")
    if len(entries) != len(dependencies) or not text_at(document, "digest"):
        return stale
    locks = []
    for dependency, entry in zip(dependencies, entries, strict=True):
        locked = text_at(entry, "version") or Text("")
        span = locked.span()
        written, url = str_at(dependency, "repository"), str_at(entry, "repository")
        same = str_at(dependency, "name") == str_at(entry, "name") and (written == url or is_alias(written))
        if not (span and same and _satisfies(locked.value, str_at(dependency, "version"))):
            return stale
        locks.append(Lock(span, locked.value, digest_covers=listing.path, repository=url))
    return locks


def _satisfies(locked: str, wanted: str) -> bool:
    if locked == wanted:  # For a chart in charts/, Helm copies the range itself into the lock.
        return True
    version = parse_version(locked)
    if not version:
        return False
    wanted_range = parse_range(wanted)
    return not wanted_range or wanted_range.admits(version)
