"""A forge for a repository on disk: branches in it, and pull requests as Markdown files in its git folder.

A pull request is merged once its branch is, and closed once its branch is deleted or its `state` is edited.
"""

from __future__ import annotations

import contextlib
import fcntl
import json
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import Any

from updatebot.documents.nodes import to_strings
from updatebot.documents.yaml import first_map, load
from updatebot.git import Git, GitError, is_repository
from updatebot.model import BRANCH_PREFIX
from updatebot.publish.forges.api import Setup
from updatebot.publish.forges.protocol import About, Check, ForgeError, Issue, PullRequest, time_of

_FORMAT = "1"
_IDENTITY = ("-c", "user.name=updatebot", "-c", "user.email=updatebot@noreply.invalid")


class Host:
    def __init__(self, setup: Setup) -> None:
        pass

    def repository(self, name: str) -> Local:
        return Local(Path(name).resolve())

    def search(self, owner: str | None) -> Iterable[About]:
        """`owner` is a folder of repositories."""
        folders = sorted(filter(is_repository, Path(owner or ".").glob("*")))
        return [About(str(folder), str(folder), "") for folder in folders]


class Local:
    body_limit = 200_000

    def __init__(self, root: Path) -> None:
        self._root, self._git = root, Git(root)

    @cached_property
    def _git_folder(self) -> Path:
        try:
            if not self._git.text("rev-parse", "--show-prefix"):
                return self._root / self._git.text("rev-parse", "--git-common-dir")
        except GitError:
            pass
        raise ForgeError(f"{self._root} is not the root of a git repository; name that, or use `updatebot update`")

    @property
    def _folder(self) -> Path:
        return self._git_folder / "updatebot"

    def about(self) -> About:
        url = str(self._git_folder)
        current = self._git.attempt("symbolic-ref", "--quiet", "--short", "HEAD")[1].decode().strip()
        if not current or current.startswith(BRANCH_PREFIX):  # Someone is looking at one of our branches.
            current = next((name for name in ("main", "master") if name in self._heads()), "main")
        return About(str(self._root), url, current)

    def git_settings(self) -> Mapping[str, str]:
        return {}

    def _heads(self) -> dict[str, str]:
        rows = self._git.text("for-each-ref", "--format=%(refname:lstrip=2) %(objectname)", "refs/heads").splitlines()
        return dict(map(str.split, rows))

    @contextlib.contextmanager
    def _locked(self) -> Iterator[None]:
        try:
            self._folder.mkdir(exist_ok=True)
            with (self._folder / "lock").open("w") as lock:
                fcntl.flock(lock, fcntl.LOCK_EX)
                yield
        except OSError as error:
            raise ForgeError(f"cannot write to {self._folder}: {error.strerror}") from None

    def _pages(self) -> list[Path]:
        return sorted(self._folder.glob("[0-9]*.md"))

    def pull_requests(self) -> Iterable[PullRequest]:
        if not self._pages():
            return []
        with self._locked():
            heads = self._heads()
            return [self._refreshed(path, heads) for path in self._pages()]

    def refreshed(self, request: PullRequest) -> PullRequest:
        with self._locked():
            return self._refreshed(Path(request.url), self._heads())

    def commits(self, request: PullRequest) -> Iterable[str]:
        """Ours, and those that were added to it."""
        ours = self._git.attempt("rev-list", "-1", "--grep=^Updatebot: ", request.head, "--")[1].decode().strip()
        return [ours, *self._git.text("rev-list", f"{ours}..{request.head}", "--").split()] if ours else []

    def _refreshed(self, path: Path, heads: dict[str, str]) -> PullRequest:
        fields, body = _read(path)
        try:
            if fields["state"] == "open":
                head = heads.get(fields["branch"], fields["head"])
                base = fields["base"] if fields["base"] in heads else self.about().default_branch  # It was renamed.
                if not self._git.attempt("merge-base", "--is-ancestor", head, f"refs/heads/{base}")[0]:
                    change = _ending("merged")
                else:
                    change = {} if fields["branch"] in heads else _ending("closed")
                if change or head != fields["head"]:
                    _write(path, fields := fields | change | {"head": head}, body)
            return _pull_request(path, fields, body)
        except (KeyError, ValueError) as error:
            raise ForgeError(f"{path}:1: its header lacks or garbles {error}; mend or delete the file") from None

    def open(self, branch: str, base: str, title: str, body: str, draft: bool) -> PullRequest | None:
        with self._locked():
            pages = self._pages()
            same = (_read(path)[0] for path in pages if path.stem.partition("-")[2] == branch.rpartition("/")[2])
            if any(fields["state"] == "open" for fields in same):
                return None
            number = max((_number(path) for path in pages), default=0) + 1
            path = self._folder / f"{number:04}-{branch.rpartition('/')[2]}.md"
            fields = {"format": _FORMAT, "title": title, "state": "open", "branch": branch, "base": base}
            fields |= {
                "head": self._heads()[branch],
                "created": datetime.now(UTC).isoformat(),
                "draft": str(draft).lower(),
            }
            _write(path, fields, body)
            return _pull_request(path, fields, body)

    def _change(self, request: PullRequest, body: str | None = None, append: str = "", **changes: Any) -> None:
        with self._locked():
            fields, old_body = _read(path := Path(request.url))
            if append:
                changes[append] = [*fields.get(append, ()), changes[append]]
            _write(path, fields | changes, old_body if body is None else body)

    def edit(self, request: PullRequest, body: str, *, title: str = "", base: str = "", close: bool = False) -> None:
        head = self._heads().get(request.branch, "") if request.state == "open" else ""
        changes = {key: value for key, value in {"title": title, "base": base, "head": head}.items() if value}
        self._change(request, body, "", **changes, **(_ending("closed") if close else {}))

    def comments(self, request: PullRequest) -> Iterable[str]:
        return list(_read(Path(request.url))[0].get("comments", ()))

    def comment(self, request: PullRequest, text: str) -> None:
        self._change(request, append="comments", comments=text)

    def label(self, request: PullRequest, add: Sequence[str], remove: Sequence[str]) -> None:
        self._change(
            request,
            labels=[*(name for name in _names(_read(Path(request.url))[0], "labels") if name not in remove), *add],
        )

    def request_review(self, request: PullRequest, name: str) -> None:
        self._change(request, append="reviewers", reviewers=name)

    def assign(self, request: PullRequest, users: Sequence[str]) -> None:
        self._change(request, assignees=list(users))

    def checks(self, commit: str) -> Iterable[Check]:
        """A CI job reports with `git notes --ref checks append -m success COMMIT`."""
        states = self._git.attempt("notes", "--ref", "checks", "show", commit)[1].decode().split()
        return [Check("", state) for state in states]

    def objectors(self, request: PullRequest) -> Iterable[str]:
        return _names(_read(Path(request.url))[0], "changes_requested")

    def refusal(self, request: PullRequest) -> str | None:
        if not self._has_checked_out(request.base):
            return None
        changed = set(self._git.run("diff", "--name-only", "-z", "HEAD", "--").split(b"\0")[:-1])
        merging = self._git.run("diff", "--name-only", "-z", f"HEAD...{request.head}", "--").split(b"\0")
        return None if changed.isdisjoint(merging) else "the work tree has uncommitted changes in its files"

    def _has_checked_out(self, branch: str) -> bool:
        is_bare = self._git.text("rev-parse", "--is-bare-repository") == "true"
        return not is_bare and self._git.text("branch", "--show-current") == branch

    def merge(self, request: PullRequest) -> str | None:
        if refusal := self.refusal(request):
            return refusal
        heads = self._heads()
        if heads.get(request.branch) != request.head:
            return "its branch has just moved"
        conflict, tree, _ = self._git.attempt("merge-tree", "--write-tree", heads[request.base], request.head)
        if conflict:
            return "it has conflicts"
        parents = ("-p", heads[request.base], "-p", request.head)
        commit = self._git.text(
            *_IDENTITY, "commit-tree", tree.decode().strip(), *parents, "-m", f"Merge {request.branch}"
        )
        if self._has_checked_out(request.base):
            refused, _, errors = self._git.attempt("merge", "--ff-only", commit)
        else:
            refused, _, errors = self._git.attempt(
                "update-ref", f"refs/heads/{request.base}", commit, heads[request.base]
            )
        if refused:
            return errors or "git refused"
        self._change(request, None, "", **_ending("merged"))
        return None

    def issues(self) -> Iterable[Issue]:
        path = self._folder / "dashboard.md"
        return [Issue(1, _read(path)[1], True)] if path.exists() else []

    def write_issue(self, number: int | None, title: str, body: str) -> None:
        with self._locked():
            _write(self._folder / "dashboard.md", {"format": _FORMAT, "title": title}, body)


