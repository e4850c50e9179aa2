"""What the experiments make of our values: lost, refused, retyped, flipped, and unknown."""

import pytest

from tests.lab.charts import chart_archive
from tests.lab.upgrades import (
    Upgrade,
    assert_as_expected,
    chart,
    printing,
    review_all,
    thing,
    when,
    with_files,
    workload,
)

pytestmark = pytest.mark.lab

SIZE = chart({"size": 1}, printing(size=".Values.size"))
FIXED = chart({}, printing(size="1"))
EXTRA = thing("Service", name="extra")
LOST = "breaks", "value-lost"
STEERS = "unchecked", "value-unknown"
DOMAIN = chart({"host": ""}, printing(host=".Values.host"))
BY_MODE = when('eq .Values.mode "ha"', EXTRA)


def library(template):
    files = {"templates/_all.tpl": f'{{{{ define "all" }}}}\n{template}{{{{ end }}}}'}
    archive = chart_archive("common", "1.0.0", files, type="library")
    return with_files(chart({}, '{{ include "all" . }}'), {"charts/common-1.0.0.tgz": archive})


def with_subchart(version):
    return with_files(chart({}), {"charts/cache-1.0.0.tgz": chart_archive("cache", "1.0.0", version["files"])})


UPGRADES = {
    "lost": Upgrade(SIZE, FIXED, {"size": 2, "unused": 1}, [(*LOST, "`size`", "No render has proven")], never="unused"),
    "lost-in-a-library": Upgrade(
        library(printing(size=".Values.size")), library(printing(size="1")), {"size": 2}, [(*LOST, "`size`")]
    ),
    "lost-in-a-subchart": Upgrade(
        with_subchart(SIZE), with_subchart(FIXED), {"cache": {"size": 2}}, [(*LOST, "`cache.size`")]
    ),
    "lost-though-still-listed": Upgrade(SIZE, chart({"size": 1}, printing(size="1")), {"size": 2}, [(*LOST, "`size`")]),
    "lost-in-a-list-item": Upgrade(
        chart({}, printing(a="(index .Values.hosts 0).name", b="(index .Values.hosts 0).path")),
        chart({}, printing(a="(index .Values.hosts 0).name", b='"/"')),
        {"hosts": [{"name": "a", "path": "/b"}]},
        [(*LOST, "`hosts[0].path`")],
        never="hosts[0].name",
    ),
    "lost-and-so-back": Upgrade(
        chart({}, when("and .Values.up (ne .Values.extra false)", EXTRA), when(".Values.up", printing(a="1"))),
        chart({}, when(".Values.up", EXTRA), when(".Values.up", printing(a="1"))),
        {"up": True, "extra": False},
        [(*LOST, "`extra`")],
        never="`up`",
    ),
    "lost-though-it-was-the-default": Upgrade(SIZE, chart({}, printing(size="2")), {"size": 1}, [(*LOST, "`size`")]),
    "two-that-did-one-job": Upgrade(
        chart({}, printing(size="or (index .Values `a`) (index .Values `b`) 1")),
        FIXED,
        {"a": 2, "b": 2, "c": 2},
        [(*LOST, "`a`"), (*LOST, "`b`")],
        never="`c`",
    ),
    "lost-and-now-random": Upgrade(
        chart({"seed": ""}, printing(seed=".Values.seed")),
        chart({}, printing(seed="randAlphaNum 12")),
        {"seed": "abc"},
        [(*LOST, "`seed`")],
    ),
    "lost-in-one-of-two-places": Upgrade(
        chart({}, printing(size=".Values.size"), printing("worker", size=".Values.size")),
        chart({}, printing(size=".Values.size"), printing("worker", size="1")),
        {"size": 2},
        [("look", "value-lost", "`size`, which no longer reaches `ConfigMap/worker`")],
    ),
    "lost-in-one-of-two-fields": Upgrade(
        chart({}, printing(port=".Values.port", target=".Values.port")),
        chart({}, printing(port=".Values.port", target="80")),
        {"port": 81},
        [("look", "value-lost", "no longer reaches `data.target in ConfigMap/web`")],
    ),
    "lost-in-a-sidecar": Upgrade(
        chart({}, workload("workingDir: {{ .Values.dir }}") + "        - {name: side, workingDir: {{ .Values.dir }}}"),
        chart({}, workload("workingDir: {{ .Values.dir }}") + "        - {name: side}"),
        {"dir": "/a"},
        [("look", "value-lost", "no longer reaches `Deployment/web[side]`")],
    ),
    "gone-with-a-sidecar": Upgrade(
        chart({}, workload("workingDir: {{ .Values.dir }}") + "        - {name: side, workingDir: {{ .Values.dir }}}"),
        chart({}, workload("workingDir: {{ .Values.dir }}")),
        {"dir": "/a"},
        [],
    ),
    "said-once-where-it-was-said-twice": Upgrade(
        chart({}, printing(a=".Values.size", b=".Values.size")), chart({}, printing(a=".Values.size")), {"size": 2}, []
    ),
    "moved-to-another-object": Upgrade(
        chart({}, printing(size=".Values.size"), printing("worker", a="1")),
        chart({}, printing(a="1"), printing("worker", size=".Values.size")),
        {"size": 2},
        [],
    ),
    "unlisted-but-passed-on": Upgrade(
        chart({"params": {"a": "1"}}, thing("ConfigMap", "data: {{ toJson .Values.params }}")),
        chart({"params": {"b": "1"}}, thing("ConfigMap", "data: {{ toJson .Values.params }}")),
        {"params": {"a": "2"}},
        [],
        never="params.a",
    ),
    "now-the-default": Upgrade(SIZE, chart({"size": 2}, printing(size=".Values.size", more="1")), {"size": 2}, []),
    "now-always-on": Upgrade(
        chart({"extra": False}, when(".Values.extra", workload("image: a:1"))),
        chart({}, workload("image: a:2")),
        {"extra": True},
        [],
    ),
    "refused": Upgrade(
        SIZE,
        chart({}, '{{ if .Values.size }}{{ fail "size is gone.\\n\\nSee the notes." }}{{ end }}', printing(size="1")),
        {"size": 2, "other": 1},
        [("breaks", "render-fails", "without `size`:", "size is gone.\n\nSee the notes.")],
        never="other",
    ),
    "refused-and-another-lost": Upgrade(
        chart({}, printing(a=".Values.a", b=".Values.b")),
        chart({}, '{{ if .Values.a }}{{ fail "no" }}{{ end }}', printing(a="1", b="1")),
        {"a": 2, "b": 2},
        [("breaks", "render-fails", "without `a`:"), (*LOST, "`b`")],
    ),
    "never-renders": Upgrade(
        SIZE,
        chart({}, '{{ fail "broken" }}'),
        {"size": 2},
        [("breaks", "render-fails", "broken"), ("look", "value-lost", "`size`", "No render can tell")],
    ),
    "retyped": Upgrade(
        chart({"hosts": []}, printing(hosts='join "," .Values.hosts')),
        chart({"hosts": ""}, printing(hosts=".Values.hosts")),
        {"hosts": ["a", "b"]},
        [("breaks", "value-type", "`hosts` is now a string, and ours is a list")],
    ),
    "flipped": Upgrade(
        chart({"account": {"mount": True}}, printing(mount=".Values.account.mount")),
        chart({"account": {"mount": False}}, printing(mount=".Values.account.mount")),
        {},
        [("look", "default-flipped", "`ConfigMap/web`", "set `account: {mount: true}`")],
    ),
    "flipped-but-ours": Upgrade(
        chart({"mount": True}, printing(mount=".Values.mount")),
        chart({"mount": False}, printing(mount=".Values.mount")),
        {"mount": True},
        [],
    ),
    "flipped-to-no-effect": Upgrade(
        chart({"mount": True}, printing(a="1")), chart({"mount": False}, printing(a="2")), {}, []
    ),
    "new-switch-that-is-off": Upgrade(
        chart({}, printing(mount="true")),
        chart({"mount": False}, printing(mount=".Values.mount")),
        {},
        [("look", "default-flipped", "The new setting `mount`", "set `mount: true`")],
    ),
    "new-feature": Upgrade(FIXED, chart({"extra": True}, printing(size="1"), when(".Values.extra", EXTRA)), {}, []),
    "unknown-text": Upgrade(DOMAIN, DOMAIN, {"host": "web.${DOMAIN}"}, []),
    "unknown-text-is-lost": Upgrade(DOMAIN, chart({}, printing(host="1")), {"host": "${DOMAIN}"}, [(*LOST, "`host`")]),
    "unknown-number": Upgrade(SIZE, chart({"size": 1}, printing(size="add .Values.size 0")), {"size": "${SIZE}"}, []),
    "unknown-number-steers": Upgrade(
        SIZE,
        chart({"size": 1}, printing(size=".Values.size"), when("gt (int .Values.size) 1", EXTRA)),
        {"size": "${SIZE}"},
        [(*STEERS, "`size`")],
    ),
    "unknown-boolean": Upgrade(
        chart({"extra": True}, when("not .Values.extra", EXTRA)),
        chart({"extra": True}, when("not .Values.extra", '{{ fail "it must be on" }}')),
        {"extra": "${EXTRA}"},
        [("breaks", "render-fails", "it must be on")],
    ),
    "unknown-steers": Upgrade(
        chart({"mode": ""}, BY_MODE),
        chart({"mode": ""}, BY_MODE),
        {"mode": "${MODE}"},
        [(*STEERS, "`mode`", "unknown-steers.yaml:16")],
    ),
    "unknown-is-printed-and-steers": Upgrade(
        chart({"mode": ""}, printing(mode=".Values.mode")),
        chart({"mode": ""}, printing(mode=".Values.mode"), "{{ $m := .Values.mode }}" + when('eq $m "ha"', EXTRA)),
        {"mode": "${MODE}"},
        [(*STEERS, "`mode`")],
    ),
    "unknown-adds-to-the-list-that-has-it": Upgrade(
        chart({"mode": ""}, workload("args: [{{ .Values.mode }}]")),
        chart({"mode": ""}, workload('args: [{{ .Values.mode }}{{ if eq .Values.mode "ha" }}, --peers{{ end }}]')),
        {"mode": "${MODE}"},
        [(*STEERS, "`mode`")],
    ),
    "unknown-is-parsed": Upgrade(
        chart({"tag": "1.0.0"}, printing(new='semverCompare ">1" .Values.tag', size=".Values.size")),
        chart({"tag": "1.0.0"}, printing(new='semverCompare ">1" .Values.tag', size="1")),
        {"tag": "${TAG}", "size": 2},
        [(*LOST, "`size`"), (*STEERS, "`tag`")],
    ),
    "unknown-meets-a-new-enum": Upgrade(
        DOMAIN,
        chart({"host": "a"}, printing(host=".Values.host"), schema={"properties": {"host": {"enum": ["a"]}}}),
        {"host": "${HOST}"},
        [(*STEERS, "`host`")],
    ),
    "unknown-map": Upgrade(
        chart({"env": {}}, printing(env="toJson .Values.env")),
        chart({"env": {}}, printing(env="toJson .Values.env")),
        {"env": "${ENV}"},
        [(*STEERS, "`env`")],
    ),
    "one-value-from-a-secret": Upgrade(
        DOMAIN, DOMAIN, {}, [], spec={"valuesFrom": [{"kind": "Secret", "name": "a", "targetPath": "host"}]}
    ),
    "a-layer-from-a-secret": Upgrade(
        DOMAIN,
        DOMAIN,
        {},
        [("unchecked", "values-unread", "the Secret a", "a-layer-from-a-secret.yaml:17")],
        spec={"valuesFrom": [{"kind": "Secret", "name": "a"}]},
    ),
}


@pytest.fixture(scope="module")
def reviews(tmp_path_factory):
    idle = {"idle": Upgrade(chart({"old": 1}, printing(a="1")), chart({}, printing(a="2")), {"old": 2, "odd": 3}, [])}
    return review_all(tmp_path_factory.mktemp("values"), UPGRADES | idle)


def test_each_upgrade_has_just_its_findings(reviews, subtests):
    for name, upgrade in UPGRADES.items():
        with subtests.test(name):
            assert_as_expected(reviews[name], upgrade)
            assert reviews[name]["complete"] == all(each[0] != "unchecked" for each in upgrade.findings)
    idle = [(each["severity"], each["code"], each["message"]) for each in reviews["idle"]["findings"]]
    assert idle == [
        ("info", "value-unused", "The new chart no longer has `old`. That makes no difference to our render.")
    ]
