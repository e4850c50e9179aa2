"""Generated layouts, held to what kustomize and helmfile make of them, before and after an update."""

import json
import random
from typing import NamedTuple

import pytest
import yaml

from tests.lab.manifests import release, source
from tests.lab.tools import lay_out, run, tool
from updatebot.model.values import Values
from updatebot.scan.scanner import scan
from updatebot.text.tree import Folder

CHARTS = ("api", "web", "db", "dns")
ENVIRONMENTS = ("dev", "staging", "prod")


class Deployed(NamedTuple):
    version: str
    namespace: str
    values: Values


def ours(repo, environment):
    pins, problems = scan(Folder(repo))
    assert not problems
    assert not any(pin.skip for pin in pins if pin.environments)  # A patch may match nothing.
    return {
        use.chart: Deployed(pin.version, use.installation.namespace, use.installation.values.read())
        for pin in pins
        for use in pin.uses
        if use.environment == environment
    }


def some_version(rng):
    return f"1.{rng.randrange(9)}.{rng.randrange(9)}"


def some_patch(rng, files, folder, chart):
    version = some_version(rng)
    replicas = rng.randrange(9)
    spec = {
        "chart": {"spec": {"version": version}},
        "values": {"replicas": replicas, "image": rng.choice([None, {"tag": "b"}])},
    }
    merge = {
        "apiVersion": "helm.toolkit.fluxcd.io/v2",
        "kind": "HelmRelease",
        "metadata": {"name": chart, "namespace": "apps"},
        "spec": spec,
    }
    operations = [{"op": rng.choice(["add", "replace"]), "path": "/spec/chart/spec/version", "value": version}]
    targets = [
        {"name": chart},
        {"name": f"{chart[0]}.*"},
        {"labelSelector": "team=shop"},
        {"labelSelector": "team!=shop"},
        {},
    ]
    body = rng.choice([merge, operations])
    target = {"kind": "HelmRelease", **rng.choice(targets)}
    text = rng.choice([yaml.safe_dump, json.dumps])(body)
    patch = {"target": target} if body is operations or rng.random() < 0.5 else {}
    if rng.random() < 0.5:
        return patch | {"patch": text}
    files[f"{folder}/{chart}-patch.yaml"] = text
    return patch | {"path": f"{chart}-patch.yaml"}


def some_base(rng, folder):
    """`dev` always builds on `middle`, so that something does."""
    if folder == "middle":
        return "../base"
    if folder == "dev":
        return "../middle"
    return rng.choice(["../base", "../middle"])


def kustomize_layout(rng, url):
    files = {
        f"base/{chart}.yaml": release(chart, "1.0.0", values={"replicas": 1, "image": {"name": chart}})
        for chart in CHARTS
    }
    files |= {
        "base/source.yaml": source(url),
        "base/kustomization.yaml": json.dumps({"resources": [f"{name}.yaml" for name in (*CHARTS, "source")]}),
    }
    for folder in ("component", "middle", *ENVIRONMENTS):
        content = {
            "patches": [some_patch(rng, files, folder, chart) for chart in rng.sample(CHARTS, rng.randint(1, 3))]
        }
        if folder == "component":
            content |= {"apiVersion": "kustomize.config.k8s.io/v1alpha1", "kind": "Component"}
        else:
            content["resources"] = [some_base(rng, folder)]
            extras = {"namespace": folder, "namePrefix": f"{folder}-", "labels": [{"pairs": {"team": "shop"}}]}
            if folder != "middle":
                extras["components"] = ["../component"]
            content |= {key: value for key, value in extras.items() if rng.random() < 0.5}
            if folder == "dev":
                content["components"] = extras["components"]
        if folder != "component" and rng.random() < 0.4:
            plugin = {"apiVersion": "builtin", "kind": "PatchTransformer", "metadata": {"name": "last"}}
            operation = {"op": "replace", "path": "/spec/chart/spec/version", "value": f"1.9.{rng.randrange(9)}"}
            plugin |= {"target": {"kind": "HelmRelease", "name": ".*web"}, "patch": json.dumps([operation])}
            files[f"{folder}/plugin.yaml"] = yaml.safe_dump(plugin)
            content["transformers"] = [rng.choice(["plugin.yaml", yaml.safe_dump(plugin)])]
        files[f"{folder}/kustomization.yaml"] = yaml.safe_dump(content)
    return files


def from_kustomize(repo, environment):
    built = yaml.safe_load_all(run(tool("kustomize"), "build", repo / environment).stdout)
    releases = [(each["spec"]["chart"]["spec"], each) for each in built if each["kind"] == "HelmRelease"]
    return {
        spec["chart"]: Deployed(spec["version"], each["metadata"]["namespace"], Values(each["spec"]["values"]))
        for spec, each in releases
    }


