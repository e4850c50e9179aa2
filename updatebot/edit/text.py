"""Replace stretches of files and nothing else."""

from __future__ import annotations

import codecs
import difflib
import re
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from updatebot.model.places import Span
from updatebot.text.file import File
from updatebot.text.tree import Tree


class Splice(NamedTuple):
    file: str
    start: int
    end: int
    text: str

    @classmethod
    def of(cls, span: Span, text: str) -> Splice:
        return cls(span.file, span.start, span.end, text)


def apply(tree: Tree, splices: Iterable[Splice]) -> dict[str, bytes]:
    by_file = defaultdict(list)
    for splice in sorted(set(splices)):
        by_file[splice.file].append(splice)
    contents = {}
    for path, listed in by_file.items():
        original = tree.read(path)
        file = File(path, original)
        pieces = []
        done = 0
        for splice in listed:
            pieces += [file.content[done : splice.start], splice.text]
            done = splice.end
        data = file.encode("".join([*pieces, file.content[done:]]))
        if data != original:
            contents[path] = data
    return contents


def line_end(file: File, number: int) -> str:
    """How a line ends or, for a last line without an end, the one before it."""
    for line in (number, number - 1):
        if 1 <= line < file.line_count:
            start, text = file.line(line)
            return file.content[start + len(text) : file.line(line + 1).start]
    return "\n"


def diff(path: str, old: bytes, new: bytes, context: int = 3) -> str:
    """A patch that `git apply` takes, unless the file is in UTF-16 or UTF-32, which git holds to be binary."""
    before, after = (re.findall(r"[^\n]*\n|[^\n]+", File(path, data).content) for data in (old, new))
    if old.startswith(codecs.BOM_UTF8):
        before[0], after[0] = "\ufeff" + before[0], "\ufeff" + after[0]
    lines = difflib.unified_diff(before, after, f"a/{path}", f"b/{path}", n=context)
    return "".join(line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n" for line in lines)
