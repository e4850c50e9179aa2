"""Generated charts of Applications, held to what `helm template` makes of them, before and after an update."""

import random

import pytest
import yaml

from tests.lab.manifests import manifest
from tests.lab.tools import lay_out, run
from updatebot.helm.layers import Layers
from updatebot.scan.scanner import scan
from updatebot.text.traced import Text
from updatebot.text.tree import Folder

CHARTS = ("api", "web", "db", "dns")
ENVIRONMENTS = ("dev", "prod")

LIBRARY = """
    {{- define "lib.values" -}}
    {{- $values := mergeOverwrite (deepCopy .root.Values.common) (.app.values | default dict) -}}
    {{- if kindIs "string" .app.note }}{{ $_ := set $values "note" (tpl .app.note .root) }}{{ end -}}
    {{- range $key := tuple "secret" "absent" }}{{ $_ := unset $values $key }}{{ end -}}
    {{- toYaml $values -}}
    {{- end }}
"""
VERSIONS = (
    "{{ $app.version }}",
    "{{ $app.pinned | default $app.version | quote }}",
    '{{ dig $name "version" "0.0.1" $.Values.apps }}',
    '{{ get ($.Files.Get (printf "pins/%s.yaml" $.Values.stage) | fromYaml) $name }}',
    '{{ range $path, $_ := $.Files.Glob "pins/*.yaml" }}{{ if eq (base $path) (print $.Values.stage ".yaml") }}'
    "{{ index ($.Files.Get $path | fromYaml) $name }}{{ end }}{{ end }}",
    '{{ (mustMerge (dict) $app (dict "version" "0.0.1")).version }}',
    '{{ hasKey $app "pinned" | ternary $app.pinned $app.version }}',
)
VALUES = (
    'valuesObject: {{- include "lib.values" (dict "root" $ "app" $app) | nindent 8 }}',
    'values: | {{- include "lib.values" (dict "root" $ "app" $app) | nindent 8 }}',
    'values: {{ include "lib.values" (dict "root" $ "app" $app) | quote }}',
    'valuesObject: {{ include "lib.values" (dict "root" $ "app" $app) | fromYaml | toJson }}',
)
TEMPLATE = """\
{{- range $name, $app := .Values.apps }}
{{- if SWITCH }}
---
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: {{ $.Release.Name }}-{{ $name }}
spec:
  destination:
    namespace: {{ $app.namespace | default $.Release.Namespace }}
  source:
    repoURL: {{ $.Values.url }}
    chart: {{ $name }}
    targetRevision: VERSION
    helm:
      VALUES
{{- end }}
{{- end }}
"""


def some_version(rng):
    return f"1.{rng.randrange(9)}.{rng.randrange(9)}"


def some_overrides(rng):
    choices = {
        "version": some_version(rng),
        "pinned": some_version(rng),
        "enabled": rng.random() < 0.7,
        "namespace": "own",
        "note": "{{ .Chart.Name }} in {{ .Values.stage }}",
        "values": rng.choice([{"size": 3_000_000}, {"image": {"tag": "1.10"}}, {"list": ["a: b", "on"]}, None]),
    }
    return {key: value for key, value in choices.items() if rng.random() < 0.4}


