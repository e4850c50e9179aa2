"""What holds on every forge for the comment and the commit status on people's pull requests."""

import pytest

from tests.lab.charts import reading
from tests.lab.manifests import release, source
from tests.lab.projects import OnDisk
from tests.lab.tools import git
from tests.lab.upgrades import thing, when
from updatebot.model.reviews import NOT_RENDERED

CHART = reading("size") | {"templates/disk.yaml": when(".Values.disk", thing("PersistentVolumeClaim"))}
ON = {".updatebot.yaml": "review_pull_requests: true\n"}


def web(**values):
    return {"web.yaml": release("web", "1.0.0", values={"size": 2, "disk": True, **values})}


def reviews(bot, *arguments, code=0):
    """What `run` did with people's pull requests, by title."""
    (repository,) = bot("run", "--format", "json", *arguments, code=code).json["repositories"]
    return {each["title"]: each["action"] for each in repository["reviews"]}


def start(project, charts, policy=ON):
    charts.publish("web", "1.0.0", files=CHART)
    project.push({"source.yaml": source(charts.repo), **web(), **policy})


def only_comment(project, title="mine"):
    (comment,) = project.pull(title).comments
    return comment


def needs_users(project):
    if isinstance(project, OnDisk):
        pytest.skip("the local forge has one user, and no forks")


def test_one_comment_and_a_status_follow_the_head(project, charts, bot, slack, helm):
    start(project, charts)
    pull = project.propose(web(size=5))
    assert reviews(bot, "--dry-run") == {"mine": "reviewed"}
    assert (project.pull().comments, project.status(pull)) == ([], None)

    assert reviews(bot) == {"mine": "reviewed"}
    assert "+  size: '5'" in only_comment(project)
    assert NOT_RENDERED in only_comment(project)
    assert project.status(pull) == "success"

    project.push(web(disk=False), "mine")
    assert reviews(bot) == {"mine": "reviewed"}
    assert "`PersistentVolumeClaim/web` is removed" in only_comment(project)
    assert project.status(pull) == "failure"

    project.push(web(sise=5), "mine")
    bot.run()
    assert "Did you mean `size`?" in only_comment(project)
    assert project.statuses(project.pull()) == [("success", "Needs a look")]

    project.push(web(), "mine")
    bot.run()
    assert "No Helm release changes" in only_comment(project)
    assert slack.messages == []
    assert project.pull().labels == []


def test_nothing_is_done_again_until_the_head_or_the_merge_base_moves(project, charts, bot, helm):
    start(project, charts)
    pulls = [project.propose(web(size=5)), project.propose({"README.md": "Hello"}, "prose")]
    assert reviews(bot) == {"mine": "reviewed", "prose": "reviewed"}
    assert (project.pull("prose").comments, project.status(pulls[1])) == ([], "success")

    project.push({"db.yaml": release("web", "1.0.0", "db")})
    before = project.snapshot(), [project.statuses(project.pull(each.title)) for each in pulls]
    downloads = len(charts.asked(".tgz"))
    bot.forget()
    assert reviews(bot) == {"mine": "unchanged", "prose": "unchanged"}
    assert (project.snapshot(), [project.statuses(project.pull(each.title)) for each in pulls]) == before
    assert len(charts.asked(".tgz")) == downloads
    assert "db" not in only_comment(project).partition("*This is about")[0]

    project.switch("mine")  # The base takes the change in, and the head stays.
    git(project.clone, "commit", "-q", "--allow-empty", "-m", "More")
    project.publish("mine")
    bot.run()
    project.switch("main")
    git(project.clone, "merge", "-q", "--no-edit", "origin/mine~1")
    project.publish("main")
    assert reviews(bot)["mine"] == "reviewed"
    assert "No Helm release changes" in only_comment(project)


def test_the_policy_comes_from_the_base(project, charts, bot, helm):
    start(project, charts, policy={})
    lenient = {".updatebot.yaml": ON[".updatebot.yaml"] + "accept: [object-removed]\nignore_paths: [web.yaml]\n"}
    pull = project.propose(web(disk=False) | lenient)
    assert reviews(bot) == {}
    project.push(ON)
    assert reviews(bot) == {"mine": "reviewed"}
    assert project.status(pull) == "failure"


