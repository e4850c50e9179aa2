"""Which types Renovate has on, and what one of its rules selects of each."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from updatebot.config.renovate.blocks import OptionBlock
from updatebot.config.renovate.selectors import MatchData, RuleScope
from updatebot.config.renovate.tag_selectors import GitScope, ImageScope
from updatebot.model.packages import PinType

_SCOPES: dict[PinType, type[RuleScope]] = {"chart": RuleScope, "image": ImageScope, "git": GitScope}


class TypedScope(NamedTuple):
    """Types of which a rule selects the same, so that one rule of ours serves them."""

    scope: RuleScope
    types: tuple[PinType, ...]
    covers_every_type: bool

    def matches(self, *, only_certain: bool = False) -> list[MatchData]:
        named = {} if self.covers_every_type else {"type": list(self.types)}
        return [named | match for match in self.scope.matches(only_certain=only_certain)]


def types_on(blocks: Sequence[OptionBlock], exclusions: Sequence[OptionBlock]) -> tuple[PinType, ...]:
    """Charts, and each other type that is not turned off as a whole."""

    def is_on(kind: type[RuleScope]) -> bool:
        off: set[str] = set()
        for block in (*blocks, *exclusions):
            scope, enabled = kind.of(*block.conditions), block.options.get("enabled")
            if enabled is True and not scope.why_unrelated:
                off -= scope.managers
            elif enabled is False and not scope.why_unrelated and _is_whole(scope):
                off |= scope.managers
        return off != kind().managers

    return tuple(name for name, kind in _SCOPES.items() if name == "chart" or is_on(kind))


def _is_whole(scope: RuleScope) -> bool:
    """Whether it takes all that its managers have."""
    has_every_datasource = scope.datasources == type(scope)().datasources
    is_narrowed = scope.unknown or any(match.keys() - {"kind"} for match in scope.matches())
    return has_every_datasource and not is_narrowed


def scopes_of(block: OptionBlock, types: Sequence[PinType]) -> list[TypedScope]:
    """`versioning` means something else for a chart, so there it gets a rule of its own."""
    alike: dict[str, list[RuleScope]] = {}
    for name in types:
        scope = _SCOPES[name].of(*block.conditions)
        if not scope.why_unrelated:
            is_apart = name == "chart" and "versioning" in block.options
            alike.setdefault(repr((scope.matches(), scope.matches(only_certain=True), is_apart)), []).append(scope)
    return [
        TypedScope(scopes[0], tuple(each.type for each in scopes), covers_every_type=len(scopes) == len(types))
        for scopes in alike.values()
    ]
