"""`review --base` on changes of every kind, with real helm. One command serves the whole table."""

import json
from typing import NamedTuple

import pytest

from tests.lab.bot import Bot
from tests.lab.charts import Charts, chart_archive
from tests.lab.manifests import helmfile, manifest, oci_repository, release, source
from tests.lab.tools import commit, git, lay_out, run, tool
from tests.lab.upgrades import chart, crd, printing, thing, when, with_files, workload
from updatebot.helm.packing import packing_of
from updatebot.model.reviews import NOT_RENDERED
from updatebot.support import limits
from updatebot.text.archive import read_archive
from updatebot.text.files import Files, Memo
from updatebot.text.tree import Folder

pytestmark = pytest.mark.lab

DEFAULTS = {"replicas": 1, "ingress": {"enabled": False, "host": ""}, "annotations": {}, "disk": False, "password": ""}
TEMPLATES = (
    workload("image: web:1", more="replicas: {{ .Values.replicas }}").replace(
        '"annotations": {}', '"annotations": {{ toJson .Values.annotations }}'
    ),
    when(".Values.ingress.enabled", printing("ingress", host=".Values.ingress.host")),
    when(".Values.disk", thing("PersistentVolumeClaim")),
    when(".Values.password", printing("login", url='printf "db://me:%s@db" .Values.password')),
    when("gt (int .Values.replicas) 50", '{{ fail "too many" }}\n'),
)
WEB = chart(DEFAULTS, *TEMPLATES, deprecated=True, kubeVersion=">=1.20.0")
WEB = with_files(WEB, {"crds/shop.yaml": crd()})
NEXT = chart({**DEFAULTS, "size": 1}, *(each.replace(".replicas", ".size") for each in TEMPLATES))
NEXT = with_files(NEXT, {"crds/shop.yaml": crd()})
NEXT["files"]["values.yaml"] = NEXT["files"]["values.yaml"].replace('"replicas": 1, ', "")
NEXT["kubeVersion"] = ">=1.20.0"
ON = {"ingress": {"enabled": True, "host": "a.invalid"}}
OFF = {"ingress": {"enabled": False, "host": "a.invalid"}}


class Edit(NamedTuple):
    """Each side is a version and values, or None. `findings` has each that is no information."""

    before: tuple | None
    after: tuple | None
    findings: list
    shown: tuple = ()
    never: tuple = ()


def values(before, after, findings, shown=(), never=()):
    return Edit(("1.0.0", before), ("1.0.0", after), findings, shown, never)


EDITS = {
    "scaled": values({"replicas": 2}, {"replicas": 8}, [], ("-  replicas: 2", "+  replicas: 8"), ("Where", "→")),
    "dropped": values({"replicas": 2}, {}, [], ("+  replicas: 1",)),
    "switched-off": values(ON, OFF, [("look", "object-removed")]),
    "disk-goes": values({"disk": True}, {"disk": False}, [("breaks", "object-removed")]),
    "refused": values({}, {"replicas": 99}, [("breaks", "render-fails")], ("too many", "without `replicas`")),
    "mended": values({"replicas": 99}, {}, [("look", "render-unchecked"), ("unchecked", "render-unchecked")]),
    "mistyped": values({}, {"replica": 3}, [("look", "value-no-effect")], ("mistyped.yaml:", "mean `replicas`?")),
    "misplaced": values({}, {"ingress": {"replicas": 3}}, [("look", "value-no-effect")], ("`ingress.replicas`",)),
    "unswitched": values({}, {"ingress": {"host": "b"}}, [], ("`ingress.host` is added", "do not change.")),
    "the-default": values({}, {"replicas": 1, "annotations": {}}, [], never=("no effect",)),
    "a-checksum": values({}, {"annotations": {"config-hash": "b"}}, [], ("config-hash: b",), ("no effect",)),
    "an-anchor": values({}, {"x-shared": {"a": 1}}, [], never=("no effect",)),
    "secret": values({"password": "hunter22"}, {"password": "hunter33"}, [], ("(masked, changed)",), ("hunter",)),
    "variable": values(
        {"password": "${OLD}"}, {"password": "${NEW}"}, [("look", "change-unread")], ("`password` changes",)
    ),
    "added": Edit(None, ("1.0.0", {"replicas": 3}), [("look", "deprecated")], ("is added", "+  replicas: 3")),
    "added-wrong": Edit(None, ("1.1.0", {"sise": 3, **OFF}), [("look", "value-no-effect")], never=("ingress.host",)),
    "removed": Edit(
        ("1.0.0", {}), None, [("look", "release-removed"), ("look", "object-removed")], ("-  replicas: 1",), ("CRD",)
    ),
    "upgraded": Edit(
        ("1.0.0", {"replicas": 3}), ("1.1.0", {"replicas": 3}), [("breaks", "value-lost")], ("+    size",)
    ),
    "upgraded-well": Edit(("1.0.0", {"replicas": 3}), ("1.1.0", {"size": 3}), [], ("do not change",)),
    "upgraded-badly": Edit(("1.0.0", {"replicas": 3}), ("1.1.0", {"sise": 3}), [("look", "value-no-effect")]),
    "upgraded-and-off": Edit(("1.0.0", ON), ("1.1.0", OFF), [("look", "object-removed")]),
    "upgraded-and-unset": Edit(("1.0.0", ON), ("1.1.0", {"ingress": {"host": "a"}}), [("look", "object-removed")]),
    "unpublished": Edit(
        ("1.0.0", {}), ("1.0.9", {}), [("breaks", "new-chart-missing"), ("unchecked", "new-chart-missing")]
    ),
    "in-a-range": Edit(("1.0.x", {}), ("1.0.x", {"replicas": 4}), [], ("in-a-range 1.0.0", "+  replicas: 4")),
}


