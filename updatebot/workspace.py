"""The configured repositories: found on their forges, and fetched once per run."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from functools import partial
from typing import NamedTuple

from updatebot.checkout import Checkout, rules_for
from updatebot.config import operator
from updatebot.config.policy import Policy
from updatebot.documents.tree import Commit
from updatebot.errors import ConfigError, UpdatebotError
from updatebot.git import GitError
from updatebot.once import Once
from updatebot.publish.clone import Clone
from updatebot.publish.forges import connect
from updatebot.publish.forges.api import Patience, Setup
from updatebot.publish.forges.protocol import About, Forge, Host
from updatebot.session import Session


class Target(NamedTuple):
    forge: str
    name: str
    policies: tuple[Policy, ...]


class Remote(NamedTuple):
    forge: Forge
    about: About
    clone: Clone
    base: str
    commit: str
    tree: Commit
    checkout: Checkout


class Workspace:
    def __init__(self, session: Session) -> None:
        self.session = session
        self.errors: dict[str, str] = {}  # By search; empty where it worked.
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

    def _names(self, entry: operator.Repository) -> Iterator[str]:
        if not entry.is_search:
            yield str(entry.name)
            return
        pattern = (entry.name or "*").lower()
        stem = re.split(r"[*?\[]", entry.name or "")[0].rpartition("/")[0]
        owner, search = (
            entry.owner or stem or None,
            f"the search for {entry.owner or entry.topic or entry.name} on {entry.forge}",
        )
        self.errors[search] = ""
        try:
            listed = self._once((entry.forge, owner), lambda: list(self._host(entry.forge).search(owner)))
        except UpdatebotError as error:
            self.errors[search], listed = str(error), []
        is_local = self.session.config.forges[entry.forge].type == "local"
        for about in sorted(listed):
            name = about.name.lower()
            if about.archived or (entry.topic and entry.topic not in about.topics):
                continue
            if (is_local or not owner or name.startswith(f"{owner.lower()}/")) and fnmatchcase(
                name if "/" in pattern else name.rpartition("/")[2], pattern
            ):
                yield about.name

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


def _fetch(forge: Forge, about: About, clone: Clone, target: Target) -> Remote:
    """The policy is that of the default branch, also where it names another base."""
    commit = clone.fetch(about.default_branch)
    tree = Commit(clone.git, commit)
    rules = rules_for(tree, target.policies)
    base = rules.base_branch or about.default_branch
    if base != about.default_branch:
        tree = Commit(clone.git, commit := clone.fetch(base))
    checkout = Checkout(tree, rules, clone.git, commit)
    checkout.scan()  # Here, so that a damaged object shows while we can still start afresh.
    return Remote(forge, about, clone, base, commit, tree, checkout)
