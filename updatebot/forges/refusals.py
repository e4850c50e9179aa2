"""A forge's refusal as a sentence: the cause, the remedy, and last the request."""

from __future__ import annotations

import json
from http.client import responses

from updatebot.forges.errors import ForgeError
from updatebot.support.untrusted import one_line

_MAX_SAID = 300
_WORDS = {
    401: ("the forge does not accept the token", "check the token, which may have expired"),
    403: ("the forge does not allow this", "check the token's rights"),
    404: ("the forge has no such thing, or hides it", "check the name and the token's rights"),
}
_MOVED = ("the forge has moved this", "check its `url` and the repository's name")
_REFUSED = ("the forge refused a request", "--verbose shows its whole answer")
_OUTAGE = ("the forge is failing", "try again later")


def refusal(method: str, path: str, status: int, body: str) -> ForgeError:
    said = _said(body)
    cause, remedy = _WORDS.get(status) or (_MOVED if status < 400 else _REFUSED if status < 500 else _OUTAGE)
    repeats_the_status = said.removeprefix(f"{status} ").lower() == responses.get(status, "").lower()
    if said and not repeats_the_status:
        cause += f": {said.removesuffix('.')}"
    return ForgeError(f"{cause}; {remedy} (it answered {status} to {method} {path})", status=status, said=said)


def _said(body: str) -> str:
    """GitHub gives the details under `errors`. GitLab may use `error`, or a list or a map as the `message`."""
    try:
        found = json.loads(body)
        parts = [_as_text(found.get(key)) for key in ("message", "errors", "error", "error_description")]
    except (ValueError, AttributeError, RecursionError):
        return ""
    return one_line(": ".join(dict.fromkeys(filter(None, parts))))[:_MAX_SAID]


def _as_text(said: object) -> str:
    match said:
        case None:
            return ""
        case {"message": str(message)}:
            return message
        case dict():
            return ", ".join(f"{key} {_as_text(value)}" for key, value in said.items())
        case list():
            return ", ".join(map(_as_text, said))
    return str(said)
