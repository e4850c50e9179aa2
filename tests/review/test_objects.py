"""What the review makes of the rendered objects, and how it works out the cluster."""

import json

import pytest

from tests.lab.charts import chart_archive
from tests.lab.upgrades import (
    Upgrade,
    assert_as_expected,
    chart,
    crd,
    printing,
    review_all,
    thing,
    when,
    with_files,
    workload,
)

pytestmark = pytest.mark.lab

KEEP = {"helm.sh/resource-policy": "keep"}
REPLACES_CRDS = {"upgrade": {"crds": "CreateReplace"}}
ONE = chart({}, printing(a="1"))
MONITOR = thing("Monitor", api="metrics.lab.invalid/v1")


def shop(spec, group="lab.invalid"):
    return thing("Shop", f"spec: {spec}", api=f"{group}/v1")


def needing(api, template=""):
    return when(f'not (.Capabilities.APIVersions.Has "{api}")', '{{ fail "no such API" }}') + template


def image(expression):
    return chart({"image": {"name": "web", "tag": "1"}}, workload(f'image: "{expression}"'))


def budget(api):
    return thing("PodDisruptionBudget", api=api)


def by_url(size_schema):
    """A schema that is only the URL of its library's, which refers to a file beside it."""
    home = "https://lab.invalid/v1/charts/common"
    files = {
        "values.schema.json": json.dumps(
            {"$id": f"{home}/values.schema.json", "properties": {"size": {"$ref": "more/a.json#/b"}}}
        ),
        "more/a.json": json.dumps({"b": size_schema}),
    }
    library = {"charts/common-1.0.0.tgz": chart_archive("common", "1.0.0", files, type="library")}
    return with_files(chart({}, printing(size=".Values.size"), schema={"$ref": f"{home}/values.schema.json"}), library)


