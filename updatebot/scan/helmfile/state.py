"""Load a helmfile for one environment: its parts, bases, values and nested helmfiles."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from updatebot import limits
from updatebot.documents.gotemplate import Coverage, Lenient, Renderer, Value, string
from updatebot.documents.nodes import Map, Node, list_at, map_at, maps_at, merge, str_at, text_at, texts_at
from updatebot.documents.text import Text, unknown
from updatebot.documents.yaml import parse_rendered
from updatebot.errors import Unreadable
from updatebot.model import Step
from updatebot.scan.files import Files, folder_of

_PART_SEPARATOR = re.compile(r"^---[ \t]*\r?$", re.M)
_SETS_VALUES = re.compile(r"^(bases|environments|values):", re.M)
_CONTROL_ACTION = re.compile(r"\{\{-?\s*(if|range|with|\$\w+\s*:=)")
_TWINS = ("", ".tmpl", ".example", ".sample")
_MAX_LOADS = 20_000


@dataclass(frozen=True)
class State:
    path: str
    loader: Loader
    chain: tuple[Step, ...] = ()
    defaults: Map = field(default_factory=dict)
    environment_values: Map = field(default_factory=dict)
    overrides: Map = field(default_factory=dict)  # From the parent's `helmfiles` entry.
    environments: tuple[Map, ...] = ()  # Each `environments` section.
    repositories: dict[str, Map] = field(default_factory=dict)
    settings: Map = field(default_factory=dict)  # `templates`, `lockFilePath` and the like.
    releases: tuple[Map, ...] = ()
    replaced: tuple[Map, ...] = ()  # Releases of an earlier part, which a later list has replaced.
    helmfiles: tuple[Node, ...] = ()
    gaps: tuple[str, ...] = ()

    @property
    def folder(self) -> str:
        return folder_of(self.path)

    def context(self) -> Lenient:
        """The `.` of its templates."""
        values = merge(merge(self.defaults, self.environment_values), self.overrides)
        environment = Lenient(Name=Text(self.loader.environment), Values=values)
        return Lenient(Values=values, StateValues=values, Environment=environment)


class Loader:
    def __init__(self, files: Files, environment: str, coverage: Coverage | None) -> None:
        self.files, self.environment, self._coverage = files, environment, coverage
        self.read: set[str] = set()
        self.errors: list[Unreadable] = []
        self.rendered_any = False
        self._stack: list[str] = []
        self._loads = 0

    def load(self, path: str) -> list[State]:
        """The helmfile's state, and those of the helmfiles nested in it."""
        return list(self._tree(State(path, self)))

    def render(self, text: Text, state: State, context: Lenient, *, probing: bool = False) -> Text:
        if "{{" not in text.value:
            return text
        self.rendered_any = True
        files, folder = self.files, state.folder

        def read_file(name: Value) -> Text:
            path = files.find_file(folder, string(name))
            self.read |= {path} if path else set()
            return files.text(path) if path else unknown(f"the missing file {string(name)}")

        functions = {
            "readFile": read_file,
            "isFile": lambda name: files.find_file(folder, string(name)) is not None,
            "isDir": lambda name: files.tree.locate(folder, string(name)) in files.tree.folders,
        }
        return Renderer(functions, None if probing else self._coverage).render(text, context)

    def find(self, folder: str, name: str) -> list[str]:
        """The files that a name or pattern means; for one that is not committed, its example."""
        stem, dot, extension = name.rpartition(".")
        for pattern in [name + twin for twin in _TWINS] + [f"{stem}{twin}{dot}{extension}" for twin in _TWINS[1:]]:
            if paths := [path for path in self.files.glob(folder, pattern) if path in self.files.tree.files]:
                return paths
        return []

    def read_values(self, path: str, state: State, context: Lenient) -> Text:
        text = self.files.text(path)
        return self.render(text, state, context) if ".gotmpl" in path else text

    def _tree(self, start: State) -> Iterator[State]:
        state = self._file(start.path, start)
        yield state
        self._stack.append(start.path)
        for entry in state.helmfiles:
            name = entry if isinstance(entry, Text) else text_at(entry, "path")
            if not name:
                continue
            given = self._layer(list_at(entry, "values"), replace(state, environment_values={}), "environment_values")
            for path in self.find(state.folder, name.value) or self.find(state.folder, f"{name.value}/*.y*ml*"):
                if path not in self._stack:
                    # helmfile adds repositories to Helm's settings, so a nested file can use its parent's.
                    chain = (name.step("deployed through helmfiles"), *state.chain)
                    overrides = merge(state.overrides, given.environment_values)
                    yield from self._tree(
                        State(path, self, chain, overrides=overrides, repositories=state.repositories)
                    )
        self._stack.pop()

    def _file(self, path: str, state: State) -> State:
        if path in self._stack:
            return state
        self.read.add(path)
        self._stack.append(path)
        self._loads += 1
        try:
            if len(self._stack) > limits.INCLUDE_DEPTH or self._loads > _MAX_LOADS:
                raise Unreadable(
                    path, 1, f"helmfiles include each other over {limits.INCLUDE_DEPTH} levels deep or too often"
                )
            own: tuple[Map, ...] = ()
            for part in self.files.remembered("parts", path, partial(_parts, self.files, path)):
                for document in self._documents(part, path, state) if isinstance(part, Text) else part:
                    state = self._absorb(map_at(document), path, state)
                    if releases := tuple(maps_at(document, "releases")):
                        state, own = replace(state, replaced=(*state.replaced, *own)), releases
            return replace(state, releases=(*state.releases, *own))
        except Unreadable as error:
            self.errors.append(error)
            return state
        finally:
            self._stack.pop()

    def _documents(self, part: Text, path: str, state: State) -> list[Node]:
        if "{{" not in part.value:  # Often the list of environments, which must not be parsed again for each of them.
            return self.files.remembered(f"part {part.runs[0].offset}", path, partial(parse_rendered, part))
        return parse_rendered(self.render(part, state, self._context_for(part, path, state)))

    def _context_for(self, part: Text, path: str, state: State) -> Lenient:
        """A part may use the very values that it declares, which takes a first rendering to learn."""
        if "Values" in part.value and _SETS_VALUES.search(part.value):
            errors = list(self.errors)
            with contextlib.suppress(Unreadable):
                for document in parse_rendered(self.render(part, state, state.context(), probing=True)):
                    state = self._absorb(map_at(document), path, state)
            self.errors = errors
        return state.context()

    def _absorb(self, document: Map, path: str, state: State) -> State:
        for base in texts_at(document, "bases"):
            for found in self.find(state.folder, base.value) or self.find(folder_of(path), base.value):
                state = self._file(found, replace(state, chain=(*state.chain, Step(found, 1, "base"))))
        environments = map_at(document, "environments")
        state = self._layer(list_at(document, "values"), state, "defaults")
        state = self._layer(list_at(environments, self.environment, "values"), state, "environment_values")
        secrets = ("the environment's secrets",) if list_at(environments, self.environment, "secrets") else ()
        settings: Map = {
            key: document[key] for key in ("templates", "lockFilePath", "defaultInherit") if key in document
        }
        return replace(
            state,
            environments=(*state.environments, environments),
            repositories=state.repositories
            | {str_at(entry, "name"): entry for entry in maps_at(document, "repositories")},
            settings=merge(state.settings, settings),
            helmfiles=(*state.helmfiles, *list_at(document, "helmfiles")),
            gaps=(*state.gaps, *secrets),
        )

    def _layer(self, entries: list[Node], state: State, layer: str) -> State:
        """Merge inline maps and values files into one of the state's layers."""
        for entry in entries:
            documents = [entry]
            if isinstance(entry, Text):
                documents = []
                for path in self.find(state.folder, entry.value):
                    self.read.add(path)
                    state = replace(state, chain=(*state.chain, Step(path, 1, "deployed with these values")))
                    documents += self._values_file(path, state)
            for document in documents:
                if isinstance(document, dict) and "sops" not in document:
                    merged: dict[str, Any] = {layer: merge(getattr(state, layer), document)}
                    state = replace(state, **merged)
        return state

    def _values_file(self, path: str, state: State) -> list[Node]:
        try:
            if ".gotmpl" in path:
                return parse_rendered(self.read_values(path, state, state.context()))
            return self.files.documents(path)
        except Unreadable as error:
            self.errors.append(error)
            return []


def _parts(files: Files, path: str) -> list[list[Node] | Text]:
    """A plain file's documents, or the parts of a template, each to be rendered with what the earlier ones left."""
    text = files.text(path)
    if "{{" not in text.value:
        return [files.documents(path)]
    if ".gotmpl" not in path and not _CONTROL_ACTION.search(text.value):
        # helmfile 1 renders only .gotmpl files, but older ones rendered any, and their files are still about.
        with contextlib.suppress(Unreadable):
            return [files.documents(path)]
    edges = [0, *(edge for match in _PART_SEPARATOR.finditer(text.value) for edge in match.span()), len(text.value)]
    parts = (text.slice(start, end) for start, end in zip(edges[::2], edges[1::2], strict=True))
    return [part for part in parts if part.value and not part.value.startswith("%YAML")]  # A directive is no part.
