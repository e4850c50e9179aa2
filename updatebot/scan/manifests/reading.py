"""Read the objects in a manifest file, or in the templates of a chart."""

from __future__ import annotations

import contextlib
import re
from collections import defaultdict
from collections.abc import Iterator
from functools import partial

from updatebot.documents.gotemplate import Coverage, Lenient, Renderer
from updatebot.documents.nodes import Map, Node, merge
from updatebot.documents.text import Text
from updatebot.documents.yaml import parse_rendered
from updatebot.errors import Unreadable
from updatebot.model import Step
from updatebot.scan.files import Files, is_yaml
from updatebot.scan.localcharts import chart_of_template, local_charts
from updatebot.scan.manifests.resource import KIND_PATTERN, Cluster, Resource, resources_in

_VALUES_FILE = re.compile(r"(?:values[-._](.+)|(.+)[-._]values)\.ya?ml")  # For one environment.


def manifests(files: Files) -> dict[str, list[Resource]]:
    """The objects that matter to us, by file."""
    paths = _candidates(files)
    if any(re.search("substituteFrom|valuesFrom", files.file(path).content) for path in paths):
        paths = sorted({*paths, *files.holding(b"ConfigMap")})
    read = ((path, _read(files, path)) for path in paths if chart_of_template(files, path) is None)
    return {path: resources for path, resources in read if resources}


def _candidates(files: Files) -> list[str]:
    return files.holding(b"fluxcd.", b"argoproj.io/")


def _read(files: Files, path: str) -> list[Resource]:
    content = files.file(path).content
    if not KIND_PATTERN.search(content):
        return []
    if not is_yaml(path) and not re.search(r"""\A\s*[{\[]|^["']?apiVersion""", content, re.M):
        return []
    try:
        return _resources(files.documents(path))
    except Unreadable as error:
        if "{{" in content:  # Someone's template: its literal pins still count.
            with contextlib.suppress(Unreadable):
                return _resources(parse_rendered(Renderer().render(files.text(path), Lenient())), templated=True)
        if is_yaml(path) or path.lower().endswith(".json"):
            files.report(error)
        return []


def _resources(documents: list[Node], templated: bool = False) -> list[Resource]:
    found = (resource for document in documents for resource in resources_in(document))
    return [resource._replace(templated=True) for resource in found] if templated else list(found)


def templated_clusters(files: Files) -> Iterator[Cluster]:
    """What the repository's own charts make of their values: an app of apps, or a chart of HelmReleases."""
    templates = defaultdict(list)
    for path in _candidates(files):
        folder = chart_of_template(files, path)
        if folder is not None and KIND_PATTERN.search(files.file(path).content):
            templates[folder].append(path)
    for folder, paths in templates.items():
        if files.shared(local_charts)[folder].vendored:
            continue
        defaults = files.document(path) if (path := files.find_file(folder, "values.yaml") or "") else {}
        render = partial(_render, files, folder, paths, coverage := Coverage())
        yield Cluster(resources=list(render(defaults, report=True)))
        for path in files.tree.folders[folder]:
            if path in files.tree.files and (named := _VALUES_FILE.fullmatch(path.rpartition("/")[2])):
                values = merge(defaults, files.document(path), null_deletes=True)
                step = Step(path, 1, "deployed with these values")
                name = named[1] or named[2]
                yield Cluster(name, [each.through(step) for each in render(values, report=False)], alias=name)
        for _ in coverage.detours():
            yield Cluster(resources=list(render(defaults, report=False)), dormant=True)


def _render(
    files: Files, folder: str, paths: list[str], coverage: Coverage, values: Map, report: bool
) -> Iterator[Resource]:
    chart = Lenient(Name=Text(folder.rpartition("/")[2]))
    dot = Lenient(Values=values, Release=Lenient(), Chart=chart)
    renderer = Renderer(coverage=coverage)
    for path in files.glob(folder, "templates/_*"):
        with contextlib.suppress(Unreadable):
            if path in files.tree.files:
                renderer.render(files.text(path), dot)  # For its defines.
    for path in paths:
        try:
            yield from _resources(parse_rendered(renderer.render(files.text(path), dot)), templated=True)
        except Unreadable as error:
            if report and is_yaml(path):
                files.report(error)
