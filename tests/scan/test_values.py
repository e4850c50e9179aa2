"""What a release really gets: through an umbrella, from each operator, and as `scan --values` shows it."""

import json

import pytest

from tests.lab.manifests import config_map, flux_kustomization, helmfile, manifest, release, source
from tests.lab.tools import lay_out
from updatebot.support import limits

URL = "https://a.invalid"
UMBRELLA = {
    "site/Chart.yaml": json.dumps(
        {
            "name": "site",
            "version": "0.1.0",
            "dependencies": [{"name": "web", "version": "1.0.0", "repository": URL, "condition": "web.enabled"}],
        }
    ),
    "site/values.yaml": "{web: {size: 1, kept: a}, global: {zone: z}, other: 1}",
}
OVER = {"web": {"size": 3}}


def application(helm, **where):
    where = where or {"repoURL": URL, "chart": "web", "targetRevision": "1.0.0"}
    return manifest("argoproj.io/v1alpha1", "Application", "shop", spec={"source": {**where, "helm": helm}})


def of_the_umbrella(helm):
    return application(helm, repoURL="https://git.invalid/a.git", path="site")


def from_git(**spec):
    chart = {"chart": "./site", "sourceRef": {"kind": "GitRepository", "name": "flux-system"}}
    return manifest("helm.toolkit.fluxcd.io/v2", "HelmRelease", "shop", spec={"chart": {"spec": chart}, **spec})


def web_uses(scan):
    assert not scan.problems
    return [use for pin in scan.pins for use in pin.uses if use.chart == "web" and not use.dormant]


def read(use):
    values = use.installation.values.read()
    return values.data, [*(gap.what for gap in values.gaps), *(doubt.cause for doubt in values.doubts)]


@pytest.mark.parametrize(
    "deployer",
    [
        {"app.yaml": of_the_umbrella({"valuesObject": OVER})},
        {"app.yaml": of_the_umbrella({"valueFiles": ["values-a.yaml"]}), "site/values-a.yaml": json.dumps(OVER)},
        {"app.yaml": of_the_umbrella({"parameters": [{"name": "web.size", "value": "3"}]})},
        {"app.yaml": from_git(values=OVER)},
        {"helmfile.yaml": json.dumps({"releases": [{"name": "shop", "chart": "./site", "values": [OVER]}]})},
        {
            "kustomization.yaml": json.dumps(
                {
                    "helmGlobals": {"chartHome": "."},
                    "helmCharts": [{"name": "site", "releaseName": "shop", "valuesInline": OVER}],
                }
            )
        },
        {"main.tf": 'resource "helm_release" "a" {\nname = "shop"\nchart = "./site"\nvalues = ["web: {size: 3}"]\n}'},
        {"site/fleet.yaml": json.dumps({"helm": {"releaseName": "shop", "values": OVER}})},
    ],
    ids=["argocd", "argocd-file", "argocd-set", "flux", "helmfile", "kustomize", "terraform", "fleet"],
)
def test_a_dependency_gets_the_values_of_what_deploys_its_umbrella(scanned, deployer):
    (use,) = web_uses(scanned(UMBRELLA | deployer))
    assert use.installation.name == "shop"
    assert read(use) == ({"size": 3, "kept": "a", "global": {"zone": "z"}}, [])


def test_a_dependency_of_a_subchart_gets_them_too(scanned):
    top = {"name": "top", "dependencies": [{"name": "site", "alias": "inner", "repository": "file://../site"}]}
    deployer = application({"valuesObject": {"inner": OVER}}, repoURL="https://git.invalid/a.git", path="top")
    (use,) = web_uses(scanned(UMBRELLA | {"top/Chart.yaml": json.dumps(top), "app.yaml": deployer}))
    assert read(use)[0]["size"] == 3


def test_a_values_file_that_nothing_here_uses_stays_a_gap(scanned):
    files = {"app.yaml": of_the_umbrella({"valuesObject": OVER}), "site/values-b.yaml": "web: {size: 9}"}
    deployed, elsewhere = map(read, web_uses(scanned(UMBRELLA | files)))
    assert deployed[1] == []
    assert elsewhere[1] == ["values-b.yaml, as Chart.yaml does not say where they apply"]


def test_a_dependency_inherits_what_is_unknown_under_its_key_alone(scanned):
    references = [{"kind": "Secret", "name": "s", "targetPath": path} for path in ("web.token", "db.token")]
    (use,) = web_uses(scanned(UMBRELLA | {"app.yaml": from_git(valuesFrom=references)}))
    assert [gap.target for gap in use.installation.values.read().gaps] == [("token",)]


def test_a_dependency_that_its_deployer_switches_off_reaches_no_release(scanned):
    scan = scanned(UMBRELLA | {"app.yaml": of_the_umbrella({"valuesObject": {"web": {"enabled": False}}})})
    assert web_uses(scan) == []
    assert [pin.skip for pin in scan.pins] == [None]


