"""Container images: in values, workloads, custom resources and kustomize's `images`."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from updatebot.formats.finds import Find, Standing, digest_beside, dormant, with_overridden
from updatebot.formats.holders import KUSTOMIZATION, VALUES_FILE, Entries, Holder
from updatebot.formats.protocol import Format
from updatebot.formats.tags import TAG, as_image
from updatebot.helm.fields import CONTAINER_LISTS
from updatebot.helm.images import IMAGE_KEY, ImageParts, global_registry, images_in_parts, masked, split_image
from updatebot.helm.local_charts import KUSTOMIZATIONS
from updatebot.kubernetes.images import image_by
from updatebot.kubernetes.resource import Cluster
from updatebot.kubernetes.workloads import IMAGE_WORDS
from updatebot.model.hosts import PartialImage
from updatebot.model.pins import Use
from updatebot.model.skips import CannotTell, NotOurs, Skip
from updatebot.support.image_names import parse_reference
from updatebot.text.files import Files, name_of
from updatebot.text.gotemplate.values import as_text
from updatebot.text.nodes import children, node_at, str_at, text_at
from updatebot.text.traced import Text

_OCI = "oci://"
_ARTIFACT_KEYS = ("artifact", "source")  # What is not run, and has tags as an image does.


class Images(Format):
    words = IMAGE_WORDS

    def tag_finds(self, files: Files, clusters: Sequence[Cluster], holders: Sequence[Holder]) -> Iterator[Find]:
        for holder in holders:
            if holder.use.kind.endswith("/FluxInstance"):  # Its artifact is where the pin of Flux is looked up.
                continue
            for find in _finds(holder):
                yield find._replace(use=replace(find.use, kind=_kind(find)))


def _finds(holder: Holder) -> Iterator[Find]:
    for entries in holder.maps:
        in_parts = list(images_in_parts(entries.map, entries.path))
        for parts in in_parts:
            yield from _in_parts(holder, entries, parts)
        is_a_container = any(key in CONTAINER_LISTS for key in entries.path[-2:-1])
        may_lack_a_tag = is_a_container and not in_parts and holder.standing is Standing.DEPLOYED
        for text in _strings(entries):
            yield from _in_string(holder, text, may_lack_a_tag=may_lack_a_tag)
    for text in holder.overridden_images:
        for find in _in_string(holder, text, may_lack_a_tag=False):
            yield find._replace(use=replace(find.use, skip=Skip(NotOurs.OVERRIDDEN_IMAGE)))


def _kind(find: Find) -> str:
    """By the file that has the tag."""
    use = find.use
    file = find.version.where().file if find.version else ""
    if name_of(file) in KUSTOMIZATIONS and use.kind.startswith("kubernetes/"):
        return KUSTOMIZATION
    is_apart = use.kind.endswith("/values") and use.chain and file != use.chain[0].file
    return VALUES_FILE if is_apart else use.kind


def _strings(entries: Entries) -> Iterator[Text]:
    """Those in this map that are meant to be a whole image."""
    own = entries.map
    for key, value in own.items():
        if isinstance(value, Text) and value.value.startswith(_OCI):
            if key in _ARTIFACT_KEYS or IMAGE_KEY.search(key):
                yield value.slice(len(_OCI))
        elif isinstance(value, Text) and IMAGE_KEY.search(key):
            yield value
        elif key == "images":  # Argo CD spells an override as `old=new`.
            texts = (each for each in children(value) if isinstance(each, Text))
            yield from (text.slice(text.value.find("=") + 1) for text in texts)
    others = [
        text_at(own, "image", "reference"),
        text_at(own, "value") if str_at(own, "path").endswith("/image") else None,
        text_at(own, "spec", "package") if str_at(own, "apiVersion").startswith("pkg.crossplane.io/") else None,
    ]
    yield from filter(None, others)
    if "newTag" in own and (name := text_at(own, "name")):
        yield image_by(own, name)


def _in_string(holder: Holder, whole: Text, *, may_lack_a_tag: bool) -> Iterator[Find]:
    for text in (whole, *whole.behind):
        name, tag, digest = split_image(text.strip())
        is_an_image = parse_reference(masked(Text.join([name, ":", tag]) if tag else name)) is not None
        if is_an_image and (tag or digest or may_lack_a_tag):
            use = replace(as_image(holder.use, name), takes_digest=text.span() is not None)
            finds = with_overridden(lambda _, each: holder.find(use, each, name, digest), None, tag)  # noqa: B023
            yield from finds if text is whole else map(dormant, finds)


def _in_parts(holder: Holder, entries: Entries, parts: ImageParts) -> Iterator[Find]:
    is_values = holder.use.kind.endswith("/values") and not entries.is_in_text
    shared = global_registry(holder.node) if is_values else None

    def find(repository: Text | None, tag: Text | None) -> Find:
        assert tag
        name = parts._replace(repository=repository).name(shared)
        use = as_image(holder.use, name) if name else _unnamed(holder.use)
        if holder.has_defaults and is_values and not parts.is_complete and (use.package or not name):
            use = replace(use, partial_image=_partial(entries, parts, shared), skip=None)
        if as_text(tag).value != tag.value:
            use = replace(use, skip=Skip.of(NotOurs.READ_AS_NUMBER, text=as_text(tag).value))
        return holder.find(use, tag, tag, digest_beside(parts.digest, tag, parts.tag))

    return with_overridden(find, parts.repository, parts.tag)


def _unnamed(use: Use) -> Use:
    return replace(use, type="image", version_field=TAG, skip=Skip(CannotTell.UNKNOWN_IMAGE))


def _partial(entries: Entries, parts: ImageParts, shared: Text | None) -> PartialImage:
    keys = (
        key for key in entries.map if key != parts.tag_key and not isinstance(node_at(entries.map, key), dict | list)
    )
    beside = tuple((str(key), str_at(entries.map, key)) for key in keys)
    return PartialImage((*entries.path, parts.tag_key), beside, shared.value if shared else "")
