"""A list of environments that is rendered once for all of them, where it does no more with the name than print it."""

from __future__ import annotations

import contextlib

from updatebot.support.errors import Unreadable
from updatebot.text.fillings import replace_in
from updatebot.text.gotemplate.render import Renderer
from updatebot.text.gotemplate.values import Lenient
from updatebot.text.nodes import Map, Node, map_at, map_scalars, maps_at
from updatebot.text.traced import Text, unknown
from updatebot.text.yaml import parse_rendered

_NAME = unknown("this_environment")  # The name of the other starts with this one's.
_VALUES = unknown("this_environments_values")


def rendered_for_all(text: Text, renderer: Renderer) -> list[Map] | None:
    context = Lenient(Values=_VALUES, StateValues=_VALUES, Environment=Lenient(Name=_NAME, Values=_VALUES))
    with contextlib.suppress(Unreadable):
        output = renderer.render(text, context)
        has_values = str(_VALUES.unknown) in output.value
        is_in_a_key = f"{_NAME.value}:" in output.value
        if not (has_values or is_in_a_key or renderer.has_computed_with(str(_NAME.unknown))):
            return maps_at(parse_rendered(output))
    return None


def as_for(environment: str, document: Map) -> Node:
    own: Map = {environment: map_at(document, "environments").get(environment)}
    return map_scalars({**document, "environments": own}, lambda text: replace_in(text, _NAME.value, environment))
