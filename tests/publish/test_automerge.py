"""What stops an automerge, and how that is told."""

import os
import sys

import pytest

from tests.lab.charts import IGNORING, reading
from tests.lab.manifests import flux, flux_kustomization, helmfile, manifest, release, source
from tests.lab.server import Server
from tests.lab.tools import git, lay_out

MERGING = {"automerge": "minor", "automerge_without_checks": True}

pytestmark = pytest.mark.usefixtures("helm")


def test_a_request_for_changes_or_the_label_stops_it_until_lifted(project, pull, bot):
    bot.config["policy"] = MERGING | {"dashboard": True}
    project.review(pull, "CHANGES_REQUESTED")
    project.review(pull, "COMMENTED")
    assert bot.run() == ["unchanged"]
    for body in (project.pull().body, project.issues()[0].body):
        assert "changes were requested by tester. *To do:* get their approval" in body

    project.review(pull, "APPROVED")
    project.set_labels(pull, "upgrade: clear", "do-not-merge")
    assert bot.run() == ["unchanged"]
    assert "the label do-not-merge" in project.pull().body
    assert "tester" not in project.pull().body

    project.set_labels(pull, "upgrade: clear")
    before = project.snapshot()
    assert bot.run("--dry-run") == ["merged"]
    assert project.snapshot() == before
    assert bot.run() == ["merged"]


@pytest.fixture
def ready(on_github, charts, bot):
    """A project on GitHub with an open pull request, which the next run would merge."""
    charts.publish("web", "1.0.0", "1.1.0")
    on_github.push(flux(charts.repo, web="1.0.0"))
    bot.config["policy"] = dict(MERGING)
    bot.run()
    return on_github


def test_a_label_that_comes_while_the_run_works_stops_it_too(ready, bot, charts):
    def label_it(request, _):
        ready.double.item(1).labels.append("do-not-merge")
        return charts.answer(request)

    charts.faults["/stable/index"] = label_it
    assert bot.run() == ["unchanged"]


def test_an_objection_follows_its_update_into_a_new_group(ready, bot):
    ready.review(ready.pull(), "CHANGES_REQUESTED")
    bot.config["policy"]["group"] = "shop"
    assert bot.run() == ["closed", "opened"]
    assert bot.run() == ["unchanged"]
    assert "someone objected to this update in [Update web to 1.1.0](" in ready.pull().body


def test_the_note_is_written_once_and_goes_with_the_rule(ready, bot):
    bot.config["policy"] = {"automerge": "patch"}
    bot.run()
    assert "automerges up to a patch, and web 1.1.0 is a minor" in ready.pull().body
    ready.double.requests = []
    assert bot.run() == ["unchanged"]
    assert ready.double.writes == []
    bot.config["policy"] = {}
    bot.run()
    assert "automerge" not in ready.pull().body.lower()


def test_a_closed_window_is_named(ready, bot):
    bot.config["policy"]["windows"] = "* * 29 2 *"
    assert bot.run() == ["left"]
    assert "outside the windows of the operator's policy until" in ready.pull().body


def test_a_branch_that_has_another_of_ours_merged_into_it_is_a_persons(ready, bot, charts):
    charts.publish("db", "1.0.0", "2.0.0")
    bot.config["policy"] = {}
    ready.push({"db.yaml": release("db", "1.0.0")})
    bot.run()
    ready.switch(ready.pull("web").branch)
    git(ready.clone, "merge", "-q", "--no-edit", f"origin/{ready.pull('db').branch}")
    ready.publish(ready.pull("web").branch)
    bot.config["policy"] = MERGING
    assert bot.run() == ["left", "unchanged"]


@pytest.mark.parametrize(
    ("spec", "words"),
    [
        ({"values": {"replicas": 2}}, "the review has findings"),
        ({"valuesFrom": [{"kind": "Secret", "name": "keys"}]}, "not every review check could run"),
    ],
)
def test_it_needs_a_complete_review_without_findings(on_disk, bot, charts, spec, words):
    charts.publish("web", "1.0.0", files=reading("replicas")).publish("web", "1.0.1", files=IGNORING)
    on_disk.push({"web.yaml": source(charts.repo) + release("web", "1.0.0", **spec)})
    bot.config["policy"] = MERGING
    bot.run()
    assert f"not automerged: {words}" in bot("run").stdout


