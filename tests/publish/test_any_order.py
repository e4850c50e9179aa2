"""Publishers, people, outages and kills act in a seeded, random order. What must never happen is checked after each.

Each merge that updatebot asks for is judged by what this test knows itself, and not by what updatebot wrote down.
"""

import random
import re
from enum import StrEnum
from functools import partial
from typing import NamedTuple

import pytest

from tests.lab.charts import IGNORING, reading
from tests.lab.manifests import release, source
from tests.lab.tools import run

CHARTS = ("db", "web")
ROUNDS = 8
MOST_ROUNDS = 25
SOUND = reading("replicas")  # A version that is `IGNORING` it breaks a release that sets it.
# Each addition to the policy, with the charts whose minors it then lets merge.
RULES = {
    "": CHARTS,
    "rules: [{match: {chart: db}, automerge: none}]": ("web",),
    "rules: [{match: {path: web.yaml}, automerge: patch}]": ("db",),
    "rules: [{match: {chart: web}, windows: '* * 29 2 *'}]": ("db",),
}
GROUPINGS = ("", "environments: {all: {paths: '*.yaml'}}")


class Guard(StrEnum):
    """What keeps a pull request from being merged."""

    RULE = "a rule"
    VERDICT = "a verdict"
    REVIEWER = "a reviewer"
    LABEL = "the label"
    PERSONS_COMMIT = "a person's commit"
    REVERT = "a revert"
    NOTHING = "nothing"


GUARDS = {Guard.RULE, Guard.VERDICT, Guard.REVIEWER, Guard.LABEL, Guard.NOTHING}  # Each seed must come to these.


class Numbers(NamedTuple):
    major: int
    minor: int
    patch: int


def numbers(text):
    """Of the first version in the text."""
    return Numbers(*map(int, re.search(r"(\d+)\.(\d+)\.(\d+)", text).groups()))


def chart_and_version(pull):
    return re.match(r"Update (\S+) to (\S+)", pull.title).groups()


