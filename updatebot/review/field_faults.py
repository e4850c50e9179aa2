"""Rendered fields that have become of the wrong type."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

from updatebot.helm.fields import ITEM, FieldPath, RenderedId, nodes_of, shown_path
from updatebot.helm.manifest import Objects
from updatebot.kubernetes.crds import CRD_KIND
from updatebot.kubernetes.served import is_built_in
from updatebot.model.findings import Finding, FindingCode, Severity
from updatebot.review.rendering.randomness import RANDOM
from updatebot.support.data import type_of

_STRING_MAPS = ("labels", "annotations", "matchLabels", "nodeSelector")
_QUANTITY_MAPS = ("requests", "limits", "hard", "default", "defaultRequest", "max", "min", "capacity", "overhead")
_NUMBER_OR_STRING = re.compile(r"(?i)\w*port|max(Unavailable|Surge)|minAvailable|divisor|sizeLimit|\w*value")


class FieldFault(NamedTuple):
    finding: Finding
    owner: RenderedId
    path: FieldPath
    text: str
    only_if_ours: bool = False  # It is a fault only if it is made from a value of ours.


def type_faults(before: Objects, after: Objects) -> list[FieldFault]:
    """What was wrong before too is not the upgrade's doing, or is our misreading."""
    objects = ((owner, item) for owner, item in after.items() if owner.kind != CRD_KIND)
    return [fault for owner, item in objects for fault in _type_faults(owner, before.get(owner, {}), item)]


def _by_place(item: Any) -> dict[FieldPath, list[Any]]:
    """A place in a list without names may have many."""
    found = defaultdict(list)
    for path, node in nodes_of(item):
        if node not in (None, {}, [], RANDOM):
            found[path].append(node)
    return found


def _type_faults(owner: RenderedId, before: Any, after: Any) -> Iterator[FieldFault]:
    is_native = is_built_in(str(after.get("apiVersion")))
    was = _by_place(before) if before.get("apiVersion") in (None, after.get("apiVersion")) else {}
    for path, nodes in _by_place(after).items():
        old_types = {type_of(node) for node in was.get(path, ())}
        of_a_new_type = [node for node in nodes if type_of(node) not in old_types]
        if not of_a_new_type or not path:
            continue
        odd = next((node for node in of_a_new_type if not isinstance(node, str)), of_a_new_type[0])
        name, place, now = str(owner), shown_path(path), type_of(odd)
        if _takes_only_strings(owner, path, is_native=is_native):
            if not isinstance(odd, str):
                finding = Finding.of(FindingCode.FIELD_NOT_A_STRING, "breaks", path=place, name=name, new=now)
                yield FieldFault(finding, owner, path, str(odd))
        elif len(old_types) == 1 and not _takes_both(owner, path, {*old_types, now}):
            severity: Severity = "breaks" if is_native else "look"
            finding = Finding.of(
                FindingCode.FIELD_RETYPED, severity, path=place, name=name, old=min(old_types), new=now
            )
            yield FieldFault(finding, owner, path, str(odd))


def _takes_only_strings(owner: RenderedId, path: FieldPath, *, is_native: bool) -> bool:
    if not is_native:
        return len(path) == 3 and path[0] == "metadata" and path[1] in _STRING_MAPS
    if owner.kind in ("ConfigMap", "Secret") and len(path) == 2 and path[0] in ("data", "stringData"):
        return True
    is_argument = path[-2:] in (("args", ITEM), ("command", ITEM))
    is_variable = len(path) > 3 and path[-3] == "env" and path[-1] == "value"
    return is_argument or is_variable or (len(path) > 1 and path[-2] in _STRING_MAPS)


def _takes_both(owner: RenderedId, path: FieldPath, types: set[str]) -> bool:
    is_a_number_only = path[-1] in ("containerPort", "hostPort", "nodePort") or (owner.kind, path[-1]) == (
        "Service",
        "port",
    )
    is_either = _NUMBER_OR_STRING.fullmatch(path[-1]) or not set(path[-2:-1]).isdisjoint(_QUANTITY_MAPS)
    return types == {"a number", "a string"} and bool(is_either) and not is_a_number_only
