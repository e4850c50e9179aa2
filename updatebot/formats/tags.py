"""Uses of images and git tags."""

from __future__ import annotations

import re
from dataclasses import replace

from updatebot.model.packages import ChartRef, PinType
from updatebot.model.pins import Use
from updatebot.model.skips import CannotTell, Skip
from updatebot.model.values import Gap, Values
from updatebot.sources.git_tags import GitTags
from updatebot.sources.oci.images import ImageRegistry
from updatebot.text.files import name_of
from updatebot.text.traced import Text, readable
from updatebot.versioning.field import VersionField

TAG = VersionField("tags", ranges=False, is_tag=True)
TAG_OR_BRANCH = TAG._replace(is_guess=True)
GIT_RANGE = VersionField(always_lists=True, sees_build=False, is_tag=True)
HAS_A_CHART = Values({}, (Gap("the chart that a release takes from this git repository"),))
TAG_PREFIX = "refs/tags/"

_USUAL_BRANCH = re.compile(r"HEAD|main|master|trunk|develop|refs/heads/.*|refs")


def is_a_usual_branch(reference: Text) -> bool:
    """These are not even listed."""
    return _USUAL_BRANCH.fullmatch(reference.value) is not None


def without_tag_prefix(reference: Text) -> Text:
    return reference.slice(len(TAG_PREFIX)) if reference.value.startswith(TAG_PREFIX) else reference


def as_image(use: Use, name: Text) -> Use:
    if name.unknown:
        skip = Skip.of(CannotTell.UNKNOWN_PART, part="the image's name", cause=name.unknown)
        return _of(use, "image", ChartRef(name_of(readable(name.value)), skip=skip), TAG)
    return _of(use, "image", ImageRegistry.image_named(name.value.strip()), TAG)


def as_git_tag(use: Use, url: Text | None, version_field: VersionField) -> Use:
    if not url:
        repository = ChartRef("", skip=Skip.of(CannotTell.NO_URL, key="URL"))
    elif url.unknown:
        repository = ChartRef("", skip=Skip.of(CannotTell.UNKNOWN_PART, part="the repository's URL", cause=url.unknown))
    else:
        repository = GitTags.repository_at(url.value.strip())
    return _of(use, "git", repository, version_field)


def _of(use: Use, pin_type: PinType, named: ChartRef, version_field: VersionField) -> Use:
    name = named.name or use.chart
    return replace(use, type=pin_type, chart=name, package=named.package, skip=named.skip, version_field=version_field)
