"""Read a Renovate configuration, with the presets that are built in or in the repository. None is fetched."""

from __future__ import annotations

import json
import posixpath
import re
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

from updatebot import limits
from updatebot.config.renovate.builtin import NO_BEARING, ONLY_SELECT, PRESETS, Config
from updatebot.documents.file import File
from updatebot.documents.tree import Tree
from updatebot.errors import ConfigError, Unreadable

FILES = tuple(
    f"{stem}{ending}"
    for stem in ("renovate", ".github/renovate", ".gitlab/renovate", ".gitea/renovate", ".renovaterc")
    for ending in (".json", ".jsonc", ".json5", *([""] if stem == ".renovaterc" else []))
)
PLACE = "written at"  # A key that each of the `packageRules` gets.

_MAX_PRESETS = 1000
_CALL = re.compile(r"([^(]*)(?:\((.*)\))?", re.S)
_IN_A_REPOSITORY = re.compile(
    r"(?:(?:github|gitlab|gitea|forgejo|local)>)?(?P<repository>[\w.~-]+(?:/[\w.-]+)+)"
    r"(?://(?P<path>[\w./-]+)|:(?P<file>[\w.+-]+)(?P<keys>(?:/[\w.+-]+)*))?"
)
_ADD_UP = ("packageRules", "ignoreDeps", "addLabels", "hostRules", "managerFilePatterns", "fileMatch", "commitTrailers")


class Unread(NamedTuple):
    """Stands in a configuration for a preset that cannot be read, under the key `extends NAME`."""

    reason: str
    only_selects: bool = False


def parse(name: str, data: bytes) -> Config:
    import json5

    try:
        # json5 leaves an escaped emoji as two halves, which json joins.
        source = json.loads(json.dumps(json5.loads(File(name, data).content)))
    except Unreadable as error:
        raise ConfigError(str(error)) from None
    except (ValueError, RecursionError) as error:
        raise ConfigError(
            str(error).replace("<string>", name) if "<string>" in str(error) else f"{name}:1: {error}"
        ) from None
    if not isinstance(source, dict):
        raise ConfigError(f"{name}:1: expected a JSON object")
    return source


def as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]


class Presets:
    def __init__(self, tree: Tree, own_names: Collection[str], ignored: Collection[str]) -> None:
        """`own_names` are the repository's, as OWNER/NAME. Where none is known, a preset's file must show it."""
        self._tree, self._own_names, self._ignored = tree, own_names, ignored
        self._count = 0

    def resolved(self, config: Config, trail: Sequence[str]) -> Config:
        """With each `extends` merged in, at any depth. `trail` has the files and presets that led here."""
        merged: Config = {}
        for name in map(str, as_list(config.get("extends"))):
            if name not in self._ignored:
                merged = _merged(merged, self._preset(name, trail))
        own = {key: self._nested(key, value, trail) for key, value in config.items() if key != "extends"}
        return _merged(merged, own)

    def _nested(self, key: str, value: Any, trail: Sequence[str]) -> Any:
        if key != "packageRules":
            return self.resolved(value, trail) if isinstance(value, dict) else value
        rules = []
        for number, rule in enumerate(as_list(value)):
            if not isinstance(rule, dict):
                raise ConfigError(f"{trail[-1]}:1: packageRules[{number}] is not an object")
            place = f"packageRules[{number}]" + (f" of {trail[-1]}" if len(trail) > 1 else "")
            rules.append({**self.resolved(rule, trail), PLACE: place})
        return rules

    def _preset(self, call: str, trail: Sequence[str]) -> Config:
        self._count += 1
        if self._count > _MAX_PRESETS or len(trail) > limits.INCLUDE_DEPTH:
            raise ConfigError(f"{trail[-1]}:1: its presets are more than {_MAX_PRESETS:,}, or nest too deeply")
        parts = _CALL.fullmatch(call)
        name, arguments = (re.sub(r"^default:", ":", parts[1]), parts[2] or "") if parts else (call, "")
        found = self._find(name, trail[-1])
        if isinstance(found, Unread):
            return {f"extends {call}": found}
        source, preset = found
        if source in trail:
            return {}
        preset = _with_arguments(preset, [each.strip() for each in arguments.split(",") if each])
        return self.resolved({key: value for key, value in preset.items() if key != "description"}, (*trail, source))

    def _find(self, name: str, referrer: str) -> tuple[str, Config] | Unread:
        if name in PRESETS or NO_BEARING.fullmatch(name):
            return name, PRESETS.get(name, {})
        if name.startswith(ONLY_SELECT):
            return Unread("only Renovate knows which packages it selects", only_selects=True)
        if name.startswith(("./", "../", "/")):
            return self._read(posixpath.normpath(posixpath.join(posixpath.dirname(referrer), name)).lstrip("/"), "")
        place = _IN_A_REPOSITORY.fullmatch(name)
        if not place:
            is_built_in = re.fullmatch(r"\w*:\w+", name)
            return Unread("this built-in preset is not known" if is_built_in else "presets are not fetched")
        if self._own_names and place["repository"].lower() not in self._own_names:
            return Unread("it is in another repository, and presets are not fetched; copy it into this one")
        return self._read(place["path"] or place["file"] or "default", place["keys"] or "")

    def _read(self, name: str, keys: str) -> tuple[str, Config] | Unread:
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
        return (path + keys, preset) if isinstance(preset, dict) else Unread(f"{path} has no {keys[1:]}")


def _with_arguments(node: Any, arguments: Sequence[str]) -> Any:
    if isinstance(node, dict):
        return {key: _with_arguments(value, arguments) for key, value in node.items()}
    if isinstance(node, list):
        return [_with_arguments(item, arguments) for item in node]
    for number, argument in enumerate(arguments if isinstance(node, str) else ()):
        node = node.replace(f"{{{{arg{number}}}}}", argument)
    return node


def _merged(earlier: Config, later: Config) -> Config:
    merged = dict(earlier)
    for key, value in later.items():
        before = merged.get(key)
        if isinstance(before, dict) and isinstance(value, dict):
            value = _merged(before, value)
        elif isinstance(before, list) and (key in _ADD_UP or key.startswith(("match", "exclude"))):
            value = [*before, *as_list(value)]
        merged[key] = value
    return merged
