"""Publishers, people, outages and kills act in a seeded, random order. What must never happen is checked after each.

Each merge that updatebot asks for is judged by what this test knows itself, and not by what updatebot wrote down.
"""

import random
import re

import pytest

from tests.lab.manifests import release, source
from tests.lab.tools import run

CHARTS = ("db", "web")
STEPS = 70
SOUND = {"values.yaml": "replicas: 1"}  # A version without this breaks a release that sets it.
# Each addition to the policy, with the charts whose minors it then lets merge.
RULES = {
    "": CHARTS,
    "rules: [{match: {chart: db}, automerge: none}]": ("web",),
    "rules: [{match: {path: web.yaml}, automerge: patch}]": ("db",),
    "rules: [{match: {chart: web}, windows: '* * 29 2 *'}]": ("db",),
}
GROUPINGS = ("", "environments: {all: {paths: '*.yaml'}}")


def numbers(text):
    return tuple(map(int, re.search(r"(\d+)\.(\d+)\.(\d+)", text).groups()))


class World:
    def __init__(self, rng, project, charts, bot):
        self.rng, self.project, self.charts, self.bot = rng, project, charts, bot
        self.history = {chart: ["1.0.0"] for chart in CHARTS}  # What the base branch has had.
        self.commits = {}  # A person's, with their branches.
        self.rule, self.grouping, self.values = "", "", {chart: {"replicas": 2} for chart in CHARTS}
        self.breaking, self.merged, self.done, self.faults = set(), set(), set(), []
        for chart in CHARTS:
            charts.publish(chart, "1.0.0", "1.1.0", files=SOUND)
        project.push({"source.yaml": source(charts.repo), **{f"{chart}.yaml": self.text(chart) for chart in CHARTS}})
        bot.config["policy"] = {"automerge": "minor", "automerge_without_checks": True}
        project.double.before_merge = self.judge

    def text(self, chart):
        return release(chart, self.history[chart][-1], values=self.values[chart])

    def judge(self, pull):
        _, chart, _, version, *_ = pull.title.split()
        old, verdicts = self.history[chart][-1], [state for _, state in pull.reviews if state != "COMMENTED"]
        against = {
            "a rule": chart not in RULES[self.rule] or numbers(version)[0] != numbers(old)[0],
            "a verdict": self.values[chart] and (chart, version) in self.breaking and (chart, old) not in self.breaking,
            "a reviewer": verdicts[-1:] == ["CHANGES_REQUESTED"] or "do-not-merge" in pull.labels,
            "a person's commit": pull.branch in self.commits.values(),
            "a revert": (chart, version) in self.merged or numbers(version) <= numbers(old),
        }
        self.faults += [f"{pull.title} was merged against {what}" for what, holds in against.items() if holds]
        self.note_merge(pull)

    def note_merge(self, pull):
        _, chart, _, version, *_ = pull.title.split()
        self.history[chart].append(version)
        self.merged.add((chart, version))
        self.commits = {commit: branch for commit, branch in self.commits.items() if branch != pull.branch}

    def some_pull(self):
        return self.rng.choice(self.project.open_pulls() or [None])

    def set_version(self, chart, version):
        self.history[chart].append(version)
        self.project.push({f"{chart}.yaml": self.text(chart)})

    def publish(self):
        chart = self.rng.choice(CHARTS)
        major, minor, _ = numbers(self.history[chart][-1])
        if self.rng.random() < 0.2:
            major += 1
        minor = max(
            (numbers(each)[1] + 1 for each in self.charts.entries[chart] if numbers(each)[0] == major), default=0
        )
        version, breaks = f"{major}.{minor}.0", self.rng.random() < 0.25
        self.charts.publish(chart, version, files=None if breaks else SOUND)
        if breaks:
            self.breaking.add((chart, version))

    def merge(self):
        if (pull := self.some_pull()) and self.project.double.merge(self.project.double.item(pull.number)):
            self.note_merge(pull)

    def close(self):
        if pull := self.some_pull():
            self.project.change(pull, state="closed")

    def review(self):
        if pull := self.some_pull():
            self.project.review(pull, self.rng.choice(["CHANGES_REQUESTED"] * 3 + ["COMMENTED", "APPROVED"]))

    def label(self):
        if pull := self.some_pull():
            self.project.set_labels(pull, *sorted({*pull.labels} ^ {"do-not-merge"}))

    def revert(self):
        chart = self.rng.choice(CHARTS)
        self.set_version(chart, self.history[chart][-2:][0])

    def edit_the_base(self):
        chart = self.rng.choice(CHARTS)
        self.set_version(chart, self.rng.choice(list(self.charts.entries[chart])))

    def edit_the_values(self):
        chart = self.rng.choice(CHARTS)
        self.values[chart] = {} if self.values[chart] else {"replicas": 2}
        self.project.push({f"{chart}.yaml": self.text(chart)})

    def edit_a_branch(self):
        if pull := self.some_pull():
            self.commits[self.project.push({"fix.txt": str(self.rng.random())}, pull.branch)] = pull.branch

    def edit_the_policy(self):
        self.rule, self.grouping = self.rng.choice(["", *RULES]), self.rng.choice(GROUPINGS)
        self.project.push({".updatebot.yaml": f"{self.rule}\n{self.grouping}"})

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
        foreseen = self.bot.run("--dry-run") if self.rng.random() < 0.3 else None
        done = self.bot.run()
        assert foreseen in (None, done)
        self.done.update(done)
        for pull in self.project.open_pulls():
            if pull.branch not in self.commits.values():
                file = f"{pull.title.split()[1]}.yaml"
                assert numbers(self.project.read(file, pull.branch)) > numbers(self.project.read(file))
        return set(done)

    def check(self):
        assert self.faults == []
        offers = [re.sub(r" in all$", "", pull.title) for pull in self.project.open_pulls()]
        assert len(set(offers)) == len(offers)
        bare = self.project.double.bare
        for commit, branch in self.commits.items():
            assert not run("git", "merge-base", "--is-ancestor", commit, branch, cwd=bare, check=False).returncode


@pytest.mark.parametrize("seed", range(4))
def test_no_duplicate_lost_commit_downgrade_close_by_failure_or_unwanted_merge(on_github, charts, bot, helm, seed):
    world = World(rng := random.Random(seed), on_github, charts, bot)
    steps = [world.merge, world.close, world.revert, world.edit_the_base, world.edit_the_values, world.edit_a_branch]
    steps += [world.outage, world.label, *[world.review, world.edit_the_policy, world.kill] * 2]
    steps += [*[world.publish] * 5, *[world.work] * 7]
    for _ in range(STEPS):
        rng.choice(steps)()
        world.check()
    assert any(world.work() <= {"unchanged", "left"} for _ in range(6))
    world.check()
    assert {"opened", "merged"} <= world.done
