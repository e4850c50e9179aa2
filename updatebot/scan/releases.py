"""Every Helm release in a tree, pinned or not, with the chart that it asks for."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from updatebot.formats.finds import Find, version_and_digest
from updatebot.helm.layers import LayeredValues
from updatebot.helm.libraries import has_committed_copy, subcharts
from updatebot.helm.local_charts import local_charts
from updatebot.helm.local_releases import AssumedValues, LocalRelease, environment_of_values_file, other_values_files
from updatebot.helm.packing import Packing, packing_of
from updatebot.kubernetes.own_charts import in_its_environment
from updatebot.model.installations import Installation
from updatebot.model.packages import Package
from updatebot.model.pins import Pin, Reach, Scan, Use
from updatebot.model.places import Span, Step
from updatebot.model.skips import CannotTell, NotOurs, Skip
from updatebot.model.values import Values
from updatebot.support.errors import Unreadable
from updatebot.text.files import Files, folder_of, name_of
from updatebot.text.nodes import str_at
from updatebot.text.traced import readable
from updatebot.versioning.field import VersionField

_BROKEN_LOCKS = (CannotTell.STALE_LOCK, CannotTell.NO_LOCK_ENTRY)


class WantedChart(NamedTuple):
    """A published chart, as a file asks for it."""

    name: str
    package: Package | None
    version: str  # As it is written. Empty if it follows the newest.
    version_field: VersionField
    locked: str = ""
    digest: str = ""
    skip: Skip | None = None
    address: str = ""  # As it is written, where that is no package.

    @classmethod
    def of(cls, use: Use, version: str, digest: str = "") -> WantedChart:
        locked = use.lock.version if use.lock else ""
        return cls(use.chart, use.package, version, use.version_field, locked, digest, use.skip)

    @property
    def lock_fault(self) -> str:
        return str(self.skip) if self.skip and self.skip.code in _BROKEN_LOCKS else ""

    @property
    def as_written(self) -> tuple[object, ...]:
        """Equal for two that ask for the same. A skip's words may name a line, and that may move."""
        return self._replace(skip=None), self.skip.code if self.skip else None


@dataclass(frozen=True, eq=False)
class ChartFolder:
    """A chart of the repository's own."""

    files: Files
    folder: str
    remote: dict[str, list[WantedChart]]  # The dependencies of all the repository's charts, by folder.

    @cached_property
    def name(self) -> str:
        return _field(self.files, self.folder, "name") or name_of(self.folder)

    @cached_property
    def packing(self) -> Packing | Unreadable:
        try:
            return packing_of(self.files, self.folder)
        except Unreadable as error:
            return error

    @cached_property
    def dependencies(self) -> list[tuple[str, WantedChart]]:
        """Those that must be fetched, each with the prefix of the chart that wants it."""
        folders = self.packing.folders if isinstance(self.packing, Packing) else {}
        return [(prefix, each) for prefix, folder in folders.items() for each in self.remote.get(folder, ())]

    @cached_property
    def defaults(self) -> Values:
        return AssumedValues(self.files, self.files.find_file(self.folder, "values.yaml")).read()


@dataclass(frozen=True, eq=False)
class Release:
    """`pin` has its version. Where there is none, it only points at the release, for the rules to match."""

    pin: Pin
    use: Use
    chart: WantedChart | ChartFolder
    git_revision: str = ""
    assumed_for: str = ""  # Nothing here deploys it, and it stands for this Chart.yaml or values file.

    @classmethod
    def of_reach(cls, reach: Reach) -> Release:
        return cls(reach.pin, reach.use, WantedChart.of(reach.use, reach.pin.version))

    @property
    def environment(self) -> str:
        return self.use.environment

    def in_its_environment(self) -> Release:
        """That of an own chart may be named for its last values file. No pairing goes by that, as it can change."""
        chart, installation = self.chart, self.use.installation
        if isinstance(chart, WantedChart) or self.assumed_for:
            return self
        assert isinstance(installation.values, LayeredValues)
        local = LocalRelease(chart.files, chart.folder, installation, installation.values, self.use.chain)
        local = in_its_environment(local)
        return replace(self, use=replace(self.use, installation=local.installation, chain=local.chain))

    @cached_property
    def values(self) -> Values:
        return self.use.installation.values.read()

    @cached_property
    def unplaced_values(self) -> Values:
        """Enough to tell whether they have changed."""
        values = self.use.installation.values
        return values.layers().unplaced() if isinstance(values, LayeredValues) else values.read()

    @property
    def file(self) -> str:
        """Where it is written."""
        return self.use.chain[0].file if self.use.chain else self.pin.span.file

    @property
    def files(self) -> set[str]:
        """Those that say what it is. Its chart's are not among them."""
        spans = (span for spans in self.values.key_spans.values() for span in spans)
        gaps = (gap.where for gap in self.values.gaps if gap.where)
        return {self.pin.span.file, *(each.file for part in (self.use.chain, spans, gaps) for each in part)}

    @property
    def packages(self) -> list[Package]:
        return [each.package for each in self.wanted if each.package]

    @property
    def wanted(self) -> list[WantedChart]:
        return [self.chart] if isinstance(self.chart, WantedChart) else [each for _, each in self.chart.dependencies]


