"""When a commit reached the base branch. After a fast-forward git cannot tell, and the forge can."""

from __future__ import annotations

import threading
from datetime import UTC, datetime
from functools import cache, cached_property

from updatebot.forges.listed_requests import ListedRequests
from updatebot.forges.protocol import PullRequest, RepositoryClient
from updatebot.support.git import Git


class MergeTimes:
    """Nothing is asked of the forge until a time is needed. Repositories that follow this one share it."""

    def __init__(self, forge: RepositoryClient, requests: ListedRequests, git: Git, head: str) -> None:
        self._requests = requests
        self._git = git
        self._head = head
        self._commits = cache(lambda request: set(forge.commits(request)))
        self._lock = threading.Lock()

    def of(self, commit: str) -> datetime | None:
        """None if no pull request brought it."""
        with self._lock:
            request = self._by_tip.get(commit) or self._fast_forward_over(commit)
        if not request:
            return None
        return datetime.now(UTC) if request.state == "open" else request.ended

    @cached_property
    def _by_tip(self) -> dict[str, PullRequest]:
        """By the commit that each left at the tip of its base. Ours count unmerged too: a person may push one."""
        # Of several with one tip, the last wins: a merged one, and then the latest.
        own = (each for each in self._requests.fetch() if not each.from_fork)
        requests = sorted(own, key=lambda each: (each.state == "merged", each.ended or each.created))
        return {each.merge_commit or each.head: each for each in requests if each.state == "merged" or each.ours}

    def _fast_forward_over(self, commit: str) -> PullRequest | None:
        """The first pull request to end after this commit, if the commit is one of its own."""
        later = self._git.text("rev-list", "--first-parent", "--reverse", f"{commit}..{self._head}", "--").split()
        request = next((self._by_tip[tip] for tip in later if tip in self._by_tip), None)
        if request and request.merge_commit in ("", request.head) and self._may_have_brought(request, commit):
            return request
        return None

    def _may_have_brought(self, request: PullRequest, commit: str) -> bool:
        """Gitea lists no commits for one that was merged just after a push. A soak had better be long than skipped."""
        commits = self._commits(request)
        if not commits:
            return request.state == "merged"
        return commit in commits
