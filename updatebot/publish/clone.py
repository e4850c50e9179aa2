"""A bare, cached clone: fetch, and commit and push without a work tree."""

from __future__ import annotations

import contextlib
import os
import re
import shutil
import tempfile
import time
from collections.abc import Callable, Collection, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from updatebot.config.operator import Author
from updatebot.documents.tree import Commit
from updatebot.errors import UpdatebotError
from updatebot.git import Git, GitError
from updatebot.model import BRANCH_PREFIX, Edit, fingerprint
from updatebot.net.cache import Cache, lock
from updatebot.publish.branches import REMOTE, trailer

_PUSHED_AT_ONCE = 200


class NewCommit(NamedTuple):
    message: str
    edits_hash: str
    edit: Edit


class Push(NamedTuple):
    """Set `branch` to `commit`, or delete it if that is empty, but only while it is still at `expected`."""

    branch: str
    commit: str
    expected: str


class Refusal(NamedTuple):
    reason: str
    stale: bool  # Someone else was there first, which is no failure.


class Clone:
    def __init__(self, cache: Cache, url: str, settings: Callable[[], Mapping[str, str]]) -> None:
        self._url, self._stack = url, contextlib.ExitStack()
        folder = cache.path("clones", url)
        try:
            self._stack.enter_context(lock(folder))
            folder.mkdir(exist_ok=True)
            os.utime(folder)
        except OSError:  # Another run has it, or the cache is not writable.
            folder = Path(self._stack.enter_context(tempfile.TemporaryDirectory(prefix="updatebot-")))
        # Naming the folder keeps git from taking a repository around a damaged clone for ours.
        self.git = Git(folder, lambda: {"GIT_DIR": str(folder)})
        self._remote = Git(folder, lambda: {"GIT_DIR": str(folder), **settings()})
        self._stack.callback(self.git.close)
        for stale in (*folder.glob("*.lock"), *folder.glob("refs/**/*.lock")):  # Left by a git that was killed.
            stale.unlink()

    def close(self) -> None:
        self._stack.close()

    def fetch(self, branch: str) -> str:
        """Bring in one branch and all of ours, and return that branch's commit."""
        if not (self.git.folder / "HEAD").exists():
            self.git.run("init", "--bare", "--quiet", "--template=")
        ref = _ref("bases", branch)
        before = self.git.resolve(ref)
        specs = [f"+refs/heads/{branch}:{ref}", f"+refs/heads/{BRANCH_PREFIX}*:{REMOTE}{BRANCH_PREFIX}*"]
        try:
            self._remote.run("fetch", "-q", "--prune", "--no-tags", "--no-write-fetch-head", "--", self._url, *specs)
        except GitError as error:
            if "couldn't find remote ref" in str(error):
                raise UpdatebotError(f"it has no branch {branch}; push one, or name another as base_branch") from None
            raise
        commit = self.git.text("rev-parse", "--verify", f"{ref}^{{commit}}")
        if before not in ("", commit) and not self.contains(commit, before):
            self.git.run("update-ref", _ref("rewritten", branch), before)
        return commit

    def rewritten(self, branch: str) -> str:
        """What a branch was before the last force-push that this clone has seen. Empty if it has seen none."""
        return self.git.resolve(_ref("rewritten", branch))

    def contains(self, commit: str, ancestor: str) -> bool:
        return not self.git.attempt("merge-base", "--is-ancestor", "--end-of-options", ancestor, commit)[0]

    def existing(self, branches: Collection[str]) -> set[str]:
        """Those of the branches that the forge has."""
        rows = self._remote.text("ls-remote", "--heads", "--", self._url, *(f"refs/heads/{name}" for name in branches))
        return {row.partition("\trefs/heads/")[2] for row in rows.splitlines()}.intersection(branches)

    def discard_if_damaged(self) -> bool:
        if not (self.git.folder / "HEAD").exists() or not self.git.attempt("fsck", "--no-dangling")[0]:
            return False
        self.git.close()
        shutil.rmtree(self.git.folder, ignore_errors=True)
        self.git.folder.mkdir(exist_ok=True)
        return True

    def commit(self, base: str, tree: Commit, commits: Sequence[NewCommit], author: Author) -> list[str]:
        """One commit on `base` for each. A single fast-import makes hundreds in the time of a few checkouts."""
        stream, messages = [], []
        for number, (message, edits_hash, edit) in enumerate(commits, 1):
            messages.append(_with_trailer(message, trailer(edits_hash, edit, len(base))).encode())
            identity = f"{author.name} <{author.email}> {int(time.time())} +0000"
            stream += [
                f"commit refs/updatebot/new\nmark :{number}\ncommitter {identity}\n".encode(),
                _data(messages[-1]),
            ]
            stream.append(f"from {base}\n".encode())
            for path, content in edit.files.items():
                quoted = "".join(f"\\{byte:03o}" for byte in os.fsencode(path))
                stream += [f'M {tree.blobs[path][0]} inline "{quoted}"\n'.encode(), _data(content)]
            stream.append(f"\nget-mark :{number}\n".encode())
        made = self.git.text("fast-import", "--quiet", "--force", stdin=b"".join(stream)).split() if commits else []
        if not made or self.git.attempt("config", "--bool", "commit.gpgSign")[1].strip() != b"true":
            return made
        env = {
            f"GIT_{role}_{key.upper()}": getattr(author, key)
            for role in ("AUTHOR", "COMMITTER")
            for key in ("name", "email")
        }
        return [
            self.git.text("commit-tree", "-S", "-p", base, f"{commit}^{{tree}}", stdin=message, env=env)
            for commit, message in zip(made, messages, strict=True)
        ]

    def push(self, pushes: Sequence[Push]) -> dict[str, Refusal]:
        """Return the branches that were refused."""
        refusals = {}
        for start in range(0, len(pushes), _PUSHED_AT_ONCE):
            batch = pushes[start : start + _PUSHED_AT_ONCE]
            leases = [f"--force-with-lease=refs/heads/{push.branch}:{push.expected}" for push in batch]
            specs = [f"{push.commit}:refs/heads/{push.branch}" for push in batch]
            try:
                _, output, errors = self._remote.attempt("push", "--porcelain", *leases, "--", self._url, *specs)
            except GitError as error:
                output, errors = b"", str(error)
            rows = (line.split("\t") for line in output.decode(errors="replace").splitlines() if line.count("\t") == 2)
            results = {spec.partition(":refs/heads/")[2]: (flag, summary) for flag, spec, summary in rows}
            for push in batch:
                flag, summary = results.get(push.branch, ("!", ""))
                if flag == "!":
                    stale = "stale info" in summary or (
                        f"cannot lock ref 'refs/heads/{push.branch}'" in errors and " but " in errors
                    )
                    refusals[push.branch] = Refusal(f"the push of {push.branch} was refused: {summary} {errors}", stale)
        return refusals


def _ref(purpose: str, branch: str) -> str:
    """Not by its name, as git could not keep an earlier `release` beside a later `release/v2`."""
    return f"refs/updatebot/{purpose}/{fingerprint(branch)}"


def _with_trailer(message: str, ours: str) -> str:
    """Git takes only the last paragraph for trailers, so ours joins a sign-off that is there."""
    _, blank_line, last = message.rpartition("\n\n")
    ends_in_trailers = blank_line and all(re.match(r"[\w-]+: ", line) for line in last.splitlines())
    return f"{message}\n{ours}\n" if ends_in_trailers else f"{message}\n\n{ours}\n"


def _data(content: bytes) -> bytes:
    return b"data %d\n%b\n" % (len(content), content)
