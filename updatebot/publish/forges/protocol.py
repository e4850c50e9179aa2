"""What we need from a forge. One module that provides this, and passes the contract tests, is a new forge."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Literal, NamedTuple, Protocol

from updatebot.errors import UpdatebotError


class ForgeError(UpdatebotError):
    """`said` is the forge's own explanation, if it gave one."""

    def __init__(self, message: str, status: int = 0, said: str = "") -> None:
        super().__init__(message)
        self.status, self.said = status, said or message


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
    ended: datetime | None = None  # When it was merged or closed.
    merge_commit: str = ""  # What the merge left at the tip of the base. Empty or `head` for a fast-forward.


class Check(NamedTuple):
    name: str
    state: str  # `success`, `skipped`, `neutral`, or the forge's word for anything else.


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

    def refreshed(self, request: PullRequest) -> PullRequest:
        """As it is now."""

    def commits(self, request: PullRequest) -> Iterable[str]: ...

    def open(self, branch: str, base: str, title: str, body: str, draft: bool) -> PullRequest | None:
        """None if one is open for that branch already."""

    def edit(self, request: PullRequest, body: str, *, title: str = "", base: str = "", close: bool = False) -> None:
        """What is not given stays."""

    def comments(self, request: PullRequest) -> Iterable[str]:
        """Our own comments."""

    def comment(self, request: PullRequest, text: str) -> None: ...

    def label(self, request: PullRequest, add: Sequence[str], remove: Sequence[str]) -> None:
        """A label that does not exist yet is created."""

    def request_review(self, request: PullRequest, name: str) -> None:
        """`name` is a user, or a team as ORG/TEAM."""

    def assign(self, request: PullRequest, users: Sequence[str]) -> None: ...

    def checks(self, commit: str) -> Iterable[Check]: ...

    def objectors(self, request: PullRequest) -> Iterable[str]:
        """Who has requested changes, and has neither approved since nor been dismissed."""

    def refusal(self, request: PullRequest) -> str | None:
        """Why `merge` would be refused, as far as the forge tells without trying."""

    def merge(self, request: PullRequest) -> str | None:
        """Merge if the head is still `request.head` and branch protection allows it. If not, return the reason."""

    def issues(self) -> Iterable[Issue]:
        """Our own issues, in any state."""

    def write_issue(self, number: int | None, title: str, body: str) -> None: ...


class Host(Protocol):
    def repository(self, name: str) -> Forge: ...

    def search(self, owner: str | None) -> Iterable[About]:
        """The repositories of an organisation, group or user; without one, all that we are a member of."""


def time_of(text: str | None) -> datetime | None:
    return datetime.fromisoformat(text) if text else None