def _number(path: Path) -> int:
    return int(path.stem.partition("-")[0])


def _pull_request(path: Path, fields: dict[str, Any], body: str) -> PullRequest:
    return PullRequest(
        number=_number(path),
        url=str(path),
        title=fields["title"],
        body=body,
        branch=fields["branch"],
        base=fields["base"],
        head=fields["head"],
        state=fields["state"] if fields["state"] in ("open", "merged") else "closed",
        ours=True,
        created=datetime.fromisoformat(fields["created"]),
        labels=_names(fields, "labels"),
        draft=fields.get("draft") == "true",
        ended=time_of(fields.get("ended")),
    )


def _names(fields: dict[str, Any], key: str) -> tuple[str, ...]:
    """A person may have typed one name, or a list."""
    value = fields.get(key) or ()
    return (value,) if isinstance(value, str) else tuple(map(str, value))


def _ending(state: str) -> dict[str, str]:
    return {"state": state, "ended": datetime.now(UTC).isoformat()}


def _read(path: Path) -> tuple[dict[str, Any], str]:
    header, _, body = path.read_text("utf-8-sig", "replace").partition("\n---\n")
    return to_strings(first_map(load(str(path), header.encode()))), body


def _write(path: Path, fields: Mapping[str, Any], body: str) -> None:
    def written(value: Any) -> str:
        return value if isinstance(value, str) and value.isalpha() else json.dumps(value, ensure_ascii=False)

    header = "".join(f"{key}: {written(value)}\n" for key, value in fields.items())
    path.with_suffix(".part").write_text(f"---\n{header}---\n{body}", "utf-8")
    os.replace(path.with_suffix(".part"), path)
