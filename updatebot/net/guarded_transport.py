"""Apply the rules of `guard` to every hop of a request."""

from __future__ import annotations

import socket
from collections import Counter
from collections.abc import Sequence
from urllib.parse import urlsplit

import httpx

from updatebot.net import guard
from updatebot.net.exchange import exchange_of
from updatebot.net.failures import EXPLAINED_ERRORS, TimedOut, explain
from updatebot.support.errors import FetchError
from updatebot.support.once import Once

_TIMEOUTS_BEFORE_GIVING_UP = 3


class GuardedTransport(httpx.BaseTransport):
    """Refuses an address, or gives it its own credential and no other. Every failure leaves as a `FetchError`."""

    def __init__(self, inner: httpx.BaseTransport, allowed_hosts: Sequence[str]) -> None:
        self._inner = inner
        self._allowed_hosts = allowed_hosts
        self._resolved = Once()
        self._timeouts = Counter[str]()

    def close(self) -> None:
        self._inner.close()

    def handle_request(self, request: httpx.Request) -> httpx.Response:
        exchange = exchange_of(request)
        url = exchange.url
        try:
            self._check(url)
            request.headers.pop("Authorization", None)  # httpx copies it from the hop before.
            request.headers.update(exchange.credential_for(url))
            return self._inner.handle_request(request)
        except EXPLAINED_ERRORS as error:
            if isinstance(error, httpx.TimeoutException):
                self._timeouts[urlsplit(url).netloc] += 1
            raise explain(url, error) from error

    def _check(self, url: str) -> None:
        parts = urlsplit(url)
        reason = guard.refusal(url, addresses=(), allowed_hosts=self._allowed_hosts)
        if not reason:  # A name that is not allowed is not even looked up.
            addresses = self._resolved(parts.hostname, lambda: _addresses(parts.hostname))
            reason = guard.refusal(url, addresses=addresses, allowed_hosts=())
        if reason:
            raise FetchError(f"{guard.shown(url)} is refused: {reason}")
        if self._timeouts[parts.netloc] >= _TIMEOUTS_BEFORE_GIVING_UP:
            raise TimedOut(f"{parts.hostname} keeps timing out, so this run asks it no more")


def _addresses(host: str | None) -> list[str]:
    try:
        found = socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)
    except OSError:
        return []  # A proxy may know the name.
    return [str(address) for *_, (address, *_) in found]
