"""What is on our branches: only our own work or a person's too, and whether it still merges.

A commit is ours if its trailer holds the hash of exactly what it changes. Names prove nothing: an amend keeps the
author, and a rebase by the forge changes the committer.
"""

from __future__ import annotations

import hashlib
import os
import re
from collections.abc import Iterable
from typing import NamedTuple

from updatebot.documents.tree import Commit
from updatebot.git import Git, GitError
from updatebot.model import BRANCH_PREFIX, Edit, fingerprint

REMOTE = "refs/remotes/origin/"

_TRAILER = re.compile(rb"^Updatebot: 1 (\w+) (\w+)$", re.M)
_CHANGE = re.compile(rb":\d+ \d+ (\w+) (\w+) \w+\0([^\0]*)\0")


class Branch(NamedTuple):
    head: str
    edits_hash: str = ""
    touched: bool = False  # A person has committed to it.
    conflicts: bool = False


class _Commit(NamedTuple):
    tree: str
    parents: list[str]
    edits_hash: str  # Empty unless it is ours.
    before: dict[str, str]


def trailer(edits_hash: str, edit: Edit, id_length: int) -> str:
    algorithm = "sha1" if id_length == 40 else "sha256"
    blobs = (
        (path, hashlib.new(algorithm, b"blob %d\0%b" % (len(data), data)).hexdigest())
        for path, data in edit.files.items()
    )
    return f"Updatebot: 1 {edits_hash} {_content_hash(blobs)}"


def _content_hash(blobs: Iterable[tuple[str, str]]) -> str:
    return fingerprint(sorted(blobs))


def read_branches(git: Git, base: str, tree: Commit, open_branches: Iterable[str]) -> dict[str, Branch]:
    """Only `open_branches` are tried for conflicts."""
    rows = git.text("for-each-ref", "--format=%(refname:lstrip=3) %(objectname)", REMOTE + BRANCH_PREFIX).splitlines()
    heads = dict(map(str.split, rows))
    commits = _commits(git, base, heads.values()) if heads else {}
    wanted, branches = set(open_branches), {}
    for name, head in heads.items():
        own = _reachable(head, commits)
        touched = not all(each.edits_hash or _is_clean_merge(git, each) for each in own)
        ours = next((each for each in own if each.edits_hash), None)
        # While the base has not changed our files there can be no conflict, and git need not be asked.
        unchanged = not ours or all(tree.blobs.get(path, ("", ""))[1] == blob for path, blob in ours.before.items())
        conflicts = not unchanged and (name not in wanted or touched or _merged_tree(git, base, head) is None)
        branches[name] = Branch(head, ours.edits_hash if ours else "", touched, conflicts)
    return branches


def _commits(git: Git, base: str, heads: Iterable[str]) -> dict[str, _Commit]:
    """The commits that the base does not have. Of a merge, git lists no changes."""
    revisions = "".join(f"{name}\n" for name in (*heads, f"^{base}")).encode()
    options = ("--raw", "--no-abbrev", "--no-renames", "--no-color", "-z", "--format=%x00%x01%H %T %P%n%B")
    commits = {}
    for entry in git.run("log", "--stdin", *options, stdin=revisions).split(b"\0\x01")[1:]:
        text, _, changed = entry.partition(b"\0")
        commit, tree, *parents = text.partition(b"\n")[0].decode().split()
        changes = [(os.fsdecode(path), old.decode(), new.decode()) for old, new, path in _CHANGE.findall(changed)]
        claim = _TRAILER.search(text)
        honest = claim and claim[2].decode() == _content_hash((path, new) for path, _, new in changes)
        edits_hash = claim[1].decode() if claim and honest else ""
        commits[commit] = _Commit(tree, parents, edits_hash, {path: old for path, old, _ in changes})
    return commits


def _reachable(head: str, commits: dict[str, _Commit]) -> list[_Commit]:
    found: dict[str, _Commit] = {}
    pending = [head]
    while pending:
        if (name := pending.pop()) in commits and name not in found:
            found[name] = commits[name]
            pending += commits[name].parents
    return list(found.values())


def _is_clean_merge(git: Git, commit: _Commit) -> bool:
    return len(commit.parents) == 2 and _merged_tree(git, *commit.parents) == commit.tree


def _merged_tree(git: Git, ours: str, theirs: str) -> str | None:
    code, output, errors = git.attempt("merge-tree", "--write-tree", "--allow-unrelated-histories", ours, theirs)
    if code > 1:
        raise GitError(f"git merge-tree failed (updatebot needs git 2.38 or later): {errors}")
    return None if code else output.decode().strip()
