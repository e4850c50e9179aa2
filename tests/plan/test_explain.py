"""Warnings for what matches nothing, and `check --explain`."""

import pytest

from tests.lab.manifests import flux, flux_kustomization, release, source
from tests.lab.projects import OnDisk
from tests.lab.tools import lay_out
from updatebot.config.policy import Policy
from updatebot.scan.checkout import Checkout

FILES = {
    "apps/all.yaml": source("https://charts.invalid") + release("cert-manager", "1.0.0") + release("web", "1.0.0"),
    "clusters/production/apps.yaml": flux_kustomization("apps", "./apps"),
}


def warnings_for(repo, policy):
    return Checkout.of_folder(lay_out(repo, FILES | {".updatebot.yaml": policy}), Policy()).warnings()


@pytest.mark.parametrize(
    "policy",
    [
        "rules: [{match: {chart: web, level: major, current: '>5'}}, {level: minor}]",
        "rules: [{match: {chart: later}, may_match_nothing: true}]",
        "rules: [{match: {chart: [web, something-else]}}]",
        "environments: {staging: {repository: a/b}, live: {names: production}}",
    ],
)
def test_what_matches_or_may_match_later_is_not_warned_of(repo, policy):
    assert not warnings_for(repo, policy)


@pytest.mark.parametrize(
    ("policy", "words"),
    [
        (
            "rules: [{match: {chart: cert-manger}}]",
            "rule 1 in .updatebot.yaml matches nothing: no chart matches 'cert-manger'; the nearest is 'cert-manager'",
        ),
        ("rules: [{name: slow, match: {chart: web, environment: prod}}]", "'prod'; the nearest is 'production'"),
        ("rules: [{match: {chart: [web, cert-manger]}}]", "names the chart 'cert-manger', which matches nothing"),
        ("rules: [{match: {environment: '!prodution'}}]", "the nearest is 'production'"),
        ("rules: [{match: {path: 'cluster/production/**'}}]", "the nearest is 'clusters/production'"),
        ("rules: [{match: {kind: flux/Helmrelease}}]", "the nearest is 'flux/HelmRelease'"),
        ("rules: [{match: {chart: web, package: cert-manager}}]", "no pin meets all its conditions"),
        ("environments: {prod: {}}", "the environment 'prod' in .updatebot.yaml matches nothing"),
        ("environments: {prod: {paths: 'clusters/prod/**'}}", "the nearest is 'clusters/production'"),
    ],
)
def test_what_matches_nothing_is_named_with_the_nearest(repo, policy, words):
    (warning,) = warnings_for(repo, policy)
    assert words in warning


def test_check_run_and_the_dashboard_all_warn(on_github, bot, charts):
    charts.publish("web", "1.0.0").publish("db", "1.0.0")
    policy = "dashboard: true\nrules: [{match: {chart: wev}, level: patch}, {match: {chart: db}, level: patch}]"
    on_github.push(flux(charts.repo, web="1.0.0", db="1.0.0") | {".updatebot.yaml": policy})
    bot.config["repositories"].append({"forge": "home", "name": "acme/gitopz*"})
    checked = bot("check", on_github.clone, "--chart", "web", "--format", "json")
    ran = bot("run", "--format", "json")
    (dashboard,) = on_github.issues()
    assert len(checked.json["warnings"]) == 1
    assert len(ran.json["warnings"]) == 2
    for text in (checked.stderr, ran.stderr, dashboard.body):
        assert "the nearest is 'web'" in text
    for text in (ran.stderr, dashboard.body):
        assert "the nearest is 'acme/gitops'" in text


def test_a_rule_for_many_repositories_is_warned_of_only_if_it_matches_in_none(tmp_path, bot, charts):
    for name in ("web", "db"):
        charts.publish(name, "1.0.0")
        OnDisk(tmp_path, name).configure(bot).push(flux(charts.repo, **{name: "1.0.0"}))
    bot.config["policy"] = {"rules": [{"match": {"chart": name}, "level": "patch"} for name in ("web", "dns")]}
    (warning,) = bot("run", "--format", "json").json["warnings"]
    assert "rule 2 in the operator's policy matches nothing" in warning


def test_explain_shows_the_rules_and_all_that_holds_each_version(repo, bot, charts):
    charts.publish("web", "1.0.0", "1.0.1", "1.1.0", "1.2.0-rc.1", "2.0.0")
    policy = """
        min_age: 36h
        rules:
          - {name: careful, match: {chart: web}, level: minor, labels: [a, b]}
          - {match: {level: major}, approval: true}
          - {match: {chart: "!web"}, ignore: true, may_match_nothing: true}
    """
    lay_out(repo, flux(charts.repo, web="1.0.0") | {".updatebot.yaml": policy})
    assert bot("check", repo, "--explain").stdout.strip().splitlines() == [
        "web.yaml:11 web 1.0.0: outdated",
        "  .updatebot.yaml sets min_age: 36h",
        "  the rule 'careful' sets level: minor, labels: a, b",
        "  rule 2 in .updatebot.yaml (only major) sets approval: true",
        "  2.0.0  held: 2.0.0 is a major update, and the rule 'careful' allows only minor",
        "  2.0.0  held: rule 2 in .updatebot.yaml holds 2.0.0 until it is approved on the dashboard",
        "  1.2.0-rc.1  held: it is a prerelease; see `prereleases`",
        "  1.1.0  offered",
        "  1.0.1  nothing holds it; a newer one is offered",
    ]
    (row,) = bot("check", repo, "--explain", "--format", "json").json["pins"]
    assert len(row["rules"]) == 3
    assert [hold["kind"] for hold in row["newer"][0]["holds"]] == ["rule", "approval"]


def test_explain_does_not_fail_on_a_date_that_the_outcome_does_not_need(repo, bot, charts):
    charts.publish("web", "1.0.0", "1.1.0", "1.2.0")
    charts.entries["web"]["1.1.0"]["description"] = "BROKEN"
    index = charts.index().replace(b"BROKEN", b"[broken")
    charts.fail("/stable/index.yaml", status=200, body=index)
    lay_out(repo, flux(charts.repo, web="1.0.0") | {".updatebot.yaml": "min_age: 1d"})

    explained = bot("check", repo, "--explain").stdout

    assert "1.2.0  offered" in explained
    assert "the age of 1.1.0 is unknown" in explained


def test_a_rule_is_named_by_the_file_that_has_it(repo):
    lay_out(repo, FILES | {".updatebot.yml": "rules: [{match: {chart: absent}}]"})
    (warning,) = Checkout.of_folder(repo, Policy()).warnings()
    assert "rule 1 in .updatebot.yml matches nothing" in warning
