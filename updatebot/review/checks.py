"""Run every check on one upgrade, for each set of values."""

from __future__ import annotations

from collections.abc import Generator, Iterator

from updatebot.markdown import code, escape
from updatebot.model import LACKS_HELM
from updatebot.review import diff, metadata
from updatebot.review.chart import Chart
from updatebot.review.findings import Deployment, Remark, Upgrade
from updatebot.review.render import Objects, RenderFailure, helm_path, render
from updatebot.review.schema import schema_violations
from updatebot.review.values import changed_defaults, removed_values


def check(upgrade: Upgrade, old: Chart | None, new: Chart) -> None:
    if old:
        upgrade.remark(metadata.subchart_remarks(old, new))
    for deployment in upgrade.deployments:
        upgrade.remark(_remarks(upgrade, old, new, deployment), deployment.environments)


def _remarks(upgrade: Upgrade, old: Chart | None, new: Chart, deployment: Deployment) -> Iterator[Remark]:
    ours = deployment.values
    yield from (Remark("unchecked", f"Values that we cannot read: {escape(gap)}.") for gap in ours.gaps)
    if old:
        yield from removed_values(old, new, ours.data)
        yield from changed_defaults(old, new, ours.data)
    yield from schema_violations(upgrade, old, new, deployment)
    if not old:
        return
    before, after = yield from _rendered(upgrade, old, new, deployment)
    packaged = metadata.packaged_crds(new, ours.data)
    old_crds = {**metadata.packaged_crds(old, deployment.old_values.data), **metadata.crds_among(before.values())}
    yield from metadata.crd_remarks(
        old_crds, {**packaged, **metadata.crds_among(after.values())}, packaged, deployment.use
    )
    yield from diff.object_remarks(before, after)
    if before or after:
        upgrade.diffs.setdefault(diff.unified(before, after), []).extend(deployment.environments)


def _rendered(
    upgrade: Upgrade, old: Chart, new: Chart, deployment: Deployment
) -> Generator[Remark, None, tuple[Objects, Objects]]:
    """Both renderings, or two empty ones and a remark on why."""
    if not helm_path():
        upgrade.lacks.add(LACKS_HELM)
        yield Remark("unchecked", "The rendered manifests, as `helm` is not installed.")
        return {}, {}
    jobs = ((old, deployment.old_values.data), (new, deployment.values.data))
    before, after = (render(chart, values, deployment) for chart, values in jobs)
    if isinstance(after, RenderFailure) and after.by_the_chart and not isinstance(before, RenderFailure):
        # What it misses may be among the values that we cannot read.
        yield Remark(
            "look" if deployment.values.gaps else "breaks",
            f"The new chart fails to render with our values: {code(after.reason)}",
        )
    elif isinstance(before, RenderFailure) or isinstance(after, RenderFailure):
        failure = next(each for each in (before, after) if isinstance(each, RenderFailure))
        if not failure.by_the_chart:
            upgrade.lacks.add(LACKS_HELM if failure.helm_is_old else "render")
        upgrade.retry |= failure.transient
        which = "old" if failure is before else "new"
        yield Remark(
            "unchecked", f"The rendered manifests, as helm failed on the {which} chart: {code(failure.reason)}"
        )
    elif not diff.differ(before, after):
        return before, after
    else:
        first, second = (render(chart, values, deployment) for chart, values in jobs)
        return (
            before if isinstance(first, RenderFailure) else diff.stable(before, first),
            after if isinstance(second, RenderFailure) else diff.stable(after, second),
        )
    return {}, {}
