"""The fields in which two renders differ."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Set
from typing import NamedTuple, TypeVar

from updatebot.helm.fields import CONTAINER_LISTS, Field, FieldPath, RenderedId

T = TypeVar("T", bound=Hashable)


class Delta(NamedTuple):
    """Both sets go by the names that objects and containers have in the first render."""

    gone: frozenset[Field] = frozenset()
    added: frozenset[Field] = frozenset()
    added_or_random: frozenset[Field] = frozenset()
    objects_gone: frozenset[RenderedId] = frozenset()
    objects_added: frozenset[RenderedId] = frozenset()

    def __bool__(self) -> bool:
        return bool(self.gone or self.added)

    @property
    def fields(self) -> frozenset[Field]:
        return self.gone | self.added


class PodContainer(NamedTuple):
    owner: RenderedId
    list_path: FieldPath
    step: str


def delta_of(first: Set[Field], second: Set[Field]) -> Delta:
    """Where one object of a kind goes and one comes, it is taken for renamed. So is a pod's container."""
    old_ids, new_ids = {field.owner for field in first}, {field.owner for field in second}
    ids = _renamings(old_ids, new_ids, lambda owner: owner.kind)
    if ids:
        second = {field._replace(owner=ids.get(field.owner, field.owner)) for field in second}
    containers = _renamings(_containers(first), _containers(second), lambda each: (each.owner, each.list_path))
    if containers:
        second = {_in_renamed(field, containers) for field in second}
    new_ids = {field.owner for field in second}
    added = frozenset(second - first)
    return Delta(frozenset(first - second), added, added, frozenset(old_ids - new_ids), frozenset(new_ids - old_ids))


def _renamings(old: Set[T], new: Set[T], group_of: Callable[[T], Hashable]) -> dict[T, T]:
    """The old name by the new."""
    groups: dict[Hashable, tuple[list[T], list[T]]] = defaultdict(lambda: ([], []))
    for each in old - new:
        groups[group_of(each)][0].append(each)
    for each in new - old:
        groups[group_of(each)][1].append(each)
    return {came[0]: went[0] for went, came in groups.values() if len(went) == len(came) == 1}


def container_of(field: Field) -> PodContainer | None:
    for at, step in enumerate(field.path[:-1]):
        if step in CONTAINER_LISTS:
            return PodContainer(field.owner, field.path[: at + 1], field.path[at + 1])
    return None


def _containers(fields: Iterable[Field]) -> set[PodContainer]:
    return {each for field in fields if field.path[-1] == "name" and (each := container_of(field))}


def _in_renamed(field: Field, renamed: dict[PodContainer, PodContainer]) -> Field:
    container = container_of(field)
    if container not in renamed:
        return field
    at = len(container.list_path)
    return field._replace(path=(*container.list_path, renamed[container].step, *field.path[at + 1 :]))
