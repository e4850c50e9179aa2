"""Flux: HelmRelease, HelmChart, OCIRepository and FluxInstance."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from updatebot.formats.finds import Find, digest_beside, resolve_chart, skipped_chart, with_overridden
from updatebot.formats.flux.git import git_repositories
from updatebot.formats.flux.references import HELM_CHART, HELM_REPOSITORY, OCI_REPOSITORY, References
from updatebot.formats.flux.values import ReleaseValues
from updatebot.formats.holders import Holder
from updatebot.formats.objects import each_resource, use_in
from updatebot.formats.protocol import Format
from updatebot.formats.references import in_named_source
from updatebot.helm.local_charts import local_chart_at
from updatebot.kubernetes.kinds import FLUX_INSTANCE, GIT_REPOSITORY, Kind
from updatebot.kubernetes.reconcile import depends_on
from updatebot.kubernetes.resource import Cluster, Resource
from updatebot.model.installations import FluxObject, Installation, Installer
from updatebot.model.packages import ChartRef
from updatebot.model.pins import Use
from updatebot.model.places import Step
from updatebot.model.skips import CannotTell, NotOurs, Skip
from updatebot.model.values import NO_VALUES
from updatebot.sources.flux_artifact import flux_in_artifact
from updatebot.sources.flux_releases import RELEASED_FLUX
from updatebot.text.files import Files
from updatebot.text.nodes import is_true, node_at
from updatebot.text.traced import Text, origins, readable
from updatebot.versioning.field import VersionField

_HELM_LAYER = "application/vnd.cncf.helm.chart.content.v1.tar+gzip"

_INSTALLER = Installer(crds_setting="spec.upgrade.crds: CreateReplace", follows_index_to_oci=False)

_HELM_RELEASE = Kind(
    "helm.toolkit.fluxcd.io",
    "HelmRelease",
    application_paths=("/metadata/name", "/spec/chart/spec/chart"),
    version_path="/spec/chart/spec/version",
)
_FLUX_1_RELEASE = Kind("helm.fluxcd.io", "HelmRelease", application_paths=("/metadata/name",))


class Flux(Format):
    kinds = (_HELM_RELEASE, _FLUX_1_RELEASE, HELM_REPOSITORY, HELM_CHART, OCI_REPOSITORY, FLUX_INSTANCE)
    looks_across_clusters = True

    def finds(self, files: Files, clusters: Sequence[Cluster]) -> Iterator[Find]:
        flux = _Flux(files, clusters)
        yield from each_resource(clusters, (_HELM_RELEASE, _FLUX_1_RELEASE), flux.release)
        yield from each_resource(clusters, (HELM_CHART, OCI_REPOSITORY), flux.unreferenced)
        yield from each_resource(clusters, (FLUX_INSTANCE,), _instance)

    def tag_finds(self, files: Files, clusters: Sequence[Cluster], holders: Sequence[Holder]) -> Iterator[Find]:
        return git_repositories(clusters)


class _Release(NamedTuple):
    """An object in a cluster, and what it installs."""

    cluster: Cluster
    resource: Resource
    installation: Installation

    def use(self, kind: str, chart: ChartRef, version_field: VersionField, steps: Iterable[Step] = ()) -> Use:
        use = use_in(self.cluster, self.resource, f"flux/{kind}", chart, self.installation, steps)
        return replace(use, version_field=version_field)

    def steps_to(self, holder: Resource) -> tuple[Step, ...]:
        return () if holder is self.resource else (holder.step, *holder.chain)


class _Flux:
    """A holder is the object that has the version: the HelmRelease itself, a HelmChart or an OCIRepository."""

    def __init__(self, files: Files, clusters: Sequence[Cluster]) -> None:
        self._files = files
        self._references = References(files, clusters)
        self._referenced: set[int] = set()

    def release(self, cluster: Cluster, resource: Resource) -> Iterator[Find]:
        release = _Release(cluster, resource, _installation(self._files, cluster, resource))
        if resource.kind is _FLUX_1_RELEASE:
            yield from _flux_1_release(release)
        elif node_at(resource.document, "spec", "chart"):
            yield from self._chart(release, resource, ("spec", "chart", "spec"))
        elif node_at(resource.document, "spec", "chartRef"):
            yield from self._chart_ref(release)

    def unreferenced(self, cluster: Cluster, holder: Resource) -> Iterator[Find]:
        """A source that no release here uses. One that only feeds Kustomizations holds manifests, not a chart."""
        if id(holder.origin) in self._referenced:
            return
        release = _Release(cluster, holder, Installation(readable(holder.name), NO_VALUES, installer=_INSTALLER))
        for find in self._in_holder(release, holder):
            if holder.kind is OCI_REPOSITORY and self._references.holds_manifests(holder):
                find = find._replace(use=replace(find.use, skip=Skip(NotOurs.MANIFESTS)))
            yield find

    def _chart_ref(self, release: _Release) -> Iterator[Find]:
        holders = self._references.follow(release.cluster, release.resource, ("spec", "chartRef"))
        if isinstance(holders, Skip):
            chart = skipped_chart(release.resource.text("spec", "chartRef", "name"), holders)
            yield Find(release.use("HelmRelease", chart, VersionField()), None, release.resource.origin)
            return
        for holder in holders:
            self._referenced.add(id(holder.origin))
            yield from self._in_holder(release, holder)

    def _in_holder(self, release: _Release, holder: Resource) -> Iterator[Find]:
        if holder.kind is HELM_CHART:
            return self._chart(release, holder, ("spec",))
        return _oci_repository(release, holder)

    def _chart(self, release: _Release, holder: Resource, at: tuple[str, ...]) -> Iterator[Find]:
        repositories = self._references.follow(release.cluster, holder, (*at, "sourceRef"))

        def find(name: Text | None, version: Text | None) -> Find:
            steps = release.steps_to(holder)
            if not name:
                chart = skipped_chart(Text(holder.name), Skip(CannotTell.NO_CHART))
            elif isinstance(repositories, Skip):
                chart = self._defined_elsewhere(holder, at, name, repositories) or skipped_chart(name, repositories)
            else:
                chart = _chart_in(repositories[0], name)
                steps += _steps_to_url(repositories[0])
            version_field = VersionField(strict=chart.package is not None and chart.package.source.has_tags)
            use = release.use(holder.kind.name, chart, version_field, steps)
            if not name or holder.string(*at, "sourceRef", "kind") != GIT_REPOSITORY.name:
                return Find(use, version, name or holder.origin)
            return Find(
                use,
                version,
                name,
                local_chart=local_chart_at(self._files, "", name.value.lstrip("/")),
                git_source=holder.string(*at, "sourceRef", "name"),
                git_revision=self._references.git_revision(release.cluster, holder, (*at, "sourceRef")),
            )

        return with_overridden(find, holder.text(*at, "chart"), holder.text(*at, "version"))

    def _defined_elsewhere(self, holder: Resource, at: tuple[str, ...], chart: Text, skip: Skip) -> ChartRef | None:
        """The policy knows a HelmRepository as NAMESPACE/NAME, or as NAME in any namespace."""
        if skip.code not in (CannotTell.NO_SUCH_SOURCE, CannotTell.NO_SUCH_SOURCE_IN_NAMESPACE):
            return None
        name = holder.string(*at, "sourceRef", "name")
        namespace = holder.string(*at, "sourceRef", "namespace") or holder.namespace
        return in_named_source(self._files, f"{namespace}/{name}", chart) or in_named_source(self._files, name, chart)


def _installation(files: Files, cluster: Cluster, release: Resource) -> Installation:
    name = release.name
    namespace = release.namespace
    target = release.string("spec", "targetNamespace")
    default_name = f"{target}-{name}" if target else name
    scope = f"{cluster.name} HelmRelease"
    is_flux_1 = release.kind is _FLUX_1_RELEASE
    return Installation(
        name=readable(release.string("spec", "releaseName") or default_name),
        values=ReleaseValues(files, cluster, release),
        namespace=readable(target or namespace),
        installer=_INSTALLER._replace(upgrades_crds=release.string("spec", "upgrade", "crds") == "CreateReplace"),
        provides=(f"{scope} {namespace}/{name}",),
        needs=tuple(f"{scope} {needed}" for needed in depends_on(release)),
        applied_by=() if is_flux_1 else (FluxObject("helmrelease", namespace, name),),
    )


def _chart_in(repository: Resource, name: Text) -> ChartRef:
    return resolve_chart(
        repository.text("spec", "url") or Text(""),
        name,
        oci=repository.string("spec", "type") == "oci",
        plain_http=is_true(repository.get("spec", "insecure")),
    )


def _steps_to_url(repository: Resource) -> tuple[Step, ...]:
    parts = origins("the source's URL", repository.text("spec", "url"))
    return (repository.step, *(step for step in parts if step.file != repository.file))


def _flux_1_release(release: _Release) -> Iterator[Find]:
    """The Helm Operator's HelmRelease names its repository itself."""
    resource = release.resource
    url = resource.text("spec", "chart", "repository")

    def find(name: Text | None, version: Text | None) -> Find:
        if url:
            chart = resolve_chart(url, name)
        else:
            chart = skipped_chart(name or Text(resource.name), Skip(NotOurs.NO_HELM_REPOSITORY))
        return Find(release.use("HelmRelease", chart, VersionField()), version, resource.origin)

    return with_overridden(find, resource.text("spec", "chart", "name"), resource.text("spec", "chart", "version"))


