"""What a chart's name and its repository mean, in the spellings that helm itself takes."""

from __future__ import annotations

import re
from typing import NamedTuple

from updatebot.formats.finds import resolve_chart, skipped_chart
from updatebot.helm.local_charts import local_chart_at
from updatebot.model.packages import ChartRef
from updatebot.model.skips import CannotTell, NotOurs, Skip
from updatebot.text.files import Files, name_of
from updatebot.text.traced import Text

_OCI_REFERENCE = re.compile(r"(?P<url>oci://[^/]+/[^:@]+)(?::(?P<tag>[^@]+))?(?:@(?P<digest>.+))?")


class NamedChart(NamedTuple):
    """An `oci://` address may hold a tag and a digest."""

    chart: ChartRef
    tag: Text | None = None
    digest: Text | None = None
    local_folder: str | None = None


def in_oci_address(address: Text, *, plain_http: bool = False) -> NamedChart | None:
    reference = _OCI_REFERENCE.fullmatch(address.value)
    if not reference:
        return None
    parts = {name: address.slice(*reference.span(name)) for name, part in reference.groupdict().items() if part}
    return NamedChart(resolve_chart(parts["url"], None, plain_http=plain_http), parts.get("tag"), parts.get("digest"))


def in_named_source(files: Files, source: str, chart: Text) -> ChartRef | None:
    """Where the policy's `sources` has the URL of a repository that files know only by name."""
    url = files.sources.get(source)
    return resolve_chart(Text(url), chart) if url else None


def named_chart(
    files: Files, repository: Text | None, chart: Text | None, *, folder: str | None = None, plain_http: bool = False
) -> NamedChart:
    """As `helm install CHART --repo REPOSITORY` reads them. A path starts from `folder`, if the tool takes one."""
    if chart and (in_address := in_oci_address(chart, plain_http=plain_http)):
        return in_address
    if repository and not chart:
        return in_oci_address(repository, plain_http=plain_http) or _skipped(Text(""), Skip(CannotTell.NO_CHART))
    if not chart:
        return _skipped(Text(""), Skip(CannotTell.NO_CHART))
    if re.search("://|::|^git@|\\.tgz$", chart.value):
        return _skipped(chart, Skip(NotOurs.ARCHIVE_OR_GIT))
    if repository and ("://" in repository.value or repository.unknown):
        return NamedChart(resolve_chart(repository, chart, plain_http=plain_http))
    return _without_a_url(files, Text.join([repository, "/", chart]) if repository else chart, folder)


def _without_a_url(files: Files, path: Text, folder: str | None) -> NamedChart:
    if path.unknown:
        return _skipped(path, Skip.of(CannotTell.UNKNOWN_PART, part="the chart", cause=path.unknown))
    local = None if folder is None else local_chart_at(files, folder, path.value)
    if local is not None or path.value.startswith((".", "/")):
        return _skipped(path, Skip(NotOurs.LOCAL_CHART))._replace(local_folder=local)
    alias, _, name = path.value.partition("/")
    if not name:
        return _skipped(path, Skip(NotOurs.NO_HELM_REPOSITORY))
    if chart := in_named_source(files, alias, path.slice(len(alias) + 1)):
        return NamedChart(chart)
    return _skipped(path, Skip.of(NotOurs.REPOSITORY_ALIAS, alias=alias))


def _skipped(path: Text, skip: Skip) -> NamedChart:
    return NamedChart(skipped_chart(Text(name_of(path.value.partition("?")[0].rstrip("/"))), skip))
