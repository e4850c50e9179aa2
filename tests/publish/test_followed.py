"""Our own pull request, once a person has pushed to it."""

import pytest

from tests.lab.charts import reading
from tests.lab.manifests import release, source
from tests.lab.tools import git

FIXED = {"web.yaml": release("web", "1.1.0", values={"replicas": 7})}


def red(project, charts, bot, policy="review_pull_requests: true"):
    charts.publish("web", "1.0.0", files=reading("replicaCount")).publish("web", "1.1.0", files=reading("replicas"))
    web = release("web", "1.0.0", values={"replicaCount": 7})
    project.push({"source.yaml": source(charts.repo), "web.yaml": web, ".updatebot.yaml": policy})
    bot.run()
    project.settle()
    assert project.pull().labels == ["upgrade: breaks"]
    return project.pull()


def test_the_verdict_follows_their_fix_and_their_commit_stays(project, charts, bot, slack, helm):
    pull = red(project, charts, bot)
    assert project.status(pull) == "failure"
    theirs = project.push(FIXED, pull.branch)
    before = project.snapshot()
    (foreseen,) = bot("run", "--dry-run", "--format", "json").json["repositories"][0]["pull_requests"]
    assert (foreseen["verdict"], project.snapshot()) == ("clear", before)

    assert bot.run() == ["left"]
    assert (project.pull().labels, project.status(pull)) == (["upgrade: clear"], "success")
    assert project.pull().body.startswith("### 🟢")
    assert project.branches()[pull.branch] == theirs
    bot("remind")
    assert len(slack.texts) == 2
    assert "no findings" in slack.texts[-1]

    before, downloads = project.snapshot(), len(charts.asked(".tgz"))
    bot.forget()
    assert bot.run() == ["left"]
    assert (project.snapshot(), len(charts.asked(".tgz"))) == (before, downloads)

    project.push({"web.yaml": release("web", "1.1.0", values={"replicaCount": 8})}, pull.branch)
    bot.run()
    assert (project.pull().labels, project.status(pull)) == (["upgrade: breaks"], "failure")


def test_a_newer_version_is_mentioned_until_they_take_it(on_disk, charts, bot, helm):
    pull = red(on_disk, charts, bot)
    on_disk.push(FIXED, pull.branch)
    bot.run()
    assert "newer version" not in on_disk.pull().body
    charts.publish("web", "1.2.0", files=reading("replicas"))
    bot.run()
    assert "A newer version is waiting: web `1.2.0`." in on_disk.pull().body
    on_disk.push({"web.yaml": FIXED["web.yaml"].replace("1.1.0", "1.2.0")}, pull.branch)
    bot.run()
    assert "newer version" not in on_disk.pull().body
    assert "**web 1.0.0 → 1.2.0**" in on_disk.pull().body


def test_pull_follows_it_too_and_keeps_what_only_a_whole_run_knows(on_github, charts, bot, helm):
    pull = red(on_github, charts, bot)
    on_github.push({"README.md": "Hello"}, pull.branch)
    charts.publish("web", "1.2.0", files=reading("replicas"))
    bot.run()
    on_github.push(FIXED, pull.branch)
    bot.run("--pull", pull.number)
    assert (on_github.pull().labels, on_github.status(pull)) == (["upgrade: clear"], "success")
    assert "web `1.2.0`" in on_github.pull().body


def test_it_needs_no_setting_and_is_never_automerged(on_disk, charts, bot, helm):
    pull = red(on_disk, charts, bot, policy="{automerge: minor, automerge_without_checks: true}")
    on_disk.push(FIXED, pull.branch)
    assert bot.run() == bot.run() == ["left"]
    assert (on_disk.pull().labels, on_disk.status(pull)) == (["upgrade: clear"], None)
    assert "a person has committed to it" in on_disk.pull().body


@pytest.mark.parametrize("how", ["tick", "reset"])
def test_without_their_commit_it_is_red_again(on_disk, charts, bot, helm, how):
    pull = red(on_disk, charts, bot)
    on_disk.push(FIXED, pull.branch)
    bot.run()
    if how == "tick":
        on_disk.tick(on_disk.pull(), "rebuild")
    else:
        git(on_disk.clone, "reset", "-q", "--hard", pull.head)
        on_disk.publish(pull.branch)
    bot.run()
    assert (on_disk.pull().labels, on_disk.status(pull)) == (["upgrade: breaks"], "failure")
    assert on_disk.pull().body == pull.body


def test_what_cannot_be_read_or_rendered_is_never_green(on_disk, charts, bot, helm):
    pull = red(on_disk, charts, bot)
    on_disk.push(FIXED, pull.branch)
    bot.forget()
    charts.fail("/stable/web-", 503)
    bot.run()
    assert (on_disk.pull().body, on_disk.status(pull)) == (pull.body, None)
    charts.faults.clear()
    bot.run()
    on_disk.push({"web.yaml": FIXED["web.yaml"] + "}"}, pull.branch)
    bot.run()
    assert (on_disk.pull().labels, on_disk.status(pull)) == (["upgrade: look"], "pending")
    assert "`web.yaml:" in on_disk.pull().body