def test_a_branch_that_cannot_be_read_is_told_where_and_the_rest_goes_on(project, charts, bot, helm):
    start(project, charts)
    broken = project.propose({"web.yaml": web()["web.yaml"] + "    a: b: c\n"}, "broken")
    project.propose(web(size=5))
    assert reviews(bot) == {"broken": "reviewed", "mine": "reviewed"}
    assert "`web.yaml:18`: invalid YAML" in only_comment(project, "broken")
    assert "removed" not in only_comment(project, "broken")
    assert project.status(broken) == "pending"
    assert "+  size: '5'" in only_comment(project)
    assert reviews(bot) == {"broken": "unchanged", "mine": "unchanged"}


def test_an_outage_leaves_the_status_pending_until_a_later_run(project, charts, bot, helm):
    start(project, charts)
    pull = project.propose(web(size=5))
    charts.fail("/stable/web-", 503)
    bot.run()
    bot.run()
    assert [state for state, _ in project.statuses(project.pull())] == ["pending"]
    charts.faults.clear()
    bot.run()
    assert project.status(pull) == "success"
    assert "+  size: '5'" in only_comment(project)


def test_pull_reviews_that_one_and_does_nothing_else(project, charts, bot, slack, helm):
    start(project, charts, policy={".updatebot.yaml": "dashboard: true"})
    charts.publish("web", "1.1.0", files=CHART)
    project.propose(web(size=3), "other")
    pull = project.propose(web(size=5))
    assert reviews(bot, "--pull", pull.number) == {"mine": "reviewed"}
    assert [len(each.comments) for each in project.pulls()] == [0, 1]
    assert (project.issues(), slack.messages) == ([], [])
    assert "99" in bot("run", "--pull", 99, code=1).stderr
    project.change(pull, state="closed")
    assert reviews(bot, "--pull", pull.number) == {"mine": "left"}


def test_a_pull_request_into_another_branch_is_compared_with_that(project, charts, bot, helm):
    start(project, charts)
    project.propose(web(size=5), "lower")
    project.propose(web(size=8), "upper", base="lower")
    bot.run()
    assert "-  size: '5'\n+  size: '8'" in only_comment(project, "upper")


def test_a_commit_that_heads_two_pull_requests_has_the_graver_status(on_github, charts, bot, helm):
    start(on_github, charts)
    on_github.propose(web(disk=False), "lower")
    on_github.propose({"README.md": "Hello"}, "upper", base="lower")
    on_github.open_as_person("upper", "", title="both")
    bot.run()
    bot.run()
    assert on_github.statuses(on_github.pull("both")) == [("failure", "Breaks")]


def test_a_commit_that_heads_two_pull_requests_keeps_its_status(on_github, charts, bot, helm):
    start(on_github, charts)
    on_github.propose({"NOTES.md": "Hello"}, "lower")
    on_github.propose({"README.md": "Hello"}, "upper", base="lower")
    on_github.open_as_person("upper", "", title="both")
    bot.run()
    (first,) = on_github.statuses(on_github.pull("both"))
    bot.run()
    assert on_github.statuses(on_github.pull("both")) == [first]


def test_a_fork_is_left_out_unless_the_operator_allows_it(project, charts, bot, helm):
    needs_users(project)
    start(project, charts)
    pull = project.propose_from_a_fork(web(size=5), "updatebot/web")
    assert reviews(bot) == reviews(bot, "--pull", pull.number) == {"Forked": "left"}
    assert (project.pull().comments, project.status(pull)) == ([], None)
    bot.config["review_forks"] = True
    assert bot.run() == []
    assert "+  size: '5'" in only_comment(project, "Forked")
    assert project.status(pull) == "success"
    assert reviews(bot) == {"Forked": "unchanged"}


