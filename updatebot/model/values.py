"""The values that a repository gives a Helm release."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol

from updatebot.model.places import Span

KeyPath = tuple[str | int, ...]  # Keys and list indexes, such as ("env", 0, "name").


@dataclass(frozen=True)
class Values:
    """`data` is plain JSON data. `gaps` say what of the values we could not read.

    `key_spans` has each key in `data`, with every stretch of a file that spells it, from the last layer to the first.
    A layer gives none where a template computes the key or it is written with escapes, so the first span is not always
    the one that wins. Equal values may differ in their spans. They are there to point at, or edit, a key of ours.
    """

    data: Mapping[str, Any]
    gaps: tuple[str, ...] = ()
    key_spans: Mapping[KeyPath, tuple[Span, ...]] = field(default_factory=dict, compare=False)

    def read(self) -> Values:
        return self


class ValuesReader(Protocol):
    """Stacking up values can mean rendering templates, so a format hands them over unread."""

    def read(self) -> Values: ...


NO_VALUES = Values({})
