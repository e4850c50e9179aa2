"""The fast way into an index.yaml: cut out the wanted charts by their indentation, without parsing.

It takes only the layout that Helm writes, and answers None to anything that it cannot account for. The caller then
parses. A property test holds the two ways equal.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

import re2

Read = Callable[[int, int], bytes]  # From an offset and a length.

_CHUNK = 256 * 1024
_LONGEST_LINE_CHUNKS = 64
# A line that is neither empty nor inside a chart's list of entries.
_OUTLINE = re.compile(rb"\n(?!  [ -] |\n)(?P<line>[^\n]*)")
_TOP_LEVEL = re.compile(rb"""(?P<key>\w+):(?: (?:[\w.:+-]+|"[^"\\]*"|'[^']*'|\{\}))?""")
_CHART = re.compile(rb"  (?P<name>[A-Za-z][\w.+-]*):")
_FIELD = re.compile(
    rb"""\n\ \ (?!\ \ [\ a-m-])  # Most lines are deeper than an entry's own fields, or sort before `name`.
        (?:(?P<dash>-)|\ )\ (?:
        # A field that we need, with a simple value that ends on its line.
        (?P<key>name|version|type|removed):\ (?:(?P<plain>\w[\w.+-]*)|"(?P<double>[\w.+-]*)"|'(?P<single>[\w.+-]*)')
        (?=\n(?!\n|\ {5}))
        # A spelling of these, or of any key, that needs a parser.
      | (?P<odd>(?:name|version|type|removed)\b|[^A-Za-z\ \n-])
        # Any other field, but only where it starts an entry.
      | (?(dash)(?=[A-Za-z]+:[\ \n])|(?!)))""",
    re.X,
)
# A quoted string may run on at any indentation, where its lines could pass for fields.
_DEEP_LINE = rb"\n+ {5}"
_SHALLOW_LINE = rb"\n+(?:[^ \n]| {1,4}[^ ]|$)"
_LOOSE_DOUBLE = rb'[:-] "(?:[^"\\\n]|\\.|\\?' + _DEEP_LINE + rb")*\\?" + _SHALLOW_LINE
_LOOSE_SINGLE = rb"[:-] '(?:[^'\n]|''|" + _DEEP_LINE + rb")*" + _SHALLOW_LINE
_ALIAS = rb"[:-] \*[\w-]+ *\n"
_ANY_BYTES = re2.Options()
_ANY_BYTES.encoding = re2.Options.Encoding.LATIN1
# RE2 looks for them all in one pass, and lets other threads run meanwhile.
_NEEDS_A_PARSER = re2.compile(b"|".join([_LOOSE_DOUBLE, _LOOSE_SINGLE, _ALIAS, b"\r"]), _ANY_BYTES)


class Extent(NamedTuple):
    start: int
    end: int


class CutEntry(NamedTuple):
    fields: dict[str, str]  # Only those that decide whether Helm would use it.
    extent: Extent


class _Uncuttable(Exception):
    pass


def outline(read: Read, size: int) -> dict[str, Extent] | None:
    """Where each chart's entries stand."""
    try:
        return _chart_extents(read, size) or None
    except _Uncuttable:
        return None


def _chart_extents(read: Read, size: int) -> dict[str, Extent]:
    charts: dict[str, Extent] = {}
    top_keys: set[bytes] = set()
    top_key = b""
    open_chart = ""
    for offset, line in _outline_lines(read, size):
        if not top_key and _is_preamble(line):
            continue
        if open_chart:
            charts[open_chart] = Extent(charts[open_chart].start, offset)
            open_chart = ""
        if top := _TOP_LEVEL.fullmatch(line):
            top_key = top["key"]
            if top_key in top_keys or (top_key == b"entries" and line != b"entries:"):
                raise _Uncuttable
            top_keys.add(top_key)
        elif top_key == b"entries":
            chart = _CHART.fullmatch(line)
            if not chart or chart["name"].decode() in charts:
                raise _Uncuttable
            open_chart = chart["name"].decode()
            charts[open_chart] = Extent(offset, size)  # Unless another line ends it.
        elif top_key != b"serverInfo" or not _TOP_LEVEL.fullmatch(line.removeprefix(b"  ")):
            raise _Uncuttable
    return charts


def _is_preamble(line: bytes) -> bool:
    return line == b"---" or (line.startswith(b"#") and b"\r" not in line)


def _outline_lines(read: Read, size: int) -> Iterator[tuple[int, bytes]]:
    """Each line that `_OUTLINE` matches, with its offset."""
    unfinished = b"\n"  # The last line so far, with the line break before it. The first line is given one too.
    position = 0
    while position < size:
        chunk = read(position, min(_CHUNK, size - position))
        block = unfinished + chunk
        if not chunk or len(block) > _LONGEST_LINE_CHUNKS * _CHUNK:
            raise _Uncuttable
        block_offset = position - len(unfinished)
        position += len(chunk)
        finished = len(block) if position >= size else block.rfind(b"\n")
        for match in _OUTLINE.finditer(block, 0, finished):
            if match["line"]:
                yield block_offset + match.start("line"), match["line"]
        unfinished = block[finished:]


def entries(section: bytes, offset: int) -> list[CutEntry] | None:
    """The entries of one chart, whose `section` stands at `offset` in the index."""
    text = section if section.endswith(b"\n") else section + b"\n"
    if _NEEDS_A_PARSER.search(text):
        return None
    found: list[dict[str, str]] = []
    starts = []
    for match in _FIELD.finditer(text):
        dash, key, plain, double, single, odd = match.groups()
        if dash:
            found.append({})
            starts.append(offset + match.start() + 1)
        if odd or not found or plain in (b"null", b"Null", b"NULL"):
            return None
        if key:
            name = key.decode()
            if name in found[-1]:
                return None
            found[-1][name] = (plain or double or single or b"").decode()
    second_line = offset + text.index(b"\n") + 1
    if not found or starts[0] != second_line or len(found) != text.count(b"\n  - "):
        return None
    ends = [*starts[1:], offset + len(section)]
    return [CutEntry(fields, Extent(start, end)) for fields, start, end in zip(found, starts, ends, strict=True)]
