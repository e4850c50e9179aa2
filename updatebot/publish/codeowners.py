"""Reviewers from CODEOWNERS, read with gitignore patterns on every forge."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Callable, Iterable
from typing import NamedTuple

from updatebot.config.fields import path_matcher
from updatebot.support.errors import Unreadable
from updatebot.text.file import File
from updatebot.text.tree import Tree

_FOLDERS = (".github", ".gitlab", ".gitea", "", "docs")
_SECTION = re.compile(r"\^?\[([^\]]+)\](?:\[\d+\])?(?=\s|$)")
_OWNER = re.compile(r"(?<!\S)@([\w.-]+(?:/[\w.-]+)*)(?!\S)")


class _Entry(NamedTuple):
    section: str
    matches: Callable[[str], bool]
    owners: list[str]


class CodeOwners:
    def __init__(self, tree: Tree) -> None:
        self._entries: list[_Entry] = []
        paths = (tree.locate(folder, "CODEOWNERS") for folder in _FOLDERS)
        if path := next((path for path in paths if path in tree.files), None):
            with contextlib.suppress(Unreadable):
                self._read(File(path, tree.read(path)).content)

    def _read(self, content: str) -> None:
        section = ""
        section_owners: list[str] = []
        for line in content.splitlines():
            line = re.sub(r"(^|\s)#.*", "", line).strip()
            if heading := _SECTION.match(line):  # GitLab's sections each name their own owners.
                section, section_owners = heading[1].lower(), _OWNER.findall(line)
            elif pattern := re.match(r"(?:\\.|\S)+", line):
                rest = line[pattern.end() :]
                owners = _OWNER.findall(rest) if rest else section_owners
                with contextlib.suppress(ValueError):
                    self._entries.append(_Entry(section, path_matcher((pattern[0],)), owners))

    def of(self, files: Iterable[str]) -> list[str]:
        """For each file and section, the last line that matches wins."""
        winners = {(file, each.section): each.owners for file in files for each in self._entries if each.matches(file)}
        return list(dict.fromkeys(owner for owners in winners.values() for owner in owners))
