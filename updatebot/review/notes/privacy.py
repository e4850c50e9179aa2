"""Which private repositories a description may quote."""

from __future__ import annotations

from collections.abc import Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

from updatebot.forges.addresses import Upstreams
from updatebot.forges.upstream import Upstream
from updatebot.support.errors import FetchError


class Audience(NamedTuple):
    """The repository that a description is for, and the operator's `changelog_repositories`."""

    allowed: Sequence[str]
    web_url: str = ""
    name: str = ""
    private: bool = False

    def may_read(self, upstream: Upstream) -> bool:
        if not upstream.is_private:
            return True
        if self.private and self.web_url == upstream.web_url and _owner(self.name) == _owner(upstream.present_name):
            return True
        names = (upstream.name.lower(), upstream.url.lower())
        return any(fnmatchcase(name, pattern.lower()) for pattern in self.allowed for name in names)


def _owner(name: str) -> str:
    return name.partition("/")[0].lower()


class QuotableUpstreams:
    def __init__(self, upstreams: Upstreams, audience: Audience) -> None:
        self._upstreams, self._audience = upstreams, audience

    def open(self, url: str) -> tuple[Upstream, str]:
        """The repository, and the path in it that the URL names. Raises `FetchError`."""
        upstream, path = self._upstreams.open(url)
        if not self._audience.may_read(upstream):
            raise FetchError("it is private; list it under changelog_repositories to have it quoted here", status=403)
        return upstream, path
