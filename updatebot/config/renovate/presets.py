"""Read a Renovate configuration, with the presets that are built in or in the repository. None is fetched."""

from __future__ import annotations

import json
import posixpath
import re
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

import json5

from updatebot.config.renovate.builtin import NO_BEARING, ONLY_SELECT, PRESETS, RenovateConfig
from updatebot.support import limits
from updatebot.support.errors import ConfigError, Unreadable
from updatebot.text.file import File
from updatebot.text.tree import Tree

_STEMS = ("renovate", ".github/renovate", ".gitlab/renovate", ".gitea/renovate", ".renovaterc")
FILES = (*(f"{stem}.{ending}" for stem in _STEMS for ending in ("json", "jsonc", "json5")), ".renovaterc")
PLACE = "written at"  # A key that we add to each of the `packageRules`, to say where it came from.

_MAX_PRESETS = 1000
_CALL = re.compile(r"(?P<name>[^(]*)(?:\((?P<arguments>.*)\))?", re.S)
_IN_A_REPOSITORY = re.compile(
    r"(?:(?:github|gitlab|gitea|forgejo|local)>)?(?P<repository>[\w.~-]+(?:/[\w.-]+)+)"
    r"(?://(?P<path>[\w./-]+)|:(?P<file>[\w.+-]+)(?P<keys>(?:/[\w.+-]+)*))?"
)
_ADD_UP = ("packageRules", "ignoreDeps", "addLabels", "hostRules", "managerFilePatterns", "fileMatch", "commitTrailers")


class Unread(NamedTuple):
    """Stands in a configuration for a preset that cannot be read, under the key `extends NAME`."""

    reason: str
    only_selects: bool = False


class _Preset(NamedTuple):
    source: str  # A built-in preset's name, or a file with the keys inside it.
    config: RenovateConfig


def parse(name: str, data: bytes) -> RenovateConfig:
    try:
        # json5 leaves an escaped emoji as two halves, which json joins.
        source = json.loads(json.dumps(json5.loads(File(name, data).content)))
    except Unreadable as error:
        raise ConfigError(str(error)) from None
    except (ValueError, RecursionError) as error:
        message = str(error)
        if "<string>" in message:  # json5 gives the line only in its message, after this name for the file.
            raise ConfigError(message.replace("<string>", name)) from None
        raise ConfigError(f"{name}:1: {message}") from None
    if not isinstance(source, dict):
        raise ConfigError(f"{name}:1: expected a JSON object")
    return source


def as_list(value: Any) -> list[Any]:
    if value is None:
        return []
    return value if isinstance(value, list) else [value]


