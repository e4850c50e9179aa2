"""A repository to work on: its files, its policy and its past."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Sequence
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
from updatebot.plan.unmatched import unmatched
from updatebot.scan import Memo, scan

_MAY_OVERRIDE = r"[vV]ersion|targetRevision|semver|patch|\.ya?ml|\./"  # In a line that a commit adds or removes.


def rules_for(tree: Tree, inherited: Sequence[Policy]) -> Rules:
    own = policy_in(tree, inherited)
    return Rules(
        [*(("the operator's policy", policy) for policy in inherited), *([(POLICY_FILES[0], own)] if own else [])]
    )


class Checkout:
    """`commit` is None for a folder, which may have uncommitted changes or not be in git at all."""

    def __init__(
        self,
        tree: Tree,
        rules: Rules,
        git: Git,
        commit: str | None = None,
        merged_at: Callable[[str], datetime | None] = lambda commit: None,
    ) -> None:
        self.tree, self.rules, self.git, self.commit = tree, rules, git, commit
        self._merged_at = merged_at
        self._memo, self._once = Memo(), Once()

    @classmethod
    def of_folder(cls, path: Path, policy: Policy) -> Checkout:
        tree = Folder(path)
        return cls(tree, rules_for(tree, [policy]), Git(path))

    def scan(self, revision: str | None = None) -> Scan:
        if revision == self.commit:
            revision = None
        return self._once(revision, lambda: self.scan_of(self._tree_at(revision) if revision else self.tree))

    def warnings(self) -> list[str]:
        return [str(each) for each in unmatched(self.rules, self.scan().pins)]

    def scan_of(self, tree: Tree) -> Scan:
        return select(scan(tree, self.rules.is_ignored, self._memo), self.rules)

    def _tree_at(self, revision: str) -> Tree:
        tree = Commit(self.git, revision)
        tree.name = self.tree.name
        return tree

    def head(self) -> str | None:
        return self.commit or self._once("head", lambda: self.git.resolve("HEAD")) or None

    def change(self, commit: str) -> Change:
        """A fast-forward leaves a commit's own time as it was, so the time of the merge counts if it is later."""
        seconds, *parents = self.git.text("log", "-1", "--format=%ct %P", commit, "--").split()
        time = datetime.fromtimestamp(int(seconds), UTC)
        return Change(max(time, self._merged_at(commit) or time), parents[0] if parents else None)

    def last_suspect(self, revision: str, files: Iterable[str], text: str, broadly: bool) -> str | None:
        search = f"-G{re.escape(text)}|{_MAY_OVERRIDE}" if broadly else f"-S{text}"
        options = ("-1", "--first-parent", "--format=%H", "--no-patch", "--no-textconv", "--no-renames", search)
        return self.git.text("log", *options, revision, "--", *sorted(files)) or None

    def commits(self, revision: str, after: str | None) -> list[str]:
        return self.git.text("rev-list", "--first-parent", f"{after}..{revision}" if after else revision, "--").split()

    def merge_base(self, reference: str) -> str:
        """Where this folder's branch left `reference`, so that what landed there since is not taken for a change."""
        code, found, _ = self.git.attempt("merge-base", "--end-of-options", reference, "HEAD")
        if code:
            raise ConfigError(f"git finds no commit that {reference!r} and HEAD share; fetch it, with its history")
        return found.decode().strip()
