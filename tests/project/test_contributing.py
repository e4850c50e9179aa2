"""The examples in CONTRIBUTING.md, added to a copy of the package just as it says."""

import re
import shutil

import pytest

from tests.lab.charts import IGNORING, chart_archive, reading
from tests.lab.manifests import manifest
from tests.lab.server import Server
from tests.lab.tools import ROOT, lay_out

GUIDE = (ROOT / "CONTRIBUTING.md").read_text()


def add_example(root, path, table, line):
    (module,) = re.findall(rf"```python\n(# {path}\n.*?)```", GUIDE, re.S)
    (root / path).write_text(module)
    name = line.rstrip("(),")
    imported = f"from {path.removesuffix('.py').replace('/', '.')} import {name}\n"
    head, _, tail = (root / table).read_text().rpartition("\n)")
    head = head.replace("from updatebot.", imported + "from updatebot.", 1)
    (root / table).write_text(f"{head}\n    {line}\n){tail}")


@pytest.fixture
def extended(tmp_path):
    """A folder in which `python -m updatebot` has all the examples."""
    root = tmp_path / "copy"
    shutil.copytree(ROOT / "updatebot", root / "updatebot")
    add_example(root, "updatebot/formats/chart_list.py", "updatebot/formats/table.py", "ChartList(),")
    add_example(root, "updatebot/formats/addon.py", "updatebot/formats/table.py", "Addon(),")
    add_example(root, "updatebot/sources/version_list.py", "updatebot/sources/table.py", "VersionList,")
    return root


class Lists(Server):
    def answer(self, request):
        files = {
            "/charts/web.txt": b"1.0.0 2020-01-01\n1.1.0 2020-02-01\n",
            "/charts/web-1.0.0.tgz": chart_archive("web", "1.0.0"),
            "/charts/web-1.1.0.tgz": chart_archive("web", "1.1.0", deprecated=True),
        }
        return (200, files[request.path]) if request.path in files else (404, b"")


def test_a_format_and_a_source_are_one_module_and_one_line_each(extended, repo, bot):
    with Lists() as server:
        listed = f"charts:\n  - {{name: web, repository: 'list+{server.url}/charts', version: 1.0.0}}\n"
        lay_out(repo, {"charts.yaml": listed})

        bot("update", repo, cwd=extended)

    assert (repo / "charts.yaml").read_text() == listed.replace("version: 1.0.0", "version: 1.1.0")


def test_a_source_gets_the_operators_credential(extended, repo, bot):
    with Lists() as server:
        bot.env["TOKEN"] = "planted-token"
        bot.config["registries"] = [{"url": f"{server.url}/charts", "token_env": "TOKEN"}]
        lay_out(
            repo, {"charts.yaml": f"charts: [{{name: web, repository: 'list+{server.url}/charts', version: 1.0.0}}]"}
        )

        bot("check", repo, cwd=extended)

    (request,) = server.requests
    assert request.headers["authorization"] == "Bearer planted-token"


def test_a_source_gives_dates_and_archives_under_a_signed_url(extended, repo, bot):
    with Lists() as server:
        listed = f"charts: [{{name: web, repository: 'list+{server.url}/charts?sig=abc', version: 1.0.0}}]"
        lay_out(repo, {"charts.yaml": listed, ".updatebot.yaml": "rules: [{min_age: 3d}]"})

        review = bot("review", repo, cwd=extended).stdout

    assert "deprecated" in review
    assert {request.query["sig"] for request in server.requests} == {"abc"}


def test_an_object_is_followed_through_an_overlay_and_its_values_are_reviewed(extended, repo, bot, charts):
    charts.publish("web", "1.0.0", "1.0.1", files=reading("replicas")).publish("web", "1.1.0", files=IGNORING)
    spec = {"chart": "web", "repository": charts.repo, "version": "1.0.0", "values": {"replicas": 3}}
    files = {
        "base/web.yaml": manifest("example.com/v1", "Addon", "web", spec=spec),
        "base/kustomization.yaml": "resources: [web.yaml]",
        "prod/web.yaml": manifest("example.com/v1", "Addon", "web", spec={"version": "1.0.1"}),
        "prod/kustomization.yaml": "{resources: [../base], patches: [{path: web.yaml}]}",
    }
    lay_out(repo, files)

    pins = bot("scan", repo, "--format", "json", cwd=extended).json["pins"]
    review = bot("review", repo, cwd=extended).stdout

    assert {pin["file"]: pin["version"] for pin in pins} == {"base/web.yaml": "1.0.0", "prod/web.yaml": "1.0.1"}
    assert "`replicas`" in review
