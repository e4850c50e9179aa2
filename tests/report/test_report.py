import csv
import re

import pytest

from tests.lab.manifests import flux_kustomization, release, source
from tests.lab.tools import lay_out, run, tool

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


def test_the_page_filters_in_a_browser_and_needs_nothing_from_outside(deployed, bot, tmp_path):
    html = bot("report", "--format", "html").stdout
    page = tmp_path / "page.html"
    page.write_text(html)
    assert not re.search(r"<(img|link|script src)|url\(", html)
    # Every host name fails to resolve, so the browser's own services stay silent too.
    offline = ("--host-resolver-rules=MAP * ~NOTFOUND", "--disable-background-networking", "--no-proxy-server")
    options = ("--headless", "--no-sandbox", f"--user-data-dir={tmp_path}/browser", *offline, "--dump-dom")
    shown = run(tool("chromium"), *options, f"{page.as_uri()}#web%20prod").stdout
    assert ["hidden" in row for row in re.findall(r"<tr data-row=[^>]*>", shown)] == [False, True, True, False, True]
    assert "<title>Helm charts" in shown
    assert re.findall(r'class="bar" style="width: (\d+)%', shown) == ["0", "16", "0"]
