"""Files as people save them give the same result as clean ones, and keep their bytes."""

import json
import resource

import pytest
import yaml

from tests.lab.manifests import flux, helmfile, oci_repository, release, source
from tests.lab.tools import commit, git, lay_out
from updatebot.config.load import load_policy


def documents(text):
    return list(yaml.safe_load_all(text))


ANY_FILE = {
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "mixed line ends": lambda text: text.replace(":\n", ":\r\n"),
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "utf-16 big-endian": lambda text: ("\ufeff" + text).encode("utf-16-be"),
    "no final newline": str.rstrip,
    "trailing spaces": lambda text: text.replace("\n", "  \n"),
    "tabs": lambda text: "\t# A comment\n\t\n" + text.replace(": ", ":\t").replace("\n", "\t\n"),
    "directive": lambda text: "%YAML 1.2\n---\n" + text.removeprefix("---\n") + "...\n",
    "scripts": lambda text: "# 設定 — наст\u0301ройки 🚀 إعدادات\n" + text,
    "latin-1": lambda text: b"# G\xe9r\xe9\n" + text.encode(),
    "flow": lambda text: yaml.safe_dump_all(documents(text), default_flow_style=True),
    "json": lambda text: "\n---\n".join(json.dumps(each, indent="\t") for each in documents(text)),
    "indented by four": lambda text: yaml.safe_dump_all(documents(text), indent=4),
}
MANIFESTS = {
    "list": lambda text: json.dumps({"apiVersion": "v1", "kind": "List", "items": documents(text), "note": "🚀"}),
    "duplicate keys": lambda text: text + "  interval: 1m\n  interval: 2m\n  suspend: false\n  suspend: false\n",
    "custom tags": lambda text: (
        text.replace("version: ", "version: !!str ") + "  values: {a: !vault b, c: !Ref [d], e: =}\n"
    ),
    "anchor twice": lambda text: text.replace("name: ", "name: &n "),
    "block scalar": lambda text: text.replace("version: ", "version: >-\n        "),
}


def saved(change, text):
    data = change(text)
    return data if isinstance(data, bytes) else data.encode()


def test_only_the_version_changes_however_a_file_is_saved(repo, bot, charts):
    charts.publish("web", "1.0.0", "1.10.0")

    def files_at(version):
        manifests = source(charts.repo) + release("web", version)
        state = helmfile(charts.repo, f"releases:\n  - name: web\n    chart: main/web\n    version: {version}\n")
        files = {}
        for name, change in (ANY_FILE | MANIFESTS).items():
            files[f"flux {name}/приложение ✓.YML"] = saved(change, manifests)
        for name, change in ANY_FILE.items():
            files[f"helmfile {name}/helmfile.yaml"] = saved(change, state)
            files[f"gotmpl {name}/helmfile.yaml.gotmpl"] = saved(change, state + "# {{ 1 }}\n")
        return files

    lay_out(repo, files_at("1.0.0"))
    bot("update", repo, "--strict")
    assert [name for name, content in files_at("1.10.0").items() if (repo / name).read_bytes() != content] == []


@pytest.mark.parametrize("name", ANY_FILE)
def test_configuration_is_read_however_it_is_saved(name):
    policy = load_policy(
        "p",
        saved(ANY_FILE[name], "kubernetes_version: '1.30'\nrules:\n  - match:\n      chart: web\n    draft: true\n"),
    )
    assert policy.kubernetes_version == "1.30"
    assert policy.rules[0].match.chart == ("web",)
    assert policy.rules[0].draft is True


def test_odd_paths_and_encodings_survive_a_commit(on_disk, bot, charts):
    charts.publish("web", "1.0.0", "1.1.0")
    name = 'a "b"/-файл\\ *.yaml'
    on_disk.push({name: (source(charts.repo) + release("web", "1.0.0")).encode("utf-16")})
    assert bot.run() == ["opened"]
    assert bot.run() == ["unchanged"]
    on_disk.switch(on_disk.pull().branch)
    assert "1.1.0" in (on_disk.clone / name).read_text("utf-16")


