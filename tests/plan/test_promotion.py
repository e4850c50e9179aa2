"""Environments that follow another one, and how long a version soaks there."""

import re
import time
from datetime import UTC, datetime, timedelta

import pytest

from tests.lab.manifests import flux_kustomization, release, source
from tests.lab.projects import OnGitea
from tests.lab.tools import commit, git, lay_out

POLICY = """
    environments:
      staging: {paths: ["staging/**"]}
      prod: {paths: ["prod/**"], follows: staging, soak: %s}
"""


def at(charts, **versions):
    return {f"{name}/web.yaml": source(charts.repo) + release("web", version) for name, version in versions.items()}


def test_one_chart_goes_through_staging_soak_production_and_a_revert(on_gitea, bot, charts):
    charts.publish("web", "1.0.0", "1.1.0")
    on_gitea.push(at(charts, staging="1.0.0", prod="1.0.0") | {".updatebot.yaml": POLICY % "3d"}, days_ago=30)
    bot.run()
    assert on_gitea.titles() == ["Update web to 1.1.0 in staging"]

    on_gitea.merge(on_gitea.pull())
    assert "prod follows staging, where 1.1.0 soaks until" in bot("run").stderr
    assert on_gitea.titles() == []

    # The soak ends. A newer version, which staging has not run, does not reach production.
    on_gitea.push({".updatebot.yaml": POLICY % "1s"})
    charts.publish("web", "1.2.0")
    bot.run()
    assert on_gitea.titles() == ["Update web to 1.1.0 in prod", "Update web to 1.2.0 in staging"]
    on_gitea.merge(on_gitea.pull("prod"))
    on_gitea.merge(on_gitea.pull("staging"))
    on_gitea.push({".updatebot.yaml": POLICY % "0"})
    bot.run()
    assert "1.1.0" in on_gitea.read("prod/web.yaml")
    assert on_gitea.titles() == ["Update web to 1.2.0 in prod"]

    on_gitea.push(at(charts, staging="1.1.0"))
    assert bot.run() == ["closed"]
    assert on_gitea.titles() == []
    assert "which is at 1.1.0" in on_gitea.pulls()[-1].comments[0]


def test_the_newest_version_that_has_soaked_is_offered(repo, bot, charts):
    charts.publish("web", "1.0.0", "1.1.0", "1.1.5", "1.2.0", "1.3.0")
    commit(repo, at(charts, staging="1.0.0", prod="1.0.0") | {".updatebot.yaml": POLICY % "3d"}, days_ago=30)
    commit(repo, at(charts, staging="1.1.0"), days_ago=9)
    commit(repo, {"staging/web.yaml": "# A comment\n" + at(charts, staging="1.1.0")["staging/web.yaml"]}, days_ago=2)
    commit(repo, at(charts, staging="1.2.0"), days_ago=1)
    pins = bot("check", repo, "--format", "json").json["pins"]
    assert [(pin["file"], pin["target"]) for pin in pins] == [("prod/web.yaml", "1.1.0"), ("staging/web.yaml", "1.3.0")]


def test_the_followed_environment_may_live_in_another_repository(tmp_path, gitea, on_gitea, bot, charts):
    charts.publish("web", "1.0.0", "1.1.0", "1.2.0")
    other = OnGitea(tmp_path, gitea).configure(bot)
    other.push(at(charts, apps="1.1.0"), days_ago=5)
    policy = (
        f"environments: {{staging: {{repository: {other.name}}}, prod: {{paths: '**', follows: staging, soak: 3d}}}}"
    )
    on_gitea.push(at(charts, apps="1.0.0") | {".updatebot.yaml": policy})
    bot.run()
    assert on_gitea.titles() == ["Update web to 1.1.0 in prod"]
    assert other.titles() == ["Update web to 1.2.0"]
    other.push({"apps/web.yaml": release("web", "1.1.0") + "}"})
    assert bot.run(code=1) == ["left", "left"]
    assert on_gitea.titles() == ["Update web to 1.1.0 in prod"]


def test_a_pin_that_both_environments_share_is_held_with_the_remedy(repo, bot, charts):
    charts.publish("web", "1.0.0", "1.1.0")
    clusters = {f"{name}/apps.yaml": flux_kustomization("apps", "./base") for name in ("staging", "prod")}
    commit(repo, at(charts, base="1.0.0") | clusters | {".updatebot.yaml": POLICY % "0"})
    pin = bot.check(repo)["web"]
    assert pin["status"] == "held"
    assert "a version of its own" in pin["reason"]


