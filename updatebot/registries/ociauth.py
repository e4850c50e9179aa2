"""Requests to one OCI repository: the right scheme, and an answer to its Basic or Bearer challenge."""

from __future__ import annotations

import re
import threading
from collections.abc import Mapping
from urllib.parse import urlencode, urlsplit

from updatebot import limits
from updatebot.errors import FetchError
from updatebot.model import Location
from updatebot.net import guard
from updatebot.net.http import Http, NoTls, Response, within
from updatebot.outside import secret
from updatebot.registries.credentials import DOCKER_HUB, Credential, Credentials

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


class Session:
    def __init__(self, location: Location, http: Http, credentials: Credentials) -> None:
        self._url, self._http, self._credentials = str(location), http, credentials
        host, _, self._name = self._url.removeprefix("oci://").partition("/")
        if host in DOCKER_HUB:
            host, self._name = "registry-1.docker.io", self._name if "/" in self._name else f"library/{self._name}"
        entry = credentials.entry(self._url)
        self._host, self._loopback = host, guard.is_loopback(urlsplit(f"//{host}").hostname or "")
        self._trusted_plain = bool(entry and entry.plain_http)
        self._scheme = "http" if location.plain_http or self._trusted_plain else "https"
        self._authorization: Mapping[str, str] = {}
        self._attempt = 0
        self._authorizing = threading.Lock()

    def request(self, method: str, path: str, accept: str = "*/*", limit: int = limits.RESPONSE_BYTES) -> Response:
        """`path` lies below the repository. The result may have any status but 401."""

        def send() -> Response:
            root = f"{self._scheme}://{self._host}"
            url, authorize = f"{root}/v2/{self._name}/{path}", within(root, self._authorization)
            return self._http.request(method, url, headers={"Accept": accept}, authorize=authorize, limit=limit)

        try:
            response = send()
        except NoTls:
            if not self._loopback:
                raise
            self._scheme = "http"
            response = send()
        # The first refusal is the challenge or an expired token; after the second, the helper is asked anew.
        for attempt in (self._attempt, 1):
            if response.status != 401 or guard.origin(response.url) != guard.origin(f"{self._scheme}://{self._host}"):
                break
            with self._authorizing:
                self._attempt = attempt
                self._authorization = self._answer(response.headers.get("www-authenticate", ""))
            response = send()
        return response.ok() if response.status == 401 else response

    def _answer(self, header: str) -> Mapping[str, str]:
        # A manifest's `insecure` must not be able to strip the TLS from a credential.
        may_send = self._scheme == "https" or self._trusted_plain or self._loopback
        credential = self._credentials.for_oci(self._url, self._attempt) if may_send else Credential()
        bearer = challenges(header).get("bearer")
        if not bearer or credential.token:
            return credential.headers
        realm = bearer.get("realm", "")
        if (
            any(credential)
            and not realm.startswith("https://")
            and not guard.covers(f"{self._scheme}://{self._host}", realm)
        ):
            raise FetchError(
                f"{self._host} names a token service on another host without TLS, so it gets no credential"
            )
        # The scope in a challenge may be a placeholder.
        query = {"service": bearer.get("service", self._host), "scope": f"repository:{self._name}:pull"}
        if credential.refresh_token:
            form = {"grant_type": "refresh_token", "refresh_token": credential.refresh_token, "client_id": "updatebot"}
            response = self._http.request("POST", realm, data=query | form)
        else:
            url = f"{realm}{'&' if '?' in realm else '?'}{urlencode(query)}"
            response = self._http.request("GET", url, authorize=within(realm, credential.headers))
        if response.status == 401 and self._attempt == 0:
            return {}
        answer = response.json()
        token = (answer.get("token") or answer.get("access_token")) if isinstance(answer, dict) else None
        if not isinstance(token, str):
            raise FetchError(f"{guard.shown(realm)} gave no token")
        return {"Authorization": f"Bearer {secret(token)}"}
