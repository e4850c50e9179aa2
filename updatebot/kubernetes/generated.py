"""What a kustomization generates: ConfigMaps, and the entries for the charts that it inflates."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress

from updatebot.kubernetes.kinds import CONFIG_MAP, HELM_CHARTS_ENTRY
from updatebot.kubernetes.resource import Resource
from updatebot.support.errors import Unreadable
from updatebot.text.files import Files, name_of
from updatebot.text.nodes import Map, map_at, maps_at, merge, str_at, text_at, texts_at
from updatebot.text.traced import Text

_ENV_LINE = re.compile(r"^[ \t]*(?P<key>[\w.-]+)=(?P<value>[^\r\n]*)", re.M)
_LITERAL = re.compile(r"""(?P<key>[^=]+)=(?P<quote>["']?)(?P<value>.*)(?P=quote)""", re.S)
# The keys of `helmChartInflationGenerator`, which `helmCharts` has replaced.
_OLD_CHART_KEYS = {
    "chartName": "name",
    "chartRepoUrl": "repo",
    "chartVersion": "version",
    "releaseNamespace": "namespace",
    "values": "valuesFile",
    "valuesLocal": "valuesInline",
}


def chart_entries(document: Map, plugins: list[Map], folder: str) -> Iterator[Resource]:
    """Each has the `folder` that its paths start from, which is the kustomization's also for a plugin's file."""
    for written in (*maps_at(document, "helmCharts"), *maps_at(document, "helmChartInflationGenerator"), *plugins):
        entry = {_OLD_CHART_KEYS.get(key, key): value for key, value in written.items()}
        if name := text_at(entry, "name"):
            spec = map_at(document, "helmGlobals") | entry
            yield Resource(HELM_CHARTS_ENTRY, {"metadata": {"name": name}, "spec": spec, "folder": Text(folder)}, name)


def with_config_maps(files: Files, generators: list[Map], folder: str, resources: list[Resource]) -> list[Resource]:
    resources = list(resources)
    for generator in generators:
        about = map_at(generator, "metadata") | generator  # As a plugin, it has its name in `metadata`.
        name = text_at(about, "name")
        if not name:
            continue
        data = generated_data(files, generator, folder)
        behavior = str_at(generator, "behavior")
        index = _index_of(resources, name.value) if behavior in ("merge", "replace") else None
        if index is not None:
            old = resources[index]
            data = merge(map_at(old.document, "data"), data) if behavior == "merge" else data
            resources[index] = old._replace(document={**old.document, "data": data})
        else:
            metadata: Map = {"name": name, "namespace": about.get("namespace")}
            resources.append(Resource(CONFIG_MAP, {"apiVersion": Text("v1"), "metadata": metadata, "data": data}, name))
    return resources


def _index_of(resources: list[Resource], name: str) -> int | None:
    for index, resource in enumerate(resources):
        if resource.kind is CONFIG_MAP and resource.written_id.name == name:
            return index
    return None


def generated_data(files: Files, generator: Map, folder: str, *, quietly: bool = False) -> Map:
    """That of a ConfigMap or a Secret. `quietly`, a file that cannot be read is not reported."""

    def read(name: str) -> Text | None:
        with suppress(Unreadable) if quietly else files.reporting():
            if path := files.find_file(folder, name):
                return files.text(path)
        return None

    data: Map = {}
    env_files = (*texts_at(generator, "envs"), text_at(generator, "env"))
    for text in filter(None, (read(name.value) for name in env_files if name)):
        data |= {match["key"]: text.slice(*match.span("value")) for match in _ENV_LINE.finditer(text.value)}
    for literal in texts_at(generator, "literals"):
        if match := _LITERAL.fullmatch(literal.value):
            data[match["key"]] = literal.slice(*match.span("value"))
    for entry in texts_at(generator, "files"):
        key, _, path = entry.value.rpartition("=")
        data[key or name_of(path)] = read(path)
    return data
