"""Read CRDs, and tell from a manifest's text which custom APIs it stands for."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import Any

from updatebot.helm.manifest import Manifest, Objects
from updatebot.kubernetes.served import is_built_in
from updatebot.model.apis import API_VERSION, GroupKind
from updatebot.support.data import maps_in, value_at

CRD_KIND = "CustomResourceDefinition"

_API_VERSION = re.compile(r"""^apiVersion: *["']?([\w./-]+)""", re.M)
_KIND = re.compile(r"""^kind: *["']?(\w+)""", re.M)


def crds_among(objects: Objects) -> list[Any]:
    return [item for owner, item in objects.items() if owner.kind == CRD_KIND]


def crds_in(manifest: Manifest) -> list[Any]:
    """Its other documents are not parsed for this."""
    return crds_among(manifest.holding(CRD_KIND).objects)


def group_kind(crd: Any) -> GroupKind:
    return GroupKind(str(value_at(crd, ["spec", "group"])), str(value_at(crd, ["spec", "names", "kind"])))


def served_schemas(crd: Any) -> dict[str, Any]:
    """By version. One that has no schema has None."""
    shared = value_at(crd, ["spec", "validation", "openAPIV3Schema"])
    versions = maps_in(crd, "spec", "versions") or [{"name": value_at(crd, ["spec", "version"])}]
    return {
        str(each.get("name")): value_at(each, ["schema", "openAPIV3Schema"]) or shared
        for each in versions
        if str(each.get("served")).lower() != "false"
    }


def apis_defined(crd: Any) -> set[str]:
    group, kind = group_kind(crd)
    return _custom(name for version in served_schemas(crd) for name in _spellings(f"{group}/{version}", kind))


def apis_used(document: str) -> set[str]:
    """It is not parsed for this."""
    api_version, kind = _API_VERSION.search(document), _KIND.search(document)
    return _custom(_spellings(api_version[1], kind[1])) if api_version and kind else set()


def _spellings(api_version: str, kind: str) -> tuple[str, str]:
    return api_version, f"{api_version}/{kind}"


def _custom(names: Iterable[str]) -> set[str]:
    return {name for name in names if re.fullmatch(API_VERSION, name) and not is_built_in(name)}
