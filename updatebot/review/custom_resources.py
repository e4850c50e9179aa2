"""Hold rendered custom resources to their CRDs."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from updatebot.helm.crd_schemas import CrdSchemas
from updatebot.helm.fields import RenderedId, quiet
from updatebot.helm.manifest import Manifest
from updatebot.kubernetes.crds import group_kind, served_schemas
from updatebot.model.apis import GroupKind
from updatebot.review.schemas import Violation, validate
from updatebot.support.data import value_at, without

_KEPT = (
    *("type", "enum", "pattern", "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"),
    *("minLength", "maxLength", "minItems", "maxItems", "minProperties", "maxProperties"),
)
_DRAFT_4 = "http://json-schema.org/draft-04/schema#"  # That on which OpenAPI 3.0 builds.
_UNSERVED = Violation(("apiVersion",), "enum", "the CRD does not serve this version")


class Installed(NamedTuple):
    """A manifest, and the CRDs that the cluster has once it is applied."""

    manifest: Manifest
    crds: Mapping[GroupKind, Any]


class Misfit(NamedTuple):
    owner: RenderedId
    violation: Violation
    certain: bool


class ResourceReport(NamedTuple):
    refused: tuple[Misfit, ...] = ()
    fault: str = ""
    transient: bool = False


class _Resource(NamedTuple):
    item: Any
    schema: Any  # Perhaps folded.
    is_served: bool


def by_kind(crds: Iterable[Any]) -> dict[GroupKind, Any]:
    return {group_kind(crd): crd for crd in crds}


def check_resources(before: Installed, after: Installed, schemas: CrdSchemas) -> ResourceReport:
    """Only where the resource or its schema changes. What was refused before too must be our misreading."""
    old, new = _resources(before), _resources(after)
    changed = [owner for owner, each in new.items() if each != old.get(owner)]
    refused = [(owner, _UNSERVED) for owner in changed if not new[owner].is_served and _was_served(old.get(owner))]
    changed = [owner for owner in changed if new[owner].schema]
    results = validate([_case(new[owner], schemas) for owner in changed], {})
    found = [(owner, each) for owner, result in zip(changed, results, strict=True) for each in result.violations]
    doubted = list(dict.fromkeys(owner for owner, _ in found if owner in old and old[owner].schema))
    earlier = dict(zip(doubted, validate([_case(old[owner], schemas) for owner in doubted], {}), strict=True))
    refused += [(owner, each) for owner, each in found if owner not in earlier or each not in earlier[owner].violations]
    judged = tuple(Misfit(owner, each, _is_certain(each, new[owner])) for owner, each in refused)
    faulty = next((result for result in results if result.fault), None)
    return ResourceReport(judged, faulty.fault, faulty.transient) if faulty else ResourceReport(judged)


def _is_certain(violation: Violation, resource: _Resource) -> bool:
    """Server-side apply refuses a null or an unknown field, and an older helm has it dropped."""
    return violation.keyword != "additionalProperties" and value_at(resource.item, violation.path) is not None


def _was_served(resource: _Resource | None) -> bool:
    return resource is None or resource.is_served


def _resources(installed: Installed) -> dict[RenderedId, _Resource]:
    kinds = "|".join(sorted({kind for _, kind in installed.crds if kind.isalnum()}))
    objects = installed.manifest.holding(rf"""kind"?: *["']?({kinds})\b""").objects if kinds else {}
    found = {}
    for owner, item in objects.items():
        group, _, version = str(item.get("apiVersion")).partition("/")
        if crd := installed.crds.get(GroupKind(group, owner.kind)):
            served = served_schemas(crd)
            found[owner] = _Resource(quiet(item), served.get(version), is_served=version in served)
    return found


def _case(resource: _Resource, schemas: CrdSchemas) -> tuple[str, str, Any]:
    schema = _as_json_schema(schemas.unfolded(resource.schema))
    schema["properties"] = {**schema.get("properties", {}), "apiVersion": {}, "kind": {}, "metadata": {}}
    return "crd.json", json.dumps({"$schema": _DRAFT_4, **schema}), resource.item


def _as_json_schema(schema: Any) -> dict[str, Any]:
    """The server knows only the listed fields, and fills in defaults before it looks for what is required."""
    if not isinstance(schema, dict):
        return {}
    result = {key: schema[key] for key in _KEPT if key in schema}
    if "items" in schema:
        result["items"] = _as_json_schema(schema["items"])
    if schema.get("x-kubernetes-int-or-string"):
        result["type"] = ["integer", "string"]
    if (schema.get("nullable") or "default" in schema) and "type" in result:
        return {"anyOf": [{"type": "null"}, _as_json_schema(without(schema, [("nullable",), ("default",)]))]}
    if "additionalProperties" in schema:
        result["additionalProperties"] = _as_json_schema(schema["additionalProperties"])
    properties = schema.get("properties")
    if isinstance(properties, dict):
        result["properties"] = {key: _as_json_schema(child) for key, child in properties.items()}
        defaulted = {key for key, child in properties.items() if isinstance(child, dict) and "default" in child}
        if required := [key for key in schema.get("required") or () if key not in defaulted]:
            result["required"] = required
        if not schema.get("x-kubernetes-preserve-unknown-fields") and not schema.get("x-kubernetes-embedded-resource"):
            result.setdefault("additionalProperties", False)
    return result
