"""Read files and releases from a chart's source repository on GitHub, GitLab or Gitea."""

from __future__ import annotations

import base64
import contextlib
import re
from collections.abc import Callable, Iterator
from fnmatch import fnmatchcase
from functools import partial
from typing import Any, NamedTuple
from urllib.parse import quote

from updatebot.config.operator import Config, api_url
from updatebot.errors import ConfigError, FetchError
from updatebot.net import guard
from updatebot.net.http import Http, Response, page_after, within
from updatebot.once import Once

_RELEASE_PAGES = 5
_VIEW = re.compile(r"/(?:-/)?(?:(?:tree|blob|src/branch|src/tag)/[^/]+(?:/(.*))?|releases(?:/.*)?|-/.*)$")


class Reader(NamedTuple):
    """The repository being updated, which decides what private repositories its descriptions may quote."""

    web_url: str = ""
    name: str = ""
    private: bool = False


class Published(NamedTuple):
    tag: str
    text: str
    url: str


class Repository:
    def __init__(self, kind: str, web_url: str, name: str, get: Callable[[str], Response]) -> None:
        self.name, self.url, self._kind, self._get = name, f"{web_url}/{name}", kind, get
        self._api = api_url(kind, web_url) + (
            f"/projects/{quote(name, safe='')}" if kind == "gitlab" else f"/repos/{quote(name)}"
        )
        about = self._get(self._api).json()
        if not isinstance(about, dict) or "default_branch" not in about:
            raise FetchError(f"{self.url} is not a repository", status=404)
        self._branch = quote(str(about["default_branch"]), safe="")
        self.private = (
            bool(about.get("private") or about.get("internal")) or about.get("visibility", "public") != "public"
        )
        # A forge answers for an old name too, and who may be quoted goes by the present one.
        self.owner = str(about.get("full_name") or about.get("path_with_namespace") or name).partition("/")[0]

    def names(self, folder: str) -> list[str]:
        if self._kind == "gitlab":
            items = list(self._pages(f"{self._api}/repository/tree?per_page=100&path={quote(folder)}", 10))
        else:
            items = list(self._pages(f"{self._api}/contents/{quote(folder)}".rstrip("/"), 1))
        return [str(item.get("name")) for item in items]

    def read(self, path: str) -> str:
        if self._kind == "gitlab":
            data = self._get(f"{self._api}/repository/files/{quote(path, safe='')}/raw?ref={self._branch}").ok().body
        else:
            found = self._get(f"{self._api}/contents/{quote(path)}").json()
            if isinstance(found, dict) and not found.get("content") and found.get("sha"):  # Over 1 MB.
                found = self._get(f"{self._api}/git/blobs/{quote(str(found['sha']))}").json()
            try:
                data = base64.b64decode(found["content"])
            except (ValueError, TypeError, KeyError):
                raise FetchError(f"{self.link(path)} is not a file") from None
        return data.decode("utf-8-sig", errors="replace")

    def link(self, path: str) -> str:
        view = {"github": "blob", "gitlab": "-/blob"}.get(self._kind, "src/branch")
        return f"{self.url}/{view}/{self._branch}/{path}"

    def releases(self) -> Iterator[Published]:
        """Newest first, and only the latest few hundred."""
        listed = self._pages(f"{self._api}/releases?per_page=100&limit=50", _RELEASE_PAGES)
        return (self._published(item) for item in listed if not item.get("draft"))

    def release(self, tag: str) -> Published | None:
        response = self._get(f"{self._api}/releases/{'' if self._kind == 'gitlab' else 'tags/'}{quote(tag, safe='')}")
        return self._published(item) if response.status != 404 and isinstance(item := response.json(), dict) else None

    def _published(self, item: dict[str, Any]) -> Published:
        tag = str(item.get("tag_name"))
        url = f"{self.url}/-/releases/{tag}" if self._kind == "gitlab" else f"{self.url}/releases/tag/{tag}"
        return Published(tag, str(item.get("body") or item.get("description") or ""), url)

    def _pages(self, url: str, most: int) -> Iterator[dict[str, Any]]:
        for _ in range(most):
            response = self._get(url)
            page = response.json() if response.status != 404 else []
            yield from (item for item in page if isinstance(item, dict)) if isinstance(page, list) else ()
            if not response.next_page:
                return
            url = page_after(url, response.next_page)


class Repositories:
    def __init__(self, config: Config, http: Http, reader: Reader) -> None:
        self._config, self._http, self._reader = config, http, reader
        self._once = Once()

    def open(self, url: str) -> tuple[Repository, str]:
        """The repository that a URL leads to, and the path in it that the URL names. Raises `FetchError`."""
        parts = re.fullmatch(
            r"(https?://[\w.:\[\]-]+)(/[^?#\s]*)([?#].*)?", url.strip().replace("://www.github", "://github")
        )
        if not parts or "/." in parts[2].replace("/.github", "") or "%" in parts[2].partition("/releases/")[0]:
            raise FetchError("it is not a repository's address", status=404)
        address = parts[1] + parts[2].rstrip("/")
        forges = [
            (key, each)
            for key, each in self._config.forges.items()
            if each.web_url and guard.covers(each.web_url, address)
        ]
        web_url = forges[0][1].web_url if forges else parts[1]
        view = _VIEW.search(address, len(web_url))
        path = address[len(web_url) : view.start() if view else None].strip("/").removesuffix(".git")
        if "/" not in path:
            raise FetchError("it is not a repository's address", status=404)
        host = web_url.partition("://")[2]
        guessed = ["github"] if host == "github.com" else ["gitlab"] if "gitlab" in host else ["gitea", "gitlab"]
        *others, last = [forges[0][1].type.replace("forgejo", "gitea")] if forges else guessed
        forge = forges[0][0] if forges else None
        for kind in others:
            with contextlib.suppress(FetchError):
                return self._repository(kind, web_url, path, forge), (view and view[1]) or ""
        return self._repository(last, web_url, path, forge), (view and view[1]) or ""

    def _repository(self, kind: str, web_url: str, path: str, forge: str | None) -> Repository:
        name = path if kind == "gitlab" else "/".join(path.split("/")[:2])
        repository = Repository(kind, web_url, name, partial(self._get, api_url(kind, web_url), forge))
        if repository.private and not self._may_quote(repository, web_url):
            raise FetchError("it is private; list it under changelog_repositories to have it quoted here", status=403)
        return repository

    def _may_quote(self, repository: Repository, web_url: str) -> bool:
        reader = self._reader
        if (
            reader.private
            and reader.web_url == web_url
            and reader.name.partition("/")[0].lower() == repository.owner.lower()
        ):
            return True
        names = (repository.name.lower(), repository.url.lower())
        return any(
            fnmatchcase(name, pattern.lower()) for pattern in self._config.changelog_repositories for name in names
        )

    def _get(self, root: str, forge: str | None, url: str) -> Response:
        def fetch() -> Response:
            try:
                token = self._config.forges[forge].token() if forge else ""
            except ConfigError:
                token = ""
            return self._http.request(
                "GET", url, authorize=within(root, {"Authorization": f"Bearer {token}"} if token else {})
            )

        return self._once(url, fetch)
