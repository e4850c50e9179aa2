"""Argo CD: Application and ApplicationSet."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

from updatebot.formats.argocd.generators import ElementEnvironment, applications
from updatebot.formats.finds import Find, resolve_chart, skipped_chart, with_detours, with_overridden
from updatebot.formats.objects import each_resource, use_in
from updatebot.formats.protocol import Format
from updatebot.helm.capabilities import capabilities_in
from updatebot.helm.layers import Layers, as_set
from updatebot.kubernetes.kinds import Kind
from updatebot.kubernetes.resource import Cluster, Resource
from updatebot.model.installations import Installation, Installer
from updatebot.model.packages import ChartRef
from updatebot.model.skips import CannotTell, Skip
from updatebot.model.values import Values
from updatebot.text.files import Files
from updatebot.text.gotemplate.coverage import Coverage
from updatebot.text.nodes import Map, is_true, map_at, maps_at, str_at, text_at, texts_at
from updatebot.text.traced import Text, origins, readable
from updatebot.versioning.field import VersionField

# An Application is often named for its environment, so only its charts say what it installs.
_APPLICATION = Kind(
    "argoproj.io",
    "Application",
    application_paths=("/spec/source/chart", "/spec/sources/chart"),
    version_path="/spec/source/targetRevision",
)
_APPLICATION_SET = Kind("argoproj.io", "ApplicationSet")


class ArgoCd(Format):
    kinds = (_APPLICATION, _APPLICATION_SET)

    def finds(self, files: Files, clusters: Sequence[Cluster]) -> Iterator[Find]:
        return each_resource(clusters, self.kinds, partial(_finds, files))


def _finds(files: Files, cluster: Cluster, resource: Resource) -> Iterator[Find]:
    if resource.kind is _APPLICATION:
        yield from _application(files, cluster, resource, map_at(resource.get()), ElementEnvironment())
        return
    coverage = Coverage()

    def generated() -> Iterator[Find]:
        with files.reporting():
            for application, environment in applications(files, resource, coverage):
                yield from _application(files, cluster, resource, application, environment)

    yield from generated()
    yield from with_detours(coverage, generated)


def _application(
    files: Files, cluster: Cluster, resource: Resource, application: Map, environment: ElementEnvironment
) -> Iterator[Find]:
    spec = map_at(application, "spec")
    application_name = str_at(application, "metadata", "name")

    def find(entry: Map, name: Text | None, version: Text | None) -> Find:
        url = text_at(entry, "repoURL")
        chart, version_field = _chart(url, name)
        installation = Installation(
            name=readable(str_at(entry, "helm", "releaseName") or application_name),
            values=_ApplicationValues(files, map_at(entry, "helm"), templated=resource.templated),
            namespace=readable(str_at(spec, "destination", "namespace")),
            environment=environment.for_chart(chart.name),
            aliases=(environment.alias,) if environment.alias else (),
            instance=readable(application_name),
            installer=Installer(upgrades_crds=not is_true(entry, "helm", "skipCrds"), only_renders=True),
            capabilities=capabilities_in(map_at(entry, "helm")),
        )
        steps = (step for step in origins("the chart", url, name) if step.file != resource.file)
        use = use_in(cluster, resource, f"argocd/{resource.kind.name}", chart, installation, steps)
        return Find(replace(use, version_field=version_field), version, name or url or resource.origin)

    for entry in maps_at(spec, "sources") or [map_at(spec, "source")]:
        url = str_at(entry, "repoURL")
        chart = text_at(entry, "chart")
        version = text_at(entry, "targetRevision")
        if chart or (url.startswith("oci://") and "ref" not in entry) or (version and not url):
            yield from with_overridden(partial(find, entry), chart, version)


def _chart(url: Text | None, name: Text | None) -> tuple[ChartRef, VersionField]:
    if not url:
        return skipped_chart(name, Skip.of(CannotTell.NO_URL, key="repoURL")), VersionField()
    if url.value.startswith("oci://"):  # Argo CD does not append `chart` to this spelling.
        return resolve_chart(url, None), VersionField(partial_is_tag=True, is_tag=True)
    is_oci = "://" not in url.value
    return resolve_chart(url, name, oci=is_oci), VersionField(partial_is_tag=is_oci)


@dataclass(frozen=True, eq=False)
class _ApplicationValues:
    files: Files
    helm: Map
    templated: bool

    def read(self) -> Values:
        helm = self.helm
        layers = Layers()
        self._add_files(layers)
        if "valuesObject" in helm:
            layers.add(helm["valuesObject"])
        elif inline := text_at(helm, "values"):
            layers.add_text("values", inline)
        for parameter in maps_at(helm, "parameters"):
            value = text_at(parameter, "value") or Text("")
            layers.set(text_at(parameter, "name"), as_set(value, typed=not is_true(parameter, "forceString")))
        if helm.get("fileParameters"):
            layers.gap("fileParameters", helm["fileParameters"])
        if self.templated:
            layers.gap("whatever overrides the values of the template that makes this Application")
        return layers.result()

    def _add_files(self, layers: Layers) -> None:
        """`$ref/` names another source, which we take for this repository if it has any of the files."""
        paths = {name: self._path_of(name.value) for name in texts_at(self.helm, "valueFiles")}
        may_be_missing = is_true(self.helm, "ignoreMissingValueFiles") and any(paths.values())
        for name, path in paths.items():
            if path:
                layers.add_yaml(path, partial(self.files.text, path))
            elif not (may_be_missing and re.fullmatch(r"\$[\w./-]+", name.value)):
                layers.gap(f"{name.value}, which is not in the repository", name)

    def _path_of(self, name: str) -> str | None:
        ref, _, path = name.partition("/")
        return self.files.find_file("", path) if ref.startswith("$") else None
