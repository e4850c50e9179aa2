"""A decoded file that can be encoded back to the very same bytes."""

from __future__ import annotations

import codecs
import re
from bisect import bisect_right
from functools import cached_property

from updatebot.errors import Unreadable

_BOMS = (
    (codecs.BOM_UTF8, "utf-8"),
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
)
LINE_END = re.compile(r"\r\n?|\n")


def encoding_of(data: bytes) -> tuple[bytes, str]:
    """Return the byte order mark, if any, and the encoding."""
    if data[:1].isascii() and 0 not in data[:2]:  # Nearly every file.
        return b"", "utf-8"
    for bom, encoding in _BOMS:
        if data.startswith(bom):
            return bom, encoding
    # YAML allows UTF-16 without a mark, and tells it by the zero bytes of the first characters.
    if data[1:4:2] == b"\0\0" and 0 not in data[0:4:2]:
        return b"", "utf-16-le"
    if data[0:4:2] == b"\0\0" and 0 not in data[1:4:2]:
        return b"", "utf-16-be"
    return b"", "utf-8"


class File:
    def __init__(self, path: str, data: bytes) -> None:
        self.path = path
        self._bom, self._encoding = encoding_of(data)
        # A stray Latin-1 byte in a comment must survive an edit.
        self._errors = "surrogateescape" if self._encoding == "utf-8" else "strict"
        try:
            self.content = data[len(self._bom) :].decode(self._encoding, self._errors)
        except UnicodeDecodeError as error:
            line = data.count(b"\n", 0, error.start) + 1
            raise Unreadable(path, line, f"this is not valid {self._encoding}; save it as UTF-8") from None

    def encode(self, content: str) -> bytes:
        return self._bom + content.encode(self._encoding, self._errors)

    @cached_property
    def _line_starts(self) -> list[int]:
        return [0, *(match.end() for match in LINE_END.finditer(self.content))]

    def line_at(self, offset: int) -> int:
        return bisect_right(self._line_starts, offset)

    @property
    def line_count(self) -> int:
        return len(self._line_starts)

    def line(self, number: int) -> tuple[int, str]:
        """Return where a line starts, and its text without the line end."""
        starts = self._line_starts
        end = starts[number] if number < len(starts) else len(self.content)
        return starts[number - 1], self.content[starts[number - 1] : end].rstrip("\r\n")
