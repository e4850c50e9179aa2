"""Which repositories a command works on: those in the operator's file, or the one that `--repo` or `--local` names."""

from __future__ import annotations

import os
import re
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import click

from updatebot.cli import options
from updatebot.errors import ConfigError

if TYPE_CHECKING:
    from updatebot.config.operator import Config

repo_option = click.option(
    "--repo", metavar="OWNER/NAME", help="Only this repository; without --config, on GitHub with GITHUB_TOKEN."
)
local_option = click.option("--local", type=options.FOLDER, help="Only this repository on disk, with the local forge.")


def selected_config(path: Path | None, repo: str | None = None, local: Path | None = None) -> Config:
    if repo and local:
        raise click.UsageError("give either --repo or --local")
    if repo and not re.fullmatch(r"[\w.-]+(/[\w.-]+)+", repo):
        raise click.UsageError("--repo takes OWNER/NAME")
    if not (path or repo or local):
        path = options.DEFAULT_CONFIG
        if not path.exists():
            raise ConfigError(f"there is no {path} here; give --config FILE, --repo OWNER/NAME or --local PATH")
    config = options.operator_config(path) if path else _from_environment()
    if local:
        config = _on_disk(config, local)
    elif repo:
        config = _with_repository(config, repo)
    if not config.repositories:
        raise ConfigError(f"{path} lists no `repositories`; add one")
    config.check_secrets()
    return config


def _from_environment() -> Config:
    from updatebot.config.operator import Config, Slack

    return Config(slack=Slack(webhook_url_env="SLACK_WEBHOOK_URL") if os.environ.get("SLACK_WEBHOOK_URL") else None)


def _on_disk(config: Config, folder: Path) -> Config:
    """Forges whose token is at hand stay, as they serve for changelogs."""
    from updatebot.config.operator import Forge, Repository
    from updatebot.git import is_repository

    if not is_repository(folder):
        raise ConfigError(f"{folder} is not the root of a git repository; name that, or use `updatebot update`")
    usable = {name: forge for name, forge in config.forges.items() if os.environ.get(forge.token_env or "")}
    repository = Repository("local", str(folder.resolve()))
    return replace(config, forges={**usable, "local": Forge(type="local")}, repositories=(repository,))


def _with_repository(config: Config, name: str) -> Config:
    """One that the file neither lists nor could find is taken to be on its first forge."""
    from updatebot.config.operator import Forge, Repository

    if not config.forges:
        server = os.environ.get("GITHUB_SERVER_URL") or os.environ.get("GITHUB_API_URL")
        config = replace(config, forges={"github": Forge(type="github", url=server, token_env="GITHUB_TOKEN")})
    if any(entry.is_search or entry.name == name for entry in config.repositories):
        return config
    return replace(config, repositories=(*config.repositories, Repository(next(iter(config.forges)), name)))
