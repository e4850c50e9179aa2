"""What a use knows beyond its version: its key, chain and values; and how the scan takes bad input."""

from unittest.mock import ANY

import pytest

from tests.lab.manifests import config_map, flux, flux_kustomization, helmfile, manifest, release, source
from tests.lab.tools import commit, lay_out
from updatebot.model.places import FileLine
from updatebot.model.values import Gap, Values
from updatebot.support import limits

URL = "https://charts.invalid"


def test_a_key_survives_new_lines_releases_and_documents(scanned):
    web = "  - chart: main/web\n    version: 1.0.0\n    name: web\n"
    before = scanned({"helmfile.yaml": helmfile(URL, "releases:\n" + web), **flux(URL, db="1.0.0")})
    more = "releases:\n  - {name: a, chart: ./a}\n" + web.replace("1.0.0", "'2.0.0'")
    after = scanned({"helmfile.yaml": helmfile(URL, more), "db.yaml": config_map("x") + release("db", "1.1.0")})
    keys = ["db.yaml#HelmRelease/db#spec.chart.spec.version", "helmfile.yaml##releases.web.version"]
    assert [pin.key for pin in before.pins] == keys
    assert [pin.key for pin in after.pins if not pin.skip] == keys


def test_explain_shows_each_step_to_the_text(repo, bot):
    cluster = flux_kustomization("apps", "./apps", postBuild={"substitute": {"WEB": "1.0.0"}})
    lay_out(
        repo,
        {
            "apps/web.yaml": release("web", "${WEB}"),
            "apps/source.yaml": source(URL),
            "clusters/prod/apps.yaml": cluster,
        },
    )
    assert bot("scan", repo, "--explain").stdout.strip().splitlines() == [
        "clusters/prod/apps.yaml:14  1.0.0",
        f"  {URL}/web in prod",
        "    apps/web.yaml:3  HelmRelease web",
        "    clusters/prod/apps.yaml:3  deployed by Kustomization apps",
        "    apps/source.yaml:3  HelmRepository main",
        "    apps/web.yaml:11  ${WEB}",
        "    clusters/prod/apps.yaml:14  the version",
    ]


def test_flux_values_stack_up_and_name_their_gaps(scanned):
    sources = [{"kind": "ConfigMap", "name": "base"}, {"kind": "Secret", "name": "keys"}]
    sources.append({"kind": "ConfigMap", "name": "base", "valuesKey": "tag", "targetPath": "image.tag"})
    web = release("web", "1.0.0", valuesFrom=sources, values={"b": "${SIZE}", "c": "${UNSET}", "image": {"tag": "a"}})
    (pin,), _ = scanned(
        {
            "apps/all.yaml": source(URL) + web,
            "apps/map.yaml": config_map("base", **{"values.yaml": "a: yes\nb: 1", "tag": "z"}),
            "clusters/prod/apps.yaml": flux_kustomization("apps", "./apps", postBuild={"substitute": {"SIZE": "3"}}),
        }
    )
    values = pin.uses[0].installation.values.read()
    assert values.data["a"] is True
    assert values.data["b"] == 3
    assert values.data["image"] == {"tag": "z"}
    assert [(gap.what, gap.where.file) for gap in values.gaps] == [("values from the Secret keys", "apps/all.yaml")]
    assert [(doubt.path, doubt.where.file) for doubt in values.doubts] == [(("c",), "apps/all.yaml")]


def test_argo_cd_values_stack_up(scanned):
    helm = {
        "valueFiles": ["$repo/web.yaml", "in-chart.yaml"],
        "values": "b: 2",
        "parameters": [{"name": "c[1].d", "value": "true"}],
    }
    spec = {"sources": [{"repoURL": URL, "chart": "web", "targetRevision": "1.0.0", "helm": helm}]}
    (pin,), _ = scanned(
        {"app.yaml": manifest("argoproj.io/v1alpha1", "Application", "web", spec=spec), "web.yaml": "{a: 1, b: 1}"}
    )
    assert pin.uses[0].installation.values.read() == Values(
        {"a": 1, "b": 2, "c": [None, {"d": True}]},
        (Gap("in-chart.yaml, which is not in the repository", FileLine("app.yaml", 15), stamp=ANY),),
    )


def test_a_broken_source_is_not_replaced_by_another_clusters(scanned):
    files = {"clusters/a/source.yaml": source(URL) + "}", "clusters/a/web.yaml": release("web", "1.0.0")}
    (pin,), (problem,) = scanned(files | {"clusters/b/source.yaml": source("https://other.invalid")})
    assert pin.skip.uncertain
    assert problem.file in str(pin.skip)


