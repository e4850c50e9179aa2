"""Every forge, by its `type` in the operator's file."""

from __future__ import annotations

from updatebot.forges.gitea import GiteaClient
from updatebot.forges.github import GitHubClient
from updatebot.forges.gitlab import GitLabClient
from updatebot.forges.local import LocalClient
from updatebot.forges.protocol import ForgeClient

FORGES: dict[str, type[ForgeClient]] = {
    "github": GitHubClient,
    "gitlab": GitLabClient,
    "gitea": GiteaClient,
    "forgejo": GiteaClient,
    "local": LocalClient,
}


def likely_at(web_url: str) -> list[type[ForgeClient]]:
    """The forges to try, in order, for release notes on a host that the operator's file does not name."""
    _, _, host = web_url.partition("://")
    if host == "github.com":
        return [GitHubClient]
    return [GitLabClient] if "gitlab" in host else [GiteaClient, GitLabClient]
