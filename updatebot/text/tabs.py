"""YAML allows tabs on blank lines, before a comment, after a dash and at a line's end. Our parsers refuse some."""

from __future__ import annotations

import re

_MAY_HAVE_ONE = re.compile(r"\t *+(?:#|\r?$)|- *+\t", re.M)
_AT_LINE_START = re.compile(r"[ \t]++(?=#)| *+-[ \t]++")
_LINE = re.compile(
    r"""(?P<lead>(?:[ \t]*+[-?:](?=\s|$))*+) [ \t]*+
        (?P<key>(?:"[^"]*+"|'[^']*+'|[^\s"'\#](?:(?!\s\#).)*?) [ ]?:(?=\s|$))? [ \t]*+
        (?:[&!]\S*+[ \t]*+)*+
        (?:(?P<block>[|>][-+]?(?P<width>[1-9])?)|(?P<inline>[^\s\#]))?""",
    re.X,
)


def without_legal_tabs(content: str) -> str:
    """`content` with a space for each such tab. Its length stays, and so does a tab in a scalar's value."""
    if "\t" not in content or not _MAY_HAVE_ONE.search(content):
        return content
    return "\n".join(map(_Cleaner().clean, content.split("\n")))


class _Cleaner:
    """Takes the lines in order, and follows by their indentation whether they continue a scalar."""

    def __init__(self) -> None:
        self._owner = -1  # The column of the last key or dash. Its scalar goes on in the lines to the right of it.
        self._in_inline = False
        self._in_block = False
        self._block_indent: int | None = None

    def clean(self, line: str) -> str:
        text = line.strip(" \t\r")
        if self._in_block and self._block_indent is None and text.startswith("#"):
            line = _spaces_at_start(line)  # libyaml takes this for indentation, never for a part of the value.
        indent = len(line) - len(line.lstrip(" "))
        if self._is_block_content(indent, text):
            return line
        if text.startswith("#"):
            self._in_block = False
        elif text and self._in_inline and indent > self._owner:
            return _spaces_at_end(line)
        elif text:
            self._read(line)
        return _spaces_at_end(_spaces_at_start(line))

    def _is_block_content(self, indent: int, text: str) -> bool:
        if not self._in_block:
            return False
        if self._block_indent is None and text:
            self._block_indent = max(indent, self._owner + 1, 1)
        return self._block_indent is not None and indent >= self._block_indent

    def _read(self, line: str) -> None:
        if line.startswith("---"):
            self._owner = -1
            line = line.removeprefix("---")
        parts = _LINE.match(line)
        assert parts
        if parts["key"]:
            self._owner = parts.start("key")
        elif parts["lead"]:
            self._owner = parts.end("lead") - 1
        self._in_inline = parts["inline"] is not None and not line.startswith("%")
        self._in_block = parts["block"] is not None
        self._block_indent = max(self._owner, 0) + int(parts["width"]) if parts["width"] else None


def _spaces_at_start(line: str) -> str:
    start = _AT_LINE_START.match(line)
    if not start:
        return line
    return start[0].replace("\t", " ") + line[start.end() :]


def _spaces_at_end(line: str) -> str:
    kept = len(line.rstrip(" \t\r"))
    if line.endswith("\\", 0, kept):  # In double quotes, a backslash escapes the tab after it.
        kept += 1
    return line[:kept] + line[kept:].replace("\t", " ")
