"""Work out how the cluster would render a release: its version, its APIs, and as an upgrade."""

from __future__ import annotations

import json
import re
from collections.abc import Set
from typing import NamedTuple

from updatebot.helm.template import RenderFailure, RenderOptions
from updatebot.kubernetes.crds import apis_defined, apis_used, crds_in
from updatebot.kubernetes.served import is_built_in, served
from updatebot.model.apis import API_VERSION
from updatebot.model.changes import Comparison
from updatebot.review.rendering.renderer import ChartRenderer
from updatebot.review.rendering.trial import Budget, Data, Rendered, Subject, Trial


class Setting(NamedTuple):
    """Where the new chart fails as the cluster would render it, the trial is the nearest one in which it does not."""

    trial: Trial
    needed_apis: tuple[str, ...] = ()
    upgrade_failure: RenderFailure | None = None


def kubernetes_version_of(comparison: Comparison) -> str | None:
    return comparison.installation.capabilities.kubernetes_version or comparison.kubernetes_version


def first_trial(
    comparison: Comparison, old: ChartRenderer, new: ChartRenderer, in_repository: Set[str], budget: Budget
) -> Trial:
    installation = comparison.installation
    version = kubernetes_version_of(comparison)
    declared = {*installation.capabilities.api_versions, *comparison.api_versions}
    declared |= {name.rpartition("/")[0] for name in declared if name.rpartition("/")[2][0].isupper()}
    readable = old.chart.templates + new.chart.templates + json.dumps(comparison.after.values.data)
    # Only those that a template could ask for, as each is part of a render's key in the cache.
    groups = {group for group in {name.partition("/")[0] for name in in_repository} if group in readable}
    known = {name for name in in_repository if name.partition("/")[0] in groups} | served(version)
    options = RenderOptions.for_release(installation.name, installation.namespace)._replace(
        kubernetes_version=version,
        api_versions=frozenset(declared | known if "APIVersions" in readable else declared),
        is_upgrade=comparison.before.chart is not None and not installation.installer.only_renders,
    )
    return Trial(Subject("old", old, options, budget), Subject("new", new, options, budget))


def settle(trial: Trial, before: Data, after: Data) -> Setting:
    """The old chart runs today, so the cluster has what that needs, and what that makes."""
    old = _made_to_render(trial.old, before)
    asked = trial.old.renderer.asked_apis | trial.new.renderer.asked_apis
    if asked and (rendered := old.render(before)):
        old = _with_apis(old, _apis_of(rendered, before) & asked)
    as_in_cluster = trial.new.with_options(old.options._replace(is_upgrade=trial.new.options.is_upgrade))
    if not old.render(before):
        return Setting(trial)
    new = _made_to_render(as_in_cluster, after)
    if not new.render(after):
        return Setting(Trial(old, new.with_options(old.options)))
    failure = None
    if new.options.is_upgrade != as_in_cluster.options.is_upgrade:
        failure = _upgrade_failure(new, after)
        if not old.options.is_upgrade and _is_same(failure, _upgrade_failure(old, before)):
            failure = None  # Both look up something that only a cluster has.
    needed = tuple(sorted(new.options.api_versions - old.options.api_versions))
    # Both are compared as an install if either must be.
    is_upgrade = old.options.is_upgrade and new.options.is_upgrade
    old, new = (each.with_options(each.options._replace(is_upgrade=is_upgrade)) for each in (old, new))
    return Setting(Trial(old, new), needed, failure)


def _made_to_render(subject: Subject, values: Data) -> Subject:
    """With as few more APIs as it takes, or as an install. Where neither helps, as it is."""
    if subject.render(values):
        return subject
    asked = {name for name in subject.renderer.asked_apis if re.fullmatch(API_VERSION, name) and not is_built_in(name)}
    missing = asked - subject.options.api_versions
    starts = [subject]
    if subject.options.is_upgrade and re.search(r"\.Is(Upgrade|Install)\b", subject.renderer.chart.templates):
        starts.append(subject.with_options(subject.options._replace(is_upgrade=False)))
    for start in starts:
        if start.render(values):
            return start
        if missing and _with_apis(start, missing).render(values):
            for name in sorted(missing):
                if len(missing) > 1 and _with_apis(start, missing - {name}).render(values):
                    missing = missing - {name}
            return _with_apis(start, missing)
    return subject


def _with_apis(subject: Subject, more: Set[str]) -> Subject:
    return subject.with_options(subject.options._replace(api_versions=subject.options.api_versions | more))


def _apis_of(rendered: Rendered, values: Data) -> set[str]:
    renderer = rendered.subject.renderer
    found = {name for document in rendered.manifest.documents for name in apis_used(document.text)}
    crds = [*crds_in(rendered.manifest), *renderer.packaged_crds(values)]
    return found | {name for crd in crds for name in apis_defined(crd)}


def _upgrade_failure(subject: Subject, values: Data) -> RenderFailure | None:
    result = subject.with_options(subject.options._replace(is_upgrade=True)).attempt(values)
    return result if isinstance(result, RenderFailure) else None


def _is_same(one: RenderFailure | None, other: RenderFailure | None) -> bool:
    """Apart from the lines and columns that it names."""
    return bool(one and other and re.sub(r":\d+", "", one.reason) == re.sub(r":\d+", "", other.reason))
