"""Comments that name an image or a git repository for a tag."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace

from updatebot.formats.bot_comments import BotComment, values_in, version_in
from updatebot.formats.finds import Find, Standing, use_for
from updatebot.formats.tags import TAG, as_git_tag, as_image
from updatebot.helm.images import split_image
from updatebot.kubernetes.variables import substitute
from updatebot.model.installations import Installation
from updatebot.model.packages import ChartRef
from updatebot.model.pins import Use
from updatebot.model.places import Step
from updatebot.model.values import NO_VALUES
from updatebot.text.files import is_yaml
from updatebot.text.traced import Text
from updatebot.versioning.tags.patterns import fault_of

_GIT_HOSTS = {
    "github-releases": "https://github.com",
    "github-tags": "https://github.com",
    "gitlab-releases": "https://gitlab.com",
    "gitlab-tags": "https://gitlab.com",
    "git-tags": "",
}
_TAGGED = re.compile(r"(?:[\w.:/-]+:)?\w[\w.+/-]*(?:@sha256:[0-9a-f]{64})?", re.A)
_EXTRACTS_A_PREFIX = re.compile(r"\^?(?P<prefix>[\w/-]*?)(?:v\?)?\(\?P?<version>[^()]*\)\$?")


def tags_marked_by(comment: BotComment) -> Iterator[Find]:
    settings = comment.settings
    step = Step(comment.file.path, comment.line, "the marker")
    blank = use_for("marker", ChartRef(""), Installation("", NO_VALUES), [step])
    use = _ours(blank, settings) if comment.is_ours else _renovates(blank, settings)
    if not use:
        return
    tag, digest = _tag_in(comment.code)
    if not tag:
        if comment.is_ours and is_yaml(comment.file.path):
            raise comment.lacks_a_version()
        return
    version_field = use.version_field
    scheme, colon, pattern = settings.get("versioning", "").partition(":")
    if scheme == "regex" and colon and not fault_of(pattern):
        version_field = version_field._replace(tag_pattern=pattern)
    if written := settings.get("extractVersion"):
        extracted = _EXTRACTS_A_PREFIX.fullmatch(written)
        if not extracted:
            return
        tag = Text.join([extracted["prefix"], tag])
    if use.type == "git" and tag.value[0].isdigit():
        version_field = version_field._replace(may_lack_v=True)
    use = replace(use, version_field=version_field, installation=replace(use.installation, name=use.chart))
    yield Find(use, tag, tag, digest, standing=Standing.MARKER if comment.is_ours else Standing.RENOVATE_COMMENT)


def _ours(blank: Use, settings: Mapping[str, str]) -> Use | None:
    if "image" in settings:
        return as_image(blank, Text(settings["image"]))
    return as_git_tag(blank, Text(settings["git"]), TAG) if "git" in settings else None


def _renovates(blank: Use, settings: Mapping[str, str]) -> Use | None:
    """As `datasource=docker depName=NAME`, or for short as `docker=NAME`."""
    source = settings.get("datasource") or next(
        (key for key in ("docker", "image", *_GIT_HOSTS) if key in settings), ""
    )
    name = settings.get("packageName") or settings.get("depName") or settings.get(source)
    registry = settings.get("registryUrl", "").rstrip("/")
    if name and source in ("docker", "image"):
        host = registry.rpartition("://")[2]
        return as_image(blank, Text(f"{host}/{name}" if host and not name.startswith(f"{host}/") else name))
    if name and source in _GIT_HOSTS:
        is_whole = ":" in name or not _GIT_HOSTS[source]
        return as_git_tag(blank, Text(name if is_whole else f"{registry or _GIT_HOSTS[source]}/{name}"), TAG)
    return None


def _tag_in(code: Text) -> tuple[Text | None, Text | None]:
    """With its digest. The line's value is a tag or an image, or else has one version in it."""
    values = (substitute(each, lambda name, depth: None) for each in values_in(code))
    for value in values:
        if _TAGGED.fullmatch(value.value) and "://" not in value.value:
            name, tag, digest = split_image(value)
            if tag or (re.search(r"\d", name.value) and "/" not in name.value):
                return tag or name, digest
    return version_in(code), None
