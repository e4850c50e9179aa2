"""A repair: a key of ours moved, nested, retyped or dropped, so that the new chart makes the same of it."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from enum import Enum
from typing import Any, NamedTuple

from updatebot.model.changes import Comparison
from updatebot.model.proposals import Edit
from updatebot.model.values import Values
from updatebot.support.data import KeyPath, has_path, is_within, value_at, with_value, without


class Reshape(Enum):
    """Another form for the same information. The values are hashed into commits."""

    AS_IT_IS = "as it is"
    TO_STRING = "to string"  # 8080 as "8080"
    FROM_STRING = "from string"  # "true" as true
    INTO_LIST = "into list"  # x as [x]
    OUT_OF_LIST = "out of list"  # [x] as x
    KEYED_BY_NAME = "keyed by name"  # [{name: a, port: 1}] as {a: {port: 1}}
    NAMED_ITEMS = "named items"  # The other way round.
    PAIRS_TO_MAP = "pairs to map"  # [{name: a, value: x}] as {a: x}
    MAP_TO_PAIRS = "map to pairs"  # The other way round.

    def of(self, value: Any) -> Any:
        """Raises `ValueError` if the value does not have the form that it starts from."""
        match self, value:
            case Reshape.AS_IT_IS, _:
                return value
            case Reshape.TO_STRING, bool() | int() | float():
                return json.dumps(value)
            case Reshape.FROM_STRING, str() if value in ("true", "false") or _is_integer(value):
                return json.loads(value)
            case Reshape.INTO_LIST, _ if value and not isinstance(value, list):
                return [value]
            case Reshape.OUT_OF_LIST, [only]:
                return only
            case Reshape.KEYED_BY_NAME, list() if _has_unique_names(value):
                return {str(item["name"]): without(item, [("name",)]) for item in value}
            case Reshape.PAIRS_TO_MAP, list() if _has_unique_names(value) and all(map(_is_pair, value)):
                return {str(item["name"]): item["value"] for item in value}
            case Reshape.NAMED_ITEMS, dict() if value and all(map(_can_take_a_name, value.values())):
                return [{"name": name, **item} for name, item in value.items()]
            case Reshape.MAP_TO_PAIRS, dict() if value:
                return [{"name": name, "value": item} for name, item in value.items()]
        raise ValueError(f"{self.name} does not fit this value")


def _is_integer(text: str) -> bool:
    return text.isascii() and text.isdigit() and len(text) < 10 and text == str(int(text))


def _has_unique_names(items: Sequence[Any]) -> bool:
    names = [value_at(item, ["name"]) for item in items]
    return bool(names) and all(isinstance(name, str) for name in names) and len(set(names)) == len(names)


def _is_pair(item: Mapping[str, Any]) -> bool:
    return item.keys() == {"name", "value"}


def _can_take_a_name(item: Any) -> bool:
    return isinstance(item, dict) and "name" not in item


class Repair(NamedTuple):
    old: KeyPath
    new: KeyPath | None  # None drops it.
    reshape: Reshape = Reshape.AS_IT_IS

    def applied_to(self, values: Any) -> Any:
        """Raises `ValueError` if that would overwrite another of the values."""
        if not has_path(values, self.old):
            return values
        # A list item that is emptied must keep its place, if the key is to move within it.
        item = max((at + 1 for at, key in enumerate(self.old) if isinstance(key, int)), default=0)
        rest = with_value(values, self.old[:item], without(value_at(values, self.old[:item]), [self.old[item:]]))
        if self.new is None:
            return rest
        return placed(rest, self.new, self.reshape.of(value_at(values, self.old)))


def placed(values: Any, path: KeyPath, value: Any) -> Any:
    """A map joins one that is there. Raises `ValueError` if anything else is in the way."""
    above = (path[:length] for length in range(1, len(path)) if isinstance(path[length], str))
    if any(has_path(values, each) and not isinstance(value_at(values, each), dict) for each in above):
        raise ValueError("a value stands where a map is needed")
    if not has_path(values, path):
        return with_value(values, path, value)
    if not isinstance(value, dict) or not isinstance(value_at(values, path), dict):
        raise ValueError("the key is set already")
    for key, child in value.items():
        values = placed(values, (*path, key), child)
    return values


def repaired(values: Any, repairs: Iterable[Repair]) -> Any:
    for repair in repairs:
        values = repair.applied_to(values)
    return values


def repaired_values(values: Values, repairs: Sequence[Repair]) -> Values:
    """What is unknown of a value moves with it. Raises `ValueError` like `Repair.applied_to`."""
    doubts = values.doubts
    for old, new, _ in repairs:
        kept = (doubt for doubt in doubts if new is not None or not is_within(doubt.path, [old]))
        doubts = tuple(each._replace(path=_moved(each.path, old, new or ())) for each in kept)
    return replace(values, data=repaired(values.data, repairs), doubts=doubts)


def _moved(path: KeyPath, old: KeyPath, new: KeyPath) -> KeyPath:
    return (*new, *path[len(old) :]) if is_within(path, [old]) else path


class Prescription(NamedTuple):
    """The repairs that renders have proven for one comparison, in the order in which they are made."""

    comparison: Comparison
    repairs: tuple[Repair, ...]


class RepairPatch(NamedTuple):
    """The repairs of the releases that share their files."""

    prescriptions: tuple[Prescription, ...]
    diff: str  # Empty if they cannot be written at all.
    obstacle: str = ""  # Why it may not be applied.
    applied: bool = False


class Repairs(NamedTuple):
    """All that is shown for one change, and the edit of what is applied."""

    patches: tuple[RepairPatch, ...] = ()
    edit: Edit = Edit({})

    @property
    def applied(self) -> list[Prescription]:
        return [each for patch in self.patches if patch.applied for each in patch.prescriptions]
