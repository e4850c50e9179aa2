"""Which releases differ between two trees, and what of them cannot be read."""

import json

import pytest

from tests.lab.manifests import config_map, flux_kustomization, helmfile, manifest, oci_repository, release, source
from tests.lab.plans import rules
from tests.lab.tools import lay_out
from updatebot.scan.differences import differences
from updatebot.scan.scanner import inventory
from updatebot.text.files import Memo
from updatebot.text.tree import Folder

URL = "https://a.invalid"


@pytest.fixture
def compared(tmp_path):
    """A tree, and the files in which a second one differs from it."""

    def compare(before, edits, **policy):
        in_force = rules(**policy)
        after = {path: text for path, text in (before | edits).items() if text is not None}
        trees = (Folder(lay_out(tmp_path / name, files)) for name, files in (("old", before), ("new", after)))
        return differences(*(inventory(tree, in_force.is_ignored, Memo(), {}) for tree in trees), in_force)

    return compare


def in_words(found):
    """Such as `+web@prod` for one that is added, `-web@prod` for one removed, and `web@prod` for one changed."""

    def word(pair):
        sign = "+" if not pair.before else "-" if not pair.after else ""
        return f"{sign}{pair.latest.use.name}@{pair.latest.use.environment}".removesuffix("@")

    return sorted(map(word, found.pairs))


def listing(*resources, **more):
    return json.dumps({"resources": resources, **more})


def patch(**spec):
    body = {"apiVersion": "helm.toolkit.fluxcd.io/v2", "kind": "HelmRelease", "metadata": {"name": "web"}, "spec": spec}
    return [{"target": {"kind": "HelmRelease", "name": "web"}, "patch": json.dumps(body)}]


def cluster(name, **substitute):
    return {
        f"clusters/{name}/apps.yaml": flux_kustomization("apps", f"./apps/{name}", postBuild={"substitute": substitute})
    }


WEB = release("web", "1.0.0", values={"size": "${SIZE}", "on": True})
FLUX = {
    "apps/base/source.yaml": source(URL),
    "apps/base/web.yaml": WEB,
    "apps/base/kustomization.yaml": listing("source.yaml", "web.yaml"),
    "apps/extra/db.yaml": release("db", "1.0.0"),
    "apps/extra/kustomization.yaml": listing("db.yaml"),
    "apps/dev/kustomization.yaml": listing("../base", "../extra"),
    "apps/prod/kustomization.yaml": listing("../base"),
    **cluster("dev", SIZE="1"),
    **cluster("prod", SIZE="2"),
}
BOTH = ["web@dev", "web@prod"]
FLUX_CASES = {
    "a comment": ({"apps/base/web.yaml": "# Hello.\n" + WEB}, []),
    "a plain manifest": ({"apps/base/map.yaml": config_map("other", a="b")}, []),
    "a field that helm never sees": ({"apps/base/web.yaml": WEB + "  interval: 5m\n"}, []),
    "a moved file": (
        {
            "apps/base/web.yaml": None,
            "apps/base/shop.yaml": WEB,
            "apps/base/kustomization.yaml": listing("source.yaml", "shop.yaml"),
        },
        [],
    ),
    "a version": ({"apps/base/web.yaml": WEB.replace("1.0.0", "1.1.0")}, BOTH),
    "true for 1": ({"apps/base/web.yaml": WEB.replace("true", "1")}, BOTH),
    "a source": ({"apps/base/source.yaml": source("https://b.invalid")}, ["db@dev", *BOTH]),
    "another chart": ({"apps/base/web.yaml": WEB.replace("chart: web", "chart: shop")}, BOTH),
    "a variable": (cluster("prod", SIZE="8"), ["web@prod"]),
    "an overlay": ({"apps/prod/kustomization.yaml": listing("../base", patches=patch(values={"a": 1}))}, ["web@prod"]),
    "a post-renderer": (
        {"apps/prod/kustomization.yaml": listing("../base", patches=patch(postRenderers=[{"kustomize": {}}]))},
        ["web@prod"],
    ),
    "added to a cluster": ({"apps/prod/kustomization.yaml": listing("../base", "../extra")}, ["+db@prod"]),
    "taken off its last cluster": ({"apps/dev/kustomization.yaml": listing("../base")}, ["-db@dev"]),
    "taken off a list": ({"apps/base/kustomization.yaml": listing("source.yaml")}, ["-web@dev", "-web@prod"]),
    "moved to another cluster": (
        {
            "apps/dev/kustomization.yaml": listing("../base"),
            "apps/prod/kustomization.yaml": listing("../base", "../extra"),
        },
        ["+db@prod", "-db@dev"],
    ),
    "renamed": ({"apps/extra/db.yaml": release("db", "1.0.0", "store")}, ["+store@dev", "-db@dev"]),
    "a new cluster": ({**cluster("qa", SIZE="1"), "apps/qa/kustomization.yaml": listing("../base")}, ["+web@qa"]),
}


