"""A repository to work on: its files, its policy and its past."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from pathlib import Path

from updatebot.config.load import policy_in
from updatebot.config.policy import POLICY_FILES, Policy
from updatebot.config.rules import Rules
from updatebot.documents.tree import Commit, Folder, Tree
from updatebot.errors import ConfigError
from updatebot.git import Git
from updatebot.model import Scan
from updatebot.once import Once
from updatebot.plan import select
from updatebot.plan.promotion import Change
from updatebot.scan import Memo, scan


def rules_for(tree: Tree, inherited: Sequence[Policy]) -> Rules:
    own = policy_in(tree, inherited)
    return Rules(
        [*(("the operator's policy", policy) for policy in inherited), *([(POLICY_FILES[0], own)] if own else [])]
    )


class Checkout:
    """`commit` is None for a folder, which may have uncommitted changes or not be in git at all."""

    def __init__(self, tree: Tree, rules: Rules, git: Git, commit: str | None = None) -> None:
        self.tree, self.rules, self.git, self.commit = tree, rules, git, commit
        self._memo, self._once = Memo(), Once()

    @classmethod
    def of_folder(cls, path: Path, policy: Policy) -> Checkout:
        tree = Folder(path)
        return cls(tree, rules_for(tree, [policy]), Git(path))

    def scan(self, revision: str | None = None) -> Scan:
        return self._once(revision, lambda: self.scan_of(self._tree_at(revision) if revision else self.tree))

    def scan_of(self, tree: Tree) -> Scan:
        return select(scan(tree, self.rules.is_ignored, self._memo), self.rules)

    def _tree_at(self, revision: str) -> Tree:
        tree = Commit(self.git, revision)
        tree.name = self.tree.name
        return tree

    def last_change(self, revision: str | None, files: Iterable[str]) -> Change:
        paths = sorted(files)
        if not (revision or self.commit):
            code, changed, _ = self.git.attempt("status", "--porcelain", "--", *paths)
            has_commits = not code and not self.git.attempt("rev-parse", "--verify", "HEAD")[0]
            if changed or not has_commits:  # What is not committed has landed just now, at best.
                return Change(datetime.now(UTC), "HEAD" if has_commits else None)
        start = revision or self.commit or "HEAD"
        time, *parents = self.git.text("log", "-1", "--first-parent", "--format=%ct %P", start, "--", *paths).split()
        return Change(datetime.fromtimestamp(int(time), UTC), parents[0] if parents else None)

    def merge_base(self, reference: str) -> str:
        """Where this folder's branch left `reference`, so that what landed there since is not taken for a change."""
        code, found, _ = self.git.attempt("merge-base", "--end-of-options", reference, "HEAD")
        if code:
            raise ConfigError(f"git finds no commit that {reference!r} and HEAD share; fetch it, with its history")
        return found.decode().strip()