def reviews_of(folder, before, edits, *options, code=0):
    """The JSON of each review, by its chart."""
    tool("helm")
    repo = commit(folder / "repo", before)
    git(repo, "checkout", "-qb", "mine")
    commit(repo, edits)
    output = Bot(folder / "bot")("review", repo, "--base", "main", "--format", "json", *options, code=code).json
    return {review["title"].removeprefix("Add ").split(" to ")[0].split()[-1]: review for review in output["reviews"]}


def graver(review):
    return [(each["severity"], each["code"]) for each in review["findings"] if each["severity"] != "info"]


@pytest.fixture(scope="module")
def reviews(tmp_path_factory):
    def written(name, side):
        return side and release(name, side[0], values=side[1])

    with Charts() as charts:
        for name in EDITS:
            charts.publish(name, "1.0.0", **WEB).publish(name, "1.1.0", **NEXT)
        before = {f"{name}.yaml": written(name, each.before) for name, each in EDITS.items() if each.before}
        after = {f"{name}.yaml": written(name, each.after) for name, each in EDITS.items()}
        return reviews_of(tmp_path_factory.mktemp("edits"), before | {"source.yaml": source(charts.repo)}, after)


@pytest.mark.parametrize("name", EDITS)
def test_an_edit_has_just_these_findings(reviews, name):
    review, edit = reviews[name], EDITS[name]
    text = review["description"]
    assert graver(review) == edit.findings, text
    assert [each for each in edit.shown if each not in text] == [], text
    assert [each for each in edit.never if each in text] == [], text
    assert text.endswith(NOT_RENDERED)


def test_the_title_says_what_kind_of_change_it_is(reviews):
    titles = [reviews[name]["title"] for name in ("scaled", "added", "removed", "upgraded")]
    assert titles == ["Change scaled", "Add added", "Remove removed", "upgraded to 1.1.0"]


def in_environments(url, *names, releases="- {name: web, chart: main/web, version: 1.0.0, values: [all.yaml, ENV]}"):
    rest = "releases:\n" + releases.replace("ENV", "'{{ .Environment.Name }}.yaml'")
    environments = json.dumps({"environments": {name: {} for name in names}})
    return {"helmfile.yaml.gotmpl": f"{environments}\n---\n{helmfile(url, rest)}", "all.yaml": "{}"}


