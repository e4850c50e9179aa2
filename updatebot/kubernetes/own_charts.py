"""What the repository's own charts deploy: an app of apps, a chart of HelmReleases, an umbrella's subcharts.

A chart is rendered once for each release of it, with that release's values, and what comes out may deploy further
charts. One that nothing here deploys is rendered with its defaults, and with each values-NAME.yaml.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cache

from updatebot.helm.evaluation import ChartTemplates
from updatebot.helm.libraries import subcharts
from updatebot.helm.local_charts import dependencies_of, local_charts
from updatebot.helm.local_releases import (
    AssumedValues,
    DependencyValues,
    LocalRelease,
    environment_of_values_file,
    other_values_files,
)
from updatebot.kubernetes.embedded import embedded_in
from updatebot.kubernetes.environments import stage_of
from updatebot.kubernetes.kinds import CONFIG_MAP_WORD, Kinds
from updatebot.kubernetes.resource import Cluster, Overlay, Resource, resources_in
from updatebot.model.installations import Installation
from updatebot.model.places import Step
from updatebot.support import limits
from updatebot.support.errors import Unreadable
from updatebot.text.files import Files, folder_of
from updatebot.text.nodes import without_nulls

ReleaseFinder = Callable[[Cluster], Iterable[LocalRelease]]


@dataclass(frozen=True, eq=False)
class _Visit:
    """One release of a chart, and what that renders. It is assumed if it has no `cluster.release`."""

    release: LocalRelease
    cluster: Cluster
    parent: _Visit | None

    def with_those_above(self) -> Iterator[_Visit]:
        visit: _Visit | None = self
        while visit:
            yield visit
            visit = visit.parent


def _identity(release: LocalRelease) -> Hashable:
    return release.folder, release.chain[:1], release.installation.name, release.installation.instance


class OwnCharts:
    def __init__(self, files: Files, kinds: Kinds, releases_in: ReleaseFinder) -> None:
        self._files = files
        self._kinds = kinds
        self._releases_in = releases_in
        self._charts = [folder for folder, chart in files.shared(local_charts).items() if not chart.vendored]
        self._templates = cache(self._templates_of)
        self._visits: list[_Visit] = []
        self._visits_of: dict[str, list[_Visit]] = defaultdict(list)
        self._seen: set[Hashable] = set()
        self._first_of: dict[str, _Visit] = {}
        self._sources_named_by: dict[str, set[str]] = defaultdict(set)  # Those that a chart names for its own folder.
        self._budgets_spent = 0.0

    def clusters(self, releases: Iterable[LocalRelease]) -> list[Cluster]:
        """`releases` are those that the repository's plain files deploy."""
        for release in sorted(releases, key=lambda each: each.dormant):
            self._visit(release, None)
        for folder in self._charts:
            self._visit_assumed(folder)
        self._drop_needless_assumptions()
        for visit in list(self._first_of.values()):
            for _ in self._templates(visit.release.folder).coverage.detours():
                self._enter(replace(visit.release, dormant=True), visit.parent, is_assumed=not visit.cluster.release)
        return [visit.cluster for visit in self._visits]

    def _templates_of(self, folder: str) -> ChartTemplates:
        def is_wanted(text: str) -> bool:
            return self._kinds.may_be_made_by(text)

        templates = ChartTemplates(self._files, folder, is_wanted)
        if any("valuesFrom" in self._files.file(path).content for path in templates.paths):
            config_map = f"kind: {CONFIG_MAP_WORD.decode()}"
            return ChartTemplates(self._files, folder, lambda text: is_wanted(text) or config_map in text)
        return templates

    def _visit(self, release: LocalRelease, parent: _Visit | None) -> None:
        folder = release.folder
        identity = _identity(release)
        above = list(parent.with_those_above()) if parent else []
        is_known = release.dormant and identity in self._seen
        if is_known or any(_identity(each.release) == identity for each in above):  # An app of apps may manage itself.
            return
        chart = self._files.shared(local_charts)[folder]
        if chart.vendored or not self._matters(folder):
            return
        if len(above) >= limits.CHART_DEPTH or len(self._visits) >= limits.CHART_RELEASES:
            cause = (
                f"charts deploy each other {limits.CHART_DEPTH} levels deep, or over {limits.CHART_RELEASES:,} times"
            )
            self._files.report(Unreadable(chart.file, 1, cause))
            return
        self._seen.add(identity)
        self._enter(in_its_environment(release), parent, is_assumed=False)

    def _matters(self, folder: str) -> bool:
        files = self._files
        return bool(dependencies_of(files, folder) or subcharts(files, folder) or self._templates(folder).paths)

    def _visit_assumed(self, folder: str) -> None:
        files = self._files
        if not self._templates(folder).paths and not subcharts(files, folder):
            return
        others = other_values_files(files, folder)
        is_deployed = any(each.cluster.release and not each.cluster.dormant for each in self._visits_of[folder])
        self._assume(folder, AssumedValues(files, unplaced=others), dormant=is_deployed)
        if self._templates(folder).paths:
            placed = self._placed_files(folder)
            for path in files.tree.folders[folder]:
                if path in files.tree.files and path not in placed and environment_of_values_file(path):
                    self._assume(folder, AssumedValues(files, path))

    def _assume(self, folder: str, values: AssumedValues, *, dormant: bool = False) -> None:
        name = environment_of_values_file(values.path) if values.path else ""
        chain = (Step(values.path, 1, "deployed with these values", deploys=True),) if values.path else ()
        installation = Installation("", values, environment=name, aliases=(name,) if name else ())
        self._enter(LocalRelease(self._files, folder, installation, values, chain, dormant), None, is_assumed=True)

    def _placed_files(self, folder: str) -> set[str]:
        deployed = (each.release for each in self._visits_of[folder] if each.cluster.release)
        return {path for release in deployed if not release.dormant for path in release.layers.files}

    def _drop_needless_assumptions(self) -> None:
        """A chart may turn out to be deployed by one that had its turn later."""
        needless = {visit for visit in self._visits if not visit.cluster.release and self._is_superseded(visit)}
        for visit in self._visits:
            if not needless.isdisjoint(visit.with_those_above()):
                visit.cluster.dormant = True

    def _is_superseded(self, assumed: _Visit) -> bool:
        files = {step.file for step in assumed.release.chain}
        return any(
            each.cluster.release
            and not each.cluster.dormant
            and assumed not in each.with_those_above()
            and files <= set(each.release.layers.files)
            for each in self._visits_of[assumed.release.folder]
        )

    def _enter(self, release: LocalRelease, parent: _Visit | None, *, is_assumed: bool) -> None:
        installation = release.installation
        cluster = Cluster(
            installation.environment,
            dormant=release.dormant,
            alias=next(iter(installation.aliases), ""),
            release=None if is_assumed else release,
            rendered_from=release,
        )
        visit = _Visit(release, cluster, parent)
        self._visits.append(visit)
        self._visits_of[release.folder].append(visit)
        templates = self._templates(release.folder)
        if templates.paths and self._can_afford(release):
            self._first_of.setdefault(release.folder, visit)
            for resource in self._render(release, is_assumed=is_assumed):
                cluster.add(resource)
            self._budgets_spent += templates.last_spent
        for deployed in (*self._subchart_releases(release), *self._without_namesakes(visit)):
            self._visit(deployed, visit)

    def _can_afford(self, release: LocalRelease) -> bool:
        if self._budgets_spent < limits.CHART_BUDGETS:
            return True
        cause = "it is not rendered for every release, as the repository's charts take too many steps or too much text"
        self._files.report(Unreadable(self._files.shared(local_charts)[release.folder].file, 1, cause))
        return False

    def _without_namesakes(self, visit: _Visit) -> list[LocalRelease]:
        """What it deploys. A chart in chart/ that takes chart/ from several repositories does not mean itself."""
        releases = list(self._releases_in(visit.cluster))
        folder = visit.release.folder
        sources = self._sources_named_by[folder]
        sources.update(each.git_source for each in releases if each.folder == folder and each.git_source)
        return [each for each in releases if each.folder != folder or len(sources) < 2]

    def _subchart_releases(self, release: LocalRelease) -> Iterator[LocalRelease]:
        for subchart in subcharts(self._files, release.folder):
            step = Step(self._files.shared(local_charts)[release.folder].file, 1, f"subchart {subchart.name}")
            yield replace(
                release,
                folder=subchart.folder,
                given=DependencyValues(release, subchart.name),
                chain=(step, *release.chain),
                dormant=release.dormant or not release.enables(subchart.entry),
            )

    def _render(self, release: LocalRelease, *, is_assumed: bool) -> Iterator[Resource]:
        templates = self._templates(release.folder)
        installation = release.installation
        layers = release.layers
        # A subchart of a chart that nothing deploys has no release's name either.
        is_open = is_assumed or not installation.name
        gaps = (*templates.gaps, *(() if is_open else layers.unread))
        values = without_nulls(layers.traced, self._files.document_at(release.folder, "values.yaml"))
        overlays = tuple(map(Overlay, installation.aliases[1:]))
        rendered = templates.render(
            values, installation.name, installation.namespace, is_complete=not is_open and not layers.has_unread
        )
        for documents in rendered:
            if isinstance(documents, Unreadable):
                if not release.dormant and not (is_assumed and release.chain):
                    self._files.report(documents)
                continue
            for document in documents:
                for resource in (*resources_in(document, self._kinds), *embedded_in(document, self._kinds)):
                    templated = is_open or resource.templated
                    yield resource._replace(
                        chain=release.chain, overlays=overlays, templated=templated, gaps=gaps, is_literal=True
                    )


def in_its_environment(release: LocalRelease) -> LocalRelease:
    """The last values file may name it, as values-prod.yaml and envs/prod/values.yaml do."""
    installation = release.installation
    last = release.layers.files[-1] if release.layers.files else ""
    if last == release.files.find_file(release.folder, "values.yaml"):
        return release
    is_beside = folder_of(last) == release.folder
    name = environment_of_values_file(last) if is_beside else stage_of(folder_of(last))
    if not name:
        return release
    aliases = tuple(dict.fromkeys((*installation.aliases, name)))
    named = replace(installation, environment=installation.environment or name, aliases=aliases)
    step = Step(last, 1, "deployed with these values", deploys=True)
    return replace(release, installation=named, chain=(*release.chain, step))