@pytest.mark.parametrize(("edits", "expected"), FLUX_CASES.values(), ids=FLUX_CASES)
def test_a_change_to_flux_reaches_just_these_releases(compared, edits, expected):
    assert in_words(compared(FLUX, edits)) == expected


def secret(text, kind="Secret", key="values.yaml", name="private"):
    data = {key: text}
    fields = {"Secret": {"stringData": data}, "SealedSecret": {"spec": {"encryptedData": data}}}
    return manifest("v1", kind, name, **fields.get(kind, {"data": data, "sops": {"version": "3"}}))


def reading(kind, files):
    web = release("web", "1.0.0") + f"  valuesFrom: [{{kind: {kind}, name: private}}]\n"
    return FLUX | {"apps/base/web.yaml": web} | files


OWN_SECRETS = reading("Secret", {"apps/dev/private.yaml": secret("a"), "apps/prod/private.yaml": secret("a")})
GENERATOR = {"name": "private", "files": ["values.yaml=private.enc"]}
GENERATED = {"apps/prod/kustomization.yaml": listing("../base", secretGenerator=[GENERATOR])}
ENCRYPTED_MAP = {"apps/prod/kustomization.yaml": listing("../base", "private.yaml")}
SECRET_CASES = {
    "that of one environment": (OWN_SECRETS, {"apps/prod/private.yaml": secret("b")}, ["web@prod"]),
    "its comment": (OWN_SECRETS, {"apps/prod/private.yaml": "# Hello.\n" + secret("a")}, []),
    "another key": (OWN_SECRETS, {"apps/prod/more.yaml": secret("b", key="other")}, []),
    "another Secret": (OWN_SECRETS, {"apps/prod/more.yaml": secret("b", name="private-too")}, []),
    "far from the release": (
        reading("Secret", {"secrets/private.yaml": secret("a", "SealedSecret")}),
        {"secrets/private.yaml": secret("b", "SealedSecret")},
        BOTH,
    ),
    "a generator's file": (
        reading("Secret", {**GENERATED, "apps/prod/private.enc": "a", "apps/dev/private.yaml": secret("a")}),
        {"apps/prod/private.enc": "b"},
        ["web@prod"],
    ),
    "an encrypted ConfigMap": (
        reading("ConfigMap", {**ENCRYPTED_MAP, "apps/prod/private.yaml": secret("ENC[a]", "ConfigMap")}),
        {"apps/prod/private.yaml": secret("ENC[b]", "ConfigMap")},
        BOTH,
    ),
}


@pytest.mark.parametrize(("before", "edits", "expected"), SECRET_CASES.values(), ids=SECRET_CASES)
def test_an_edit_of_a_secret_with_values_reaches_its_readers(compared, before, edits, expected):
    assert in_words(compared(before, edits)) == expected


FLAT = {"source.yaml": source(URL), "web.yaml": WEB, "kustomization.yaml": listing("source.yaml", "web.yaml")}