def test_equal_environments_share_a_diff_and_only_what_is_reached_is_fetched(tmp_path, charts):
    charts.publish("web", "1.0.0", **WEB).publish("db", "1.0.0", **WEB)
    releases = "- {name: web, chart: main/web, version: 1.0.0, values: [all.yaml, ENV]}\n- {name: db, chart: main/db}"
    before = in_environments(charts.repo, "a", "b", "c", "d", releases=releases)
    before |= {"a.yaml": "{}", "b.yaml": json.dumps(ON), "c.yaml": "replicas: 5", "d.yaml": "{}"}
    (review,) = reviews_of(tmp_path, before, {"all.yaml": "replicas: 2", "d.yaml": "replicas: 3"}).values()
    _, shared, own = review["description"].split("\n**`")
    assert shared.startswith("a`, `b`**") and "+  replicas: 2" in shared
    assert own.startswith("d`**") and "+  replicas: 3" in own
    assert "`c`" not in review["description"]
    assert not charts.asked("db-1.0.0.tgz")


def test_a_value_in_a_shared_file_is_idle_only_if_no_release_uses_it(tmp_path, charts):
    charts.publish("web", "1.0.0", **WEB).publish("db", "1.0.0", **NEXT)
    releases = "".join(f"- {{name: {name}, chart: main/{name}, values: [all.yaml]}}\n" for name in ("web", "db"))
    found = reviews_of(tmp_path, in_environments(charts.repo, releases=releases), {"all.yaml": "size: 2\nnone: 1"})
    for review in found.values():
        assert [each["message"].split()[0] for each in review["findings"]] == ["`none`"]
    assert len(found) == 2


def test_a_new_source_is_rendered_from_both(tmp_path, charts):
    charts.publish("web", "1.0.0", **WEB)
    with Charts() as fork:
        fork.publish("web", "1.0.0", **chart(DEFAULTS, TEMPLATES[0].replace("web:1", "fork:1")))
        before = {"web.yaml": release("web", "1.0.0"), "source.yaml": source(charts.repo)}
        text = reviews_of(tmp_path, before, {"source.yaml": source(fork.repo)})["web"]["description"]
    assert f"now comes from `{fork.repo}/web`" in text
    assert "image: fork:1" in text


def test_a_digest_decides_and_not_the_tag_beside_it(tmp_path, charts):
    charts.publish("web", "1.0.0", **WEB).publish("web", "1.1.0", **NEXT)

    def pinned(version):
        url, digest = f"{charts.oci}/web", charts.digest("web", version)
        spec = {"chartRef": {"kind": "OCIRepository", "name": "web"}, "values": {"replicas": 3}}
        holder = oci_repository(url, spec={"insecure": True}, tag="1.0.0", digest=digest)
        return {"web.yaml": holder + manifest("helm.toolkit.fluxcd.io/v2", "HelmRelease", "web", spec=spec)}

    assert graver(reviews_of(tmp_path, pinned("1.0.0"), pinned("1.1.0"))["web"]) == [("breaks", "value-lost")]


def test_a_change_that_cannot_be_rendered_is_never_clear(tmp_path, charts):
    charts.publish("web", "1.0.0", **WEB).publish("db", "1.0.0", **WEB)
    charts.fail("/stable/web-", 503)

    def files(size):
        patches = [{"kustomize": {"images": [{"name": "web", "newTag": str(size)}]}}]
        return {
            "web.yaml": source(charts.repo) + release("web", "1.0.0", values={"replicas": size}),
            "lost.yaml": release("lost", "1.0.0", source="absent", values={"replicas": size}),
            "db.yaml": release("db", "1.0.0", postRenderers=patches),
        }

    found = reviews_of(tmp_path, files(1), files(2))
    assert {name: (each["verdict"], each["complete"]) for name, each in found.items()} == dict.fromkeys(
        ("web", "lost", "db"), ("look", False)
    )


def test_another_revision_in_git_needs_a_look(tmp_path):
    def files(tag):
        url = "https://me:planted@git.invalid/charts"
        holder = manifest(
            "source.toolkit.fluxcd.io/v1", "GitRepository", "main", spec={"url": url, "ref": {"tag": tag}}
        )
        flux = [release(name, "*").replace("HelmRepository", "GitRepository") for name in ("theirs", "ours")]
        spec = {"source": {"repoURL": url, "path": "charts/argo", "targetRevision": tag, "helm": {}}}
        return {
            "apps.yaml": "".join([holder, *flux, manifest("argoproj.io/v1alpha1", "Application", "argo", spec=spec)]),
            "ours/Chart.yaml": "{apiVersion: v2, name: ours, version: 1.0.0}",
        }

    found = reviews_of(tmp_path, files("v1"), files("v2"))
    assert {name for name in found if ("look", "change-unread") in graver(found[name])} == {"theirs", "ours", "argo"}
    assert "planted" not in json.dumps(found)


