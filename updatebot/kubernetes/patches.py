"""kustomize's strategic-merge patches, JSON patches, replacements and target selectors."""

from __future__ import annotations

import re
from collections.abc import Iterator
from enum import Enum, auto
from typing import NamedTuple

from updatebot.kubernetes.kinds import Kinds
from updatebot.kubernetes.resource import Resource, resources_in
from updatebot.model.places import Step
from updatebot.support import limits
from updatebot.support.patterns import search
from updatebot.text.keys import key_in
from updatebot.text.nodes import (
    Map,
    Node,
    keys_over,
    map_at,
    maps_at,
    nest,
    node_at,
    override,
    str_at,
    text_at,
    texts_at,
    with_keys_of,
)
from updatebot.text.traced import Text, unknown

_POINTER_PART = re.compile(r"(?<=/)[^/]*")
_FIELD_PATH_PART = re.compile(r"\[[^\]]*\]|[^.]+")
_REQUIREMENT = re.compile(
    r"(?P<negated>!?)\s*(?P<key>[\w./-]+)\s*"
    r"(?:(?P<operator>==?|!=)\s*(?P<value>[\w.-]*)|(?<=\s)(?P<membership>in|notin)\s*\((?P<listed>[^)]*)\))?"
)
_PLAIN_NAME = re.compile(r"[\w-]+")  # As a pattern, it matches only itself.


class _Write(Enum):
    ADD = auto()
    REPLACE = auto()
    REMOVE = auto()


class Patch(NamedTuple):
    body: Map | list[Node]
    target: Map
    steps: tuple[Step, ...]

    @property
    def only_name(self) -> str | None:
        """The one name that it can match, which saves trying it on every object."""
        if not self.target:
            return str_at(self.body, "metadata", "name")
        name = str_at(self.target, "name")
        return name if _PLAIN_NAME.fullmatch(name) else None

    def matches(self, resource: Resource) -> bool:
        if self.target:
            return selects(self.target, resource)
        if str_at(self.body, "kind") != resource.kind.name:
            return False
        name = str_at(self.body, "metadata", "name")
        namespace = str_at(self.body, "metadata", "namespace")
        namespaces = {known.namespace for known in resource.ids if known.name == name}
        return any(namespace == known or not namespace or not known for known in namespaces)

    def apply(self, resource: Resource) -> Resource | None:
        """The patched object, or None if the patch deletes it."""
        if isinstance(self.body, list):
            document: Node = resource.document
            for operation in self.body:
                document = _operate(document, operation)
        else:
            # A strategic-merge patch never changes which object this is.
            metadata = _without(map_at(self.body, "metadata"), "name", "namespace")
            body = _without(self.body, "apiVersion", "kind")
            document = _strategic(resource.document, {**body, "metadata": metadata})
        if not isinstance(document, dict):
            return None
        patched = resource._replace(document=document, chain=(*resource.chain, *self.steps))
        renamed = patched.written_id != resource.written_id
        return patched._replace(former=(*resource.former, resource.written_id)) if renamed else patched

    def orphans(self, kinds: Kinds) -> Iterator[Resource]:
        """What it sets, as objects of their own, for when it matches nothing that is in the repository."""
        if isinstance(self.body, dict):
            spec = map_at(self.body, "spec")
            if not spec.keys().isdisjoint(("chart", "ref", "source", "sources")):
                yield from resources_in(self.body, kinds)
            return
        for operation in self.body:
            path = str_at(operation, "path")
            value = text_at(operation, "value")
            if value and (kind := kinds.with_version_at(path)):
                document = {**nest(path.split("/")[1:], value), "metadata": {"name": self.target.get("name")}}
                yield Resource(kind, document, value)


def _without(entries: Map, *keys: str) -> Map:
    return {key: value for key, value in entries.items() if key not in keys}


def selects(target: Map, resource: Resource) -> bool:
    group, _, version = str_at(resource.document, "apiVersion").rpartition("/")
    ids = resource.ids
    fields = {
        "kind": [resource.kind.name],
        "group": [group],
        "version": [version],
        "name": [known.name for known in ids],
        "namespace": [known.namespace for known in ids],
    }
    metadata = resource.document.get("metadata")
    return (
        all(_any_matches(str_at(target, key), values) for key, values in fields.items())
        and _labels_match(str_at(target, "labelSelector"), map_at(metadata, "labels"))
        and _labels_match(str_at(target, "annotationSelector"), map_at(metadata, "annotations"))
    )


def _any_matches(pattern: str, values: list[str]) -> bool:
    if not pattern or pattern in values:
        return True
    return not _PLAIN_NAME.fullmatch(pattern) and any(search(f"^(?:{pattern})$", value) for value in values)


def _labels_match(selector: str, labels: Map) -> bool:
    return all(_meets(requirement, labels) for requirement in _REQUIREMENT.finditer(selector))


def _meets(requirement: re.Match[str], labels: Map) -> bool:
    key = requirement["key"]
    matches = key in labels
    if requirement["membership"]:
        matches = matches and str_at(labels, key) in [item.strip() for item in requirement["listed"].split(",")]
    elif requirement["operator"]:
        matches = matches and str_at(labels, key) == requirement["value"]
    is_negative = requirement["negated"] or requirement["operator"] == "!=" or requirement["membership"] == "notin"
    return not matches if is_negative else matches