def test_a_pin_that_follows_a_range_is_held_with_the_remedy(repo, bot, charts):
    charts.publish("web", "1.0.0", "1.1.0")
    commit(repo, at(charts, staging="1.x", prod="1.0.0") | {".updatebot.yaml": POLICY % "0"})
    pin = prod_of(bot, repo)
    assert pin["status"] == "held"
    assert "pin or lock it there" in pin["reason"]


def days_until(words, text):
    """To the time that follows these words."""
    time_named = re.search(rf"{re.escape(words)} ([\d-]+ [\d:]+) UTC", text)[1]
    named = datetime.fromisoformat(time_named).replace(tzinfo=UTC)
    return round((named - datetime.now(UTC)) / timedelta(days=1))


def prod_of(bot, repo):
    (pin,) = (pin for pin in bot("check", repo, "--format", "json").json["pins"] if pin["file"].startswith("prod"))
    return pin


@pytest.mark.parametrize("line", ["tag: b{}", "tag: 1.1.0-b{}", "version: b{}"])
def test_later_commits_to_the_file_do_not_restart_the_soak(repo, bot, charts, line):
    charts.publish("web", "1.0.0", "1.1.0")
    commit(repo, at(charts, staging="1.0.0", prod="1.0.0") | {".updatebot.yaml": POLICY % "3d"}, days_ago=30)
    staged = at(charts, staging="1.1.0")["staging/web.yaml"]
    for number in range(60):
        commit(repo, {"staging/web.yaml": f"{staged}  values: {{{line.format(number)}}}"}, days_ago=1 if number else 9)
    assert prod_of(bot, repo)["target"] == "1.1.0"


PLAIN = {"staging/kustomization.yaml": "resources: [web.yaml]"}
PATCHED = {"staging/kustomization.yaml": "{resources: [web.yaml], patches: [{path: old.yaml}]}"}
OLD = {"staging/old.yaml": release("web", "1.0.0")}
GONE = {"staging/old.yaml": None}


@pytest.mark.parametrize(
    "steps", [(PLAIN, PATCHED | OLD, PLAIN | GONE), (OLD, {}, GONE)], ids=["a patch", "a file that nothing names"]
)
def test_a_version_soaks_from_when_what_held_the_environment_back_went(repo, bot, charts, steps):
    charts.publish("web", "1.0.0", "1.1.0")
    lay_out(repo, at(charts, staging="1.1.0", prod="1.0.0") | {".updatebot.yaml": POLICY % "3d"})
    for files, days in zip(steps, (30, 20, 1), strict=True):
        commit(repo, files, days_ago=days)
        commit(repo, {"README.md": str(days)}, days_ago=days - 1)
    assert days_until("soaks until", prod_of(bot, repo)["reason"]) == 2


def fast_forward_an_old_pull_request(project, bot, charts):
    charts.publish("web", "1.0.0", "1.1.0")
    project.push(at(charts, staging="1.0.0", prod="1.0.0") | {".updatebot.yaml": POLICY % "3d"}, days_ago=30)
    bot.run()
    pull = project.pull()
    project.switch(pull.branch)  # It has waited for nine days, and has a second commit.
    nine_days_ago = int(time.time()) - 9 * 86400
    git(project.clone, "commit", "-q", "--amend", "--no-edit", env={"GIT_COMMITTER_DATE": f"{nine_days_ago} +0000"})
    commit(project.clone, {"README.md": "Tried."}, days_ago=8)
    project.publish(pull.branch)
    project.merge(project.pull(), fast_forward=True)


def test_a_soak_counts_from_a_fast_forward_and_the_description_says_since_when(project, bot, charts):
    fast_forward_an_old_pull_request(project, bot, charts)
    assert days_until("soaks until", bot("run").stderr) == 3

    project.push({".updatebot.yaml": POLICY % "0"})
    bot.run()
    assert days_until("`staging` has run web `1.1.0` since", project.pull("prod").body) == 0


def test_a_soak_counts_from_a_fast_forward_whose_commits_the_forge_has_lost(on_github, bot, charts):
    fast_forward_an_old_pull_request(on_github, bot, charts)
    (merged,) = on_github.pulls()
    on_github.change(merged, commits=[])
    assert days_until("soaks until", bot("run").stderr) == 3


def test_check_holds_what_follows_another_repository(repo, bot, charts):
    charts.publish("web", "1.0.0", "1.1.0")
    policy = "environments: {staging: {repository: acme/staging}, prod: {paths: '**', follows: staging}}"
    pin = prod_of(bot, commit(repo, at(charts, prod="1.0.0") | {".updatebot.yaml": policy}))
    assert pin["status"] == "held"
    assert "acme/staging, which only `updatebot run`" in pin["reason"]
