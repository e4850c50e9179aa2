"""The values of an Application's source: `valueFiles` in order, then the inline ones, then `parameters`."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from updatebot.formats.objects import add_gaps_of
from updatebot.helm import set_syntax
from updatebot.helm.layers import LayeredValues, Layers
from updatebot.kubernetes.resource import Resource
from updatebot.text.files import Files
from updatebot.text.fillings import fillings, replace_in
from updatebot.text.nodes import Map, is_true, maps_at, str_at, text_at, texts_at
from updatebot.text.traced import UNKNOWN_PATTERN, Text, unknown

_BUILD_VARIABLE = re.compile(r"\$(?:\$|\{(?P<braced>\w+)\}|(?P<bare>\w+))")


@dataclass(frozen=True, eq=False)
class ApplicationValues(LayeredValues):
    files: Files
    resource: Resource
    helm: Map
    chart_folder: str | None = None  # Of a chart in this repository, from where the paths start.

    def stack(self, layers: Layers) -> None:
        helm = self.helm
        self._add_files(layers)
        if "valuesObject" in helm:
            layers.add(helm["valuesObject"])
        elif inline := text_at(helm, "values"):
            layers.add_text("values", inline)
        for parameter in maps_at(helm, "parameters"):
            _set(layers, parameter)
        if helm.get("fileParameters"):
            paths = (path for each in maps_at(helm, "fileParameters") for path in self._paths_of(str_at(each, "path")))
            layers.gap("fileParameters", helm["fileParameters"], content=self.files.texts(paths))
        add_gaps_of(self.resource, layers, "Application")

    def for_each_file(self) -> Iterator[tuple[str, ApplicationValues]]:
        """Where a file's name has an unknown in it, such as the cluster's: each value of that which names a file."""
        names = texts_at(self.helm, "valueFiles")
        found: dict[str, dict[str, None]] = {}
        for name in (each.value for each in names if each.unknown):
            folder, path = self._start_of(name)
            if folder is not None:
                existing = self.files.glob(folder, UNKNOWN_PATTERN.sub("*", path))
                tail = re.sub(r"^(\.\.?/)+", "", path)
                depth = tail.count("/") + 1
                if filled := fillings(tail, ("/".join(each.split("/")[-depth:]) for each in existing)):
                    found.setdefault(filled[0], {}).update(dict.fromkeys(filled[1]))
        for what, texts in found.items():
            for text in texts:
                filled_names = [replace_in(name, what, text) for name in names]
                yield text, replace(self, helm={**self.helm, "valueFiles": [*filled_names]})

    def _add_files(self, layers: Layers) -> None:
        """`$ref/` names another source, which we take for this repository if it has any of the files."""
        paths = {name: self._paths_of(name.value) for name in texts_at(self.helm, "valueFiles")}
        is_here = self.chart_folder is not None or any(paths.values())
        may_be_missing = is_here and is_true(self.helm, "ignoreMissingValueFiles")
        for name, found in paths.items():
            for path in found:
                layers.add_file(self.files, path)
            is_sure = self._start_of(name.value)[0] is not None and re.fullmatch(r"\$?[\w.*/-]+", name.value)
            if not found and not (may_be_missing and is_sure):
                layers.missing_file(name)

    def _start_of(self, name: str) -> tuple[str | None, str]:
        """The folder that a name starts from, if that is in this repository, and the path from there."""
        if name.startswith("$"):
            return "", name.partition("/")[2].lstrip("/")
        if name.startswith("/") and self.chart_folder is not None:
            return "", name.lstrip("/")
        return self.chart_folder, name

    def _paths_of(self, name: str) -> list[str]:
        folder, path = self._start_of(name)
        if folder is None:
            return []
        return sorted(each for each in self.files.glob(folder, path) if each in self.files.tree.files)


def _set(layers: Layers, parameter: Map) -> None:
    """Argo CD fills in its build environment, and escapes the commas of all but a list."""
    value = text_at(parameter, "value") or Text("")

    def filled(variable: re.Match[str]) -> Text | str:
        name = variable["braced"] or variable["bare"]
        return unknown(f"the build variable {name}", value) if name else "$"

    if "$" in value.value:
        value = value.sub(_BUILD_VARIABLE, filled)
    name = text_at(parameter, "name")
    typed = not is_true(parameter, "forceString")
    if set_syntax.is_list(value):
        layers.set_flag(name, value, typed=typed)
    else:
        layers.set(name, set_syntax.scalar(value, typed=typed))
