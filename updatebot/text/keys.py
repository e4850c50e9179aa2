"""Map keys that know where they are written. Each is a `str`, and a plain `str` is a key that is written nowhere."""

from __future__ import annotations

from collections.abc import Iterator

from updatebot.model.places import Span
from updatebot.text.traced import PrintedKey, Text


class _Written(str):
    """A key in `length` characters at `start` of `source`. Few keys are ever traced, so its span is found on demand."""

    __slots__ = ("length", "source", "start")
    source: Text
    start: int
    length: int  # Unlike an end, this is nearly always one of the small integers that Python shares.


class _Overriding(str):
    __slots__ = ("newer", "older")
    newer: str
    older: str


def key_in(source: Text, start: int, end: int, name: str) -> str:
    """The key `name`, which that part of `source` holds, perhaps with quotes, an anchor or escapes."""
    key = _Written(name)
    key.source = source
    key.start = start
    key.length = end - start
    return key


def as_key(text: Text) -> str:
    return key_in(text, 0, len(text.value), text.value)


def key_over(newer: str, older: str) -> str:
    """One key with the places of two equal ones."""
    if newer is older or not is_placed(older):
        return newer
    key = _Overriding(newer)
    key.newer = newer
    key.older = older
    return key


def is_placed(key: str) -> bool:
    return isinstance(key, _Written | _Overriding)


def key_as_text(key: str, spelling: str | None = None) -> Text:
    """The key for a template to print. Where the output is parsed and this is a key again, it has its old places."""
    value = str(key) if spelling is None else spelling
    if not value or not is_placed(key):
        return Text(value)
    return Text(value, printed_keys=(PrintedKey(at=0, length=len(value), key=key),))


def spans_of(key: str) -> Iterator[Span]:
    """Each stretch of a file that spells this key, the winning one first."""
    pending = [key]
    seen: set[int] = set()
    while pending:
        each = pending.pop()
        if id(each) in seen:
            continue
        seen.add(id(each))
        if isinstance(each, _Overriding):
            pending += [each.older, each.newer]
        elif isinstance(each, _Written):
            printed = each.source.slice(each.start, each.start + each.length).printed_keys
            if printed:
                pending += [original.key for original in printed if original.key == each]
            elif span := _own_span(each):
                yield span


def _own_span(key: _Written) -> Span | None:
    end = key.start + key.length
    # In `{{ .name }}: 1` or `${NAME}: 1`, the key and its colon come different ways: the key is computed.
    with_colon = key.source.slice(key.start, end + 1)
    if len({run.via for run in with_colon.runs}) > 1:
        return None
    return Text.parsed(str(key), key.source, key.start, end, plain=False).span()
