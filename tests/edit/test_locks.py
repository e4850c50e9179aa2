import json
import shutil

import yaml

from tests.lab.manifests import helmfile
from tests.lab.tools import lay_out, run, tool


def test_helm_accepts_the_chart_lock_that_we_write(repo, bot, charts, helm):
    charts.publish("web", "1.0.0").publish("db", "1.0.0").publish("dns", "1.0.0")
    chart = f"""
        apiVersion: v2
        name: shop
        version: 1.0.0
        dependencies:
          - name: web
            alias: front
            version: ">=1.0.0 <2.0.0"
            repository: {charts.repo}
            condition: front.enabled
            tags: [a&b]
            enabled: true
            import-values: [data, {{parent: p, child: c}}]
          - {{name: db, version: ^1.0.0, repository: "{charts.repo}/"}}
          - {{name: dns, version: 1.0.0, repository: "{charts.repo}"}}
          - {{name: own, version: 0.x, repository: "file://../own"}}
    """
    lay_out(repo, {"shop/Chart.yaml": chart, "own/Chart.yaml": "{apiVersion: v2, name: own, version: 0.1.0}"})
    run(helm, "repo", "add", "main", charts.repo)
    run(helm, "dependency", "update", repo / "shop")
    shutil.rmtree(repo / "shop/charts")
    generated = yaml.safe_load((repo / "shop/Chart.lock").read_text())["generated"]

    charts.publish("web", "2.1.0").publish("db", "1.5.0").publish("dns", "1.1.0")
    assert [pin["target"] for pin in bot.check(repo).values()] == [">=2.1.0 <3.0.0", "^1.0.0", "1.1.0", None]
    bot("update", repo)
    run(helm, "dependency", "build", repo / "shop")
    assert sorted(path.name for path in (repo / "shop/charts").iterdir()) == [
        "db-1.5.0.tgz",
        "dns-1.1.0.tgz",
        "own-0.1.0.tgz",
        "web-2.1.0.tgz",
    ]
    assert yaml.safe_load((repo / "shop/Chart.lock").read_text())["generated"] == generated


def test_helmfile_accepts_its_lock_when_two_releases_part_ways(repo, bot, charts, helm):
    charts.publish("web", "1.0.0").publish("db", "1.0.0")
    releases = """
        releases:
          - {name: a, chart: main/web, version: 1.0.0}
          - {name: b, chart: main/web, version: 1.0.0} # updatebot: ignore
          - {name: c, chart: main/db, version: ^1.0.0}
    """
    lay_out(repo, {"helmfile.yaml": helmfile(charts.repo, releases)})
    command = (tool("helmfile"), "--helm-binary", helm)
    run(*command, "deps", cwd=repo)
    charts.publish("web", "1.1.0").publish("db", "1.2.0")
    bot("update", repo)
    listed = json.loads(run(*command, "list", "--output", "json", cwd=repo).stdout)
    built = yaml.safe_load(run(*command, "build", cwd=repo).stdout)
    assert [each["name"] for each in listed] == ["a", "b", "c"]
    assert [each["version"] for each in built["releases"]][:2] == ["1.1.0", "1.0.0"]
    locked = yaml.safe_load((repo / "helmfile.lock").read_text())["dependencies"]
    assert [(each["name"], each["version"]) for each in locked] == [("db", "1.2.0"), ("web", "1.0.0"), ("web", "1.1.0")]


def test_a_repository_that_is_given_by_name_moves_with_the_url_in_its_lock(repo, bot, charts, helm):
    charts.publish("web", "1.0.0")
    dependency = {"name": "web", "version": "1.0.0", "repository": "@main"}
    chart = {"apiVersion": "v2", "name": "shop", "version": "1.0.0", "dependencies": [dependency]}
    lay_out(repo, {"Chart.yaml": yaml.safe_dump(chart)})
    run(helm, "repo", "add", "main", charts.repo)
    run(helm, "dependency", "update", repo)
    shutil.rmtree(repo / "charts")
    charts.publish("web", "1.1.0")
    bot("update", repo)
    run(helm, "dependency", "build", repo)
    assert [path.name for path in (repo / "charts").iterdir()] == ["web-1.1.0.tgz"]


def test_a_helmfile_release_with_no_version_moves_in_its_lock(repo, bot, charts, helm):
    charts.publish("web", "1.0.0")
    lay_out(repo, {"helmfile.yaml": helmfile(charts.repo, "releases: [{name: web, chart: main/web}]")})
    command = (tool("helmfile"), "--helm-binary", helm)
    run(*command, "deps", cwd=repo)
    charts.publish("web", "1.1.0")
    bot("update", repo)
    (listed,) = json.loads(run(*command, "list", "--output", "json", cwd=repo).stdout)
    assert listed["version"] == "1.1.0"
