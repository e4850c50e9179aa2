"""What holds on every forge: each row of the table in docs/pull-requests.md."""

import pytest

from tests.lab.charts import IGNORING, reading
from tests.lab.manifests import flux, release, source
from tests.lab.projects import OnDisk
from tests.lab.tools import git, lay_out


def test_opens_one_pull_request_per_chart_and_one_more_for_a_major(project, charts, bot, slack):
    charts.publish("web", "1.0.0", "1.1.0", "2.0.0").publish("db", "3.0.0", "3.0.1").publish("dns", "1.0.0", "1.0.1")
    files = flux(charts.repo, web="1.0.0", db="3.0.0", dns="1.0.0") | {"more.yaml": release("web", "1.0.0", "shop")}
    project.push(files)
    before = project.snapshot()
    assert bot.run("--dry-run") == ["opened"] * 4
    assert project.snapshot() == before
    assert slack.messages == []

    bot.run()
    assert project.titles() == [
        "Update db to 3.0.1",
        "Update dns to 1.0.1",
        "Update web to 1.1.0",
        "Update web to 2.0.0",
    ]
    minor = project.pull("web to 1.1.0")
    assert minor.branch.startswith("updatebot/web-")
    for name in ("web.yaml", "more.yaml"):
        assert project.read(name, minor.branch) == files[name].replace("1.0.0", "1.1.0").strip()
    assert minor.labels == ["upgrade: clear"]
    assert project.pull("2.0.0").labels == ["upgrade: look"]
    assert len(slack.texts) == 1
    assert "4 opened" in slack.texts[0]
    assert bot.run() == ["unchanged"] * 4


def test_a_moved_base_and_lost_state_cause_no_write(project, pull, bot, slack, charts):
    project.push({"README.md": "Hello", "web.yaml": "# A comment far from the version.\n" + release("web", "1.0.0")})
    before = project.snapshot()
    downloads = len(charts.asked(".tgz"))
    bot.forget()
    assert bot.run() == ["unchanged"]
    assert project.snapshot() == before
    assert slack.messages == []
    assert len(charts.asked(".tgz")) == downloads


def test_what_is_unknown_leaves_the_pull_request_as_it_is(project, pull, bot, charts):
    before = project.pulls_snapshot()
    charts.fail("/stable", 500)
    assert bot.run(code=1) == ["left"]
    charts.faults.clear()
    charts.publish("web", "1.2.0")
    for files in (
        {"web.yaml": release("web", "1.0.0") + "  values: [\n"},
        {"web.yaml": release("web", "1.0.0"), "source.yaml": source(charts.repo) + "}"},
        {"source.yaml": source(charts.repo) + source(charts.repo + "-fork")},
        {"source.yaml": source(charts.repo), "web.yaml": None, "moved.yaml": release("web", "1.0.0") + "}"},
    ):
        project.push(files)
        assert bot.run() == ["left"]
    assert project.pulls_snapshot() == before
    assert project.branches()[pull.branch] == pull.head


def test_a_withdrawn_target_gets_one_comment_and_stays_open(project, pull, bot, charts):
    charts.withdraw("web", "1.1.0")
    bot.config["policy"] = {"automerge": "major", "automerge_without_checks": True}
    assert bot.run() == ["left"]
    assert bot.run() == ["left"]
    (comment,) = project.pull().comments
    assert "no longer published" in comment
    charts.publish("web", "1.0.5")
    assert bot.run() == ["updated"]
    assert project.titles() == ["Update web to 1.0.5"]


def test_a_persons_commit_is_kept_until_the_box_is_ticked(project, pull, bot, charts):
    theirs = project.push({"fix.txt": "needed"}, pull.branch)
    charts.publish("web", "1.2.0")
    assert bot.run() == ["left"]
    assert bot.run() == ["left"]
    assert project.branches()[pull.branch] == theirs
    assert len(project.pull().comments) == 1

    project.tick(project.pull(), "rebuild")
    assert bot.run() == ["updated"]
    assert "1.2.0" in project.read("web.yaml", pull.branch)
    assert "[x]" not in project.pull().body
    assert bot.run() == ["unchanged"]


