"""Generated layouts, held to what kustomize and helmfile make of them, before and after an update."""

import json
import random
from typing import NamedTuple

import pytest
import yaml

from tests.lab.manifests import manifest, release, source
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


VERSION_FIELD = "spec.chart.spec.version"
HOLD = [{"op": "replace", "path": "/spec/chart/spec/version", "value": "2.0.0"}]


def replacing(source, **target):
    target = {"select": {"kind": "HelmRelease"}, "fieldPaths": [VERSION_FIELD], **target}
    return {"replacements": [{"source": source, "targets": [target]}]}


def builtin(kind, **fields):
    return yaml.safe_dump({"apiVersion": "builtin", "kind": kind, "metadata": {"name": "p"}, **fields})


OVERLAYS = {
    "from any kind": (
        {"resources": ["../base", "v.yaml"], **replacing({"kind": "Versions", "fieldPath": "spec.[a.b].[name=web].v"})},
        {"prod/v.yaml": manifest("a.example/v1", "Versions", "v", spec={"a.b": [{"name": "web", "v": "2.0.0"}]})},
    ),
    "from a part of a generated value": (
        {
            "configMapGenerator": [{"name": "v", "literals": ["image=web:2.0.0"]}],
            **replacing({"kind": "ConfigMap", "fieldPath": "data.image", "options": {"delimiter": ":", "index": 1}}),
        },
        {},
    ),
    "a folder of transformers": (
        {"transformers": ["../hold"]},
        {
            "hold/kustomization.yaml": "resources: [p.yaml]",
            "hold/p.yaml": builtin("PatchTransformer", target={"kind": "HelmRelease"}, patch=json.dumps(HOLD)),
        },
    ),
    "an older transformer": (
        {"transformers": [builtin("PatchJson6902Transformer", target={"name": "web"}, jsonOp=json.dumps(HOLD))]},
        {},
    ),
    "a shared patch": (
        {"patches": [{"path": "../base/../prod/shared/web.yaml"}]},
        {"prod/shared/web.yaml": release("web", "2.0.0")},
    ),
}


@pytest.mark.parametrize(("overlay", "others"), OVERLAYS.values(), ids=OVERLAYS)
def test_a_version_that_an_overlay_brings_moves_where_it_is_written(repo, charts, bot, overlay, others):
    charts.publish("web", "2.1.0")
    files = {
        "base/all.yaml": source(charts.repo) + release("web", "1.0.0", values={"a": 1}),
        "base/kustomization.yaml": "resources: [all.yaml]",
        "prod/kustomization.yaml": yaml.safe_dump({"resources": ["../base"], **overlay}),
    }
    assert ours(lay_out(repo, files | others), "prod") == from_kustomize(repo, "prod")
    bot("update", repo)
    assert from_kustomize(repo, "prod")["web"].version == "2.1.0"


def test_a_placeholder_is_not_edited_where_its_replacement_comes_from_elsewhere(scanned):
    kustomization = {"resources": ["all.yaml"], **replacing({"kind": "ConfigMap", "name": "v", "fieldPath": "data.v"})}
    files = {"all.yaml": source("https://a.invalid") + release("web", "1.0.0")}
    skips = {str(pin.skip) for pin in scanned(files | {"kustomization.yaml": yaml.safe_dump(kustomization)}).pins}
    assert "the version depends on a replacement from ConfigMap v that is not in the repository" in skips
    assert "None" not in skips


RELEASES = """
repositories: [{name: main, url: "https://a.invalid"}]
releases:
  - name: web
    chart: main/web
    namespace: {{ .Environment.Name }}
    version: {{ .Values.web }}
    values: [values/web.yaml.gotmpl]
"""
MANY = [*ENVIRONMENTS, "a", "b", "c"]
LISTS = {
    "by name": "".join(f"  {name}:\n    values:\n    - envs/{{{{ .Environment.Name }}}}.yaml\n" for name in MANY),
    "computed": "".join(
        f"  {name}:\n    values:\n    - envs/{{{{ lower .Environment.Name }}}}.yaml\n" for name in MANY
    ),
    "a range": '{{- range (readFile "names" | fromYaml).all }}\n  {{ . }}: {values: [envs/{{ . }}.yaml]}\n{{- end }}\n',
    "fallback": "".join(
        f"  {name}: {{mergeStrategy: fallback, values: [envs/{name}.yaml, envs/a.yaml]}}\n" for name in MANY
    ),
    "an if for each": "".join(f"  {name}: {{values: [envs/a.yaml]}}\n" for name in MANY)
    + "---\nenvironments:\n"
    + "".join(
        f'{{{{- if eq .Environment.Name "{name}" }}}}\n  {name}: {{values: [envs/{name}.yaml]}}\n{{{{- end }}}}\n'
        for name in MANY
    ),
}


@pytest.mark.parametrize("environments", LISTS.values(), ids=LISTS)
def test_each_of_many_helmfile_environments_gets_its_own_values(repo, helm, environments):
    files = {
        "helmfile.yaml.gotmpl": f"environments:\n{environments}---{RELEASES}",
        "names": json.dumps({"all": MANY}),
        "values/web.yaml.gotmpl": '{{ $v := readFile "shared" | fromYaml }}'
        '{{ $_ := set $v "v" .Values.web }}{{ toYaml $v }}',
        "values/shared": "size: 1",
        "shared": "size: 2",
        **{f"envs/{name}.yaml": f"web: 1.{number}.0" for number, name in enumerate(MANY)},
    }
    lay_out(repo, files)
    for environment in ENVIRONMENTS:
        assert ours(repo, environment) == from_helmfile(repo, environment)
