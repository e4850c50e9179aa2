"""What a format reports: one use, and the text that reached its version field."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from enum import IntEnum, auto
from typing import NamedTuple

from updatebot.model.installations import Installation
from updatebot.model.packages import ChartRef
from updatebot.model.pins import Lock, Use
from updatebot.model.places import Step
from updatebot.model.skips import CannotTell, Skip
from updatebot.sources.addresses import chart_at
from updatebot.text.gotemplate.coverage import Coverage
from updatebot.text.traced import Text, readable
from updatebot.versioning.field import VersionField


class Standing(IntEnum):
    """How we came to an image or a git tag. Of the finds at one place, those with the lowest count."""

    DEPLOYED = auto()
    AS_WRITTEN = auto()  # In an own chart's values or an object that a format reads, which may make more of it.
    LOOSE = auto()  # In a file, whatever reads that.
    RENOVATE_COMMENT = auto()
    MARKER = auto()


class Find(NamedTuple):
    use: Use
    version: Text | None
    anchor: Text  # Where to point when there is no version text.
    digest: Text | None = None
    is_fallback: bool = False  # It counts only where no other format understands the same text.
    local_chart: str | None = None  # The folder of its chart, if that is in the repository. It gets the use's values.
    git_source: str = ""  # The name of the repository in which it looks for that folder, if it names one.
    git_revision: str = ""  # For a chart from git, its address and reference. It may hold a secret, and is never shown.
    standing: Standing = Standing.DEPLOYED
    echoes: tuple[Text, ...] = ()

    @classmethod
    def of_local_chart(cls, use: Use, folder: str, git_source: str = "", git_revision: str = "") -> Find:
        """For a release that has no version field, and so no pin to list."""
        return cls(use, None, Text(""), local_chart=folder, git_source=git_source, git_revision=git_revision)


def version_and_digest(find: Find) -> tuple[Text | None, Text | None]:
    """A digest may stand in the version's own field, as in `1.2.3@sha256:…`."""
    if not find.version:
        return None, find.digest
    version = find.version.strip()
    at = version.value.find("@sha256:")
    if at > 0 and not find.digest:
        return version.slice(0, at), version.slice(at + 1)
    return version, find.digest


def use_for(kind: str, chart: ChartRef, installation: Installation, chain: Iterable[Step]) -> Use:
    """A use whose version is read as Helm reads one for that chart."""
    has_tags = chart.package is not None and chart.package.source.has_tags
    return Use(
        kind=kind,
        chart=chart.name,
        package=chart.package,
        installation=installation,
        version_field=VersionField(strict=has_tags, partial_is_tag=has_tags),
        chain=tuple(chain),
        skip=chart.skip,
    )


def digest_beside(digest: Text | None, tag: Text | None, deployed: Text | None) -> Text | None:
    """An overridden tag goes with the digest in its own file, if there is one."""
    if not digest or not tag or tag is deployed:
        return digest
    return next((each for each in (*digest.behind, digest) if each.where().file == tag.where().file), None)


def with_lock(use: Use, lock: Lock) -> Use:
    return replace(use, lock=lock, chain=(*use.chain, Step(lock.span.file, lock.span.line, "the lock")))


def skipped_chart(name: Text | None, skip: Skip) -> ChartRef:
    return ChartRef(readable(name.value) if name else "", skip=skip)


def resolve_chart(url: Text, chart: Text | None, *, oci: bool = False, plain_http: bool = False) -> ChartRef:
    """The chart `chart` in the repository at `url`. Without a chart, `url` is that of an OCI repository."""
    for part, text in (("the chart's name", chart), ("the repository's URL", url)):
        if text and text.unknown:
            return skipped_chart(chart, Skip.of(CannotTell.UNKNOWN_PART, part=part, cause=text.unknown))
    name = chart.value.strip() if chart else ""
    return chart_at(url.value.strip(), name, default_scheme="oci" if oci else "", plain_http=plain_http)


def with_overridden(
    find: Callable[[Text | None, Text | None], Find], chart: Text | None, version: Text | None
) -> Iterator[Find]:
    """The find for a chart and version, then a dormant one for each base or default that the version overrides."""
    yield find(chart, version)
    olders = version.behind if version else ()
    for number, older in enumerate(olders):
        if not chart or all(other.value == chart.value for other in chart.behind):
            yield dormant(find(chart, older))
            continue
        # The chart was overridden too, so the older version belongs to an older chart.
        in_same_file = [other for other in (chart, *chart.behind) if other.where().file == older.where().file]
        if len(in_same_file) == 1:
            yield dormant(find(in_same_file[0], older))
        elif len(chart.behind) == len(olders):
            yield dormant(find(chart.behind[number], older))


def with_detours(coverage: Coverage, finds: Callable[[], Iterable[Find]]) -> Iterator[Find]:
    """Dormant finds from the template branches that the renderings so far did not take."""
    for _ in coverage.detours():
        yield from map(dormant, finds())


def dormant(find: Find) -> Find:
    installation = replace(find.use.installation, environment="", aliases=())
    return find._replace(use=replace(find.use, dormant=True, installation=installation))