def test_an_app_of_apps_hands_on_what_it_cannot_read(scanned):
    files = {
        "site/Chart.yaml": "{name: site, version: 0.1.0}",
        "site/templates/a.yaml": application({"valuesObject": {"a": 1}}),
        "app.yaml": from_git(valuesFrom=[{"kind": "Secret", "name": "s"}]),
    }
    (use,) = web_uses(scanned(files))
    assert read(use) == ({"a": 1}, ["values from the Secret s"])


def test_an_app_of_apps_may_deploy_itself(scanned):
    files = {
        "site/Chart.yaml": "{name: site, version: 0.1.0}",
        "site/templates/a.yaml": application({}) + of_the_umbrella({}),
    }
    assert {use.chart for use in web_uses(scanned(files))} == {"web"}


def deploying_its_own_path(*urls):
    apps = (application({"valuesObject": {"size": 2}}, repoURL=url, path="site") for url in urls)
    web = application({"values": "size: {{ .Values.size }}"})
    return {
        "site/Chart.yaml": "{name: site, version: 0.1.0}",
        "site/values.yaml": "size: 1",
        "site/templates/a.yaml": web + "".join(apps),
        "root.yaml": of_the_umbrella({}),
    }


def test_a_chart_that_takes_its_own_path_from_several_repositories_does_not_mean_itself(scanned):
    scan = scanned(deploying_its_own_path("https://git.invalid/b.git", "https://git.invalid/c"))
    assert [read(use)[0] for use in web_uses(scan)] == [{"size": 1}]


def test_charts_that_deploy_each_other_without_end_are_stopped(scanned, monkeypatch):
    monkeypatch.setattr(limits, "TEMPLATE_STEPS", 1000)
    scan = scanned(deploying_its_own_path(*["https://git.invalid/a.git"] * 8))
    assert [(problem.file, "too many steps" in problem.message) for problem in scan.problems] == [
        ("site/Chart.yaml", True)
    ]
    assert [pin.skip for pin in scan.pins] == [None]


def under_flux(values, **variables):
    cluster = flux_kustomization("apps", "./apps", **({"postBuild": {"substitute": variables}} if variables else {}))
    return {"apps/all.yaml": source(URL) + release("web", "1.0.0", values=values), "clusters/a/apps.yaml": cluster}


def with_target_path(text):
    reference = {"kind": "ConfigMap", "name": "c", "valuesKey": "k", "targetPath": "a"}
    return {"all.yaml": source(URL) + release("web", "1.0.0", valuesFrom=[reference]) + config_map("c", k=text)}


def in_helmfile(rest, **files):
    return {
        "helmfile.yaml": helmfile(URL, f"releases: [{{name: a, chart: main/web, version: 1.0.0, {rest}}}]"),
        **files,
    }


def k3s(kind="HelmChart", **spec):
    return manifest("helm.cattle.io/v1", kind, "web", spec=spec)


def operator(api_version, kind, spec):
    return {"a.yaml": manifest(api_version, kind, "web", spec=spec)}


CHART = {"repo": URL, "chart": "web", "version": "1.0.0"}
CASES = {
    "a variable outside Flux": (
        {"a.yaml": application({"valuesObject": {"a": "${B:-1} $${C}"}})},
        {"a": "${B:-1} $${C}"},
    ),
    "a Kustomization without postBuild": (under_flux({"a": "${B}"}), {"a": "${B}"}),
    "Flux drops quotes": (
        under_flux({"a": "${N}", "b": "${T}", "c": "${L}"}, N="3", T="on", L="[x]"),
        {"a": 3, "b": True, "c": ["x"]},
    ),
    "Flux keeps the quotes that YAML needs": (
        under_flux({"a": "[${N}]", "b": "${Q}"}, N="3", Q='"3"'),
        {"a": "[3]", "b": "3"},
    ),
    "Flux substitutes in keys": (under_flux({"${K}": 1}, K="a"), {"a": 1}),
    "a targetPath is a setting": (with_target_path("{x,1}"), {"a": ["x", 1]}),
    "a targetPath in quotes": (with_target_path("'1'"), {"a": "1"}),
    "Argo CD escapes commas": (
        {"a.yaml": application({"parameters": [{"name": "a", "value": "x,y$$"}]})},
        {"a": "x,y$"},
    ),
    "helmfile escapes braces": (
        in_helmfile("set: [{name: a, value: '{x,y}'}, {name: b, values: [1]}]"),
        {"a": "{x,y}", "b": [1]},
    ),
    "a helmfile's added dependency": (
        {
            "helmfile.yaml": helmfile(
                URL,
                "releases: [{name: a, chart: main/db, values: [{w: {a: 1}, b: 2}],"
                " dependencies: [{chart: main/web, version: 1.0.0, alias: w}]}]",
            )
        },
        {"a": 1},
    ),
    "a generator's values file, from the kustomization's folder": (
        {
            "kustomization.yaml": "generators: [charts/generator.yaml]",
            "charts/generator.yaml": manifest("builtin", "HelmChartInflationGenerator", "g")
            + f"name: web\nrepo: {URL}\nversion: 1.0.0\nvaluesFile: v.yaml\n",
            "charts/v.yaml": "a: beside the generator",
            "v.yaml": "a: beside the kustomization",
        },
        {"a": "beside the kustomization"},
    ),
    "k3s": (
        {
            "a.yaml": k3s(**CHART, valuesContent="{a: 1, b: 1, c: 1}", set={"c": 3, "d": "4", "e": "true"}),
            "b.yaml": k3s("HelmChartConfig", valuesContent="{b: 2, c: 2}"),
        },
        {"a": 1, "b": 2, "c": 3, "d": "4", "e": True},
    ),
    "Crossplane": (
        operator(
            "helm.crossplane.io/v1beta1",
            "Release",
            {
                "forProvider": {
                    "chart": {"name": "web", "repository": URL, "version": "1.0.0"},
                    "values": {"a": 1, "b": 1},
                    "set": [{"name": "b", "value": "2"}],
                }
            },
        ),
        {"a": 1, "b": 2},
    ),
    "Fleet's files win": (
        {"fleet.yaml": json.dumps({"helm": {**CHART, "values": {"a": 1, "b": 1}, "valuesFiles": ["v"]}}), "v": "b: 2"},
        {"a": 1, "b": 2},
    ),
    "an embedded object": ({"a.yaml": config_map("c", file=k3s(**CHART, valuesContent="a: 1"))}, {"a": 1}),
}


