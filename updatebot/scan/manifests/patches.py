"""kustomize's strategic-merge patches, JSON patches, replacements and target selectors."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from updatebot import limits
from updatebot.documents.nodes import Map, Node, map_at, maps_at, nest, override, str_at, text_at, texts_at
from updatebot.documents.text import unknown
from updatebot.model import Step
from updatebot.patterns import search
from updatebot.scan.manifests.resource import Resource, resources_in

_REQUIREMENT = re.compile(r"(!?)\s*([\w./-]+)\s*(?:(==?|!=)\s*([\w.-]*)|(?<=\s)(in|notin)\s*\(([^)]*)\))?")
_VERSION_PATHS = {"/spec/chart/spec/version": "HelmRelease", "/spec/source/targetRevision": "Application"}


class Patch(NamedTuple):
    body: Map | list[Node]
    target: Map
    steps: tuple[Step, ...]

    @property
    def only_name(self) -> str | None:
        """The one name that it can match, which saves trying it on every object."""
        name = str_at(self.target, "name") if self.target else str_at(self.body, "metadata", "name")
        return name if not self.target or re.fullmatch(r"[\w-]+", name) else None

    def matches(self, resource: Resource) -> bool:
        if self.target:
            return selects(self.target, resource)
        namespace, name = str_at(self.body, "metadata", "namespace"), str_at(self.body, "metadata", "name")
        return str_at(self.body, "kind") == resource.kind and any(
            name == known_name and (namespace == known_namespace or not namespace or not known_namespace)
            for known_namespace, known_name in (resource.written_id, *resource.former)
        )

    def apply(self, resource: Resource) -> Resource | None:
        """The patched object, or None if the patch deletes it."""
        if isinstance(self.body, list):
            document: Node = resource.document
            for operation in self.body:
                document = _operate(document, operation)
        else:
            # A strategic-merge patch never changes which object this is.
            metadata = {k: v for k, v in map_at(self.body, "metadata").items() if k not in ("name", "namespace")}
            body = {key: value for key, value in self.body.items() if key not in ("apiVersion", "kind")}
            document = _strategic(resource.document, {**body, "metadata": metadata})
        if not isinstance(document, dict):
            return None
        patched = resource._replace(document=document, chain=(*resource.chain, *self.steps))
        renamed = patched.written_id != resource.written_id
        return patched._replace(former=(*resource.former, resource.written_id)) if renamed else patched

    def orphans(self) -> Iterator[Resource]:
        """What it sets, as objects of their own, for when it matches nothing that is in the repository."""
        if isinstance(self.body, dict):
            spec = map_at(self.body, "spec")
            if not spec.keys().isdisjoint(("chart", "ref", "source", "sources")):
                yield from resources_in(self.body)
            return
        for operation in self.body:
            path, value = str_at(operation, "path"), text_at(operation, "value")
            if value and path in _VERSION_PATHS:
                document = {**nest(path.split("/")[1:], value), "metadata": {"name": self.target.get("name")}}
                yield Resource(_VERSION_PATHS[path], document, value)


def selects(target: Map, resource: Resource) -> bool:
    group, _, version = str_at(resource.document, "apiVersion").rpartition("/")
    namespaces, names = zip(resource.written_id, *resource.former, strict=True)
    fields = {"kind": [resource.kind], "group": [group], "version": [version], "name": names, "namespace": namespaces}
    metadata = resource.document.get("metadata")
    return (
        all(_any_matches(str_at(target, key), list(values)) for key, values in fields.items())
        and _labels_match(str_at(target, "labelSelector"), map_at(metadata, "labels"))
        and _labels_match(str_at(target, "annotationSelector"), map_at(metadata, "annotations"))
    )


def _any_matches(pattern: str, values: list[str]) -> bool:
    if not pattern or pattern in values:
        return True
    return not re.fullmatch(r"[\w-]+", pattern) and any(search(f"^(?:{pattern})$", value) for value in values)


def _labels_match(selector: str, labels: Map) -> bool:
    for negated, key, operator, value, membership, listed in _REQUIREMENT.findall(selector):
        allowed = [item.strip() for item in listed.split(",")] if membership else [value]
        present = key in labels and (not (operator or membership) or str_at(labels, key) in allowed)
        if present == bool(negated or operator == "!=" or membership == "notin"):
            return False
    return True


def _strategic(old: Node, patch: Node) -> Node:
    """Custom resources have no merge keys, so a list is replaced whole."""
    if not isinstance(patch, dict):
        return override(old, patch)
    directive = str_at(patch, "$patch")
    if directive == "delete":
        return None
    before = old if isinstance(old, dict) and directive != "replace" else {}
    changes = {key: _strategic(before.get(key), value) for key, value in patch.items() if key != "$patch"}
    return {key: value for key, value in {**before, **changes}.items() if value is not None or key not in changes}


def _operate(document: Node, operation: Node) -> Node:
    def pointer(key: str) -> list[str]:
        return [part.replace("~1", "/").replace("~0", "~") for part in str_at(operation, key).split("/")[1:]]

    action, value = str_at(operation, "op"), operation.get("value") if isinstance(operation, dict) else None
    if action in ("copy", "move"):
        value = _read(document, pointer("from"))
        document = _write(document, pointer("from"), "remove", None) if action == "move" else document
    return document if action == "test" else _write(document, pointer("path"), action, value)


def _position(items: list[Node], key: str) -> int | None:
    """An index, or kustomize's `[name=value]`."""
    if chosen := re.fullmatch(r"\[(\w+)=(.*)\]", key):
        return next((i for i, item in enumerate(items) if str_at(item, chosen[1]) == chosen[2]), None)
    return len(items) if key == "-" else int(key) if re.fullmatch(r"[0-9]{1,6}", key) else None


