"""The options that hold for a whole repository."""

from __future__ import annotations

import re

from updatebot.config.operator import Author
from updatebot.config.policy import DEFAULT_TITLE
from updatebot.config.renovate.builtin import RenovateConfig
from updatebot.config.renovate.presets import as_list
from updatebot.config.renovate.settings import NotCarried, SettingsData, validate

_NO_LIMIT = 1000
_GIT_AUTHOR = re.compile(r"\{\{\{?gitAuthor\}?\}\}")


def settings(options: RenovateConfig, author: Author) -> tuple[SettingsData, RenovateConfig]:
    """Their settings, and the options that are left."""
    policy: SettingsData = {}
    rest = dict(options)

    def carry(found: SettingsData, *keys: str) -> None:
        """Put `found` in place of these options, if one of them is set and it is valid."""
        if not any(key in rest for key in keys):
            return
        try:
            validate(found)
        except NotCarried:
            return
        policy.update(found)
        for key in keys:
            rest.pop(key, None)

    for key in ("masterIssue", "dependencyDashboard"):
        carry({"dashboard": options.get(key)}, key)
    carry({"max_open": options.get("prConcurrentLimit") or _NO_LIMIT}, "prConcurrentLimit")
    hourly_limit = options.get("prHourlyLimit")
    carry({"max_new": hourly_limit} if hourly_limit else {}, "prHourlyLimit")
    for key in ("baseBranches", "baseBranchPatterns"):
        match as_list(options.get(key)):
            case [] | ["$default"]:
                carry({}, key)
            case [branch]:
                carry({"base_branch": branch}, key)

    title = DEFAULT_TITLE
    if options.get("semanticCommits") in ("enabled", True):
        title = _semantic_title(options)
        carry({"title": title}, "semanticCommits", "semanticCommitType", "semanticCommitScope")
    elif options.get("semanticCommits") in ("disabled", False):
        carry({}, "semanticCommits")
    carry({"commit_message": _commit_message(title, options, author)}, "commitBody", "commitTrailers")
    return policy, rest


def _semantic_title(options: RenovateConfig) -> str:
    prefix = str(options.get("semanticCommitType", "chore"))
    if scope := options.get("semanticCommitScope", "deps"):
        prefix += f"({scope})"
    return f"{prefix}: {DEFAULT_TITLE.lower()}"


def _commit_message(title: str, options: RenovateConfig, author: Author) -> str:
    trailers = "\n".join(map(str, as_list(options.get("commitTrailers"))))
    paragraphs = [str(each) for each in (title, options.get("commitBody"), trailers) if each]
    return _GIT_AUTHOR.sub(lambda _: f"{author.name} <{author.email}>", "\n\n".join(paragraphs))
