"""What the dashboard, Slack and the report say of open pull requests, and what a tick or a twin does to them."""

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


def test_a_twin_changes_the_title_of_an_open_pull_request_with_no_push_and_no_news(on_gitea, bot, charts, slack):
    charts.publish("web", "1.0.0", "2.0.0", "2.1.0")
    on_gitea.push(flux(charts.repo, web="2.0.0"))
    bot.run()
    first = on_gitea.pull()
    on_gitea.push({"old.yaml": release("web", "1.0.0", "old")})
    bot.run()
    assert on_gitea.titles() == ["Update web to 2.1.0 (from 1.0.0)", "Update web to 2.1.0 (from 2.0.0)"]
    assert on_gitea.pull("from 2.0.0").head == first.head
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
