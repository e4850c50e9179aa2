"""The repairs that are worth a render, the likeliest first."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Iterator
from typing import Any

from updatebot.helm.names import ChartNames
from updatebot.model.repairs import Repair, Reshape
from updatebot.support.data import KeyPath, keys_of, type_of

_DOTTED = re.compile(r"(?<![\w/.])\.?(?:Values\.)?([A-Za-z_]\w*(?:\.[A-Za-z_]\w*)*)")
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+")
_MAX_OF_EACH = 28  # Of the keys that are new in this version, and of all others.
_MAX_OF_EACH_FOR_A_SWITCH = 16  # Switches hide each other, so few can share a render.


def candidates(path: KeyPath, value: Any, old: ChartNames, new: ChartNames, hints: str) -> list[Repair]:
    """`hints` are the new chart's error message and upgrade notes."""
    hinted = {tuple(name.split(".")) for name in _DOTTED.findall(hints)}
    keys = _keys(path, old, new, hinted)
    if isinstance(value, dict) and isinstance(new.keys.get(path), dict):
        # The chart still has this map, so as a whole it can only have gone one level down.
        keys = {key: example for key, example in keys.items() if key[:-1] == path}

    def likelihood(repair: Repair) -> float:
        key = repair.new or ()
        score = 3 * _likeness(path[-1:], key[-1:]) + 2 * _likeness(path, key)
        if key in new.keys:
            score += 2 if key in old.keys else 4
        score += 2 * (key in hinted) + 2 * (key[: len(path) - 1] == path[:-1])
        if isinstance(value, dict) and isinstance(example := keys[key], dict):
            score += 4 * len(value.keys() & example.keys()) / max(len(value), 1)
        return score - (repair.reshape is not Reshape.AS_IT_IS)

    found = [
        Repair(path, key, reshape)
        for key, example in keys.items()
        for reshape in _reshapes(value, example, in_place=key == path)
        if example is not None or not isinstance(value, dict | list) or _likeness(path, key[-1:])
    ]
    found.sort(key=likelihood, reverse=True)
    most = _MAX_OF_EACH_FOR_A_SWITCH if isinstance(value, bool) else _MAX_OF_EACH
    added = [each for each in found if each.new in new.keys and each.new not in old.keys][:most]
    return added + [each for each in found if each not in added][:most]


def _keys(path: KeyPath, old: ChartNames, new: ChartNames, hinted: set[tuple[str, ...]]) -> dict[KeyPath, Any]:
    """Each with a value of its type, where that is known."""
    keys: dict[KeyPath, Any] = dict.fromkeys([path, *_near(path, old, new, hinted)])
    if any(isinstance(key, int) for key in path):  # A key in a list item stays in that item.
        return keys
    keys |= dict.fromkeys(name for name in sorted(hinted) if len(name) > 1 and name[:-1] in new.keys)
    keys |= _like_a_sibling(path, old, new)
    # A new map that is empty by default may take any key.
    free_maps = (key for key, example in keys_of(new.defaults) if example == {} and key not in old.keys)
    keys |= dict.fromkeys((*key, path[-1]) for key in free_maps)
    return keys | new.keys


def _near(path: KeyPath, old: ChartNames, new: ChartNames, hinted: set[tuple[str, ...]]) -> Iterator[KeyPath]:
    """Beside it and below it, by the names that templates read without saying from where."""
    for chain in sorted(new.chains - old.chains):
        yield (*path[:-1], *chain)
        if len(chain) == 1:
            yield (*path, *chain)
    for name in sorted(hinted):
        if path[-1] in name[:-1]:
            yield (*path[:-1], *name[name.index(str(path[-1])) :])


def _like_a_sibling(path: KeyPath, old: ChartNames, new: ChartNames) -> Iterator[tuple[KeyPath, Any]]:
    """Under a name of our own, such as a port's, the keys are those that the chart's own entries have."""
    at = next((at for at in range(1, len(path) - 1) if path[: at + 1] not in new.keys), None)
    for key, example in new.keys.items():
        if at and len(key) > at + 1 and key[:at] == path[:at] and key not in old.keys:
            yield (*path[: at + 1], *key[at + 1 :]), example


def _reshapes(value: Any, example: Any, *, in_place: bool) -> Iterator[Reshape]:
    """Those that give the type which the chart has for the key. Where it says none, the value moves as it is."""
    if not in_place and (example is None or type_of(example) == type_of(value)):
        if not _is_another_structure(value, example):
            yield Reshape.AS_IT_IS
        return
    for reshape in (each for each in Reshape if each is not Reshape.AS_IT_IS):
        with contextlib.suppress(ValueError):
            reshaped = reshape.of(value)
            if example is None or type_of(reshaped) == type_of(example):
                yield reshape


def _is_another_structure(value: Any, example: Any) -> bool:
    if not isinstance(value, dict) or not example or value.keys() & example.keys():
        return False
    return any(isinstance(child, dict | list) for child in example.values())


def _likeness(one: KeyPath, other: KeyPath) -> float:
    ones, others = ({word.lower().rstrip("s") for word in _WORD.findall(str(each))} for each in (one, other))
    return len(ones & others) / max(len(ones | others), 1)
