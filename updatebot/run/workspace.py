"""The repositories of one run, each fetched when its turn comes."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

from updatebot.config.load import policy_in
from updatebot.config.policy import Policy
from updatebot.forges.listed_requests import ListedRequests
from updatebot.forges.merge_times import MergeTimes
from updatebot.forges.protocol import RepositoryClient, RepositoryInfo
from updatebot.model.packages import Failure, PinType
from updatebot.publish.clone import Clone
from updatebot.run.discovery import Discovery, Target
from updatebot.run.forge_clients import ForgeClients
from updatebot.run.session import Session
from updatebot.scan.checkout import Checkout, rules_for
from updatebot.stored.marker import Base
from updatebot.support.errors import UpdatebotError
from updatebot.support.git import GitError
from updatebot.support.once import Once
from updatebot.text.tree import CommitTree


class Remote(NamedTuple):
    """A repository on its forge, and our clone of it at the tip of the base branch."""

    forge: RepositoryClient
    info: RepositoryInfo
    clone: Clone
    base: Base
    base_is_its_own: bool  # The repository's own policy names it.
    commit: str
    tree: CommitTree
    checkout: Checkout
    requests: ListedRequests


class Workspace:
    def __init__(self, session: Session) -> None:
        self.session = session
        self._forges = ForgeClients(session)
        self._once = Once()
        self.discovery = Discovery(session.config, self._forges)
        self.targets = self.discovery.targets

    def sharing(self, policy: Policy) -> list[Target]:
        """The repositories that have one of the operator's policies."""
        return [target for target in self.targets if any(policy is each for each in target.policies)]

    def twins(self, target: Target) -> list[Target]:
        """The other entries for the same repository."""
        return [
            each for each in self._named(target.name) if each.forge_name == target.forge_name and each is not target
        ]

    def other_bases(self, target: Target, info: RepositoryInfo) -> set[str]:
        return {each.rules.base_branch or info.default_branch for each in self.twins(target)}

    def forge(self, target: Target) -> RepositoryClient:
        return self._forges.named(target.forge_name).repository(target.name)

    @contextlib.contextmanager
    def fetched(self, target: Target) -> Iterator[Remote]:
        forge = self.forge(target)
        info = forge.info()
        with contextlib.closing(Clone(self.session.cache, info.clone_url, forge.git_settings)) as clone:
            fetch = partial(_fetch, forge, info, clone, target, self.session.types)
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

    def neighbour(self, target: Target, name: str) -> Checkout | Failure:
        """Another configured repository, which holds a followed environment. It stays open until the run ends."""
        named = self._named(name)
        if not named:
            return Failure(f"{name} is not among the operator's repositories")
        other = min(named, key=lambda each: each.forge_name != target.forge_name)
        try:
            return self._once(("neighbour", other.forge_name, other.name), lambda: self._kept_open(other))
        except UpdatebotError as error:
            return Failure(str(error))

    def _named(self, name: str) -> list[Target]:
        return [each for each in self.targets if each.name.lower() == name.lower()]

    def _kept_open(self, target: Target) -> Checkout:
        return self.session.cleanup.enter_context(self.fetched(target)).checkout


def _fetch(
    forge: RepositoryClient, info: RepositoryInfo, clone: Clone, target: Target, types: Sequence[PinType]
) -> Remote:
    """The policy is that of the default branch, also where it names another base."""
    commit = clone.fetch(info.default_branch)
    tree = CommitTree(clone.git, commit)
    own = policy_in(tree, target.policies)
    rules = rules_for(target.policies, own, types)
    base = Base(rules.base_branch or info.default_branch, is_default=rules.base_branch is None)
    if base.name != info.default_branch:
        commit = clone.fetch(base.name)
        tree = CommitTree(clone.git, commit)
    requests = ListedRequests(forge)
    checkout = Checkout(tree, rules, clone.git, commit, MergeTimes(forge, requests, clone.git, commit))
    checkout.scan()  # Here, so that a damaged object shows while we can still start afresh.
    return Remote(
        forge,
        info,
        clone,
        base,
        base_is_its_own=bool(own and own.policy.base_branch),
        commit=commit,
        tree=tree,
        checkout=checkout,
        requests=requests,
    )
