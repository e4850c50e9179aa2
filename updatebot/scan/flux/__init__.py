"""Flux: HelmRelease, HelmChart, OCIRepository and FluxInstance."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from updatebot.documents.nodes import is_true, node_at, str_at
from updatebot.documents.text import Text, readable
from updatebot.model import Location, Skip, Step
from updatebot.scan.files import Files
from updatebot.scan.finds import Find, Source, not_ours, origins, source_at, with_overridden
from updatebot.scan.flux.references import References
from updatebot.scan.flux.values import release_values
from updatebot.scan.manifests import Cluster, Resource, each_resource
from updatebot.scan.manifests.reconcile import depends_on
from updatebot.versions import Reading

_HELM_LAYER = "application/vnd.cncf.helm.chart.content.v1.tar+gzip"
_FLUX_RELEASES = Location("https://github.com/fluxcd", "flux2", "flux-releases")


def finds(files: Files) -> Iterator[Find]:
    flux = _Flux(files)
    yield from each_resource(files, ("HelmRelease",), flux.release)
    yield from each_resource(files, ("HelmChart", "OCIRepository"), flux.unreferenced)
    yield from each_resource(files, ("FluxInstance",), _instance)


class _Flux:
    def __init__(self, files: Files) -> None:
        self._references = References(files)
        self._referenced: set[int] = set()

    def release(self, cluster: Cluster, release: Resource) -> Iterator[Find]:
        name, namespace = release.name, release.namespace
        target = release.string("spec", "targetNamespace")
        scope = f"{cluster.name} HelmRelease"
        fields: dict[str, Any] = {
            "release": readable(release.string("spec", "releaseName") or (f"{target}-{name}" if target else name)),
            "namespace": readable(target or namespace),
            "provides": (f"{scope} {namespace}/{name}",),
            "needs": tuple(f"{scope} {needed}" for needed in depends_on(release)),
            "reconcile": (("helmrelease", namespace, name),),
            "upgrades_crds": release.string("spec", "upgrade", "crds") == "CreateReplace",
            "values": partial(release_values, cluster, release),
        }
        if str_at(release.document, "apiVersion").startswith("helm.fluxcd.io/"):
            yield from _flux_1_release(cluster, release, fields | {"reconcile": ()})
        elif node_at(release.document, "spec", "chart"):
            yield from self._chart(cluster, release, release, ("spec", "chart", "spec"), fields)
        elif node_at(release.document, "spec", "chartRef"):
            found = self._references.follow(cluster, release, ("spec", "chartRef"))
            if isinstance(found, Skip):
                source = Source(readable(release.string("spec", "chartRef", "name")), skip=found)
                yield Find(release.use("flux/HelmRelease", cluster, source, Reading(), **fields), None, release.origin)
                return
            for holder in found:
                self._referenced.add(id(holder.origin))
                yield from self._holder(cluster, release, holder, fields)

    def unreferenced(self, cluster: Cluster, holder: Resource) -> Iterator[Find]:
        """A source that no release here uses. One that only feeds Kustomizations holds manifests, not a chart."""
        if id(holder.origin) in self._referenced:
            return
        for find in self._holder(cluster, holder, holder, {"release": readable(holder.name)}):
            if holder.kind == "OCIRepository" and self._references.holds_manifests(holder):
                find = find._replace(use=replace(find.use, skip=Skip("this artifact holds manifests, not a chart")))
            yield find

    def _holder(self, cluster: Cluster, user: Resource, holder: Resource, fields: dict[str, Any]) -> Iterator[Find]:
        if holder.kind == "HelmChart":
            return self._chart(cluster, user, holder, ("spec",), fields)
        return _oci_repository(cluster, user, holder, fields)

    def _chart(
        self, cluster: Cluster, user: Resource, holder: Resource, at: tuple[str, ...], fields: dict[str, Any]
    ) -> Iterator[Find]:
        repositories = self._references.follow(cluster, holder, (*at, "sourceRef"))
        steps: tuple[Step, ...] = () if holder is user else (holder.step, *holder.chain)

        def find(chart: Text | None, version: Text | None) -> Find:
            reading, source_steps = Reading(), tuple[Step, ...]()
            if not chart:
                source = not_ours(
                    Text(holder.name), "it names no chart; if it is a patch, its target is not here", uncertain=True
                )
            elif isinstance(repositories, Skip):
                source = Source(readable(chart.value), skip=repositories)
            else:
                repository = repositories[0]
                url, oci = repository.text("spec", "url") or Text(""), repository.string("spec", "type") == "oci"
                source = source_at(url, chart, oci=oci, plain_http=is_true(repository.get("spec", "insecure")))
                reading = Reading(strict=source.helm_reading.strict)
                source_steps = (
                    repository.step,
                    *(step for step in origins("the source's URL", url) if step.file != repository.file),
                )
            use = user.use(f"flux/{holder.kind}", cluster, source, reading, (*steps, *source_steps), **fields)
            return Find(use, version, chart or holder.origin)

        return with_overridden(find, holder.text(*at, "chart"), holder.text(*at, "version"))


def _flux_1_release(cluster: Cluster, release: Resource, fields: dict[str, Any]) -> Iterator[Find]:
    """The Helm Operator's HelmRelease names its repository itself."""
    url = release.text("spec", "chart", "repository")

    def find(chart: Text | None, version: Text | None) -> Find:
        source = source_at(url, chart) if url else not_ours(chart or Text(release.name), "it names no Helm repository")
        return Find(release.use("flux/HelmRelease", cluster, source, Reading(), **fields), version, release.origin)

    return with_overridden(find, release.text("spec", "chart", "name"), release.text("spec", "chart", "version"))


