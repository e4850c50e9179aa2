"""Where each key of a release's values is written.

In the files of a case, `«1 key»` marks the winning place of the key at the case's path, `«2 key»` the next, and so on.
The marks are taken out before the scan. No other place may be found.
"""

import re
import textwrap

import pytest

from tests.lab.manifests import flux_kustomization, source
from updatebot.model.places import Span
from updatebot.stored.hashes import fingerprint

MARK = re.compile(r"«(?P<rank>\d) (?P<key>[^»]*)»")
URL = "https://charts.invalid"
OBJECT = "---\napiVersion: helm.toolkit.fluxcd.io/v2\nkind: HelmRelease\nmetadata: {name: web, namespace: apps}\n"
CHART = "chart: {spec: {chart: web, version: 1.0.0, sourceRef: {kind: HelmRepository, name: main}}}\n"
FROM_MAP = "valuesFrom: [{kind: ConfigMap, name: base}]\n"
ARGO_SOURCE = f"repoURL: {URL}\nchart: web\ntargetRevision: 1.0.0\n"
TAG = ("image", "tag")


def under(key, text):
    return f"{key}\n{textwrap.indent(text, '  ')}\n"


def helm_release(spec):
    return source(URL) + OBJECT + under("spec:", CHART + spec)


def config_map(data):
    return "---\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: base, namespace: apps}\n" + under("data:", data)


def overlay(values, kustomization):
    return {
        "base/web.yaml": helm_release(f"values: {values}"),
        "base/kustomization.yaml": "resources: [web.yaml]",
        "prod/kustomization.yaml": f"resources: [../base]\n{kustomization}",
    }


def patches(body):
    return under("patches:", under("- target: {kind: HelmRelease}", under("patch: |", body)))


def helmfile(release, above=""):
    repositories = f"repositories: [{{name: main, url: '{URL}'}}]\n"
    releases = under("releases:", under("- name: web", f"chart: main/web\nversion: 1.0.0\n{release}"))
    return {"helmfile.yaml.gotmpl": f"{above}\n---\n{repositories}{releases}"}


def templated(template, defaults="{}", prod="{}"):
    above = "values: [defaults.yaml]\nenvironments: {prod: {values: [prod.yaml]}}"
    files = {"web.yaml.gotmpl": template, "defaults.yaml": defaults, "prod.yaml": prod}
    return helmfile("values: [web.yaml.gotmpl]", above) | files


def argo(kind, spec):
    return f"apiVersion: argoproj.io/v1alpha1\nkind: {kind}\nmetadata: {{name: web}}\n" + under("spec:", spec)


def argo_source(helm):
    return under("source:", ARGO_SOURCE + under("helm:", helm))


def application_set(element, helm, rest=""):
    generators = f"goTemplate: true\ngenerators: [{{list: {{elements: [{element}]}}}}]\n"
    return {
        "set.yaml": argo("ApplicationSet", generators + under("template:", under("spec:", argo_source(helm))) + rest)
    }


def umbrella(values):
    chart = f"{{name: all, version: 1.0.0, dependencies: [{{name: web, version: 1.0.0, repository: '{URL}'}}]}}"
    return {"Chart.yaml": chart, "values.yaml": values}