def test_only_our_own_comment_is_believed_and_a_second_one_goes(project, charts, bot, helm):
    needs_users(project)
    start(project, charts)
    pull = project.propose(web(size=5))
    bot.run()
    ours = only_comment(project)
    project.say(pull, ours, "bot")
    twin = project.propose({}, "twin", base="mine")
    project.change(twin, base="main")
    project.say(twin, ours.replace(pull.head, twin.head), "tester")
    assert reviews(bot) == {"mine": "unchanged", "twin": "reviewed"}
    assert project.pull("mine").comments == [ours]
    assert len(project.pull("twin").comments) == 2


def test_a_run_killed_at_any_write_is_finished_by_the_next(on_github, charts, bot, helm):
    start(on_github, charts)
    pull = on_github.propose(web(size=1))
    for step in range(1, 100):
        on_github.push(web(size=100 + step, disk=bool(step % 2)), "mine")
        was_killed = bot.killed_at(step, "run")
        bot.run()
        assert f"+  size: '{100 + step}'" in only_comment(on_github)
        assert on_github.status(pull) == ("success" if step % 2 else "failure")
        if not was_killed:
            break
    assert 3 < step < 99


def test_a_comment_that_is_refused_fails_only_that_review(on_github, charts, bot, helm):
    start(on_github, charts)
    locked = on_github.propose(web(size=3), "locked")
    on_github.propose(web(size=5))
    on_github.double.fail(f"/api/v3/repos/acme/gitops/issues/{locked.number}/comments", 403)
    assert reviews(bot, code=1) == {"locked": "failed", "mine": "reviewed"}
    assert on_github.status(locked) is None


def test_a_change_to_many_charts_fits_in_one_comment_with_the_gravest_first(on_github, charts, bot, helm):
    names = [f"app{number:02}" for number in range(24)]
    for name in names:
        charts.publish(
            name, "1.0.0", files=CHART | {"templates/map.yaml": thing("ConfigMap", "data: {{ toJson .Values.text }}")}
        )

    def releases(word):
        text = {f"line{number}": word * 40 for number in range(60)}
        return {
            f"{name}.yaml": release(name, "1.0.0", values={"text": text, "disk": word == "old" or name != names[-1]})
            for name in names
        }

    on_github.push({"source.yaml": source(charts.repo), **releases("old"), **ON})
    on_github.propose(releases("new"))
    bot.run()
    comment = only_comment(on_github)
    assert len(comment.encode()) < 60_000
    assert comment.startswith("## 🔴 24 charts: breaks\n\n### 🔴 Breaks · 1 finding\n**app23 1.0.0**")
    assert [name for name in names if name not in comment] == []


@pytest.mark.parametrize(("ref", "is_on_the_head"), [("head", True), ("merge", False)])
def test_on_gitlab_the_status_joins_the_pipeline_of_the_merge_request(
    on_gitlab, charts, bot, helm, ref, is_on_the_head
):
    start(on_gitlab, charts)
    pull, double = on_gitlab.propose(web(size=5)), on_gitlab.double
    commit = pull.head if is_on_the_head else "a" * 40
    tests = double.head_pipelines[pull.number] = double.add_pipeline(commit, f"refs/merge-requests/{pull.number}/{ref}")
    bot.run()
    bot.run()
    assert double.pipelines == [double.head_pipelines[pull.number]] == [tests]
    assert [each["status"] for each in double.posted[commit]] == ["success"]


def test_our_own_pull_request_has_the_status_which_is_no_check_for_automerge(project, charts, bot, helm):
    start(project, charts, policy={".updatebot.yaml": ON[".updatebot.yaml"] + "automerge: minor\n"})
    charts.publish("web", "1.1.0", files=CHART)
    assert bot.run() == ["opened"]
    project.settle()
    pull = project.pull()
    assert (pull.comments, project.status(pull)) == ([], "success")
    assert bot.run() == ["unchanged"]
    assert "it has no checks" in project.pull().body
    assert len(project.statuses(pull)) == 1
    project.report_check(pull.head, "success")
    assert bot.run() == ["merged"]


def test_pull_needs_one_repository(bot, on_disk):
    bot.config["repositories"].append({"forge": "home", "name": "other"})
    assert "name it with --repo" in bot("run", "--pull", 1, code=2).stderr
