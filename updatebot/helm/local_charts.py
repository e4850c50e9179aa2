"""The charts whose source is in the repository, and which of them are someone else's."""

from __future__ import annotations

from typing import NamedTuple

from updatebot.text.files import Files, ancestors, folder_of, name_of
from updatebot.text.nodes import Map, maps_at, str_at

KUSTOMIZATIONS = ("kustomization.yaml", "kustomization.yml", "Kustomization")
VENDOR_FOLDERS = frozenset({"vendor", "vendored", "third_party", "third-party", "thirdparty"})


class LocalChart(NamedTuple):
    file: str
    vendored: bool


def local_charts(files: Files) -> dict[str, LocalChart]:
    """By folder."""
    paths = {folder_of(path): path for path in files.named("Chart.yaml", "Chart.yml")}
    charts: dict[str, LocalChart] = {}
    for folder in sorted(paths):  # Parents come first.
        inherited = any(charts[above].vendored for above in ancestors(folder) if above in charts)
        charts[folder] = LocalChart(paths[folder], vendored=inherited or _is_vendored(files, folder, paths))
    return charts


def _is_vendored(files: Files, folder: str, paths: dict[str, str]) -> bool:
    if not VENDOR_FOLDERS.isdisjoint(folder.split("/")):
        return True
    name = name_of(folder)
    holder = folder_of(folder)
    parent = paths.get(folder_of(holder))
    if parent and name_of(holder) == "charts":
        # A parent lists a subchart of its own without a remote repository.
        return not any(
            str_at(dependency, "name") == name and not _is_remote(str_at(dependency, "repository"))
            for dependency in maps_at(files.document(parent), "dependencies")
        )
    # kustomize unpacks what it pulls into charts/NAME or charts/NAME-VERSION/NAME.
    homes = (folder_of(home) for home in (holder, folder_of(holder)) if name_of(home) == "charts")
    kustomizations = filter(None, (files.find_file(home, file) for home in homes for file in KUSTOMIZATIONS))
    return any(
        str_at(entry, "name") == name and str_at(entry, "repo")
        for path in kustomizations
        for entry in maps_at(files.document(path), "helmCharts")
    )


def dependencies_of(files: Files, folder: str) -> list[Map]:
    documents = files.document(files.shared(local_charts)[folder].file), files.document_at(folder, "requirements.yaml")
    return [entry for document in documents for entry in maps_at(document, "dependencies")]


def local_chart_at(files: Files, folder: str, reference: str) -> str | None:
    """The folder of the chart that a path from `folder` names, if there is one."""
    found = files.tree.locate(folder, reference)
    return found if found in files.shared(local_charts) else None


def is_in_vendored_chart(files: Files, path: str) -> bool:
    charts = files.shared(local_charts)
    return any(charts[folder].vendored for folder in ancestors(path) if folder in charts)


def is_alias(repository: str) -> bool:
    return repository.startswith(("@", "alias:"))


def _is_remote(repository: str) -> bool:
    return is_alias(repository) or ("://" in repository and not repository.startswith("file://"))


def chart_of_template(files: Files, path: str) -> str | None:
    """The folder of the chart in whose templates/ a file lies."""
    if "templates/" not in path:
        return None
    charts = files.shared(local_charts)
    folders = (folder_of(above) for above in ancestors(path) if name_of(above) == "templates")
    return next((folder for folder in folders if folder in charts), None)
