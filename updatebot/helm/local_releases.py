"""A release of a chart whose source is in the repository, and the values that its templates and dependencies get."""

from __future__ import annotations

import re
from dataclasses import dataclass
from functools import cached_property

from updatebot.helm.layers import LayeredValues, Layers
from updatebot.model.installations import Installation
from updatebot.model.places import Step
from updatebot.text.files import Files, name_of
from updatebot.text.nodes import Map, str_at, text_at, texts_at, typed

_NAMED_VALUES_FILE = re.compile(r"(?:values[-._](?P<after>.+)|(?P<before>.+)[-._]values)\.ya?ml")


@dataclass(frozen=True, eq=False)
class LocalRelease:
    files: Files
    folder: str
    installation: Installation
    given: LayeredValues  # Without the chart's own values.yaml.
    chain: tuple[Step, ...] = ()
    dormant: bool = False
    git_source: str = ""

    @cached_property
    def layers(self) -> Layers:
        """The chart's values.yaml, and over it what the release is given."""
        layers = Layers()
        if path := self.files.find_file(self.folder, "values.yaml"):
            layers.add_file(self.files, path)
        layers.extend(self.given.layers())
        return layers

    def enables(self, dependency: Map) -> bool:
        """The first path in `condition` that is set decides, and without one the `tags` do."""
        conditions = (path.strip().split(".") for path in str_at(dependency, "condition").split(",") if path)
        if switches := [each for path in conditions if (each := self._switch(path)) is not None]:
            return switches[0]
        tags = [each for tag in texts_at(dependency, "tags") if (each := self._switch(["tags", tag.value])) is not None]
        return any(tags) or not tags

    def _switch(self, path: list[str]) -> bool | None:
        text = text_at(self.layers.traced, *path)
        if not text:
            return None
        value = typed(text, old_booleans=True)
        if value is False and self.layers.has_unread:
            return True  # What we cannot read may switch it on.
        return value if isinstance(value, bool) else bool(text.unknown) or None


@dataclass(frozen=True, eq=False)
class DependencyValues(LayeredValues):
    parent: LocalRelease
    key: str

    def stack(self, layers: Layers) -> None:
        layers.extend(self.parent.layers.of_dependency(self.key))


@dataclass(frozen=True, eq=False)
class AssumedValues(LayeredValues):
    """For a chart that nothing here deploys: one values file, or none. `unplaced` are those that may apply too."""

    files: Files
    path: str | None = None
    unplaced: tuple[str, ...] = ()

    def stack(self, layers: Layers) -> None:
        if self.path:
            layers.add_file(self.files, self.path)
        if self.unplaced:
            layers.gap(f"{', '.join(map(name_of, self.unplaced))}, as Chart.yaml does not say where they apply")


def other_values_files(files: Files, folder: str) -> tuple[str, ...]:
    """Those beside a chart's values.yaml."""
    names = {path: name_of(path) for path in files.tree.folders[folder]}
    return tuple(
        path for path, name in names.items() if "values" in name and name.endswith(".yaml") and name != "values.yaml"
    )


def environment_of_values_file(path: str) -> str:
    """`prod` for values-prod.yaml."""
    named = _NAMED_VALUES_FILE.fullmatch(name_of(path))
    return named["after"] or named["before"] if named else ""
