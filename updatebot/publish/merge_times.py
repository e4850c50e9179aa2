"""When a commit reached the base branch. After a fast-forward git cannot tell, and the forge can."""

from __future__ import annotations

import threading
from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from functools import cache, cached_property

from updatebot.git import Git
from updatebot.publish.forges.protocol import Forge, PullRequest


class MergeTimes:
    """Nothing is asked of the forge until a time is needed. Repositories that follow this one share it."""

    def __init__(self, forge: Forge, requests: Callable[[], Sequence[PullRequest]], git: Git, head: str) -> None:
        self._requests, self._git, self._head = requests, git, head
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
        """By the commit that each left at the tip of its base. Ours may get there without the forge noticing."""
        requests = sorted(self._requests(), key=lambda each: (each.state == "merged", each.ended or each.created))
        return {each.merge_commit or each.head: each for each in requests if each.state == "merged" or each.ours}

    def _fast_forward_over(self, commit: str) -> PullRequest | None:
        """The first pull request to end after this commit, if the commit is one of its own."""
        later = self._git.text("rev-list", "--first-parent", "--reverse", f"{commit}..{self._head}", "--").split()
        request = next((self._by_tip[tip] for tip in later if tip in self._by_tip), None)
        if request and request.merge_commit in ("", request.head) and commit in self._commits(request):
            return request
        return None