def layout(rng, url):
    template = TEMPLATE.replace("SWITCH", rng.choice(["$app.enabled", 'ne (toString $app.enabled) "false"']))
    defaults = {
        "url": url,
        "common": {"size": 1, "secret": "x", "image": {"name": "a", "tag": "b"}, "text": "two\nlines\n"},
        "apps": {chart: {"enabled": True, "version": some_version(rng)} for chart in CHARTS},
    }
    files = {
        "apps/Chart.yaml": "{apiVersion: v2, name: apps, version: 1.0.0}",
        "apps/values.yaml": yaml.safe_dump(defaults),
        "apps/templates/all.yaml": template.replace("VERSION", rng.choice(VERSIONS)).replace(
            "VALUES", rng.choice(VALUES)
        ),
        "apps/charts/lib/Chart.yaml": "{apiVersion: v2, name: lib, version: 1.0.0, type: library}",
        "apps/charts/lib/templates/_values.tpl": LIBRARY,
    }
    for environment in ENVIRONMENTS:
        files[f"apps/pins/{environment}.yaml"] = yaml.safe_dump({chart: some_version(rng) for chart in CHARTS})
        own = {"apps": {chart: some_overrides(rng) for chart in CHARTS}, "common": {"image": {"name": None}}}
        files[f"envs/{environment}/apps.yaml"] = yaml.safe_dump(own)
        helm = {
            "valueFiles": [rng.choice(["../", "/", "$here/"]) + f"envs/{environment}/apps.yaml"],
            "valuesObject": {"apps": {"api": some_overrides(rng) | {"enabled": True}}},
            "parameters": [{"name": "stage", "value": environment}],
        }
        source = {"repoURL": "https://git.invalid/config.git", "path": "apps", "helm": helm}
        spec = {"destination": {"namespace": "roots"}, "source": source}
        files[f"{environment}.yaml"] = manifest("argoproj.io/v1alpha1", "Application", environment, spec=spec)
    return files


def from_helm(helm, repo, environment):
    inline = yaml.safe_load((repo / f"{environment}.yaml").read_text())["spec"]["source"]["helm"]["valuesObject"]
    files = ("-f", repo / f"envs/{environment}/apps.yaml", "-f", "-")
    command = (helm, "template", environment, repo / "apps", "-n", "roots", *files, "--set", f"stage={environment}")
    found = {}
    for application in filter(None, yaml.safe_load_all(run(*command, stdin=yaml.safe_dump(inline)).stdout)):
        spec = application["spec"]
        given = spec["source"]["helm"]
        values = given.get("valuesObject") or yaml.safe_load(given["values"])
        found[application["metadata"]["name"]] = (
            spec["source"]["targetRevision"],
            spec["destination"]["namespace"],
            values,
        )
    return found


def ours(repo, environment):
    pins, problems = scan(Folder(repo))
    assert not problems
    found = {}
    for pin, use in ((each, use) for each in pins for use in each.uses if use.environment == environment):
        values = use.installation.values.read()
        assert (pin.skip, values.gaps, values.doubts) == (None, (), ())
        found[use.installation.name] = (pin.version, use.installation.namespace, values.data)
    return found


@pytest.mark.parametrize("seed", range(14))
def test_each_environment_gets_the_applications_that_helm_renders(repo, charts, bot, helm, seed):
    for chart in CHARTS:
        charts.publish(chart, "1.20.0")
    lay_out(repo, layout(random.Random(seed), charts.repo))
    for environment in ENVIRONMENTS:
        assert ours(repo, environment) == from_helm(helm, repo, environment)
    bot("update", repo)
    for environment in ENVIRONMENTS:
        deployed = from_helm(helm, repo, environment)
        assert ours(repo, environment) == deployed
        assert {version for version, _, _ in deployed.values()} == {"1.20.0"}


SETTINGS = (
    *("1", "01", "-5", "+5", "1.10", "true", "False", "null", "", "a=b", "x,b[1].c=2", "x,"),
    *("{a,1,true}", "{}", "{a\\,b,c}", "{a},b={c}", "a\\,b", "a\\\\b", "\\{a}", "a{b}", "x,y", "{a"),
)


@pytest.mark.parametrize("flag", ["--set", "--set-string"])
def test_a_setting_is_read_as_helm_reads_it(helm, tmp_path, flag):
    chart = {"Chart.yaml": "{apiVersion: v2, name: t, version: 1.0.0}", "templates/a.yaml": "out: {{ toJson .Values }}"}
    folder = lay_out(tmp_path / "t", chart)
    for text in SETTINGS:
        done = run(helm, "template", folder, flag, f"k.m\\.n={text}", check=False)
        layers = Layers()
        layers.set_flag(Text("k.m\\.n"), Text(text), typed=flag == "--set")
        values = layers.result()
        expected = None if done.returncode else yaml.safe_load(done.stdout)["out"]
        assert (None if values.gaps else values.data) == expected, text
