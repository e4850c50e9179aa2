"""What a policy and a release tell the review, and what a review costs."""

import json
import os

import pytest

from tests.lab.manifests import flux, flux_kustomization, helmfile, manifest, release, source
from tests.lab.tools import lay_out, tool
from tests.lab.upgrades import chart, printing, when
from updatebot.config.load import load_policy
from updatebot.support.errors import ConfigError

SIZE = chart({"size": 1}, printing(size=".Values.size"))
FIXED = chart({}, printing(size="1"))
API = "metrics.lab.invalid/v1"
NEEDS_API = chart({}, when(f'not (.Capabilities.APIVersions.Has "{API}")', '{{ fail "no API" }}'), printing(size="1"))


@pytest.fixture
def review(repo, bot, helm):
    def review(files):
        (found,) = bot("review", lay_out(repo, files), "--format", "json").json["reviews"]
        return found

    return review


@pytest.fixture
def renders(bot, tmp_path):
    """How often helm has been run since the last call."""
    log = tmp_path / "renders"
    script = lay_out(tmp_path / "bin", {"helm": f'#!/bin/sh\necho >> {log}\nexec {tool("helm")} "$@"\n'}) / "helm"
    script.chmod(0o755)
    bot.env["PATH"] = f"{script.parent}{os.pathsep}{bot.env['PATH']}"
    log.touch()

    def renders():
        count = len(log.read_text())
        log.write_text("")
        return count

    return renders


def test_a_rule_accepts_a_finding_and_a_thing_not_checked(review, charts):
    charts.publish("web", "1.0.0", **SIZE).publish("web", "1.1.0", **FIXED)
    web = release("web", "1.0.0", values={"size": 2}, valuesFrom=[{"kind": "Secret", "name": "a"}])
    files = {"web.yaml": source(charts.repo) + web}
    strict = review(
        files | {".updatebot.yaml": "rules: [{match: {chart: db}, may_match_nothing: true, accept: major}]"}
    )
    assert (strict["verdict"], strict["complete"]) == ("breaks", False)
    lenient = review(files | {".updatebot.yaml": "rules: [{match: {chart: web}, accept: [value-lost, values-unread]}]"})
    assert (lenient["verdict"], lenient["complete"]) == ("clear", True)
    assert {each["severity"] for each in lenient["findings"]} == {"accepted"}
    assert "#### Accepted by a rule\n\n- `values-unread`: " in lenient["description"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("accept: [major, value-lots]", "a:1: .*such as value-lost"),
        ("accept: repaired", "expected the code of a finding"),
        ("api_versions: [monitoring]", "a:1: .*such as monitoring.coreos.com/v1"),
    ],
)
def test_a_misspelt_code_or_api_is_an_error(text, message):
    with pytest.raises(ConfigError, match=message):
        load_policy("a", text.encode())


def application(url, **helm):
    chart_source = {"repoURL": url, "chart": "web", "targetRevision": "1.0.0", "helm": helm}
    return manifest("argoproj.io/v1alpha1", "Application", "web", spec={"source": chart_source})


@pytest.mark.parametrize("told_by", ["policy", "kustomize", "helmfile", "argocd"])
def test_the_clusters_apis_can_be_declared(review, charts, told_by):
    charts.publish("web", "1.0.0", **FIXED).publish("web", "1.1.0", **NEEDS_API)
    entry = {"name": "web", "repo": charts.repo, "version": "1.0.0", "apiVersions": [API]}
    releases = f"apiVersions: [{API}]\nreleases: [{{name: web, chart: main/web, version: 1.0.0}}]"
    files = {
        "policy": flux(charts.repo, web="1.0.0") | {".updatebot.yaml": f"api_versions: {API}/Monitor"},
        "kustomize": {"kustomization.yaml": json.dumps({"helmCharts": [entry]})},
        "helmfile": {"helmfile.yaml": helmfile(charts.repo, releases)},
        "argocd": {"web.yaml": application(charts.repo, apiVersions=[API])},
    }
    assert review(files[told_by])["verdict"] == "clear"


def test_argo_cd_never_renders_an_upgrade(review, charts):
    failing = chart({}, printing(size="1"), when(".Release.IsUpgrade", '{{ fail "no" }}'))
    charts.publish("web", "1.0.0", **FIXED).publish("web", "1.1.0", **failing)
    assert review({"web.yaml": application(charts.repo)})["verdict"] == "clear"


@pytest.mark.parametrize("only_ignored", [False, True])
def test_a_use_under_ignore_paths_plays_no_part(review, charts, only_ignored):
    charts.publish("web", "1.0.0", **SIZE).publish("web", "1.1.0", **FIXED)
    patch = {"target": {"kind": "HelmRelease"}, "patch": "[{op: add, path: /spec/values, value: {size: 2}}]"}
    files = {
        "apps/web.yaml": source(charts.repo) + release("web", "1.0.0"),
        "clusters/old/a.yaml": flux_kustomization("apps", "./apps", patches=[patch]),
    }
    if not only_ignored:
        files["clusters/prod/a.yaml"] = flux_kustomization("apps", "./apps")
    assert review(files)["verdict"] == "breaks"
    found = review({".updatebot.yaml": "ignore_paths: [clusters/old]"})
    assert (found["verdict"], found["complete"], found["findings"]) == ("clear", True, [])


def test_a_harmless_upgrade_takes_few_renders_and_none_the_second_time(review, charts, renders):
    charts.publish("web", "1.0.0", **SIZE)
    charts.publish("web", "1.1.0", **chart({"size": 1}, printing(size=".Values.size", more="1")))
    files = {"web.yaml": source(charts.repo) + release("web", "1.0.0", values={"size": 2, "a": 1, "b": {"c": 2}})}
    first = review(files)
    assert renders() == 3
    assert review(files) == first
    assert renders() == 0


def test_a_review_that_spends_its_budget_says_so_and_is_incomplete(review, charts, renders):
    values = {f"key{number}": 2 for number in range(420)}
    charts.publish("web", "1.0.0", **chart({}, printing(**{key: f".Values.{key}" for key in values})))
    charts.publish("web", "1.1.0", **FIXED)
    found = review({"web.yaml": source(charts.repo) + release("web", "1.0.0", values=values)})
    assert (found["verdict"], found["complete"]) == ("breaks", False)
    assert "the experiments have used up their 400 renders" in found["description"]
    assert renders() <= 400
