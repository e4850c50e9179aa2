"""The Applications that an ApplicationSet makes, as far as the repository tells."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator
from posixpath import basename, splitext
from typing import NamedTuple

from updatebot import limits
from updatebot.documents.gotemplate import Coverage, Lenient, Renderer
from updatebot.documents.nodes import (
    Map,
    Node,
    is_true,
    list_at,
    map_at,
    map_scalars,
    maps_at,
    merge,
    str_at,
    text_at,
    texts_at,
)
from updatebot.documents.text import Text, unknown
from updatebot.documents.yaml import first_map, parse_rendered
from updatebot.errors import Unreadable
from updatebot.scan.environments import place_of, told_apart
from updatebot.scan.files import Files, folder_of
from updatebot.scan.manifests import Resource

_PLACEHOLDER = re.compile(r"\{\{\s*([^{}\s]+)\s*\}\}")
_SIDE_BY_SIDE = re.compile(r"[^*]*\*[^/]*")  # As in `envs/*.yaml`.
_ENVIRONMENT_KEYS = ("environment", "env", "stage", "cluster")


class Environment(NamedTuple):
    """What a generator's element stands for. `alias` is the parameter's value, or the last part of its path."""

    name: str = ""
    alias: str = ""
    is_folder: bool = False  # It may be an application's, which only the chart's name can show.

    def for_chart(self, chart: str) -> str:
        above, _, last = self.name.rpartition("/")
        return above if self.is_folder and last == chart else self.name


class _Element(NamedTuple):
    parameters: Map
    environment: Environment = Environment()
    template: Map = {}  # noqa: RUF012


def applications(files: Files, application_set: Resource, coverage: Coverage) -> Iterator[tuple[Map, Environment]]:
    """Each Application, with the environment that its generator stands for."""
    spec = map_at(application_set.get("spec"))
    generators = _Generators(files, application_set, is_true(spec, "goTemplate"), coverage)
    elements = [element for generator in maps_at(spec, "generators") for element in generators.elements(generator)]
    for element in elements or [_Element(Lenient())]:
        template = merge(map_at(spec, "template"), element.template)
        application = map_at(generators.fill(template, element.parameters))
        if patch := text_at(generators.fill(spec.get("templatePatch"), element.parameters)):
            with files.reporting():
                application = merge(application, first_map(parse_rendered(patch)), null_deletes=True)
        yield application, element.environment


class _Generators:
    def __init__(self, files: Files, application_set: Resource, go_template: bool, coverage: Coverage) -> None:
        self._files, self._set, self._go_template, self._coverage = files, application_set, go_template, coverage

    def fill(self, node: Node, parameters: Map) -> Node:
        if not node:
            return node
        renderer = Renderer(coverage=self._coverage)

        def fill_text(text: Text) -> Text:
            if "{{" not in text.value:
                return text
            try:
                return renderer.render(text, parameters) if self._go_template else _replace(text, parameters)
            except Unreadable:
                return unknown("a template with wrong syntax", text)

        return map_scalars(node, fill_text)

    def elements(self, generator: Map) -> list[_Element]:
        kind = next((key for key in generator if key != "selector"), "")
        spec = map_at(generator, kind)
        read = {
            "list": self._list,
            "clusters": _clusters,
            "git": self._git,
            "merge": self._merge,
            "matrix": self._matrix,
        }
        elements: list[_Element] = []
        for element in read[kind](spec) if kind in read else [_Element(Lenient())]:
            if len(elements) >= limits.RESOURCES:
                raise Unreadable(*self._set.step[:2], f"its generators make more than {limits.RESOURCES:,} elements")
            if values := self.fill(map_at(spec, "values"), element.parameters):
                element = element._replace(parameters=type(element.parameters)(element.parameters, values=values))
            elements.append(element._replace(template=merge(element.template, map_at(spec, "template"))))
        return elements

    def _list(self, spec: Map) -> Iterator[_Element]:
        listed = maps_at(spec, "elements")
        if text := text_at(spec, "elementsYaml"):
            listed = listed + [item for document in parse_rendered(text) for item in maps_at(document)]
        return (_Element(item, _environment(item)) for item in listed)

    def _git(self, spec: Map) -> Iterator[_Element]:
        found = False
        for key, wanted in (("files", self._files.tree.files), ("directories", self._files.tree.folders)):
            paths: dict[str, bool] = {}
            for entry in sorted(maps_at(spec, key), key=lambda entry: is_true(entry, "exclude")):
                matches = self._files.glob("", str_at(entry, "path"))
                paths |= dict.fromkeys((path for path in matches if path in wanted), not is_true(entry, "exclude"))
            side_by_side = any(_SIDE_BY_SIDE.fullmatch(str_at(entry, "path")) for entry in maps_at(spec, key))
            included = sorted(path for path, is_included in paths.items() if is_included)
            environments = _environments_of(included, side_by_side)
            for path in included:
                found = True
                yield from self._from_path(path, key == "files", str_at(spec, "pathParamPrefix"), environments[path])
        if not found:  # It reads another repository.
            yield _Element(Lenient())

    def _from_path(self, path: str, is_file: bool, prefix: str, environment: Environment) -> Iterator[_Element]:
        folder = folder_of(path) if is_file else path
        name = folder.rpartition("/")[2]
        about: Map = {
            "path": Text(folder),
            "basename": Text(name),
            "basenameNormalized": Text(re.sub(r"[^a-z0-9.-]", "-", name.lower())),
            "filename": Text(path.rpartition("/")[2]),
            "segments": [Text(part) for part in folder.split("/")],
        }
        added: Map = {prefix: {"path": about}} if prefix else {"path": about}
        if not is_file:
            yield _Element(added)
            return
        with self._files.reporting():
            for document in self._files.documents(path)[:1]:
                for item in [document] if isinstance(document, dict) else maps_at(document):
                    given = _environment(item)
                    yield _Element(item | added, given if given.name else environment)

    def _matrix(self, spec: Map) -> Iterator[_Element]:
        children = maps_at(spec, "generators")
        for first in self.elements(children[0]) if len(children) == 2 else ():
            for second in self.elements(map_at(self.fill(children[1], first.parameters))):
                yield _combined(second, first)

    def _merge(self, spec: Map) -> Iterator[_Element]:
        keys = [key.value for key in texts_at(spec, "mergeKeys")]

        def identity(element: _Element) -> tuple[str, ...] | None:
            values = [_parameter(element.parameters, key) for key in keys]
            known = [value.value for value in values if isinstance(value, Text) and not value.unknown]
            return tuple(known) if len(known) == len(keys) else None

        bases, *layers = [self.elements(child) for child in maps_at(spec, "generators")] or [[]]
        overrides = [element for layer in layers for element in layer]
        by_identity = defaultdict(list)
        for element in overrides:
            by_identity[identity(element)].append(element)
        for base in bases:
            known = identity(base)
            for override in by_identity[known] if known else ():
                base = _combined(base, override)
            yield base
            # Which clusters an override meets is decided in the cluster, so each is one more possibility.
            yield from (_combined(base, override) for override in (by_identity[None] if known else overrides))


def _clusters(spec: Map) -> Iterator[_Element]:
    labels = Lenient(map_at(spec, "selector", "matchLabels"))
    for expression in maps_at(spec, "selector", "matchExpressions"):
        if str_at(expression, "operator") == "In" and len(allowed := list_at(expression, "values")) == 1:
            labels[str_at(expression, "key")] = allowed[0]
    environment = _environment({key.rpartition("/")[2]: value for key, value in labels.items()})
    yield _Element(Lenient(metadata=Lenient(labels=labels, annotations=Lenient())), environment)


def _combined(under: _Element, over: _Element) -> _Element:
    kind = Lenient if isinstance(under.parameters, Lenient) or isinstance(over.parameters, Lenient) else dict
    named = over.environment if over.environment.name else under.environment
    environment = named._replace(alias=over.environment.alias or under.environment.alias)
    return _Element(kind(merge(under.parameters, over.parameters)), environment)


def _environment(parameters: Map) -> Environment:
    names = (text_at(parameters, key) or text_at(parameters, key, "name") for key in _ENVIRONMENT_KEYS)
    return next((Environment(name.value, name.value) for name in names if name and not name.unknown), Environment())


def _environments_of(paths: list[str], side_by_side: bool) -> dict[str, Environment]:
    """Files that lie `side_by_side` are told apart by their names, and others by their folders."""
    folders = {path: splitext(path)[0] if side_by_side else folder_of(path) for path in paths}
    places = {folder: place_of(folder) for folder in folders.values()}
    names = told_apart(places, {folder: {"the template"} for folder in places})
    return {
        path: Environment(names[folder], basename(folder), is_folder=basename(folder_of(folder)) != "clusters")
        for path, folder in folders.items()
    }


def _parameter(node: Node, name: str) -> Node:
    """Look up a flattened name such as `values.version` or `path[0]`, in which a key may itself hold dots."""
    if not isinstance(node, dict):
        return None
    if name in node:
        found = node[name]
        return found.get("path") if name == "path" and isinstance(found, dict) else found
    if segment := re.fullmatch(r"path\[(\d{1,3})\]", name):
        return next(iter(list_at(node, "path", "segments")[int(segment[1]) :]), None)
    inner = (_parameter(node[key], name[len(key) + 1 :]) for key in node if name.startswith(f"{key}."))
    return next(filter(None, inner), None)


def _replace(text: Text, parameters: Map) -> Text:
    """Argo CD's default template syntax: placeholders and nothing else."""

    def filled(match: re.Match[str]) -> Text:
        value, written = _parameter(parameters, match[1]), text.slice(*match.span())
        if isinstance(value, Text):
            return value.through(written.step(match[0]))
        return unknown(f"the generator parameter {match[1]}", written)

    return text.sub(_PLACEHOLDER, filled)
