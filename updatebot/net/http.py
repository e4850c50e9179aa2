"""One HTTP client for a run: bounded in time, size and retries, and careful about where credentials go."""

from __future__ import annotations

import io
import itertools
import json
import socket
import ssl
import sys
import threading
import time
import zlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from http.cookiejar import CookieJar, DefaultCookiePolicy
from typing import IO, TYPE_CHECKING, Any, NamedTuple
from urllib.parse import urljoin, urlsplit

from updatebot import __version__, limits
from updatebot.errors import ConfigError, FetchError
from updatebot.net import guard
from updatebot.once import Once

if not TYPE_CHECKING:
    # httpx imports its own command line, and with it rich and pygments, wherever those are installed.
    sys.modules.setdefault("httpx._main", None)
import httpx

CONNECTIONS = 16
_PAUSES = (0.25, 1.0)
_RETRIED = frozenset({408, 429, 500, 502, 503, 504})
_REDIRECTS = frozenset({301, 302, 303, 307, 308})
_MAX_REDIRECTS = 10
_TIMEOUTS_BEFORE_GIVING_UP = 3
_CHUNK = 256 * 1024

Authorize = Callable[[str], Mapping[str, str]]  # The credential headers for a URL; asked again after each redirect.


class NoTls(FetchError):
    """The server does not speak TLS at all."""


class Response(NamedTuple):
    status: int
    headers: Mapping[str, str]
    body: bytes
    url: str
    next_page: str | None

    def ok(self) -> Response:
        if not 200 <= self.status < 300:
            hint = "; check the credentials for it" if self.status in (401, 403) else ""
            message = f"{guard.shown(self.url)} answered {self.status}{hint}"
            raise FetchError(message, status=self.status, transient=self.status in _RETRIED)
        return self

    def json(self) -> Any:
        try:
            return json.loads(self.ok().body)
        except (ValueError, RecursionError):
            raise FetchError(f"{guard.shown(self.url)} did not answer with JSON") from None


def within(scope: str, headers: Mapping[str, str]) -> Authorize:
    return lambda url: headers if guard.covers(scope, url) else {}


def page_after(url: str, link: str) -> str:
    """Only the link's query is reused: behind a proxy, a forge often does not know its own address."""
    return f"{url.partition('?')[0]}?{urlsplit(link).query}"


def retry_after(headers: Mapping[str, str]) -> float | None:
    value = headers.get("retry-after", "").strip()
    try:
        seconds = (
            int(value) if value.isdecimal() else (parsedate_to_datetime(value) - datetime.now(UTC)).total_seconds()
        )
    except (ValueError, TypeError):
        return None
    return max(seconds, 0)