@pytest.mark.parametrize(
    ("name", "is_named"), [("web-{{name}}", True), ("web", False)], ids=["named apart", "named alike"]
)
def test_releases_that_differ_only_in_their_values_are_each_reviewed(on_disk, bot, charts, name, is_named):
    charts.publish("web", "1.0.0", files=reading("replicas")).publish("web", "1.1.0", files=IGNORING)
    helm = {"releaseName": "web", "values": "{{values}}"}
    chart = {"repoURL": charts.repo, "chart": "web", "targetRevision": "1.0.0", "helm": helm}
    elements = [{"name": "first", "values": "{}"}, {"name": "last", "values": "replicas: 9"}]
    spec = {"generators": [{"list": {"elements": elements}}]}
    spec["template"] = {"metadata": {"name": name}, "spec": {"source": chart}}
    on_disk.push({"set.yaml": manifest("argoproj.io/v1alpha1", "ApplicationSet", "web", spec=spec)})
    bot.config["policy"] = MERGING
    assert bot.run() == ["opened"]
    assert bot.run() == ["unchanged"]
    assert on_disk.pull().labels == ["upgrade: breaks"]
    assert ("*(in `web-last`)*" in on_disk.pull().body) == is_named


IMPATIENT = "from updatebot.support import limits; limits.HELM_SECONDS = 0; import updatebot.__main__"


def with_only_git_and(bot, scripts):
    git_script = f'#!/bin/sh\nPATH={os.environ["PATH"]} exec git "$@"'
    folder = lay_out(bot.folder / "bin", {"git": git_script, **scripts})
    for script in folder.iterdir():
        script.chmod(0o755)
    bot.env["PATH"] = str(folder)


def no_helm(bot):
    with_only_git_and(bot, {})


def an_old_helm(bot):
    with_only_git_and(bot, {"helm": "#!/bin/sh\necho 'Error: unknown flag: --skip-schema-validation' >&2; exit 1"})


def no_time(bot):
    bot.program = [sys.executable, "-c", IMPATIENT]


@pytest.mark.parametrize(
    ("hinder", "words"),
    [(no_helm, "put helm 3.16 or later"), (an_old_helm, "put helm 3.16 or later"), (no_time, "a time limit")],
)
def test_a_review_is_done_again_once_it_can_be(on_disk, bot, charts, hinder, words):
    charts.publish("web", "1.0.0", "1.1.0")
    on_disk.push(flux(charts.repo, web="1.0.0"))
    bot.config["policy"] = MERGING
    path = bot.env["PATH"]
    program = bot.program
    hinder(bot)
    assert bot.run() == ["opened"]
    assert bot.run() == ["unchanged"]
    assert words in on_disk.pull().body

    bot.env["PATH"] = path
    bot.program = program
    assert bot.run() == ["merged"]


def test_notes_that_met_an_outage_are_waited_for(on_disk, bot, charts):
    with Server() as forge:
        bot.config["forges"]["notes"] = {"type": "gitea", "url": forge.url, "token_env": "FORGE_TOKEN"}
        charts.publish("web", "1.0.0", "1.1.0", sources=[f"{forge.url}/acme/web"])
        on_disk.push(flux(charts.repo, web="1.0.0"))
        bot.config["policy"] = MERGING
        forge.fail("/", 503, headers={"Retry-After": "0"})
        assert bot.run() == ["opened"]
        assert bot.run() == ["unchanged"]
        forge.faults.clear()
        assert bot.run() == ["merged"]


