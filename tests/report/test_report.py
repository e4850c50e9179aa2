import csv

import pytest

from tests.lab.manifests import flux_kustomization, release, source
from tests.lab.tools import lay_out

HOSTILE = "=cmd|<img src=x onerror=document.title=1>"


@pytest.fixture
def deployed(on_github, bot, charts):
    charts.publish("web", "1.0.0", "1.1.0", "2.0.0").publish("db", "1.0.0")
    files = {}
    for name, version in {"staging": "2.0.0", "prod": "1.0.0"}.items():
        files[f"{name}/web.yaml"] = source(charts.repo) + release("web", version)
        files[f"clusters/{name}/apps.yaml"] = flux_kustomization("apps", f"./{name}")
    on_github.push(files | {f"{HOSTILE}.yaml": source(charts.repo) + release("db", "1.0.0")})
    bot.run()
    return on_github


def test_where_a_chart_is_used_how_far_behind_and_its_pull_request(deployed, bot):
    writes = len(deployed.double.writes)
    rows = bot("report", "--chart", "web", "--format", "json").json["charts"]
    keys = ("repository", "environment", "version", "newest", "behind", "lag", "pull_request")
    assert [tuple(map(row.get, keys)) for row in rows] == [
        ("acme/gitops", "prod", "1.0.0", "2.0.0", 2, "major", f"{deployed.double.url}/acme/gitops/pull/1"),
        ("acme/gitops", "staging", "2.0.0", "2.0.0", 0, None, None),
    ]
    assert "2 (major)" in bot("report").stdout
    assert len(deployed.double.writes) == writes


def test_a_use_outside_the_declared_environment_keeps_its_own(repo, bot, charts):
    charts.publish("web", "1.0.0")
    files = {f"clusters/{name}/apps.yaml": flux_kustomization("apps", "./base") for name in ("dev", "production")}
    files["base/web.yaml"] = source(charts.repo) + release("web", "1.0.0")
    files[".updatebot.yaml"] = "environments: {prod: {names: production}}"
    rows = bot("report", lay_out(repo, files), "--format", "json").json["charts"]
    assert [row["environment"] for row in rows] == ["dev", "prod"]


def test_a_spreadsheet_runs_no_cell(deployed, bot):
    rows = list(csv.DictReader(bot("report", "--format", "csv").stdout.splitlines()))
    assert [row["file"] for row in rows] == [f"'{HOSTILE}.yaml", "prod/web.yaml", "staging/web.yaml"]


def test_the_page_of_a_real_run_links_its_pull_requests_and_keeps_outside_text_as_text(
    deployed, bot, browser, tmp_path
):
    deployed.report_check(deployed.pull("1.1.0").head, "failure")
    page = tmp_path / "page.html"
    page.write_text(bot("report", "--format", "html").stdout)
    browser.open(page.as_uri())
    look, blocked = browser.shown("#requests tbody")
    assert look.startswith(
        "needs a look Update web to 2.0.0 1.0.0 → 2.0.0 acme/gitops under an hour needs a look: This"
    )
    assert blocked.endswith("no findings Blocked: its checks are not green (ci: failure)")
    assert (
        browser.evaluate("document.querySelector('#requests th a').href") == f"{deployed.double.url}/acme/gitops/pull/2"
    )
    browser.click(".open", "1 use")
    assert HOSTILE in browser.shown(".places")[0]
    assert browser.evaluate("document.title").startswith("Helm charts")
    assert (browser.requested, browser.faults) == ([page.as_uri()], [])