@pytest.mark.lab
def test_files_outside_the_repository_and_ignored_ones_are_not_read(repo, scanned):
    lay_out(repo.parent, {"outside.yaml": source(URL) + release("web", "1.0.0"), "values.yaml": "v: 1.0.0"})
    (repo / "link.yaml").symlink_to("../outside.yaml")
    (repo / "up").symlink_to(repo.parent)
    (repo / "loop").symlink_to("loop")
    releases = (
        "values: [../values.yaml, up/values.yaml, loop/x]\n---\n"
        "releases: [{name: db, chart: main/db, version: '{{ .Values.v }}'}]"
    )
    commit(repo, {".gitignore": "build/", "kustomization.yaml": "resources: [../outside.yaml, link.yaml, up, .]"})
    (pin,), problems = scanned({"helmfile.yaml": helmfile(URL, releases), "build/web.yaml": release("web", "1.0.0")})
    assert pin.span.file == "helmfile.yaml"
    assert "unset value .Values.v" in str(pin.skip)
    assert problems == ()


def test_the_byte_order_mark_decides_the_encoding_whatever_follows(scanned):
    text = source("https://a.invalid") + release("web", "1.0.0")
    pins, (problem,) = scanned({"good.yaml": text.encode("utf-16"), "odd.yaml": b"\xfe\xff# updatebot: ignore"})
    assert [pin.version for pin in pins] == ["1.0.0"]
    assert problem.file == "odd.yaml"
    assert "utf-16" in problem.message


def test_a_link_inside_the_repository_leads_to_one_pin(repo, scanned):
    lay_out(
        repo,
        {
            "base/all.yaml": source(URL) + release("web", "1.0.0"),
            "clusters/prod/apps.yaml": flux_kustomization("apps", "./prod"),
        },
    )
    (repo / "prod").symlink_to("base")
    (pin,) = scanned({}).pins
    assert pin.span.file == "base/all.yaml"
    assert pin.environments == ("prod",)


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 40))
CHAIN = {f"k{n:02}/kustomization.yaml": f"resources: [../k{n + 1:02}]" for n in range(limits.INCLUDE_DEPTH + 2)}
DIAMONDS = {
    f"d{n:02}{side}/kustomization.yaml": f"resources: [../d{n + 1:02}a, ../d{n + 1:02}b]"
    for n in range(25)
    for side in "ab"
}
MATRIX = {"matrix": {"generators": [{"list": {"elements": [{key: str(n)} for n in range(600)]}} for key in "ab"]}}


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"bad.yaml": release("x", "1") + "# " + "x" * limits.FILE_BYTES}, "larger than 16 MiB"),
        ({"bad.yaml": release("x", "1") + "deep: " + "[" * 50_000}, "nested more than 100"),
        ({"bad.yaml": release("x", "1") + BOMB}, "aliases expanded"),
        ({"bad.yaml": release("x", "1") + "<<<<<<< HEAD\na: 1\n=======\n"}, "merge conflict"),
        ({"bad.yaml": release("x", "1").replace("  chart:\n", "\tchart:\n")}, "indent with spaces"),
        ({"bad.yaml": release("x", "1").encode("utf-16")[:-1]}, "not valid utf-16"),
        ({"bad.yaml": "a: 1 # updatebot: chart=web\n"}, "a marker reads"),
        (CHAIN, "32 levels deep"),
        ({f"helmfile{n:02}.yaml": f"bases: [helmfile{n + 1:02}.yaml]" for n in range(40)}, "32 levels deep"),
        (DIAMONDS | {"d25a/x.yaml": config_map("x") + source(URL, "x")}, "50,000 objects"),
        (
            {"bad.yaml": manifest("argoproj.io/v1alpha1", "ApplicationSet", "x", spec={"generators": [MATRIX]})},
            "50,000 elements",
        ),
    ],
    ids=range(11),
)
def test_past_a_limit_the_rest_is_still_checked_within_one_gib(repo, bot, charts, files, cause):
    charts.publish("web", "1.0.0", "1.1.0")
    lay_out(repo, flux(charts.repo, web="1.0.0") | {f"other/{name}": content for name, content in files.items()})
    report = bot("check", repo, "--format", "json", "--strict", code=1, preexec_fn=bot.one_gib).json
    assert [pin["target"] for pin in report["pins"] if pin["chart"] == "web"] == ["1.1.0"]
    assert cause in report["problems"][0]["message"]
