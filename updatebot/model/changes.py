"""What a review is about: each installation before and after, and the text that differs."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

from updatebot.model.installations import Installation
from updatebot.model.moves import Promotion
from updatebot.model.origins import Origin, PublishedChart, VersionStep, step_between
from updatebot.model.packages import Package, PackageType
from updatebot.model.pins import Pin, UseKey
from updatebot.model.places import FileLine
from updatebot.model.values import NO_VALUES, Values
from updatebot.versioning.protocol import Versioning
from updatebot.versioning.version import Version


class Side(NamedTuple):
    chart: Origin | None  # None before a release is added, and after it is removed.
    values: Values
    defaults: Values = NO_VALUES  # The values.yaml of an own chart, which is ours too.
    lock_fault: str = ""  # Why its lock file does not serve it.
    git_revision: str = ""  # Where in git it takes its chart from, if it does.


@dataclass(frozen=True)
class Comparison:
    """An installation before and after. One stands for all the `environments` in which it is the same."""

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
    by_hand: bool = False  # Someone has made this change, so the values may differ in any way.
    reviewed_apart: tuple[str, ...] = ()  # The dependencies of an own chart whose new version has its own comparison.
    images_are_on: bool = False

    @property
    def step(self) -> VersionStep | None:
        return step_between(self.before.chart, self.after.chart, self.versioning)

    @property
    def keeps_its_chart(self) -> bool:
        return self.before.chart == self.after.chart

    @property
    def only_retags(self) -> bool:
        """We move an image or a URL in its values."""
        return self.keeps_its_chart and not self.by_hand and self.before.values.data != self.after.values.data


class Upgrade(NamedTuple):
    """The comparisons that have the same chart before, and the same one after, and so need the same downloads."""

    comparisons: tuple[Comparison, ...]
    changelog: str | None = None  # As a rule names it.

    @property
    def old(self) -> Origin | None:
        return self.comparisons[0].before.chart

    @property
    def new(self) -> Origin | None:
        return self.comparisons[0].after.chart

    @property
    def step(self) -> VersionStep | None:
        return self.comparisons[0].step

    @property
    def only_retags(self) -> bool:
        return self.comparisons[0].only_retags

    @property
    def tagged(self) -> Package | None:
        """The image or the git repository, if it is about one and not about a chart."""
        package = self.new.package if isinstance(self.new, PublishedChart) else None
        return package if package and package.type in (PackageType.IMAGE, PackageType.GIT) else None

    @property
    def name(self) -> str:
        """Of the chart."""
        chart = self.new or self.old
        return chart.name if chart else ""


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
    left_behind: tuple[Pin, ...] = ()  # The git tags that should go with it and cannot.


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
