"""Plain JSON data, such as values and rendered objects, by key paths. Nothing here changes its arguments."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

KeyPath = tuple[str | int, ...]  # Keys and list indexes, such as ("env", 0, "name").


def value_at(data: Any, path: Sequence[str | int]) -> Any:
    """None where there is nothing."""
    for key in path:
        if not _holds(data, key):
            return None
        data = data[key]
    return data


def has_path(data: Any, path: KeyPath) -> bool:
    return _holds(value_at(data, path[:-1]), path[-1])


def _holds(data: Any, key: str | int) -> bool:
    if isinstance(key, int):
        return isinstance(data, list) and key < len(data)
    return isinstance(data, dict) and key in data


def maps_in(data: Any, *path: str) -> list[dict[str, Any]]:
    """The maps in the list at `path`."""
    items = value_at(data, path)
    return [item for item in items if isinstance(item, dict)] if isinstance(items, list) else []


def with_value(data: Any, path: Sequence[str | int], value: Any) -> Any:
    """Maps and lists on the way are made where there are none."""
    if not path:
        return value
    key = path[0]
    child = with_value(value_at(data, [key]), path[1:], value)
    if isinstance(key, str):
        return {**data, key: child} if isinstance(data, dict) else {key: child}
    items = list(data) if isinstance(data, list) else []
    items += [None] * (key + 1 - len(items))
    items[key] = child
    return items


def without(data: Any, paths: Iterable[KeyPath]) -> Any:
    """A map or a list that is emptied goes too."""
    gone = set(paths)
    above = {path[:length] for path in gone for length in range(len(path))}

    def is_kept(path: KeyPath, before: Any, after: Any) -> bool:
        return path not in gone and bool(after or not before)

    def rest(node: Any, at: KeyPath) -> Any:
        if at not in above:
            return node
        children = ((key, child, rest(child, (*at, key))) for key, child in _children(node))
        kept = {key: after for key, before, after in children if is_kept((*at, key), before, after)}
        if isinstance(node, list):
            return list(kept.values())
        return kept if isinstance(node, dict) else node

    return rest(data, ())


def _children(node: Any) -> Iterable[tuple[str | int, Any]]:
    if isinstance(node, dict):
        return node.items()
    return enumerate(node) if isinstance(node, list) else ()


def walk(data: Any, above: KeyPath = ()) -> Iterator[tuple[KeyPath, Any]]:
    """Every node below `data`, parents first."""
    for key, child in _children(data):
        yield (*above, key), child
        yield from walk(child, (*above, key))


def keys_of(data: Any, above: KeyPath = ()) -> Iterator[tuple[KeyPath, Any]]:
    """Like `walk`, through maps only."""
    if isinstance(data, dict):
        for key, child in data.items():
            yield (*above, key), child
            yield from keys_of(child, (*above, key))


def leaves(data: Any, above: KeyPath = ()) -> list[KeyPath]:
    """The paths at and below `above` that have no keys below them. A list is a leaf unless it holds only maps."""
    node = value_at(data, above)
    has_keys = isinstance(node, dict) or (isinstance(node, list) and all(isinstance(item, dict) for item in node))
    if not node or not has_keys:
        return [above] if above else []
    return [leaf for key, _ in _children(node) for leaf in leaves(data, (*above, key))]


def is_within(path: KeyPath, others: Iterable[KeyPath]) -> bool:
    """Whether it is one of the others, or lies below one."""
    return any(path[: len(other)] == other for other in others)


def shared_length(one: Sequence[object], other: Sequence[object]) -> int:
    """How many items two paths, or any two sequences, have in common at their start."""
    pairs = enumerate(zip(one, other, strict=False))
    return next((at for at, (first, second) in pairs if first != second), min(len(one), len(other)))


def dotted(path: KeyPath) -> str:
    return "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in path).removeprefix(".")


def type_of(value: Any) -> str:
    """In the words of a message."""
    names = {bool: "a boolean", int: "a number", float: "a number", str: "a string", list: "a list", dict: "a map"}
    return names.get(type(value), "null")
