"""`helmCharts` in a kustomization."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from updatebot.formats.finds import Find, resolve_chart, skipped_chart
from updatebot.formats.objects import each_resource, use_in
from updatebot.formats.protocol import Format
from updatebot.helm.capabilities import capabilities_in
from updatebot.helm.layers import LayeredValues, Layers
from updatebot.helm.local_charts import local_chart_at
from updatebot.kubernetes.kinds import HELM_CHARTS_ENTRY
from updatebot.kubernetes.resource import Cluster, Resource
from updatebot.model.installations import Installation, Installer
from updatebot.model.skips import NotOurs, Skip
from updatebot.text.files import Files
from updatebot.text.nodes import Map, is_true, map_at, str_at, text_at, texts_at
from updatebot.text.traced import Text


class Kustomize(Format):
    def finds(self, files: Files, clusters: Sequence[Cluster]) -> Iterator[Find]:
        return each_resource(clusters, (HELM_CHARTS_ENTRY,), partial(_finds, files))


def _finds(files: Files, cluster: Cluster, resource: Resource) -> Iterator[Find]:
    entry = map_at(resource.document, "spec")
    name = text_at(entry, "name")
    url = text_at(entry, "repo")
    folder = str_at(resource.document, "folder")
    is_remote = url is not None and ("://" in url.value or bool(url.unknown))
    chart = resolve_chart(url, name) if url and is_remote else skipped_chart(name, Skip(NotOurs.LOCAL_CHART))
    home = str_at(entry, "chartHome") or "charts"
    local = None if is_remote else local_chart_at(files, folder, f"{home}/{chart.name}")
    installation = Installation(
        name=str_at(entry, "releaseName") or chart.name,
        values=_EntryValues(files, folder, entry),
        namespace=str_at(entry, "namespace") or resource.namespace,
        installer=Installer(upgrades_crds=is_true(entry, "includeCRDs"), only_renders=True),
        capabilities=capabilities_in(entry),
    )
    use = use_in(cluster, resource, "kustomize/helmCharts", chart, installation)
    yield Find(use, text_at(entry, "version"), resource.origin, local_chart=local)


@dataclass(frozen=True, eq=False)
class _EntryValues(LayeredValues):
    files: Files
    folder: str
    entry: Map

    def stack(self, layers: Layers) -> None:
        file = text_at(self.entry, "valuesFile")
        inline = self.entry.get("valuesInline")
        strategy = str_at(self.entry, "valuesMerge")
        if "valuesInline" in self.entry and strategy == "replace":
            layers.add(inline)
        elif strategy == "merge":  # The file wins.
            layers.add(inline)
            self._add_file(layers, file)
        else:
            self._add_file(layers, file)
            layers.add(inline)
        for name in texts_at(self.entry, "additionalValuesFiles"):
            self._add_file(layers, name)

    def _add_file(self, layers: Layers, name: Text | None) -> None:
        if not name:
            return
        if path := self.files.find_file(self.folder, name.value):
            layers.add_file(self.files, path)
        else:
            layers.missing_file(name)
