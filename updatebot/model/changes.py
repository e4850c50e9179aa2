"""What a review is about: each installation before and after, and the text that differs."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

from updatebot.model.installations import Installation
from updatebot.model.moves import Promotion
from updatebot.model.packages import Package
from updatebot.model.pins import Pin, UseKey
from updatebot.model.places import FileLine
from updatebot.model.values import Values
from updatebot.versioning.protocol import Versioning
from updatebot.versioning.version import Version


class Side(NamedTuple):
    version: Version
    values: Values


@dataclass(frozen=True)
class Comparison:
    """An installation before and after. One stands for all the `environments` in which it is the same."""

    package: Package
    kind: str  # The use's.
    versioning: Versioning
    installation: Installation
    before: Side
    after: Side
    environments: tuple[str, ...] = ()
    uses: tuple[UseKey, ...] = ()  # Those that it stands for.
    place: FileLine | None = None  # Where the first of them is written.
    kubernetes_version: str | None = None  # This and the next three are the settings of those names.
    api_versions: tuple[str, ...] = ()
    accept: tuple[str, ...] = ()
    repair: bool = False


class Upgrade(NamedTuple):
    """The comparisons that take one package from one version to another, and so need the same downloads."""

    package: Package
    old: Version
    new: Version
    comparisons: tuple[Comparison, ...]
    changelog: str | None = None  # As a rule names it.

    @property
    def versioning(self) -> Versioning:
        return self.comparisons[0].versioning


class Rewrite(NamedTuple):
    """A pin's text before and after, and the versions that those resolve to."""

    pin: Pin
    old_text: str
    new_text: str
    old: Version
    new: Version
    with_digest: bool = False
    reverted: str = ""  # An earlier version that was merged for this pin and taken back.
    promotions: tuple[Promotion, ...] = ()


@dataclass(frozen=True)
class Change:
    """One that we propose, or one that someone has made."""

    title: str
    upgrades: tuple[Upgrade, ...]
    rewrites: tuple[Rewrite, ...]
    environments: tuple[str, ...] = ()  # The declared ones that it reaches.
    merge_after: tuple[str, ...] = ()  # Titles of the updates that should merge first,
    merge_before: tuple[str, ...] = ()  # and of those that wait for this one.
    raised_parents: tuple[tuple[str, str], ...] = ()  # Each chart's file, and its new version.
