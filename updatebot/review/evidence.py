"""What is downloaded, rendered and tried for a comparison, for the checks to look at."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from updatebot.helm.chart import Chart
from updatebot.helm.crd_schemas import CrdSchemas
from updatebot.helm.manifest import Manifest, Objects
from updatebot.helm.template import RenderFailure
from updatebot.model.packages import VersionDetails
from updatebot.review.custom_resources import ResourceReport
from updatebot.review.experiments.diagnosis import Diagnosis
from updatebot.review.field_faults import FieldFault
from updatebot.review.notes.found import Notes
from updatebot.review.schemas import Validation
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
class ChartOutput:
    """What one chart installs."""

    manifest: Manifest = field(default_factory=Manifest)
    differing: Objects = field(default_factory=dict)  # Those whose text the other lacks, without what is random.
    packaged_crds: Sequence[Mapping[str, Any]] = ()  # From crds/.


@dataclass(frozen=True)
class Rendering:
    """Both sides have a manifest, or neither."""

    before: ChartOutput = field(default_factory=ChartOutput)
    after: ChartOutput = field(default_factory=ChartOutput)
    succeeded: bool = False
    with_repairs: bool = False  # The new chart fails on our values, and `after` is from the repaired ones.
    lacks_helm: bool = False
    old_failure: RenderFailure | None = None
    new_failure: RenderFailure | None = None
    upgrade_failure: RenderFailure | None = None  # Both sides are then rendered as an install.
    needed_apis: tuple[str, ...] = ()  # The new side is rendered with these too.
    crd_schemas: CrdSchemas = field(default_factory=CrdSchemas)


@dataclass(frozen=True)
class Evidence:
    """It is empty where there is no chart to fetch. The first four are the same throughout an upgrade."""

    old: Download = field(default_factory=Download)
    new: Download = field(default_factory=Download)
    between: Between = field(default_factory=Between)
    notes: Notes = field(default_factory=Notes)
    rendering: Rendering = field(default_factory=Rendering)
    schema: Validation = field(default_factory=Validation)
    diagnosis: Diagnosis = field(default_factory=Diagnosis)
    faults: Sequence[FieldFault] = ()
    resources: ResourceReport = field(default_factory=ResourceReport)
