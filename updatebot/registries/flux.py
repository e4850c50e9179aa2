"""The versions of Flux that a FluxInstance can have."""

from __future__ import annotations

import re

from updatebot import limits
from updatebot.config.operator import Config
from updatebot.documents.archive import read_archive
from updatebot.errors import FetchError
from updatebot.net.http import Http, within

_PUBLIC_API = "https://api.github.com"


def versions_in(artifact: bytes) -> tuple[str, ...]:
    """The operator matches its version against the folders flux/v*."""
    names = read_archive(artifact, "the Flux artifact", lambda name: False)
    return tuple(dict.fromkeys(match[1] for name in names if (match := re.match(r"flux/(v[^/]+)/", name))))


def released_versions(http: Http, config: Config) -> tuple[str, ...]:
    # Anonymous requests are limited to 60 an hour, so lend a token that is meant for github.com.
    tokens = (forge.token() for forge in config.forges.values() if forge.api_url == _PUBLIC_API and forge.has_token)
    authorize = within(_PUBLIC_API, {"Authorization": f"Bearer {token}"} if (token := next(tokens, "")) else {})
    url: str | None = f"{config.flux_releases_url}?per_page=100"
    versions: list[str] = []
    for _ in range(limits.TAG_PAGES):
        if url is None:
            return tuple(versions)
        response = http.request("GET", url, authorize=authorize)
        if not isinstance(page := response.json(), list):
            break
        versions += [str(each.get("tag_name")) for each in page if isinstance(each, dict) and not each.get("draft")]
        url = response.next_page
    raise FetchError(f"{config.flux_releases_url} did not answer with a list of releases")
