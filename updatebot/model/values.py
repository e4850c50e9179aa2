"""The values that a repository gives a Helm release."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any, NamedTuple, Protocol

from updatebot.model.places import FileLine, Span
from updatebot.support.data import KeyPath


class Gap(NamedTuple):
    """A layer that we cannot read."""

    what: str
    where: FileLine | None = None
    target: KeyPath = ()  # The one value that it sets, if that is known.
    stamp: str = ""  # It changes with what the repository has of the layer, such as its encrypted text.
    fault: str = ""  # What is wrong at `where`, if that is why.


class Uncertain(Enum):
    TEXT = auto()  # The value is there, and some of its text is not known.
    GUESS = auto()  # It stands under a condition, or is a default, that we could not evaluate.
    KEYS = auto()  # The map has more keys than we know.


class Doubt(NamedTuple):
    """A value in a layer that we can read, which is set from outside the repository or by a template."""

    path: KeyPath
    about: Uncertain
    where: FileLine | None = None
    cause: str = ""  # The unknown, if it has a name.
    stamp: str = ""  # It changes with how the value is written, such as the address of a secret.


@dataclass(frozen=True)
class Values:
    """`data` is plain JSON data. `gaps` and `doubts` say what of the values we could not read.

    `key_spans` has each key in `data`, with every stretch of a file that spells it, from the last layer to the first.
    A layer gives none where a template computes the key or it is written with escapes, so the first span is not always
    the one that wins. Equal values may differ in their spans. They are there to point at, or edit, a key of ours.
    """

    data: Mapping[str, Any]
    gaps: tuple[Gap, ...] = ()
    doubts: tuple[Doubt, ...] = ()
    key_spans: Mapping[KeyPath, tuple[Span, ...]] = field(default_factory=dict, compare=False)

    def read(self) -> Values:
        return self

    @property
    def may_have_more_keys(self) -> bool:
        return any(not gap.target for gap in self.gaps) or any(each.about is Uncertain.KEYS for each in self.doubts)


class ValuesReader(Protocol):
    """Stacking up values can mean rendering templates, so a format hands them over unread."""

    def read(self) -> Values: ...


NO_VALUES = Values({})