def test_an_edited_secret_with_values_needs_a_look_and_is_not_quoted(tmp_path, charts):
    charts.publish("web", "1.0.0", **WEB)
    web = release("web", "1.0.0", valuesFrom=[{"kind": "Secret", "name": "private"}])

    def files(word):
        secret = manifest("v1", "Secret", "private", stringData={"values.yaml": f"password: planted-{word}"})
        return {"web.yaml": source(charts.repo) + web, "secret.yaml": secret}

    found = reviews_of(tmp_path, files("old"), files("new"))
    assert ("look", "change-unread") in graver(found["web"])
    assert "planted" not in json.dumps(found)


def test_edited_manifests_that_helmfile_makes_a_chart_of_need_a_look(tmp_path):
    releases = "releases: [{name: raw, chart: ./raw}, {name: still, chart: ./still}]"
    before = {"helmfile.yaml": releases, "raw/a.yaml": thing("Service"), "still/a.yaml": thing("Service")}
    found = reviews_of(tmp_path, before, {"raw/a.yaml": thing("ConfigMap"), "still/README.md": "Hello"})
    assert list(found) == ["raw"]
    assert ("look", "change-unread") in graver(found["raw"])


def test_a_version_that_its_lock_does_not_have_breaks(tmp_path, charts):
    charts.publish("web", "1.0.0", "1.0.1", **NEXT)
    text = helmfile(charts.repo, "releases: [{name: web, chart: main/web, version: 1.0.0}]")
    before = {"helmfile.yaml": text, "helmfile.lock": "dependencies: [{name: web, version: 1.0.0}]"}
    found = reviews_of(tmp_path, before, {"helmfile.yaml": text.replace("1.0.0", "1.0.1")})
    assert graver(found["web"]) == [("breaks", "lock-stale")]


def umbrella(url):
    dependencies = [
        {"name": "web", "alias": "front", "version": "1.0.0", "repository": url},
        {"name": "lib", "version": "1.0.0", "repository": "file://../lib"},
    ]
    return {
        "helmfile.yaml": "releases: [{name: shop, chart: ./site, values: [{colour: red}]}]",
        "site/Chart.yaml": json.dumps(
            {"apiVersion": "v2", "name": "site", "version": "1.0.0", "dependencies": dependencies}
        ),
        "site/values.yaml": "colour: blue\nloud: false\napiKey: hunter22\nfront:\n  replicas: 3\n",
        "site/templates/own.yaml": printing(
            "own", colour=".Values.colour", loud=".Values.loud", team='include "lib.team" .', login=".Values.apiKey"
        ),
        "lib/Chart.yaml": "{apiVersion: v2, name: lib, version: 1.0.0, type: library}",
        "lib/templates/_team.tpl": '{{- define "lib.team" }}a{{ end }}',
    }


# Each has a file, what is replaced in it and by what, the findings by chart, and words of the review.
OWN = {
    "a library": ("lib/templates/_team.tpl", "}}a{{", "}}b{{", {"site": []}, "+  team: b"),
    "a default": ("site/values.yaml", "loud: false", "loud: true", {"site": []}, "+  loud: 'true'"),
    "a secret default": ("site/values.yaml", "hunter22", "hunter33", {"site": []}, "(masked, changed)"),
    "a dependency's value": ("site/values.yaml", "replicas: 3", "replicas: 4", {"site": []}, "+  replicas: 4"),
    "a mistyped default": (
        "site/values.yaml",
        "replicas: 3",
        "replicas: 3\n  disc: true",
        {"site": [("look", "value-no-effect")]},
        "`front.disc` is added (`site/values.yaml:6`)",
    ),
    "a renamed key": (
        "site/templates/own.yaml",
        ".Values.colour",
        ".Values.color",
        {"site": [("breaks", "value-lost")]},
        "We set `colour`",
    ),
    "a broken template": (
        "site/templates/own.yaml",
        "toString",
        "toStrung",
        {"site": [("breaks", "render-fails")]},
        "own.yaml:5",
    ),
    "a dependency's version": (
        "site/Chart.yaml",
        '"front", "version": "1.0.0"',
        '"front", "version": "1.1.0"',
        {"web": [("breaks", "value-lost")]},
        "We set `replicas`",
    ),
    "a comment": ("site/values.yaml", "colour", "# Hello.\ncolour", {}, ""),
}