@pytest.mark.parametrize(
    ("before", "edits", "expected"),
    [
        (FLAT, {"kustomization.yaml": listing("source.yaml")}, ["-web"]),
        (FLAT | {"kustomization.yaml": listing("source.yaml")}, FLAT, ["+web"]),
        (FLAT, {"kustomization.yaml": None}, []),
    ],
    ids=["unlisted", "listed", "the folder is applied whole"],
)
def test_a_line_in_a_kustomization_counts_where_no_environment_has_a_name(compared, before, edits, expected):
    assert in_words(compared(before, edits)) == expected


def test_a_new_digest_is_a_change(compared):
    def pinned(letter):
        holder = oci_repository("oci://a.invalid/web", tag="1.0.0", digest="sha256:" + letter * 64)
        spec = {"chartRef": {"kind": "OCIRepository", "name": "web"}}
        return {"web.yaml": holder + manifest("helm.toolkit.fluxcd.io/v2", "HelmRelease", "web", spec=spec)}

    assert in_words(compared(pinned("a"), pinned("b"))) == ["web"]


RELEASES = """
    releases:
      - name: web
        chart: main/web
        version: 1.0.0
        condition: web.enabled
        values: [web.yaml.gotmpl]
      - name: db
        chart: main/db
        installed: {{ .Values.db }}
        secrets: [db.secret]
        set: [{name: script, file: init.sql}]
"""
HELMFILE = {
    "helmfile.yaml.gotmpl": "environments:\n  dev: {values: [all.yaml, dev.yaml]}\n  prod: {values: [all.yaml]}\n---\n"
    + helmfile(URL, RELEASES),
    "all.yaml": "{cpu: 2, unused: 1, db: true, web: {enabled: true}}",
    "dev.yaml": "cpu: 1",
    "web.yaml.gotmpl": "cpu: {{ .Values.cpu }}\nkey: ref+vault://a",
    "db.secret": "password: ENC[a]",
    "init.sql": "a",
}
HELMFILE_CASES = {
    "a value that one environment overrides": ({"all.yaml": HELMFILE["all.yaml"].replace("2", "8")}, ["web@prod"]),
    "a value that no release reads": ({"all.yaml": HELMFILE["all.yaml"].replace("1", "8")}, []),
    "a condition": ({"dev.yaml": "{cpu: 1, web: {enabled: false}}"}, ["-web@dev"]),
    "installed, with no version": ({"dev.yaml": "{cpu: 1, db: false}"}, ["-db@dev"]),
    "an encrypted file": ({"db.secret": "password: ENC[b]"}, ["db@dev", "db@prod"]),
    "a file that is set as a value": ({"init.sql": "b"}, ["db@dev", "db@prod"]),
    "the address of a secret": ({"web.yaml.gotmpl": HELMFILE["web.yaml.gotmpl"] + "b"}, BOTH),
}


@pytest.mark.parametrize(("edits", "expected"), HELMFILE_CASES.values(), ids=HELMFILE_CASES)
def test_a_change_to_a_helmfile_reaches_just_these_releases(compared, edits, expected):
    assert in_words(compared(HELMFILE, edits)) == expected


OWN = {
    "helmfile.yaml": "releases: [{name: shop, chart: ./site}]",
    "site/Chart.yaml": "name: site\ndependencies: [{name: lib, version: 1.0.0, repository: 'file://../lib'}]",
    "site/.helmignore": "docs/\n",
    "site/templates/a.yaml": "a",
    "lib/Chart.yaml": "{name: lib, type: library}",
    "lib/templates/_a.tpl": "a",
    "reader/Chart.yaml": "name: reader",
    "reader/templates/a.yaml": "{{ .Files.Get .Values.name }}",
    "spare/Chart.yaml": "name: spare",
    "spare/templates/a.yaml": "a",
}
OWN_CASES = {
    "a template": ({"site/templates/a.yaml": "b"}, ["shop"]),
    "its defaults": ({"site/values.yaml": "a: 1"}, ["shop"]),
    "its library": ({"lib/templates/_a.tpl": "b"}, ["shop"]),
    "what .helmignore has": ({"site/docs/a.md": "b"}, []),
    "a chart that nothing deploys": ({"spare/templates/a.yaml": "b"}, ["spare"]),
    "values that nothing uses": ({"site/values-qa.yaml": "a: 1"}, ["+site@qa"]),
    "a README": ({"site/README.md": "Hello"}, []),
    "a file that a template may read": ({"reader/notes.txt": "Hello"}, ["reader"]),
    "its first release": ({"helmfile.yaml": OWN["helmfile.yaml"][:-1] + ", {name: b, chart: ./spare}]"}, ["+b"]),
    "its last release": ({"helmfile.yaml": "releases: []"}, ["-shop"]),
}


