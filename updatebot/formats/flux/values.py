"""The values of a HelmRelease: `valuesFrom` in order, then the inline ones."""

from __future__ import annotations

from dataclasses import dataclass

from updatebot.helm.layers import Layers, as_set
from updatebot.kubernetes.kinds import CONFIG_MAP
from updatebot.kubernetes.resource import Cluster, Resource
from updatebot.model.values import Values
from updatebot.text.nodes import Map, is_true, maps_at, node_at, str_at, text_at
from updatebot.text.traced import Text


@dataclass(frozen=True, eq=False)
class ReleaseValues:
    cluster: Cluster
    release: Resource

    def read(self) -> Values:
        release = self.release
        layers = Layers()
        targeted = []
        for reference in maps_at(release.get("spec", "valuesFrom")):
            text = self._text_of(reference, layers)
            path = text_at(reference, "targetPath")
            if text and path:
                targeted.append((path, as_set(text)))
            elif text:
                layers.add_text(f"the ConfigMap {str_at(reference, 'name')}", text)
        layers.add(release.as_applied("spec", "values"))
        for path, value in targeted:  # A `targetPath` wins even over inline values.
            layers.set(path, value)
        if files := node_at(release.document, "spec", "chart", "spec", "valuesFiles"):
            layers.gap("the chart's own valuesFiles", files)
        if renderers := node_at(release.document, "spec", "postRenderers"):
            layers.gap("the release's postRenderers", renderers)
        if release.templated:
            layers.gap("whatever overrides the values of the template that makes this release")
        return layers.result()

    def _text_of(self, reference: Map, layers: Layers) -> Text | None:
        """What an entry of `valuesFrom` names. Where we cannot tell, `layers` gets a gap."""
        kind = str_at(reference, "kind")
        name = str_at(reference, "name")
        found = self.cluster.config_map(self.release.namespace, name) if kind == CONFIG_MAP.name else None
        if found and "sops" not in found.document:
            text = text_at(found.as_applied("data", str_at(reference, "valuesKey") or "values.yaml"))
            if text or is_true(reference, "optional"):
                return text
        layers.gap(f"values from the {kind} {name}", reference, target=text_at(reference, "targetPath"))
        return None