CASES = {
    "inline": (TAG, {"web.yaml": helm_release("values:\n  tag: é\n  image:\n    «1 tag»: a")}),
    "quoted": (TAG, {"web.yaml": helm_release('values: {image: {"«1 tag»": a}}')}),
    "key with an anchor": (TAG, {"web.yaml": helm_release("values: {image: {&tag «1 tag»: a}}")}),
    "set twice": (TAG, {"web.yaml": helm_release("values: {image: {«2 tag»: a}, image: {«1 tag»: a}}")}),
    "in a list": (("env", 1, "name"), {"web.yaml": helm_release("values: {env: [{name: a}, {«1 name»: b}]}")}),
    "alias": (TAG, {"web.yaml": helm_release("values: {other: &a {«1 tag»: a}, image: *a}")}),
    "merge key": (TAG, {"web.yaml": helm_release("values: {a: &a {«1 tag»: a}, image: {<<: *a}}")}),
    "over a merge key": (
        TAG,
        {
            "web.yaml": helm_release(
                "values: {a: &a {«2 tag»: a}, b: &b {«3 tag»: b}, image: {<<: [*a, *b], «1 tag»: c}}"
            )
        },
    ),
    "ConfigMap": (
        TAG,
        {
            "web.yaml": helm_release(FROM_MAP + "values: {image: {«1 tag»: a}}"),
            "map.yaml": config_map("values.yaml: |\n  tag: b\n  image:\n    «2 tag»: b").replace("\n", "\r\n"),
        },
    ),
    "ConfigMap in quotes": (
        TAG,
        {"web.yaml": helm_release(FROM_MAP) + config_map(r'values.yaml: "image:\n  «1 tag»: b\n"')},
    ),
    "configMapGenerator": (
        TAG,
        {
            "web.yaml": helm_release(FROM_MAP),
            "kustomization.yaml": "resources: [web.yaml]\n"
            "configMapGenerator: [{name: base, files: [values.yaml=v.yaml]}]",
            "v.yaml": "image:\n  «1 tag»: b",
        },
    ),
    "targetPath": (
        TAG,
        {
            "map.yaml": config_map("tag: b"),
            "web.yaml": helm_release(
                "valuesFrom: [{kind: ConfigMap, name: base, valuesKey: tag, targetPath: image.«1 tag»}]\n"
                "values: {image: {«2 tag»: a}}"
            ),
        },
    ),
    "variables": (
        TAG,
        {
            "apps/web.yaml": helm_release(FROM_MAP + "values:\n  image:\n    «1 tag»: ${V}"),
            "apps/map.yaml": config_map("values.yaml: |\n  a: ${V}\n  image:\n    «2 tag»: ${V}"),
            "clusters/prod/apps.yaml": flux_kustomization("apps", "./apps", postBuild={"substitute": {"V": "longer"}}),
        },
    ),
    "a variable as a key": (
        TAG,
        {
            "apps/web.yaml": helm_release(FROM_MAP) + config_map("values.yaml: |\n  image:\n    ${V}: a"),
            "clusters/prod/apps.yaml": flux_kustomization("apps", "./apps", postBuild={"substitute": {"V": "tag"}}),
        },
    ),
    "strategic merge": (
        TAG,
        overlay("{image: {«2 tag»: a}}", "patches: [{path: patch.yaml}]")
        | {"prod/patch.yaml": OBJECT + "spec: {values: {image: {«1 tag»: b}}}"},
    ),
    "a list that a patch replaces": (
        ("env", 0, "name"),
        overlay("{env: [{«2 name»: a}]}", patches("spec: {values: {env: [{«1 name»: b}]}}")),
    ),
    "JSON patch path": (
        TAG,
        overlay("{image: {«2 tag»: a}}", patches("- {op: replace, path: /spec/values/image/«1 tag», value: b}")),
    ),
    "JSON patch value": (
        TAG,
        overlay("{image: {«2 tag»: a}}", patches("- {op: add, path: /spec/values/image, value: {«1 tag»: b}}")),
    ),
    "JSON patch with an escape": (("a/b",), overlay("{}", patches("- {op: add, path: /spec/values/a~1b, value: b}"))),
    "replacement": (
        TAG,
        overlay(
            "{image: {«2 tag»: a}}",
            "replacements:\n- source: {kind: HelmRelease}\n"
            "  targets: [{select: {kind: HelmRelease}, fieldPaths: [spec.values.image.«1 tag»]}]",
        ),
    ),
    "Flux patch": (
        TAG,
        {
            "apps/web.yaml": helm_release("values: {image: {«2 tag»: a}}"),
            "clusters/prod/apps.yaml": flux_kustomization("apps", "./apps")
            + textwrap.indent(patches("spec: {values: {image: {«1 tag»: b}}}"), "  "),
        },
    ),
    "helmfile layers": (
        TAG,
        helmfile(
            "inherit: [{template: usual}]\nvalues: [web.yaml, {image: {«2 tag»: c}}]\n"
            "set: [{name: image.«1 tag», value: d}]",
            "templates: {usual: {values: [{image: {«4 tag»: a}}]}}",
        )
        | {"web.yaml": "image:\n  «3 tag»: b"},
    ),
    "past a layer that resets it": (
        TAG,
        helmfile("values: [{image: {«2 tag»: a}}, {image: null}, {image: {«1 tag»: b}}]"),
    ),
    "set into a list": (("env", 1, "name"), helmfile("set: [{name: 'env[1].«1 name»', value: a}]")),
    "template": (TAG, templated("a: {{ .Release.Name }}\nimage:\n  «1 tag»: {{ .Environment.Name }}")),
    "include": (TAG, templated('{{ define "t" }}«1 tag»: a{{ end }}image: {{ include "t" . | nindent 2 }}')),
    "toYaml": (
        TAG,
        templated("image: {{ toYaml .Values.app | nindent 2 }}", "app: {«2 tag»: a}", "app: {«1 tag»: b}"),
    ),
    "toJson and back": (TAG, templated("{{ toJson .Values | fromJson | toYaml }}", "image: {«1 tag»: a}")),
    "merge": (
        TAG,
        templated("image: {{ merge .Values.a .Values.b | toJson }}", "b: {«2 tag»: a}\na: {«1 tag»: b}"),
    ),
    "pick": (TAG, templated('image: {{ pick .Values "tag" | toJson }}', "«1 tag»: a")),
    "range": (
        TAG,
        templated(
            "image:\n{{ range $k, $v := .Values }}  {{ $k | quote }}: {{ $v }}\n{{ end }}", "«2 tag»: a", "«1 tag»: b"
        ),
    ),
    "dict": (TAG, templated('image: {{ dict "«1 tag»" "a" | toYaml | nindent 2 }}')),
    "dict of a key": (TAG, templated("image: {{ dict (keys .Values | first) 1 | toJson }}", "«1 tag»: a")),
    "dict of a value": (TAG, templated("image: {{ dict .Values.key 1 | toJson }}", "key: tag")),
    "computed": (TAG, templated('image:\n  {{ lower "TAG" }}: a')),
    "computed from a value": (TAG, templated("image:\n  {{ .Values.key }}: a", "key: tag")),
    "computed from a key": (TAG, templated("image:\n  {{ keys .Values | first }}g: a", "ta: a")),
    "Argo CD values": (
        TAG,
        {
            "web.yaml": "image: {«3 tag»: a}",
            "app.yaml": argo(
                "Application",
                argo_source(
                    "valueFiles: [$repo/web.yaml]\nvalues: |\n  image:\n    «2 tag»: b\n"
                    "parameters: [{name: image.«1 tag», value: c}]"
                ),
            ),
        },
    ),
    "ApplicationSet patch": (
        TAG,
        application_set(
            "{v: a}",
            "valuesObject: {image: {«2 tag»: '{{ .v }}'}}",
            "templatePatch: |\n  spec: {source: {helm: {valuesObject: {image: {«1 tag»: '{{ .v }}'}}}}}",
        ),
    ),
    "ApplicationSet element": (TAG, application_set("{v: {image: {«1 tag»: a}}}", "values: '{{ toYaml .v }}'")),
    "app of apps": (
        TAG,
        {
            "Chart.yaml": "{name: apps, version: 1.0.0}",
            "values.yaml": "web:\n  image:\n    «1 tag»: a",
            "templates/web.yaml": argo(
                "Application", argo_source("values: |\n  {{- toYaml .Values.web | nindent 8 }}")
            ),
        },
    ),
    "helmCharts": (
        TAG,
        {
            "kustomization.yaml": f"helmCharts:\n- name: web\n  repo: {URL}\n  version: 1.0.0\n  valuesFile: a.yaml\n"
            "  valuesInline: {image: {«2 tag»: b}}\n  additionalValuesFiles: [c.yaml]",
            "a.yaml": "image: {«3 tag»: a}",
            "c.yaml": "image: {«1 tag»: c}",
        },
    ),
    "Chart.yaml": (TAG, umbrella("image: {tag: a}\nweb:\n  image: {«1 tag»: a}")),
    "Chart.yaml's global": (("global",), umbrella("«1 global»: {a: 1}\nweb:\n  «2 global»: {b: 1}")),
}


