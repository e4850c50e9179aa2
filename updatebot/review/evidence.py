"""What is downloaded and rendered for a comparison, for the checks to look at."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from updatebot.helm.chart import Chart
from updatebot.helm.template import Objects, RenderFailure, helm_path, render
from updatebot.model.changes import Comparison, Side
from updatebot.model.packages import VersionDetails
from updatebot.review import diff
from updatebot.review.notes.found import Notes
from updatebot.support.errors import FetchError


class Download(NamedTuple):
    """One version of a chart, as far as it could be fetched."""

    details: VersionDetails | None = None
    chart: Chart | None = None
    error: FetchError | None = None

    def field(self, name: str) -> str:
        return self.details.field(name) if self.details else ""


class Between(NamedTuple):
    """The versions after the old one up to the new, newest first."""

    versions: Sequence[VersionDetails] = ()
    whole: bool = True  # All could be read.
    outage: bool = False

    def knowing(self, fuller: VersionDetails | None) -> Between:
        """With what the archive of one of them has added to its details."""
        if not fuller:
            return self
        return self._replace(versions=[fuller if each.version == fuller.version else each for each in self.versions])


@dataclass(frozen=True)
class Rendering:
    """Both sides have objects, or neither."""

    before: Objects = field(default_factory=dict)
    after: Objects = field(default_factory=dict)
    old_failure: RenderFailure | None = None
    new_failure: RenderFailure | None = None
    lacks_helm: bool = False

    @property
    def succeeded(self) -> bool:
        return not (self.lacks_helm or self.old_failure or self.new_failure)


@dataclass(frozen=True)
class Evidence:
    """It is empty where there is no chart to fetch. All but `rendering` is the same throughout an upgrade."""

    old: Download = field(default_factory=Download)
    new: Download = field(default_factory=Download)
    between: Between = field(default_factory=Between)
    notes: Notes = field(default_factory=Notes)
    rendering: Rendering = field(default_factory=Rendering)


def render_both(comparison: Comparison, old: Chart, new: Chart) -> Rendering:
    if not helm_path():
        return Rendering(lacks_helm=True)

    def rendered(chart: Chart, side: Side) -> Objects | RenderFailure:
        return render(chart, side.values.data, comparison.installation, comparison.kubernetes_version)

    def without_random_parts(first: Objects, chart: Chart, side: Side) -> Objects:
        second = rendered(chart, side)
        return first if isinstance(second, RenderFailure) else dict(diff.stable(first, second))

    before, after = rendered(old, comparison.before), rendered(new, comparison.after)
    if isinstance(before, RenderFailure):
        return Rendering(old_failure=before)
    if isinstance(after, RenderFailure):
        return Rendering(new_failure=after)
    if not diff.differ(before, after):
        return Rendering(before, after)
    return Rendering(
        without_random_parts(before, old, comparison.before), without_random_parts(after, new, comparison.after)
    )
