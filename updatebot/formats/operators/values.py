"""The values of an operator's release, layer by layer as its shape lists them."""

from __future__ import annotations

import re
from dataclasses import dataclass
from functools import partial

from updatebot.formats.objects import add_gaps_of
from updatebot.formats.operators.shapes import Form, Shape
from updatebot.helm import set_syntax
from updatebot.helm.layers import LayeredValues, Layers
from updatebot.kubernetes.resource import Cluster, Resource
from updatebot.text.gotemplate.render import Renderer
from updatebot.text.gotemplate.values import Lenient
from updatebot.text.keys import key_as_text
from updatebot.text.nodes import Map, Node, map_at, map_scalars, maps_at, node_at, text_at
from updatebot.text.traced import Text, unknown

_K3S_PLACEHOLDER = re.compile(r"%\{(\w+)\}%")  # Such as %{KUBERNETES_API}%.


@dataclass(frozen=True, eq=False)
class EntryValues(LayeredValues):
    cluster: Cluster
    resource: Resource
    shape: Shape
    entry: Map

    def stack(self, layers: Layers) -> None:
        own = [(form, path, self.entry) for form, path in self.shape.layers]
        settings = [each for each in own if each[0] is Form.SET_MAP]
        others = [each for each in own if each[0] is not Form.SET_MAP]
        overriding = [(form, path, entry) for entry in self._overriding_entries() for form, path, _ in others]
        for form, path, entry in (*others, *overriding, *settings):
            if node := node_at(entry, *path.split(".")):
                _add(layers, form, path, map_scalars(node, _without_placeholders))
        add_gaps_of(self.resource, layers, "release")

    def _overriding_entries(self) -> list[Map]:
        candidates = (each for each in self.cluster.resources if each.kind is self.shape.overrides)
        name, namespace = self.resource.name, self.resource.namespace
        fitting = (each for each in candidates if each.name == name and each.namespace == namespace)
        return [map_at(each.as_applied(*self.shape.entries.split("."))) for each in fitting]


def _without_placeholders(text: Text) -> Text:
    if "%{" not in text.value:
        return text
    return text.sub(_K3S_PLACEHOLDER, lambda found: unknown(f"the placeholder {found[1]}", text))


def _add(layers: Layers, form: Form, path: str, node: Node) -> None:
    match form:
        case Form.YAML if isinstance(node, Text):
            layers.add_text(path, node)
        case Form.YAML_TEMPLATE if isinstance(node, Text):
            layers.add_yaml(path, partial(Renderer().render, node, Lenient()))
        case Form.SET_MAP:
            for name, value in sorted(map_at(node).items()):
                _set_from_map(layers, key_as_text(name), value if isinstance(value, Text) else Text(""))
        case Form.SET_LIST:
            for entry in maps_at(node):
                if value := text_at(entry, "value"):
                    layers.set_flag(text_at(entry, "name"), value)
                else:
                    layers.gap("a value from a ConfigMap or a Secret", entry, target=text_at(entry, "name"))
        case Form.ELSEWHERE:
            layers.gap(f"the release's {path}", node)
        case _:
            layers.add(node, path)


def _set_from_map(layers: Layers, name: Text, value: Text) -> None:
    typed = value.plain or value.value.lower() in ("true", "false", "null")
    if set_syntax.is_list(value):  # Its commas are escaped, so it has one item.
        layers.set(name, [set_syntax.scalar(value.slice(1, len(value.value) - 1), typed=False)])
    else:
        layers.set(name, set_syntax.scalar(value, typed=typed))