def test_quotes_are_added_only_where_a_number_would_be_misread(repo, bot, charts):
    charts.publish("web", "1.9.0", "1.10.0")
    releases = (
        "values: [{v: 1.9}]\n---\nreleases:\n  - {name: a, chart: main/web, version: 1.9}\n"
        "  - {name: b, chart: main/web, version: '{{ .Values.v }}'}\n"
    )
    bot("update", lay_out(repo, {"helmfile.yaml": helmfile(charts.repo, releases)}))
    assert (repo / "helmfile.yaml").read_text() == helmfile(
        charts.repo, releases.replace("v: 1.9", 'v: "1.10"').replace("1.9", "1.10")
    )


def test_an_edit_that_would_move_something_else_is_refused(repo, bot, charts):
    charts.publish("web", "1.0.0", "1.1.0").publish("db", "1.0.0", "1.1.0")
    releases = """
        {{ $v := "1.0.0" }}
        releases:
          - {name: web, chart: main/web, version: "{{ $v }}"}
          - {name: old, chart: "main/{{ if eq $v "1.0.0" }}db{{ else }}web{{ end }}", version: 1.1.0}
    """
    files = {"helmfile.yaml.gotmpl": helmfile(charts.repo, releases), **flux(charts.repo, db="1.0.0")}
    assert "the edit was refused" in bot("update", lay_out(repo, files), code=1).stderr
    assert (repo / "helmfile.yaml.gotmpl").read_text() == files["helmfile.yaml.gotmpl"]
    assert (repo / "db.yaml").read_text() == release("db", "1.1.0")


def test_a_digest_moves_with_its_tag_or_neither_does(repo, bot, charts):
    charts.publish("web", "1.0.0", "1.1.0")
    before = oci_repository(f"{charts.oci}/web", tag="1.0.0", digest=charts.digest("web", "1.0.0"))
    lay_out(repo, {"web.yaml": before})
    charts.fail("/v2/charts/web/manifests", 404)
    bot("update", repo, code=1)
    assert (repo / "web.yaml").read_text() == before
    charts.faults.clear()
    bot("update", repo)
    assert (repo / "web.yaml").read_text() == oci_repository(
        f"{charts.oci}/web", tag="1.1.0", digest=charts.digest("web", "1.1.0")
    )
    assert [request.method for request in charts.asked("/manifests/")].count("GET") == 1  # Is it a chart?


def test_a_tag_beside_a_helmfile_version_moves_with_it(repo, bot, charts):
    charts.publish("web", "1.0.0", "1.1.0")
    text = f"releases:\n  - name: web\n    chart: oci://{charts.host}/charts/web:TAG\n    version: TAG\n"
    lay_out(repo, {"helmfile.yaml": text.replace("TAG", "1.0.0")})
    bot("update", repo)
    assert (repo / "helmfile.yaml").read_text() == text.replace("TAG", "1.1.0")


def test_a_dry_run_prints_a_patch_that_does_the_same(repo, bot, charts):
    charts.publish("web", "1.0.0", "1.0.1", "1.1.0").publish("db", "1.0.0", "1.0.1")
    commit(repo, flux(charts.repo, db="1.0.0") | {"web.yaml": release("web", "1.0.0").rstrip().encode("utf-8-sig")})
    patch = bot("update", repo, "--dry-run", "--chart", "w*", "--level", "patch").stdout
    assert git(repo, "status", "--porcelain") == ""
    git(repo, "apply", stdin=patch)
    assert "1.0.1" in (repo / "web.yaml").read_text()
    assert git(repo, "diff", "--name-only") == "web.yaml"


def test_a_full_disk_or_a_kill_leaves_every_file_whole(repo, bot, charts):
    charts.publish("a", "1.0.0", "1.1.0").publish("b", "1.0.0", "1.1.0")
    files = flux(charts.repo, a="1.0.0", b="1.0.0")
    files["b.yaml"] += "# " + "x" * 5000 + "\n"
    commit(repo, files)
    (repo / "a.yaml").chmod(0o750)
    full = bot("update", repo, code=1, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (4000, 4000)))
    assert "cannot write" in full.stderr
    assert {path.name: path.read_text() for path in repo.glob("*.yaml")} == files
    step = 1
    while bot.killed_at(step, "update", repo):
        for name, text in files.items():
            assert (repo / name).read_text().replace("1.1.0", "1.0.0") == text
        step += 1
    assert {pin["status"] for pin in bot.check(repo).values()} == {"current"}
    assert step > 3
    assert (repo / "a.yaml").stat().st_mode & 0o777 == 0o750
