"""Publishers, people, outages and kills act in a seeded, random order. What must never happen is checked after each.

Each merge that updatebot asks for is judged by what this test knows itself, and not by what updatebot wrote down.
"""

import random
import re
from functools import partial

import pytest

from tests.lab.manifests import release, source
from tests.lab.tools import run

CHARTS = ("db", "web")
ROUNDS, MOST_ROUNDS = 8, 25
GUARDS = {"a rule", "a verdict", "a reviewer", "the label", "nothing"}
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
        self.breaking, self.merged, self.faults = set(), set(), []
        self.stopped_only_by = set()  # To show that the test came to each guard.
        for chart in CHARTS:
            charts.publish(chart, "1.0.0", "1.1.0", files=SOUND)
        project.push({"source.yaml": source(charts.repo), **{f"{chart}.yaml": self.text(chart) for chart in CHARTS}})
        bot.config["policy"] = {"automerge": "minor", "automerge_without_checks": True}
        project.double.before_merge = self.judge

    def text(self, chart):
        return release(chart, self.history[chart][-1], values=self.values[chart])

    def against(self, pull):
        _, chart, _, version, *_ = pull.title.split()
        old, verdicts = self.history[chart][-1], [state for _, state in pull.reviews if state != "COMMENTED"]
        is_breaking = (chart, version) in self.breaking and (chart, old) not in self.breaking
        reasons = {
            "a rule": chart not in RULES[self.rule],
            "a verdict": (self.values[chart] and is_breaking) or numbers(version)[0] != numbers(old)[0],
            "a reviewer": verdicts[-1:] == ["CHANGES_REQUESTED"],
            "the label": "do-not-merge" in pull.labels,
            "a person's commit": pull.branch in self.commits.values(),
            "a revert": (chart, version) in self.merged or numbers(version) <= numbers(old),
        }
        return [what for what, holds in reasons.items() if holds]

    def judge(self, pull):
        self.faults += [f"{pull.title} was merged against {what}" for what in self.against(pull)]
        self.stopped_only_by.add("nothing")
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
        self.publish_next(self.rng.choice(CHARTS), majors=self.rng.randint(0, 1), breaks=self.rng.random() < 0.3)

    def publish_next(self, chart, majors=0, breaks=False):
        major = numbers(self.history[chart][-1])[0] + majors
        taken = [numbers(each)[1] for each in self.charts.entries[chart] if numbers(each)[0] == major]
        version = f"{major}.{max(taken, default=-1) + 1}.0"
        self.charts.publish(chart, version, files=None if breaks else SOUND)
        if breaks:
            self.breaking.add((chart, version))
        return version

    def guard_at_the_last_minute(self, guard):
        """Chance alone seldom leaves a pull request that only one thing keeps from being merged."""
        chart = self.rng.choice(CHARTS)
        for pull in self.project.open_pulls():
            if chart in pull.title and self.rng.random() < 0.7:
                self.project.change(pull, state="closed")
        self.rule, self.values[chart] = "", {}
        self.project.push({".updatebot.yaml": self.grouping, f"{chart}.yaml": self.text(chart)})
        version = self.publish_next(chart, breaks=guard == "a verdict")
        self.work()
        for pull in (pull for pull in self.project.open_pulls() if f"{chart} to {version}" in pull.title):
            if guard == "a reviewer":
                self.project.review(pull, "CHANGES_REQUESTED")
            elif guard == "the label":
                self.project.set_labels(pull, *pull.labels, "do-not-merge")
            elif guard == "a rule":
                self.rule = self.rng.choice([rule for rule, charts in RULES.items() if chart not in charts])
            elif guard == "a verdict":
                self.values[chart] = {"replicas": 2}
        self.project.push({".updatebot.yaml": f"{self.rule}\n{self.grouping}", f"{chart}.yaml": self.text(chart)})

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
        (repository,) = self.bot("run", "--format", "json").json["repositories"]
        done = {each["number"]: each["action"] for each in repository["pull_requests"]}
        assert foreseen in (None, sorted(done.values()))
        for pull in self.project.open_pulls():
            reasons = self.against(pull)
            is_minor = numbers(pull.title)[0] == numbers(self.history[pull.title.split()[1]][-1])[0]
            is_clear = "upgrade: clear" in pull.labels or (reasons == ["a verdict"] and is_minor)
            if len(reasons) == 1 and is_clear and done[pull.number] in ("unchanged", "described"):
                self.stopped_only_by.update(reasons)
            if pull.branch not in self.commits.values():
                file = f"{pull.title.split()[1]}.yaml"
                assert numbers(self.project.read(file, pull.branch)) > numbers(self.project.read(file))
        return set(done.values())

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
    anything = [world.merge, world.close, world.revert, world.edit_the_base, world.edit_a_branch, world.outage]
    anything += [world.review, world.label, world.edit_the_policy, world.edit_the_values, world.publish]
    anything += [world.kill] * 3
    for number in range(MOST_ROUNDS):
        untried = sorted(GUARDS - world.stopped_only_by)
        if number >= ROUNDS and not untried:
            break
        guard = partial(world.guard_at_the_last_minute, rng.choice(untried or sorted(GUARDS)))
        for step in (*rng.choices(anything, k=3), guard, world.work):
            step()
            world.check()
    assert any(world.work() <= {"unchanged", "left"} for _ in range(6))
    world.check()
    assert world.stopped_only_by >= GUARDS