class World:
    def __init__(self, rng, project, charts, bot):
        self.rng = rng
        self.project = project
        self.charts = charts
        self.bot = bot
        self.history = {chart: ["1.0.0"] for chart in CHARTS}  # What the base branch has had.
        self.commits = {}  # A person's, with their branches.
        self.rule = ""
        self.grouping = ""
        self.values = {chart: {"replicas": 2} for chart in CHARTS}
        self.breaking = set()
        self.merged = set()
        self.faults = []
        self.stopped_only_by = set()  # To show that the test came to each guard.
        for chart in CHARTS:
            charts.publish(chart, "1.0.0", "1.1.0", files=SOUND)
        project.push({"source.yaml": source(charts.repo), **{f"{chart}.yaml": self.text(chart) for chart in CHARTS}})
        bot.config["policy"] = {"automerge": "minor", "automerge_without_checks": True}
        project.double.before_merge = self.judge

    def text(self, chart):
        return release(chart, self.history[chart][-1], values=self.values[chart])

    def against(self, pull):
        chart, version = chart_and_version(pull)
        old = self.history[chart][-1]
        verdicts = [state for _, state in pull.reviews if state != "COMMENTED"]
        is_breaking = (chart, version) in self.breaking and (chart, old) not in self.breaking
        reasons = {
            Guard.RULE: chart not in RULES[self.rule],
            Guard.VERDICT: (self.values[chart] and is_breaking) or numbers(version).major != numbers(old).major,
            Guard.REVIEWER: verdicts[-1:] == ["CHANGES_REQUESTED"],
            Guard.LABEL: "do-not-merge" in pull.labels,
            Guard.PERSONS_COMMIT: pull.branch in self.commits.values(),
            Guard.REVERT: (chart, version) in self.merged or numbers(version) <= numbers(old),
        }
        return [what for what, holds in reasons.items() if holds]

    def judge(self, pull):
        self.faults += [f"{pull.title} was merged against {what}" for what in self.against(pull)]
        self.stopped_only_by.add(Guard.NOTHING)
        self.note_merge(pull)

    def note_merge(self, pull):
        chart, version = chart_and_version(pull)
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

    def publish_next(self, chart, *, majors=0, breaks=False):
        major = numbers(self.history[chart][-1]).major + majors
        taken = [numbers(each).minor for each in self.charts.entries[chart] if numbers(each).major == major]
        version = f"{major}.{max(taken, default=-1) + 1}.0"
        self.charts.publish(chart, version, files=IGNORING if breaks else SOUND)
        if breaks:
            self.breaking.add((chart, version))
        return version

    def guard_at_the_last_minute(self, guard):
        """Chance alone seldom leaves a pull request that only one thing keeps from being merged."""
        chart = self.rng.choice(CHARTS)
        for pull in self.project.open_pulls():
            if chart in pull.title and self.rng.random() < 0.7:
                self.project.change(pull, state="closed")
        self.rule = ""
        self.values[chart] = {}
        self.project.push({".updatebot.yaml": self.grouping, f"{chart}.yaml": self.text(chart)})
        version = self.publish_next(chart, breaks=guard == Guard.VERDICT)
        self.work()
        offers = [pull for pull in self.project.open_pulls() if f"{chart} to {version}" in pull.title]
        for pull in offers:
            if guard == Guard.REVIEWER:
                self.project.review(pull, "CHANGES_REQUESTED")
            elif guard == Guard.LABEL:
                self.project.set_labels(pull, *pull.labels, "do-not-merge")
            elif guard == Guard.RULE:
                self.rule = self.rng.choice([rule for rule, charts in RULES.items() if chart not in charts])
            elif guard == Guard.VERDICT:
                self.values[chart] = {"replicas": 2}
        self.project.push({".updatebot.yaml": f"{self.rule}\n{self.grouping}", f"{chart}.yaml": self.text(chart)})

    def merge(self):
        pull = self.some_pull()
        if pull and self.project.double.merge(self.project.double.item(pull.number)):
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
        history = self.history[chart]
        self.set_version(chart, history[-2] if len(history) > 1 else history[0])

    def edit_the_base(self):
        chart = self.rng.choice(CHARTS)
        self.set_version(chart, self.rng.choice(list(self.charts.entries[chart])))

    def edit_the_values(self):
        chart = self.rng.choice(CHARTS)
        self.values[chart] = {} if self.values[chart] else {"replicas": 2}
        self.project.push({f"{chart}.yaml": self.text(chart)})

    def edit_a_branch(self):
        if pull := self.some_pull():
            commit = self.project.push({"fix.txt": str(self.rng.random())}, pull.branch)
            self.commits[commit] = pull.branch

    def edit_the_policy(self):
        self.rule = self.rng.choice(["", *RULES])
        self.grouping = self.rng.choice(GROUPINGS)
        self.project.push({".updatebot.yaml": f"{self.rule}\n{self.grouping}"})

    def outage(self):
        before = self.project.pulls_snapshot()
        server, path = self.rng.choice([(self.charts, "/"), (self.project.double, "/api/v3/repos/acme/gitops/pulls")])
        status, body = self.rng.choice([(404, b""), (200, b"<html>"), (401, b"")])
        server.fail(path, status, body)
        self.bot("run", code=1)
        server.faults.clear()
        assert self.project.pulls_snapshot() == before

    def kill(self):
        self.bot.killed_at(self.rng.randint(1, 9), "run")
        if self.rng.random() < 0.3:
            self.bot.forget()

    def work(self):
        foreseen = self.bot.run("--dry-run") if self.rng.random() < 0.3 else None
        (repository,) = self.bot("run", "--format", "json").json["repositories"]
        done = {each["number"]: each["action"] for each in repository["pull_requests"]}
        if foreseen is not None:
            assert foreseen == sorted(done.values())
        for pull in self.project.open_pulls():
            reasons = self.against(pull)
            chart, version = chart_and_version(pull)
            is_minor = numbers(version).major == numbers(self.history[chart][-1]).major
            is_clear = "upgrade: clear" in pull.labels or (reasons == [Guard.VERDICT] and is_minor)
            if len(reasons) == 1 and is_clear and done[pull.number] in ("unchanged", "described"):
                self.stopped_only_by.update(reasons)
            if pull.branch not in self.commits.values():
                file = f"{chart}.yaml"
                assert numbers(self.project.read(file, pull.branch)) > numbers(self.project.read(file))
        return set(done.values())

    def check(self):
        assert self.faults == []
        offers = [re.sub(r" in all$", "", pull.title) for pull in self.project.open_pulls()]
        assert len(set(offers)) == len(offers)
        bare = self.project.double.bare
        for commit, branch in self.commits.items():
            is_ancestor = run("git", "merge-base", "--is-ancestor", commit, branch, cwd=bare, check=False)
            assert is_ancestor.returncode == 0


@pytest.mark.parametrize("seed", range(4))
def test_no_duplicate_lost_commit_downgrade_close_by_failure_or_unwanted_merge(on_github, charts, bot, helm, seed):
    rng = random.Random(seed)
    world = World(rng, on_github, charts, bot)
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
    for _ in range(6):
        if world.work() <= {"unchanged", "left"}:
            break
    else:
        pytest.fail("the runs never came to rest")
    world.check()
    assert world.stopped_only_by >= GUARDS