class ReleaseInventory(NamedTuple):
    files: Files
    scan: Scan
    releases: Sequence[Release]


def is_a_release(use: Use) -> bool:
    """A dependency, a marker, a source that no release uses and an overridden version are not."""
    return isinstance(use.installation.values, LayeredValues) and not use.parent and not use.dormant


def releases_among(finds: Sequence[Find], pins: Sequence[Pin], files: Files) -> list[Release]:
    folders = chart_folders(finds, files)
    by_place = {(pin.span.file, pin.span.start): pin for pin in pins}
    releases: dict[tuple[int, str], Release] = {}
    deployed: dict[str, list[LayeredValues]] = defaultdict(list)
    for find in finds:
        use, values = find.use, find.use.installation.values
        # A format may report one release twice, for two places that have its version. The first is the one that counts.
        key = id(use.installation), use.chart
        if not is_a_release(use) or use.installation.is_off or key in releases:
            continue
        if find.local_chart is None:
            version, _ = version_and_digest(find)
            span = version.span() if version else None
            pin = by_place.get((span.file, span.start)) if span else None
            releases[key] = Release(pin or _pointing_at(use), use, _wanted(find), find.git_revision)
            continue
        assert isinstance(values, LayeredValues)
        deployed[find.local_chart].append(values)
        chart = folders[find.local_chart]
        named = replace(use, chart=chart.name)
        releases[key] = Release(_pointing_at(named), named, chart, find.git_revision)
    inner = {each.folder for folder in folders for each in subcharts(files, folder)}
    assumed = (each for folder in folders.keys() - inner for each in _assumed(folders[folder], deployed[folder]))
    return [*releases.values(), *sorted(assumed, key=lambda each: each.assumed_for)]


def chart_folders(finds: Sequence[Find], files: Files) -> dict[str, ChartFolder]:
    remote = _remote_dependencies(finds, files)
    return {folder: ChartFolder(files, folder, remote) for folder in files.shared(local_charts)}


def dependencies_among(finds: Sequence[Find]) -> list[Release]:
    """The published charts that an own chart depends on, as if each were a release."""
    wanted = (find for find in finds if find.use.parent and find.use.package)
    return [Release(_pointing_at(find.use), find.use, _wanted(find)) for find in wanted]


def _wanted(find: Find) -> WantedChart:
    version, digest = version_and_digest(find)
    wanted = WantedChart.of(find.use, readable(version.value) if version else "", digest.value if digest else "")
    if not wanted.package:
        return wanted._replace(address=find.anchor.value)
    if cause := next((each.unknown for each in (version, digest) if each and each.unknown), None):
        return wanted._replace(package=None, skip=Skip.of(CannotTell.UNKNOWN_PART, part="the version", cause=cause))
    return wanted


def _remote_dependencies(finds: Sequence[Find], files: Files) -> dict[str, list[WantedChart]]:
    """By folder. A dependency is found once for each release of its chart."""
    found: dict[str, dict[WantedChart, None]] = defaultdict(dict)
    for find in finds:
        use = find.use
        if use.parent and not (use.skip and use.skip.code is NotOurs.LOCAL_CHART):
            found[folder_of(use.parent.span.file)][_wanted(find)] = None
    return {
        folder: [each for each in wanted if not has_committed_copy(files, folder, each.name)]
        for folder, wanted in found.items()
    }


def _assumed(chart: ChartFolder, deployed: Sequence[LayeredValues]) -> Iterator[Release]:
    """Something else may deploy a chart with a values-NAME.yaml that no release here has, or else with its defaults."""
    files, folder = chart.files, chart.folder
    local = files.shared(local_charts)[folder]
    if local.vendored or _field(files, folder, "type") == "library":
        return
    named = [path for path in other_values_files(files, folder) if environment_of_values_file(path)]
    placed = {path for values in deployed for path in values.layers().files} if named else ()
    paths = [path for path in named if path in files.tree.files and path not in placed]
    for path in paths if paths or deployed else [None]:
        environment = environment_of_values_file(path) if path else ""
        aliases = (environment,) if environment else ()
        installation = Installation(chart.name, AssumedValues(files, path), environment=environment, aliases=aliases)
        chain = (Step(path or local.file, 1, "deployed from elsewhere"),)
        use = Use(kind="helm/Chart.yaml", chart=chart.name, package=None, installation=installation, chain=chain)
        yield Release(_pointing_at(use), use, chart, assumed_for=path or local.file)


def _field(files: Files, folder: str, name: str) -> str:
    return str_at(files.document(files.shared(local_charts)[folder].file), name)


def _pointing_at(use: Use) -> Pin:
    first = use.chain[0]
    return Pin("", Span(first.file, 0, 0, first.line), "", (use,))
