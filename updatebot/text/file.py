"""A decoded file that can be encoded back to the very same bytes."""

from __future__ import annotations

import codecs
import json
import re
from bisect import bisect_right
from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

from updatebot.support.errors import Unreadable

T = TypeVar("T")

_BOM = "\ufeff"
_LINE_END = re.compile(r"\r\n?|\n")


def encoding_of(data: bytes) -> str:
    """JSON and YAML tell an encoding by the same rule. This codec keeps the byte order, and decodes the mark too."""
    encoding = json.detect_encoding(data).removesuffix("-sig")
    if encoding in ("utf-16", "utf-32"):  # These would encode in the machine's order.
        return f"{encoding}-le" if data.startswith(codecs.BOM_UTF16_LE) else f"{encoding}-be"
    return encoding


class Line(NamedTuple):
    start: int
    text: str  # Without the line end.


class File:
    def __init__(self, path: str, data: bytes) -> None:
        self.path = path
        self._derived: dict[object, Any] = {}
        self._encoding = encoding_of(data)
        # A stray Latin-1 byte in a comment must survive an edit.
        self._errors = "surrogateescape" if self._encoding == "utf-8" else "strict"
        try:
            decoded = data.decode(self._encoding, self._errors)
        except UnicodeDecodeError as error:
            line = data.count(b"\n", 0, error.start) + 1
            raise Unreadable(path, line, f"this is not valid {self._encoding}; save it as UTF-8") from None
        self._bom = _BOM if decoded.startswith(_BOM) else ""
        self.content = decoded.removeprefix(_BOM)

    def derived(self, work: Callable[[File], T]) -> T:
        """What follows from this file alone, computed once."""
        if work not in self._derived:
            self._derived[work] = work(self)
        result: T = self._derived[work]
        return result

    def encode(self, content: str) -> bytes:
        return (self._bom + content).encode(self._encoding, self._errors)

    @cached_property
    def _line_starts(self) -> list[int]:
        return [0, *map(re.Match.end, _LINE_END.finditer(self.content))]

    def line_at(self, offset: int) -> int:
        return bisect_right(self._line_starts, offset)

    @property
    def line_count(self) -> int:
        return len(self._line_starts)

    def line(self, number: int) -> Line:
        starts = self._line_starts
        start = starts[number - 1]
        end = starts[number] if number < len(starts) else len(self.content)
        return Line(start, self.content[start:end].rstrip("\r\n"))
