"""A repair on its way into the files and onto a branch."""

import itertools

import pytest

from tests.lab.charts import reading
from tests.lab.manifests import config_map, flux_kustomization, helmfile, release, source
from tests.lab.tools import git, lay_out

pytestmark = pytest.mark.usefixtures("helm")

VALUES = "  values:\n    # Sized for the sale.\n    size: 7 # Not fewer.\n"
BOX = "<!-- updatebot:repair -->"
MERGING = "automerge: minor\nautomerge_without_checks: true\n"


@pytest.fixture(autouse=True)
def web(charts):
    charts.publish("web", "1.0.0", files=reading("size")).publish("web", "1.1.0", files=reading("count"))
    return {"source.yaml": source(charts.repo), "web.yaml": release("web", "1.0.0") + VALUES}


def repaired(version="1.1.0"):
    return (release("web", version) + VALUES.replace("size", "count")).strip()


def commits(project):
    project.read("web.yaml", project.pull().branch)
    return git(project.clone, "log", "--format=%s", f"origin/main..origin/{project.pull().branch}").splitlines()


def set_box(project, mark):
    pull = project.pull()
    project.change(
        pull, body=pull.body.replace(f"[ ] {BOX}", f"[{mark}] {BOX}").replace(f"[x] {BOX}", f"[{mark}] {BOX}")
    )


def test_the_checkbox_applies_a_repair_and_takes_it_back(project, bot, web):
    project.push(web)
    assert bot.run() == ["opened"]
    assert project.pull().labels == ["upgrade: breaks"]
    assert "-    size: 7 # Not fewer.\n+    count: 7 # Not fewer." in project.pull().body
    assert "size: 7" in project.read("web.yaml", project.pull().branch)

    set_box(project, "x")
    assert bot.run() == ["updated"]
    assert bot.run() == ["unchanged"]
    assert project.read("web.yaml", project.pull().branch).strip() == repaired()
    assert commits(project) == ["Update web to 1.1.0 (repair the values)", "Update web to 1.1.0"]
    assert project.pull().labels == ["upgrade: look"]
    assert f"[x] {BOX}" in project.pull().body

    set_box(project, " ")
    assert bot.run() == ["updated"]
    assert commits(project) == ["Update web to 1.1.0"]
    assert project.pull().labels == ["upgrade: breaks"]


def test_a_repair_is_rebuilt_with_its_branch_and_never_automerged(on_disk, bot, charts, web):
    on_disk.push(web | {".updatebot.yaml": f"repair: true\n{MERGING}"})
    assert [bot.run(), bot.run()] == [["opened"], ["unchanged"]]
    assert BOX not in on_disk.pull().body

    charts.publish("web", "1.1.1", files=reading("count"))
    assert bot.run() == ["updated"]
    assert on_disk.read("web.yaml", on_disk.pull().branch).strip() == repaired("1.1.1")

    on_disk.push({"web.yaml": web["web.yaml"].replace("7", "8")})
    assert [bot.run(), bot.run()] == [["updated"], ["unchanged"]]
    assert "count: 8" in on_disk.read("web.yaml", on_disk.pull().branch)

    on_disk.push({"web.yaml": release("web", "1.0.0")})
    assert bot.run() == ["updated"]
    assert len(commits(on_disk)) == 1
    assert bot.run() == ["merged"]


def test_a_persons_commit_on_a_repair_is_left_alone(on_disk, bot, charts, web):
    on_disk.push(web | {".updatebot.yaml": "repair: true"})
    bot.run()
    on_disk.push({"more.txt": "mine"}, on_disk.pull().branch)
    charts.publish("web", "1.1.1", files=reading("count"))
    assert bot.run() == ["left"]


def test_an_outage_takes_no_repair_away(on_disk, bot, charts, web):
    on_disk.push(web | {".updatebot.yaml": "repair: true"})
    bot.run()
    head = on_disk.pull().head
    bot.forget()
    charts.fail("/stable/web-", 503)
    on_disk.push({".updatebot.yaml": "repair: true\nkubernetes_version: '1.33'"})
    bot.run()
    assert on_disk.branches()[on_disk.pull().branch] == head
    assert "They are applied" in on_disk.pull().body


def test_a_kill_after_any_write_leaves_no_repair_half_made(on_disk, bot, web):
    on_disk.push(web)
    bot.run()
    for step, mark in itertools.product((1, 2, 3), ("x", " ")):
        set_box(on_disk, mark)
        bot.killed_at(step, "run")
        bot.run()
        assert len(commits(on_disk)) == (2 if mark == "x" else 1)
        assert ("They are applied" in on_disk.pull().body) == (mark == "x")


def test_update_repairs_only_when_asked(repo, bot, web):
    lay_out(repo, web)
    assert "count" not in bot("update", repo, "--dry-run").stdout
    assert "+    count: 7" in bot("update", repo, "--dry-run", "--repair").stdout
    assert "repaired: web: size" in bot("update", repo, "--repair").stderr
    assert (repo / "web.yaml").read_text().strip() == repaired()


@pytest.mark.parametrize(("encoding", "line_end"), [("utf-8-sig", "\r\n"), ("utf-16", "\r\n"), ("latin-1", "\n")])
def test_a_file_keeps_its_encoding_and_line_ends(repo, bot, charts, web, encoding, line_end):
    def saved(text):
        return (text + "# Größe\n").replace("\n", line_end).encode(encoding)

    charts.publish("web", "1.2.0", files={**reading("pods.count"), "values.yaml": "pods: {count: 1}"})
    bot("update", lay_out(repo, web | {"web.yaml": saved(web["web.yaml"]), ".updatebot.yaml": "repair: true"}))
    values = "  values:\n    pods:\n      # Sized for the sale.\n      count: 7 # Not fewer.\n"
    assert (repo / "web.yaml").read_bytes() == saved(release("web", "1.2.0") + values)