PLAIN_IMAGE = image("{{ .Values.image.name }}:{{ .Values.image.tag }}")
SIZED = crd(size={"type": "integer"})
FAILS_ON_UPGRADE = when(".Release.IsUpgrade", '{{ fail "give the present password" }}')
LOOKS_UP = when('and .Release.IsUpgrade (not (lookup "v1" "Secret" "a" "b"))', '{{ fail "no password" }}')
RANDOM_JOB = (
    "apiVersion: batch/v1\nkind: Job\nmetadata: {name: job-{{ randAlpha 6 | lower }}}\nspec: {template: {a: %s}}"
)
TIMED_JOB = RANDOM_JOB.replace("randAlpha 6 | lower", "now | unixEpoch")
UPGRADES = {
    "kept": Upgrade(chart({}, thing("Namespace", annotations=KEEP)), chart({}), {}, []),
    "crd-leaves-the-release": Upgrade(
        chart({}, SIZED),
        with_files(chart({}), {"crds/a.yaml": SIZED}),
        {},
        [("breaks", "crd-removed", "from `templates/` to `crds/`")],
        spec=REPLACES_CRDS,
    ),
    "kept-crd-leaves-the-release": Upgrade(
        chart({}, crd(annotations=KEEP)), with_files(chart({}), {"crds/a.yaml": crd()}), {}, [], spec=REPLACES_CRDS
    ),
    "crd-joins-the-release": Upgrade(
        with_files(chart({}), {"crds/a.yaml": SIZED}), chart({}, SIZED), {}, [("look", "crd-adopted")]
    ),
    "fails-as-an-upgrade": Upgrade(
        ONE, chart({}, printing(a="1"), FAILS_ON_UPGRADE), {}, [("breaks", "upgrade-fails", "present password")]
    ),
    "may-fail-as-an-upgrade": Upgrade(ONE, chart({}, printing(a="1"), LOOKS_UP), {}, [("look", "upgrade-fails")]),
    "always-looked-up": Upgrade(
        chart({}, printing(a="1"), LOOKS_UP), chart({}, printing(a="2"), "\n" + LOOKS_UP), {}, []
    ),
    "api-not-served": Upgrade(
        chart({}, budget("policy/v1")),
        chart({}, budget("policy/v1beta1")),
        {},
        [("breaks", "api-not-served", "`policy/v1beta1`", "Kubernetes 1.30")],
    ),
    "api-by-capabilities": Upgrade(
        chart({}, budget("policy/v1")),
        chart(
            {},
            when('.Capabilities.APIVersions.Has "policy/v1/PodDisruptionBudget"', budget("policy/v1")),
            when('.Capabilities.APIVersions.Has "policy/v1beta1"', thing("PodSecurityPolicy", api="policy/v1beta1")),
        ),
        {},
        [],
    ),
    "api-that-the-old-chart-needs": Upgrade(
        chart({}, needing("a.lab.invalid/v1", printing(a="1"))),
        chart({}, needing("a.lab.invalid/v1", printing(a="2"))),
        {},
        [],
    ),
    "api-that-the-old-chart-uses": Upgrade(
        chart({}, MONITOR), chart({}, when('.Capabilities.APIVersions.Has "metrics.lab.invalid/v1"', MONITOR)), {}, []
    ),
    "api-in-the-repository": Upgrade(ONE, chart({}, needing("ours.invalid/v1/Shop", printing(a="1"))), {}, []),
    "api-unheard-of": Upgrade(
        ONE, chart({}, needing("b.lab.invalid/v1", printing(a="1"))), {}, [("look", "api-needed", "`b.lab.invalid/v1`")]
    ),
    "resource-against-its-charts-crd": Upgrade(
        chart({}, crd(size={"type": "string"}), shop("{size: big}")),
        chart({}, SIZED, shop("{size: big}")),
        {},
        [("breaks", "resource-invalid", "`Shop/web`", "`spec.size`")],
    ),
    "resource-against-our-crd": Upgrade(
        chart({}, shop("{size: 1}", "ours.invalid")),
        chart({}, shop("{count: 1}", "ours.invalid")),
        {},
        [("look", "resource-invalid", "`spec.count`")],
    ),
    "field-loses-its-quotes": Upgrade(
        chart({}, workload("env: [{name: A, value: {{ .Values.port | quote }}}]")),
        chart({}, workload("env: [{name: A, value: {{ .Values.port }}}]")),
        {"port": 80, "other": 8},
        [("breaks", "field-type", "env[A].value", "made from our `port`.")],
    ),
    "image-with-two-registries": Upgrade(
        PLAIN_IMAGE,
        image("docker.io/{{ .Values.image.name }}:{{ .Values.image.tag }}"),
        {"image": {"name": "ours.invalid/web"}},
        [("breaks", "image-malformed", "`docker.io/ours.invalid/web:1`", "our `image.name`")],
    ),
    "image-with-its-registry-spelt-out": Upgrade(
        PLAIN_IMAGE,
        image("docker.io/{{ .Values.image.name }}:{{ .Values.image.tag }}"),
        {"image": {"name": "a/web"}},
        [],
    ),
    "image-without-a-tag": Upgrade(
        PLAIN_IMAGE, image("web:{{ .Values.tag }}"), {}, [("breaks", "image-malformed", "no valid reference")]
    ),
    "image-with-more-than-our-tag": Upgrade(
        PLAIN_IMAGE,
        image("web:v{{ .Values.image.tag }}"),
        {"image": {"tag": "2.0.0"}},
        [("look", "image-malformed", "`web:v2.0.0`", "our `image.tag`")],
    ),
    "job-with-a-random-name": Upgrade(chart({}, RANDOM_JOB % 1), chart({}, RANDOM_JOB % 2), {}, []),
    "job-named-for-the-time": Upgrade(
        chart({}, TIMED_JOB % 1, printing(day='now | date "2006-01-02"')),
        chart({}, TIMED_JOB % 2, printing(day='now | date "2006-01-02"')),
        {"unused": 1},
        [],
    ),
    "the-word-now-in-a-message": Upgrade(
        ONE, chart({}, '{{ fail "it is now gone" }}'), {}, [("breaks", "render-fails", "it is now gone")]
    ),
    "schema-by-its-own-url": Upgrade(by_url({"type": "integer"}), by_url({"minimum": 1}), {"size": 2}, []),
    "schema-by-its-own-url-refuses": Upgrade(
        by_url({"type": "integer"}), by_url({"maximum": 1}), {"size": 2}, [("breaks", "schema-refuses", "`size`")]
    ),
    "schema-partly-elsewhere": Upgrade(
        ONE,
        chart(
            {}, printing(a="1"), schema={"properties": {"a": {"$ref": "https://lab.invalid/a"}, "b": {"maximum": 1}}}
        ),
        {"a": 1, "b": 2},
        [("breaks", "schema-refuses", "`b`"), ("unchecked", "schema-unusable", "https://lab.invalid/a")],
    ),
}


def test_each_upgrade_has_just_its_findings(tmp_path, subtests):
    reviews = review_all(tmp_path, UPGRADES, {"crds/shop.yaml": crd("ours.invalid", size={"type": "integer"})})
    for name, upgrade in UPGRADES.items():
        with subtests.test(name):
            assert_as_expected(reviews[name], upgrade)
