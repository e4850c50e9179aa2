"""Calls to a forge's REST API: paging, errors as sentences, and rate limits waited out within a bound."""

from __future__ import annotations

import json
import logging
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

from updatebot.config import operator
from updatebot.errors import FetchError
from updatebot.net import guard
from updatebot.net.http import Http, page_after, retry_after, within
from updatebot.outside import basic_auth, one_line
from updatebot.publish.forges.protocol import ForgeError, RateLimited

log = logging.getLogger(__name__)

_MAX_PAGES = 2000


class Setup(NamedTuple):
    """What a forge's module gets to work with."""

    config: operator.Forge
    http: Http
    patience: Patience
    ca_bundle: str | None


class Answer(NamedTuple):
    status: int
    headers: Mapping[str, str]
    body: str
    next_page: str | None


class Patience:
    """How long a run may still wait for one forge's rate limits."""

    def __init__(self, seconds: float, stopping: threading.Event) -> None:
        self._left, self._stopping = seconds, stopping
        self._until = 0.0

    def wait(self, seconds: float) -> None:
        now = time.monotonic()
        extra = max(now + seconds - max(self._until, now), 0)  # Threads that wait together pay once.
        if extra > self._left:
            raise RateLimited(f"the forge's rate limit lasts another {seconds:.0f} s; the next run resumes from here")
        self._left, self._until = self._left - extra, max(self._until, now + seconds)
        log.info("Waiting %.0f s for the forge's rate limit", seconds)
        if self._stopping.wait(seconds):
            raise RateLimited("stopped while waiting for the forge's rate limit")


Send = Callable[[str, str, Any], Answer]  # From a method, a path with its query, and a JSON body.


class Api:
    def __init__(self, send: Send, patience: Patience) -> None:
        self._send, self._patience = send, patience

    def call(self, method: str, path: str, body: Any = None) -> Any:
        return self._decode(self._answer(method, path, body), path)

    def pages(self, path: str, key: str | None = None) -> Iterator[Any]:
        for _ in range(_MAX_PAGES):
            answer = self._answer("GET", path, None)
            page = self._decode(answer, path)
            items = (page.get(key) or []) if key and isinstance(page, dict) else page
            if not isinstance(items, list):
                raise ForgeError(f"the forge did not answer {path} with a list; check its `url`")
            yield from items
            if not answer.next_page:
                return
            if path == (path := page_after(path, answer.next_page)):
                break
        raise ForgeError(f"the forge's pages of {path} do not end")

    def _answer(self, method: str, path: str, body: Any) -> Answer:
        while (wait := _rate_limit(answer := self._send(method, path, body))) is not None:
            self._patience.wait(wait)
        if answer.status >= 300:
            hints = {
                401: "; check the token",
                403: "; check the token's rights",
                404: "; check the name and the token's rights",
            }
            detail = "" if "<html" in answer.body.lower() else one_line(answer.body)[:300]
            message = f"the forge answered {answer.status} to {method} {path.partition('?')[0]}: {detail}"
            raise ForgeError(message.rstrip(": ") + hints.get(answer.status, ""), answer.status, _said(answer.body))
        return answer

    def _decode(self, answer: Answer, path: str) -> Any:
        try:
            return json.loads(answer.body or "null")
        except ValueError:
            raise ForgeError(f"the forge did not answer {path} with JSON; check its `url`") from None


def _said(body: str) -> str:
    try:
        return one_line(str(json.loads(body)["message"]))[:300]
    except (ValueError, KeyError, TypeError):
        return ""


def _rate_limit(answer: Answer) -> float | None:
    """Seconds to wait, if this answer is a rate limit."""
    if answer.status not in (403, 429):
        return None
    if (seconds := retry_after(answer.headers)) is not None:
        return max(seconds, 1)
    for prefix in ("x-ratelimit", "ratelimit"):
        if (
            answer.headers.get(f"{prefix}-remaining") == "0"
            and (reset := answer.headers.get(f"{prefix}-reset", "")).isdecimal()
        ):
            return max(int(reset) - time.time(), 0) + 1
    return 60 if answer.status == 429 or "rate limit" in answer.body.lower() else None


def bearer_api(setup: Setup) -> Api:
    root = setup.config.api_url

    def send(method: str, path: str, body: Any) -> Answer:
        authorize = within(root, {"Authorization": f"Bearer {setup.config.token()}"})
        try:
            response = setup.http.request(
                method, root + path, authorize=authorize, **({} if body is None else {"json": body})
            )
        except FetchError as error:
            raise ForgeError(str(error)) from None
        return Answer(response.status, response.headers, response.body.decode(errors="replace"), response.next_page)

    return Api(send, setup.patience)


def git_settings(setup: Setup, username: str, token: str) -> dict[str, str]:
    settings = {
        f"http.{setup.config.web_url}/.extraHeader": f"Authorization: {basic_auth(username, token)}",
        "http.followRedirects": "false",  # git would send that header along.
        "credential.helper": "",
    }
    return settings | ({"GIT_SSL_CAINFO": setup.ca_bundle} if setup.ca_bundle else {})


def clone_url(setup: Setup, name: str, told: str) -> str:
    """Behind a proxy a forge may tell an address that we cannot reach, and to which our token must not go."""
    elsewhere = told.startswith("http") and not guard.covers(setup.config.web_url, told)
    return f"{setup.config.web_url}/{name}.git" if elsewhere else told
