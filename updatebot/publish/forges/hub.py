"""The part of GitHub's API that Gitea and Forgejo share."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import datetime
from functools import cached_property
from typing import Any
from urllib.parse import quote

from updatebot.publish.forges.api import Api, Setup, clone_url
from updatebot.publish.forges.protocol import About, ForgeError, Issue, PullRequest, time_of

PAGE = "per_page=100&limit=50"  # Each ignores the other's parameter.
_OBJECTIONS = ("CHANGES_REQUESTED", "REQUEST_CHANGES")  # GitHub's word, and Gitea's.


class HubRepository:
    def __init__(self, setup: Setup, api: Api, name: str, username: Callable[[], str]) -> None:
        self._setup, self._api, self._name, self._username = setup, api, name, username

    @cached_property
    def _repository(self) -> Any:
        return self._api.call("GET", f"/repos/{quote(self._name)}")

    @property
    def _path(self) -> str:
        """By its present name, as writes do not follow the redirect from an earlier one."""
        return f"/repos/{quote(self._repository['full_name'])}"

    def about(self) -> About:
        return about(self._setup, self._repository)

    def pull_requests(self) -> Iterator[PullRequest]:
        # Oldest first, so that one opened meanwhile shifts no page.
        for item in self._api.pages(f"{self._path}/pulls?state=all&{self._oldest_first}&{PAGE}"):
            if (item["head"].get("repo") or {}).get("full_name") == self._repository["full_name"]:
                yield self._pull_request(item)

    _oldest_first = "sort=created&direction=asc"

    def _pull_request(self, item: Any) -> PullRequest:
        head = item["head"]
        return PullRequest(
            number=item["number"],
            url=item["html_url"],
            title=item["title"],
            body=item["body"] or "",
            # Once the branch is deleted, Gitea keeps its name in the label only.
            branch=head["label"] if head["ref"].startswith("refs/pull/") else head["ref"],
            base=item["base"]["ref"],
            head=head["sha"],
            state="merged" if item.get("merged_at") else item["state"],
            ours=self._is_ours(item),
            created=datetime.fromisoformat(item["created_at"]),
            labels=tuple(label["name"] for label in item.get("labels") or ()),
            draft=bool(item.get("draft")),
            ended=time_of(item.get("merged_at") or item.get("closed_at")),
            merge_commit=(item.get("merge_commit_sha") or "") if item.get("merged_at") else "",
        )

    def refreshed(self, request: PullRequest) -> PullRequest:
        return self._pull_request(self._api.call("GET", f"{self._path}/pulls/{request.number}"))

    def commits(self, request: PullRequest) -> Iterable[str]:
        return (item["sha"] for item in self._api.pages(f"{self._path}/pulls/{request.number}/commits?{PAGE}"))

    def objectors(self, request: PullRequest) -> Iterable[str]:
        return [name for name, review in self._verdicts(request).items() if review["state"] in _OBJECTIONS]

    def _verdicts(self, request: PullRequest) -> dict[str, Any]:
        """Each reviewer's latest review that approves or objects, unless it was dismissed. Comments do not count."""
        reviews = self._api.pages(f"{self._path}/pulls/{request.number}/reviews?{PAGE}")
        latest = {
            str((review.get("user") or {}).get("login") or "someone"): review
            for review in sorted(reviews, key=lambda review: review["id"])
            if review["state"] in (*_OBJECTIONS, "APPROVED", "DISMISSED")
        }
        return {name: review for name, review in latest.items() if not review.get("dismissed")}

    def _is_ours(self, item: Any) -> bool:
        return str((item.get("user") or {}).get("login")).lower() == self._username().lower()

    def edit(self, request: PullRequest, body: str, *, title: str = "", base: str = "", close: bool = False) -> None:
        given = {"title": title, "base": base, "state": "closed" if close else ""}
        change = {key: value for key, value in given.items() if value}
        self._api.call("PATCH", f"{self._path}/pulls/{request.number}", {"body": body, **change})

    def comments(self, request: PullRequest) -> Iterable[str]:
        listed = self._api.pages(f"{self._path}/issues/{request.number}/comments?{PAGE}")
        return (item["body"] for item in listed if self._is_ours(item))

    def comment(self, request: PullRequest, text: str) -> None:
        self._api.call("POST", f"{self._path}/issues/{request.number}/comments", {"body": text})

    def request_review(self, request: PullRequest, name: str) -> None:
        if name.lower() != self._username().lower():
            body = {"team_reviewers": [name.rpartition("/")[2]]} if "/" in name else {"reviewers": [name]}
            self._api.call("POST", f"{self._path}/pulls/{request.number}/requested_reviewers", body)

    def assign(self, request: PullRequest, users: Sequence[str]) -> None:
        self._api.call("PATCH", f"{self._path}/issues/{request.number}", {"assignees": list(users)})

    def issues(self) -> Iterable[Issue]:
        user = quote(self._username())
        listed = self._api.pages(f"{self._path}/issues?state=all&type=issues&creator={user}&created_by={user}&{PAGE}")
        ours = (item for item in listed if self._is_ours(item) and not item.get("pull_request"))
        return (Issue(item["number"], item.get("body") or "", item["state"] == "open") for item in ours)

    def write_issue(self, number: int | None, title: str, body: str) -> None:
        method, path = ("PATCH", f"{self._path}/issues/{number}") if number else ("POST", f"{self._path}/issues")
        self._api.call(method, path, {"title": title, "body": body})


def about(setup: Setup, item: Any) -> About:
    return About(
        item["full_name"],
        clone_url(setup, item["full_name"], item["clone_url"]),
        item["default_branch"],
        bool(item.get("private") or item.get("internal")),
        bool(item.get("archived") or item.get("mirror") or item.get("empty")),
        tuple(item.get("topics") or ()),
    )


def search(setup: Setup, api: Api, owner: str | None, username: Callable[[], str]) -> list[About]:
    def listed(path: str) -> list[About]:
        return [about(setup, item) for item in api.pages(f"{path}?{PAGE}")]

    if not owner:
        return listed("/user/repos")
    try:
        return listed(f"/orgs/{quote(owner)}/repos")
    except ForgeError as error:
        if error.status != 404:
            raise
    # GitHub lists a user's private repositories only as one's own.
    return listed("/user/repos" if owner.lower() == username().lower() else f"/users/{quote(owner)}/repos")
