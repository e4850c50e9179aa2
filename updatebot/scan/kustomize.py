"""`helmCharts` in a kustomization."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from updatebot.documents.nodes import Map, is_true, map_at, str_at, text_at, texts_at
from updatebot.model import Values
from updatebot.scan.files import Files, folder_of
from updatebot.scan.finds import Find, not_ours, source_at
from updatebot.scan.layers import Layers
from updatebot.scan.manifests import HELM_CHARTS_ENTRY, Cluster, Resource, each_resource


def finds(files: Files) -> Iterator[Find]:
    return each_resource(files, (HELM_CHARTS_ENTRY,), partial(_finds, files))


def _finds(files: Files, cluster: Cluster, resource: Resource) -> Iterator[Find]:
    entry = map_at(resource.document, "spec")
    name, url = text_at(entry, "name"), text_at(entry, "repo")
    source = source_at(url, name) if url else not_ours(name, "it is a local chart")
    use = resource.use(
        "kustomize/helmCharts",
        cluster,
        source,
        source.helm_reading,
        release=str_at(entry, "releaseName") or source.chart,
        namespace=str_at(entry, "namespace") or resource.namespace,
        upgrades_crds=is_true(entry, "includeCRDs"),
        values=partial(_values, files, folder_of(resource.file), entry),
    )
    yield Find(use, text_at(entry, "version"), resource.origin)


def _values(files: Files, folder: str, entry: Map) -> Values:
    layers = Layers()

    def add_file(name: str) -> None:
        if path := files.find_file(folder, name):
            layers.add_yaml(path, partial(files.text, path))
        elif name:
            layers.gap(f"{name}, which is not in the repository")

    file, inline = partial(add_file, str_at(entry, "valuesFile")), partial(layers.add, entry.get("valuesInline"))
    order = {"merge": (inline, file), "replace": (inline,)}.get(str_at(entry, "valuesMerge"), (file, inline))
    for add in order if "valuesInline" in entry else (file,):
        add()
    for name in texts_at(entry, "additionalValuesFiles"):
        add_file(name.value)
    return layers.result()
