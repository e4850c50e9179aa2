"""The tag of a GitRepository."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from updatebot.formats.finds import Find, with_overridden
from updatebot.formats.objects import use_in
from updatebot.formats.tags import GIT_RANGE, TAG, as_git_tag
from updatebot.kubernetes.resource import Cluster, Resource
from updatebot.model.installations import Installation
from updatebot.model.packages import ChartRef
from updatebot.model.skips import NotOurs, Skip
from updatebot.model.values import NO_VALUES
from updatebot.text.traced import Text, readable

_TAGS = "refs/tags/"


def git_repository(cluster: Cluster, resource: Resource) -> Iterator[Find]:
    """Flux takes the commit first, then the name, then the range, then the tag."""
    commit, name, semver, tag = (resource.text("spec", "ref", key) for key in ("commit", "name", "semver", "tag"))
    deployed = name or semver or tag
    if not deployed or (name and not name.value.startswith(_TAGS)):
        return
    own_name = readable(resource.name)
    blank = use_in(
        cluster,
        resource,
        "flux/GitRepository",
        ChartRef(own_name),
        Installation(own_name, NO_VALUES, resource.namespace),
    )

    def find(url: Text | None, version: Text | None) -> Find:
        use = as_git_tag(blank, url, GIT_RANGE if deployed is semver else TAG)
        if commit:
            use = replace(use, skip=Skip(NotOurs.FIXED_COMMIT))
        is_named = version is not None and version.value.startswith(_TAGS)
        return Find(use, version.slice(len(_TAGS)) if version and is_named else version, resource.origin)

    yield from with_overridden(find, resource.text("spec", "url"), deployed)
