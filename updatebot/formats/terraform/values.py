"""The values of a `helm_release`: `values` in order, then `set`, `set_list` and `set_sensitive`."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from updatebot.formats.terraform.modules import Declaration
from updatebot.helm.layers import LayeredValues, Layers
from updatebot.text.gotemplate.strings import join
from updatebot.text.gotemplate.values import Value, as_string, as_text, is_wholly_unknown
from updatebot.text.hcl.evaluation import Evaluator, items_of
from updatebot.text.hcl.syntax import Block
from updatebot.text.nodes import Map, Node, str_at, text_at
from updatebot.text.traced import Text, unknown

_SETTINGS = ("set", "set_list", "set_sensitive", "set_wo")
_SECRET_SETTINGS = ("set_sensitive", "set_wo")

NOT_EVALUATED: Map = {"values": unknown("a root module whose values take too many steps or too much text to evaluate")}


def arguments_of(release: Declaration, evaluate: Evaluator) -> Map:
    """Version 2 of the provider takes blocks where version 3 takes lists. Here both are lists."""
    arguments: Map = {"values": evaluate(release.attributes.get("values"))}
    for name in (*_SETTINGS, "postrender"):
        entries = [entry for block in release.nested(name) for entry in _entries(block, evaluate)]
        arguments[name] = entries or evaluate(release.attributes.get(name))
    return arguments


def _entries(block: Block, evaluate: Evaluator) -> Iterator[Value]:
    if block.type != "dynamic":
        yield {name: evaluate(value) for name, value in block.attributes.items()}
        return
    collection = evaluate(block.attributes.get("for_each"))
    if not isinstance(collection, dict | list):
        yield collection
        return
    iterator = getattr(block.attributes.get("iterator"), "name", Text(block.labels[0]))
    for key, value in items_of(collection):
        for content in block.blocks:
            yield from _entries(content, evaluate.with_names({iterator.value: {"key": key, "value": value}}))


@dataclass(frozen=True, eq=False)
class TerraformValues(LayeredValues):
    arguments: Map
    place: Text
    is_called_from_elsewhere: bool

    def stack(self, layers: Layers) -> None:
        for text in _items(self.arguments["values"]):
            if isinstance(text, Text) and is_wholly_unknown(text):
                layers.gap(f"values from {text.unknown}", self.place)
            elif isinstance(text, Text):
                layers.add_text("values", text)
        for name in _SETTINGS:
            for entry in _items(self.arguments.get(name)):
                self._set(layers, name, entry)
        if self.arguments.get("postrender"):
            layers.gap("the release's postrender", self.place)
        if self.is_called_from_elsewhere:
            layers.gap("whatever the caller of this module sets", self.place)

    def _set(self, layers: Layers, setting: str, entry: Node) -> None:
        name = text_at(entry, "name")
        if not isinstance(entry, dict) or not name or name.unknown:
            cause = (name or text_at(entry) or Text("")).unknown or "an entry without a name"
            layers.gap(f"{setting} from {cause}", self.place)
            return
        value = entry.get("value")
        if setting in _SECRET_SETTINGS:
            layers.set(name, unknown("a secret", name))
        elif isinstance(value, list):
            layers.set_flag(name, Text.join(["{", join(",", value), "}"]))
        elif str_at(entry, "type") == "literal":
            layers.gap(f"the literal setting {name.value}", name, target=name)
        else:
            layers.set_flag(name, _placed(value, name), typed=str_at(entry, "type") != "string")


def _items(value: Node) -> list[Node]:
    return [item for item in (value if isinstance(value, list) else [value]) if item is not None]


def _placed(value: Node, name: Text) -> Text:
    text = as_string(value)
    return unknown(text.unknown, name) if text.unknown and not text.runs else as_text(text)
