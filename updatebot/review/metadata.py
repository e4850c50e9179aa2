"""What a chart says about itself: Kubernetes versions, deprecation, security, subcharts and CRDs."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from updatebot.markdown import code
from updatebot.model import Release, Use
from updatebot.review.chart import Chart, coalesce, value_at
from updatebot.review.findings import Remark, Upgrade
from updatebot.review.notes.artifacthub import changes
from updatebot.versions import parse_range, parse_version, risk_of

Crds = Mapping[str, Any]  # By name.


def step_remarks(upgrade: Upgrade) -> Iterator[Remark]:
    old, new = parse_version(upgrade.old), parse_version(upgrade.new)
    if old and new and new.order < old.order:
        yield Remark("look", "This is a downgrade.")
    elif not upgrade.location.is_chart:
        if old and new and old.numbers[:2] != new.numbers[:2]:
            line = code(f"{new.major}.{new.numbers[1]}")
            yield Remark(
                "look",
                f"Upgrade the Flux Operator first, to a version that embeds Flux {line}: it installs no other minor.",
            )
        if upgrade.location.kind == "flux-releases":
            yield Remark(
                "unchecked", f"Whether your operator ships Flux {code(upgrade.new)}: it leaves out some releases."
            )
    elif risk_of(upgrade.old, upgrade.new) == "major":
        zero = " (below 1.0.0 a minor step is one)" if new and not new.major else ""
        yield Remark("look", f"This is a major version{zero}, so the publisher expects it to break something.")


def is_security_update(release: Release) -> bool:
    flagged = release.annotation("artifacthub.io/containsSecurityUpdates") == "true"
    return flagged or any(change.kind == "security" for change in changes(release))


def release_remarks(new: Release, between: Iterable[Release]) -> Iterator[Remark]:
    if new.field("deprecated") == "true" or new.metadata.get("deprecated") is True:
        yield Remark("look", "The chart is deprecated.")
    if fixing := [code(release.version) for release in between if is_security_update(release)]:
        yield Remark("look", f"This is a security update, by the publisher's notes on {', '.join(fixing[:10])}.")


def archive_url_remarks(new: Release, use: Use) -> Iterator[Remark]:
    """Helm follows an index to a registry; Flux does not."""
    scheme = new.archive_url.partition("://")[0]
    if use.location and use.location.kind == "index" and scheme == "oci" and use.kind.startswith("flux/"):
        text = f"The index points to {code(new.archive_url)}, which Flux cannot fetch through it"
        yield Remark("breaks", f"{text}; switch to an OCIRepository or a HelmRepository of `type: oci`.")


def kubernetes_remarks(old: str, new: str, cluster: str | None) -> Iterator[Remark]:
    if not new:
        return
    if cluster and not supports(new, cluster):
        yield Remark(
            "breaks", f"The chart needs Kubernetes {code(new)}, and the policy says that we run {code(cluster)}."
        )
    elif new != old:
        was = f" (it was {code(old)})" if old else ""
        advice = "" if cluster else "; set `kubernetes_version` in the policy to have that checked"
        yield Remark("info" if cluster else "look", f"The chart now needs Kubernetes {code(new)}{was}{advice}.")


def supports(constraint: str, cluster: str) -> bool:
    wanted, version = parse_range(constraint), parse_version(cluster)
    return not wanted or not version or wanted.admits(version)


def subchart_remarks(old: Chart, new: Chart) -> Iterator[Remark]:
    def versions(chart: Chart) -> dict[str, str]:
        declared = {str(each.get("alias") or each.get("name")): str(each.get("version")) for each in chart.dependencies}
        return declared | {key: subchart.field("version") for key, subchart in chart.subcharts.items()}

    return change_remarks("subchart", versions(old), versions(new))


def change_remarks(what: str, old: Mapping[str, str], new: Mapping[str, str]) -> Iterator[Remark]:
    for name in sorted(old.keys() | new.keys()):
        if name not in new:
            yield Remark("info", f"The {what} {code(name)} is no longer used.")
        elif name not in old:
            yield Remark("info", f"The {what} {code(name)} {code(new[name])} is new.")
        elif old[name] != new[name]:
            yield Remark("info", f"The {what} {code(name)} goes from {code(old[name])} to {code(new[name])}.")


def packaged_crds(chart: Chart, values: Mapping[str, Any]) -> Crds:
    """Those in crds/, of the chart and of its enabled subcharts."""
    found: dict[str, Any] = {}
    merged = coalesce(chart.defaults, values)
    for key, subchart in chart.subcharts.items():
        if chart.is_enabled(key, merged):
            found |= packaged_crds(subchart, own if isinstance(own := merged.get(key), dict) else {})
    return {**found, **crds_among(chart.crd_documents)}


def crds_among(objects: Iterable[Any]) -> Crds:
    crds = (each for each in objects if value_at(each, ["kind"]) == "CustomResourceDefinition")
    return {str(value_at(each, ["metadata", "name"])): each.get("spec") for each in crds}


def crd_remarks(old: Crds, new: Crds, not_upgraded: Iterable[str], use: Use) -> Iterator[Remark]:
    """`not_upgraded` are those in crds/, which Helm installs once and then leaves alone."""
    stale = []
    for name in sorted(old.keys() | new.keys()):
        if name not in new:
            yield Remark("breaks", f"The CRD {code(name)} is removed.")
        elif name not in old:
            yield Remark("look", f"The CRD {code(name)} is added.")
        elif lost := _served(old[name]) - _served(new[name]):
            yield Remark("breaks", f"The CRD {code(name)} no longer serves {', '.join(map(code, sorted(lost)))}.")
        elif old[name] != new[name]:
            yield Remark("info", f"The CRD {code(name)} changes.")
        if name in not_upgraded and old.get(name) != new.get(name):
            stale.append(name)
    if stale and not use.upgrades_crds:
        remedy = (
            "set `spec.upgrade.crds: CreateReplace` or apply them" if use.kind.startswith("flux/") else "apply them"
        )
        yield Remark(
            "look", f"Helm will not upgrade the CRDs in `crds/` ({', '.join(map(code, stale[:8]))}); {remedy} yourself."
        )


def _served(spec: Any) -> set[str]:
    versions = value_at(spec, ["versions"])
    if not isinstance(versions, list):
        return {str(value_at(spec, ["version"]))}
    return {
        str(each.get("name"))
        for each in versions
        if isinstance(each, dict) and str(each.get("served")).lower() != "false"
    }
