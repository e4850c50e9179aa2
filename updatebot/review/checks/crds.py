"""CRDs that come, go or change, and those that Helm will not upgrade."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from updatebot.helm.chart import Chart, coalesce, value_at
from updatebot.model.changes import Comparison
from updatebot.review.evidence import Evidence
from updatebot.review.findings import Finding, FindingCode

Crds = Mapping[str, Any]  # The spec of each, by its name.

_MAX_NAMED = 8


def check(comparison: Comparison, evidence: Evidence) -> Iterator[Finding]:
    if not evidence.old.chart or not evidence.new.chart:
        return
    packaged = _packaged(evidence.new.chart, comparison.after.values.data)
    old = {**_packaged(evidence.old.chart, comparison.before.values.data), **_among(evidence.rendering.before.values())}
    new = {**packaged, **_among(evidence.rendering.after.values())}
    is_complete = evidence.rendering.succeeded or not _may_render_crds(evidence.new.chart)
    yield from _changes(old, new, new_is_complete=is_complete)

    # Helm installs those in crds/ once, and then leaves them alone.
    stale = tuple(name for name in sorted(packaged) if old.get(name) != new[name])[:_MAX_NAMED]
    installer = comparison.installation.installer
    if not stale or installer.upgrades_crds:
        return
    if installer.crds_setting:
        yield Finding.of(FindingCode.CRDS_NEED_SETTING, "look", names=stale, setting=installer.crds_setting)
    else:
        yield Finding.of(FindingCode.CRDS_NOT_UPGRADED, "look", names=stale)


def _may_render_crds(chart: Chart) -> bool:
    outside = (data for path, data in chart.files.items() if not path.startswith("crds/"))
    return any(b"CustomResourceDefinition" in data for data in outside) or ".Files" in chart.templates


def _changes(old: Crds, new: Crds, *, new_is_complete: bool) -> Iterator[Finding]:
    for name in sorted(old.keys() | new.keys()):
        if name not in new and not new_is_complete:
            yield Finding.of(FindingCode.CRD_LEFT_FOLDER, "look", name=name)
        elif name not in new:
            yield Finding.of(FindingCode.CRD_REMOVED, "breaks", name=name)
        elif name not in old:
            yield Finding.of(FindingCode.CRD_ADDED, "look", name=name)
        elif lost := _served(old[name]) - _served(new[name]):
            yield Finding.of(FindingCode.CRD_VERSION_DROPPED, "breaks", name=name, versions=tuple(sorted(lost)))
        elif old[name] != new[name]:
            yield Finding.of(FindingCode.CRD_CHANGED, "info", name=name)


def _packaged(chart: Chart, values: Mapping[str, Any]) -> Crds:
    """Those in crds/, of the chart and of its enabled subcharts."""
    found: dict[str, Any] = {}
    merged = coalesce(chart.defaults, values)
    for key, subchart in chart.subcharts.items():
        if chart.is_enabled(key, merged):
            own = merged.get(key)
            found |= _packaged(subchart, own if isinstance(own, dict) else {})
    return {**found, **_among(chart.crd_documents)}


def _among(objects: Iterable[Any]) -> Crds:
    crds = (each for each in objects if value_at(each, ["kind"]) == "CustomResourceDefinition")
    return {str(value_at(each, ["metadata", "name"])): each.get("spec") for each in crds}


def _served(spec: Any) -> set[str]:
    versions = value_at(spec, ["versions"])
    if not isinstance(versions, list):
        return {str(value_at(spec, ["version"]))}
    return {
        str(each.get("name"))
        for each in versions
        if isinstance(each, dict) and str(each.get("served")).lower() != "false"
    }