def unmarked(text):
    return MARK.sub(r"\g<key>", text)


def marked_spans(files):
    by_rank = {}
    for name, text in files.items():
        for mark in MARK.finditer(text):
            before = unmarked(text[: mark.start()])
            by_rank[mark["rank"]] = Span(name, len(before), len(before + mark["key"]), before.count("\n") + 1)
    return tuple(by_rank[rank] for rank in sorted(by_rank))


def installation_in(scanned, files):
    (pin,) = scanned({name: unmarked(text).encode() for name, text in files.items()}).pins
    (use,) = pin.uses
    return use.installation


def key_paths(data, above=()):
    if isinstance(data, dict):
        for key, child in data.items():
            yield (*above, key)
            yield from key_paths(child, (*above, key))
    elif isinstance(data, list):
        for index, item in enumerate(data):
            yield from key_paths(item, (*above, index))


@pytest.mark.parametrize(("path", "files"), CASES.values(), ids=CASES)
def test_a_key_has_exactly_its_marked_places(scanned, path, files):
    values = installation_in(scanned, files).values.read()
    assert values.key_spans[path] == marked_spans(files)
    assert list(values.key_spans) == list(key_paths(values.data))
    for key_path, spans in values.key_spans.items():
        assert {type(part) for part in key_path} <= {str, int}
        for span in spans:
            assert unmarked(files[span.file])[span.start : span.end] == key_path[-1]


def test_what_is_hashed_holds_only_plain_strings(scanned):
    installation = installation_in(scanned, templated("image: {tag: a}"))
    values = installation.values.read()
    assert {type(key) for path in key_paths(values.data) for key in path} == {str}
    assert fingerprint(installation.environment, values.data) == fingerprint("prod", {"image": {"tag": "a"}})


def test_a_version_is_not_traced_to_a_key(scanned):
    releases = "{{ range $version, $_ := .Values }}\n- {name: a, chart: oci://a.invalid/a, version: {{ $version }} }\n"
    (pin,) = scanned({"helmfile.yaml.gotmpl": "values: [{1.0.0: a}]\n---\nreleases:" + releases + "{{ end }}"}).pins
    assert pin.skip
