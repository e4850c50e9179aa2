"""Name a place in a file by its document and key path.

This goes by indentation and not by a parser, so it also names places in templates, inline patches and scripts.
"""

from __future__ import annotations

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from updatebot.documents.file import File

_SEPARATOR = re.compile(r"^---(?=\s|$)", re.M)
_LINE = re.compile(r"""( *)((?:- +)*)(?:["']?([\w./-]+)["']?[ \t]*[:=](?:[ \t]+["']?([\w./-]*))?)?""")
_KIND = re.compile(r"""^kind:[ \t]*["']?(\w+)""", re.M)
_NAME = re.compile(r"""^metadata:.*?\bname:[ \t]*(?:&\S+ )?["']?([^\s"',}]+)""", re.M | re.S)
_SOPS = re.compile(r"""^sops:|^[ \t]*"sops":[ \t]*\{|^sops_mac=""", re.M)
_NAMING_KEYS = ("name", "alias", "env", "environment", "cluster")


class Place(NamedTuple):
    path: str
    secret: bool  # It stands in a Secret, or in a document whose SOPS checksum an edit would break.


class _Level:
    def __init__(self, indent: int, label: str, is_item: bool) -> None:
        self.indent, self.label, self.is_item, self.items, self.named = indent, label, is_item, 0, False


def places(file: File, offsets: Iterable[int]) -> dict[int, Place]:
    """Name each offset. Places that would share a name, such as the branches of an `if`, are numbered."""
    starts = [0, *(match.start() for match in _SEPARATOR.finditer(file.content)), len(file.content) + 1]
    by_document: dict[int, list[int]] = {}
    for offset in sorted(offsets):
        by_document.setdefault(bisect_right(starts, offset) - 1, []).append(offset)
    found, seen = {}, Counter[str]()
    encrypted = "sops" in file.content and _SOPS.search(file.content) is not None
    for number, wanted in by_document.items():
        document = file.content[starts[number] : starts[number + 1]]
        kind, name = _KIND.search(document), _NAME.search(document)
        title = f"{kind[1]}/{name[1]}" if kind and name else ""
        paths = _key_paths(file, file.line_at(starts[number]), [file.line_at(offset) for offset in wanted])
        for offset, path in zip(wanted, paths, strict=True):
            path = f"{title}#{path}"
            seen[path] += 1
            secret = encrypted or (kind is not None and kind[1] == "Secret")
            found[offset] = Place(path if seen[path] == 1 else f"{path}~{seen[path]}", secret)
    return found


def _key_paths(file: File, first_line: int, lines: list[int]) -> list[str]:
    stack = [_Level(-1, "", False)]
    stacks: dict[int, list[_Level]] = {line: [] for line in lines}
    for number in range(first_line, file.line_count + 1):
        if number > lines[-1] and all(level.named or not level.is_item for level in stacks[lines[-1]]):
            break  # Past the last place, we read on only for the name of its list item.
        match = _LINE.match(file.line(number)[1])
        assert match
        indent, dashes, key, value = len(match[1]), match[2], match[3], match[4]
        if dashes:
            while stack[-1].indent > indent or (stack[-1].indent == indent and stack[-1].is_item):
                stack.pop()
            stack[-1].items += 1
            stack.append(_Level(indent, str(stack[-1].items - 1), True))
            indent += len(dashes)
        if key:
            while stack[-1].indent >= indent:
                stack.pop()
            if stack[-1].is_item and not stack[-1].named and key in _NAMING_KEYS and value:
                stack[-1].label, stack[-1].named = value, True
            stack.append(_Level(indent, key, False))
        if number in stacks:
            stacks[number] = stack[1:]
    return [".".join(level.label for level in stacks[line]) for line in lines]