def _oci_repository(release: _Release, holder: Resource) -> Iterator[Find]:
    digest = holder.text("spec", "ref", "digest")
    deployed, version_field = _oci_version(holder)

    def find(url: Text | None, version: Text | None) -> Find:
        if url:
            chart = resolve_chart(url, None, oci=True, plain_http=is_true(holder.get("spec", "insecure")))
        else:
            chart = skipped_chart(Text(holder.name), Skip.of(CannotTell.NO_URL, key="URL"))
        use = release.use("OCIRepository", chart, version_field, release.steps_to(holder))
        use = replace(use, digest_goes_beside="spec.ref.tag")
        return Find(use, version, url or holder.origin, digest_beside(digest, version, deployed))

    return with_overridden(find, holder.text("spec", "url"), deployed)


def _oci_version(holder: Resource) -> tuple[Text | None, VersionField]:
    """Flux takes the digest first, then the range, then the tag."""
    tag = holder.text("spec", "ref", "tag")
    semver = holder.text("spec", "ref", "semver")
    digest = holder.text("spec", "ref", "digest")
    if not semver or (digest and tag):
        return tag, VersionField(ranges=False, is_tag=True)
    return semver, VersionField(
        always_lists=True,
        sees_build=holder.string("spec", "layerSelector", "mediaType") == _HELM_LAYER,
        tag_filter=holder.string("spec", "ref", "semverFilter"),
    )


def _instance(cluster: Cluster, instance: Resource) -> Iterator[Find]:
    artifact = instance.text("spec", "distribution", "artifact")
    if artifact and artifact.unknown:
        flux = ChartRef("flux", skip=Skip.of(CannotTell.UNKNOWN_PART, part="its artifact", cause=artifact.unknown))
    else:
        package = flux_in_artifact(artifact.value) if artifact else RELEASED_FLUX
        flux = ChartRef(package.name, package)
    use = use_in(cluster, instance, "flux/FluxInstance", flux, Installation(instance.name, NO_VALUES))
    version = instance.text("spec", "distribution", "version")
    return with_overridden(lambda _, each: Find(use, each, instance.origin), None, version)
