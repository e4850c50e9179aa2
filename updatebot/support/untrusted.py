"""Keep text from outside from acting as anything but text."""

from __future__ import annotations

import re

from updatebot.support.redaction import redact

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_REFERENCE = re.compile(r"(?i)(@(?=\w)|[#!](?=\d)|\bGH-(?=\d))")
_CLOSING = re.compile(r"(?i)\b(clos|fix|resolv|implement)(?=\w{0,3}:?\s+(?:issues?\s+)?\S*(?:[#!]|GH-|https?:))")
_INVISIBLE = re.compile("[\u00ad\u200b-\u200f\u2060-\u2064\ufeff]")
BREAK = "\u200b"  # Invisible, but it ends a mention, a reference or a command.


def printable(text: str) -> str:
    """Text without credentials, terminal escapes, or characters that reorder what is shown."""
    return _CONTROL.sub("", redact(text))


def one_line(text: str) -> str:
    return " ".join(printable(text).split())


def inert(text: str) -> str:
    """Text that mentions nobody, and neither links nor closes an issue."""
    text = _CLOSING.sub(_with_a_break, printable(text))
    return _REFERENCE.sub(rf"\1{BREAK}", text)


def inert_code(text: str) -> str:
    """For a code block, where forges see no mention. What may act even there is altered so that it shows."""
    text = _INVISIBLE.sub(lambda each: each[0].encode("unicode_escape").decode(), printable(text))
    text = _CLOSING.sub(lambda keyword: f"{keyword[0][0]}·{keyword[0][1:]}", text)
    text = re.sub(r"<!--(?= *(?:updatebot|approve|retry|again|open):)", "<!·--", text)  # Our own hidden comments.
    return re.sub(r"^(?=/|>>> *$|::include)", " ", text, flags=re.M)  # GitLab reads these before the Markdown.


def _with_a_break(keyword: re.Match[str]) -> str:
    word = keyword.group()
    return word[0] + BREAK + word[1:]
