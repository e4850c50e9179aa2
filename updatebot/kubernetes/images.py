"""kustomize's `images`, and what a kustomization names that is in no file of ours."""

from __future__ import annotations

import re
from collections.abc import Iterator

from updatebot.helm.images import split_image
from updatebot.kubernetes.kinds import KUSTOMIZATION_ENTRY
from updatebot.kubernetes.resource import Resource
from updatebot.text.nodes import Map, Node, maps_at, str_at, text_at, texts_at
from updatebot.text.traced import Text

REFERRING_KEYS = ("resources", "bases", "components")
_CONTAINER_LISTS = ("containers", "initContainers")
_TAG_AND_DIGEST = r"(:[\w.{}-]*)?(@sha256:[\w.{}-]*)?"
_REMOTE = re.compile(r"[?&](ref|version)=|://")


def remote_entries(document: Map) -> Iterator[Resource]:
    for key in REFERRING_KEYS:
        for entry in texts_at(document, key):
            if _REMOTE.search(entry.value):
                yield Resource(KUSTOMIZATION_ENTRY, {key: [entry]}, entry)


def with_images(document: Map, resources: list[Resource]) -> list[Resource]:
    """An entry that matches nothing is for a remote base or a chart, and travels on as an object of its own."""
    for entry in maps_at(document, "images"):
        if name := text_at(entry, "name"):
            transformed = [_transformed(each, name.value, entry) for each in resources]
            if all(new is old for new, old in zip(transformed, resources, strict=True)):
                containers: Node = [{"image": image_by(entry, name)}]
                transformed += [Resource(KUSTOMIZATION_ENTRY, {"containers": containers}, name)] if _pins(entry) else []
            resources = transformed
    return resources


def _pins(entry: Map) -> bool:
    return bool(text_at(entry, "newTag") or text_at(entry, "digest"))


def image_by(entry: Map, image: Text) -> Text:
    """What an entry makes of an image. A new tag drops the old digest, and a new digest the old tag."""
    name, tag, digest = split_image(image)
    if _pins(entry):
        tag, digest = text_at(entry, "newTag"), text_at(entry, "digest")
    return Text.join(
        [text_at(entry, "newName") or name, *((":", tag) if tag else ()), *(("@", digest) if digest else ())]
    )


def _transformed(resource: Resource, name: str, entry: Map) -> Resource:
    """The same object if it has no such image."""
    pattern = re.compile(re.escape(name) + _TAG_AND_DIGEST, re.A)
    replaced: list[Text] = []

    def visit(node: Node, key: str = "") -> Node:
        if isinstance(node, list):
            return [visit(item, key) for item in node]
        if not isinstance(node, dict):
            return node
        image = text_at(node, "image")
        if key in _CONTAINER_LISTS and image and pattern.fullmatch(image.value):
            replaced.append(image)
            return {**node, "image": image_by(entry, image)}
        return {each: visit(child, each) for each, child in node.items()}

    if resource.is_embedded or str_at(resource.document, "kind") == "ConfigMap":
        return resource
    document = visit(resource.document)
    if not replaced or not isinstance(document, dict):
        return resource
    overridden = replaced if _pins(entry) else ()
    return resource._replace(document=document, overridden_images=(*resource.overridden_images, *overridden))
