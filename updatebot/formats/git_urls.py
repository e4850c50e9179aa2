"""Git tags in URLs: a remote kustomize base, a release's download, and a raw file."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from updatebot.formats.finds import Find, with_overridden
from updatebot.formats.holders import KUSTOMIZATION, Holder
from updatebot.formats.protocol import Format
from updatebot.formats.tags import TAG, TAG_OR_BRANCH, as_git_tag, is_a_usual_branch
from updatebot.helm.images import masked
from updatebot.kubernetes.images import REFERRING_KEYS
from updatebot.kubernetes.resource import Cluster
from updatebot.model.pins import Pin
from updatebot.model.skips import NotOurs, Skip
from updatebot.text.files import Files
from updatebot.text.nodes import Map, texts_at
from updatebot.text.traced import Text

_REPOSITORY = r"(?P<repository>https?://[^/\s]+(?:/[^/\s]+){2,}?)"
_FILE = r"/[^\s]+"
_DOWNLOADS = tuple(
    re.compile(pattern)
    for pattern in (
        rf"{_REPOSITORY}/releases/download/(?P<tag>[^\s?#]+)/[^/\s]+",
        rf"{_REPOSITORY}/-/releases/(?P<tag>[^/\s]+)/downloads{_FILE}",
        rf"https://raw\.githubusercontent\.com(?P<on_github>(?:/[^/\s]+){{2}})/(?:refs/tags/)?(?P<ref>[^/\s]+){_FILE}",
        rf"{_REPOSITORY}(?:/-)?/raw/(?:refs/tags/|tag/)?(?!branch/|commit/)(?P<ref>[^/\s]+){_FILE}",
    )
)
_REFERENCE = re.compile(r"[?&](?:ref|version)=(?:refs/tags/)?(?P<ref>[^&\s]+)")
# kustomize takes the first of these that it finds for the end of the repository.
_ROOT = r"(?:git::)?(?P<repository>(?:\w+://[^/]+/|[^/:@]+@[^/:]+[:/]|github\.com[:/])"
_BASES = tuple(
    re.compile(_ROOT + end) for end in (r".*?_git/[^/?]+)", r"[^?]*?)//", r"[^?]*?\.git)(?=[/?])", r"[^/?]+/[^/?]+)")
)
_NAMED_FILE = re.compile(r"[\w.-]+=(?=https?://)")  # As a generator has it.
_CHECKSUM_KEY = re.compile(r"(?i)sha\d*(sum)?$|checksum|digest|integrity")
_MAX_LENGTH = 2000


class GitUrls(Format):
    def tag_finds(self, files: Files, clusters: Sequence[Cluster], holders: Sequence[Holder]) -> Iterator[Find]:
        for holder in holders:
            for path, entries, _ in holder.maps:
                for key, value in entries.items():
                    is_a_base = holder.use.kind == KUSTOMIZATION and not path and key in REFERRING_KEYS
                    for text in [value] if isinstance(value, Text) else texts_at(value):
                        # A chart's archive must not get past the review as a mere file.
                        if "/" in text.value and key != "chart" and len(text.value) < _MAX_LENGTH:
                            yield from _finds(holder, entries, text, may_be_a_base=is_a_base)


def _finds(holder: Holder, entries: Map, url: Text, *, may_be_a_base: bool) -> Iterator[Find]:
    if named := _NAMED_FILE.match(url.value):
        url = url.slice(named.end())
    if may_be_a_base and (reference := _REFERENCE.search(url.value)):
        yield from _base(holder, url, url.slice(*reference.span("ref")))
    elif url.value.startswith("http"):
        spelt = masked(url)
        if match := next(filter(None, (pattern.fullmatch(spelt) for pattern in _DOWNLOADS)), None):
            yield from _download(holder, entries, url, match)


def _base(holder: Holder, url: Text, reference: Text) -> Iterator[Find]:
    match = next(filter(None, (pattern.match(url.value) for pattern in _BASES)), None)
    if match and not is_a_usual_branch(reference):
        use = as_git_tag(holder.use, url.slice(*match.span("repository")), TAG_OR_BRANCH)
        yield holder.find(replace(use, kind="kustomize/resources"), reference, url)


def _download(holder: Holder, entries: Map, url: Text, match: re.Match[str]) -> Iterator[Find]:
    groups = match.groupdict()
    start, end = match.span("tag" if "tag" in groups else "ref")
    if is_a_usual_branch(url.slice(start, end)):
        return
    if "on_github" in groups:
        repository = Text.join(["https://github.com", url.slice(*match.span("on_github"))])
    else:
        repository = url.slice(*match.span("repository"))
    blank = as_git_tag(holder.use, repository, TAG if "tag" in groups else TAG_OR_BRANCH)
    if any(_CHECKSUM_KEY.search(key) and value for key, value in entries.items()):
        blank = replace(blank, skip=Skip(NotOurs.HAS_CHECKSUM))
    elif url.unknown and not blank.skip:
        blank = as_git_tag(holder.use, url, TAG)
    tag = url.slice(start, end)
    if "%" in tag.value:
        blank = replace(blank, skip=Skip(NotOurs.IN_PIECES))
    bare = Pin.without_tag_prefix(tag.value)
    # A file's name often has the version too.
    repeated = re.compile(rf"(?<![\d.]){re.escape(bare)}(?!\.?\d)").finditer(url.value, end) if "." in bare else ()
    places = [(end - len(bare), end), *(each.span() for each in repeated)]
    cuts = [0, *(offset for place in places for offset in place), len(url.value)]
    download = tuple(url.value[first:last] for first, last in zip(cuts[::2], cuts[1::2], strict=True))
    use = replace(blank, kind="url", download=download)
    for find in with_overridden(lambda _, each: holder.find(use, each, url), None, tag):
        yield find._replace(echoes=tuple(url.slice(*place) for place in places[1:])) if find.version is tag else find
