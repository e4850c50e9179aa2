"""Argo CD: Application and ApplicationSet."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import partial

from updatebot.documents.gotemplate import Coverage
from updatebot.documents.nodes import Map, is_true, map_at, maps_at, str_at, text_at, texts_at
from updatebot.documents.text import Text, readable
from updatebot.model import Values
from updatebot.scan.argocd.generators import Environment, applications
from updatebot.scan.files import Files
from updatebot.scan.finds import Find, not_ours, origins, source_at, with_detours, with_overridden
from updatebot.scan.layers import Layers, as_set
from updatebot.scan.manifests import Cluster, Resource, each_resource
from updatebot.versions import Reading


def finds(files: Files) -> Iterator[Find]:
    return each_resource(files, ("Application", "ApplicationSet"), partial(_finds, files))


def _finds(files: Files, cluster: Cluster, resource: Resource) -> Iterator[Find]:
    if resource.kind == "Application":
        yield from _application(files, cluster, resource, map_at(resource.get()), Environment())
        return
    coverage = Coverage()

    def generated() -> Iterator[Find]:
        with files.reporting():
            for application, environment in applications(files, resource, coverage):
                yield from _application(files, cluster, resource, application, environment)

    yield from generated()
    yield from with_detours(coverage, generated)


def _application(
    files: Files, cluster: Cluster, resource: Resource, application: Map, environment: Environment
) -> Iterator[Find]:
    spec = map_at(application, "spec")

    def find(entry: Map, chart: Text | None, version: Text | None) -> Find:
        url = text_at(entry, "repoURL")
        if not url:
            source, reading = (
                not_ours(chart, "it has no repoURL; if it is a patch, its target is not here", uncertain=True),
                Reading(),
            )
        elif url.value.startswith("oci://"):
            # Argo CD does not append `chart` to this spelling.
            source, reading = source_at(url, None), Reading(partial_is_tag=True, is_tag=True)
        else:
            oci = "://" not in url.value
            source, reading = source_at(url, chart, oci=oci), Reading(partial_is_tag=oci)
        use = resource.use(
            f"argocd/{resource.kind}",
            cluster,
            source,
            reading,
            tuple(step for step in origins("the chart", url, chart) if step.file != resource.file),
            release=readable(str_at(entry, "helm", "releaseName") or str_at(application, "metadata", "name")),
            namespace=readable(str_at(spec, "destination", "namespace")),
            upgrades_crds=not is_true(entry, "helm", "skipCrds"),
            values=partial(_values, files, map_at(entry, "helm"), resource.templated),
            instance=readable(str_at(application, "metadata", "name")),
            alias=environment.alias,
            **({"environment": name} if (name := environment.for_chart(source.chart)) else {}),
        )
        return Find(use, version, chart or url or resource.origin)

    for entry in maps_at(spec, "sources") or [map_at(spec, "source")]:
        url, chart, version = str_at(entry, "repoURL"), text_at(entry, "chart"), text_at(entry, "targetRevision")
        if chart or (url.startswith("oci://") and "ref" not in entry) or (version and not url):
            yield from with_overridden(partial(find, entry), chart, version)


def _values(files: Files, helm: Map, templated: bool) -> Values:
    layers = Layers()
    names = [name.value for name in texts_at(helm, "valueFiles")]
    # `$ref/` names another source, which we take for this repository if it has any of the files.
    paths = {name: files.find_file("", name.partition("/")[2]) if name.startswith("$") else None for name in names}
    for name, path in paths.items():
        if path:
            layers.add_yaml(path, partial(files.text, path))
        elif not (
            is_true(helm, "ignoreMissingValueFiles") and any(paths.values()) and re.fullmatch(r"\$[\w./-]+", name)
        ):
            layers.gap(f"{name}, which is not in the repository")
    if "valuesObject" in helm:
        layers.add(helm["valuesObject"])
    elif inline := text_at(helm, "values"):
        layers.add_yaml("values", partial(inline.slice, 0))
    for parameter in maps_at(helm, "parameters"):
        value = text_at(parameter, "value") or Text("")
        layers.set(str_at(parameter, "name"), as_set(value, not is_true(parameter, "forceString")))
    if helm.get("fileParameters"):
        layers.gap("fileParameters")
    if templated:
        layers.gap("whatever overrides the values of the template that makes this Application")
    return layers.result()
