"""What we need from a forge. One module that provides this, and passes the contract tests, is a new forge."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Literal, NamedTuple, Protocol

from updatebot.errors import UpdatebotError

Checks = Literal["green", "not green", "none"]


class ForgeError(UpdatebotError):
    def __init__(self, message: str, status: int = 0) -> None:
        super().__init__(message)
        self.status = status


class RateLimited(UpdatebotError):
    """Waiting would take too long. The run ends for this repository, and the next one resumes."""


class About(NamedTuple):
    name: str
    clone_url: str
    default_branch: str
    private: bool = True
    archived: bool = False
    topics: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class PullRequest:
    number: int
    url: str
    title: str
    body: str
    branch: str
    base: str
    head: str
    state: Literal["open", "closed", "merged"]
    ours: bool
    created: datetime
    labels: tuple[str, ...] = ()
    draft: bool = False


class Issue(NamedTuple):
    number: int
    body: str
    is_open: bool


class Forge(Protocol):
    """One repository on a forge."""

    body_limit: int

    def about(self) -> About: ...

    def git_settings(self) -> Mapping[str, str]:
        """What git needs to reach `clone_url`. Asked before every command, as a token may have been renewed."""

    def pull_requests(self) -> Iterable[PullRequest]:
        """All from this repository's own branches, in any state, listed by the page."""

    def open(self, branch: str, base: str, title: str, body: str, draft: bool) -> PullRequest | None:
        """None if one is open for that branch already."""

    def edit(self, request: PullRequest, title: str, body: str, close: bool = False) -> None: ...

    def comments(self, request: PullRequest) -> Iterable[str]:
        """Our own comments."""

    def comment(self, request: PullRequest, text: str) -> None: ...

    def label(self, request: PullRequest, add: Sequence[str], remove: Sequence[str]) -> None:
        """A label that does not exist yet is created."""

    def request_review(self, request: PullRequest, name: str) -> None:
        """`name` is a user, or a team as ORG/TEAM."""

    def assign(self, request: PullRequest, users: Sequence[str]) -> None: ...

    def checks(self, commit: str) -> Checks: ...

    def merge(self, request: PullRequest) -> bool:
        """Merge if the head is still `request.head` and branch protection allows it."""

    def issues(self) -> Iterable[Issue]:
        """Our own issues, in any state."""

    def write_issue(self, number: int | None, title: str, body: str) -> None: ...


class Host(Protocol):
    def repository(self, name: str) -> Forge: ...

    def search(self, owner: str | None) -> Iterable[About]:
        """The repositories of an organisation, group or user; without one, all that we are a member of."""


def overall(results: Sequence[str]) -> Checks:
    """Skipped checks do not spoil green, and do not make it."""
    if not set(results) <= {"success", "skipped", "neutral"}:
        return "not green"
    return "green" if "success" in results else "none"
