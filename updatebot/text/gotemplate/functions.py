"""The functions of Go, Sprig and helmfile that people use on the way to a version, a chart or their values.

One that is missing here, or that is called wrongly, yields an unknown.
"""

from __future__ import annotations

import base64
import functools
import itertools
import operator
import re
from collections.abc import Callable
from typing import Any

from updatebot.support import limits, patterns
from updatebot.text.gotemplate.values import (
    Function,
    Lenient,
    Value,
    as_text,
    dump,
    is_unknown,
    map_key,
    native,
    quoted,
    string,
)
from updatebot.text.keys import key_as_text
from updatebot.text.nodes import merge, override
from updatebot.text.traced import Text, unknown
from updatebot.text.yaml import first_map, parse_rendered
from updatebot.versioning.helm.parsing import parse_version
from updatebot.versioning.helm.ranges import parse_range

_ABSENT = object()
_VERB = re.compile("%.?")
_PRINTERS = {"%s": as_text, "%v": as_text, "%d": as_text, "%q": quoted}


def _first_set(*values: Value) -> Value:
    """The first value that is not empty. It remembers the later ones, which apply when it is unset."""
    candidates = [value for value in values if native(value) and not is_unknown(value)]
    if not candidates:
        return next(filter(is_unknown, values), values[-1])
    chosen = functools.reduce(lambda newer, older: override(older, newer), candidates)
    passed_over = itertools.takewhile(lambda value: value is not candidates[0], values)
    if isinstance(chosen, Text) and any(map(is_unknown, passed_over)):
        return chosen.as_guess()
    return chosen


def _and(*values: Value) -> Value:
    empty = [value for value in values if not native(value)]
    return empty[0] if empty else next(filter(is_unknown, values), values[-1])


def _ternary(yes: Value, no: Value, condition: Value) -> Value:
    chosen = override(no, yes) if native(condition) else override(yes, no)
    return chosen.as_guess() if is_unknown(condition) and isinstance(chosen, Text) else chosen


def _index(container: Value, *keys: Value) -> Value:
    for key in keys:
        if is_unknown(container) or container is None:
            break
        if isinstance(container, Lenient) and string(key) not in container:
            return unknown(string(key))
        container = container.get(string(key)) if isinstance(container, dict) else container[native(key)]
    return container


def _value_at(container: Value, keys: list[Value], default: Value) -> Value:
    found = next(filter(is_unknown, keys), None) or _index(container, *keys)
    if default is _ABSENT:
        return found
    if is_unknown(found):
        return _first_set(found, default)
    return default if found is None else override(default, found)


def _get(first: Value, *rest: Value) -> Value:
    if isinstance(first, dict):  # Sprig's `get MAP KEY`; helmfile's is `get PATH [DEFAULT] MAP`.
        return _value_at(first, [rest[0]], Text(""))
    keys: list[Value] = [first] if is_unknown(first) else list(string(first).split("."))
    return _value_at(rest[-1], keys, rest[0] if len(rest) > 1 else _ABSENT)


def _dig(*arguments: Value) -> Value:
    *keys, default, container = arguments
    return _value_at(container, keys, default)


def _has_key(container: Value, key: Value) -> Value:
    if string(key) in container:
        return True
    return unknown(string(key)) if isinstance(container, Lenient) else False


def _printf(pattern: Value, *arguments: Value) -> Text:
    remaining = iter(arguments)

    def printed(verb: re.Match[str]) -> Text | str:
        if verb[0] == "%%":
            return "%"
        return _PRINTERS[verb[0]](next(remaining))

    return as_text(pattern).sub(_VERB, printed)


def _replace(old: Value, new: Value, value: Value) -> Text:
    text = as_text(value)
    needle = string(old)
    replacement = string(new)
    if not needle or text.value.count(needle) * len(replacement) > limits.TEMPLATE_BYTES:
        raise ValueError("too large")
    return text.sub(re.compile(re.escape(needle)), lambda _: replacement)


def _indent(width: Value, value: Value) -> Text:
    pad = " " * min(native(width), 1000)
    return Text.join([pad, _replace("\n", "\n" + pad, value)])


def _trim_prefix(prefix: Value, value: Value) -> Text:
    text = as_text(value)
    return text.slice(len(string(prefix))) if text.value.startswith(string(prefix)) else text


def _trim_suffix(suffix: Value, value: Value) -> Text:
    text = as_text(value)
    return text.slice(0, len(text.value.removesuffix(string(suffix))))


def _trim_all(characters: Value, value: Value) -> Text:
    text = as_text(value)
    start = len(text.value) - len(text.value.lstrip(string(characters)))
    return text.slice(start, max(len(text.value.rstrip(string(characters))), start))


def _truncate(length: Value, value: Value) -> Text:
    text = as_text(value)
    count = native(length)
    return text.slice(0, count) if count >= 0 else text.slice(max(len(text.value) + count, 0))


