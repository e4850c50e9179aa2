"""Rancher Fleet: fleet.yaml, and the HelmOp and Bundle objects, which have the same fields."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from updatebot.formats.finds import Find, use_for, with_overridden
from updatebot.formats.objects import each_resource, use_in
from updatebot.formats.protocol import Format
from updatebot.formats.references import named_chart
from updatebot.helm.layers import LayeredValues, Layers
from updatebot.helm.local_charts import chart_of_template, local_chart_at
from updatebot.kubernetes.kinds import Kind
from updatebot.kubernetes.resource import Cluster, Resource
from updatebot.model.installations import Installation
from updatebot.model.packages import ChartRef
from updatebot.model.pins import Use
from updatebot.text.files import Files, folder_of, name_of
from updatebot.text.gotemplate.lexer import Delimiters
from updatebot.text.gotemplate.render import Renderer
from updatebot.text.gotemplate.values import Lenient
from updatebot.text.nodes import Map, Node, is_true, map_at, maps_at, scalars, str_at, text_at, texts_at
from updatebot.text.traced import Text, readable, unknown

_OBJECTS = tuple(
    Kind("fleet.cattle.io", name, application_paths=("/spec/helm/chart",)) for name in ("HelmOp", "Bundle")
)
_HELM_KEY = re.compile(r"""\bhelm["']?[ \t]*:""")
_CLUSTER_LABEL = re.compile(r"global\.fleet\.clusterLabels\.(?P<label>.+)")

_UseMaker = Callable[[ChartRef, Installation], Use]


class Fleet(Format):
    kinds = _OBJECTS

    def finds(self, files: Files, clusters: Sequence[Cluster]) -> Iterator[Find]:
        return each_resource(clusters, _OBJECTS, partial(_in_object, files))

    def finds_in_files(self, files: Files) -> Iterator[Find]:
        for path in filter(partial(_is_a_bundle, files), files.named("fleet.yaml", "fleet.yml")):
            bundle = files.document(path)
            if first := next(scalars(bundle.get("helm") or bundle), None):
                make_use = partial(_use_in_file, first)
                yield from _Bundle(files, bundle, folder_of(path), name_of(folder_of(path)), first, make_use).finds()


def _is_a_bundle(files: Files, path: str) -> bool:
    """Other things are called Fleet too, and a manifest or a template for one may have this name."""
    with files.reporting():
        return chart_of_template(files, path) is None and _HELM_KEY.search(files.file(path).content) is not None
    return False


def _use_in_file(first: Text, chart: ChartRef, installation: Installation) -> Use:
    return use_for("fleet/fleet.yaml", chart, installation, [first.step(f"bundle {installation.name}")])


def _in_object(files: Files, cluster: Cluster, resource: Resource) -> Iterator[Find]:
    make_use = partial(use_in, cluster, resource, f"fleet/{resource.kind.name}")
    return _Bundle(files, map_at(resource.as_applied("spec")), None, resource.name, resource.origin, make_use).finds()


@dataclass(frozen=True)
class _Bundle:
    files: Files
    spec: Map
    folder: str | None  # An object has no files.
    name: str
    anchor: Text
    make_use: _UseMaker

    def finds(self) -> Iterator[Find]:
        """A cluster that no target matches gets the bundle as it is."""
        yield from self._for_target({})
        for target in (*maps_at(self.spec, "targetCustomizations"), *maps_at(self.spec, "targets")):
            if not is_true(target, "doNotDeploy") and (map_at(target, "helm") or "name" in target):
                yield from self._for_target(target)

    def _for_target(self, target: Map) -> Iterator[Find]:
        def setting(*path: str) -> Text | None:
            return text_at(target, *path) or text_at(self.spec, *path)

        environment = str_at(target, "name")
        name = setting("helm", "releaseName")
        namespace = setting("namespace") or setting("defaultNamespace")
        installation = Installation(
            name=readable(name.value if name else self.name),
            values=_BundleValues(self.files, self.folder, (map_at(self.spec, "helm"), map_at(target, "helm"))),
            namespace=readable(namespace.value if namespace else ""),
            environment=environment,
            aliases=(environment,) if environment else (),
        )
        repository, chart = setting("helm", "repo"), setting("helm", "chart")

        def find(chart: Text | None, version: Text | None) -> Find:
            if (
                repository
                and chart
                and repository.value.startswith("oci://")
                and name_of(repository.value) == chart.value
            ):
                chart = None  # The address of an OCI repository ends in the chart.
            named = named_chart(self.files, repository, chart, folder=self.folder)
            use = self.make_use(named.chart, installation)
            return Find(use, version or named.tag, chart or self.anchor, named.digest, local_chart=named.local_folder)

        if repository or chart:
            yield from with_overridden(find, chart, setting("helm", "version"))
        elif self.folder is not None and (own := local_chart_at(self.files, self.folder, ".")) is not None:
            yield Find.of_local_chart(self.make_use(ChartRef(""), installation), own)


@dataclass(frozen=True, eq=False)
class _BundleValues(LayeredValues):
    files: Files
    folder: str | None
    sections: tuple[Map, ...]  # `helm` of the bundle, and of the target.

    def stack(self, layers: Layers) -> None:
        written = Layers()
        for helm in self.sections:
            written.add(helm.get("values"))
            for name in texts_at(helm, "valuesFiles"):  # These win over `values`.
                if path := self.folder is not None and self.files.find_file(self.folder, name.value):
                    written.add_file(self.files, path)
                else:
                    written.missing_file(name)
            for key in ("templateValues", "valuesFrom"):
                if helm.get(key):
                    written.gap(f"the bundle's {key}", helm[key])
        if not any(is_true(helm, "disablePreProcess") for helm in self.sections):
            written.change_scalars(_preprocessed)
        layers.extend(written)


def _preprocessed(text: Text) -> Node:
    """Fleet fills in `${ … }` and the names of cluster labels from each cluster."""
    if label := _CLUSTER_LABEL.fullmatch(text.value):
        return unknown(f"the cluster's label {label['label']}", text)
    if "${" not in text.value:
        return text
    return Renderer(delimiters=Delimiters("${", "}")).render_field(text, Lenient())