def test_an_amended_commit_is_a_persons_even_when_the_pin_is_gone(project, pull, bot):
    project.switch(pull.branch)
    lay_out(project.clone, {"web.yaml": release("web", "1.1.0", values={"replicas": 2})})
    git(project.clone, "commit", "-qa", "--amend", "--no-edit")
    theirs = project.publish(pull.branch)
    project.push({"web.yaml": None})
    assert bot.run() == ["left"]
    assert project.branches()[pull.branch] == theirs


@pytest.mark.parametrize("how", ["merge", "rebase"])
def test_a_clean_update_from_the_base_is_no_persons_commit(project, pull, bot, charts, how):
    project.push({"README.md": "Hello"})
    project.switch(pull.branch)
    git(project.clone, how, "origin/main")
    project.publish(pull.branch)
    assert bot.run() == ["unchanged"]
    charts.publish("web", "1.2.0")
    assert bot.run() == ["updated"]


def test_a_closed_version_is_not_offered_again_but_a_later_one_is(project, pull, bot, charts):
    project.change(pull, state="closed")
    bot.forget()
    assert bot.run() == []
    project.change(pull, state="open")
    assert bot.run() == ["unchanged"]
    project.change(pull, state="closed")
    charts.publish("web", "1.2.0")
    assert bot.run() == ["opened"]
    assert project.titles() == ["Update web to 1.2.0"]


def test_a_declined_minor_does_not_hide_a_patch(project, pull, bot, charts):
    project.change(pull, state="closed")
    charts.publish("web", "1.0.9")
    assert bot.run() == ["opened"]
    assert project.titles() == ["Update web to 1.0.9"]


def test_a_refusal_outlives_its_branch_and_a_move_of_the_file(project, pull, bot):
    project.change(pull, state="closed")
    git(project.clone, "push", "-q", "origin", f":{pull.branch}")
    project.push({"web.yaml": None, "apps/web.yaml": release("web", "1.0.0")})
    assert bot.run() == []


def test_a_later_version_spares_a_persons_commits_on_a_closed_branch(project, pull, bot, charts):
    theirs = project.push({"fix.txt": "needed"}, pull.branch)
    project.change(pull, state="closed")
    charts.publish("web", "1.2.0")
    assert bot.run() == ["opened"]
    assert bot.run() == ["unchanged"]
    assert project.branches()[pull.branch] == theirs
    assert project.pull().branch == pull.branch + "-2"


def test_closing_a_major_declines_its_line(project, pull, bot, charts):
    charts.publish("web", "2.0.0")
    bot.run()
    project.change(project.pull("2.0.0"), state="closed")
    charts.publish("web", "2.1.0", "1.2.0")
    bot.run()
    assert project.titles() == ["Update web to 1.2.0"]
    charts.publish("web", "3.0.0")
    bot.run()
    assert project.titles() == ["Update web to 1.2.0", "Update web to 3.0.0"]


def test_a_reverted_version_is_held_and_the_next_mentions_it(project, pull, bot, charts):
    project.merge(pull)
    assert bot.run() == []
    project.push({"web.yaml": release("web", "1.0.0")})
    assert "reverted" in bot("run").stderr
    assert project.titles() == []
    charts.publish("web", "1.1.1")
    assert bot.run() == ["opened"]
    assert "`1.1.0` was merged here and then reverted" in project.pull().body


@pytest.mark.parametrize(
    "change",
    [
        {"web.yaml": release("web", "1.1.0")},
        {"web.yaml": None},
        {".updatebot.yaml": "rules: [{match: {chart: web}, ignore: true}]"},
    ],
    ids=["done by hand", "gone", "ignored"],
)
def test_an_unwanted_pull_request_is_closed_and_that_is_no_rejection(project, pull, bot, change, slack):
    project.push(change)
    assert bot.run() == ["closed"]
    assert bot.run() == []
    (closed,) = project.pulls()
    assert closed.state == "closed"
    assert len(closed.comments) == 1
    assert list(project.branches()) == ["main"]
    assert len(slack.texts) == 1
    assert "1 closed" in slack.texts[0]

    project.push({"web.yaml": release("web", "1.0.0"), ".updatebot.yaml": ""})
    assert bot.run() == ["opened"]