def _strategic(old: Node, patch: Node) -> Node:
    """Custom resources have no merge keys, so a list is replaced whole."""
    if not isinstance(patch, dict):
        return override(old, keys_over(old, patch))
    directive = str_at(patch, "$patch")
    if directive == "delete":
        return None
    before = old if isinstance(old, dict) and directive != "replace" else {}
    changes = {key: _strategic(before.get(key), value) for key, value in patch.items() if key != "$patch"}
    merged = {key: value for key, value in (before | changes).items() if value is not None or key not in changes}
    if directive == "replace":
        return keys_over(old, merged)
    return with_keys_of(before, changes, merged)


def _pointer_keys(pointer: Text | None) -> list[str]:
    if not pointer:
        return []
    return [
        key_in(pointer, part.start(), part.end(), part[0].replace("~1", "/").replace("~0", "~"))
        for part in _POINTER_PART.finditer(pointer.value)
    ]


def _field_path_keys(path: Text) -> list[str]:
    return [key_in(path, part.start(), part.end(), part[0]) for part in _FIELD_PATH_PART.finditer(path.value)]


def _operate(document: Node, operation: Node) -> Node:
    verb = str_at(operation, "op")
    if verb == "test":
        return document
    value = node_at(operation, "value")
    if verb in ("copy", "move"):
        origin = _pointer_keys(text_at(operation, "from"))
        value = _read(document, origin)
        if verb == "move":
            document = _write(document, origin, _Write.REMOVE, None)
    how = {"replace": _Write.REPLACE, "remove": _Write.REMOVE}.get(verb, _Write.ADD)
    return _write(document, _pointer_keys(text_at(operation, "path")), how, value)


def _position(items: list[Node], key: str) -> int | None:
    """An index, or kustomize's `[name=value]`."""
    if chosen := re.fullmatch(r"\[(?P<field>\w+)=(?P<value>.*)\]", key):
        indexes = (index for index, item in enumerate(items) if str_at(item, chosen["field"]) == chosen["value"])
        return next(indexes, None)
    if key == "-":
        return len(items)
    return int(key) if re.fullmatch(r"[0-9]{1,6}", key) else None


def _read(node: Node, path: list[str]) -> Node:
    for key in path:
        if isinstance(node, list):
            index = _position(node, key)
            node = node[index] if index is not None and index < len(node) else None
        else:
            node = node_at(node, key)
    return node


def _write(node: Node, path: list[str], how: _Write, value: Node) -> Node:
    if not path or len(path) > limits.NESTING:
        return keys_over(node, _remembering(node, value))
    key, *rest = path
    if isinstance(node, list):
        return _write_in_list(node, _position(node, key), rest, how, value)
    entries = map_at(node)
    if how is _Write.REMOVE and (not rest or key not in entries):
        return _without(entries, key)
    return with_keys_of(entries, [key], {**entries, key: _write(entries.get(key), rest, how, value)})


def _write_in_list(old: list[Node], index: int | None, rest: list[str], how: _Write, value: Node) -> list[Node]:
    items = list(old)
    if index is None:
        return items
    if how is _Write.ADD and not rest:
        items.insert(index, value)
    elif index < len(items):
        if how is _Write.REMOVE and not rest:
            del items[index]
        else:
            items[index] = _write(items[index], rest, how, value)
    return items


def _remembering(old: Node, new: Node) -> Node:
    """`new`, in which each scalar remembers the one that it replaces."""
    if isinstance(old, dict) and isinstance(new, dict):
        return {key: _remembering(old.get(key), value) for key, value in new.items()}
    return override(old, new)


def replaced(replacement: Node, resources: list[Resource], step: Step) -> list[Resource]:
    """Apply one of kustomize's `replacements`."""
    wanted = map_at(replacement, "source")
    value = _value_to_copy(wanted, resources)
    if value is None:
        return resources
    for target in maps_at(replacement, "targets"):
        written = value
        if "delimiter" in map_at(target, "options") or "delimiter" in map_at(wanted, "options"):
            written = unknown("a replacement with a delimiter", text_at(target, "select", "kind"))
        resources = [_replaced_in(resource, target, written, step) for resource in resources]
    return resources


def _value_to_copy(wanted: Map, resources: list[Resource]) -> Node:
    if not wanted:
        return None
    for resource in resources:
        if selects(wanted, resource):
            return _read(resource.document, _field_path_keys(text_at(wanted, "fieldPath") or Text("metadata.name")))
    return None


def _replaced_in(resource: Resource, target: Map, value: Node, step: Step) -> Resource:
    if not selects(map_at(target, "select"), resource):
        return resource
    if any(selects(rejected, resource) for rejected in maps_at(target, "reject")):
        return resource
    for path in texts_at(target, "fieldPaths"):
        document = map_at(_write(resource.document, _field_path_keys(path), _Write.REPLACE, value))
        resource = resource._replace(document=document).through(step)
    return resource
