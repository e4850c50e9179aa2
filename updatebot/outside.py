"""Keep credentials out of everything we write, and keep outside text from acting as anything but text."""

from __future__ import annotations

import base64
import re

_secrets: dict[str, None] = {}
_MAX_SECRETS = 2000  # A service collects short-lived tokens without end.
_MIN_LENGTH = 6
_USERINFO = re.compile(r"(?<=://)[^/\s@:]*:[^/\s@]*@")
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_REFERENCE = re.compile(r"(?i)(@(?=\w)|[#!](?=\d)|\bGH-(?=\d))")
_CLOSING = re.compile(r"(?i)\b(clos|fix|resolv|implement)(?=\w{0,3}:?\s+(?:issues?\s+)?\S*(?:[#!]|GH-|https?:))")
BREAK = "\u200b"  # Invisible, but it ends a mention, a reference or a command.


def secret(value: str) -> str:
    """Remember a credential, so that `redact` takes it out of any text. Returns it."""
    if len(value) >= _MIN_LENGTH:
        _secrets.pop(value, None)
        _secrets[value] = None
        if len(_secrets) > _MAX_SECRETS:
            _secrets.pop(next(iter(list(_secrets))), None)
    return value


def basic_auth(username: str, password: str) -> str:
    return "Basic " + secret(base64.b64encode(f"{username}:{secret(password)}".encode()).decode())


def redact(text: str) -> str:
    for value in list(_secrets):
        if value in text:
            text = text.replace(value, "***")
    return _USERINFO.sub("***@", text) if "@" in text else text


def printable(text: str) -> str:
    """Text without credentials, terminal escapes, or characters that reorder what is shown."""
    return _CONTROL.sub("", redact(text))


def one_line(text: str) -> str:
    return " ".join(printable(text).split())


def inert(text: str) -> str:
    """Text that mentions nobody, and neither links nor closes an issue."""
    return _REFERENCE.sub(
        rf"\1{BREAK}", _CLOSING.sub(lambda match: match[1][0] + BREAK + match[1][1:], printable(text))
    )
