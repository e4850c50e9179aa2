"""Publishers, people, outages and kills act in a seeded, random order. What must never happen is checked after each."""

import random
import re

import pytest

from tests.lab.manifests import flux, release
from tests.lab.tools import git, run

CHARTS = ("db", "web")
STEPS = 60


def numbers(text):
    return tuple(map(int, re.search(r"(\d+)\.(\d+)\.(\d+)", text).groups()))


class World:
    def __init__(self, rng, project, charts, bot):
        self.rng, self.project, self.charts, self.bot = rng, project, charts, bot
        self.history = {chart: ["1.0.0"] for chart in CHARTS}  # What the base branch has had.
        self.commits = {}  # A person's, with their branches.
        self.done = set()
        for chart in CHARTS:
            charts.publish(chart, "1.0.0", "1.1.0")
        project.push(flux(charts.repo, **dict.fromkeys(CHARTS, "1.0.0")))

    def some_pull(self):
        return self.rng.choice(self.project.open_pulls() or [None])

    def set_version(self, chart, version):
        self.project.push({f"{chart}.yaml": release(chart, version)})
        self.history[chart].append(version)

    def publish(self):
        chart = self.rng.choice(CHARTS)
        major, minor, _ = numbers(self.rng.choice(list(self.charts.entries[chart])))
        self.charts.publish(chart, self.rng.choice([f"{major}.{minor + 1}.0"] * 3 + [f"{major + 1}.0.0"]))

    def merge(self):
        if (pull := self.some_pull()) and self.project.double.merge(self.project.double.item(pull.number)):
            self.history[pull.title.split()[1]].append(pull.title.split()[3])
            self.commits = {commit: branch for commit, branch in self.commits.items() if branch != pull.branch}

    def close(self):
        if pull := self.some_pull():
            self.project.change(pull, state="closed")

    def revert(self):
        chart = self.rng.choice(CHARTS)
        self.set_version(chart, self.history[chart][-2:][0])

    def edit_the_base(self):
        chart = self.rng.choice(CHARTS)
        self.set_version(chart, self.rng.choice(list(self.charts.entries[chart])))

    def edit_a_branch(self):
        if pull := self.some_pull():
            self.commits[self.project.push({"fix.txt": str(self.rng.random())}, pull.branch)] = pull.branch

    def regroup(self):
        self.project.push({".updatebot.yaml": self.rng.choice(["", "environments: {all: {paths: '*.yaml'}}"])})

    def outage(self):
        before = self.project.snapshot()[1]
        server, path = self.rng.choice([(self.charts, "/"), (self.project.double, "/api/v3/repos/acme/gitops/pulls")])
        server.fail(path, *self.rng.choice([(404, b""), (200, b"<html>"), (401, b"")]))
        self.bot("run", code=1)
        server.faults.clear()
        assert self.project.snapshot()[1] == before

    def kill(self):
        self.bot.killed_at(self.rng.randint(1, 9), "run")
        if self.rng.random() < 0.3:
            self.bot.forget()

    def work(self):
        self.done.update(self.bot.run())
        for pull in self.project.open_pulls():
            if pull.branch not in self.commits.values():
                file = f"{pull.title.split()[1]}.yaml"
                assert numbers(self.project.read(file, pull.branch)) > numbers(self.project.read(file))

    def check(self):
        offers = [re.sub(r" in all$", "", pull.title) for pull in self.project.open_pulls()]
        assert len(set(offers)) == len(offers)
        bare = self.project.double.bare
        for commit, branch in self.commits.items():
            assert not run("git", "merge-base", "--is-ancestor", commit, branch, cwd=bare, check=False).returncode


@pytest.mark.parametrize("seed", range(4))
def test_no_duplicate_no_lost_commit_no_downgrade_and_no_close_by_failure(on_github, charts, bot, seed):
    bot.env["PATH"] = str(bot.folder)  # Only git: rendering is not the point here, and takes most of the time.
    (bot.folder / "git").symlink_to(git(".", "--exec-path") + "/git")
    world = World(rng := random.Random(seed), on_github, charts, bot)
    steps = [world.merge, world.close, world.revert, world.edit_the_base, world.edit_a_branch, world.regroup]
    steps += [world.outage, *[world.kill] * 2, *[world.publish] * 3, *[world.work] * 4]
    for _ in range(STEPS):
        rng.choice(steps)()
        world.check()
    world.work()
    assert set(bot.run()) <= {"unchanged", "left"} and "opened" in world.done
