"""Argo CD: Application and ApplicationSet."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

from updatebot.formats.argocd.generators import ElementEnvironment, applications
from updatebot.formats.argocd.values import ApplicationValues
from updatebot.formats.finds import Find, resolve_chart, skipped_chart, with_detours, with_overridden
from updatebot.formats.holders import Holder
from updatebot.formats.objects import each_resource, use_in
from updatebot.formats.protocol import Format
from updatebot.formats.tags import (
    GIT_RANGE,
    HAS_A_CHART,
    TAG_OR_BRANCH,
    as_git_tag,
    is_a_usual_branch,
    without_tag_prefix,
)
from updatebot.helm.capabilities import capabilities_in
from updatebot.helm.local_charts import local_chart_at, local_charts
from updatebot.kubernetes.kinds import Kind
from updatebot.kubernetes.resource import Cluster, Resource
from updatebot.model.installations import Installation, Installer
from updatebot.model.packages import ChartRef
from updatebot.model.pins import Use
from updatebot.model.places import Step
from updatebot.model.skips import CannotTell, NotOurs, Skip
from updatebot.model.values import NO_VALUES, ValuesReader
from updatebot.text.files import Files, name_of
from updatebot.text.fillings import replace_in
from updatebot.text.gotemplate.coverage import Coverage
from updatebot.text.nodes import Map, is_true, map_at, map_scalars, maps_at, str_at, text_at
from updatebot.text.traced import UNKNOWN_PATTERN, Text, origins, readable
from updatebot.versioning.field import VersionField

# An Application is often named for its environment, so only its charts say what it installs.
_APPLICATION = Kind(
    "argoproj.io",
    "Application",
    application_paths=("/spec/source/chart", "/spec/sources/chart"),
    version_path="/spec/source/targetRevision",
)
_APPLICATION_SET = Kind("argoproj.io", "ApplicationSet")
_IS_A_RANGE = re.compile(r"[*^~<>=|]|\.[xX]$")


class ArgoCd(Format):
    kinds = (_APPLICATION, _APPLICATION_SET)

    def finds(self, files: Files, clusters: Sequence[Cluster]) -> Iterator[Find]:
        return each_resource(clusters, self.kinds, partial(_finds, files, _Source.finds))

    def tag_finds(self, files: Files, clusters: Sequence[Cluster], holders: Sequence[Holder]) -> Iterator[Find]:
        return each_resource(clusters, self.kinds, partial(_finds, files, _Source.git_finds))


def _finds(
    files: Files, in_source: Callable[[_Source], Iterator[Find]], cluster: Cluster, resource: Resource
) -> Iterator[Find]:
    def in_application(application: Map, environment: ElementEnvironment) -> Iterator[Find]:
        spec = map_at(application, "spec")
        for entry in maps_at(spec, "sources") or [map_at(spec, "source")]:
            yield from in_source(_Source(files, cluster, resource, application, environment, entry))

    if resource.kind is _APPLICATION:
        yield from in_application(map_at(resource.as_applied()), ElementEnvironment())
        return
    coverage = Coverage()

    def generated() -> Iterator[Find]:
        with files.reporting():
            for application, environment in applications(files, resource, coverage):
                yield from in_application(application, environment)

    yield from generated()
    yield from with_detours(coverage, generated)


@dataclass(frozen=True)
class _Source:
    """One source of an Application."""

    files: Files
    cluster: Cluster
    resource: Resource
    application: Map
    environment: ElementEnvironment
    entry: Map

    def finds(self) -> Iterator[Find]:
        url, chart, version = map(self._field, ("repoURL", "chart", "targetRevision"))
        if chart or (url and url.value.startswith("oci://") and "ref" not in self.entry) or (version and not url):
            yield from with_overridden(partial(self._find, url), chart, version)
        elif (path := self._field("path")) and not self.entry.keys() & {"kustomize", "plugin"}:
            yield from self._with_base_path(path.value) if path.unknown else self._of_local_chart(path.value)

    def git_finds(self) -> Iterator[Find]:
        url, chart, revision = map(self._field, ("repoURL", "chart", "targetRevision"))
        if chart or not url or not revision or url.value.startswith("oci://") or (url.unknown and revision.unknown):
            return
        blank = self._use(ChartRef(name_of(readable(url.value))), HAS_A_CHART if "helm" in self.entry else NO_VALUES)

        def find(repository: Text | None, version: Text | None) -> Find:
            assert version
            version = without_tag_prefix(version)
            version_field = GIT_RANGE if _IS_A_RANGE.search(version.value) else TAG_OR_BRANCH
            return Find(as_git_tag(blank, repository, version_field), version, revision)

        finds = with_overridden(find, url, revision)
        yield from (each for each in finds if each.version and not is_a_usual_branch(each.version))

    def _field(self, *path: str) -> Text | None:
        """A `${VAR}` in these would make no sense as it is, so something that we cannot see must fill it in."""
        text = text_at(self.application if len(path) > 1 else self.entry, *path)
        return text if not text or self.resource.is_substituted else text_at(self.resource.filled(text))

    def _string(self, *path: str) -> str:
        return readable(str_at(self._field(*path)))

    def _find(self, url: Text | None, name: Text | None, version: Text | None) -> Find:
        chart, version_field = _chart(url, name)
        steps = (step for step in origins("the chart", url, name) if step.file != self.resource.file)
        use = self._use(chart, ApplicationValues(self.files, self.resource, map_at(self.entry, "helm")), steps)
        return Find(replace(use, version_field=version_field), version, name or url or self.resource.origin)

    def _with_base_path(self, path: str) -> Iterator[Find]:
        """A path may start with a folder that only the cluster knows. One chart with the same end shows which it is."""
        base = UNKNOWN_PATTERN.match(path)
        end = path[base.end() :] if base else ""
        fitting = [each for each in self.files.shared(local_charts) if f"/{each}".endswith(f"/{end.lstrip('/')}")]
        if base and end.strip("/") and len(fitting) == 1:
            start = fitting[0][: -len(end)]
            entry = map_scalars(self.entry, lambda text: replace_in(text, base[0], start))
            yield from replace(self, entry=map_at(entry))._of_local_chart(fitting[0])

    def _of_local_chart(self, path: str) -> Iterator[Find]:
        """We take a git source for this repository if its path leads to a chart here."""
        folder = local_chart_at(self.files, "", path)
        revision = f"{self._string('repoURL')} {self._string('targetRevision')}"
        if folder is None:
            if "helm" in self.entry:  # It has no pin, and a change to it must still be noticed.
                chart = ChartRef(name_of(readable(path)), skip=Skip(NotOurs.ARCHIVE_OR_GIT))
                use = self._use(chart, ApplicationValues(self.files, self.resource, map_at(self.entry, "helm")))
                yield Find(use, None, Text(""), git_revision=f"{revision} {path}")
            return
        values = ApplicationValues(self.files, self.resource, map_at(self.entry, "helm"), folder)
        chart = ChartRef(name_of(folder))
        repository = name_of(self._string("repoURL").rstrip("/")).removesuffix(".git")
        yield Find.of_local_chart(self._use(chart, values), folder, repository, revision)
        for name, one in values.for_each_file():
            source = replace(self, environment=ElementEnvironment(name, alias=name))
            yield Find.of_local_chart(source._use(chart, one), folder, repository, revision)

    def _use(self, chart: ChartRef, values: ValuesReader, steps: Iterable[Step] = ()) -> Use:
        helm = map_at(self.entry, "helm")
        application_name = self._string("metadata", "name")
        installation = Installation(
            name=readable(str_at(helm, "releaseName")) or application_name,
            values=values,
            namespace=self._string("spec", "destination", "namespace"),
            environment=self.environment.for_chart(chart.name),
            aliases=(self.environment.alias,) if self.environment.alias else (),
            instance=application_name,
            installer=Installer(upgrades_crds=not is_true(helm, "skipCrds"), only_renders=True),
            capabilities=capabilities_in(helm),
        )
        return use_in(self.cluster, self.resource, f"argocd/{self.resource.kind.name}", chart, installation, steps)


def _chart(url: Text | None, name: Text | None) -> tuple[ChartRef, VersionField]:
    if not url:
        return skipped_chart(name, Skip.of(CannotTell.NO_URL, key="repoURL")), VersionField()
    if url.value.startswith("oci://"):  # Argo CD does not append `chart` to this spelling.
        return resolve_chart(url, None), VersionField(partial_is_tag=True, is_tag=True)
    is_oci = "://" not in url.value
    return resolve_chart(url, name, oci=is_oci), VersionField(partial_is_tag=is_oci)