@pytest.mark.parametrize(("path", "old", "new", "findings", "words"), OWN.values(), ids=OWN)
def test_an_own_chart_is_rendered_with_its_dependencies(tmp_path, charts, path, old, new, findings, words):
    charts.publish("web", "1.0.0", **WEB).publish("web", "1.1.0", **NEXT)
    before = umbrella(charts.repo)
    found = reviews_of(tmp_path, before, {path: before[path].replace(old, new)})
    text = "".join(each["description"] for each in found.values())
    assert {name: graver(review) for name, review in found.items()} == findings, text
    assert words in text
    assert "hunter" not in text


def test_only_the_environments_in_which_a_template_makes_a_difference_are_named(tmp_path):
    before = in_environments("", "dev", "prod", releases="- {name: web, chart: ./site, values: [ENV]}")
    before |= {
        "dev.yaml": "{}",
        "prod.yaml": "big: true",
        "site/Chart.yaml": "{apiVersion: v2, name: site, version: 1.0.0}",
    }
    text = reviews_of(tmp_path, before, {"site/templates/a.yaml": when(".Values.big", thing("Service"))})["site"]
    assert "prod" in text["description"]
    assert "dev" not in text["description"].replace("/dev/null", "")


@pytest.mark.parametrize("rules", ["", "*.bak\n/top.txt\ndocs/\n# a.txt", "files/*.txt\nt?p.*", "d[a-p]cs\n a.txt "])
def test_an_own_chart_has_the_files_that_helm_packs(tmp_path, helm, rules):
    names = ["top.txt", "a.txt", "files/top.txt", "files/deep/a.txt", "files/docs", "docs/a.md", "templates/.swp"]
    files = {f"site/{name}": "a" for name in (*names, "templates/a.yaml.bak")}
    files |= {"site/Chart.yaml": "{apiVersion: v2, name: site, version: 1.0.0}", "site/.helmignore": rules}
    repo = lay_out(tmp_path / "repo", files | {"common/b.txt": "b"})
    (repo / "site/linked").symlink_to("../common")
    run(helm, "package", repo / "site", "--destination", tmp_path)
    packed = read_archive((tmp_path / "site-1.0.0.tgz").read_bytes(), "it", lambda _: False)
    ours = packing_of(Files(Folder(repo), lambda _: False, Memo(), (), {}), "site").paths
    assert {f"site/{name}" for name in ours} == packed.keys()


def test_nothing_from_outside_the_repository_is_read_and_nothing_is_run(tmp_path, bot, helm):
    planted = lay_out(tmp_path / "outside", {"secret.txt": "planted"})
    ran = tmp_path / "ran"
    hook = f"hooks: [{{events: [prepare], command: touch, args: [{ran}]}}]"
    before = {
        "helmfile.yaml.gotmpl": "releases: [{name: shop, chart: ./site}]",
        "site/Chart.yaml": "{apiVersion: v2, name: site, version: 1.0.0}",
    }
    repo = commit(tmp_path / "repo", before)
    after = {
        "helmfile.yaml.gotmpl": f'# {{{{ exec "touch" (list "{ran}") }}}}\n{hook}\n{before["helmfile.yaml.gotmpl"]}',
        "site/templates/a.yaml": printing(file='.Files.Get "link"', folder='.Files.Get "folder/secret.txt"'),
    }
    lay_out(repo, after)
    (repo / "site/link").symlink_to(planted / "secret.txt")
    (repo / "site/folder").symlink_to("../../outside")
    (repo / "site/loop").symlink_to(".")
    text = bot("review", repo, "--base", "main").stdout
    assert "+  file: ''" in text
    assert "planted" not in text
    assert not ran.exists()