def helmfile_layout(rng, url):
    def version():
        return some_version(rng)

    files = {
        "repositories.yaml": f"repositories: [{{name: main, url: '{url}'}}]",
        "shared.yaml.gotmpl": yaml.safe_dump({"v": {chart: version() for chart in CHARTS}})
        + "app:\n  host: {{ .Environment.Name }}.example\n  size: 1\n",
        "common.yaml.gotmpl": "name: {{ .Release.Name }}\nport: 80\nlist: [1, two, {three: 3.5}]\nflag: true\n",
    }
    for name in rng.sample(ENVIRONMENTS, 2):
        files[f"env/{name}.yaml"] = yaml.safe_dump(
            {"v": {rng.choice(CHARTS): version()}, "app": {"size": rng.randrange(9)}}
        )
    text = (
        "bases: [repositories.yaml]\n---\nenvironments: {dev: {}, staging: {}, prod: {}}\nvalues:\n"
        "  - shared.yaml.gotmpl\n"
    )
    text += (
        '{{- if isFile (printf "env/%s.yaml" .Environment.Name) }}\n  - env/{{ .Environment.Name }}'
        ".yaml\n{{- end }}\n---\n"
    )
    text += f"templates:\n  usual:\n    version: {version()}\n    values: [common.yaml.gotmpl]\nreleases:\n"
    for chart in CHARTS:
        ways = [
            version(),
            f"{{{{ .Values.v.{chart} }}}}",
            f'{{{{ index .Values.v "{chart}" | quote }}}}',
            f'{{{{ .Values | get "{rng.choice("vw")}.{chart}" "{version()}" }}}}',
            f'"{{{{ env "UNSET_VERSION" | default "{version()}" }}}}"',
            f'{{{{ if eq .Environment.Name "prod" }}}}{version()}{{{{ else }}}}{version()}{{{{ end }}}}',
            "",
        ]
        way = rng.choice(ways)
        conditions = ["true"] if chart == "api" else ["true", 'ne .Environment.Name "dev"']
        condition = rng.choice(conditions)
        text += (
            f"{{{{- if {condition} }}}}\n  - name: {chart}\n    chart: main/{chart}\n"
            f"    namespace: {{{{ .Environment.Name }}}}\n"
        )
        if way:
            text += f"    version: {way}\n"
        if not way or rng.random() < 0.5:
            text += "    inherit: [{template: usual}]\n"
        text += "    values:\n      - {{ toYaml .Values.app | nindent 8 }}\n      - port: 81\n{{- end }}\n"
    return files | {"helmfile.yaml.gotmpl": text}


def from_helmfile(repo, environment):
    command = (tool("helmfile"), "--helm-binary", tool("helm"), "-e", environment)
    listed = json.loads(run(*command, "list", "--skip-charts", "--output", "json", cwd=repo).stdout)
    written = repo.parent / "values"
    run(
        *command,
        "write-values",
        "--skip-deps",
        "--output-file-template",
        f"{written}/{{{{ .Release.Name }}}}",
        cwd=repo,
    )
    return {
        each["name"]: Deployed(
            each["version"], each["namespace"], Values(yaml.safe_load((written / each["name"]).read_text()))
        )
        for each in listed
    }


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize(
    ("layout", "oracle"),
    [(kustomize_layout, from_kustomize), (helmfile_layout, from_helmfile)],
    ids=["kustomize", "helmfile"],
)
def test_each_environment_gets_what_the_real_tool_gives_it(repo, charts, bot, helm, layout, oracle, seed):
    for chart in CHARTS:
        charts.publish(chart, "1.20.0")
    lay_out(repo, layout(random.Random(seed), charts.repo))
    for environment in ENVIRONMENTS:
        assert ours(repo, environment) == oracle(repo, environment)
    bot("update", repo)
    for environment in ENVIRONMENTS:
        deployed = oracle(repo, environment)
        assert ours(repo, environment) == deployed
        assert {each.version for each in deployed.values()} == {"1.20.0"}


@pytest.mark.lab
def test_a_replacement_transformer_leads_to_its_source(repo):
    replacement = {
        "source": {"kind": "HelmRelease", "name": "api", "fieldPath": "spec.chart.spec.version"},
        "targets": [{"select": {"kind": "HelmRelease", "name": "web"}, "fieldPaths": ["spec.chart.spec.version"]}],
    }
    plugin = {"apiVersion": "builtin", "kind": "ReplacementTransformer", "metadata": {"name": "same"}}
    releases = release("api", "2.0.0", values={"a": 1}) + release("web", "1.0.0", values={"a": 1})
    files = {
        "base/all.yaml": source("https://a.invalid") + releases,
        "base/kustomization.yaml": "resources: [all.yaml]",
        "prod/kustomization.yaml": "{resources: [../base], transformers: [plugin.yaml]}",
        "prod/plugin.yaml": yaml.safe_dump(plugin | {"replacements": [replacement]}),
    }
    found = ours(lay_out(repo, files), "prod")
    assert found == from_kustomize(repo, "prod")
    assert found["web"].version == "2.0.0"
