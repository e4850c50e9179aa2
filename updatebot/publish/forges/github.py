"""GitHub and GitHub Enterprise, with a token or as an App. PyGithub signs in, renews tokens and paces writes."""

from __future__ import annotations

import contextlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from typing import Any
from urllib.parse import quote

import github
import jwt
import requests
from urllib3.util import Retry

from updatebot import __version__
from updatebot.outside import secret
from updatebot.publish.forges import hub
from updatebot.publish.forges.api import Answer, Api, Setup, git_settings
from updatebot.publish.forges.protocol import About, Check, ForgeError, PullRequest

# PyGithub's own policy repeats a POST, and sleeps through a rate limit however long that is.
_RETRY = Retry(
    2,
    status_forcelist=(500, 502, 503, 504),
    allowed_methods=("GET",),
    backoff_factor=0.5,
    raise_on_status=False,
    respect_retry_after_header=False,
)
_STATES = {
    "blocked": "branch protection wants a review or a check that it lacks",
    "behind": "its branch must be brought up to date with the base",
    "dirty": "it has conflicts",
    "unstable": "a check is not green",
    "unknown": "GitHub has not yet worked out whether it can be merged",
}


class Host:
    def __init__(self, setup: Setup) -> None:
        self._setup, config = setup, setup.config
        self._app = github.Auth.AppAuth(config.app_id, config.private_key()) if config.app_id else None
        self._username = cache(self._find_username)

    def repository(self, name: str) -> GitHub:
        auth = self._auth(f"/repos/{name}/installation")
        return GitHub(self._setup, self._api(auth), name, self._username, auth)

    def search(self, owner: str | None) -> Iterable[About]:
        if not self._app:
            return hub.search(self._setup, self._api(self._auth("")), owner, self._username)
        installations = self._api(self._app).pages(f"/app/installations?{hub.PAGE}")
        apis = [self._api(self._app.get_installation_auth(each["id"])) for each in installations]
        listed = (item for api in apis for item in api.pages(f"/installation/repositories?{hub.PAGE}", "repositories"))
        return [hub.about(self._setup, item) for item in listed]

    def _auth(self, installation_path: str) -> github.Auth.Auth:
        if self._app:
            return self._app.get_installation_auth(self._api(self._app).call("GET", installation_path)["id"])
        return github.Auth.Token(self._setup.config.token())

    def _find_username(self) -> str:
        if self._setup.config.username:
            return self._setup.config.username
        if self._app:
            return f"{self._api(self._app).call('GET', '/app')['slug']}[bot]"
        try:
            return str(self._api(self._auth("")).call("GET", "/user")["login"])
        except ForgeError as error:
            if error.status != 403:
                raise
        return "github-actions[bot]"  # A workflow's token may not ask who it is.

    def _api(self, auth: github.Auth.Auth) -> Api:
        """A client of its own for each use, as PyGithub's cannot be shared between threads."""
        config = self._setup.config
        requester = github.Github(
            auth=auth,
            base_url=config.api_url,
            user_agent=f"updatebot/{__version__}",
            timeout=30,
            retry=_RETRY,
            verify=self._setup.ca_bundle or True,
            seconds_between_requests=None,
            seconds_between_writes=1.0 if "://api." in config.api_url else None,  # Hosted GitHub limits bursts.
        ).requester

        def send(method: str, path: str, body: Any) -> Answer:
            with _explained():
                secret(auth.token)
                status, headers, text = requester.requestJson(method, path, input=body)
            links = requests.utils.parse_header_links(headers.get("link", ""))
            return Answer(
                status, headers, text, next((link["url"] for link in links if link.get("rel") == "next"), None)
            )

        return Api(send, self._setup.patience)


@contextlib.contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except (jwt.PyJWTError, ValueError):
        raise ForgeError("the GitHub token or the App's private key is malformed; check the secret") from None
    except (github.GithubException, requests.RequestException, AssertionError, RuntimeError) as error:
        raise ForgeError(f"GitHub: {error}") from None


class GitHub(hub.HubRepository):
    body_limit = 60_000

    def __init__(self, setup: Setup, api: Api, name: str, username: Any, auth: github.Auth.Auth) -> None:
        super().__init__(setup, api, name, username)
        self._auth = auth

    def git_settings(self) -> Mapping[str, str]:
        with _explained():
            return git_settings(self._setup, "x-access-token", self._auth.token)

    def open(self, branch: str, base: str, title: str, body: str, draft: bool) -> PullRequest | None:
        fields = {"head": branch, "base": base, "title": title, "body": body, "draft": draft}
        try:
            return self._pull_request(self._api.call("POST", f"{self._path}/pulls", fields))
        except ForgeError as error:
            if error.status == 422 and "already exists" in str(error):
                return None
            raise

    def label(self, request: PullRequest, add: Sequence[str], remove: Sequence[str]) -> None:
        """GitHub creates missing labels by itself. The list is never set whole, as a person may just have added one."""
        path = f"{self._path}/issues/{request.number}/labels"
        for name in remove:
            self._api.call("DELETE", f"{path}/{quote(name, safe='')}")
        if add:
            self._api.call("POST", path, {"labels": list(add)})

    def checks(self, commit: str) -> Iterable[Check]:
        statuses = self._api.pages(f"{self._path}/commits/{commit}/status?{hub.PAGE}", "statuses")
        runs = self._api.pages(f"{self._path}/commits/{commit}/check-runs?{hub.PAGE}", "check_runs")
        return [
            *(Check(status.get("context", ""), status["state"]) for status in statuses),
            *(Check(run.get("name", ""), run["conclusion"] or "pending") for run in runs),
        ]

    def refusal(self, request: PullRequest) -> str | None:
        state = self._api.call("GET", f"{self._path}/pulls/{request.number}").get("mergeable_state") or "unknown"
        if state in ("clean", "has_hooks"):
            return None
        return f"{_STATES[state]} ({state})" if state in _STATES else str(state)

    def merge(self, request: PullRequest) -> str | None:
        if refusal := self.refusal(request):  # An administrator's token could merge past branch protection.
            return refusal
        allowed = {"squash": "allow_squash_merge", "merge": "allow_merge_commit", "rebase": "allow_rebase_merge"}
        method = next((method for method, key in allowed.items() if self._repository.get(key, True)), "merge")
        try:
            self._api.call(
                "PUT", f"{self._path}/pulls/{request.number}/merge", {"sha": request.head, "merge_method": method}
            )
        except ForgeError as error:
            if error.status in (405, 409):
                return error.said
            raise
        return None
