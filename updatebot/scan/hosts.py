"""The Helm releases in whose values images and URLs are looked for."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

from updatebot.formats.finds import Find, Standing
from updatebot.formats.holders import Holder
from updatebot.helm.layers import LayeredValues, Layers
from updatebot.helm.local_releases import LocalRelease
from updatebot.kubernetes.resource import Cluster
from updatebot.model.hosts import Host
from updatebot.model.installations import Installation
from updatebot.model.origins import Origin
from updatebot.model.packages import Listings, Package
from updatebot.model.pins import Use
from updatebot.model.places import Span
from updatebot.model.values import Values
from updatebot.scan.origins import origin_of
from updatebot.scan.releases import ChartFolder, Release, WantedChart, dependencies_among, releases_among
from updatebot.text.files import Files, name_of
from updatebot.text.gotemplate.values import as_text
from updatebot.text.traced import Text
from updatebot.versioning.table import versioning_of


@dataclass(frozen=True, eq=False)
class _Host(Host):
    release: Installation
    wanted: WantedChart | ChartFolder
    layers: Layers  # For an own chart, with its values.yaml.

    @property
    def installation(self) -> Installation:
        return self.release

    @property
    def listed(self) -> Sequence[Package]:
        charts = (
            [self.wanted] if isinstance(self.wanted, WantedChart) else [each for _, each in self.wanted.dependencies]
        )
        inexact = (
            each
            for each in charts
            if not versioning_of(each.version_field).parse_published(each.locked or each.version)
        )
        return [each.package for each in inexact if each.package]

    def chart(self, listings: Listings) -> Origin:
        return origin_of(self.wanted, listings)

    def values(self, edits: Mapping[Span, str]) -> Values:
        edited = Layers()
        edited.extend(self.layers)
        if edits:
            edited.change_scalars(partial(_edited, edits))
        return edited.result()


def _edited(edits: Mapping[Span, str], text: Text) -> Text:
    places = []
    for run in text.runs:
        for span, new in edits.items():
            if span.file == run.file.path and run.offset <= span.start and span.end <= run.offset + run.length:
                places.append((run.at + span.start - run.offset, run.at + span.end - run.offset, new))
    for start, end, new in sorted(places, reverse=True):
        was_plain, text = text.plain, Text.join([text.slice(0, start), new, text.slice(end)])
        text.plain = was_plain and as_text(Text(text.value, plain=True)).value == text.value  # Else it gets quotes.
    return text


def release_holders(finds: Sequence[Find], files: Files) -> Iterator[Holder]:
    for release in (*releases_among(finds, (), files), *dependencies_among(finds)):
        if isinstance(release.use.installation.values, LayeredValues):
            yield _holder(release.in_its_environment(), files)


def _holder(release: Release, files: Files) -> Holder:
    chart, old = release.chart, release.use
    given = old.installation.values
    assert isinstance(given, LayeredValues)
    if isinstance(chart, ChartFolder):
        layers = LocalRelease(files, chart.folder, old.installation, given).layers
        standing, has_defaults = Standing.AS_WRITTEN, False
    else:
        layers = given.layers()
        standing, has_defaults = Standing.DEPLOYED, bool(release.packages)
    use = Use(
        kind=f"{old.kind.rpartition('/')[0]}/values",
        chart=name_of(old.chart),
        package=None,
        installation=old.installation,
        chain=old.chain,
        host=_Host(old.installation, chart, layers),
        dormant=old.dormant,
    )
    return Holder(layers.traced, use, standing, has_defaults=has_defaults)


def host_of(folders: Mapping[str, ChartFolder], cluster: Cluster) -> Host | None:
    """The release of an own chart that has rendered these objects."""
    release = cluster.rendered_from
    if not release:
        return None
    chart = folders[release.folder]
    installation = release.installation
    return _Host(installation if installation.name else replace(installation, name=chart.name), chart, release.layers)