def test_a_committed_copy_of_a_dependency_is_what_is_rendered(tmp_path, charts):
    def archive(version, files):
        return {f"site/charts/web-{version}.tgz": chart_archive("web", version, files["files"])}

    before = umbrella(charts.repo) | archive("1.0.0", WEB)
    edits = {"site/charts/web-1.0.0.tgz": None, **archive("1.1.0", NEXT)}
    edits["site/Chart.yaml"] = before["site/Chart.yaml"].replace(
        '"front", "version": "1.0.0"', '"front", "version": "1.1.0"'
    )
    text = reviews_of(tmp_path, before, edits)["site"]["description"]
    assert "-  replicas: 3\n+  replicas: 1" in text
    assert charts.requests == []


def test_a_change_outside_helm_releases_is_said_not_to_be_rendered(repo, bot, charts):
    commit(repo, {"web.yaml": source(charts.repo) + release("web", "1.0.0")})
    lay_out(repo, {"map.yaml": thing("ConfigMap")})
    assert bot("review", repo, "--base", "main").stdout == f"No chart changes.\n\n{NOT_RENDERED}\n"
    assert charts.requests == []


def test_what_git_does_to_a_work_tree_is_no_change_also_in_a_subfolder(repo, bot, charts, helm):
    charts.publish("web", "1.0.0", **WEB)
    files = {f"infra/{path}": text for path, text in umbrella(charts.repo).items()}
    commit(repo, files | {".gitattributes": "* text eol=crlf", "README.md": "Hello"})
    lay_out(repo, dict.fromkeys(files))
    git(repo, "checkout", "--", ".")
    assert b"\r\n" in (repo / "infra/site/values.yaml").read_bytes()
    assert bot("review", repo / "infra", "--base", "main").stdout == "No chart changes.\n"
    assert charts.requests == []
    lay_out(repo, {"infra/helmfile.yaml": files["infra/helmfile.yaml"].replace("red", "green")})
    assert "-  colour: red\n+  colour: green" in bot("review", repo / "infra", "--base", "main").stdout


def test_an_application_is_named_where_its_environment_would_not_tell_it_apart(tmp_path, charts):
    charts.publish("web", "1.0.0", **NEXT)

    def files(size):
        def application(name, helm):
            spec = {"source": {"repoURL": charts.repo, "chart": "web", "targetRevision": "1.0.0", "helm": helm}}
            return manifest("argoproj.io/v1alpha1", "Application", name, spec=spec)

        helm = {"valuesObject": {"size": size}}
        return {
            "clusters/prod/apps.yaml": application("one", helm) + application("two", helm),
            "more.yaml": application("paris", helm | {"releaseName": "web"}),
        }

    summary = reviews_of(tmp_path, files(1), files(2))["web"]["description"].splitlines()[1]
    assert summary == "**web 1.0.0** for `one`, `two`, `web` in `paris`, `prod`"


def test_a_file_that_cannot_be_read_is_no_removal_and_no_all_clear(repo, bot, charts):
    commit(repo, {"source.yaml": source(charts.repo), "web.yaml": release("web", "1.0.0")})
    lay_out(repo, {"web.yaml": release("web", "1.0.0") + "  values: [\n"})
    text = bot("review", repo, "--base", "main", "--fail-on", "look", code=3).stdout
    assert "cannot be read in full" in text and "`web.yaml:1" in text
    assert "removed" not in text


def test_past_the_limit_a_release_is_named_and_not_rendered(tmp_path, charts, bot, helm):
    charts.publish("web", "1.0.0", **NEXT)
    before = in_environments(charts.repo, "a", "b") | {"a.yaml": "size: 1", "b.yaml": "size: 2"}
    repo = lay_out(commit(tmp_path / "repo", before), {"all.yaml": json.dumps(ON)})
    lowered = f"import {limits.__name__} as it; it.CHANGED_RELEASES = 1; import updatebot.__main__"
    program = [bot.program[0], "-c", lowered]
    (review,) = bot("review", repo, "--base", "main", "--format", "json", program=program).json["reviews"]
    assert [(each["code"], each["environments"]) for each in review["findings"]] == [("budget-spent", ["b"])] * 2
    assert (review["verdict"], review["complete"]) == ("look", False)
