"""What the dashboard, Slack and the report say of open pull requests, and what a tick or a namesake does to them."""

import re

import pytest

from tests.lab.manifests import flux, release, source
from tests.lab.plans import outcomes, pin, rule, rules


def test_a_tick_opens_an_update_that_waits_for_room(project, bot, charts):
    for name in "abc":
        charts.publish(name, "1.0.0", "1.1.0")
    policy = {".updatebot.yaml": "{dashboard: true, max_open: 1}"}
    project.push(flux(charts.repo, a="1.0.0", b="1.0.0", c="1.0.0") | policy)
    bot.run()
    project.tick(project.issues()[0], "Update c to")
    actions = bot.run()
    assert actions == ["opened", "unchanged", "waiting"]
    assert project.titles() == ["Update a to 1.1.0", "Update c to 1.1.0"]
    assert "[x]" not in project.issues()[0].body


def test_approval_without_a_dashboard_gets_a_warning(on_disk, bot, charts):
    charts.publish("web", "1.0.0", "1.1.0")
    on_disk.push(flux(charts.repo, web="1.0.0") | {".updatebot.yaml": "approval: true"})
    assert "nothing can be approved, as it has no dashboard" in bot("run").stderr


@pytest.mark.parametrize("is_pushed_to", [False, True])
def test_a_namesake_changes_only_the_title_of_an_open_pull_request(on_gitea, bot, charts, slack, is_pushed_to):
    charts.publish("web", "1.0.0", "2.0.0", "2.1.0")
    on_gitea.push(flux(charts.repo, web="2.0.0"))
    bot.run()
    if is_pushed_to:
        on_gitea.push({"notes.txt": "Mine."}, on_gitea.pull().branch)
        bot.run()
    first = on_gitea.pull()
    bot.forget()
    charts.fail("/stable/web-2.0.0.tgz", 404)  # A new review would come out otherwise.
    on_gitea.push({"old.yaml": release("web", "1.0.0", "old")})
    bot.run()
    assert on_gitea.titles() == ["Update web to 2.1.0 (from 1.0.0)", "Update web to 2.1.0 (from 2.0.0)"]
    retitled = on_gitea.pull("from 2.0.0")
    assert (retitled.head, retitled.body) == (first.head, first.body)
    assert slack.texts[-1].startswith("Chart updates: 1 opened\n")


def test_what_must_wait_or_was_stopped_by_a_person_is_not_called_ready(on_github, bot, charts, slack):
    for name in ("db", "web", "cache"):
        charts.publish(name, "1.0.0", "1.1.0")
    releases = release("db", "1.0.0") + release("cache", "1.0.0") + release("web", "1.0.0", dependsOn=[{"name": "db"}])
    on_github.push({"all.yaml": source(charts.repo) + releases, ".updatebot.yaml": "dashboard: true"})
    bot.run()
    on_github.set_labels(on_github.pull("cache"), "do not merge")
    on_github.review(on_github.pull("db"), "CHANGES_REQUESTED")
    bot("remind")
    digest, reminder = slack.texts
    assert digest.endswith("no findings · blocked: it needs “Update db to 1.1.0” merged first")
    assert "  - Blocked: it needs “Update db to 1.1.0” merged first" in on_github.issues()[0].body
    assert "blocked: it has the label do not merge" in reminder
    assert "blocked: changes were requested by tester" in reminder


def withdraw(project, charts):
    charts.withdraw("web", "1.1.0")


def replace_version(project, charts):
    charts.publish("web", "1.1.1").withdraw("web", "1.1.0")


def push_to_it(project, charts):
    project.push({"web.yaml": release("web", "9.9.9")}, project.pull().branch)


def forbid_it(project, charts):
    project.push({".updatebot.yaml": "level: patch"})


def hide_its_checks(project, charts):
    project.double.forbidden = "/check-runs|/actions/|/status"


def move_the_pin(project, charts):
    project.push({"web.yaml": release("web", "0.9.0")})


@pytest.mark.parametrize(
    ("event", "blocker"),
    [
        (withdraw, "1.1.0 is no longer published"),
        (replace_version, "1.1.0 is no longer published"),
        (push_to_it, "a person has committed to it"),
        (forbid_it, "its update is no longer offered"),
        (hide_its_checks, "the token may not read its checks"),
        (move_the_pin, "it conflicts with its base branch"),
    ],
)
def test_what_happened_since_the_last_run_blocks_it_in_a_reminder_and_on_the_page(
    on_github, bot, charts, slack, event, blocker
):
    charts.publish("web", "0.9.0", "1.0.0", "1.1.0")
    on_github.push(flux(charts.repo, web="1.0.0"))
    bot.run()
    event(on_github, charts)
    bot("remind")
    assert slack.texts[-1].endswith(f"blocked: {blocker}")
    assert f"Blocked: {blocker}" in bot("report", "--format", "html").stdout


def test_the_digest_minds_a_policys_label_a_standing_objection_and_this_runs_merge(on_github, bot, charts, slack):
    charts.publish("web", "1.0.0", "1.0.1").publish("db", "1.0.0", "1.1.0").publish("dns", "1.0.0")
    policy = """
        separate_patches: true
        rules:
          - {match: {chart: web, level: patch}, automerge: patch, automerge_without_checks: true}
          - {match: {chart: dns}, labels: [do-not-merge]}
    """
    on_github.push(flux(charts.repo, web="1.0.0", db="1.0.0", dns="1.0.0") | {".updatebot.yaml": policy})
    bot.run()
    on_github.review(on_github.pull("db"), "CHANGES_REQUESTED")
    charts.publish("web", "1.1.0").publish("db", "1.2.0").publish("dns", "1.1.0")
    bot.run()
    assert set(re.findall("blocked: (.*)", slack.texts[-1])) == {
        "it must be rebuilt after the merge of “Update web to 1.0.1”",
        "changes were requested by tester",
        "it has the label do-not-merge",
    }
    assert "ready to merge" not in slack.texts[-1]


@pytest.mark.parametrize(
    ("merged", "policy", "expected"),
    [
        (0, rules(), ("1.1.0", "outdated", 2)),
        (1, rules(), ("2.1.0", "current", 0)),
        (0, rules(rule(level="minor")), ("1.1.0", "held", 2)),
    ],
)
def test_a_merge_leaves_a_pin_at_its_new_version(merged, policy, expected):
    (outcome,) = outcomes([pin()], "1.0.0 1.0.1 1.1.0 2.0.0 2.1.0", policy)
    after = outcome.after(outcome.moves[merged])
    assert (after.pin.version, after.status, after.behind) == expected
