"""The fast way into an index.yaml: cut out the wanted charts by their indentation, without parsing.

It takes only the layout that Helm writes, and answers None to anything that it cannot account for. The caller then
parses. A property test holds the two ways equal.
"""

from __future__ import annotations

import re
from collections.abc import Callable

Read = Callable[[int, int], bytes]  # From an offset and a length.
Extent = tuple[int, int]

_CHUNK = 256 * 1024
_OUTLINE = re.compile(rb"\n(?! {4}|  - |\n)([^\n]*)")
_TOP_LEVEL = re.compile(rb"""(\w+):(?: (?:[\w.:+-]+|"[^"\\]*"|'[^']*'|\{\}))?""")
_CHART = re.compile(rb"  ([A-Za-z][\w.+-]*):")
_FIELD = re.compile(
    rb"""\n\ \ (?:(-)|\ )\ (?:
        (name|version|type|removed):\ (?:([\w][\w.+-]*)|"([\w.+-]*)"|'([\w.+-]*)')(?=\n(?!\n|\ {5}))
      | ((?:name|version|type|removed)\b|[^A-Za-z\ \n-])   # A spelling of these, or of any key, that needs a parser.
      | (?(1)(?=[A-Za-z]+:[\ \n])()|(?!)))""",
    re.X,
)
# A quoted string may run on at any indentation, where its lines could pass for fields.
_LOOSE_STRINGS = (
    re.compile(rb'"(?<=[:-] ")(?:[^"\\\n]++|\\[^\n]|\\?\n(?=\n| {5}))*+\\?\n'),
    re.compile(rb"'(?<=[:-] ')(?:[^'\n]++|''|\n(?=\n| {5}))*+\n"),
)
_ALIAS = re.compile(rb"\*(?<=[:-] \*)[\w-]+ *\n")


def outline(read: Read, size: int) -> dict[str, Extent] | None:
    """Where each chart's entries stand."""
    charts: dict[str, Extent] = {}
    keys: list[bytes] = []
    current, start = "", 0
    offset, rest = -1, b"\n"  # `rest` is the unfinished last line, from the line end before it.
    while offset + len(rest) < size:
        block = rest + read(offset + len(rest), min(_CHUNK, size - offset - len(rest)))
        whole = len(block) if offset + len(block) >= size else block.rfind(b"\n")
        if len(block) == len(rest) or len(block) > 64 * _CHUNK:
            return None
        for match in _OUTLINE.finditer(block, 0, whole):
            line, at = match[1], offset + match.start() + 1
            if not line or (not keys and (line == b"---" or (line.startswith(b"#") and b"\r" not in line))):
                continue
            if current:
                charts[current], current = (start, at), ""
            if top := _TOP_LEVEL.fullmatch(line):
                if top[1] in keys or (top[1] == b"entries" and line != b"entries:"):
                    return None
                keys.append(top[1])
            elif keys[-1:] == [b"entries"] and (chart := _CHART.fullmatch(line)) and chart[1].decode() not in charts:
                current, start = chart[1].decode(), at
            elif keys[-1:] != [b"serverInfo"] or not _TOP_LEVEL.fullmatch(line.removeprefix(b"  ")):
                return None
        offset, rest = offset + whole, block[whole:]
    if current:
        charts[current] = (start, size)
    return charts or None


def entries(section: bytes) -> list[tuple[dict[str, str], Extent]] | None:
    """Each entry of one chart: the fields that decide whether it counts, and where it stands in `section`."""
    text = section if section.endswith(b"\n") else section + b"\n"
    if b"\r" in text or _ALIAS.search(text) or any(pattern.search(text) for pattern in _LOOSE_STRINGS):
        return None
    found: list[dict[str, str]] = []
    starts = []
    for match in _FIELD.finditer(text):
        dash, key, plain, double, single, odd, _ = match.groups()
        if dash:
            found.append({})
            starts.append(match.start() + 1)
        if odd or not found or plain in (b"null", b"Null", b"NULL"):
            return None
        if key:
            if (name := key.decode()) in found[-1]:
                return None
            found[-1][name] = (plain or double or single or b"").decode()
    if not found or starts[0] != text.index(b"\n") + 1 or len(found) != text.count(b"\n  - "):
        return None
    return list(zip(found, zip(starts, [*starts[1:], len(section)], strict=True), strict=True))
