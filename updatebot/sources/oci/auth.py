"""Answer an OCI registry's Basic or Bearer challenge."""

from __future__ import annotations

import re
import threading
from collections.abc import Mapping
from typing import Protocol
from urllib.parse import urlencode, urlsplit

import httpx

from updatebot.net import guard
from updatebot.net.auth import AuthFlow, ScopedAuth, ScopedHeaders
from updatebot.net.exchange import exchange_of
from updatebot.net.http import Http, Response
from updatebot.sources.credentials import Credential
from updatebot.support.errors import FetchError
from updatebot.support.redaction import secret

_CHALLENGE = re.compile(r"""(?:([\w-]+)\s*=\s*(?:"((?:[^"\\]|\\.)*)"|([^\s,]*)))|([\w-]+)""")


def challenges(header: str) -> dict[str, dict[str, str]]:
    """The parameters of each scheme in a `WWW-Authenticate` header."""
    found: dict[str, dict[str, str]] = {}
    current: dict[str, str] = {}
    for key, quoted, bare, scheme in _CHALLENGE.findall(header):
        if scheme:
            current = found.setdefault(scheme.lower(), {})
        else:
            current[key.lower()] = quoted or bare
    return found


class FindCredential(Protocol):
    def __call__(self, *, renewed: bool) -> Credential: ...


class RegistryAuth(ScopedAuth):
    """For the repository `name` at `root`. What it gets for one request serves the later ones too."""

    def __init__(self, root: str, name: str, http: Http, find_credential: FindCredential) -> None:
        self._root = root
        self._host = urlsplit(root).netloc
        self._name = name
        self._http = http
        self._find_credential = find_credential
        self._headers: Mapping[str, str] = {}
        self._was_refused = False
        self._signing_in = threading.Lock()

    def headers_for(self, url: str) -> Mapping[str, str]:
        return self._headers if guard.covers(self._root, url) else {}

    def auth_flow(self, request: httpx.Request) -> AuthFlow:
        response = yield self.signed(request)
        if self._is_challenge(response):  # We had no token yet, or it has expired.
            self._sign_in(response)
            response = yield self.signed(request)
        if self._is_challenge(response):  # The credential itself may have expired.
            self._was_refused = True
            self._sign_in(response)
            yield self.signed(request)

    def _is_challenge(self, response: httpx.Response) -> bool:
        """A host that the registry redirects to cannot ask for its credential."""
        return response.status_code == 401 and guard.covers(self._root, exchange_of(response.request).url)

    def _sign_in(self, challenge: httpx.Response) -> None:
        bearer = challenges(challenge.headers.get("www-authenticate", "")).get("bearer")
        with self._signing_in:
            was_refused = self._was_refused
            credential = self._find_credential(renewed=was_refused)
            if not bearer or credential.token:
                self._headers = credential.headers
                return
            realm = bearer.get("realm", "")
            response = self._ask_for_token(realm, bearer.get("service", self._host), credential)
            if response.status == 401 and not was_refused:
                self._headers = {}  # The registry will challenge us again.
            else:
                self._headers = {"Authorization": f"Bearer {_token_in(response, realm)}"}

    def _ask_for_token(self, realm: str, service: str, credential: Credential) -> Response:
        is_safe = realm.startswith("https://") or guard.covers(self._root, realm)
        if not credential.is_empty and not is_safe:
            raise FetchError(
                f"{self._host} names a token service on another host without TLS, so it gets no credential"
            )
        query = {"service": service, "scope": f"repository:{self._name}:pull"}  # A challenge's may be a placeholder.
        if credential.refresh_token:
            grant = {"grant_type": "refresh_token", "refresh_token": credential.refresh_token, "client_id": "updatebot"}
            return self._http.request("POST", realm, form=query | grant)
        separator = "&" if "?" in realm else "?"
        url = f"{realm}{separator}{urlencode(query)}"
        return self._http.request("GET", url, auth=ScopedHeaders(realm, credential.headers))


def _token_in(response: Response, realm: str) -> str:
    answer = response.json()
    if isinstance(answer, dict):
        token = answer.get("token") or answer.get("access_token")
        if isinstance(token, str):
            return secret(token)
    raise FetchError(f"{guard.shown(realm)} gave no token")
