"""The tag of a GitRepository."""

from __future__ import annotations

from collections.abc import Iterator, Sequence, Set
from dataclasses import replace
from functools import partial

from updatebot.formats.finds import Find, with_overridden
from updatebot.formats.objects import each_resource, use_in
from updatebot.formats.tags import GIT_RANGE, HAS_A_CHART, TAG, TAG_PREFIX, as_git_tag, without_tag_prefix
from updatebot.kubernetes.kinds import GIT_REPOSITORY
from updatebot.kubernetes.resource import Cluster, Resource
from updatebot.model.installations import Installation
from updatebot.model.packages import ChartRef
from updatebot.model.skips import NotOurs, Skip
from updatebot.model.values import NO_VALUES
from updatebot.text.nodes import str_at
from updatebot.text.traced import Text, readable

_CHART_USERS = ("HelmRelease", "HelmChart")


def git_repositories(clusters: Sequence[Cluster]) -> Iterator[Find]:
    users = (resource for cluster in clusters for resource in cluster.resources if resource.kind.name in _CHART_USERS)
    sources = (each.get("spec", "chart", "spec", "sourceRef") or each.get("spec", "sourceRef") for each in users)
    with_charts = {str_at(each, "name") for each in sources if str_at(each, "kind") == GIT_REPOSITORY.name}
    return each_resource(clusters, (GIT_REPOSITORY,), partial(_finds, with_charts))


def _finds(with_charts: Set[str], cluster: Cluster, resource: Resource) -> Iterator[Find]:
    """Flux takes the commit first, then the name, then the range, then the tag."""
    commit, name, semver, tag = (resource.text("spec", "ref", key) for key in ("commit", "name", "semver", "tag"))
    deployed = name or semver or tag
    if not deployed or (name and not name.value.startswith(TAG_PREFIX)):
        return
    own_name = readable(resource.name)
    values = HAS_A_CHART if resource.name in with_charts else NO_VALUES
    blank = use_in(
        cluster,
        resource,
        "flux/GitRepository",
        ChartRef(own_name),
        Installation(own_name, values, resource.namespace),
    )

    def find(url: Text | None, version: Text | None) -> Find:
        use = as_git_tag(blank, url, GIT_RANGE if deployed is semver else TAG)
        if commit:
            use = replace(use, skip=Skip(NotOurs.FIXED_COMMIT))
        return Find(use, without_tag_prefix(version) if version else version, resource.origin)

    yield from with_overridden(find, resource.text("spec", "url"), deployed)