def test_every_layer_that_has_the_key_is_repaired(repo, bot, charts):
    """In dev it only repeats the default, and moves because prod's base is the same file."""
    sources = [{"kind": "ConfigMap", "name": "web"}]
    patch = {"target": {"kind": "HelmRelease"}, "patch": "- op: add\n  path: /spec/values\n  value:\n    size: 3\n"}
    files = {
        "apps/web.yaml": source(charts.repo) + release("web", "1.0.0", valuesFrom=sources),
        "apps/map.yaml": config_map("web").replace("data: {}", "data:\n  values.yaml: |\n    size: 1"),
        "clusters/dev/a.yaml": flux_kustomization("apps", "./apps"),
        "clusters/prod/a.yaml": flux_kustomization("apps", "./apps", patches=[patch]),
    }
    bot("update", lay_out(repo, files), "--repair")
    assert "    count: 1" in (repo / "apps/map.yaml").read_text()
    assert "count: 3" in (repo / "clusters/prod/a.yaml").read_text()


@pytest.mark.parametrize(
    ("releases", "reason"),
    [
        (
            "\n- {name: a, chart: main/web, version: 1.0.0, values: [v.yaml]}"
            "\n- {name: b, chart: ./local, values: [v.yaml]}",
            "also feeds the release b",
        ),
        (
            "\n- {name: a, chart: main/web, version: 1.0.0, values: [v.yaml]}"
            "\n- {name: held, chart: main/web, version: 1.0.0, values: [v.yaml]} # updatebot: ignore",
            "also feeds the release held",
        ),
        ("[{name: a, chart: main/web, version: 1.0.0, values: [v.yaml.gotmpl]}]", "made by a template"),
    ],
    ids=["another chart", "the old chart", "a template"],
)
def test_a_repair_that_is_not_safe_is_shown_and_not_applied(repo, bot, charts, releases, reason):
    files = {"v.yaml": "size: 7\n", "v.yaml.gotmpl": '{{ print "si" "ze" }}: 7\n', ".updatebot.yaml": "repair: true"}
    lay_out(repo, files | {"helmfile.yaml": helmfile(charts.repo, f"releases: {releases}")})
    (review,) = bot("review", repo, "--format", "json").json["reviews"]
    assert review["verdict"] == "breaks"
    assert "- Move `size` to `count`." in review["description"]
    assert reason in review["description"]
    assert reason in bot("update", repo).stderr
    assert {name: (repo / name).read_text() for name in files} == files


@pytest.mark.parametrize(
    ("more", "reason"),
    [
        ({}, "repaired: web: size"),
        ({"shop/templates/a.yaml": "a: {{ .Values.web.size }}"}, "shop/templates/a.yaml may read that key too"),
        ({".updatebot.yaml": "ignore_paths: [shop/values.yaml]"}, "under ignore_paths"),
    ],
)
def test_the_values_of_a_dependency_are_repaired_unless_they_are_not_only_its(repo, bot, charts, more, reason):
    dependencies = f"dependencies: [{{name: web, version: 1.0.0, repository: '{charts.repo}'}}]"
    files = {"shop/Chart.yaml": f"name: shop\nversion: 1.0.0\n{dependencies}", "shop/values.yaml": "web:\n  size: 7\n"}
    assert reason in bot("update", lay_out(repo, files | more), "--repair").stderr
    assert ("count" in (repo / "shop/values.yaml").read_text()) == (not more)


@pytest.mark.parametrize("template", ["a: 1", "a: {{ .Values.web.size }}"])
def test_values_that_come_from_what_deploys_an_umbrella_are_repaired_there(repo, bot, charts, template):
    dependencies = f"dependencies: [{{name: web, version: 1.0.0, repository: '{charts.repo}'}}]"
    files = {
        "shop/Chart.yaml": f"name: shop\nversion: 1.0.0\n{dependencies}",
        "shop/templates/a.yaml": template,
        "helmfile.yaml": "releases: [{name: shop, chart: ./shop, values: [prod.yaml]}]",
        "prod.yaml": "web:\n  size: 7\n",
    }
    bot("update", lay_out(repo, files), "--repair")
    assert ("count" in (repo / "prod.yaml").read_text()) == ("size" not in template)


@pytest.mark.parametrize(
    ("values", "reason"),
    [('file("web.yaml")', ""), ("yamlencode({ size = 7 })", "written in Terraform's language")],
    ids=["a values file", "HCL"],
)
def test_terraforms_values_are_repaired_only_in_yaml(repo, bot, charts, values, reason):
    fields = f'repository = "{charts.repo}"\nchart = "web"\nversion = "1.0.0"\nvalues = [{values}]'
    main = f'resource "helm_release" "web" {{\n{fields}\n}}\n'
    assert reason in bot("update", lay_out(repo, {"main.tf": main, "web.yaml": "size: 7\n"}), "--repair").stderr
    assert (repo / "main.tf").read_text() == main.replace("1.0.0", "1.1.0")
    assert (repo / "web.yaml").read_text() == ("size: 7\n" if reason else "count: 7\n")


def test_a_key_that_a_secret_sets_is_not_repaired(repo, bot, web):
    secret = {"kind": "Secret", "name": "a", "targetPath": "size"}
    lay_out(repo, web | {"web.yaml": release("web", "1.0.0", valuesFrom=[secret])})
    assert "size is a targetPath for values from the Secret a" in bot("update", repo, "--repair").stderr
