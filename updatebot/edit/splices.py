"""The splices that make a set of moves: version text, digests, lock entries and parent charts' versions."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from functools import cache

from updatebot.edit import locks
from updatebot.edit.text import Splice, line_end
from updatebot.model.moves import Move, parent_versions
from updatebot.model.pins import Scan
from updatebot.model.places import Span
from updatebot.support.errors import UpdatebotError
from updatebot.text.file import File
from updatebot.text.gotemplate.values import as_text
from updatebot.text.nodes import typed
from updatebot.text.traced import Text
from updatebot.text.tree import Tree

_LOOK_BACK = 200  # A file may be one long line.
_BEFORE_SCALAR = re.compile(r"(?:[:-][ \t]|[,\[]|^)[ \t]*(?:&\S+[ \t]+)?$")
_AFTER_SCALAR = re.compile(r"[ \t]*(?:$|[,}\]])|[ \t]+#")


def splices_for(tree: Tree, scan: Scan, moves: Sequence[Move]) -> list[Splice]:
    read = cache(lambda path: File(path, tree.read(path)))
    splices = [splice for move in moves for splice in _version(read(move.pin.span.file), move)]
    for parent, version in parent_versions(moves).items():
        splices.append(Splice.of(parent.span, version))
    splices += locks.shared_entries(read, scan, moves)
    return splices + list(locks.digested_entries(tree, moves, splices))


def _version(file: File, move: Move) -> Iterator[Splice]:
    pin, span = move.pin, move.pin.span
    if pin.prefix + file.content[span.start : span.end] + pin.suffix != pin.version:
        raise UpdatebotError(f"{span.file} changed while we worked; run again")
    texts = move.new_texts
    if _is_unquoted_scalar(file, span) and _needs_quotes(move):
        texts[span] = f'"{texts[span]}"'
    if any(use.lock and use.lock.span == span for use in pin.uses):  # A lock's entry is written with the others.
        del texts[span]
    yield from (Splice.of(place, text) for place, text in texts.items())
    if move.digest and not pin.digest and pin.type == "chart":
        start, line = file.line(span.line)
        indent = line.removesuffix(line.lstrip())
        end = start + len(line)
        yield Splice(span.file, end, end, f"{line_end(file, span.line)}{indent}digest: {move.digest}")


def _is_unquoted_scalar(file: File, span: Span) -> bool:
    start, line = file.line(span.line)
    before, after = line[: span.start - start], line[span.end - start :]
    return bool(_BEFORE_SCALAR.search(before[-_LOOK_BACK:]) and _AFTER_SCALAR.match(after))


def _needs_quotes(move: Move) -> bool:
    """Whether the new text, unquoted, would stop being a string, or be read as another number as 1.10 is."""
    old, new = Text(move.pin.version, plain=True), Text(move.text, plain=True)
    if (
        move.pin.prefix
        or move.pin.suffix
        or isinstance(typed(new), str)
        or all(use.version_field.verbatim for use in move.pin.uses)
    ):
        return False
    return isinstance(typed(old), str) or as_text(new).value != move.text
