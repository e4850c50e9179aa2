"""Which repairs renders prove, and which they do not."""

import pytest

from tests.lab.upgrades import Upgrade, assert_as_expected, chart, printing, review_all, thing, when, workload

pytestmark = pytest.mark.lab

LOST = "breaks", "value-lost"
FAILS = "breaks", "render-fails"
SIZE = chart({"size": 1}, printing(size=".Values.size"))
EXTRA = thing("Service", name="extra")
RESOURCES = {"limits": {"cpu": "1"}, "requests": {"cpu": "5m"}}
STRICT = {"additionalProperties": False, "properties": {"size": {"type": "integer"}}}

UPGRADES = {
    "unlike-its-old-name": Upgrade(
        SIZE,
        chart({"sizes": 1, "workers": {"count": 1}}, printing(size=".Values.workers.count", other=".Values.sizes")),
        {"size": 7},
        [(*LOST, "It reads `workers.count`")],
        ("Move `size` to `workers.count`.",),
    ),
    "known-only-to-a-template": Upgrade(
        SIZE,
        chart({}, printing(size=".Values.count | default 1")),
        {"size": 7},
        [LOST],
        ("Move `size` to `count`.",),
    ),
    "two-would-do": Upgrade(
        SIZE,
        chart({"a": None, "b": None}, printing(size="or .Values.a .Values.b 1")),
        {"size": 7},
        [(*LOST, "More than one key")],
        never="`a`",
    ),
    "a-like-name-that-lands-elsewhere": Upgrade(
        SIZE, chart({"sizes": 1}, printing(size="1", other=".Values.sizes")), {"size": 7}, [LOST], never="sizes"
    ),
    "it-would-do-more": Upgrade(
        chart({"size": 1}, printing(size=".Values.size", other="1")),
        chart({"all": 1}, printing(size=".Values.all", other=".Values.all")),
        {"size": 7},
        [LOST],
    ),
    "it-has-another-unit": Upgrade(SIZE, chart({"half": 1}, printing(size="mul .Values.half 2")), {"size": 7}, [LOST]),
    "it-agrees-by-chance": Upgrade(SIZE, chart({"top": 1}, printing(size="min .Values.top 7")), {"size": 7}, [LOST]),
    "it-is-set-already": Upgrade(
        SIZE, chart({"count": 1}, printing(size=".Values.count")), {"size": 7, "count": 3}, [LOST]
    ),
    "a-switch": Upgrade(
        chart({"extra": False}, when(".Values.extra", EXTRA)),
        chart({"other": False, "service": {"up": False}}, when(".Values.service.up", EXTRA)),
        {"extra": True},
        [LOST, ("look", "object-removed")],
        ("Move `extra` to `service.up`.",),
    ),
    "a-switch-and-what-it-switches-on": Upgrade(
        chart({}, when(".Values.up", printing(size=".Values.size"))),
        chart({"create": False}, when(".Values.create", printing(size=".Values.size"))),
        {"size": 7, "up": True},
        [(*LOST, "`up`"), ("look", "object-removed")],
        ("Move `up` to `create`.",),
        never="`size`",
    ),
    "a-switch-the-other-way-round": Upgrade(
        chart({"extra": False}, when(".Values.extra", EXTRA)),
        chart({"hide": True}, when("not .Values.hide", EXTRA)),
        {"extra": True},
        [LOST, ("look", "object-removed")],
    ),
    "a-map": Upgrade(
        chart({"resources": {}}, workload("resources: {{ toJson .Values.resources }}")),
        chart({"main": {"labels": {}, "needs": {}}}, workload("resources: {{ toJson .Values.main.needs }}")),
        {"resources": RESOURCES},
        [(*LOST, "`resources.limits.cpu`, `resources.requests.cpu`")],
        ("Move `resources` to `main.needs`.",),
    ),
    "a-map-whose-keys-part": Upgrade(
        chart({"db": {"host": "", "port": 1}}, printing(host=".Values.db.host", port=".Values.db.port")),
        chart({"dbHost": "", "dbPort": 1}, printing(host=".Values.dbHost", port=".Values.dbPort")),
        {"db": {"host": "a", "port": 2}},
        [LOST, LOST],
        ("Move `db.host` to `dbHost`.", "Move `db.port` to `dbPort`."),
    ),
    "an-image-whose-tag-moves-on": Upgrade(
        chart({"name": "web"}, workload("image: {{ .Values.name }}:{{ .Chart.AppVersion }}"), appVersion="1"),
        chart(
            {"repository": "web"}, workload("image: {{ .Values.repository }}:{{ .Chart.AppVersion }}"), appVersion="2"
        ),
        {"name": "ours"},
        [LOST],
        ("Move `name` to `repository`.",),
    ),
    "a-password-that-is-random-without-it": Upgrade(
        chart({"word": ""}, thing("Secret", "data: {a: {{ .Values.word | b64enc }}}")),
        chart(
            {"auth": {"word": ""}},
            thing("Secret", "data: {a: {{ .Values.auth.word | default (randAlpha 9) | b64enc }}}"),
        ),
        {"word": "abc"},
        [LOST],
        ("Move `word` to `auth.word`.",),
    ),
    "nested": Upgrade(
        chart({}, printing(to=".Values.redirect")),
        chart({}, "{{ with .Values.redirect }}" + printing(to=".port") + "{{ end }}"),
        {"redirect": "secure"},
        [FAILS],
        ("Move `redirect` to `redirect.port`.",),
    ),
    "required-under-its-new-name": Upgrade(
        chart({"domain": ""}, printing(host=".Values.domain")),
        chart({"host": ""}, printing(host='required "set a host" .Values.host')),
        {"domain": "a.invalid"},
        [FAILS, LOST],
        ("Move `domain` to `host`.",),
    ),
    "in-a-list-item": Upgrade(
        chart({}, "{{ range .Values.hosts }}" + printing(name="web", a=".host", b=".path") + "{{ end }}"),
        chart({}, "{{ range .Values.hosts }}" + printing(name="web", a=".host", b=".prefix") + "{{ end }}"),
        {"hosts": [{"host": "a", "path": "/b"}]},
        [LOST],
        ("Move `hosts[0].path` to `hosts[0].prefix`.",),
    ),
    "map-to-pairs": Upgrade(
        chart(
            {"env": {}}, workload("env: [{{ range $k, $v := .Values.env }}{name: {{ $k }}, value: {{ $v }}},{{ end }}]")
        ),
        chart({"env": []}, workload("env: {{ toJson .Values.env }}")),
        {"env": {"A": "b"}},
        [("breaks", "value-type"), ("breaks", "field-type")],
        ("Write `env` as a list of names and values.",),
    ),
    "string-to-number": Upgrade(
        SIZE,
        chart({"size": 1}, printing(size=".Values.size"), schema=STRICT),
        {"size": "7"},
        [("breaks", "schema-refuses", "`size`")],
        ("Write `size` as a value without quotes.",),
    ),
    "out-of-the-new-range": Upgrade(
        SIZE,
        chart({}, printing(size=".Values.size"), schema={"properties": {"size": {"maximum": 5}}}),
        {"size": 7},
        [("breaks", "schema-refuses")],
    ),
    "refused-and-of-no-use": Upgrade(
        SIZE,
        chart({"size": 1}, printing(size=".Values.size"), schema=STRICT),
        {"size": 7, "legacy": True},
        [("breaks", "schema-refuses", "`legacy`")],
        ("Drop `legacy`.",),
    ),
    "refused-and-of-use": Upgrade(
        SIZE, chart({}, when(".Values.size", '{{ fail "gone" }}'), printing(size="1")), {"size": 7}, [FAILS]
    ),
    "the-schema-refuses-the-repair": Upgrade(
        SIZE,
        chart({"count": 1}, printing(size=".Values.count"), schema={"properties": {"count": {"maximum": 5}}}),
        {"size": 7},
        [LOST],
    ),
    "one-of-two-and-it-still-fails": Upgrade(
        chart({}, printing(a=".Values.a", b=".Values.b")),
        chart({"c": 1}, when(".Values.b", '{{ fail "gone" }}'), printing(a=".Values.c", b="1")),
        {"a": 7, "b": 8},
        [FAILS, LOST],
    ),
    "an-unknown-text": Upgrade(
        chart({"domain": ""}, printing(host=".Values.domain")),
        chart({"host": ""}, printing(host=".Values.host")),
        {"domain": "web.${DOMAIN}"},
        [LOST],
        ("Move `domain` to `host`.",),
    ),
}


def test_each_upgrade_has_just_its_repairs(tmp_path, subtests):
    reviews = review_all(tmp_path, UPGRADES)
    for name, upgrade in UPGRADES.items():
        with subtests.test(name):
            assert_as_expected(reviews[name], upgrade)
