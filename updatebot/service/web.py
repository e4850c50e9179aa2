"""The service's routes, served by waitress."""

from __future__ import annotations

import hmac
import threading
from collections.abc import Iterable
from http import HTTPStatus
from typing import Any
from wsgiref.types import StartResponse, WSGIEnvironment

from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from waitress.server import create_server

from updatebot.errors import ConfigError
from updatebot.report.page import CONTENT_SECURITY_POLICY, page
from updatebot.service.loop import Service

Answer = tuple[int, str, bytes]
_TEXT = "text/plain; charset=utf-8"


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
    return f"{server.effective_host}:{server.effective_port}" if hasattr(server, "effective_port") else address


class Routes:
    def __init__(self, service: Service) -> None:
        self._service = service

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        status, content_type, body = self._answer(environ)
        headers = {"Content-Type": content_type, "Content-Length": str(len(body)), "X-Content-Type-Options": "nosniff"}
        headers["Content-Security-Policy"] = CONTENT_SECURITY_POLICY
        start_response(f"{status} {HTTPStatus(status).phrase}", list(headers.items()))
        return [] if environ["REQUEST_METHOD"] == "HEAD" else [body]

    def _answer(self, environ: WSGIEnvironment) -> Answer:
        service, path, method = self._service, environ["PATH_INFO"], environ["REQUEST_METHOD"]
        if path == "/run":
            return self._trigger(method, environ.get("HTTP_AUTHORIZATION", ""))
        if path not in ("/", "/healthz", "/metrics"):
            return 404, _TEXT, b"The routes are /, /healthz, /metrics and POST /run.\n"
        if method not in ("GET", "HEAD"):
            return 405, _TEXT, b"Use GET.\n"
        if path == "/healthz":
            return (503, _TEXT, b"Runs have stalled.\n") if service.is_stalled else (200, _TEXT, b"ok\n")
        if path == "/metrics":
            return 200, CONTENT_TYPE_LATEST, generate_latest(service.metrics.registry)
        return 200, "text/html; charset=utf-8", page(service.rows, service.errors, service.last_run).encode()

    def _trigger(self, method: str, authorization: str) -> Answer:
        try:
            expected = self._service.config.trigger_secret()
        except ConfigError:
            expected = ""
        if not expected:
            return 404, _TEXT, b"POST /run is off; set trigger_secret_env to turn it on.\n"
        if method != "POST":
            return 405, _TEXT, b"Use POST.\n"
        if not hmac.compare_digest(authorization.encode("latin-1"), f"Bearer {expected}".encode()):
            return 401, _TEXT, b"Send the secret as `Authorization: Bearer SECRET`.\n"
        self._service.requested.set()
        return 202, _TEXT, b"A run is queued.\n"