def _oci_repository(cluster: Cluster, user: Resource, holder: Resource, fields: dict[str, Any]) -> Iterator[Find]:
    tag, semver, digest = (holder.text("spec", "ref", key) for key in ("tag", "semver", "digest"))
    version: Text | None
    # Flux takes the digest first, then the range, then the tag.
    if semver and not (digest and tag):
        helm_layer = holder.string("spec", "layerSelector", "mediaType") == _HELM_LAYER
        version, tag_filter = semver, holder.string("spec", "ref", "semverFilter")
        reading = Reading(always_lists=True, sees_build=helm_layer, tag_filter=tag_filter)
    else:
        version, reading = tag, Reading(ranges=False, is_tag=True)
    steps = () if holder is user else (holder.step, *holder.chain)

    def find(url: Text | None, found: Text | None) -> Find:
        if url:
            source = source_at(url, None, oci=True, plain_http=is_true(holder.get("spec", "insecure")))
        else:
            source = not_ours(
                Text(holder.name), "it has no URL; if it is a patch, its target is not here", uncertain=True
            )
        use = user.use("flux/OCIRepository", cluster, source, reading, steps, **fields)
        return Find(use, found, url or holder.origin, _digest_beside(digest, found, version))

    return with_overridden(find, holder.text("spec", "url"), version)


def _digest_beside(digest: Text | None, tag: Text | None, deployed: Text | None) -> Text | None:
    """An overridden tag goes with the digest in its own file, if there is one."""
    if not digest or not tag or tag is deployed:
        return digest
    return next((each for each in (*digest.behind, digest) if each.step("").file == tag.step("").file), None)


def _instance(cluster: Cluster, instance: Resource) -> Iterator[Find]:
    artifact = instance.text("spec", "distribution", "artifact")
    if artifact and artifact.unknown:
        source = not_ours(Text("flux"), f"its artifact depends on {artifact.unknown}", uncertain=True)
    else:
        location = Location(artifact.value, "flux", "flux-artifact") if artifact else _FLUX_RELEASES
        source = Source(location.chart, location)
    use = instance.use("flux/FluxInstance", cluster, source, Reading(), release=instance.name)
    return with_overridden(
        lambda _, version: Find(use, version, instance.origin), None, instance.text("spec", "distribution", "version")
    )
