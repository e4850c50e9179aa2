"""A repository's pull requests, which a run asks the forge for once, and only if it needs them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from updatebot.forges.protocol import PullRequest, RepositoryClient
from updatebot.stored.branch_names import BRANCH_PREFIX


class ListedRequests:
    def __init__(self, forge: RepositoryClient) -> None:
        self._forge = forge
        self._listed: list[PullRequest] | None = None

    def fetch(self) -> Sequence[PullRequest]:
        if self._listed is None:
            self._listed = [_without_foreign_body(request) for request in self._forge.pull_requests()]
        return self._listed


def _without_foreign_body(request: PullRequest) -> PullRequest:
    """Only our own descriptions are read, and the others would fill the memory."""
    return request if request.branch.startswith(BRANCH_PREFIX) else replace(request, body="")
