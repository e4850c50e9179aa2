"""Calls to a forge's REST API: paging, and errors as sentences."""

from __future__ import annotations

import json
import logging
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from updatebot.forges.errors import ForgeError, unless_refused
from updatebot.forges.rate_limits import RateLimitBudget, wait_for
from updatebot.forges.refusals import refusal
from updatebot.net import guard
from updatebot.net.auth import ScopedHeaders
from updatebot.net.http import Http, Response
from updatebot.support.errors import FetchError, UpdatebotError
from updatebot.support.shared import Shared
from updatebot.support.untrusted import one_line

log = logging.getLogger(__name__)

_MAX_PAGES = 2000
_MAX_LOGGED = 4000


class Answer(NamedTuple):
    status: int
    headers: Mapping[str, str]
    body: str
    next_page: str | None


Send = Callable[[str, str, Any], Answer]  # From a method, a path with its query, and a JSON body.
TokenFor = Callable[[str], str]  # From a path. Empty to go without.


class Api(ABC):
    """Paths lie below the API's root, and may have a query."""

    def call(self, method: str, path: str, body: Any = None) -> Any:
        return self._decode(self.answer(method, path, body), path)

    def delete(self, path: str) -> None:
        """What is gone already is no error."""
        with unless_refused(404):
            self.call("DELETE", path)

    def pages(self, path: str, *, key: str | None = None) -> Iterator[Any]:
        """The items of every page. With `key`, a page is an object that has them under that key."""
        for page in self.each_page(path):
            yield from _items(page, path, key)
            del page  # One can take 20 MiB, so it goes before the next comes.

    def counted_pages(self, path: str, *, key: str | None = None) -> Iterator[Any]:
        """Like `pages`, for the lists whose pages Gitea or Forgejo do not link. They tell only `X-Total-Count`."""
        seen = 0
        for number in range(1, _MAX_PAGES):
            answer = self.answer("GET", f"{path}&page={number}")
            items = _items(self._decode(answer, path), path, key)
            yield from items
            seen += len(items)
            total = answer.headers.get("x-total-count", "")
            has_more = answer.next_page or (total.isdecimal() and seen < int(total))
            if not (items and has_more):
                return
        raise self._error(f"the forge's pages of {path} do not end")

    def each_page(self, path: str) -> Iterator[Any]:
        for _ in range(_MAX_PAGES):
            answer = self.answer("GET", path)
            yield self._decode(answer, path)
            if not answer.next_page:
                return
            following = _page_after(path, answer.next_page)
            del answer  # As in `pages`.
            if following == path:
                break
            path = following
        raise self._error(f"the forge's pages of {path} do not end")

    @abstractmethod
    def answer(self, method: str, path: str, body: Any = None) -> Answer:
        """Raises for any status but a success."""

    @abstractmethod
    def _error(self, message: str) -> UpdatebotError: ...

    @abstractmethod
    def _why_not_json(self, path: str) -> str: ...

    def _decode(self, answer: Answer, path: str) -> Any:
        try:
            return json.loads(answer.body or "null")
        except (ValueError, RecursionError):
            raise self._error(self._why_not_json(path)) from None


class AccountApi(Api):
    """The API as the operator's account uses it. It waits out rate limits, and raises `ForgeError`."""

    def __init__(self, send: Send, budget: RateLimitBudget) -> None:
        self._send = send
        self._budget = budget

    def answer(self, method: str, path: str, body: Any = None) -> Answer:
        answer = self._send(method, path, body)
        while (seconds := wait_for(answer.status, answer.headers, answer.body)) is not None:
            self._budget.wait(seconds)
            answer = self._send(method, path, body)
        if answer.status >= 300:
            route, raw = _without_query(path), one_line(answer.body)[:_MAX_LOGGED]
            log.debug("The forge answered %d to %s %s: %s", answer.status, method, route, raw)
            raise refusal(method, route, answer.status, answer.body)
        return answer

    def _error(self, message: str) -> UpdatebotError:
        return ForgeError(message)

    def _why_not_json(self, path: str) -> str:
        return f"the forge did not answer {path} with JSON; check its `url`"


class ReadingApi(Api):
    """The API of a forge that a chart names. Nothing waits for it, and it raises `FetchError` as a source does."""

    def __init__(self, http: Http, root: str, token_for: TokenFor, shared: Shared) -> None:
        self._http = http
        self._root = root
        self._token_for = token_for
        self._shared = shared

    def answer(self, method: str, path: str, body: Any = None) -> Answer:
        return self._shared.once(f"reading {self._root}{path}", lambda: self._fit_to_share(path))

    def _fit_to_share(self, path: str) -> Answer:
        """It is written to a file. A forge puts tokens into its answers, such as one to clone a private repository."""
        answer = self._get(self._root + path, self._token_for(path))
        try:
            body = json.dumps(json.loads(answer.body or "null", object_hook=_without_tokens))
        except (ValueError, RecursionError):
            raise self._error(self._why_not_json(path)) from None
        return Answer(answer.status, {}, body, answer.next_page)

    def _get(self, url: str, token: str) -> Answer:
        auth = ScopedHeaders(self._root, {"Authorization": f"Bearer {token}"} if token else {})
        response = self._http.request("GET", url, auth=auth)
        answer = answer_of(response)
        if wait_for(answer.status, answer.headers, answer.body) is not None:
            message = f"{guard.shown(url)} answered {answer.status}, as its rate limit is used up"
            raise FetchError(message, status=answer.status, transient=True)
        if token and answer.status in (401, 403):
            return self._get_anonymously(url, answer.status)
        response.ok()
        return answer

    def _get_anonymously(self, url: str, refused_with: int) -> Answer:
        """An owner's policy, such as an IP allow list, refuses a token even what everyone may see."""
        try:
            return self._get(url, "")
        except FetchError as error:
            message = f"{error}, and {refused_with} to our token; check that token"
            raise FetchError(message, status=error.status, transient=error.transient) from None

    def _error(self, message: str) -> UpdatebotError:
        return FetchError(message)

    def _why_not_json(self, path: str) -> str:
        return f"{guard.shown(self._root + path)} did not answer with JSON"


def _items(page: Any, path: str, key: str | None) -> list[Any]:
    items = (page.get(key) or []) if key and isinstance(page, dict) else page
    if not isinstance(items, list):
        raise ForgeError(f"the forge did not answer {path} with a list; check its `url`")
    return items


def _without_tokens(fields: dict[str, Any]) -> dict[str, Any]:
    """GitHub's `download_url` of a private file has a token in its query."""
    return {key: value for key, value in fields.items() if not key.endswith("token") and key != "download_url"}


def answer_of(response: Response) -> Answer:
    text = response.body.decode("utf-8-sig", "replace")
    return Answer(response.status, response.headers, text, response.next_page)


def _page_after(path: str, link: str) -> str:
    """Only the link's query is reused: behind a proxy, a forge often does not know its own address."""
    return f"{_without_query(path)}?{urlsplit(link).query}"


def _without_query(path: str) -> str:
    before, _, _ = path.partition("?")
    return before
