"""Make a repair where its key is written, with the key's comments and with nothing else touched."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

from updatebot.edit.layout import (
    ACTION_LINE,
    CannotEdit,
    Entry,
    KeyInMap,
    Written,
    column,
    end_of_line,
    line_start,
    way_to,
)
from updatebot.edit.spelling import INDENT, in_block, in_flow, key_text, tree_of
from updatebot.model.places import Span
from updatebot.model.repairs import Repair, Reshape
from updatebot.support.data import KeyPath, dotted, shared_length

_KEYS_COMMENT = re.compile(r" *#(?! *yaml-language-server:| *yamllint )")  # Those two are about the file.


class _Change(NamedTuple):
    start: int
    end: int
    text: str


def with_repair(content: str, span: Span, repair: Repair) -> str:
    """`span` is where the repair's old key stands. Raises `CannotEdit`."""
    if "\r" in content and "\n" not in content:
        return with_repair(content.replace("\r", "\n"), span, repair).replace("\n", "\r")
    old, new = repair.old, repair.new
    is_a_move = new is not None and repair.reshape is Reshape.AS_IT_IS
    if new and is_a_move and old[:-1] == new[:-1] and key_text(new[-1]) == new[-1] and "." not in str(new[-1]):
        way = _way_if_readable(content, span)
        if not way or not way[-1].parent.entry(new[-1]):
            return _changed(content, [_Change(span.start, span.end, str(new[-1]))])
    way = way_to(content, span.start)
    if way:
        return _changed(content, _Relocation(content, way, repair).changes())
    start = span.end - len(dotted(old))  # In a path as `--set` takes it.
    is_whole_path = content[start : span.end] == dotted(old) and not re.match(r"[\w./]", content[start - 1])
    if new and is_a_move and is_whole_path and all(re.fullmatch(r"[\w-]+", str(key)) for key in new):
        return _changed(content, [_Change(start, span.end, dotted(new))])
    raise CannotEdit("the key is a part of a path there")


def _way_if_readable(content: str, span: Span) -> list[KeyInMap]:
    try:
        return way_to(content, span.start)
    except CannotEdit:
        return []


def _changed(content: str, changes: Sequence[_Change]) -> str:
    line_break = "\r\n" if "\r\n" in content else "\n"
    for start, end, text in sorted(changes, reverse=True):
        content = content[:start] + re.sub(r"\r?\n", line_break, text) + content[end:]
    return content