def _read(node: Node, path: list[str]) -> Node:
    for key in path:
        if isinstance(node, list):
            index = _position(node, key)
            node = node[index] if index is not None and index < len(node) else None
        else:
            node = node.get(key) if isinstance(node, dict) else None
    return node


def _write(node: Node, path: list[str], action: str, value: Node) -> Node:
    if not path or len(path) > limits.NESTING:
        return _remembering(node, value)
    key, rest = path[0], path[1:]
    if isinstance(node, list):
        items, index = list(node), _position(node, key)
        if index is not None and not rest and action not in ("replace", "remove"):
            items.insert(index, value)
        elif index is not None and index < len(items):
            removed = action == "remove" and not rest
            items[index : index + 1] = [] if removed else [_write(items[index], rest, action, value)]
        return items
    entries = node if isinstance(node, dict) else {}
    if action == "remove" and (not rest or key not in entries):
        return {name: child for name, child in entries.items() if name != key}
    return {**entries, key: _write(entries.get(key), rest, action, value)}


def _remembering(old: Node, new: Node) -> Node:
    """`new`, in which each scalar remembers the one that it replaces."""
    if isinstance(old, dict) and isinstance(new, dict):
        return {key: _remembering(old.get(key), value) for key, value in new.items()}
    return override(old, new)


def replaced(replacement: Node, resources: list[Resource], step: Step) -> list[Resource]:
    """Apply one of kustomize's `replacements`."""

    def field_path(text: str) -> list[str]:
        return re.findall(r"\[[^\]]*\]|[^.]+", text)

    wanted = map_at(replacement, "source")
    source = next((resource for resource in resources if wanted and selects(wanted, resource)), None)
    value = _read(source.document, field_path(str_at(wanted, "fieldPath") or "metadata.name")) if source else None
    if value is None:
        return resources
    for target in maps_at(replacement, "targets"):
        cut = "delimiter" in map_at(target, "options") or "delimiter" in map_at(wanted, "options")
        written = unknown("a replacement with a delimiter", text_at(target, "select", "kind")) if cut else value
        paths = [field_path(path.value) for path in texts_at(target, "fieldPaths")]
        updated = []
        for resource in resources:
            if selects(map_at(target, "select"), resource) and not any(
                selects(rejected, resource) for rejected in maps_at(target, "reject")
            ):
                for path in paths:
                    document = map_at(_write(resource.document, path, "replace", written))
                    resource = resource._replace(document=document).through(step)
            updated.append(resource)
        resources = updated
    return resources
