"""The values of a HelmRelease: `valuesFrom` in order, then the inline ones."""

from __future__ import annotations

import re
from dataclasses import dataclass

from updatebot.formats.objects import add_gaps_of
from updatebot.helm.layers import LayeredValues, Layers
from updatebot.kubernetes.kinds import CONFIG_MAP, GIT_REPOSITORY
from updatebot.kubernetes.resource import Cluster, Resource
from updatebot.kubernetes.secrets import written_in_secret
from updatebot.text.files import Files
from updatebot.text.gotemplate.strings import trim_all
from updatebot.text.gotemplate.values import as_string
from updatebot.text.nodes import Map, is_true, maps_at, node_at, str_at, text_at, texts_at
from updatebot.text.traced import Text


@dataclass(frozen=True, eq=False)
class ReleaseValues(LayeredValues):
    files: Files
    cluster: Cluster
    release: Resource

    def stack(self, layers: Layers) -> None:
        release = self.release
        self._add_files_of_the_chart(layers)
        targeted = []
        for reference in maps_at(release.get("spec", "valuesFrom")):
            text = self._text_of(reference, layers)
            if text and "targetPath" in reference:
                targeted.append((reference, text))
            elif text:
                layers.add_text(f"the ConfigMap {str_at(reference, 'name')}", text)
        layers.add(release.as_applied("spec", "values"))
        for reference, text in targeted:  # A `targetPath` wins even over inline values.
            _set(layers, reference, text)
        if self._chart_files and not self._is_from_git:
            layers.gap("the chart's own valuesFiles", list(self._chart_files))
        if renderers := node_at(release.document, "spec", "postRenderers"):
            layers.gap("the release's postRenderers", renderers)
        add_gaps_of(release, layers, "release")

    @property
    def _chart_files(self) -> list[Text]:
        chart = self.release.get("spec", "chart", "spec")
        return [*filter(None, [text_at(chart, "valuesFile")]), *texts_at(chart, "valuesFiles")]

    @property
    def _is_from_git(self) -> bool:
        return self.release.string("spec", "chart", "spec", "sourceRef", "kind") == GIT_REPOSITORY.name

    def _add_files_of_the_chart(self, layers: Layers) -> None:
        """For a chart from git, these are paths in that repository."""
        for name in self._chart_files if self._is_from_git else ():
            if path := self.files.find_file("", name.value):
                layers.add_file(self.files, path)
            elif not is_true(self.release.get("spec", "chart", "spec", "ignoreMissingValuesFiles")):
                layers.missing_file(name)

    def _text_of(self, reference: Map, layers: Layers) -> Text | None:
        """What an entry of `valuesFrom` names. Where we cannot tell, `layers` gets a gap."""
        kind = str_at(reference, "kind")
        name = str_at(reference, "name")
        found = self.cluster.config_map(self.release.namespace, name) if kind == CONFIG_MAP.name else None
        key = str_at(reference, "valuesKey") or "values.yaml"
        if found and "sops" not in found.document:
            text = found.text("data", key) if found.is_substituted else text_at(found.document, "data", key)
            if text or is_true(reference, "optional"):
                return text
        content = node_at(found.document, "data", key) if found else None
        if kind == "Secret":
            content = written_in_secret(self.files, self.release, name, key)
        target = text_at(reference, "targetPath")
        layers.gap(f"values from the {kind} {name}", reference, target=target, content=content)
        return None


def _set(layers: Layers, reference: Map, text: Text) -> None:
    """Flux hands the text to `--set`, or to `--set-string` if it has quotes around it."""
    path = text_at(reference, "targetPath")
    if is_true(reference, "literal"):
        layers.set(path, as_string(text))
    elif quoted := re.fullmatch(r"""(['"]).*\1""", text.value, re.S):
        layers.set_flag(path, trim_all(quoted[1], text), typed=False)
    else:
        layers.set_flag(path, text)
