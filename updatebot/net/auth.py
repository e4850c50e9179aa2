"""Credentials that go only to the URLs that they are meant for."""

from __future__ import annotations

import dataclasses
from abc import ABC, abstractmethod
from collections.abc import Generator, Mapping

import httpx

from updatebot.net import guard
from updatebot.net.exchange import EXTENSION, exchange_of

AuthFlow = Generator[httpx.Request, httpx.Response, None]


class ScopedAuth(httpx.Auth, ABC):
    """httpx asks an `Auth` once and keeps its header for the whole origin. This one is asked again at every hop."""

    @abstractmethod
    def headers_for(self, url: str) -> Mapping[str, str]:
        """The `Authorization` header that this URL may have, or none."""

    def auth_flow(self, request: httpx.Request) -> AuthFlow:
        yield self.signed(request)

    def signed(self, request: httpx.Request) -> httpx.Request:
        """A copy to send, with a deadline and retries of its own. `GuardedTransport` adds the header."""
        exchange = dataclasses.replace(exchange_of(request), credential_for=self.headers_for)
        extensions = {**request.extensions, EXTENSION: exchange}
        return httpx.Request(
            request.method, request.url, headers=request.headers, stream=request.stream, extensions=extensions
        )


class ScopedHeaders(ScopedAuth):
    """The same credential for everything under one URL."""

    def __init__(self, scope: str, headers: Mapping[str, str]) -> None:
        self._scope = scope
        self._headers = headers

    def headers_for(self, url: str) -> Mapping[str, str]:
        return self._headers if guard.covers(self._scope, url) else {}
