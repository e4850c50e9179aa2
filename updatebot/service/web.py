"""The service's routes, served by waitress."""

from __future__ import annotations

import hmac
import threading
from collections.abc import Iterable
from http import HTTPStatus
from typing import Any, NamedTuple
from wsgiref.types import StartResponse, WSGIEnvironment

from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from waitress.server import create_server

from updatebot.report.page import CONTENT_SECURITY_POLICY, page
from updatebot.service.service import Service
from updatebot.support.errors import ConfigError


class _Reply(NamedTuple):
    status: HTTPStatus
    body: bytes
    content_type: str = "text/plain; charset=utf-8"


def listen(service: Service, address: str) -> str:
    """Serve in the background for the rest of the process. Returns the address that was bound."""
    try:
        server: Any = create_server(
            Routes(service),
            listen=f"127.0.0.1{address}" if address.startswith(":") else address,
            ident="updatebot",
            max_request_body_size=1 << 20,
        )
    except (OSError, ValueError) as error:
        raise ConfigError(f"cannot listen on {address}: {error}; choose another address with --listen") from None
    threading.Thread(target=server.run, daemon=True).start()
    if not hasattr(server, "effective_port"):  # It listens on several sockets.
        return address
    return f"{server.effective_host}:{server.effective_port}"


class Routes:
    def __init__(self, service: Service) -> None:
        self._service = service

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        reply = self._answer(environ)
        headers = [
            ("Content-Type", reply.content_type),
            ("Content-Length", str(len(reply.body))),
            ("X-Content-Type-Options", "nosniff"),
            ("Content-Security-Policy", CONTENT_SECURITY_POLICY),
        ]
        start_response(f"{reply.status.value} {reply.status.phrase}", headers)
        return [] if environ["REQUEST_METHOD"] == "HEAD" else [reply.body]

    def _answer(self, environ: WSGIEnvironment) -> _Reply:
        path = environ["PATH_INFO"]
        method = environ["REQUEST_METHOD"]
        if path == "/run":
            return self._request_run(method, environ.get("HTTP_AUTHORIZATION", ""))
        pages = {"/": self._fleet_page, "/healthz": self._health, "/metrics": self._metrics}
        if path not in pages:
            return _Reply(HTTPStatus.NOT_FOUND, b"The routes are /, /healthz, /metrics and POST /run.\n")
        if method not in ("GET", "HEAD"):
            return _Reply(HTTPStatus.METHOD_NOT_ALLOWED, b"Use GET.\n")
        return pages[path]()

    def _fleet_page(self) -> _Reply:
        html = page(self._service.overview)
        return _Reply(HTTPStatus.OK, html.encode(), content_type="text/html; charset=utf-8")

    def _health(self) -> _Reply:
        if self._service.is_stalled:
            return _Reply(HTTPStatus.SERVICE_UNAVAILABLE, b"Runs have stalled.\n")
        return _Reply(HTTPStatus.OK, b"ok\n")

    def _metrics(self) -> _Reply:
        return _Reply(HTTPStatus.OK, generate_latest(self._service.metrics.registry), content_type=CONTENT_TYPE_LATEST)

    def _request_run(self, method: str, authorization: str) -> _Reply:
        try:
            secret = self._service.config.trigger_secret()
        except ConfigError:
            secret = ""
        if not secret:
            return _Reply(HTTPStatus.NOT_FOUND, b"POST /run is off; set trigger_secret_env to turn it on.\n")
        if method != "POST":
            return _Reply(HTTPStatus.METHOD_NOT_ALLOWED, b"Use POST.\n")
        if not hmac.compare_digest(authorization.encode("latin-1"), f"Bearer {secret}".encode()):
            return _Reply(HTTPStatus.UNAUTHORIZED, b"Send the secret as `Authorization: Bearer SECRET`.\n")
        self._service.scheduler.request_run()
        return _Reply(HTTPStatus.ACCEPTED, b"A run is queued.\n")
