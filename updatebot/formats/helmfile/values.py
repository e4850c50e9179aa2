"""The values of a helmfile release: `valuesTemplate` and `values` in order, then what it sets."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial

from updatebot.formats.helmfile.state import HelmfileState
from updatebot.helm import set_syntax
from updatebot.helm.layers import LayeredValues, Layers
from updatebot.helm.local_charts import local_charts
from updatebot.text.files import is_yaml
from updatebot.text.gotemplate.values import Lenient
from updatebot.text.nodes import Map, Node, list_at, map_scalars, maps_at, str_at, text_at, texts_at
from updatebot.text.traced import Text, unknown

_NOT_FOLLOWED = ("secrets", "jsonPatches", "strategicMergePatches", "transformers", "postRenderer")


@dataclass(frozen=True, eq=False)
class HelmfileValues(LayeredValues):
    state: HelmfileState
    release: Map
    context: Lenient

    def stack(self, layers: Layers) -> None:
        self.stack_values(layers)
        if folder := self._folder_of_manifests():
            files = self.state.loader.files
            paths = (f"{folder}/{name}" for name in files.names_below(folder))
            texts = files.texts(path for path in paths if path in files.tree.files and is_yaml(path))
            layers.gap(f"the manifests in {folder}, which is no chart", self.release.get("chart"), content=texts)

    def stack_values(self, layers: Layers) -> None:
        """What a dependency gets its share of too."""
        for entry in [*list_at(self._expanded("valuesTemplate")), *list_at(self.release, "values")]:
            self._add(layers, entry)
        self._set(layers, self._expanded("setTemplate"), typed=True)
        self._set(layers, self.release.get("set"), typed=True)
        self._set(layers, self.release.get("setString"), typed=False)
        for key in _NOT_FOLLOWED:
            if self.release.get(key):
                layers.gap(f"the release's {key}", self.release[key], content=self._contents(self.release[key]))
        if secrets := list(self.state.secrets):
            layers.gap("the environment's secrets", content=self._contents(secrets))

    def _folder_of_manifests(self) -> str | None:
        """In place of a chart, helmfile takes a folder of manifests or a kustomization."""
        files, chart = self.state.loader.files, self.expand(text_at(self.release, "chart"))
        if not chart or chart.value.partition("/")[0] in self.state.repositories:
            return None
        folder = files.tree.locate(self.state.folder, chart.value)
        return folder if folder in files.tree.folders and folder not in files.shared(local_charts) else None

    def _set(self, layers: Layers, entries: Node, *, typed: bool) -> None:
        """helmfile escapes braces and commas, so only `values` makes a list."""
        for entry in maps_at(entries):
            value = entry.get("value") or entry.get("values")
            if not value and "file" in entry:
                layers.set(text_at(entry, "name"), next(iter(self._contents([entry["file"]])), unknown("a file")))
            else:
                scalars = map_scalars(value or Text(""), partial(set_syntax.scalar, typed=typed))
                layers.set(text_at(entry, "name"), scalars)

    def _contents(self, entries: Node) -> list[Node]:
        """Of the files that these name."""
        loader = self.state.loader
        names = filter(None, map(self.expand, texts_at(entries)))
        return loader.files.texts(path for name in names for path in loader.find(self.state.folder, name.value))

    def _expanded(self, key: str) -> Node:
        return map_scalars(self.release.get(key), self.expand)

    def expand(self, text: Text | None) -> Text | None:
        return self.state.loader.expand(text, self.state, self.context)

    def _add(self, layers: Layers, entry: Node) -> None:
        """An entry is a map, or the name of a file."""
        name = self.expand(entry) if isinstance(entry, Text) else None
        if not name or name.unknown:
            layers.add(name or entry)
            return
        loader = self.state.loader
        paths = loader.find(self.state.folder, name.value)
        for path in paths:
            if ".gotmpl" in path:
                layers.files.append(path)
                layers.add_yaml(path, partial(loader.render_values, path, self.context))
            else:
                layers.add_file(loader.files, path)
        if not paths and str_at(self.release, "missingFileHandler") in ("", "Error"):
            layers.missing_file(name)


@dataclass(frozen=True, eq=False)
class AddedDependencyValues(LayeredValues):
    """Of a chart that a release adds under `dependencies`."""

    release: HelmfileValues
    key: str
    own_chart: str | None

    def stack(self, layers: Layers) -> None:
        files = self.release.state.loader.files
        whole = Layers()
        if path := self.own_chart is not None and files.find_file(self.own_chart, "values.yaml"):
            whole.add_file(files, path)
        self.release.stack_values(whole)
        layers.extend(whole.of_dependency(self.key))