def _join(separator: Value, items: list[Value]) -> Text:
    if sum(len(string(item)) + len(string(separator)) for item in items) > limits.TEMPLATE_BYTES:
        raise ValueError("too large")
    pieces: list[Text | str] = []
    for item in items:
        if pieces:
            pieces.append(string(separator))
        pieces.append(as_text(item))
    return Text.join(pieces)


def _as_string(value: Value) -> Text:
    text = as_text(value)
    return Text(text.value, text.runs, printed_keys=text.printed_keys)


def _pick(container: Value, *names: Value) -> Value:
    own_keys = {key: key for key in container}
    return {own_keys[name]: container[name] for name in map(string, names) if name in own_keys}


def _semver_compare(constraint: Value, version: Value) -> bool:
    wanted = parse_range(string(constraint))
    have = parse_version(string(version))
    if not wanted or not have:
        raise ValueError("no version")
    return wanted.admits(have)


def _on_natives(function: Callable[..., Value]) -> Function:
    return lambda *values: function(*map(native, values))


def _on_strings(function: Callable[..., Value]) -> Function:
    return lambda *values: function(*map(string, values))


def _equal(first: Value, *others: Value) -> bool:
    if isinstance(first, dict | list):
        raise TypeError("Go compares only scalars")
    return first in others


# These give a useful result even where an argument is unknown.
TOLERANT: dict[str, Any] = {
    "and": _and,
    "or": _first_set,
    "coalesce": _first_set,
    "default": lambda default, value=None: _first_set(value, default),
    "ternary": _ternary,
    "get": _get,
    "getOrNil": lambda path, container: _get(path, None, container),
    "dig": _dig,
    "required": lambda _, value: value,
    "quote": quoted,
    "squote": lambda value: Text.join(["'", as_text(value), "'"]),
    "print": lambda *values: Text.join(map(as_text, values)),
    "printf": _printf,
    "toString": _as_string,
    "trim": lambda value: as_text(value).strip(),
    "indent": _indent,
    "nindent": lambda width, value: Text.join(["\n", _indent(width, value)]),
    "toYaml": lambda value: value if is_unknown(value) else dump(value, flow=False),
    "toJson": lambda value: dump(value, flow=True),
    "list": lambda *values: list(values),
    "dict": lambda *values: dict(zip(map(map_key, values[::2]), values[1::2], strict=True)),
    "env": lambda name: unknown(f"the environment variable {string(name)}"),
    "requiredEnv": lambda name: unknown(f"the environment variable {string(name)}"),
}

STRICT: dict[str, Any] = {
    "not": _on_natives(operator.not_),
    "empty": _on_natives(operator.not_),
    "eq": _on_natives(_equal),
    "ne": _on_natives(lambda first, second: not _equal(first, second)),
    "lt": _on_natives(operator.lt),
    "le": _on_natives(operator.le),
    "gt": _on_natives(operator.gt),
    "ge": _on_natives(operator.ge),
    "len": _on_natives(len),
    "int": _on_natives(int),
    "add": _on_natives(lambda *numbers: sum(map(int, numbers))),
    "sub": _on_natives(lambda first, second: int(first) - int(second)),
    "mul": _on_natives(lambda first, second: int(first) * int(second) % 2**63),
    "index": _index,
    "hasKey": _has_key,
    "has": lambda item, items: native(item) in map(native, items),
    "keys": lambda container: [key_as_text(key) for key in sorted(container)],
    "values": lambda container: [container[key] for key in sorted(container)],
    "pluck": lambda key, *maps: [each[string(key)] for each in maps if string(key) in each],
    "pick": _pick,
    "omit": lambda container, *keys: {key: value for key, value in container.items() if key not in map(string, keys)},
    "concat": lambda *lists: [item for items in lists for item in items],
    "append": lambda items, item: [*items, item],
    "compact": lambda items: list(filter(native, items)),
    "sortAlpha": lambda items: sorted(items, key=string),
    "first": lambda items: items[0],
    "last": lambda items: items[-1],
    "deepCopy": lambda value: value,
    "merge": lambda *maps: functools.reduce(merge, reversed(maps)),
    "mergeOverwrite": lambda *maps: functools.reduce(merge, maps),
    "fromYaml": lambda value: first_map(parse_rendered(as_text(value))),
    "fromJson": lambda value: first_map(parse_rendered(as_text(value))),
    "replace": _replace,
    "trimPrefix": _trim_prefix,
    "trimSuffix": _trim_suffix,
    "trimAll": _trim_all,
    "trunc": _truncate,
    "join": _join,
    "splitList": _on_strings(lambda separator, value: [Text(part) for part in value.split(separator)]),
    "lower": _on_strings(str.lower),
    "upper": _on_strings(str.upper),
    "contains": _on_strings(lambda part, value: part in value),
    "hasPrefix": _on_strings(lambda part, value: value.startswith(part)),
    "hasSuffix": _on_strings(lambda part, value: value.endswith(part)),
    "regexMatch": _on_strings(patterns.search),
    "b64enc": _on_strings(lambda value: base64.b64encode(value.encode()).decode()),
    "semverCompare": _semver_compare,
}
