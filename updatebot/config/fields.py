"""Field types for the configuration.

The models are plain dataclasses that pydantic validates from outside, so that a command with no configuration to
read never pays for importing it.
"""

from __future__ import annotations

import os
import re
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from functools import cache
from pathlib import Path
from typing import Annotated, Any, ClassVar

from updatebot import patterns
from updatebot.errors import ConfigError
from updatebot.outside import secret
from updatebot.versions import parse_range, parse_version

_UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}
_NICKNAMES = {
    "hourly": "0 * * * *",
    "daily": "0 0 * * *",
    "midnight": "0 0 * * *",
    "weekly": "0 0 * * 0",
    "monthly": "0 0 1 * *",
    "yearly": "0 0 1 1 *",
    "annually": "0 0 1 1 *",
}


class Section:
    __pydantic_config__: ClassVar[Any] = {"extra": "forbid"}


class Parsed:
    """Marks a field that `parse` reads from its written form, which `schema` describes."""

    def __init__(self, parse: Callable[[Any], Any], **schema: Any) -> None:
        self._parse, self._schema = parse, schema or {"type": "string"}

    def __get_pydantic_core_schema__(self, source: Any, handler: Any) -> Any:
        from pydantic_core import core_schema

        return core_schema.no_info_plain_validator_function(self._parse)

    def __get_pydantic_json_schema__(self, schema: Any, handler: Any) -> Any:
        return dict(self._schema)


def _checked(parse: Callable[[str], object], expected: str) -> Callable[[Any], str]:
    def check(value: Any) -> str:
        if not isinstance(value, str) or not parse(value):
            raise ValueError(f"expected {expected}")
        return value

    return check


def _matching(pattern: str, expected: str) -> Callable[[Any], str]:
    return _checked(lambda text: re.fullmatch(pattern, text), expected)


def _duration(value: Any) -> timedelta:
    text = _matching(r"0|(\d{1,4}[smhdw])+", "a duration such as 90m, 12h, 3d or 2w")(value)
    return timedelta(seconds=sum(int(number) * _UNITS[unit] for number, unit in re.findall(r"(\d+)(\D)", text)))


def _size(value: Any) -> int:
    text = _matching(r"\d{1,6}[KMG]i", "a size such as 500Mi or 2Gi")(value)
    return int(text[:-2]) << {"K": 10, "M": 20, "G": 30}[text[-2]]


def _strings(value: Any) -> tuple[str, ...]:
    items = value if isinstance(value, list) else [value]
    if not all(isinstance(item, str) and item for item in items):
        raise ValueError("expected a string or a list of strings")
    return tuple(items)


def _patterns(value: Any) -> tuple[str, ...]:
    for pattern in (listed := _strings(value)):
        if not patterns.is_valid(patterns.as_regex(pattern.removeprefix("!"))):
            raise ValueError(f"{pattern} is neither a glob nor a /regular expression/ that RE2 takes")
    return listed


def _selects_versions(text: str) -> bool:
    regex = patterns.regex_in(text.removeprefix("!"))
    return parse_range(text) is not None if regex is None else patterns.is_valid(regex)


def _paths(value: Any) -> tuple[str, ...]:
    path_matcher(listed := _strings(value))
    return listed


def path_matcher(globs: tuple[str, ...]) -> Callable[[str], bool]:
    """Match paths as .gitignore does. Raises `ValueError` for a bad pattern."""
    if not globs:
        return lambda path: False
    from pathspec import GitIgnoreSpec

    if any(glob.count("*") > 10 for glob in globs):  # Matching time grows steeply with their number.
        raise ValueError("a pattern has more than ten stars")
    rooted = (glob.replace("./", "/", 1) if glob.startswith("./") else glob for glob in globs)
    return cache(GitIgnoreSpec.from_lines(rooted).match_file)


