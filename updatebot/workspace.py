"""The configured repositories: found on their forges, and fetched once per run."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from functools import cache, partial
from typing import NamedTuple

from updatebot.checkout import Checkout, rules_for
from updatebot.config import operator
from updatebot.config.policy import Policy
from updatebot.config.rules import Rules
from updatebot.documents.tree import Commit
from updatebot.errors import ConfigError, UpdatebotError
from updatebot.git import GitError
from updatebot.model import BRANCH_PREFIX
from updatebot.once import Once
from updatebot.publish.clone import Clone
from updatebot.publish.forges import connect
from updatebot.publish.forges.api import Patience, Setup
from updatebot.publish.forges.protocol import About, Forge, Host, PullRequest
from updatebot.publish.marker import Base
from updatebot.publish.merge_times import MergeTimes
from updatebot.session import Session
from updatebot.wording import nearest


class Target(NamedTuple):
    forge: str
    name: str
    policies: tuple[Policy, ...]

    @property
    def rules(self) -> Rules:
        """Without those of the repository itself."""
        return Rules([("", policy) for policy in self.policies])


class Remote(NamedTuple):
    forge: Forge
    about: About
    clone: Clone
    base: Base
    base_is_its_own: bool  # The repository's own policy names it.
    commit: str
    tree: Commit
    checkout: Checkout
    requests: Callable[[], Sequence[PullRequest]]  # Listed once, when first needed.


class EmptySearch(NamedTuple):
    """A search for repositories that found none."""

    search: str
    hint: str
    hint_is_private: bool

    def warning(self, reader_is_private: bool = True) -> str:
        may_hint = self.hint and (reader_is_private or not self.hint_is_private)
        return f"{self.search} matches no repository" + (f"; the nearest is {self.hint!r}" if may_hint else "")


class Workspace:
    def __init__(self, session: Session) -> None:
        self.session = session
        self.errors: dict[str, str] = {}  # By search; empty where it worked.
        self.empty_searches: list[EmptySearch] = []
        self._once = Once()
        self.targets = self._discover()

    def _discover(self) -> list[Target]:
        """A repository that several entries name is worked on once per base branch, with all their policies."""
        config = self.session.config
        found: dict[tuple[str, str, str | None], Target] = {}
        for entry in config.repositories:
            policies = (entry.policy,) if entry.policy else ()
            for name in self._names(entry):
                key = (entry.forge, name.lower(), entry.policy.base_branch if entry.policy else None)
                found[key] = Target(
                    entry.forge, name, (*(found[key].policies if key in found else (config.policy,)), *policies)
                )
        return list(found.values())

    def _names(self, entry: operator.Repository) -> list[str]:
        if not entry.is_search:
            return [str(entry.name)]
        pattern = (entry.name or "*").lower()
        stem = re.split(r"[*?\[]", entry.name or "")[0].rpartition("/")[0]
        owner, search = (
            entry.owner or stem or None,
            f"the search for {entry.owner or entry.topic or entry.name} on {entry.forge}",
        )
        try:
            listed = self._once((entry.forge, owner), lambda: list(self._host(entry.forge).search(owner)))
        except UpdatebotError as error:
            self.errors[search] = str(error)
            return []
        self.errors[search] = ""
        is_local = self.session.config.forges[entry.forge].type == "local"

        def is_wanted(about: About) -> bool:
            name = about.name.lower()
            return (
                (not entry.topic or entry.topic in about.topics)
                and (is_local or not owner or name.startswith(f"{owner.lower()}/"))
                and fnmatchcase(name if "/" in pattern else name.rpartition("/")[2], pattern)
            )

        usable = [about for about in sorted(listed) if not about.archived]
        names = [about.name for about in usable if is_wanted(about)]
        if not names:
            self.empty_searches.append(_empty_search(entry, usable))
        return names

    def sharing(self, policy: Policy) -> list[Target]:
        """The repositories that have one of the operator's policies."""
        return [target for target in self.targets if any(policy is each for each in target.policies)]

    def other_bases(self, target: Target, about: About) -> set[str]:
        """The base branches of the other entries for the same repository."""
        twins = (
            each for each in self.targets if (each.forge, each.name.lower()) == (target.forge, target.name.lower())
        )
        return {each.rules.base_branch or about.default_branch for each in twins if each is not target}

    def _host(self, name: str) -> Host:
        def create() -> Host:
            session = self.session
            patience = Patience(session.config.rate_limit_wait.total_seconds(), session.stopping)
            return connect(Setup(session.config.forges[name], session.forge_http, patience, session.ca_bundle))

        return self._once(name, create)

    def forge(self, target: Target) -> Forge:
        return self._host(target.forge).repository(target.name)

    @contextlib.contextmanager
    def fetched(self, target: Target) -> Iterator[Remote]:
        forge = self.forge(target)
        about = forge.about()
        with contextlib.closing(Clone(self.session.cache, about.clone_url, forge.git_settings)) as clone:
            fetch = partial(_fetch, forge, about, clone, target)
            try:
                remote = fetch()
            except GitError:
                if not clone.discard_if_damaged():
                    raise
                remote = fetch()
            try:
                yield remote
            except GitError:
                clone.discard_if_damaged()  # For the next run.
                raise

    def neighbour(self, target: Target, name: str) -> Checkout:
        """Another configured repository, which holds a followed environment. It stays open until the run ends."""
        named = [each for each in self.targets if each.name.lower() == name.lower()]
        if not named:
            raise ConfigError(f"{name} is not among the operator's repositories")
        other = min(named, key=lambda each: each.forge != target.forge)
        return self._once(
            ("neighbour", *other[:2]), lambda: self.session.cleanup.enter_context(self.fetched(other)).checkout
        )


def _empty_search(entry: operator.Repository, usable: Sequence[About]) -> EmptySearch:
    given = {"owner": entry.owner, "topic": entry.topic, "name": entry.name}
    search = f"the search for {', '.join(f'{key} {value!r}' for key, value in given.items() if value)} on {entry.forge}"
    by_topic = entry.topic and not any(entry.topic in about.topics for about in usable)
    names = [(name, about.private) for about in usable for name in (about.topics if by_topic else [about.name])]
    wanted = (entry.topic if by_topic else entry.name or entry.owner) or ""
    hint = nearest(wanted.strip("*"), [name for name, _ in names]) or ""
    return EmptySearch(search, hint, hint_is_private=(hint, False) not in names)


def _fetch(forge: Forge, about: About, clone: Clone, target: Target) -> Remote:
    """The policy is that of the default branch, also where it names another base."""
    commit = clone.fetch(about.default_branch)
    tree = Commit(clone.git, commit)
    rules = rules_for(tree, target.policies)
    base = Base(rules.base_branch or about.default_branch, is_default=rules.base_branch is None)
    is_its_own = any(policy.base_branch for _, policy in rules.layers[len(target.policies) :])
    if base.name != about.default_branch:
        tree = Commit(clone.git, commit := clone.fetch(base.name))

    @cache
    def requests() -> list[PullRequest]:
        listed = forge.pull_requests()
        return [each if each.branch.startswith(BRANCH_PREFIX) else replace(each, body="") for each in listed]

    checkout = Checkout(tree, rules, clone.git, commit, MergeTimes(forge, requests, clone.git, commit).of)
    checkout.scan()  # Here, so that a damaged object shows while we can still start afresh.
    return Remote(forge, about, clone, base, is_its_own, commit, tree, checkout, requests)
