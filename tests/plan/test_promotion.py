import pytest

from tests.lab.manifests import flux_kustomization, release, source
from tests.lab.projects import OnGitea
from tests.lab.tools import commit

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
    assert "1.1.0" in on_gitea.read("prod/web.yaml") and on_gitea.titles() == ["Update web to 1.2.0 in prod"]

    on_gitea.push(at(charts, staging="1.1.0"))
    assert (bot.run(), on_gitea.titles()) == (["closed"], [])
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
    assert (on_gitea.titles(), other.titles()) == (["Update web to 1.1.0 in prod"], ["Update web to 1.2.0"])
    other.push({"apps/web.yaml": release("web", "1.1.0") + "}"})
    assert (bot.run(code=1), on_gitea.titles()) == (["left", "left"], ["Update web to 1.1.0 in prod"])


@pytest.mark.parametrize("shared", [True, False])
def test_what_cannot_be_promoted_is_held_with_the_remedy(repo, bot, charts, shared):
    charts.publish("web", "1.0.0", "1.1.0")
    clusters = {f"{name}/apps.yaml": flux_kustomization("apps", "./base") for name in ("staging", "prod")}
    files = at(charts, base="1.0.0") | clusters if shared else at(charts, staging="1.x", prod="1.0.0")
    commit(repo, files | {".updatebot.yaml": POLICY % "0"})
    pin = bot("check", repo, "--format", "json").json["pins"][0]
    assert pin["status"] == "held" and ("a version of its own" if shared else "pin or lock it there") in pin["reason"]
