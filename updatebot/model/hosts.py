"""The Helm release in whose values an image or a URL stands."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple, Protocol

from updatebot.model.installations import Installation
from updatebot.model.origins import Origin
from updatebot.model.packages import Listings, Package
from updatebot.model.places import Span
from updatebot.model.values import Values
from updatebot.support.data import KeyPath


class Host(Protocol):
    @property
    def installation(self) -> Installation: ...

    @property
    def listed(self) -> Sequence[Package]:
        """Those whose versions `chart` needs."""

    def chart(self, listings: Listings) -> Origin: ...

    def values(self, edits: Mapping[Span, str]) -> Values:
        """As they are once these stretches of files have the new texts."""


class PartialImage(NamedTuple):
    """What our values say of an image that the defaults of a published chart complete."""

    path: KeyPath  # Of its tag.
    beside: tuple[tuple[str, str], ...]  # The scalars in the map that has the tag.
    global_registry: str = ""
