"""The splices that make a set of moves: version text, digests, lock entries and parent charts' versions."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from functools import cache

from updatebot.documents.file import File
from updatebot.documents.gotemplate import as_text
from updatebot.documents.nodes import typed
from updatebot.documents.text import Text
from updatebot.documents.tree import Tree
from updatebot.edit import locks
from updatebot.edit.text import Splice, line_end
from updatebot.errors import UpdatebotError
from updatebot.model import Move, Scan, parent_versions

_BEFORE_SCALAR = re.compile(r"(?:[:-][ \t]|[,\[]|^)[ \t]*(?:&\S+[ \t]+)?$")
_AFTER_SCALAR = re.compile(r"[ \t]*(?:$|[,}\]])|[ \t]+#")


def splices_for(tree: Tree, scan: Scan, moves: Sequence[Move]) -> list[Splice]:
    read = cache(lambda path: File(path, tree.read(path)))
    splices = [splice for move in moves for splice in _version(read(move.pin.span.file), move)]
    for parent, version in parent_versions(moves).items():
        splices.append(Splice(parent.span.file, parent.span.start, parent.span.end, version))
    splices += locks.helmfile_entries(read, scan, moves)
    return splices + list(locks.chart_lock_entries(tree, moves, splices))


def _version(file: File, move: Move) -> Iterator[Splice]:
    pin, span = move.pin, move.pin.span
    if pin.prefix + file.content[span.start : span.end] != pin.version:
        raise UpdatebotError(f"{span.file} changed while we worked; run again")
    start, line = file.line(span.line)
    bare = _BEFORE_SCALAR.search(line[max(span.start - start - 200, 0) : span.start - start]) and _AFTER_SCALAR.match(
        line, span.end - start
    )
    text = move.text.removeprefix(pin.prefix)
    yield Splice(span.file, span.start, span.end, f'"{text}"' if bare and _needs_quotes(move) else text)
    if pin.digest:
        yield Splice(pin.digest.file, pin.digest.start, pin.digest.end, move.digest)
    elif move.digest:
        indent, end = line[: len(line) - len(line.lstrip())], start + len(line)
        yield Splice(span.file, end, end, f"{line_end(file, span.line)}{indent}digest: {move.digest}")


def _needs_quotes(move: Move) -> bool:
    """Whether the new text, unquoted, would stop being a string, or be read as another number as 1.10 is."""
    old, new = Text(move.pin.version, plain=True), Text(move.text, plain=True)
    if move.pin.prefix or isinstance(typed(new), str) or all(use.reading.verbatim for use in move.pin.uses):
        return False
    return isinstance(typed(old), str) or as_text(new).value != move.text
