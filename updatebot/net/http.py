"""One HTTP client for a run: bounded in time, size and retries, and careful about where credentials go."""

from __future__ import annotations

import json
import ssl
from collections.abc import Mapping, Sequence
from functools import cache
from typing import IO, Any, NamedTuple
from urllib.parse import urljoin

import httpx

from updatebot import __version__
from updatebot.net import guard
from updatebot.net.auth import ScopedAuth
from updatebot.net.connections import NetworkTransport, NoCookies
from updatebot.net.exchange import EXTENSION, Exchange, PublishedFile, exchange_of
from updatebot.net.failures import EXPLAINED_ERRORS, explain
from updatebot.net.guarded_transport import GuardedTransport
from updatebot.net.pacing import PacingTransport
from updatebot.net.retries import TRANSIENT_STATUSES, RetryingTransport
from updatebot.support import limits
from updatebot.support.errors import ConfigError, FetchError

_MAX_REDIRECTS = 9
_TIMEOUT = httpx.Timeout(30, connect=10, pool=None)
_INDEX_TIMEOUT = httpx.Timeout(None, connect=10)  # A server may put one together for minutes. The deadline still holds.


class Response(NamedTuple):
    status: int
    headers: Mapping[str, str]
    body: bytes
    url: str
    next_page: str | None

    def ok(self) -> Response:
        if not 200 <= self.status < 300:
            hint = "; check the credentials for it" if self.status in (401, 403) else ""
            if self.status in TRANSIENT_STATUSES:
                hint = "; it is down or busy, so try again later"
            message = f"{guard.shown(self.url)} answered {self.status}{hint}"
            raise FetchError(message, status=self.status, transient=self.status in TRANSIENT_STATUSES)
        return self

    def json(self) -> Any:
        try:
            return json.loads(self.ok().body)
        except (ValueError, RecursionError):
            raise FetchError(f"{guard.shown(self.url)} did not answer with JSON") from None


class Http:
    def __init__(self, ca_files: Sequence[str] = (), allowed_hosts: Sequence[str] = ()) -> None:
        network = NetworkTransport(cache(lambda: tls_context(ca_files)))
        self._client = httpx.Client(
            transport=PacingTransport(RetryingTransport(GuardedTransport(network, allowed_hosts))),
            headers={"User-Agent": f"updatebot/{__version__}", "Accept-Encoding": "gzip"},
            cookies=NoCookies(),
            max_redirects=_MAX_REDIRECTS,
        )

    def close(self) -> None:
        self._client.close()

    def request(
        self,
        method: str,
        url: str,
        *,
        headers: Mapping[str, str] | None = None,
        auth: ScopedAuth | None = None,
        limit: int = limits.RESPONSE_BYTES,
        sink: IO[bytes] | None = None,
        file: PublishedFile | None = None,
        may_lack_tls: bool = False,
        json_body: object = None,
        form: Mapping[str, str] | None = None,
        content: bytes | None = None,
    ) -> Response:
        """Only GET and HEAD are repeated or redirected. With a `sink`, the body of a 200 goes there, unzipped."""
        is_read_only = method in ("GET", "HEAD")
        exchange = Exchange(url, is_read_only, limit=limit, sink=sink, file=file, may_lack_tls=may_lack_tls)
        if file:
            headers = {**(headers or {}), "Accept-Encoding": "identity"}
        try:
            answer = self._client.request(
                method,
                url,
                headers=headers,
                json=json_body,
                data=form,
                content=content,
                auth=auth,
                timeout=_INDEX_TIMEOUT if sink else _TIMEOUT,
                follow_redirects=exchange.is_read_only,
                extensions={EXTENSION: exchange},
            )
            return _response(answer)
        except httpx.TooManyRedirects as error:
            raise FetchError(f"{guard.shown(exchange_of(error.request).url)} redirects without end") from None
        except EXPLAINED_ERRORS as error:
            raise explain(url, error) from error


def _response(answer: httpx.Response) -> Response:
    url = exchange_of(answer.request).url
    link = answer.links.get("next", {}).get("url")
    next_page = urljoin(url, link) if link else None
    answer.stream = httpx.ByteStream(b"")  # It refers back to the answer, whose body would stay until a collection.
    return Response(answer.status_code, answer.headers, answer.content, url, next_page)


def tls_context(ca_files: Sequence[str]) -> ssl.SSLContext:
    """The system's trust store (which obeys SSL_CERT_FILE and SSL_CERT_DIR) and the operator's CAs."""
    system = ssl.get_default_verify_paths()
    context = ssl.create_default_context() if system.cafile or system.capath else httpx.create_ssl_context()
    # As Helm does, and on every Python: take a CA that lacks the newer extensions, and an intermediate one as a root.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
    for file in ca_files:
        try:
            context.load_verify_locations(file)
        except OSError as error:
            raise ConfigError(f"cannot load the CA file {file}: {error}") from None
    return context