class Presets:
    def __init__(self, tree: Tree, own_names: Collection[str], ignored: Collection[str]) -> None:
        """`own_names` are the repository's, as OWNER/NAME. If none is known, any repository may be this one."""
        self._tree = tree
        self._own_names = own_names
        self._ignored = ignored
        self._count = 0

    def resolved(self, config: RenovateConfig, trail: Sequence[str]) -> RenovateConfig:
        """With each `extends` merged in, at any depth. `trail` has the files and presets that led here."""
        merged: RenovateConfig = {}
        for name in map(str, as_list(config.get("extends"))):
            if name not in self._ignored:
                merged = _merged(merged, self._preset(name, trail))
        own = {key: self._nested(key, value, trail) for key, value in config.items() if key != "extends"}
        return _merged(merged, own)

    def _nested(self, key: str, value: Any, trail: Sequence[str]) -> Any:
        if key == "packageRules":
            return self._package_rules(as_list(value), trail)
        return self.resolved(value, trail) if isinstance(value, dict) else value

    def _package_rules(self, written: list[Any], trail: Sequence[str]) -> list[RenovateConfig]:
        source = trail[-1]
        is_in_a_preset = len(trail) > 1
        rules = []
        for number, rule in enumerate(written):
            place = f"packageRules[{number}]"
            if not isinstance(rule, dict):
                raise ConfigError(f"{source}:1: {place} is not an object")
            if is_in_a_preset:
                place += f" of {source}"
            rules.append({**self.resolved(rule, trail), PLACE: place})
        return rules

    def _preset(self, call: str, trail: Sequence[str]) -> RenovateConfig:
        referrer = trail[-1]
        self._count += 1
        if self._count > _MAX_PRESETS or len(trail) > limits.INCLUDE_DEPTH:
            raise ConfigError(f"{referrer}:1: its presets are more than {_MAX_PRESETS:,}, or nest too deeply")
        name, arguments = _name_and_arguments(call)
        preset = self._find(name, referrer)
        if isinstance(preset, Unread):
            return {f"extends {call}": preset}
        if preset.source in trail:
            return {}
        options = {key: value for key, value in preset.config.items() if key != "description"}
        return self.resolved(_with_arguments(options, arguments), (*trail, preset.source))

    def _find(self, name: str, referrer: str) -> _Preset | Unread:
        if name in PRESETS or NO_BEARING.fullmatch(name):
            return _Preset(name, PRESETS.get(name, {}))
        if name.startswith(ONLY_SELECT):
            return Unread("only Renovate knows which packages it selects", only_selects=True)
        if name.startswith(("./", "../", "/")):
            path = posixpath.normpath(posixpath.join(posixpath.dirname(referrer), name))
            return self._read(path.lstrip("/"), keys="")
        place = _IN_A_REPOSITORY.fullmatch(name)
        if not place:
            is_built_in = re.fullmatch(r"\w*:\w+", name)
            return Unread("this built-in preset is not known" if is_built_in else "presets are not fetched")
        if self._own_names and place["repository"].lower() not in self._own_names:
            return Unread("it is in another repository, and presets are not fetched; copy it into this one")
        return self._read(place["path"] or place["file"] or "default", place["keys"] or "")

    def _read(self, name: str, keys: str) -> _Preset | Unread:
        """`keys` lead to a preset inside the file, as in `/outer/inner`."""
        wanted = name if re.search(r"\.json[5c]?$", name) else f"{name}.json"
        path = self._tree.locate("", wanted)
        if path is None or path not in self._tree.files:
            return Unread(f"this repository has no {wanted}, and presets are not fetched; copy it here")
        try:
            preset: Any = parse(path, self._tree.read(path))
        except Unreadable as error:
            raise ConfigError(str(error)) from None
        for key in filter(None, keys.split("/")):
            preset = preset.get(key) if isinstance(preset, dict) else None
        if not isinstance(preset, dict):
            return Unread(f"{path} has no {keys.removeprefix('/')}")
        return _Preset(path + keys, preset)


def _name_and_arguments(call: str) -> tuple[str, list[str]]:
    """Of a preset that is written as `:labels(a, b)`."""
    parts = _CALL.fullmatch(call)
    if not parts:
        return call, []
    arguments = (parts["arguments"] or "").split(",")
    return re.sub(r"^default:", ":", parts["name"]), [each.strip() for each in arguments if each]


def _with_arguments(node: Any, arguments: Sequence[str]) -> Any:
    if isinstance(node, dict):
        return {key: _with_arguments(value, arguments) for key, value in node.items()}
    if isinstance(node, list):
        return [_with_arguments(item, arguments) for item in node]
    if isinstance(node, str):
        for number, argument in enumerate(arguments):
            node = node.replace("{{arg" + str(number) + "}}", argument)
    return node


def _merged(earlier: RenovateConfig, later: RenovateConfig) -> RenovateConfig:
    merged = dict(earlier)
    for key, value in later.items():
        before = merged.get(key)
        if isinstance(before, dict) and isinstance(value, dict):
            value = _merged(before, value)
        elif isinstance(before, list) and (key in _ADD_UP or key.startswith(("match", "exclude"))):
            value = [*before, *as_list(value)]
        merged[key] = value
    return merged