def _cron(value: Any) -> str:
    from cronsim import CronSim, CronSimError

    text = _NICKNAMES.get(value[1:], value) if isinstance(value, str) and value.startswith("@") else value
    try:
        if not isinstance(text, str) or len(text.split()) != 5:
            raise CronSimError("it needs five fields")
        next(CronSim(text, datetime.now(UTC)))
    except (CronSimError, StopIteration) as error:
        cause = str(error) or "it never fires"
        raise ValueError(f"expected a cron expression such as '0 6 * * 1-5' ({cause})") from None
    return text


def _zone(value: Any) -> str:
    from zoneinfo import ZoneInfo

    try:
        return ZoneInfo(value).key
    except (KeyError, ValueError, TypeError, OSError):
        raise ValueError("expected a time zone such as Europe/Paris") from None


def _count(value: Any) -> int:
    return int(_matching(r"\d{1,12}", "a whole number")(value))


def _template(value: Any) -> str:
    pattern = r"([^{}]|\{(chart|version|old|environment|level)\})+"
    return _matching(pattern, "text with only {chart}, {version}, {old}, {environment} and {level} in braces")(value)


_LIST: dict[str, Any] = {"anyOf": [{"type": "string"}, {"type": "array", "items": {"type": "string"}}]}
Strings = Annotated[tuple[str, ...], Parsed(_strings, **_LIST)]
Paths = Annotated[tuple[str, ...], Parsed(_paths, **_LIST)]
Patterns = Annotated[tuple[str, ...], Parsed(_patterns, **_LIST)]
Crons = Annotated[tuple[str, ...], Parsed(lambda value: tuple(map(_cron, _strings(value))), **_LIST)]
Cron = Annotated[str, Parsed(_cron)]
Zone = Annotated[str, Parsed(_zone)]
Duration = Annotated[timedelta, Parsed(_duration, type=["string", "integer"], pattern=r"^(0|(\d+[smhdw])+)$")]
Size = Annotated[int, Parsed(_size)]
Count = Annotated[int, Parsed(_count, type="integer", minimum=0)]
Template = Annotated[str, Parsed(_template)]
VersionText = Annotated[str, Parsed(_checked(parse_version, "a version such as 1.31"), type=["string", "number"])]
Versions = Annotated[str, Parsed(_checked(_selects_versions, "a range such as '<2.0.0', or a /regular expression/"))]
Branch = Annotated[str, Parsed(_matching(r"(?!.*(\.\.|//|\.lock$|[/.]$))\w[\w./+-]*", "a branch's name"))]
Variable = Annotated[str, Parsed(_matching(r"[A-Za-z_]\w*", "the name of an environment variable, not its value"))]
HttpUrl = Annotated[str, Parsed(_matching(r"https?://[\w.:\[\]-]+(/[^\s?#]*)?", "an http(s) URL without a password"))]
RegistryUrl = Annotated[
    str, Parsed(_matching(r"(https?|oci)://[\w.:\[\]-]+(/[^\s?#]*)?", "an http(s):// or oci:// URL without a password"))
]
Address = Annotated[str, Parsed(_matching(r"[\w.:\[\]-]*:\d{1,5}", "an address such as 127.0.0.1:8080"))]
FormatVersion = Annotated[
    int, Parsed(lambda value: int(_matching("1", "1; a later format needs a later updatebot")(value)), const=1)
]


def read_secret(variable: str | None, file: str | None) -> str:
    """The secret that a `*_env` or `*_file` key names; empty if neither is set."""
    try:
        value = os.environ.get(variable, "") if variable else Path(file).read_text() if file else None
    except (OSError, ValueError) as error:
        raise ConfigError(f"cannot read the secret in {file}: {getattr(error, 'strerror', 'it is not text')}") from None
    if value is not None and not value.strip():
        raise ConfigError(
            f"the environment variable {variable} is not set; export it" if variable else f"{file} is empty"
        )
    return secret((value or "").strip())
