"""k3s and RKE2, Sveltos, Crossplane and Cluster API, by their shapes."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial

from updatebot.formats.finds import Find, with_detours, with_overridden
from updatebot.formats.objects import each_resource, use_in
from updatebot.formats.operators.shapes import SHAPES, Shape
from updatebot.formats.operators.values import EntryValues
from updatebot.formats.protocol import Format
from updatebot.formats.references import named_chart
from updatebot.kubernetes.resource import Cluster, Resource
from updatebot.model.installations import Installation
from updatebot.text.files import Files
from updatebot.text.gotemplate.coverage import Coverage
from updatebot.text.gotemplate.render import Renderer
from updatebot.text.gotemplate.strings import trim_prefix
from updatebot.text.gotemplate.values import Lenient
from updatebot.text.nodes import Map, Node, is_true, maps_at, text_at
from updatebot.text.traced import Text, readable

_SHAPE_OF = {kind: shape for shape in SHAPES for kind in shape.kinds}


class Operators(Format):
    kinds = (*_SHAPE_OF, *(shape.overrides for shape in SHAPES if shape.overrides))

    def finds(self, files: Files, clusters: Sequence[Cluster]) -> Iterator[Find]:
        return each_resource(clusters, _SHAPE_OF, partial(_finds, files))


def _entries(found: Node) -> list[Map]:
    return maps_at(found if isinstance(found, list) else [found])


def _finds(files: Files, cluster: Cluster, resource: Resource) -> Iterator[Find]:
    shape = _SHAPE_OF[resource.kind]
    path = shape.entries.split(".")
    # Versions have Flux's variables filled in wherever a Kustomization may apply them, and values only where one does.
    for entry, applied in zip(_entries(resource.get(*path)), _entries(resource.as_applied(*path)), strict=True):
        reader = _Entry(files, cluster, resource, shape, entry, EntryValues(cluster, resource, shape, applied))
        yield from reader.finds()
        yield from with_detours(reader.coverage, reader.finds)


class _Entry:
    def __init__(
        self, files: Files, cluster: Cluster, resource: Resource, shape: Shape, entry: Map, values: EntryValues
    ) -> None:
        self._files = files
        self._cluster = cluster
        self._resource = resource
        self._shape = shape
        self._entry = entry
        self._values = values
        self.coverage = Coverage()

    def finds(self) -> Iterator[Find]:
        shape = self._shape
        return with_overridden(self._find, self._field(shape.address) or self._chart(), self._field(shape.version))

    def _field(self, path: str) -> Text | None:
        text = text_at(self._entry, *path.split("."))
        if not text or not self._shape.is_template or "{{" not in text.value:
            return text
        return Renderer(coverage=self.coverage).render_field(text, Lenient()).strip()

    def _chart(self) -> Text | None:
        chart, alias, url = map(self._field, (self._shape.chart, self._shape.alias, self._shape.repository))
        if not chart or not self._shape.alias:
            return chart
        if url and url.value.startswith("oci://"):  # Only there can a chart's own name have a slash.
            return trim_prefix(f"{alias.value}/", chart) if alias else chart
        return chart.slice(chart.value.rfind("/") + 1)

    def _find(self, chart: Text | None, version: Text | None) -> Find:
        shape, resource = self._shape, self._resource
        plain_http = is_true(self._entry, *shape.plain_http.split("."))
        named = named_chart(self._files, self._field(shape.repository), chart, plain_http=plain_http)
        name, namespace = self._field(shape.name), self._field(shape.namespace)
        installation = Installation(
            name=readable(name.value if name else resource.name or named.chart.name),
            values=self._values,
            namespace=readable(namespace.value if namespace else resource.namespace),
        )
        use = use_in(self._cluster, resource, f"{shape.tool}/{resource.kind.name}", named.chart, installation)
        return Find(use, named.tag or version, chart or resource.origin, named.digest or self._field(shape.digest))
