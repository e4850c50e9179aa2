"""The repositories that the operator's file lists, or finds by a search."""

from __future__ import annotations

import re
from collections.abc import Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

from updatebot.config import operator
from updatebot.config.operator import Config
from updatebot.config.policy import Policy
from updatebot.config.rules import Rules
from updatebot.forges.protocol import RepositoryInfo
from updatebot.run.forge_clients import ForgeClients
from updatebot.support.errors import UpdatebotError
from updatebot.support.once import Once
from updatebot.support.wording import nearest


class Target(NamedTuple):
    forge_name: str
    name: str
    policies: tuple[Policy, ...]

    @property
    def rules(self) -> Rules:
        """Without those of the repository itself."""
        return Rules([("", policy) for policy in self.policies])


class EmptySearch(NamedTuple):
    """A search for repositories that found none."""

    search: str
    hint: str
    hint_is_private: bool

    def warning(self, *, reader_is_private: bool = True) -> str:
        warning = f"{self.search} matches no repository"
        if self.hint and (reader_is_private or not self.hint_is_private):
            warning += f"; the nearest is {self.hint!r}"
        return warning


class Discovery:
    def __init__(self, config: Config, forges: ForgeClients) -> None:
        self._forges = forges
        self._once = Once()
        self.errors: dict[str, str] = {}  # By search, whose wording the state stores. Empty where it worked.
        self.empty_searches: list[EmptySearch] = []
        self.targets = self._targets(config)

    def _targets(self, config: Config) -> list[Target]:
        """A repository that several entries name is worked on once per base branch, with all their policies."""
        found: dict[tuple[str, str, str | None], Target] = {}
        for entry in config.repositories:
            names = self._search(entry) if entry.is_search else [str(entry.name)]
            for name in names:
                key = (entry.forge, name.lower(), entry.policy.base_branch if entry.policy else None)
                policies = found[key].policies if key in found else (config.policy,)
                if entry.policy:
                    policies += (entry.policy,)
                found[key] = Target(entry.forge, name, policies)
        return list(found.values())

    def _search(self, entry: operator.Repository) -> list[str]:
        before_wildcard = re.split(r"[*?\[]", entry.name or "")[0]
        owner = entry.owner or before_wildcard.rpartition("/")[0] or None
        search = f"the search for {entry.owner or entry.topic or entry.name} on {entry.forge}"
        try:
            forge = self._forges.named(entry.forge)
            listed = self._once((entry.forge, owner), lambda: sorted(forge.search(owner)))
        except UpdatebotError as error:
            self.errors[search] = str(error)
            return []
        self.errors[search] = ""
        usable = [info for info in listed if not info.archived]
        owned = (info for info in usable if not owner or forge.belongs_to(info.name, owner))
        names = [info.name for info in owned if _matches(entry, info)]
        if not names:
            self.empty_searches.append(_empty_search(entry, usable))
        return names


def _matches(entry: operator.Repository, info: RepositoryInfo) -> bool:
    if entry.topic and entry.topic not in info.topics:
        return False
    pattern = (entry.name or "*").lower()
    name = info.name if "/" in pattern else info.name.rpartition("/")[2]
    return fnmatchcase(name.lower(), pattern)


def _empty_search(entry: operator.Repository, usable: Sequence[RepositoryInfo]) -> EmptySearch:
    """The hint is the nearest topic if no repository has the one asked for, and else the nearest name."""
    given = {"owner": entry.owner, "topic": entry.topic, "name": entry.name}
    conditions = ", ".join(f"{key} {value!r}" for key, value in given.items() if value)
    if entry.topic and not any(entry.topic in info.topics for info in usable):
        wanted = entry.topic
        words = [(topic, info) for info in usable for topic in info.topics]
    else:
        wanted = entry.name or entry.owner or ""
        words = [(info.name, info) for info in usable]
    hint = nearest(wanted.strip("*"), [word for word, _ in words]) or ""
    is_private = all(info.private for word, info in words if word == hint)
    return EmptySearch(f"the search for {conditions} on {entry.forge}", hint, hint_is_private=is_private)
