"""Requests to one OCI repository, with the right scheme and credential."""

from __future__ import annotations

from urllib.parse import urlsplit

from updatebot.model.packages import Package, PackageType
from updatebot.net import guard
from updatebot.net.failures import NoTls
from updatebot.net.http import Response
from updatebot.sources.credentials import DOCKER_HUB, Credential
from updatebot.sources.oci.auth import RegistryAuth
from updatebot.sources.protocol import Access
from updatebot.support import limits


class RegistryClient:
    def __init__(self, package: Package, access: Access) -> None:
        self._url = str(package)
        self._http = access.http
        self._credentials = access.credentials
        self._quotas = access.quotas
        self._hosts_without_tls = access.hosts_without_tls
        self._spares_quota = package.type is PackageType.IMAGE  # There are far more of them than of charts.
        self._host, self._name = _host_and_name(self._url)
        self._is_loopback = guard.is_loopback(urlsplit(f"//{self._host}").hostname or "")
        entry = access.credentials.entry(self._url)
        self._operator_allows_http = bool(entry and entry.plain_http)
        self._scheme = "http" if package.plain_http or self._operator_allows_http else "https"
        self._auth_by_scheme = {scheme: self._new_auth(scheme) for scheme in ("http", "https")}

    def request(self, method: str, path: str, *, accept: str, limit: int = limits.RESPONSE_BYTES) -> Response:
        """`path` lies below the repository. The result may have any status but 401."""

        def send(scheme: str) -> Response:
            url = f"{scheme}://{self._host}/v2/{self._name}/{path}"
            auth = self._auth_by_scheme[scheme]
            return self._http.request(method, url, headers={"Accept": accept}, auth=auth, limit=limit)

        is_about_a_manifest = path.startswith("manifests/")
        if self._spares_quota and is_about_a_manifest and method == "GET":
            self._quotas.take_one(self._host)
        try:
            response = send("http" if self._host in self._hosts_without_tls else self._scheme)
        except NoTls as error:
            is_about_registry = guard.covers(f"https://{self._host}", error.url)  # And not its token service.
            if not (self._is_loopback and is_about_registry):
                raise
            response = send("http")
            self._hosts_without_tls.add(self._host)
        if is_about_a_manifest:
            self._quotas.note(self._host, response.headers)
        return response.ok() if response.status == 401 else response

    def _new_auth(self, scheme: str) -> RegistryAuth:
        # A manifest's `insecure` must not be able to strip the TLS from a credential.
        may_send = scheme == "https" or self._operator_allows_http or self._is_loopback

        def find_credential(*, renewed: bool) -> Credential:
            return self._credentials.for_oci(self._url, renewed=renewed) if may_send else Credential()

        return RegistryAuth(f"{scheme}://{self._host}", self._name, self._http, find_credential)


def _host_and_name(url: str) -> tuple[str, str]:
    host, _, name = url.removeprefix("oci://").partition("/")
    if host not in DOCKER_HUB:
        return host, name
    return "registry-1.docker.io", name if "/" in name else f"library/{name}"
