"""The local forge's files: Markdown below a YAML header, which people may edit.

Keys of the header that we do not know are kept.
"""

from __future__ import annotations

import json
import os
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Literal

from updatebot.text.nodes import to_strings
from updatebot.text.yaml import first_map, load

_FORMAT = "1"
_DASHBOARD = "dashboard.md"

RequestState = Literal["open", "closed", "merged"]


class Page:
    """One pull request, in `NNNN-BRANCH.md`. Reading a field that is missing raises `KeyError`."""

    def __init__(self, path: Path, header: dict[str, Any], body: str) -> None:
        self.path = path
        self.body = body
        self._header = header

    @classmethod
    def read(cls, path: Path) -> Page:
        return cls(path, *_read(path))

    @classmethod
    def new(cls, path: Path, *, title: str, branch: str, base: str, head: str, draft: bool, body: str) -> Page:
        header = {
            "format": _FORMAT,
            "title": title,
            "state": "open",
            "branch": branch,
            "base": base,
            "head": head,
            "created": datetime.now(UTC).isoformat(),
            "draft": "true" if draft else "false",
        }
        return cls(path, header, body)

    def complete(self, *, head: str) -> bool:
        """Fill in what a person who writes one need not. Returns whether there was any such."""
        missing = {"head": head, "created": datetime.now(UTC).isoformat()}
        is_incomplete = bool(missing.keys() - self._header.keys())
        self._header |= missing | self._header
        return is_incomplete

    def write(self) -> None:
        _write(self.path, self._header, self.body)

    def text(self, key: Literal["title", "branch", "base", "head"]) -> str:
        return str(self._header[key])

    def set_text(self, key: Literal["title", "base", "head"], text: str) -> None:
        self._header[key] = text

    def items(self, key: Literal["labels", "reviewers", "comments", "changes_requested"]) -> tuple[str, ...]:
        """A person may have typed one item, or a list."""
        value = self._header.get(key) or ()
        return (value,) if isinstance(value, str) else tuple(map(str, value))

    def set_items(self, key: Literal["labels", "reviewers", "assignees", "comments"], items: Iterable[str]) -> None:
        self._header[key] = list(items)

    @property
    def state(self) -> RequestState:
        """Any word that we do not know closes it."""
        if self._header["state"] == "open":
            return "open"
        return "merged" if self._header["state"] == "merged" else "closed"

    @property
    def is_draft(self) -> bool:
        return self._header.get("draft") == "true"

    @property
    def created(self) -> datetime:
        return datetime.fromisoformat(self._header["created"])

    @property
    def ended(self) -> datetime | None:
        return datetime.fromisoformat(self._header["ended"]) if self._header.get("ended") else None

    def end(self, state: RequestState) -> None:
        self._header |= {"state": state, "ended": datetime.now(UTC).isoformat()}


def page_paths(folder: Path) -> list[Path]:
    return sorted(folder.glob("[0-9]*.md"))


def page_path(folder: Path, number: int, branch: str) -> Path:
    return folder / f"{number:04}-{branch.rpartition('/')[2]}.md"


def number_of(path: Path) -> int:
    return int(path.stem.partition("-")[0])


def is_for_branch(path: Path, branch: str) -> bool:
    return path.stem.partition("-")[2] == branch.rpartition("/")[2]


def read_dashboard(folder: Path) -> str | None:
    if not (folder / _DASHBOARD).exists():
        return None
    _, body = _read(folder / _DASHBOARD)
    return body


def write_dashboard(folder: Path, title: str, body: str) -> None:
    _write(folder / _DASHBOARD, {"format": _FORMAT, "title": title}, body)


def _read(path: Path) -> tuple[dict[str, Any], str]:
    header, _, body = path.read_text("utf-8-sig", "replace").partition("\n---\n")
    return to_strings(first_map(load(str(path), header.encode()))), body


def _write(path: Path, header: Mapping[str, Any], body: str) -> None:
    def written(value: Any) -> str:
        return value if isinstance(value, str) and value.isalpha() else json.dumps(value, ensure_ascii=False)

    lines = "".join(f"{key}: {written(value)}\n" for key, value in header.items())
    path.with_suffix(".part").write_text(f"---\n{lines}---\n{body}", "utf-8")
    os.replace(path.with_suffix(".part"), path)
