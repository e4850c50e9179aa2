"""The charts that one of the repository's own depends on, as far as they are in the repository too."""

from __future__ import annotations

import contextlib
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from updatebot.helm.local_charts import dependencies_of, local_charts
from updatebot.model.values import Gap
from updatebot.support.errors import FetchError, Unreadable
from updatebot.text.archive import read_archive
from updatebot.text.file import File
from updatebot.text.files import Files, folder_of, name_of
from updatebot.text.nodes import Map, str_at, text_at
from updatebot.text.traced import Text
from updatebot.versioning.helm.parsing import parse_version
from updatebot.versioning.helm.ranges import parse_range


class Subchart(NamedTuple):
    folder: str
    entry: Map  # In the parent's `dependencies`. A chart in charts/ needs none.
    name: str  # Its key in the parent's values.


class Libraries(NamedTuple):
    """The templates whose `define`s a chart can use, those that lose a clash of names first."""

    sources: list[Text]
    gaps: list[Gap]


def subcharts(files: Files, folder: str) -> list[Subchart]:
    """Those in its charts/, and those that it names by `file://`."""
    unpacked = files.shared(_unpacked).get(files.tree.locate(folder, "charts"), {})
    found = []
    for entry in dependencies_of(files, folder):
        url = str_at(entry, "repository")
        linked = files.tree.locate(folder, url.removeprefix("file://")) if url.startswith("file://") else None
        target = linked if linked in files.shared(local_charts) else unpacked.get(str_at(entry, "name"))
        if target is not None:
            found.append(Subchart(target, entry, str_at(entry, "alias") or str_at(entry, "name")))
    listed = {str_at(each.entry, "name") for each in found}
    return found + [Subchart(target, {}, name) for name, target in unpacked.items() if name not in listed]


def has_committed_copy(files: Files, folder: str, name: str) -> bool:
    """Helm installs a committed copy, packed or not, whatever Chart.yaml says."""
    if name in files.shared(_unpacked).get(files.tree.locate(folder, "charts"), {}):
        return True
    return any(parse_version(name_of(path)[len(name) + 1 : -len(".tgz")]) for path in _archives(files, folder, name))


def _archives(files: Files, folder: str, name: str) -> list[str]:
    charts = files.tree.locate(folder, "charts")
    paths = files.tree.folders.get(charts, ()) if charts else ()
    return [path for path in paths if name_of(path).startswith(f"{name}-") and path.endswith(".tgz")]


def _unpacked(files: Files) -> dict[str | None, dict[str, str]]:
    """By folder, the charts in its subfolders. Helm goes by their names, and not by the subfolders' own."""
    charts = files.shared(local_charts)
    linked = {link: files.tree.locate("", link) for link in files.tree.links}
    unpacked: dict[str | None, dict[str, str]] = defaultdict(dict)
    for path, folder in (*zip(charts, charts, strict=True), *linked.items()):
        if folder in charts and name_of(folder_of(path)) == "charts":
            unpacked[folder_of(path)][str_at(files.document(charts[folder].file), "name")] = folder
    return unpacked


def _library_charts(files: Files) -> dict[str, list[str]]:
    """The folders of the repository's library charts, by name."""
    folders = defaultdict(list)
    for folder, chart in files.shared(local_charts).items():
        metadata = files.document(chart.file)
        if str_at(metadata, "type") == "library":
            folders[str_at(metadata, "name")].append(folder)
    return folders


def templates_of(files: Files, folder: str) -> list[str]:
    templates = files.tree.locate(folder, "templates")
    names = files.names_below(templates) if templates else ()
    return [path for name in names if (path := files.find_file(templates or "", name))]


def libraries_of(files: Files, folder: str) -> Libraries:
    libraries = Libraries([], [])
    if templates_of(files, folder):
        _add(files, folder, libraries, set())
    return libraries


def _add(files: Files, folder: str, libraries: Libraries, seen: set[str]) -> None:
    if folder in seen:
        return
    seen.add(folder)
    local = subcharts(files, folder)
    for each in local:
        _add(files, each.folder, libraries, seen)
    for entry in dependencies_of(files, folder):
        if all(each.entry is not entry for each in local):
            _add_published(files, folder, entry, libraries, seen)
    with files.reporting():
        libraries.sources.extend(
            text for text in map(files.text, templates_of(files, folder)) if "define" in text.value
        )


def _add_published(files: Files, folder: str, entry: Map, libraries: Libraries, seen: set[str]) -> None:
    """Its committed archive, or else its source: a library is often published from the repository that uses it."""
    name = str_at(entry, "name")
    if archives := _archives(files, folder, name):
        with contextlib.suppress(Unreadable):  # Its defines are then unknown.
            for path in filter(files.tree.files.__contains__, archives):
                libraries.sources.extend(files.remembered("defines", path, partial(_packed_defines, files, path)))
        return
    namesakes = files.shared(_library_charts).get(name, [])
    fitting = [each for each in namesakes if _has_version(files, each, str_at(entry, "version"))]
    if not fitting and namesakes and (written := text_at(entry, "name")):
        libraries.gaps.append(Gap(f"the library chart {name}, which is here in another version", written.where()))
    for source in (fitting or namesakes)[:1]:
        _add(files, source, libraries, seen)


def _has_version(files: Files, folder: str, wanted: str) -> bool:
    version = parse_version(str_at(files.document(files.shared(local_charts)[folder].file), "version"))
    admitted = parse_range(wanted)
    return bool(version and admitted and admitted.admits(version))


def _packed_defines(files: Files, path: str) -> list[Text]:
    """With no trace, as nothing in an archive can be edited."""
    try:
        members = read_archive(files.tree.read(path), path, lambda name: "/templates/" in name and "/_" in name)
    except FetchError as error:
        raise Unreadable(path, 1, str(error)) from None
    return list(_contents(members))


def _contents(members: dict[str, bytes]) -> Iterator[Text]:
    return (Text(File(name, data).content) for name, data in members.items() if b"define" in data)
