"""Which package a repository's URL and a chart's name mean."""

from __future__ import annotations

from functools import lru_cache
from urllib.parse import urlsplit

from updatebot.model.packages import ChartRef
from updatebot.model.skips import CannotTell, NotOurs, Skip
from updatebot.sources.protocol import Address
from updatebot.sources.table import SOURCES


@lru_cache(maxsize=4096)
def chart_at(url: str, chart: str, *, default_scheme: str = "", plain_http: bool = False) -> ChartRef:
    """`chart` is empty where the URL itself ends in the chart."""
    if default_scheme and "://" not in url:
        url = f"{default_scheme}://{url}"
    try:
        parts = urlsplit(url)
        _ = parts.port  # It raises for one that is no number.
    except ValueError:
        return ChartRef(chart, skip=Skip(CannotTell.BAD_URL))
    if not parts.scheme:
        return ChartRef(chart, skip=Skip(NotOurs.NOT_A_URL))
    host = parts.netloc.rpartition("@")[2].lower()  # A password is never kept.
    for source in SOURCES:
        if parts.scheme in source.schemes:
            address = Address(parts.scheme, host, parts.path.rstrip("/"), parts.query, chart, plain_http=plain_http)
            return source.chart_at(address)
    return ChartRef(chart, skip=Skip.of(NotOurs.UNSUPPORTED_SCHEME, scheme=parts.scheme))
