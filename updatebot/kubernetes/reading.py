"""Read the objects in a manifest file, or in the templates of a chart."""

from __future__ import annotations

import contextlib
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from updatebot.helm.local_charts import chart_of_template, local_charts
from updatebot.kubernetes.kinds import CONFIG_MAP_WORD, Kinds
from updatebot.kubernetes.resource import Cluster, Resource, resources_in
from updatebot.model.places import Step
from updatebot.support.errors import Unreadable
from updatebot.text.files import Files, is_yaml, name_of
from updatebot.text.gotemplate.coverage import Coverage
from updatebot.text.gotemplate.render import Renderer
from updatebot.text.gotemplate.values import Lenient
from updatebot.text.nodes import Map, Node, merge
from updatebot.text.traced import Text
from updatebot.text.yaml import parse_rendered

_VALUES_FILE = re.compile(r"(?:values[-._](?P<after>.+)|(?P<before>.+)[-._]values)\.ya?ml")  # For one environment.


def manifests(files: Files, kinds: Kinds) -> dict[str, list[Resource]]:
    """The objects that matter to us, by file."""
    paths = files.holding(*kinds.words)
    if any(re.search("substituteFrom|valuesFrom", files.file(path).content) for path in paths):
        paths = sorted({*paths, *files.holding(CONFIG_MAP_WORD)})
    read = ((path, _read(files, kinds, path)) for path in paths if chart_of_template(files, path) is None)
    return {path: resources for path, resources in read if resources}


def _read(files: Files, kinds: Kinds, path: str) -> list[Resource]:
    content = files.file(path).content
    if not kinds.may_be_in(content):
        return []
    if not is_yaml(path) and not re.search(r"""\A\s*[{\[]|^["']?apiVersion""", content, re.M):
        return []
    try:
        return _resources(kinds, files.documents(path))
    except Unreadable as error:
        if "{{" in content:  # Someone's template: its literal pins still count.
            with contextlib.suppress(Unreadable):
                return _resources(kinds, parse_rendered(Renderer().render(files.text(path), Lenient())), templated=True)
        if is_yaml(path) or path.lower().endswith(".json"):
            files.report(error)
        return []


def _resources(kinds: Kinds, documents: list[Node], *, templated: bool = False) -> list[Resource]:
    found = (resource for document in documents for resource in resources_in(document, kinds))
    return [resource._replace(templated=True) for resource in found] if templated else list(found)


def templated_clusters(files: Files, kinds: Kinds) -> Iterator[Cluster]:
    """What the repository's own charts make of their values: an app of apps, or a chart of HelmReleases."""
    templates = defaultdict(list)
    for path in files.holding(*kinds.words):
        folder = chart_of_template(files, path)
        if folder is not None and kinds.may_be_in(files.file(path).content):
            templates[folder].append(path)
    for folder, paths in templates.items():
        if not files.shared(local_charts)[folder].vendored:
            yield from _OwnChart(files, kinds, folder, paths).clusters()


@dataclass(frozen=True)
class _OwnChart:
    files: Files
    kinds: Kinds
    folder: str
    templates: list[str]
    coverage: Coverage = field(default_factory=Coverage)

    def clusters(self) -> Iterator[Cluster]:
        defaults_path = self.files.find_file(self.folder, "values.yaml")
        defaults = self.files.document(defaults_path) if defaults_path else {}
        yield Cluster(resources=list(self._render(defaults, report=True)))
        for path in self.files.tree.folders[self.folder]:
            named = _VALUES_FILE.fullmatch(name_of(path))
            if named and path in self.files.tree.files:
                values = merge(defaults, self.files.document(path), null_deletes=True)
                step = Step(path, 1, "deployed with these values", deploys=True)
                name = named["after"] or named["before"]
                yield Cluster(name, [each.through(step) for each in self._render(values, report=False)], alias=name)
        for _ in self.coverage.detours():
            yield Cluster(resources=list(self._render(defaults, report=False)), dormant=True)

    def _render(self, values: Map, *, report: bool) -> Iterator[Resource]:
        dot = Lenient(Values=values, Release=Lenient(), Chart=Lenient(Name=Text(name_of(self.folder))))
        renderer = Renderer(coverage=self.coverage)
        for path in self.files.glob(self.folder, "templates/_*"):
            with contextlib.suppress(Unreadable):
                if path in self.files.tree.files:
                    renderer.render(self.files.text(path), dot)  # For its defines.
        for path in self.templates:
            try:
                documents = parse_rendered(renderer.render(self.files.text(path), dot))
                yield from _resources(self.kinds, documents, templated=True)
            except Unreadable as error:
                if report and is_yaml(path):
                    self.files.report(error)