@pytest.mark.parametrize(("edits", "expected"), OWN_CASES.values(), ids=OWN_CASES)
def test_a_change_to_an_own_chart_reaches_just_these_releases(compared, edits, expected):
    assert in_words(compared(OWN, edits)) == expected


BROKEN = {
    "a release": (FLUX, "apps/base/web.yaml", WEB + "  a: [\n"),
    "its source": (FLUX, "apps/base/source.yaml", source(URL) + "}"),
    "a kustomization": (FLUX, "apps/dev/kustomization.yaml", "resources: ["),
    "a cluster": (FLUX, "clusters/dev/apps.yaml", cluster("dev")["clusters/dev/apps.yaml"] + "}"),
    "a helmfile": (HELMFILE, "helmfile.yaml.gotmpl", HELMFILE["helmfile.yaml.gotmpl"] + "{{ if }"),
    "an environment's values": (HELMFILE, "dev.yaml", "cpu: ["),
    "a release's values": (HELMFILE, "web.yaml.gotmpl", "cpu: ["),
}


@pytest.mark.parametrize(("before", "path", "text"), BROKEN.values(), ids=BROKEN)
def test_a_file_that_breaks_is_named_and_no_release_seems_to_change_by_it(compared, before, path, text):
    found = compared(before, {path: text})
    assert {problem.file for problem in found.unreadable} == {path}
    assert in_words(found) == []


def test_the_releases_beside_a_broken_file_are_compared(compared):
    found = compared(FLUX, {"apps/extra/db.yaml": release("db", "1.0.0") + "}", **cluster("prod", SIZE="8")})
    assert in_words(found) == ["web@prod"]


@pytest.mark.parametrize(("edit", "named"), [("", 0), ("# Hello.\n", 1)])
def test_a_file_that_was_broken_before_is_named_only_if_it_is_edited(compared, edit, named):
    broken = release("db", "1.0.0") + "}"
    assert len(compared(FLUX | {"db.yaml": broken}, {"db.yaml": edit + broken}).unreadable) == named


def test_what_is_deployed_under_ignore_paths_plays_no_part(compared):
    edits = {"apps/base/web.yaml": WEB.replace("1.0.0", "1.1.0"), "clusters/dev/more.yaml": WEB + "}"}
    found = compared(FLUX, edits, ignore_paths=["clusters/dev"])
    assert (in_words(found), found.unreadable) == (["web@prod"], [])


UMBRELLA = "dependencies: [{name: web, version: %s, repository: 'https://a.invalid'}]"
NOBODY = "releases: []"
SHOP = "releases: [{name: shop, chart: ./site}]"
STORE = "releases: [{name: store, chart: ./site}]"


@pytest.mark.parametrize(("old", "new"), [(SHOP, SHOP), (NOBODY, SHOP), (SHOP, STORE), (SHOP, NOBODY)])
@pytest.mark.parametrize(("version", "expected"), [("1.0.0", []), ("1.1.0", [("1.0.0", "1.1.0")])])
def test_a_dependency_is_matched_whatever_happens_to_the_release_of_its_umbrella(compared, old, new, version, expected):
    before = {"site/Chart.yaml": UMBRELLA % "1.0.0", "helmfile.yaml": old}
    pairs = compared(before, {"site/Chart.yaml": UMBRELLA % version, "helmfile.yaml": new}).pairs
    assert [(was.pin.version, now.pin.version) for was, now in pairs if now and now.use.parent] == expected
