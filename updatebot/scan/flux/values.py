"""The values of a HelmRelease: `valuesFrom` in order, then the inline ones."""

from __future__ import annotations

from functools import partial

from updatebot.documents.nodes import is_true, maps_at, node_at, str_at, text_at
from updatebot.model import Values
from updatebot.scan.layers import Layers, as_set
from updatebot.scan.manifests import Cluster, Resource


def release_values(cluster: Cluster, release: Resource) -> Values:
    layers, targeted = Layers(), []
    for reference in maps_at(release.get("spec", "valuesFrom")):
        kind, name = str_at(reference, "kind"), str_at(reference, "name")
        found = cluster.config_map(release.namespace, name) if kind == "ConfigMap" else None
        readable = found and "sops" not in found.document
        text = (
            text_at(found.as_applied("data", str_at(reference, "valuesKey") or "values.yaml"))
            if found and readable
            else None
        )
        if text and (path := str_at(reference, "targetPath")):
            targeted.append((path, as_set(text)))
        elif text:
            layers.add_yaml(f"the ConfigMap {name}", partial(text.slice, 0))
        elif kind != "ConfigMap" or not (readable and is_true(reference, "optional")):
            layers.gap(f"values from the {kind} {name}")
    layers.add(release.as_applied("spec", "values"))
    for path, value in targeted:  # A `targetPath` wins even over inline values.
        layers.set(path, value)
    if node_at(release.document, "spec", "chart", "spec", "valuesFiles"):
        layers.gap("the chart's own valuesFiles")
    if node_at(release.document, "spec", "postRenderers"):
        layers.gap("the release's postRenderers")
    if release.templated:
        layers.gap("whatever overrides the values of the template that makes this release")
    return layers.result()
