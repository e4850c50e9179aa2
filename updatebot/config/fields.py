"""Field types for the configuration.

Every scalar in a file arrives as its text. Each type also takes what it parses to, so that code can build a model.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from functools import cache
from typing import Annotated, Any
from zoneinfo import ZoneInfo

from cronsim import CronSim, CronSimError
from pydantic import BaseModel, ConfigDict, PlainValidator, WithJsonSchema

from updatebot.model.apis import API_VERSION
from updatebot.support import patterns
from updatebot.versioning.helm.parsing import parse_version
from updatebot.versioning.helm.ranges import parse_range

_SECONDS_IN = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}
_BYTES_IN = {"Ki": 1024, "Mi": 1024**2, "Gi": 1024**3}
_CRON_NICKNAMES = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
}
_MAX_OF_A_UNIT = 9999
_MAX_YEARS = 1000  # Dates end at the years 1 and 9999.
_MAX_SIZE = 999_999
_MAX_COUNT = 999_999_999_999
_MAX_PORT = 65535
_MAX_STARS = 10  # The time to match a path grows steeply with their number.
_AFTER_SCHEME = r"://[\w.:\[\]-]+(/[^\s?#]*)?"


class ConfigModel(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


def _match(value: Any, pattern: str, expected: str) -> re.Match[str]:
    match = re.fullmatch(pattern, value) if isinstance(value, str) else None
    if not match:
        raise ValueError(f"expected {expected}")
    return match


def _text_like(pattern: str, expected: str) -> PlainValidator:
    return PlainValidator(lambda value: _match(value, pattern, expected).string)


def _number(digits: str, most: int, unit: str = "", what: str = "it") -> int:
    if len(digits) > len(str(most)) or int(digits) > most:  # Python refuses to read thousands of digits.
        remedy = ", so write less or use a larger unit" if unit not in ("", "w", "Gi") else ""
        raise ValueError(f"{what} is too large; the most is {most}{unit}{remedy}")
    return int(digits)


def _duration(value: Any) -> timedelta:
    if isinstance(value, timedelta):
        return value
    _match(value, r"0|(\d++[smhdw])+", "a duration such as 90m, 12h, 3d or 2w")
    parts = re.findall(r"(\d+)(\D)", value)
    seconds = sum(_number(number, _MAX_OF_A_UNIT, unit) * _SECONDS_IN[unit] for number, unit in parts)
    if seconds > _MAX_YEARS * 365 * _SECONDS_IN["d"]:
        raise ValueError(f"it is too large; the most is {_MAX_YEARS} years")
    return timedelta(seconds=seconds)


def _size(value: Any) -> int:
    if isinstance(value, int):
        return value
    size = _match(value, r"(?P<number>\d+)(?P<unit>[KMG]i)", "a size such as 500Mi or 2Gi")
    return _number(size["number"], _MAX_SIZE, size["unit"]) * _BYTES_IN[size["unit"]]


def _count(value: Any) -> int:
    if isinstance(value, int):
        return value
    _match(value, r"\d+", "a whole number")
    return _number(value, _MAX_COUNT)


def _listen_address(value: Any) -> str:
    address = _match(value, r"[\w.:\[\]-]*:(?P<port>\d+)", "an address such as 127.0.0.1:8080")
    _number(address["port"], _MAX_PORT, what="the port")
    return address.string


def _format_version(value: Any) -> int:
    if value not in (1, "1"):
        raise ValueError("expected 1; a later format needs a later updatebot")
    return 1


def one_or_many(value: Any) -> tuple[Any, ...]:
    return tuple(value) if isinstance(value, list | tuple) else (value,)


def _strings(value: Any) -> tuple[str, ...]:
    items = one_or_many(value)
    if not all(isinstance(item, str) and item for item in items):
        raise ValueError("expected a string or a list of strings")
    return items


def _patterns(value: Any) -> tuple[str, ...]:
    listed = _strings(value)
    for pattern in listed:
        if not patterns.is_valid(patterns.as_regex(pattern.removeprefix("!"))):
            raise ValueError(f"{pattern} is neither a glob nor a /regular expression/ that RE2 takes")
    return listed


def _names(value: Any) -> tuple[str, ...]:
    """A broken regular expression would match nothing, and so exclude nothing."""
    listed = _strings(value)
    for name in listed:
        regex = patterns.regex_in(name.removeprefix("!"))
        if regex is not None and not patterns.is_valid(regex):
            raise ValueError(f"{name} is no /regular expression/ that RE2 takes")
    return listed


def _api_versions(value: Any) -> tuple[str, ...]:
    listed = _strings(value)
    for name in listed:
        _match(name, API_VERSION, "an API such as monitoring.coreos.com/v1, or monitoring.coreos.com/v1/ServiceMonitor")
    return listed


def _version(value: Any) -> str:
    if not isinstance(value, str) or not parse_version(value):
        raise ValueError("expected a version such as 1.31")
    return value


def _versions(value: Any) -> str:
    if not isinstance(value, str) or not _selects_versions(value):
        raise ValueError("expected a range such as '<2.0.0', or a /regular expression/")
    return value


def _selects_versions(text: str) -> bool:
    regex = patterns.regex_in(text.removeprefix("!"))
    if regex is None:
        return parse_range(text) is not None
    return patterns.is_valid(regex)


def _paths(value: Any) -> tuple[str, ...]:
    globs = _strings(value)
    path_matcher(globs)
    return globs


def path_matcher(globs: tuple[str, ...]) -> Callable[[str], bool]:
    """Match paths as .gitignore does. Raises `ValueError` for a bad pattern."""
    if not globs:
        return lambda path: False
    from pathspec import GitIgnoreSpec

    if any(glob.count("*") > _MAX_STARS for glob in globs):
        raise ValueError("a pattern has more than ten stars")
    rooted = (glob.replace("./", "/", 1) if glob.startswith("./") else glob for glob in globs)
    return cache(GitIgnoreSpec.from_lines(rooted).match_file)


def _cron(value: Any) -> str:
    text = _CRON_NICKNAMES.get(value, value) if isinstance(value, str) else ""
    try:
        if len(text.split()) != 5:
            raise CronSimError("it needs five fields")
        next(CronSim(text, datetime.now(UTC)))
    except (CronSimError, StopIteration) as error:
        cause = str(error) or "it never fires"
        raise ValueError(f"expected a cron expression such as '0 6 * * 1-5' ({cause})") from None
    return text


def _crons(value: Any) -> tuple[str, ...]:
    return tuple(_cron(text) for text in _strings(value))


def _zone(value: Any) -> str:
    try:
        return ZoneInfo(value).key
    except (KeyError, ValueError, TypeError, OSError):
        raise ValueError("expected a time zone such as Europe/Paris") from None


_STRING = WithJsonSchema({"type": "string"})
_STRING_OR_LIST = WithJsonSchema({"anyOf": [{"type": "string"}, {"type": "array", "items": {"type": "string"}}]})

Strings = Annotated[tuple[str, ...], PlainValidator(_strings), _STRING_OR_LIST]
Names = Annotated[tuple[str, ...], PlainValidator(_names), _STRING_OR_LIST]
Paths = Annotated[tuple[str, ...], PlainValidator(_paths), _STRING_OR_LIST]
Patterns = Annotated[tuple[str, ...], PlainValidator(_patterns), _STRING_OR_LIST]
ApiVersions = Annotated[tuple[str, ...], PlainValidator(_api_versions), _STRING_OR_LIST]
Crons = Annotated[tuple[str, ...], PlainValidator(_crons), _STRING_OR_LIST]
Cron = Annotated[str, PlainValidator(_cron), _STRING]
Zone = Annotated[str, PlainValidator(_zone), _STRING]
Duration = Annotated[
    timedelta,
    PlainValidator(_duration),
    WithJsonSchema({"type": ["string", "integer"], "pattern": r"^(0|(\d+[smhdw])+)$"}),
]
Size = Annotated[int, PlainValidator(_size), _STRING]
Count = Annotated[int, PlainValidator(_count), WithJsonSchema({"type": "integer", "minimum": 0})]
FormatVersion = Annotated[int, PlainValidator(_format_version), WithJsonSchema({"const": 1})]
VersionText = Annotated[str, PlainValidator(_version), WithJsonSchema({"type": ["string", "number"]})]
Versions = Annotated[str, PlainValidator(_versions), _STRING]
Template = Annotated[
    str,
    _text_like(
        r"([^{}]|\{(chart|version|old|environment|level|type)\})+",
        "text with only {chart}, {version}, {old}, {environment}, {level} and {type} in braces",
    ),
    _STRING,
]
BranchName = Annotated[str, _text_like(r"(?!.*(\.\.|//|\.lock$|[/.]$))\w[\w./+-]*", "a branch's name"), _STRING]
Variable = Annotated[str, _text_like(r"[A-Za-z_]\w*", "the name of an environment variable, not its value"), _STRING]
HttpUrl = Annotated[str, _text_like(f"https?{_AFTER_SCHEME}", "an http(s) URL without a password"), _STRING]
RegistryUrl = Annotated[
    str, _text_like(f"(https?|oci){_AFTER_SCHEME}", "an http(s):// or oci:// URL without a password"), _STRING
]
ListenAddress = Annotated[str, PlainValidator(_listen_address), _STRING]
