"""What else holds on every forge: rules, automerge, the dashboard, size limits, and runs that collide or are killed."""

import itertools

import pytest

from tests.lab.manifests import flux, release
from tests.lab.projects import OnDisk
from tests.lab.tools import git


def test_rules_set_title_labels_people_and_draft(project, charts, bot):
    charts.publish("web", "1.0.0", "1.1.0")
    policy = """
        title: "chore({chart}): {old} to {version}"
        commit_message: "deps: bump {chart} ({level})\\n\\nSigned-off-by: A <a@example.invalid>"
        labels: [charts]
        reviewers: [has-left]
        assignees: [tester]
        draft: true
    """
    owners = "* @nobody\n/web.yaml @tester @acme/owners a@example.invalid # Comment\ndocs/ @writer"
    project.push(flux(charts.repo, web="1.0.0") | {".updatebot.yaml": policy, "docs/CODEOWNERS": owners})
    bot.run()
    charts.publish("web", "1.2.0")
    bot.run()
    pull = project.pull()
    assert pull.title.endswith("chore(web): 1.0.0 to 1.2.0")
    assert pull.draft
    assert sorted(pull.labels) == ["charts", "upgrade: clear"]
    assert pull.assignees == ["tester"]
    assert "tester" in pull.reviewers
    assert "nobody" not in pull.reviewers
    if project.forge["type"] != "gitlab":  # There, a group means its members.
        assert "acme/owners" in pull.reviewers
    project.switch(pull.branch)
    assert git(project.clone, "log", "-1", "--format=%s") == "deps: bump web (minor)"
    assert "Signed-off-by: A <a@example.invalid>" in git(project.clone, "log", "-1", "--format=%(trailers)")


def test_automerge_needs_green_checks_on_the_very_commit(project, pull, bot, charts, helm):
    bot.config["policy"] = {"automerge": "minor"}
    assert "it has no checks" in bot("run").stdout
    project.report_check(pull.head, "failure")
    assert "not green" in bot("run").stdout
    project.report_check(pull.head, "success")
    charts.publish("web", "1.2.0")
    assert bot.run() == ["updated"]
    project.settle()
    assert bot.run() == ["unchanged"]

    project.report_check(project.pull().head, "success")
    assert bot.run() == ["merged"]
    assert "1.2.0" in project.read("web.yaml")
    assert list(project.branches()) == ["main"]


def test_automerge_respects_branch_protection(project, pull, bot, helm):
    if isinstance(project, OnDisk):
        pytest.skip("the local forge has no protection")
    bot.config["policy"] = {"automerge": "minor"}
    project.protect()
    project.report_check(pull.head, "success")
    assert bot.run("--dry-run") == ["unchanged"]
    assert bot.run() == ["unchanged"]
    reasons = {"gitea": "not have enough approvals", "github": "(blocked)", "gitlab": "not_approved"}
    reason = reasons[project.forge["type"]]
    assert "the forge does not allow it" in project.pull().body
    assert reason in project.pull().body


def test_the_dashboard_lists_everything_and_its_boxes_work(project, charts, bot):
    charts.publish("web", "1.0.0", "1.1.0").publish("db", "1.0.0", "2.0.0").publish("dns", "1.0.0", "1.1.0")
    policy = "dashboard: true\nrules: [{match: {level: major}, approval: true}, {match: {chart: dns}, level: patch}]"
    project.push(
        flux(charts.repo, web="1.0.0", db="1.0.0", dns="1.0.0", typo="1.0.0", float=None) | {".updatebot.yaml": policy}
    )
    assert bot.run(code=1) == ["opened"]
    (issue,) = project.issues()
    for words in (
        "Update web to 1.1.0",
        "`db` `1.0.0` in `db.yaml` to `2.0.0`",
        "allows only patch",
        "no chart named",
        "no version",
    ):
        assert words in issue.body
    bot.run(code=1)
    assert project.issues()[0].body == issue.body

    project.tick(issue, "approve")
    project.change(project.pull(), state="closed")
    assert bot.run(code=1) == ["opened"]
    assert bot.run(code=1) == ["unchanged"]
    project.tick(project.issues()[0], "again")
    assert bot.run(code=1) == ["opened", "unchanged"]
    assert bot.run(code=1) == ["unchanged"] * 2
    project.tick(project.issues()[0], "retry")
    assert bot.run(code=1) == ["unchanged", "updated"]
    assert "[x]" not in project.issues()[0].body


def test_a_description_of_any_size_fits(project, charts, bot):
    notes = {"artifacthub.io/changes": "".join(f"- A change to part {number} ✨\n" for number in range(2000))}
    charts.publish("web", "1.0.0").publish("web", *(f"1.{minor}.0" for minor in range(1, 6)), annotations=notes)
    project.push(flux(charts.repo, web="1.0.0"))
    assert bot.run() == ["opened"]
    assert bot.run() == ["unchanged"]
    body = project.pull().body
    assert "Cut to fit" in body
    assert "flux reconcile" in body
    assert body.count("<details>") == body.count("</details>")


def test_two_runs_at_once_leave_no_duplicate(project, charts, bot):
    charts.publish("web", "1.0.0", "1.1.0").publish("db", "1.0.0", "1.1.0")
    project.push(flux(charts.repo, web="1.0.0", db="1.0.0"))
    for process in [bot.start("run"), bot.start("run")]:
        _, errors = process.communicate()
        assert "Traceback" not in errors
    bot.run()
    assert project.titles() == ["Update db to 1.1.0", "Update web to 1.1.0"]
    assert bot.run() == ["unchanged"] * 2


def test_a_kill_after_any_write_is_mended_by_the_next_run(project, charts, bot):
    """Each round closes one pull request, rebuilds one and opens one."""
    charts.publish("web", "1.0.0", "1.1.0").publish("c0", "1.0.0", "1.1.0")
    project.push(flux(charts.repo, web="1.0.0", c0="1.0.0"))
    bot.run()
    for step in itertools.count(1):
        charts.publish("web", f"1.1.{step}").publish(f"c{step}", "1.0.0", "1.1.0")
        project.push({f"c{step - 1}.yaml": None, f"c{step}.yaml": release(f"c{step}", "1.0.0")})
        killed = bot.killed_at(step, "run")
        bot.run()
        pulls = project.pulls()
        still_open = [pull for pull in pulls if pull.state == "open"]
        assert sorted(pull.title for pull in still_open) == [f"Update c{step} to 1.1.0", f"Update web to 1.1.{step}"]
        assert len(pulls) == step + 2
        assert set(project.branches()) == {"main", *(pull.branch for pull in still_open)}
        for pull in pulls:
            assert pull.labels == ["upgrade: clear"]
            assert len(pull.comments) == (1 if pull.state == "closed" else 0)
        if not killed:
            break
    assert step > 8
