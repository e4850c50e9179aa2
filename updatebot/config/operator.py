"""The operator's file. It is trusted, and the only place that can name a credential."""

import os
import re
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Literal

from updatebot.config.fields import (
    Address,
    Count,
    Cron,
    Duration,
    FormatVersion,
    HttpUrl,
    RegistryUrl,
    Section,
    Size,
    Strings,
    Variable,
    Zone,
    read_secret,
)
from updatebot.config.policy import Policy

_PUBLIC_FORGES = {"github": "https://github.com", "gitlab": "https://gitlab.com"}


@dataclass(frozen=True)
class _WithToken(Section):
    token_env: Variable | None = None
    token_file: str | None = None

    @property
    def has_token(self) -> bool:
        return bool(self.token_env or self.token_file)

    def token(self) -> str:
        return read_secret(self.token_env, self.token_file)


@dataclass(frozen=True, kw_only=True)
class Forge(_WithToken):
    """Where repositories live. A GitHub App has `app_id` and a private key in place of a token."""

    type: Literal["github", "gitlab", "gitea", "forgejo", "local"]
    url: HttpUrl | None = None
    username: str | None = None
    app_id: Count | None = None
    private_key_env: Variable | None = None
    private_key_file: str | None = None

    def __post_init__(self) -> None:
        if self.type in ("gitea", "forgejo") and not self.url:
            raise ValueError(f"a {self.type} forge needs its `url`")
        if self.app_id and not (self.type == "github" and (self.private_key_env or self.private_key_file)):
            raise ValueError("`app_id` needs `type: github` and `private_key_env` or `private_key_file`")
        if self.type != "local" and not (self.has_token or self.app_id):
            raise ValueError("a forge needs `token_env` or `token_file`")

    @property
    def web_url(self) -> str:
        url = (self.url or _PUBLIC_FORGES.get(self.type, "")).rstrip("/")
        return re.sub(r"/api/v\d$", "", url).replace("://api.github.com", "://github.com")

    @property
    def api_url(self) -> str:
        return api_url(self.type, self.web_url)

    def private_key(self) -> str:
        return read_secret(self.private_key_env, self.private_key_file)


def api_url(forge_type: str, web_url: str) -> str:
    if forge_type == "github" and re.fullmatch(r"https://(github\.com|[\w-]+\.ghe\.com)", web_url):
        return web_url.replace("://", "://api.")
    return f"{web_url}/api/{ {'github': 'v3', 'gitlab': 'v4'}.get(forge_type, 'v1') }"


@dataclass(frozen=True)
class Repository(Section):
    """One repository by `name`, or many: those of an `owner` or with a `topic`, or whose `name` matches a glob."""

    forge: str
    name: str | None = None
    owner: str | None = None
    topic: str | None = None
    policy: Policy | None = None

    def __post_init__(self) -> None:
        if not (self.name or self.owner or self.topic):
            raise ValueError("a repository needs `name`, `owner` or `topic`")

    @property
    def is_search(self) -> bool:
        return bool(self.owner or self.topic) or any(char in (self.name or "") for char in "*?[")


@dataclass(frozen=True, kw_only=True)
class Registry(_WithToken):
    """How to reach the charts under `url`."""

    url: RegistryUrl
    username: str | None = None
    username_env: Variable | None = None
    password_env: Variable | None = None
    password_file: str | None = None
    credential_helper: str | None = None
    plain_http: bool = False

    def user(self) -> str:
        return os.environ.get(self.username_env, "") if self.username_env else self.username or ""

    def password(self) -> str:
        return read_secret(self.password_env, self.password_file)


@dataclass(frozen=True)
class Channel(_WithToken):
    """A webhook, or a `channel` for the bot token."""

    webhook_url_env: Variable | None = None
    webhook_url_file: str | None = None
    channel: str | None = None

    def webhook_url(self) -> str:
        return read_secret(self.webhook_url_env, self.webhook_url_file)


@dataclass(frozen=True)
class Slack(Channel):
    """The default channel, and named ones that a policy can route to."""

    channels: dict[str, Channel] = field(default_factory=dict)
    api_url: HttpUrl = "https://slack.com/api/"

    def __post_init__(self) -> None:
        for name, each in {"slack": self, **self.channels}.items():
            by_token = each.channel and (each.has_token or self.has_token)
            if not (each.webhook_url_env or each.webhook_url_file or by_token):
                raise ValueError(f"{name} needs `webhook_url_env`, or a `channel` and `token_env`")


@dataclass(frozen=True)
class Schedule(Section):
    """When `serve` runs the job, and when it sends reminders."""

    cron: Cron = "0 * * * *"
    timezone: Zone = "UTC"
    remind: Cron | None = None


@dataclass(frozen=True)
class Author(Section):
    """Whose name our commits carry."""

    name: str = "updatebot"
    email: str = "updatebot@noreply.invalid"


@dataclass(frozen=True)
class Config(Section):
    """The operator's file."""

    version: FormatVersion = 1
    forges: dict[str, Forge] = field(default_factory=dict)
    repositories: tuple[Repository, ...] = ()
    registries: tuple[Registry, ...] = ()
    slack: Slack | None = None
    schedule: Schedule = field(default_factory=Schedule)
    listen: Address = "127.0.0.1:8080"
    trigger_secret_env: Variable | None = None
    trigger_secret_file: str | None = None
    policy: Policy = field(default_factory=Policy)
    author: Author = field(default_factory=Author)
    ca_files: Strings = ()
    allowed_hosts: Strings = ()
    changelog_repositories: Strings = ()
    flux_releases_url: HttpUrl = "https://api.github.com/repos/fluxcd/flux2/releases"
    concurrency: Count = 4
    repository_timeout: Duration = timedelta(minutes=30)
    rate_limit_wait: Duration = timedelta(minutes=5)
    cache_size: Size = 2 << 30

    def trigger_secret(self) -> str:
        return read_secret(self.trigger_secret_env, self.trigger_secret_file)

    def check_secrets(self) -> None:
        """Raise `ConfigError` for a secret that is named and cannot be read, before any work is done."""
        channels = (self.slack, *self.slack.channels.values()) if self.slack else ()
        for section in (*self.forges.values(), *self.registries, *channels):
            section.token()
        for read in (
            *(forge.private_key for forge in self.forges.values()),
            *(registry.password for registry in self.registries),
            *(channel.webhook_url for channel in channels),
        ):
            read()
