"""The CRDs of two charts, and what differs between two forms of one."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from updatebot.helm.crd_schemas import CrdSchemas
from updatebot.kubernetes.crds import crds_in, served_schemas
from updatebot.review.evidence import ChartOutput
from updatebot.support.data import value_at
from updatebot.support.errors import Unreadable


class ChartCrds(NamedTuple):
    """By name."""

    templated: Mapping[str, Any]
    packaged: Mapping[str, Any]

    @property
    def all(self) -> dict[str, Any]:
        return {**self.packaged, **self.templated}


class CrdChange(NamedTuple):
    versions_added: list[str]
    versions_removed: list[str]
    fields_added: list[str]
    fields_removed: list[str]


def crds_of(output: ChartOutput) -> ChartCrds:
    return ChartCrds(_by_name(crds_in(output.manifest)), _by_name(output.packaged_crds))


def _by_name(crds: Iterable[Any]) -> dict[str, Any]:
    return {str(value_at(each, ["metadata", "name"])): each for each in crds}


def has_changed(old: Any, new: Any, schemas: CrdSchemas) -> bool:
    """A schema is parsed only if its text differs."""
    was, now = old.get("spec"), new.get("spec")
    try:
        return bool(was != now and _unfolded(was, schemas) != _unfolded(now, schemas))
    except Unreadable:
        return True


def _unfolded(node: Any, schemas: CrdSchemas) -> Any:
    if isinstance(node, dict):
        return {
            key: schemas.unfolded(each) if key == "openAPIV3Schema" else _unfolded(each, schemas)
            for key, each in node.items()
        }
    return [_unfolded(item, schemas) for item in node] if isinstance(node, list) else node


def change_of_crd(old: Any, new: Any, schemas: CrdSchemas) -> CrdChange:
    """Fields are compared in the versions that both serve."""
    was, now = served_schemas(old), served_schemas(new)
    added: set[str] = set()
    removed: set[str] = set()
    for version in was.keys() & now.keys():
        before, after = (schemas.field_names(each[version]) for each in (was, now))
        added |= after - before
        removed |= before - after
    return CrdChange(
        sorted(now.keys() - was.keys()), sorted(was.keys() - now.keys()), _topmost(added), _topmost(removed)
    )


def _topmost(fields: set[str]) -> list[str]:
    return sorted(name for name in fields if name.rpartition(".")[0] not in fields)
