"""The dependencies in Chart.yaml, or in an old chart's requirements.yaml, with their lock entries."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from updatebot.documents.nodes import Map, map_at, maps_at, str_at, text_at
from updatebot.documents.text import Text
from updatebot.documents.yaml import first_map
from updatebot.errors import Unreadable
from updatebot.model import Lock, Parent, Skip, Span, Step, Use, Values
from updatebot.scan.files import Files
from updatebot.scan.finds import Find, Source, not_ours, source_at
from updatebot.scan.layers import Layers
from updatebot.scan.localcharts import local_charts
from updatebot.versions import parse_range, parse_version


def finds(files: Files) -> Iterator[Find]:
    wanted_by = _local_dependents(files)
    for folder, chart in files.shared(local_charts).items():
        parent = _parent(files, chart.file, wanted_by[folder])
        for dependencies, _, lock_path in _dependency_lists(files, folder):
            locks = _locks(files, lock_path, dependencies) if lock_path and dependencies else None
            for number, dependency in enumerate(dependencies):
                if not (name := text_at(dependency, "name")):
                    continue
                use = _use(files, folder, dependency, name, parent)
                if chart.vendored:
                    use = replace(use, skip=Skip("it belongs to a vendored third-party chart"))
                elif not use.skip and isinstance(locks, Skip):
                    use = replace(use, skip=locks)
                elif not use.skip and isinstance(locks, list):
                    lock = locks[number]
                    use = replace(use, lock=lock, chain=(*use.chain, Step(lock.span.file, lock.span.line, "the lock")))
                if not use.skip and _is_committed(files, folder, name.value):
                    use = replace(use, skip=Skip("its copy in charts/ is committed; run `helm dependency update`"))
                yield Find(use, text_at(dependency, "version"), name)


def _dependency_lists(files: Files, folder: str) -> Iterator[tuple[list[Map], str, str | None]]:
    """A chart's dependencies, with the file that lists them and its lock file."""
    listing = {"Chart.lock": files.shared(local_charts)[folder].file}
    if old_style := files.find_file(folder, "requirements.yaml"):
        listing["requirements.lock"] = old_style
    for lock, path in listing.items():
        yield maps_at(files.document(path), "dependencies"), path, files.find_file(folder, lock)


def _local_dependents(files: Files) -> dict[str | None, list[tuple[str, str]]]:
    """By a chart's folder, the files that depend on that chart and the range that each takes."""
    wanted_by: dict[str | None, list[tuple[str, str]]] = defaultdict(list)
    for folder in files.shared(local_charts):
        for dependencies, path, lock_path in _dependency_lists(files, folder):
            for target, wanted in _local_ranges(files, folder, dependencies):
                wanted_by[target].append((path, wanted))
                if lock_path:
                    locked = _local_ranges(files, folder, maps_at(files.document(lock_path), "dependencies"))
                    wanted_by[target] += [(lock_path, version) for other, version in locked if other == target]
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
    return Parent(Span(path, 0, 0, 1), None)


def _use(files: Files, folder: str, dependency: Map, name: Text, parent: Parent) -> Use:
    source, release = _source(dependency, name), str_at(dependency, "alias") or name.value
    return Use(
        "helm/Chart.yaml",
        source.chart,
        source.location,
        source.helm_reading,
        release=release,
        chain=(name.step(f"dependency {release}"),),
        parent=parent,
        skip=source.skip,
        values=partial(_values, files, folder, release),
    )


def _source(dependency: Map, name: Text) -> Source:
    url = text_at(dependency, "repository")
    if not url or url.value.startswith("file://"):
        return not_ours(name, "it is a local chart")
    if _is_alias(url.value):
        return not_ours(name, f"the repository {url.value} is a name in someone's Helm settings; write its URL")
    return source_at(url, name)


def _is_alias(repository: str) -> bool:
    return repository.startswith(("@", "alias:"))


def _is_committed(files: Files, folder: str, name: str) -> bool:
    """Helm installs a committed archive whatever Chart.yaml says."""
    charts = files.tree.locate(folder, "charts")
    archives = (path.rpartition("/")[2] for path in files.tree.folders.get(charts, ())) if charts else ()
    return any(
        file.startswith(f"{name}-") and file.endswith(".tgz") and parse_version(file[len(name) + 1 : -4])
        for file in archives
    )


def _locks(files: Files, path: str, dependencies: list[Map]) -> list[Lock] | Skip:
    """One entry for each dependency, or why the lock could not be rewritten truthfully."""
    try:
        document = first_map(files.documents(path))
    except Unreadable as error:
        files.report(error)
        return Skip(f"{path} cannot be read", uncertain=True)
    if any(_is_alias(str_at(dependency, "repository")) for dependency in dependencies):
        return Skip(f"the digest in {path} covers a repository that is given by name; write its URL")
    stale = Skip(f"{path} does not match the dependencies; run `helm dependency update`", uncertain=True)
    entries, locks = maps_at(document, "dependencies"), []
    if len(entries) != len(dependencies) or not text_at(document, "digest"):
        return stale
    for dependency, entry in zip(dependencies, entries, strict=True):
        locked = text_at(entry, "version") or Text("")
        span, version, wanted = locked.span(), parse_version(locked.value), parse_range(str_at(dependency, "version"))
        same = all(str_at(dependency, key) == str_at(entry, key) for key in ("name", "repository"))
        # For a chart in charts/, Helm copies the range itself into the lock.
        satisfied = locked.value == str_at(dependency, "version") or (
            version and (not wanted or wanted.admits(version))
        )
        if not (span and same and satisfied):
            return stale
        locks.append(Lock("helm", span, locked.value))
    return locks


def _values(files: Files, folder: str, release: str) -> Values:
    layers = Layers()
    if path := files.find_file(folder, "values.yaml"):
        try:
            parent = first_map(files.documents(path))
            layers.add(map_at(parent, release), path)
            layers.add({"global": parent["global"]} if "global" in parent else None, path)
        except Unreadable as error:
            layers.gap(str(error))
    siblings = (path.rpartition("/")[2] for path in files.tree.folders[folder])
    if others := [name for name in siblings if "values" in name and name.endswith(".yaml") and name != "values.yaml"]:
        layers.gap(f"{', '.join(others)}, as Chart.yaml does not say where they apply")
    return layers.result()
