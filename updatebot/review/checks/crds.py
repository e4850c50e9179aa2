"""CRDs that come, go or change, and those that Helm will not upgrade."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from updatebot.helm.chart import Chart
from updatebot.kubernetes.crds import CRD_KIND, served_schemas
from updatebot.model.changes import Comparison
from updatebot.model.findings import Finding, FindingCode
from updatebot.review.checks.objects import is_kept
from updatebot.review.crd_changes import crds_of, has_changed
from updatebot.review.evidence import Evidence

Crds = Mapping[str, Any]  # By name.


def check(comparison: Comparison, evidence: Evidence) -> Iterator[Finding]:
    if not evidence.old.chart or not evidence.new.chart or not comparison.before.chart:  # An install makes them all.
        return
    rendering, installer = evidence.rendering, comparison.installation.installer
    before, after = crds_of(rendering.before), crds_of(rendering.after)
    old, new = before.all, after.all
    is_complete = rendering.succeeded or not _may_render_crds(evidence.new.chart)
    yield from _comings_and_goings(old, new, before.templated, new_is_complete=is_complete)
    changed = [
        name for name in sorted(old.keys() & new.keys()) if has_changed(old[name], new[name], rendering.crd_schemas)
    ]
    if changed:
        yield Finding.of(FindingCode.CRDS_CHANGED, "info", names=tuple(changed))

    # A tool that applies crds/ with the rest knows no difference between the two folders.
    if rendering.succeeded and not (installer.only_renders and installer.upgrades_crds):
        for name in sorted(before.templated.keys() & after.packaged.keys() - after.templated.keys()):
            if not is_kept(old[name]):
                yield Finding.of(FindingCode.CRD_LEFT_RELEASE, "breaks", name=name)
    if not installer.only_renders:
        for name in sorted(before.packaged.keys() & after.templated.keys() - before.templated.keys()):
            yield Finding.of(FindingCode.CRD_JOINS_RELEASE, "look", name=name)

    # Helm installs those in crds/ once, and then leaves them alone.
    stale = tuple(
        name for name in sorted(after.packaged.keys() - after.templated.keys()) if name not in old or name in changed
    )
    if not stale or installer.upgrades_crds:
        return
    if installer.crds_setting:
        yield Finding.of(FindingCode.CRDS_NEED_SETTING, "look", names=stale, setting=installer.crds_setting)
    else:
        yield Finding.of(FindingCode.CRDS_NOT_UPGRADED, "look", names=stale)


def _may_render_crds(chart: Chart) -> bool:
    outside = (data for path, data in chart.files.items() if not path.startswith("crds/"))
    return any(CRD_KIND.encode() in data for data in outside) or ".Files" in chart.templates


def _comings_and_goings(old: Crds, new: Crds, templated: Iterable[str], *, new_is_complete: bool) -> Iterator[Finding]:
    for name in sorted(old.keys() | new.keys()):
        if name not in new and not new_is_complete:
            yield Finding.of(FindingCode.CRD_LEFT_FOLDER, "look", name=name)
        elif name not in new:
            if not (name in templated and is_kept(old[name])):
                yield Finding.of(FindingCode.CRD_REMOVED, "breaks", name=name)
        elif name not in old:
            yield Finding.of(FindingCode.CRD_ADDED, "look", name=name)
        elif lost := served_schemas(old[name]).keys() - served_schemas(new[name]).keys():
            yield Finding.of(FindingCode.CRD_VERSION_DROPPED, "breaks", name=name, versions=tuple(sorted(lost)))