@pytest.mark.parametrize(("files", "expected"), CASES.values(), ids=CASES)
def test_values_are_those_that_the_tool_hands_to_helm(scanned, files, expected):
    (use,) = web_uses(scanned(files))
    assert read(use) == (expected, [])


SVELTOS = {"repositoryURL": URL, "chartName": "web", "chartVersion": "1.0.0", "valuesFrom": [{"name": "c"}]}
PROXY = {"repoURL": URL, "chartName": "web", "version": "1.0.0", "valuesTemplate": "a: {{ .Cluster.name }}"}


@pytest.mark.parametrize(
    ("files", "unknown"),
    [
        ({"a.yaml": application({"parameters": [{"name": "a", "value": "$ARGOCD_APP_NAME"}]})}, "the build variable"),
        (with_target_path("x,y"), "a comma in it is not escaped"),
        (under_flux({"a": "${B}"}, B="x\ny"), "a variable of several lines"),
        (operator("config.projectsveltos.io/v1beta1", "Profile", {"helmCharts": [SVELTOS]}), "valuesFrom"),
        (operator("addons.cluster.x-k8s.io/v1alpha1", "HelmChartProxy", PROXY), ".Cluster.name"),
        ({"fleet.yaml": json.dumps({"helm": {**CHART, "values": {"a": "${ .ClusterName }"}}})}, ".ClusterName"),
        ({"fleet.yaml": json.dumps({"helm": {**CHART, "values": {"a": "global.fleet.clusterLabels.x"}}})}, "label x"),
    ],
)
def test_what_only_the_cluster_knows_is_named(scanned, files, unknown):
    (use,) = web_uses(scanned(files))
    (reason,) = read(use)[1]
    assert unknown in reason


def test_scan_shows_each_releases_values_masked_and_where_each_unknown_comes_from(repo, bot):
    secret = {"kind": "Secret", "stringData": {"a": "planted-two"}}
    values = {"size": 1, "host": "${DOMAIN}", "password": "planted-one", "url": "u:planted-one@db", "extra": [secret]}
    values["text"] = "kind: Secret\ndata: {a: planted-three}"
    patch = {"target": {"kind": "HelmRelease"}, "patch": "[{op: add, path: /spec/chart/spec/version, value: 1.1.0}]"}
    files = {
        "base/all.yaml": source(URL)
        + release("web", "1.0.0", values=values, valuesFrom=[{"kind": "Secret", "name": "s"}]),
        "base/kustomization.yaml": "resources: [all.yaml]",
        "prod/kustomization.yaml": json.dumps({"resources": ["../base"], "patches": [patch]}),
    }
    lay_out(repo, files)
    as_json = bot("scan", repo, "--values", "--format", "json")
    overridden, deployed = as_json.json["pins"]
    assert overridden["releases"] == []
    (shown,) = deployed["releases"]
    assert (shown["name"], shown["namespace"], shown["environment"]) == ("web", "apps", "prod")
    assert (shown["values"]["size"], shown["values"]["host"], shown["values"]["password"]) == (
        1,
        "(unknown)",
        "(masked)",
    )
    assert [reason.partition(" (base/all.yaml:")[0] for reason in shown["unknown"]] == [
        "values from the Secret s",
        "host: the unset variable DOMAIN",
    ]
    as_text = bot("scan", repo, "--values", "--explain")
    assert "  apps/web in prod\n    size: 1\n" in as_text.stdout
    assert "planted" not in as_json.stdout + as_text.stdout


def test_scan_shows_no_values_of_a_release_that_stands_in_a_secret(repo, bot):
    held = k3s(**CHART, valuesContent="a: planted")
    lay_out(repo, {"a.yaml": manifest("v1", "Secret", "s", stringData={"a.yaml": held})})
    (pin,) = bot("scan", repo, "--values", "--format", "json").json["pins"]
    assert (pin["status"], pin["releases"]) == ("skipped", [])
