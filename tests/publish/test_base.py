"""The base branch is renamed, replaced or rewritten."""

import csv

import pytest

from tests.lab.manifests import flux, release
from tests.lab.tools import git


@pytest.fixture
def lived_in(charts, bot):
    """web is open, db was declined, and dns was merged and reverted."""

    def lived_in(project):
        for name in ("web", "db", "dns"):
            charts.publish(name, "1.0.0", "1.1.0")
        project.push(flux(charts.repo, web="1.0.0", db="1.0.0", dns="1.0.0"))
        project.publish("early")
        bot.run()
        project.change(project.pull("db"), state="closed")
        project.merge(project.pull("dns"))
        project.push({"dns.yaml": release("dns", "1.0.0")})
        return project.pull("web")

    return lived_in


def assert_kept(project, bot, pull, base):
    assert bot.run() == ["described"]
    assert bot.run() == ["unchanged"]
    (kept,) = project.open_pulls()
    assert kept.number == pull.number
    assert kept.head == pull.head
    assert kept.base == base
    assert len(project.pulls()) == 3


def test_a_rename_keeps_reverts_rejections_and_open_pull_requests(project, lived_in, bot):
    pull = lived_in(project)
    project.rename_base("main", "trunk")
    bot.forget()
    assert_kept(project, bot, pull, "trunk")


def test_so_does_a_new_base_in_the_operators_file(project, lived_in, bot):
    pull = lived_in(project)
    project.publish("live")
    bot.config["policy"] = {"base_branch": "live"}
    assert_kept(project, bot, pull, "live")


@pytest.mark.parametrize("how", ["in the repository's policy", "a new default branch"])
def test_and_with_no_state_a_new_base_that_never_had_the_merge(on_github, lived_in, bot, how):
    pull = lived_in(on_github)
    if how == "a new default branch":
        git(on_github.double.bare, "symbolic-ref", "HEAD", "refs/heads/early")
    else:
        on_github.push({".updatebot.yaml": "base_branch: early"})
    bot.forget()
    assert_kept(on_github, bot, pull, "early")


def test_a_merge_that_the_new_base_never_had_is_no_revert(on_github, charts, bot):
    on_github.push(flux(charts.publish("web", "1.0.0", "1.1.0").repo, web="1.0.0"))
    on_github.publish("release")
    bot.run()
    on_github.merge(on_github.pull())
    bot.config["policy"] = {"base_branch": "release"}
    assert bot.run() == ["opened"]


def test_a_base_can_become_a_folder_of_branches(on_github, charts, bot):
    on_github.push(flux(charts.publish("web", "1.0.0", "1.1.0").repo, web="1.0.0"))
    on_github.publish("release")
    bot.config["policy"] = {"base_branch": "release"}
    bot.run()
    on_github.rename_base("release", "release/v2")
    bot.config["policy"] = {"base_branch": "release/v2"}
    assert bot.run() == ["described"]


@pytest.mark.parametrize("installations", [1, 2])
def test_two_bases_that_are_both_served_share_nothing(on_github, lived_in, bot, installations):
    lived_in(on_github)
    (entry,) = bot.config["repositories"]
    other = entry | {"policy": {"base_branch": "early"}}
    if installations == 1:
        bot.config["repositories"] = [entry, other]
    else:
        bot.config["repositories"] = [other]
        bot.forget()
    bot.run()
    assert sorted(pull.base for pull in on_github.open_pulls()) == ["early"] * 3 + ["main"]


def test_report_and_remind_show_each_base_its_own_pull_requests(on_github, bot, charts):
    charts.publish("web", "1.0.0", "1.1.0")
    on_github.push(flux(charts.repo, web="1.0.0"))
    on_github.publish("early")
    (entry,) = bot.config["repositories"]
    bot.config["repositories"].append(entry | {"policy": {"base_branch": "early"}})
    bot.run()

    rows = csv.DictReader(bot("report", "--format", "csv").stdout.splitlines())
    reminded = bot("remind", "--dry-run")

    assert len({row["pull_request"] for row in rows}) == 2
    assert "2 open." in reminded.stderr


@pytest.fixture
def leaked(charts, bot):
    """Open two pull requests on top of a leaked secret, and give a function that force-pushes it out of the base."""

    def leaked(project):
        charts.publish("web", "1.0.0", "1.1.0").publish("db", "1.0.0", "1.1.0")
        clean = project.push(flux(charts.repo, web="1.0.0", db="1.0.0"))
        project.push({"leaked.env": "oops"})
        bot.run()
        return lambda: git(project.clone, "push", "-q", "-f", "origin", f"{clean}:refs/heads/main")

    return leaked


def test_after_a_force_push_our_branches_are_rebuilt_and_a_persons_is_left(project, leaked, bot):
    purge = leaked(project)
    theirs = project.push({"fix.txt": "needed"}, project.pull("db").branch)
    purge()
    bot.forget()
    bot.config["policy"] = {"automerge": "minor", "automerge_without_checks": True}
    assert bot.run() == ["left", "updated"]
    project.switch(project.pull("web").branch)
    assert not (project.clone / "leaked.env").exists()
    assert project.branches()[project.pull("db").branch] == theirs


@pytest.mark.parametrize("how", ["merge", "rebase"])
def test_also_one_that_was_brought_up_to_date_before_it(on_github, leaked, bot, how):
    purge = leaked(on_github)
    on_github.push({"README.md": "Hello"})
    branch = on_github.pull("web").branch
    on_github.switch(branch)
    git(on_github.clone, how, "origin/main")
    on_github.publish(branch)
    bot.run()
    purge()
    assert bot.run() == ["updated"] * 2


def test_a_persons_commit_below_ours_is_not_taken_for_an_old_base(on_github, leaked, bot):
    leaked(on_github)
    branch = on_github.pull("web").branch
    on_github.push({"fix.txt": "needed"}, "mine")
    git(on_github.clone, "cherry-pick", f"origin/{branch}")
    on_github.publish(branch)
    assert bot.run() == ["left", "unchanged"]