def gunzip(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """Unpack in pieces, so that a size limit can stop a bomb. Raises `zlib.error`."""
    unpacker = zlib.decompressobj(31)
    for chunk in chunks:
        while chunk.strip(b"\0") if unpacker.eof else chunk:
            if unpacker.eof:
                unpacker = zlib.decompressobj(31)
            yield unpacker.decompress(chunk, _CHUNK)
            chunk = unpacker.unused_data if unpacker.eof else unpacker.unconsumed_tail
    yield unpacker.flush()
    if not unpacker.eof:
        raise zlib.error("it ends too early")


class Http:
    def __init__(self, ca_files: Sequence[str] = (), allowed_hosts: Sequence[str] = ()) -> None:
        self._ca_files, self._allowed_hosts = ca_files, allowed_hosts
        self._once = Once()
        self._timeouts = Counter[str]()
        self._thread = threading.local()

    def close(self) -> None:
        for result in list(self._once.results.values()):
            if isinstance(result, httpx.Client):
                result.close()

    def request(
        self,
        method: str,
        url: str,
        *,
        headers: Mapping[str, str] | None = None,
        authorize: Authorize = lambda url: {},
        limit: int = limits.RESPONSE_BYTES,
        sink: IO[bytes] | None = None,
        **content: Any,
    ) -> Response:
        """Only GET and HEAD are repeated or redirected. With a `sink`, the body of a 200 goes there, unzipped."""
        repeatable = method in ("GET", "HEAD")
        for pause in (*(_PAUSES if repeatable else ()), None):
            try:
                response = self._follow(method, url, headers or {}, authorize, limit, sink, content)
            except FetchError as error:
                if pause is None or not error.transient or isinstance(error.__cause__, httpx.TimeoutException):
                    raise
            else:
                wait = retry_after(response.headers)
                if pause is None or response.status not in _RETRIED or (wait or 0) > limits.RETRY_WAIT_SECONDS:
                    return response
                pause = pause if wait is None else wait
            time.sleep(pause)
        raise AssertionError("the last attempt returns or raises")

    def _follow(
        self,
        method: str,
        url: str,
        headers: Mapping[str, str],
        authorize: Authorize,
        limit: int,
        sink: IO[bytes] | None,
        content: Mapping[str, Any],
    ) -> Response:
        self._thread.deadline = time.monotonic() + limits.REQUEST_SECONDS
        for _ in range(_MAX_REDIRECTS):
            try:
                client = self._client_for(url)
                sent = {**headers, **authorize(url)}
                with client.stream(method, url, headers=sent, extensions={"trace": self._watch}, **content) as answer:
                    if answer.status_code in _REDIRECTS and "location" in answer.headers and not content:
                        url = urljoin(url, answer.headers["location"])
                        continue
                    body = _receive(answer, url, limit, sink if answer.status_code == 200 else None)
                    link = answer.links.get("next", {}).get("url")
                    return Response(answer.status_code, answer.headers, body, url, urljoin(url, link) if link else None)
            except (httpx.HTTPError, httpx.InvalidURL, ValueError, zlib.error) as error:
                raise self._explain(url, error) from error
        raise FetchError(f"{guard.shown(url)} redirects without end")

    def _explain(self, url: str, error: Exception) -> FetchError:
        name, cause = guard.shown(url), str(error) or type(error).__name__
        if isinstance(error, httpx.TimeoutException):
            self._timeouts[urlsplit(url).netloc] += 1
            return FetchError(f"{name} took too long to answer", transient=True)
        if "CERTIFICATE_VERIFY_FAILED" in cause:
            return FetchError(f"{name} has a certificate that we do not trust ({cause}); add its CA to ca_files")
        if (
            isinstance(error, httpx.ConnectError)
            and ("SSL" in cause or "EOF" in cause or "reset" in cause)
            and url.startswith("https:")
        ):
            return NoTls(f"{name} does not speak TLS ({cause})")
        if isinstance(error, httpx.ConnectError):
            return FetchError(f"{name} cannot be reached ({cause}); check the address and any proxy", transient=True)
        if isinstance(error, httpx.LocalProtocolError):  # Its text would quote the header.
            return FetchError(f"the credential for {name} has characters that a header cannot hold")
        return FetchError(f"{name}: {cause}", transient=isinstance(error, httpx.TransportError | zlib.error))

    def _client_for(self, url: str) -> httpx.Client:
        parts = urlsplit(url)
        reason = guard.refusal(url, (), self._allowed_hosts) or guard.refusal(
            url, self._once(("addresses", parts.hostname), lambda: _addresses(parts.hostname)), ()
        )
        if reason:
            raise FetchError(f"{guard.shown(url)} is refused: {reason}")
        if self._timeouts[parts.netloc] >= _TIMEOUTS_BEFORE_GIVING_UP:
            raise FetchError(f"{parts.hostname} keeps timing out, so this run asks it no more")
        return self._once(parts.scheme, lambda: self._new_client(parts.scheme == "https"))

    def _new_client(self, tls: bool) -> httpx.Client:
        try:
            return httpx.Client(
                verify=tls_context(self._ca_files) if tls else ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT),
                headers={"User-Agent": f"updatebot/{__version__}", "Accept-Encoding": "gzip"},
                cookies=CookieJar(DefaultCookiePolicy(allowed_domains=[])),
                timeout=httpx.Timeout(30, connect=10, pool=None),
                limits=httpx.Limits(max_connections=None, max_keepalive_connections=CONNECTIONS),
            )
        except ImportError as error:  # A SOCKS proxy.
            raise FetchError(str(error)) from None

    def _watch(self, event: str, info: Mapping[str, Any]) -> None:
        """Check each new connection's real peer, and hold its reads to the deadline, as httpx has no total timeout."""
        if not event.endswith(("connect_tcp.complete", "start_tls.complete")):
            return
        stream = info["return_value"]
        if guard.is_forbidden(str((stream.get_extra_info("server_addr") or ("",))[0])):
            stream.close()
            raise FetchError("a host name was refused: it now resolves to a link-local address")
        read = stream.read

        def read_in_time(max_bytes: int, timeout: float | None = None) -> Any:
            left = max(self._thread.deadline - time.monotonic(), 0)
            if not left:
                raise httpx.ReadTimeout("the deadline has passed")
            return read(max_bytes, min(timeout or left, left))

        stream.read = read_in_time


def tls_context(ca_files: Sequence[str]) -> ssl.SSLContext:
    """The system's trust store (which obeys SSL_CERT_FILE and SSL_CERT_DIR) and the operator's CAs."""
    system = ssl.get_default_verify_paths()
    context = ssl.create_default_context() if system.cafile or system.capath else httpx.create_ssl_context()
    for file in ca_files:
        try:
            context.load_verify_locations(file)
        except OSError as error:
            raise ConfigError(f"cannot load the CA file {file}: {error}") from None
    return context


def _addresses(host: str | None) -> list[str]:
    try:
        return [str(entry[4][0]) for entry in socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)]
    except OSError:
        return []  # A proxy may know the name.


def _receive(answer: httpx.Response, url: str, limit: int, sink: IO[bytes] | None) -> bytes:
    memory = io.BytesIO()
    target = sink or memory
    target.seek(0)
    target.truncate()
    chunks: Iterator[bytes] = answer.iter_raw()
    if answer.headers.get("content-encoding") in ("gzip", "x-gzip") or sink:
        # An index may be stored zipped, be sent zipped, or both.
        for _ in range(2 if sink else 1):
            first = next(filter(None, chunks), b"")
            chunks = itertools.chain([first], chunks)
            chunks = gunzip(chunks) if first.startswith(b"\x1f") else chunks
    for chunk in chunks:
        if target.tell() + len(chunk) > limit:
            raise FetchError(f"{guard.shown(url)} is larger than {limit // limits.MIB} MiB")
        target.write(chunk)
    return memory.getvalue()
