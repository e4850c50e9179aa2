"""GitLab, hosted or not."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import datetime
from functools import cache
from typing import Any
from urllib.parse import quote

from updatebot.publish.forges.api import Api, Setup, bearer_api, clone_url, git_settings
from updatebot.publish.forges.protocol import About, Check, ForgeError, Issue, PullRequest, time_of

_PAGE = "per_page=100"
_DRAFT = "Draft: "
_MAY_MERGE = ("mergeable", "unchecked", "checking")  # A merge makes GitLab finish its own check first.


class Host:
    def __init__(self, setup: Setup) -> None:
        self._setup, self._api = setup, bearer_api(setup)
        self._username: Callable[[], str] = cache(
            lambda: setup.config.username or self._api.call("GET", "/user")["username"]
        )

    def repository(self, name: str) -> GitLab:
        return GitLab(self._setup, self._api, name, self._username)

    def search(self, owner: str | None) -> Iterable[About]:
        def listed(path: str) -> list[About]:
            return [_about(self._setup, item) for item in self._api.pages(f"{path}&{_PAGE}")]

        if not owner:
            return listed("/projects?membership=true")
        try:
            return listed(f"/groups/{quote(owner, safe='')}/projects?include_subgroups=true&with_shared=false")
        except ForgeError as error:
            if error.status != 404:
                raise
        return listed(f"/users/{quote(owner, safe='')}/projects?archived=false")


def _about(setup: Setup, item: Any) -> About:
    name = item["path_with_namespace"]
    return About(
        name,
        clone_url(setup, name, item["http_url_to_repo"]),
        item.get("default_branch") or "main",
        item.get("visibility") != "public",
        bool(item.get("archived") or item.get("empty_repo")),
        tuple(item.get("topics") or ()),
    )


class GitLab:
    body_limit = 200_000  # It takes a million characters, but a browser then crawls.

    def __init__(self, setup: Setup, api: Api, name: str, username: Callable[[], str]) -> None:
        self._setup, self._api, self._username = setup, api, username
        self._path = f"/projects/{quote(name, safe='')}"

    def about(self) -> About:
        return _about(self._setup, self._api.call("GET", self._path))

    def git_settings(self) -> Mapping[str, str]:
        return git_settings(self._setup, "oauth2", self._setup.config.token())

    def pull_requests(self) -> Iterable[PullRequest]:
        listed = self._api.pages(f"{self._path}/merge_requests?state=all&scope=all&sort=asc&{_PAGE}")
        return (self._pull_request(item) for item in listed if item["source_project_id"] == item["target_project_id"])

    def _pull_request(self, item: Any) -> PullRequest:
        return PullRequest(
            number=item["iid"],
            url=item["web_url"],
            title=item["title"],
            body=item["description"] or "",
            branch=item["source_branch"],
            base=item["target_branch"],
            head=item.get("sha") or "",
            state=item["state"] if item["state"] in ("closed", "merged") else "open",
            ours=self._is_ours(item),
            created=datetime.fromisoformat(item["created_at"]),
            labels=tuple(item.get("labels") or ()),
            draft=bool(item.get("draft")),
            ended=time_of(item.get("merged_at") or item.get("closed_at")),
            merge_commit=item.get("merge_commit_sha") or item.get("squash_commit_sha") or "",
        )

    def _get(self, request: PullRequest) -> Any:
        return self._api.call("GET", f"{self._path}/merge_requests/{request.number}")

    def refreshed(self, request: PullRequest) -> PullRequest:
        return self._pull_request(self._get(request))

    def commits(self, request: PullRequest) -> Iterable[str]:
        return (item["id"] for item in self._api.pages(f"{self._path}/merge_requests/{request.number}/commits?{_PAGE}"))

    def _is_ours(self, item: Any) -> bool:
        return (item.get("author") or {}).get("username") == self._username()

    def open(self, branch: str, base: str, title: str, body: str, draft: bool) -> PullRequest | None:
        fields = {"source_branch": branch, "target_branch": base, "title": _DRAFT * draft + title, "description": body}
        try:
            return self._pull_request(self._api.call("POST", f"{self._path}/merge_requests", fields))
        except ForgeError as error:
            if error.status == 409:
                return None
            raise

    def _change(self, request: PullRequest, **fields: object) -> None:
        self._api.call("PUT", f"{self._path}/merge_requests/{request.number}", fields)

    def edit(self, request: PullRequest, body: str, *, title: str = "", base: str = "", close: bool = False) -> None:
        if title and request.draft:
            title = _DRAFT + title.removeprefix(_DRAFT)
        given = {"title": title, "target_branch": base, "state_event": "close" if close else ""}
        self._change(request, description=body, **{key: value for key, value in given.items() if value})

    def comments(self, request: PullRequest) -> Iterable[str]:
        notes = self._api.pages(f"{self._path}/merge_requests/{request.number}/notes?{_PAGE}")
        return (note["body"] for note in notes if self._is_ours(note))

    def comment(self, request: PullRequest, text: str) -> None:
        self._api.call("POST", f"{self._path}/merge_requests/{request.number}/notes", {"body": text})

    def label(self, request: PullRequest, add: Sequence[str], remove: Sequence[str]) -> None:
        """GitLab creates missing labels by itself."""
        self._change(request, add_labels=",".join(add), remove_labels=",".join(remove))

    def request_review(self, request: PullRequest, name: str) -> None:
        present = self._get(request).get("reviewers") or ()
        self._change(request, reviewer_ids=list(dict.fromkeys([*(user["id"] for user in present), *self._ids(name)])))

    def assign(self, request: PullRequest, users: Sequence[str]) -> None:
        self._change(request, assignee_ids=[number for name in users for number in self._ids(name)])

    def _ids(self, name: str) -> list[int]:
        """A user, or the members of a group: only users can review."""
        users = [] if "/" in name else self._api.call("GET", f"/users?username={quote(name)}")
        return [user["id"] for user in users or self._api.pages(f"/groups/{quote(name, safe='')}/members?{_PAGE}")]

    def checks(self, commit: str) -> Iterable[Check]:
        for status in self._api.pages(f"{self._path}/repository/commits/{commit}/statuses?{_PAGE}"):
            is_optional = status.get("allow_failure") and status["status"] in ("failed", "manual")
            yield Check(status.get("name", ""), "skipped" if is_optional else status["status"])

    def objectors(self, request: PullRequest) -> Iterable[str]:
        """Not every tier of GitLab blocks a merge for this by itself."""
        reviewers = self._api.pages(f"{self._path}/merge_requests/{request.number}/reviewers?{_PAGE}")
        return [each["user"]["username"] for each in reviewers if each["state"] == "requested_changes"]

    def refusal(self, request: PullRequest) -> str | None:
        item = self._get(request)
        if (status := item.get("detailed_merge_status") or "mergeable") not in _MAY_MERGE:
            return f"its merge status is {status}"
        return None if item.get("user", {}).get("can_merge", True) else f"this user may not merge into {request.base}"

    def merge(self, request: PullRequest) -> str | None:
        if refusal := self.refusal(request):  # A refused merge says only "405 Method Not Allowed".
            return refusal
        try:
            self._api.call("PUT", f"{self._path}/merge_requests/{request.number}/merge", {"sha": request.head})
        except ForgeError as error:
            if error.status in (401, 405, 406, 409, 422):  # 401 means "may not merge" here.
                return error.said
            raise
        return None

    def issues(self) -> Iterable[Issue]:
        listed = self._api.pages(f"{self._path}/issues?scope=created_by_me&{_PAGE}")
        return (Issue(item["iid"], item["description"] or "", item["state"] == "opened") for item in listed)

    def write_issue(self, number: int | None, title: str, body: str) -> None:
        method, path = ("PUT", f"{self._path}/issues/{number}") if number else ("POST", f"{self._path}/issues")
        self._api.call(method, path, {"title": title, "description": body})