def test_changed_edits_and_conflicts_rebuild_the_same_pull_request(project, pull, bot, charts):
    charts.publish("web", "1.2.0")
    assert bot.run() == ["updated"]
    project.push({"shop.yaml": release("web", "1.0.0", "shop")})
    assert bot.run() == ["updated"]
    assert "1.2.0" in project.read("shop.yaml", pull.branch)

    project.push({"web.yaml": release("web", "1.0.0").replace("1.0.0", "1.0.0 # Mind the notes.")})
    assert bot.run() == ["updated"]
    assert "1.2.0 # Mind the notes." in project.read("web.yaml", pull.branch)
    assert [(each.number, each.title) for each in project.pulls()] == [(pull.number, "Update web to 1.2.0")]


def test_new_values_edit_the_description_without_a_push(project, charts, bot):
    charts.publish("web", "1.0.0", files=reading("replicas")).publish("web", "1.1.0", files=IGNORING)
    project.push(flux(charts.repo, web="1.0.0"))
    bot.run()
    head = project.pull().head
    project.push({"web.yaml": release("web", "1.0.0", values={"replicas": 2})})
    assert bot.run() == ["described"]
    assert bot.run() == ["unchanged"]
    pull = project.pull()
    assert project.branches()[pull.branch] == head
    assert pull.labels == ["upgrade: breaks"]
    assert "We set `replicas`" in pull.body


def test_a_marker_is_believed_only_on_our_own_pull_requests(project, pull, bot):
    if isinstance(project, OnDisk):
        pytest.skip("the local forge has one user")
    project.switch("main")
    project.push({"x": "y"}, "updatebot/forged")
    project.open_as_person("updatebot/forged", pull.body)
    project.change(project.pull("Mine"), state="closed")
    assert bot.run() == ["unchanged"]


def test_max_open_admits_small_and_security_updates_first(project, charts, bot):
    charts.publish("a", "1.0.0", "2.0.0").publish("b", "1.0.0", "1.0.1").publish("z", "1.0.0")
    project.push(flux(charts.repo, a="1.0.0", b="1.0.0", z="1.0.0") | {".updatebot.yaml": "max_open: 1"})
    assert "waiting: “Update a to 2.0.0”: max_open is 1" in bot("run").stdout
    assert project.titles() == ["Update b to 1.0.1"]
    charts.publish("z", "2.0.0", annotations={"artifacthub.io/containsSecurityUpdates": "true"}).publish("z", "2.0.1")
    assert bot.run() == ["opened", "unchanged", "waiting"]
    assert project.titles() == ["Update b to 1.0.1", "Update z to 2.0.1"]


def test_a_new_group_moves_pins_without_duplicates(project, pull, bot, charts):
    charts.publish("db", "1.0.0", "1.0.1")
    project.push({"db.yaml": release("db", "1.0.0"), ".updatebot.yaml": "rules: [{group: shop}]"})
    assert bot.run() == ["closed", "opened"]
    assert project.titles() == ["Update shop to db 1.0.1, web 1.1.0"]

    project.push({"fix.txt": "needed"}, project.pull().branch)
    project.push({".updatebot.yaml": None})
    assert bot.run() == ["left"]


def test_a_broken_policy_stops_the_repository_and_closes_nothing(project, pull, bot):
    project.push({".updatebot.yaml": "rules:\n  - match: {chart: web}\n    ignored: true\n", "web.yaml": None})
    assert ".updatebot.yaml:3: unknown key 'ignored'; did you mean 'ignore'?" in bot("run", code=1).stderr
    assert project.pull().body == pull.body
