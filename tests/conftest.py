import os
import socket
import subprocess

import pytest
from hypothesis import settings

from tests.lab import api_server, doubles, projects
from tests.lab import browser as real_browser
from tests.lab import gitea as real_gitea
from tests.lab.bot import Bot
from tests.lab.charts import Charts, Slack
from tests.lab.tools import free_port, lay_out, tool
from updatebot.scan.scanner import scan
from updatebot.text.tree import Folder

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=200)
settings.load_profile("seeded")

# A developer's own git settings, such as signing, must not reach the tests.
os.environ |= {"GIT_CONFIG_GLOBAL": os.devnull, "NO_PROXY": "127.0.0.1,localhost"}


LAB_FIXTURES = {"bot", "browser", "charts", "gitea", "helm", "kubernetes", "project"}


def pytest_collection_modifyitems(items):
    for item in items:
        if not LAB_FIXTURES.isdisjoint(item.fixturenames):
            item.add_marker("lab")


@pytest.fixture(autouse=True)
def only_lab_tests_start_anything(request, monkeypatch):
    """This keeps `make test-fast` free of programs and servers."""

    def refuse(*_, **__):
        pytest.fail("it starts a program or a server, so it needs @pytest.mark.lab")

    if not request.node.get_closest_marker("lab"):
        monkeypatch.setattr(subprocess.Popen, "__init__", refuse)
        monkeypatch.setattr(socket.socket, "bind", refuse)


@pytest.fixture
def bot(tmp_path):
    return Bot(tmp_path / "bot")


@pytest.fixture
def repo(tmp_path):
    (tmp_path / "repo").mkdir()
    return tmp_path / "repo"


@pytest.fixture
def charts():
    with Charts() as server:
        yield server


@pytest.fixture
def slack(bot):
    with Slack() as server:
        bot.env["WEBHOOK"] = f"{server.url}/services/planted-webhook-secret"
        bot.config["slack"] = {"webhook_url_env": "WEBHOOK"}
        yield server


@pytest.fixture
def scanned(repo):
    """Lay out files and scan them."""
    return lambda files: scan(Folder(lay_out(repo, files)))


@pytest.fixture
def helm(tmp_path, monkeypatch):
    for name in ("CACHE", "CONFIG", "DATA"):
        monkeypatch.setenv(f"HELM_{name}_HOME", str(tmp_path / "helm" / name))
    return tool("helm")


@pytest.fixture(scope="session")
def gitea():
    with real_gitea.running(tool("gitea"), free_port()) as server:
        yield server


@pytest.fixture(scope="module")
def kubernetes(tmp_path_factory):
    with api_server.running(tmp_path_factory.mktemp("kubernetes")) as server:
        yield server


@pytest.fixture
def browser(tmp_path):
    with real_browser.running(tmp_path / "browser") as running:
        yield running


@pytest.fixture
def on_gitea(tmp_path, gitea, bot):
    return projects.OnGitea(tmp_path, gitea).configure(bot)


@pytest.fixture
def on_github(tmp_path, bot):
    with doubles.GitHub(tmp_path / "github", "acme/gitops") as double:
        yield projects.OnDouble(tmp_path, double, "github").configure(bot)


@pytest.fixture
def on_gitlab(tmp_path, bot):
    with doubles.GitLab(tmp_path / "gitlab", "acme/platform/gitops") as double:
        yield projects.OnDouble(tmp_path, double, "gitlab").configure(bot)


@pytest.fixture
def on_disk(tmp_path, bot):
    return projects.OnDisk(tmp_path).configure(bot)


@pytest.fixture(params=["on_gitea", "on_github", "on_gitlab", "on_disk"])
def project(request):
    """A repository on each forge in turn."""
    return request.getfixturevalue(request.param)
