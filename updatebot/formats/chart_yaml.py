"""The dependencies in Chart.yaml, or in an old chart's requirements.yaml, with their lock entries."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from updatebot.formats.finds import Find, resolve_chart, skipped_chart, use_for, with_lock
from updatebot.formats.protocol import Format
from updatebot.helm.layers import Layers
from updatebot.helm.local_charts import is_alias, local_charts
from updatebot.kubernetes.resource import Cluster
from updatebot.model.installations import Installation
from updatebot.model.packages import ChartRef
from updatebot.model.pins import Lock, Parent, Use
from updatebot.model.places import Span
from updatebot.model.skips import CannotTell, NotOurs, Skip
from updatebot.model.values import Values
from updatebot.support.errors import Unreadable
from updatebot.text.files import Files, folder_of, name_of
from updatebot.text.nodes import Map, map_at, maps_at, str_at, text_at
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
    def finds(self, files: Files, clusters: Sequence[Cluster]) -> Iterator[Find]:
        wanted_by = _local_dependents(files)
        for folder, chart in files.shared(local_charts).items():
            parent = _parent(files, chart.file, wanted_by[folder])
            for listing in _listings(files, folder):
                locks = _locks(files, listing)
                for dependency, lock in zip(listing.dependencies, locks, strict=True):
                    if name := text_at(dependency, "name"):
                        use = _use(files, folder, dependency, name, parent)
                        if chart.vendored:
                            use = replace(use, skip=Skip(NotOurs.VENDORED))
                        use = _as_installed(use, lock, is_committed=_is_committed(files, folder, name.value))
                        yield Find(use, text_at(dependency, "version"), name)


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


def _use(files: Files, folder: str, dependency: Map, name: Text, parent: Parent) -> Use:
    release = str_at(dependency, "alias") or name.value
    installation = Installation(release, _DependencyValues(files, folder, release))
    use = use_for("helm/Chart.yaml", _chart(dependency, name), installation, [name.step(f"dependency {release}")])
    return replace(use, parent=parent)


def _chart(dependency: Map, name: Text) -> ChartRef:
    url = text_at(dependency, "repository")
    if not url or url.value.startswith("file://"):
        return skipped_chart(name, Skip(NotOurs.LOCAL_CHART))
    if is_alias(url.value):
        return skipped_chart(name, Skip.of(NotOurs.REPOSITORY_ALIAS, alias=url.value))
    return resolve_chart(url, name)


def _is_committed(files: Files, folder: str, name: str) -> bool:
    """Helm installs a committed copy, packed or not, whatever Chart.yaml says."""
    charts = files.tree.locate(folder, "charts")
    if not charts:
        return False
    if name in files.shared(_unpacked_charts).get(charts, ()):
        return True
    for file in map(name_of, files.tree.folders.get(charts, ())):
        is_its_archive = file.startswith(f"{name}-") and file.endswith(".tgz")
        if is_its_archive and parse_version(file.removeprefix(f"{name}-").removesuffix(".tgz")):
            return True
    return False


def _unpacked_charts(files: Files) -> dict[str, set[str]]:
    """By folder, the names of the charts in its subfolders. Helm goes by these, and not by the subfolders' own."""
    names: dict[str, set[str]] = defaultdict(set)
    for folder, chart in files.shared(local_charts).items():
        names[folder_of(folder)].add(str_at(files.document(chart.file), "name"))
    return names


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
    if any(is_alias(str_at(dependency, "repository")) for dependency in dependencies):
        return Skip.of(NotOurs.LOCKED_ALIAS, file=path)
    stale = Skip.of(CannotTell.STALE_LOCK, file=path)
    entries = maps_at(document, "dependencies")
    if len(entries) != len(dependencies) or not text_at(document, "digest"):
        return stale
    locks = []
    for dependency, entry in zip(dependencies, entries, strict=True):
        locked = text_at(entry, "version") or Text("")
        span = locked.span()
        same = all(str_at(dependency, key) == str_at(entry, key) for key in ("name", "repository"))
        if not (span and same and _satisfies(locked.value, str_at(dependency, "version"))):
            return stale
        locks.append(Lock(span, locked.value, digest_covers=listing.path))
    return locks


def _satisfies(locked: str, wanted: str) -> bool:
    if locked == wanted:  # For a chart in charts/, Helm copies the range itself into the lock.
        return True
    version = parse_version(locked)
    if not version:
        return False
    wanted_range = parse_range(wanted)
    return not wanted_range or wanted_range.admits(version)


@dataclass(frozen=True, eq=False)
class _DependencyValues:
    files: Files
    folder: str
    release: str

    def read(self) -> Values:
        layers = Layers()
        if path := self.files.find_file(self.folder, "values.yaml"):
            try:
                parent = first_map(self.files.documents(path))
                layers.add(map_at(parent, self.release), path)
                # The file's own key knows where it is written.
                layers.add({key: value for key, value in parent.items() if key == "global"}, path)
            except Unreadable as error:
                layers.unreadable(error)
        siblings = map(name_of, self.files.tree.folders[self.folder])
        others = [name for name in siblings if "values" in name and name.endswith(".yaml") and name != "values.yaml"]
        if others:
            layers.gap(f"{', '.join(others)}, as Chart.yaml does not say where they apply")
        return layers.result()
