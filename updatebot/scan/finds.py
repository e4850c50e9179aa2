"""What a format reports: one use, and the text that reached its version field."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import urlsplit

from updatebot.documents.gotemplate import Coverage
from updatebot.documents.text import Text, readable
from updatebot.model import Location, Skip, Step, Use
from updatebot.versions import Reading

_OCI_NAME = re.compile(r"[\w.:\[\]-]+(/\w[\w.-]*)+", re.A)
_CHART_NAME = re.compile(r"\w[\w.+-]*(/\w[\w.+-]*)*")


class Find(NamedTuple):
    use: Use
    version: Text | None
    anchor: Text  # Where to point when there is no version text.
    digest: Text | None = None


class Source(NamedTuple):
    """Where a chart comes from, or why we cannot tell."""

    chart: str
    location: Location | None = None
    skip: Skip | None = None

    @property
    def helm_reading(self) -> Reading:
        """How Helm reads a version for this chart."""
        oci = self.location is not None and self.location.kind == "oci"
        return Reading(strict=oci, partial_is_tag=oci)


def not_ours(chart: Text | None, reason: str, *, uncertain: bool = False) -> Source:
    return Source(readable(chart.value) if chart else "", skip=Skip(reason, uncertain))


def source_at(url: Text, chart: Text | None, *, oci: bool = False, plain_http: bool = False) -> Source:
    """The chart `chart` in the repository at `url`. Without a chart, `url` is that of an OCI repository."""
    for what, text in (("chart's name", chart), ("repository's URL", url)):
        if text and text.unknown:
            return not_ours(chart, f"the {what} depends on {text.unknown}", uncertain=True)
    return _source_at(url.value.strip(), chart.value.strip() if chart else "", oci, plain_http)


@lru_cache(maxsize=4096)
def _source_at(url: str, chart: str, oci: bool, plain_http: bool) -> Source:
    try:
        parts = urlsplit(f"oci://{url}" if oci and "://" not in url else url)
        _ = parts.port
    except ValueError:
        return Source(chart, skip=Skip("the repository's URL is not valid", uncertain=True))
    host, path = parts.netloc.rpartition("@")[2].lower(), parts.path.rstrip("/")  # A password in it is never kept.
    if parts.scheme == "oci":
        name = f"{host}{path}/{chart}".rstrip("/")
        registry, _, chart = name.rpartition("/")
        if not _OCI_NAME.fullmatch(name):
            return Source(chart, skip=Skip(f"{name!r} is not a valid OCI repository", uncertain=True))
        return Source(chart, Location(f"oci://{registry}", chart, "oci", plain_http))
    if parts.scheme not in ("http", "https") or not host:
        reason = f"the scheme {parts.scheme}:// is not supported" if parts.scheme else "the repository is not a URL"
        return Source(chart, skip=Skip(reason))
    if not _CHART_NAME.fullmatch(chart):
        return Source(chart, skip=Skip(f"{chart!r} is not a chart's name"))
    return Source(chart, Location(f"{parts.scheme}://{host}{path}", chart, "index", query=parts.query))


def with_overridden(
    find: Callable[[Text | None, Text | None], Find], chart: Text | None, version: Text | None
) -> Iterator[Find]:
    """The find for a chart and version, then a dormant one for each base or default that the version overrides."""
    yield find(chart, version)
    olders = version.behind if version else ()
    for number, older in enumerate(olders):
        paired = chart
        if chart and any(other.value != chart.value for other in chart.behind):
            # The chart was overridden too, so the older version belongs to an older chart.
            beside = [other for other in (chart, *chart.behind) if other.step("").file == older.step("").file]
            if len(beside) != 1 and len(chart.behind) != len(olders):
                continue
            paired = beside[0] if len(beside) == 1 else chart.behind[number]
        yield dormant(find(paired, older))


def with_detours(coverage: Coverage, finds: Callable[[], Iterable[Find]]) -> Iterator[Find]:
    """Dormant finds from the template branches that the renderings so far did not take."""
    for _ in coverage.detours():
        yield from map(dormant, finds())


def dormant(find: Find) -> Find:
    return find._replace(use=replace(find.use, dormant=True, environment="", aliases=()))


def origins(what: str, *texts: Text | None) -> tuple[Step, ...]:
    """A step for each file that gave a part of these texts."""
    runs = {run.file.path: run for text in texts if text for run in reversed(text.runs)}
    return tuple(Step(path, run.file.line_at(run.offset), what) for path, run in runs.items())
