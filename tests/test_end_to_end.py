"""The main job with nothing stubbed but Slack, and the ways in which people get the program."""

import os
import pty
import shutil
import site
import subprocess
import sys

import httpx
import pytest

from tests.lab.manifests import flux, oci_repository, release, source
from tests.lab.tools import ROOT, commit, git, lay_out, run


def test_from_helm_push_through_a_bearer_registry_to_pull_requests_and_slack(
    tmp_path, on_gitea, gitea, bot, slack, helm
):
    gitea.organisation("vault", visibility="private")
    token = gitea.tokens["tester"]
    registry = f"oci://{gitea.host}/vault"
    run(helm, "registry", "login", gitea.host, "--plain-http", "-u", "tester", "--password-stdin", stdin=token)
    for folder in sorted((ROOT / "examples/charts").iterdir()):
        run(helm, "package", folder, "-d", tmp_path)
        run(helm, "push", tmp_path / f"{folder.name}.tgz", registry, "--plain-http")
    manifests = f"{gitea.url}/v2/vault/cache/manifests"
    accept = {"Accept": "application/vnd.oci.image.manifest.v1+json"}
    assert httpx.get(f"{manifests}/2.0.0", trust_env=False).headers["www-authenticate"].startswith("Bearer ")

    def cache(tag):
        answer = httpx.head(f"{manifests}/{tag}", auth=("tester", token), headers=accept, trust_env=False)
        return oci_repository(f"{registry}/cache", "cache", tag=tag, digest=answer.headers["docker-content-digest"])

    shop = source(registry) + release("shop", "1.4.0", values={"replicaCount": 3})
    on_gitea.push({"shop.yaml": shop, "cache.yaml": cache("2.0.0")})
    assert bot.run(code=1) == []
    bot.config["registries"] = [{"url": registry, "username": "bot", "password_env": "FORGE_TOKEN"}]
    assert bot.run() == ["opened"] * 2
    assert bot.run() == ["unchanged"] * 2

    assert on_gitea.read("cache.yaml", on_gitea.pull("cache").branch) == cache("2.0.1").strip()
    assert "Close idle connections" in on_gitea.pull("cache").body
    for words in ("`3.2.0` → `3.3.1`", "-  replicas: 3", "Tidy up"):
        assert words in on_gitea.pull("shop").body
    assert f"🔴 Opened <{gitea.url}/{on_gitea.name}/pulls/2|Update shop to 1.5.0>" in slack.texts[-1]


@pytest.mark.parametrize("way", ["wheel", "git"])
def test_an_installed_copy_runs_the_main_job_outside_the_checkout(tmp_path, repo, bot, charts, way):
    """Its dependencies are borrowed from the tests' environment, so nothing is downloaded."""
    copy = tmp_path / "copy"
    shutil.copytree(ROOT / "updatebot", copy / "updatebot")
    commit(copy, {name: (ROOT / name).read_bytes() for name in ("pyproject.toml", "README.md", ".gitignore")})
    pip = (sys.executable, "-m", "pip")
    offline = ("--no-deps", "--no-index", "--no-build-isolation")
    if way == "wheel":
        run(*pip, "wheel", *offline, "-w", tmp_path, copy)
        package = next(tmp_path.glob("*.whl"))
    else:
        package = f"git+{copy.as_uri()}"
    target = tmp_path / "installed"
    run(*pip, "install", *offline, "--target", target, package)
    shutil.rmtree(copy)

    bot.env["PYTHONPATH"] = os.pathsep.join([str(target), *site.getsitepackages()])
    bot.program = [sys.executable, "-S", target / "bin/updatebot"]  # -S keeps the editable install out of sight.
    commit(repo, flux(charts.publish("web", "1.0.0", "1.1.0").repo, web="1.0.0"))
    assert bot.run("--local", repo) == ["opened"]
    assert "updatebot/web-" in git(repo, "branch")
    assert "const box" in bot("report", repo, "--format", "html").stdout


@pytest.mark.lab
def test_the_demo_shows_branches_a_description_the_slack_message_and_a_repair(helm):
    path = f"{os.path.dirname(helm)}{os.pathsep}{os.environ['PATH']}"
    shown = run(sys.executable, ROOT / "examples/demo.py", env={"PATH": path}).stdout
    for words in (
        "updatebot/shop-",
        "+      SHOP_VERSION: 1.5.0",
        "- Move `replicaCount` to `replicas`.",
        "Update shop to 1.5.0 (repair the values)",
        "Chart updates: 2 opened",
    ):
        assert words in shown


def test_a_terminal_gets_a_table_and_a_progress_bar_and_no_outside_escape(repo, bot, charts):
    files = flux(charts.publish("web", "1.1.0").repo, web="1.0.0")
    lay_out(repo, {"source.yaml": files["source.yaml"], "\x1b]0;x\x07[red].yaml": files["web.yaml"]})
    ours, theirs = pty.openpty()
    bot.env |= {"TERM": "xterm", "COLUMNS": "120"}
    with bot.start("check", repo, "--all", stdout=theirs, stderr=theirs):
        os.close(theirs)
        shown = subprocess.run("cat", stdin=ours, capture_output=True, text=True).stdout
    assert "Asking registries" in shown
    assert "\x1b[33mminor" in shown
    assert "[red].yaml" in shown
    assert "\x1b]" not in shown
