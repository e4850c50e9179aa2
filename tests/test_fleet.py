import uuid

import pytest

from tests.lab.charts import Charts
from tests.lab.manifests import flux
from tests.lab.projects import OnDisk, OnGitea
from tests.lab.tools import commit, eventually, git


@pytest.fixture
def fleet(gitea, bot, repo):
    """Make a new organisation with a repository for each set of files, and have the bot discover them."""

    def fleet(contents):
        owner = f"fleet-{uuid.uuid4().hex[:8]}"
        gitea.organisation(owner)
        for number, files in enumerate(contents):
            folder = repo / f"{owner}-{number}"
            commit(folder, files)
            git(folder, "push", "-q", gitea.create(f"r{number:02}", owner), "main")
        eventually(lambda: not any(each["empty"] for each in gitea.tester.get(f"/orgs/{owner}/repos?limit=50").json()))
        bot.env["FORGE_TOKEN"] = gitea.tokens["bot"]
        bot.config["forges"] = {"home": {"type": "gitea", "url": gitea.url, "token_env": "FORGE_TOKEN"}}
        bot.config["repositories"] = [{"forge": "home", "owner": owner}]
        return owner

    return fleet


def pulls_of(gitea, owner, count):
    listed = (gitea.tester.get(f"/repos/{owner}/r{number:02}/pulls?state=all").json() for number in range(count))
    return [sorted((pull["title"], pull["head"]["ref"]) for pull in pulls) for pulls in listed]


def test_three_shards_open_what_one_process_does_with_no_overlap(fleet, gitea, bot, charts):
    charts.publish("web", "1.0.0", "1.1.0", "2.0.0")
    contents = [flux(charts.repo, web=version) for version in ("1.0.0", "1.1.0", "2.0.0") * 3]
    alone = fleet(contents)
    bot.run()
    sharded = fleet(contents)
    processes = [bot.start("run", "--shard", f"{number}/3", "--format", "json") for number in range(3)]
    outputs = [process.communicate()[0] for process in processes]
    assert [process.returncode for process in processes] == [0, 0, 0]
    for number in range(9):
        shards_with_it = [output for output in outputs if f'"{sharded}/r{number:02}"' in output]
        assert len(shards_with_it) == 1
    expected = pulls_of(gitea, alone, 9)
    assert pulls_of(gitea, sharded, 9) == expected
    assert list(map(len, expected)) == [2, 1, 0] * 3


def test_fifty_repositories_finish_around_a_dead_registry_and_a_broken_repository(fleet, gitea, bot, charts, slack):
    charts.publish("web", "1.0.0", "1.1.0")
    with Charts() as dead:
        contents = [flux(dead.repo, web="1.0.0"), flux(charts.repo, web="1.0.0") | {".updatebot.yaml": "rules: ["}]
    owner = fleet(contents + [flux(charts.repo, web="1.0.0")] * 48)
    report = bot("run", "--format", "json", code=1).json
    assert [error.partition(":")[0] for error in report["errors"]] == [f"{owner}/r00", f"{owner}/r01"]
    titles = [[title for title, _ in pulls] for pulls in pulls_of(gitea, owner, 50)]
    assert titles == [[], []] + [["Update web to 1.1.0"]] * 48
    assert len(charts.asked("index.yaml")) == 1
    assert "48 opened" in slack.texts[0]


def test_repositories_are_found_by_owner_topic_and_pattern(tmp_path, gitea, bot):
    owner = f"find-{uuid.uuid4().hex[:8]}"
    gitea.organisation(owner)
    projects = {name: OnGitea(tmp_path, gitea, owner, name) for name in ("gitops-a", "gitops-old", "website")}
    for project in projects.values():
        project.configure(bot).push({"README.md": "Hello"})
    projects["website"].api("PUT", f"/topics/{owner}").raise_for_status()
    projects["gitops-old"].api("PATCH", archived=True).raise_for_status()
    for search, expected in (
        ({"owner": owner}, ["gitops-a", "website"]),
        ({"topic": owner}, ["website"]),
        ({"name": f"{owner}/gitops-*"}, ["gitops-a"]),
    ):
        bot.config["repositories"] = [{"forge": "home", **search}]
        found = bot("run", "--format", "json").json["repositories"]
        assert [each["name"].removeprefix(f"{owner}/") for each in found] == expected


@pytest.mark.parametrize("kind", ["on_github", "on_gitlab"])
def test_an_organisation_or_a_group_with_subgroups_is_searched(request, bot, kind):
    project = request.getfixturevalue(kind)
    project.push({"README.md": "Hello"})
    bot.config["repositories"] = [{"forge": "home", "owner": "acme"}]
    assert [each["name"] for each in bot("run", "--format", "json").json["repositories"]] == [project.name]


def test_a_repository_that_hangs_holds_up_no_other(tmp_path, on_github, bot, charts):
    charts.publish("web", "1.0.0", "1.1.0")
    healthy = OnDisk(tmp_path)
    healthy.push(flux(charts.repo, web="1.0.0"))
    bot.config["forges"]["disk"] = {"type": "local"}
    bot.config["repositories"] += [{"forge": "disk", "name": healthy.name}]
    bot.config |= {"repository_timeout": "8s", "concurrency": 1}
    gate = on_github.double.hold("/")
    assert "acme/gitops: it took more than the repository_timeout" in bot("run", code=1).stderr
    gate.set()
    assert healthy.titles() == ["Update web to 1.1.0"]


def test_a_repository_named_in_another_case_is_the_listed_one_with_its_policy(on_github, bot, charts):
    charts.publish("web", "1.0.0", "1.1.0")
    on_github.push(flux(charts.repo, web="1.0.0"))
    bot.config["repositories"][0]["policy"] = {"base_branch": "main", "level": "patch"}
    assert bot.run("--repo", "Acme/GitOps") == []
