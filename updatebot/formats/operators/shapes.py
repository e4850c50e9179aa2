"""Where each operator's objects have their chart, version and values. Paths are keys with dots between them."""

from __future__ import annotations

from enum import Enum, auto
from typing import NamedTuple

from updatebot.kubernetes.kinds import Kind, Role


class Form(Enum):
    """How a layer of values is written."""

    MAP = auto()
    YAML = auto()
    YAML_TEMPLATE = auto()  # A Go template, which the operator fills in from the cluster.
    SET_MAP = auto()  # Paths and values, where only booleans, null and bare integers are no strings.
    SET_LIST = auto()  # Each entry has a `name` and a `value`, as for `--set`.
    ELSEWHERE = auto()  # It names objects in the cluster.


class Shape(NamedTuple):
    """All paths but `entries` start from an entry. Layers come in order, and the last wins."""

    tool: str
    kinds: tuple[Kind, ...]
    entries: str  # One map, or a list of them.
    repository: str
    chart: str
    version: str
    layers: tuple[tuple[Form, str], ...]
    name: str = ""  # Without one, a release is named for the object.
    namespace: str = ""
    address: str = ""  # The whole address of the chart, which wins over `repository` and `chart`.
    digest: str = ""
    plain_http: str = ""
    alias: str = ""  # The repository's name, which may stand before the chart's.
    is_template: bool = False  # Every field may be a Go template.
    overrides: Kind | None = None  # An object of this kind with the same name has more layers, before any `set`.


def _kind(group: str, name: str, chart: str, version: str = "") -> Kind:
    return Kind(group, name, application_paths=("/metadata/name", chart), version_path=version)


def _sveltos(entries: str, *kinds: tuple[str, str]) -> Shape:
    return Shape(
        "sveltos",
        tuple(_kind(group, name, f"/{entries.replace('.', '/')}/releaseName") for group, name in kinds),
        entries=entries,
        repository="repositoryURL",
        chart="chartName",
        version="chartVersion",
        name="releaseName",
        namespace="releaseNamespace",
        alias="repositoryName",
        plain_http="registryCredentialsConfig.plainHTTP",
        is_template=True,
        layers=((Form.YAML_TEMPLATE, "values"), (Form.ELSEWHERE, "valuesFrom")),
    )


SHAPES = (
    Shape(
        "k3s",
        (_kind("helm.cattle.io", "HelmChart", "/spec/chart", "/spec/version"),),
        entries="spec",
        repository="repo",
        chart="chart",
        version="version",
        namespace="targetNamespace",
        plain_http="plainHTTP",
        overrides=Kind("helm.cattle.io", "HelmChartConfig", Role.SUPPORT),
        layers=(
            (Form.YAML, "valuesContent"),
            (Form.MAP, "values"),
            (Form.ELSEWHERE, "valuesSecrets"),
            (Form.SET_MAP, "set"),
        ),
    ),
    _sveltos(
        "spec.helmCharts",
        ("config.projectsveltos.io", "ClusterProfile"),
        ("config.projectsveltos.io", "Profile"),
        ("lib.projectsveltos.io", "EventTrigger"),
    ),
    _sveltos("spec.profileSpec.helmCharts", ("config.projectsveltos.io", "ClusterPromotion")),
    Shape(
        "crossplane",
        tuple(
            _kind(group, "Release", "/spec/forProvider/chart/name", "/spec/forProvider/chart/version")
            for group in ("helm.crossplane.io", "helm.m.crossplane.io")
        ),
        entries="spec.forProvider",
        repository="chart.repository",
        chart="chart.name",
        version="chart.version",
        address="chart.url",
        digest="chart.digest",
        namespace="namespace",
        plain_http="plainHTTP",
        layers=(
            (Form.ELSEWHERE, "valuesFrom"),
            (Form.MAP, "values"),
            (Form.SET_LIST, "set"),
            (Form.ELSEWHERE, "patchesFrom"),
        ),
    ),
    Shape(
        "cluster-api",
        (_kind("addons.cluster.x-k8s.io", "HelmChartProxy", "/spec/chartName"),),
        entries="spec",
        repository="repoURL",
        chart="chartName",
        version="version",
        name="releaseName",
        namespace="namespace",
        layers=((Form.YAML_TEMPLATE, "valuesTemplate"),),
    ),
)
