"""The options that hold for a whole repository."""

from __future__ import annotations

import re

from updatebot.config.operator import Author
from updatebot.config.renovate.builtin import Config
from updatebot.config.renovate.presets import as_list
from updatebot.config.renovate.settings import NotCarried, SettingsData, validated

_NO_LIMIT = 1000
_GIT_AUTHOR = re.compile(r"\{\{\{?gitAuthor\}?\}\}")


def settings(options: Config, author: Author) -> tuple[SettingsData, Config]:
    """Their settings, and the options that are left."""
    policy: SettingsData = {}
    rest = dict(options)

    def carry(found: SettingsData, *keys: str) -> None:
        if any(key in rest for key in keys):
            try:
                policy.update(validated(found))
            except NotCarried:
                return
            for key in keys:
                rest.pop(key, None)

    for key in ("masterIssue", "dependencyDashboard"):
        carry({"dashboard": options.get(key)}, key)
    carry({"max_open": options.get("prConcurrentLimit") or _NO_LIMIT}, "prConcurrentLimit")
    carry({"max_new": hourly} if (hourly := options.get("prHourlyLimit")) else {}, "prHourlyLimit")
    for key in ("baseBranches", "baseBranchPatterns"):
        branches = as_list(options.get(key))
        if len(branches) < 2:
            carry({"base_branch": branches[0]} if branches and branches != ["$default"] else {}, key)

    title = "Update {chart} to {version}"
    if options.get("semanticCommits") in ("enabled", True):
        scope = options.get("semanticCommitScope", "deps")
        title = f"{options.get('semanticCommitType', 'chore')}{f'({scope})' if scope else ''}: {title.lower()}"
        carry({"title": title}, "semanticCommits", "semanticCommitType", "semanticCommitScope")
    elif options.get("semanticCommits") in ("disabled", False):
        carry({}, "semanticCommits")
    paragraphs = (options.get("commitBody"), "\n".join(map(str, as_list(options.get("commitTrailers")))))
    message = "\n\n".join([policy.get("title", title), *map(str, filter(None, paragraphs))])
    signed = _GIT_AUTHOR.sub(lambda _: f"{author.name} <{author.email}>", message)
    carry({"commit_message": signed}, "commitBody", "commitTrailers")
    return policy, rest
