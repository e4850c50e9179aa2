"""A Helm repository: its index, revalidated once per run, and its archives."""

from __future__ import annotations

import contextlib
import io
import os
import threading
from collections.abc import Collection
from datetime import UTC, datetime
from typing import IO
from urllib.parse import urljoin

from updatebot import limits
from updatebot.errors import BadArchive, FetchError
from updatebot.model import Location, Release
from updatebot.net import guard
from updatebot.net.cache import Cache, Document
from updatebot.net.http import Http, Response
from updatebot.registries.credentials import Credentials
from updatebot.registries.index import Index
from updatebot.registries.indexparse import NotAnIndex

_VALIDATORS = {"etag": "If-None-Match", "last-modified": "If-Modified-Since"}
_KEPT_IN_MEMORY = 256 * 1024  # A fleet has more small indexes than a process has file handles.
_READING = threading.Lock()  # Reading is all computation: in turns it is as fast, and takes one index's memory.


class _Unchanged(Exception):
    pass


class HelmRepository:
    def __init__(self, location: Location, http: Http, cache: Cache, credentials: Credentials) -> None:
        self._base, self._query = location.registry + "/", f"?{location.query}" if location.query else ""
        self._url = f"{self._base}index.yaml{self._query}"
        self._http, self._cache, self._credentials = http, cache, credentials
        self._document = self._fetch()
        self._memory = None
        if isinstance(self._document.file, io.BytesIO) or self._document.size <= _KEPT_IN_MEMORY:
            self._document.file.seek(0)
            self._memory = self._document.file.read(self._document.size)
            self._document.file.close()
        self._refusal: FetchError | None = None
        with _READING:
            self._index = Index(self._read, self._document.size, cache.derived(self._url, self._document))

    def close(self) -> None:
        if self._memory is None and (cuts := self._index.new_cuts()):
            self._cache.keep_derived(self._url, self._document, cuts)
        self._document.file.close()

    def read(self, charts: Collection[str]) -> None:
        with _READING:
            try:
                if not self._refusal:
                    self._index.read(charts)
            except NotAnIndex as error:
                self._refusal = FetchError(f"{self._base}index.yaml is not a Helm index: {error}")
            if self._refusal and not self._index.knows(charts):
                raise self._refusal

    def versions(self, chart: str) -> tuple[str, ...]:
        self.read([chart])
        if versions := self._index.versions(chart):
            return versions
        raise FetchError(f"{self._base}index.yaml has no chart named {chart!r}")

    def release(self, chart: str, version: str) -> Release:
        self.read([chart])
        try:
            entry = self._index.entry(chart, version)
            if entry is None:
                raise FetchError(f"{self._base}index.yaml has no {chart} {version}")
            urls, digest = entry.get("urls"), entry.get("digest")
            url = urls[0] if isinstance(urls, list) and urls and isinstance(urls[0], str) else ""
            if url and "://" not in url:
                url = urljoin(self._base, url) + self._query
        except (NotAnIndex, ValueError) as error:
            raise FetchError(f"{self._base}index.yaml is broken: {error}") from None
        digest = digest if isinstance(digest, str) else ""
        return Release(version, digest, parse_time(entry.get("created")), entry, url, digest)

    def archive(self, release: Release) -> bytes:
        def download() -> bytes:
            if not release.archive_url.lower().startswith(("http://", "https://")):
                raise BadArchive(f"the index gives no HTTP or OCI URL for {release.version}")
            authorize, limit = self._credentials.for_index, limits.ARCHIVE_BYTES
            return self._http.request("GET", release.archive_url, authorize=authorize, limit=limit).ok().body

        if not release.archive_digest:
            return download()
        return self._cache.by_digest(release.archive_digest, guard.shown(release.archive_url), download)

    def _read(self, offset: int, length: int) -> bytes:
        if self._memory is not None:
            return self._memory[offset : offset + length]
        return os.pread(self._document.file.fileno(), length, offset)

    def _fetch(self) -> Document:
        cached = self._cache.document(self._url)
        with contextlib.ExitStack() as stack:
            if cached:
                stack.enter_context(cached.file)
            try:
                try:
                    with self._cache.writing(self._cache.path("documents", self._url)) as file:
                        return self._cache.seal(file, self._download(file, cached))
                except OSError:  # The disk is full, or the cache is read-only.
                    memory = io.BytesIO()
                    self._download(memory, cached)
                    return Document(memory, memory.tell(), {})
            except _Unchanged:
                assert cached
                stack.pop_all()
                return cached

    def _download(self, file: IO[bytes], cached: Document | None) -> dict[str, str]:
        conditions, authorize = cached.validators if cached else {}, self._credentials.for_index
        response = self._http.request(
            "GET", self._url, headers=conditions, authorize=authorize, limit=limits.INDEX_BYTES, sink=file
        )
        if response.status == 304 and conditions:
            raise _Unchanged
        if response.ok().status != 200 or _looks_cut_off(response, file):
            raise FetchError(f"{self._base}index.yaml arrived incomplete", transient=True)
        # A date has only whole seconds, so it is the last resort.
        name = next((name for name in _VALIDATORS if name in response.headers), None)
        return {_VALIDATORS[name]: response.headers[name]} if name and _is_safe(name, response) else {}


def _is_safe(validator: str, response: Response) -> bool:
    """A file that changed in the very second that it was sent may change again under the same date."""
    return validator == "etag" or response.headers[validator] != response.headers.get("date")


def _looks_cut_off(response: Response, file: IO[bytes]) -> bool:
    """Without a length, only the content shows that a connection broke: the rest of YAML is still YAML."""
    if "content-length" in response.headers or "chunked" in response.headers.get("transfer-encoding", ""):
        return False
    file.seek(max(file.tell() - 256, 0))
    tail = file.read()
    return not tail.endswith((b"\n", b"}")) and b"\ngenerated:" not in tail


def parse_time(text: object) -> datetime | None:
    try:
        time = datetime.fromisoformat(str(text))
        return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        return None