class _Relocation:
    """It happens below the lowest map that the old and the new path share."""

    def __init__(self, text: str, way: Sequence[KeyInMap], repair: Repair) -> None:
        self._text = text
        self._reshape = repair.reshape
        old, new = repair.old, repair.new
        shared = shared_length(old[:-1], new[:-1]) if new else _keys_written_above(old, way)
        self._way = way[-(len(old) - shared) :]
        if [link.entry.key.value for link in self._way] != list(old[shared:]):
            raise CannotEdit("the keys above it are written elsewhere")
        self._new = new[shared:] if new else ()
        self._nests_in_place = self._new[:-1] == old[shared:]
        self._root = self._way[0].parent
        if _has_lines_of_actions(text, self._root):
            raise CannotEdit("it is a template, and the key may stand under a condition")
        self._holder, self._entry = self._way[-1]
        self._is_quoted = self._entry.key.style == '"'
        # The keys above it that hold nothing else go with it.
        depth = len(self._way) - 1
        while depth and len(self._way[depth].parent.entries) == 1:
            depth -= 1
        self._leaving = self._way[depth]

    def changes(self) -> list[_Change]:
        if not self._new:
            return [self._removal()]
        target, holder, rest = self._target()
        if target is self._leaving.parent:
            return [self._replacement(rest)]
        return [self._removal(), self._insertion(target, holder, rest)]

    def _target(self) -> tuple[Written, Entry | None, KeyPath]:
        """The lowest map on the new path that the file has, its key, and the keys to be written in it."""
        target, holder, rest = self._root, None, self._new
        while rest and (entry := target.entry(rest[0])) and entry is not self._leaving.entry:
            if entry.value.kind != "map" and not entry.value.is_null:
                raise CannotEdit(f"{dotted(self._new)} cannot go where {entry.key.value} has a value")
            target, holder, rest = entry.value, entry, rest[1:]
        if not rest and (not self._entry.value.entries or self._reshape is not Reshape.AS_IT_IS):
            raise CannotEdit(f"{dotted(self._new)} is written there already")
        return target, holder, rest

    def _replacement(self, keys: KeyPath) -> _Change:
        parent, entry = self._leaving
        if parent.is_flow:
            return _Change(entry.key.start, entry.end, self._in_flow(keys))
        start, end = self._lines_of(entry)
        lines = _indented(self._in_block(keys), column(self._text, entry.key.start))
        return _Change(start, end, self._with_dash_of(entry, lines))

    def _removal(self) -> _Change:
        parent, entry = self._leaving
        at = parent.entries.index(entry)
        if len(parent.entries) == 1:
            return (
                _Change(parent.start, parent.end, "{}") if parent.is_flow else _Change(entry.key.start, entry.end, "{}")
            )
        if parent.is_flow and at:
            return _Change(parent.entries[at - 1].end, entry.end, "")
        if parent.is_flow or self._follows_a_dash(entry):
            return _Change(entry.key.start, parent.entries[1].key.start, "")
        start, end = self._lines_of(entry)
        if not start:
            return _Change(start, self._text.index("\n", end) + 1, "")
        return _Change(start - len("\r\n" if self._text[:start].endswith("\r\n") else "\n"), end, "")

    def _insertion(self, target: Written, holder: Entry | None, keys: KeyPath) -> _Change:
        text = self._text
        if target.is_flow and target.entries:
            return _Change(target.entries[-1].end, target.entries[-1].end, f", {self._in_flow(keys)}")
        if target.entries:  # A key that moves up stays near to where it was.
            neighbour = self._way[0].entry if target is self._root else target.entries[-1]
            _, end = self._lines_of(neighbour)
            return _Change(
                end, end, "\n" + "\n".join(_indented(self._in_block(keys), column(text, neighbour.key.start)))
            )
        assert holder
        if self._root.is_flow or text[line_start(text, holder.key.start) : holder.key.start].strip(" -"):
            return _Change(target.start, target.end, f"{' ' * target.is_null}{{{self._in_flow(keys)}}}")
        end = end_of_line(text, target.end)
        lines = _indented(self._in_block(keys), column(text, holder.key.start) + len(INDENT))
        return _Change(text.index(":", holder.key.end) + 1, end, "\n".join([text[target.end : end], *lines]))

    def _in_flow(self, keys: KeyPath) -> str:
        value = self._entry.value
        is_as_written = self._reshape is Reshape.AS_IT_IS and self._holder.is_flow
        text = self._text[value.start : value.end]
        if not is_as_written:
            text = in_flow(tree_of(self._text, value, self._reshape), quoted=self._is_quoted)
        if not self._holder.is_flow and self._comments(*self._lines_of(self._leaving.entry)):
            raise CannotEdit("its comments have no place in the one line to which it moves")
        for key in reversed(keys):
            text = f"{{{key_text(key, quoted=self._is_quoted)}: {text}}}"
        return text[1:-1]

    def _in_block(self, keys: KeyPath) -> list[str]:
        """Without indentation."""
        text, entry = self._text, self._entry
        name = key_text(keys[-1], quoted=self._is_quoted) if keys else ""
        lines_start, lines_end = self._lines_of(self._leaving.entry) if not self._leaving.parent.is_flow else (0, 0)
        if self._reshape is not Reshape.AS_IT_IS or self._holder.is_flow or (not keys and entry.value.is_flow):
            tree = tree_of(text, entry.value, self._reshape)
            body = in_block({keys[-1]: tree} if keys else tree)
            comments = self._comments(lines_start, lines_end)
        else:
            end = self._lines_of(entry)[1]
            body = _unindented(name + text[entry.key.end : end], column(text, entry.key.start))
            comments = self._comments(lines_start, entry.key.start) + self._comments(end, lines_end)
            if not keys:  # Its keys join those of a map that is there.
                comments += re.findall("#.*", body[0])
                body = _unindented(
                    "\n".join(body), column(text, entry.value.entries[0].key.start) - column(text, entry.key.start)
                )[1:]
        if not self._nests_in_place:
            comments, body = [], [*comments, *body]
        for key in reversed(keys[:-1]):
            body = [f"{key_text(key, quoted=self._is_quoted)}:", *_indented(body, len(INDENT))]
        return [*comments, *body]

    def _comments(self, start: int, end: int) -> list[str]:
        """Those in this range, which is outside any scalar or has whole ones."""
        text = self._text[start:end]
        for scalar in _scalars(self._leaving.entry.value):
            if start <= scalar.start and scalar.end <= end:
                text = text[: scalar.start - start] + "x" * (scalar.end - scalar.start) + text[scalar.end - start :]
        return [each.rstrip() for each in re.findall(r"(?<!\S)#.*", text)]

    def _lines_of(self, entry: Entry) -> tuple[int, int]:
        """With the comments right above it and those indented below it, and without the last line's break."""
        text, indent = self._text, column(self._text, entry.key.start)
        start = line_start(text, entry.key.start)
        while start and not self._follows_a_dash(entry):
            above = line_start(text, start - 1)
            if not _KEYS_COMMENT.match(text, above) or text.index("#", above) - above != indent:
                break
            start = above
        below = re.compile(rf"(?:\r?\n {{{indent + 1},}}#[^\r\n]*)*").match(text, end_of_line(text, entry.end))
        assert below
        return start, below.end()

    def _follows_a_dash(self, entry: Entry) -> bool:
        return bool(self._text[line_start(self._text, entry.key.start) : entry.key.start].strip())

    def _with_dash_of(self, entry: Entry, lines: Sequence[str]) -> str:
        """The first key of a list item has the item's dash before it."""
        before = self._text[line_start(self._text, entry.key.start) : entry.key.start]
        first = next(at for at, line in enumerate(lines) if not line.lstrip().startswith("#"))
        return "\n".join([*lines[:first], before + lines[first][len(before) :], *lines[first + 1 :]])


def _keys_written_above(path: KeyPath, way: Sequence[KeyInMap]) -> int:
    """How many of a path's first keys are not among those on the way."""
    written = [link.entry.key.value for link in way]
    return next((at for at in range(len(path)) if written[-(len(path) - at) :] == list(path[at:])), len(path) - 1)


def _has_lines_of_actions(text: str, node: Written) -> bool:
    """One inside a text is for the chart's `tpl`, and moves with that text."""
    texts = [each for each in _scalars(node) if each.style in ("|", ">")]
    lines = ACTION_LINE.finditer(text, line_start(text, node.start), node.end)
    return any(not any(each.start < line.start() < each.end for each in texts) for line in lines)


def _scalars(node: Written) -> list[Written]:
    children = [*node.items, *(part for entry in node.entries for part in entry)]
    return [node] if node.kind == "scalar" else [scalar for child in children for scalar in _scalars(child)]


def _indented(lines: Sequence[str], width: int) -> list[str]:
    return [" " * width + line if line else line for line in lines]


def _unindented(text: str, width: int) -> list[str]:
    """The first line has no indentation to lose."""
    first, *rest = re.split(r"\r?\n", text)
    return [first, *(re.sub(rf"^ {{0,{width}}}", "", line) for line in rest)]