def chained(tool, url):
    """app needs crds, which needs base."""
    needs = {"app": ["crds"], "crds": ["base"], "base": []}
    if tool == "helmfile":
        lines = (f"- {{name: {n}, chart: main/{n}, version: 1.0.0, needs: {on}}}\n\n\n" for n, on in needs.items())
        return {"helmfile.yaml": helmfile(url, "releases:\n" + "".join(lines))}
    files = {"source.yaml": source(url)}
    for name, on in needs.items():
        spec = {"dependsOn": [{"name": each} for each in on]}
        if tool == "HelmRelease":
            files[f"{name}/release.yaml"] = release(name, "1.0.0", **spec)
        else:
            files[f"{name}/release.yaml"] = release(name, "1.0.0")
            files[f"clusters/prod/{name}.yaml"] = flux_kustomization(name, f"./{name}", **spec)
    return files


@pytest.mark.parametrize("tool", ["HelmRelease", "Kustomization", "helmfile"])
def test_it_waits_for_a_releases_own_needs_and_links_to_them(on_github, bot, charts, tool):
    charts.publish("base", "1.0.0", "2.0.0").publish("crds", "1.0.0").publish("app", "1.0.0", "1.1.0")
    on_github.push(chained(tool, charts.repo))
    bot.config["policy"] = MERGING | {"dashboard": True}
    assert bot.run() == ["opened"] * 2
    assert bot.run() == ["merged", "unchanged"]

    charts.withdraw("base", "2.0.0")
    on_github.change(on_github.pull("base"), state="closed")
    charts.publish("crds", "1.1.0").publish("app", "1.2.0")
    bot.run()
    needed = f"[Update crds to 1.1.0]({on_github.double.url}/acme/gitops/pull/{on_github.pull('crds').number})"
    assert f"goes first, in {needed}" in on_github.pull("app").body
    assert f"in {needed}" in on_github.issues()[0].body
    assert "Merge **after** “Update crds to 1.1.0”" in on_github.pull("app").body
    assert "Merge **before** “Update app to 1.2.0”" in on_github.pull("crds").body
    assert bot.run("--dry-run") == ["merged", "unchanged"]
    assert bot.run() == ["merged", "unchanged"]
    assert bot.run() == ["merged"]
    assert on_github.titles() == []


@pytest.mark.parametrize("crds", ["waits for room", "cannot be looked up"])
def test_it_does_not_wait_for_an_update_that_is_not_open(on_disk, bot, charts, crds):
    charts.publish("base", "1.0.0").publish("app", "1.0.0", "1.1.0")
    if crds == "waits for room":
        charts.publish("crds", "1.0.0", "2.0.0")
    on_disk.push(chained("HelmRelease", charts.repo))
    bot.config["policy"] = MERGING | {"max_open": 1}
    bot.run(code=None)
    assert "merged" in bot.run(code=None)


def test_two_updates_of_one_parent_chart_each_raise_its_version(on_disk, bot, charts):
    charts.publish("web", "1.0.0", "1.1.0").publish("db", "1.0.0", "1.0.1")
    needs = "".join(f"\n- name: {name}\n  version: 1.0.0\n  repository: {charts.repo}" for name in ("web", "db"))
    on_disk.push({"shop/Chart.yaml": f"name: shop\nversion: 0.1.0 # Ours.\napiVersion: v2\ndependencies:{needs}"})
    bot.config["policy"] = MERGING | {"bump_chart_version": "patch"}
    bot.run()
    assert "The version in `shop/Chart.yaml` goes to `0.1.1`" in on_disk.pull("web").body
    assert bot.run("--dry-run") == ["merged", "unchanged"]
    assert bot.run() == ["merged", "unchanged"]
    assert bot.run() == ["updated"]
    assert bot.run() == ["merged"]
    assert "version: 0.1.2 # Ours." in on_disk.read("shop/Chart.yaml")


def test_a_dry_run_knows_that_the_first_merge_makes_the_second_conflict(on_disk, bot, charts):
    charts.publish("web", "1.0.0", "1.0.1", "1.1.0")
    on_disk.push(flux(charts.repo, web="1.0.0"))
    bot.config["policy"] = MERGING | {"separate_patches": True}
    assert bot.run() == ["opened"] * 2
    assert bot.run("--dry-run") == ["merged", "unchanged"]
    assert bot.run() == ["merged", "unchanged"]
