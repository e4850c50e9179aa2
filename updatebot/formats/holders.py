"""The pieces of YAML in which an image or a URL may stand: values, objects, and at last any file."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from updatebot.formats.finds import Find, Standing, dormant, use_for
from updatebot.formats.objects import use_in
from updatebot.formats.undeployed import is_ci_or_compose, is_out_of_scope
from updatebot.helm.local_charts import KUSTOMIZATIONS, chart_of_template
from updatebot.helm.local_releases import environment_of_values_file
from updatebot.kubernetes.environments import stage_of
from updatebot.kubernetes.kinds import KUSTOMIZATION_ENTRY, Kinds
from updatebot.kubernetes.resource import Cluster, Resource
from updatebot.kubernetes.variables import substitute
from updatebot.kubernetes.workloads import NEVER_READ
from updatebot.model.hosts import Host
from updatebot.model.installations import Installation
from updatebot.model.packages import ChartRef
from updatebot.model.pins import Use
from updatebot.model.places import Step
from updatebot.model.values import NO_VALUES
from updatebot.support.data import KeyPath
from updatebot.support.errors import Unreadable
from updatebot.text.files import Files, folder_of, is_yaml, name_of
from updatebot.text.gotemplate.render import Renderer
from updatebot.text.gotemplate.values import Lenient
from updatebot.text.nodes import Map, Node, map_scalars, str_at
from updatebot.text.traced import Text, readable
from updatebot.text.yaml import parse_rendered

VALUES_FILE = "helm/values"
KUSTOMIZATION = "kustomize/images"

_MAY_HAVE_A_TAG = re.compile(
    r"""(?:mage\w{0,40}|MAGE\w{0,40}|[tT]ag)["']?[ \t]*:|/image\b|oci://|/releases/|/raw[./]|[?&](?:ref|version)="""
)
_IS_A_MAP = re.compile(r"""^[ \t-]*+["']?[\w./-]++["']?:(?:\s|$)|\A\s*\{""", re.M)
# What stands under these describes an object, or is a rule about others.
_DEPLOYS_NOTHING = re.compile(r"status|description|examples?|openAPIV3Schema|\w*[lL]abels|annotations|validate|asserts")
_MAX_DEPTH = 3  # Of text within text.


class Entries(NamedTuple):
    path: KeyPath
    map: Map
    is_in_text: bool


@dataclass(frozen=True)
class Holder:
    """`use` has all but the package."""

    node: Node
    use: Use
    standing: Standing = Standing.DEPLOYED
    has_defaults: bool = False  # They are the values of a published chart.
    overridden_images: tuple[Text, ...] = ()

    @cached_property
    def maps(self) -> list[Entries]:
        """At any depth, also in text that holds YAML."""
        return list(_maps_in(self.node, (), 0))

    def find(self, use: Use, version: Text | None, anchor: Text, digest: Text | None = None) -> Find:
        return Find(use, version, anchor, digest, standing=self.standing)


def _maps_in(node: Node, path: KeyPath, depth: int) -> Iterator[Entries]:
    if isinstance(node, dict) and str_at(node, "kind") not in NEVER_READ:
        yield Entries(path, node, is_in_text=depth > 0)
        for key, child in node.items():
            if (not isinstance(child, Text) or "\n" in child.value) and not _DEPLOYS_NOTHING.fullmatch(key):
                yield from _maps_in(child, (*path, str(key)), depth)
    elif isinstance(node, list):
        for index, item in enumerate(node):
            yield from _maps_in(item, (*path, index), depth)
    elif isinstance(node, Text) and depth < _MAX_DEPTH and "\n" in node.value and _may_hold_yaml(node.value):
        with contextlib.suppress(Unreadable):  # Any text may mention an image.
            for document in _leniently(node):
                if not isinstance(document, Text) and not is_ci_or_compose(document):
                    yield from _maps_in(document, path, depth + 1)


def _may_hold_yaml(text: str) -> bool:
    return bool(_MAY_HAVE_A_TAG.search(text) and _IS_A_MAP.search(text))


def _leniently(text: Text) -> list[Node]:
    return parse_rendered(Renderer().render(text, Lenient()) if "{{" in text.value else text)


def object_holders(
    clusters: Sequence[Cluster], kinds: Kinds, host_of: Callable[[Cluster], Host | None]
) -> Iterator[Holder]:
    for cluster in clusters:
        host = host_of(cluster)
        for resource in cluster.resources:
            if resource.kind is KUSTOMIZATION_ENTRY or (resource.is_transformed and "sops" not in resource.document):
                standing = Standing.AS_WRITTEN if kinds.is_known(resource.kind) else Standing.DEPLOYED
                use = replace(_object_use(cluster, resource), host=host)
                # A `${VAR}` would make no sense in an image, so something must fill it in.
                yield Holder(
                    resource.filled(resource.document), use, standing, overridden_images=resource.overridden_images
                )


def _object_use(cluster: Cluster, resource: Resource) -> Use:
    """What an overlay adds of its own, a remote base included, is in the environment that its folder names."""
    folder = folder_of(resource.file)
    name = readable(resource.name) or name_of(folder)
    is_placed = cluster.name or cluster.rendered_from or resource.environment or resource.overlays
    installation = _installation(name, "" if is_placed else stage_of(folder))
    kind = KUSTOMIZATION if resource.kind is KUSTOMIZATION_ENTRY else f"kubernetes/{resource.kind.name}"
    use = use_in(cluster, resource, kind, ChartRef(name), replace(installation, namespace=readable(resource.namespace)))
    return dormant(Find(use, None, resource.origin)).use if cluster.dormant else use


def _installation(name: str, environment: str) -> Installation:
    return Installation(name, NO_VALUES, environment=environment, aliases=(environment,) if environment else ())


def loose_holders(files: Files) -> Iterator[Holder]:
    """The documents of each YAML file as they are written."""
    for path in sorted(files.tree.files):
        if not (is_yaml(path) or name_of(path) in KUSTOMIZATIONS) or path.endswith(".lock"):
            continue
        if is_out_of_scope(files, path) or chart_of_template(files, path) is not None:
            continue
        with files.reporting():
            for document in _documents(files, path):
                is_other = is_ci_or_compose(document) and "values" not in name_of(path)
                if (
                    isinstance(document, dict | list)
                    and not is_other
                    and not (isinstance(document, dict) and "sops" in document)
                ):
                    yield Holder(document, _loose_use(path, document), Standing.LOOSE)


def _documents(files: Files, path: str) -> list[Node]:
    content = files.file(path).content
    if not _MAY_HAVE_A_TAG.search(content):
        return []
    try:
        documents = files.documents(path)
    except Unreadable:
        if "{{" not in content and "{%" not in content:
            raise
        documents = []
        with contextlib.suppress(Unreadable):  # Someone's template: its literal pins still count.
            documents = files.remembered("lenient", path, lambda: _leniently(files.text(path)))
    if "${" not in content:
        return documents
    return [map_scalars(each, lambda text: substitute(text, lambda name, depth: None)) for each in documents]


def _loose_use(path: str, document: Node) -> Use:
    name = readable(str_at(document, "metadata", "name")) or name_of(folder_of(path))
    is_an_object = str_at(document, "apiVersion") and str_at(document, "kind")
    kind = f"kubernetes/{str_at(document, 'kind')}" if is_an_object else VALUES_FILE
    installation = _installation(name, environment_of_values_file(path) or stage_of(folder_of(path)))
    kind = KUSTOMIZATION if name_of(path) in KUSTOMIZATIONS else kind
    return use_for(kind, ChartRef(name), installation, [Step(path, 1, "a file that no release here reads")])
