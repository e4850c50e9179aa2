"""Each finding, with real helm, as it appears in a pull request on real Gitea."""

import json
from typing import NamedTuple

import pytest

from tests.lab.charts import chart_archive, tgz
from tests.lab.manifests import config_map, flux, flux_kustomization, helmfile, release, source
from tests.lab.server import Server
from tests.lab.tools import commit, git, lay_out

VALUES = "replicaCount: 1\nimage: {tag: '1'}\npodLabels: {}\nport: 80\n"
DEPLOYMENT = """
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  labels: {helm.sh/chart: "web-{{ .Chart.Version }}"}
  annotations: {rollme: "{{ randAlphaNum 8 }}"}
spec:
  replicas: {{ .Values.replicaCount }}
  selector: {matchLabels: {app: web}}
  template:
    metadata:
      labels: {{ toJson .Values.podLabels }}
      annotations: {checksum/config: "{{ .Chart.Version | sha256sum }}"}
    spec:
      containers: [{name: web, image: "web:{{ .Values.image.tag }}"}]
"""
OURS = {"replicaCount": 2, "podLabels": {"team": "shop"}}


def crd(*versions):
    spec = {"versions": [{"name": name, "served": True} for name in versions]}
    return json.dumps({"kind": "CustomResourceDefinition", "metadata": {"name": "shops.example"}, "spec": spec})


def thing(kind, rest=""):
    return f"apiVersion: v1\nkind: {kind}\nmetadata: {{name: extra}}\n{rest}"


def schema(**properties):
    return {"values.schema.json": json.dumps({"properties": properties})}


def deployment(old, new):
    return {"templates/deployment.yaml": DEPLOYMENT.replace(old, new)}


SUBCHART = {"charts/cache-1.0.0.tgz": chart_archive("cache", "1.0.0", {"values.yaml": "size: 1"})}


class Case(NamedTuple):
    """`old` and `new` are what each version has besides the above: files, and fields of Chart.yaml."""

    old: dict
    new: dict
    verdict: str
    words: list


CASES = {
    "harmless": Case(
        {},
        {"values.yaml": VALUES.replace("'1'", "'2'").replace("80", "81"), "appVersion": "2"},
        "clear",
        ["(appVersion `2`)", "image `web` goes from `1` to `2`", "default of `port` changes from `80` to `81`"],
    ),
    "labels-only": Case({}, {}, "clear", ["manifests do not change"]),
    "renamed": Case(
        {},
        {"values.yaml": VALUES.replace("replicaCount", "replicas"), **deployment("replicaCount", "replicas")},
        "breaks",
        [
            "We set `replicaCount`, which the old chart used and the new one ignores",
            "+    replicas: 2",
            "-  replicas: 2",
        ],
    ),
    "schema": Case({}, schema(replicaCount={"type": "string"}), "breaks", ["schema refuses `replicaCount`"]),
    "too-new": Case({}, {"kubeVersion": ">=1.31.0-0"}, "breaks", ["needs Kubernetes `>=1.31.0-0`", "we run `1.30`"]),
    "new-enough": Case({}, {"kubeVersion": ">=1.29.0-0"}, "clear", ["now needs Kubernetes"]),
    "deprecated": Case({}, {"deprecated": True}, "look", ["is deprecated"]),
    "security": Case(
        {},
        {"annotations": {"artifacthub.io/changes": "- {kind: security, description: Mend a leak}"}},
        "look",
        ["security update", "**Security:** Mend a leak"],
    ),
    "crd-added": Case({}, {"crds/a.yaml": crd("v1")}, "look", ["`shops.example` is added", "Helm will not upgrade"]),
    "crd-removed": Case({"crds/a.yaml": crd("v1")}, {}, "breaks", ["CRD `shops.example` is removed"]),
    "crd-version": Case(
        {"templates/a.yaml": crd("v1beta1", "v1")},
        {"templates/a.yaml": crd("v1")},
        "breaks",
        ["no longer serves `v1beta1`"],
    ),
    "subchart": Case({}, SUBCHART, "clear", ["subchart `cache` `1.0.0` is new"]),
    "fails": Case({}, {"templates/a.yaml": '{{ required "set a host" .Values.host }}'}, "breaks", ["set a host"]),
    "object-removed": Case({"templates/a.yaml": thing("Service")}, {}, "look", ["`Service/extra` is removed"]),
    "immutable": Case({}, deployment("{app: web}", "{name: web}"), "breaks", ["`spec.selector`, which is immutable"]),
    "secret": Case(
        {"templates/a.yaml": thing("Secret", "stringData: {key: planted-old}")},
        {"templates/a.yaml": thing("Secret", "stringData: {key: planted-new}")},
        "clear",
        ["+  key: (masked, changed)"],
    ),
    "environment": Case(
        {},
        {"templates/a.yaml": thing("ConfigMap", 'data: {a: "{{ env "FORGE_TOKEN" }}"}')},
        "breaks",
        ["fails to render"],
    ),
    "upgrade-notes": Case({}, {"README.md": "# Upgrading\n## To 1.1.0\nDrain first."}, "look", ["Drain first."]),
    "in-a-registry": Case({}, {}, "breaks", ["which Flux cannot fetch"]),
    "tampered": Case({}, {}, "breaks", ["does not match its published digest"]),
}
RENAMED = CASES["renamed"]
HARMLESS = CASES["harmless"]


def publish(charts, name, old, new):
    for version, extra in {"1.0.0": old, "1.1.0": new}.items():
        files = {key: value for key, value in extra.items() if "." in key}
        metadata = {key: value for key, value in extra.items() if "." not in key}
        charts.publish(
            name, version, files={"values.yaml": VALUES, "templates/deployment.yaml": DEPLOYMENT, **files}, **metadata
        )


def test_each_finding_reaches_the_pull_request_and_a_harmless_upgrade_has_none(on_gitea, bot, charts, slack, helm):
    for name, case in CASES.items():
        publish(charts, name, case.old, case.new)
    charts.entries["in-a-registry"]["1.1.0"]["urls"] = [f"{charts.oci}/in-a-registry:1.1.0"]
    charts.blobs["tampered-1.1.0.tgz"] = charts.blobs["tampered-1.0.0.tgz"]
    files = {f"{name}.yaml": release(name, "1.0.0", values=OURS) for name in CASES}
    on_gitea.push(files | {"source.yaml": source(charts.repo), ".updatebot.yaml": "kubernetes_version: '1.30'"})
    bot.run()

    pulls = {pull.title.split()[1]: pull for pull in on_gitea.open_pulls()}
    headlines = {"breaks": "### 🔴 Breaks", "look": "### 🟡 Needs a look", "clear": "### 🟢 No findings"}
    for name, case in CASES.items():
        body = pulls[name].body
        assert pulls[name].labels == [f"upgrade: {case.verdict}"], body
        assert body.startswith(headlines[case.verdict]), body
        for words in case.words:
            assert words in body, body
        for noise in ("planted", on_gitea.token, "`podLabels", "+    rollme"):
            assert noise not in body, body
    assert "not checked" not in pulls["harmless"].body.lower()
    for mark in "🔴🟡🟢":
        assert mark in "".join(slack.texts)


def test_each_environment_is_checked_with_its_own_values_and_equal_diffs_are_merged(repo, bot, charts, helm):
    publish(charts, "web", RENAMED.old, RENAMED.new)
    sources = [{"kind": "ConfigMap", "name": "web"}]
    files = {"apps/web.yaml": source(charts.repo) + release("web", "1.0.0", valuesFrom=sources)}
    for name, values in {"dev": "port: 1", "eu": "replicaCount: 2", "us": "{replicaCount: 2, port: 2}"}.items():
        files[f"clusters/{name}/a.yaml"] = flux_kustomization("apps", "./apps") + config_map(
            "web", **{"values.yaml": values}
        )
    text = bot("review", lay_out(repo, files)).stdout
    assert "there is a repair. *(in `eu`, `us`)*" in text
    assert "**`dev`**\n\nNo change." in text
    assert text.count("**`eu`, `us`**\n\n- `Deployment/web` +1 −1\n\n```diff") == 1
    assert text.count("--- Deployment/web") == 1
    assert (
        "flux reconcile kustomization apps --with-source\nflux reconcile helmrelease web --with-source -n apps" in text
    )


def test_helmfile_is_rendered_from_the_scan_and_never_run(repo, bot, charts, helm):
    publish(charts, "web", RENAMED.old, RENAMED.new)
    releases = """
        environments: {dev: {values: [{app: {port: 1}}]}, prod: {values: [{app: {replicaCount: 3}}]}}
        ---
        releases:
          - name: web
            chart: main/web
            version: 1.0.0
            hooks: [{events: [prepare], command: touch, args: [ran]}]
            values:
              - {{ toYaml .Values.app | nindent 8 }}
              - extra: {{ exec "touch" (list "ran") }}
    """
    text = bot("review", lay_out(repo, {"helmfile.yaml.gotmpl": helmfile(charts.repo, releases)}), cwd=repo).stdout
    assert "*(in `prod`)*" in text
    assert "-  replicas: 3" in text
    assert "Stand-ins were tried for what is set from outside: `extra`" in text
    assert not (repo / "ran").exists()


def test_a_remote_schema_is_not_fetched(repo, bot, charts, helm):
    with Server() as elsewhere:
        publish(charts, "web", {}, schema(port={"$ref": f"{elsewhere.url}/port.json"}))
        text = bot("review", lay_out(repo, flux(charts.repo, web="1.0.0"))).stdout
    assert "is not fetched" in text
    assert elsewhere.requests == []


def test_without_helm_the_review_says_what_it_left_out(repo, bot, charts):
    publish(charts, "web", {}, {})
    bot.env["PATH"] = ""
    (review,) = bot("review", lay_out(repo, flux(charts.oci, web="1.0.0")), "--format", "json").json["reviews"]
    assert review["verdict"] == "clear"
    assert review["complete"] is False
    assert "`helm` is not installed" in review["description"]


@pytest.mark.parametrize(
    ("new", "verdict", "words"),
    [({}, "breaks", "is removed"), ({"templates/a.yaml": crd("v1")}, "look", "is no longer in `crds/`")],
)
def test_without_helm_a_crd_is_called_removed_only_if_no_template_can_have_it(repo, bot, charts, new, verdict, words):
    publish(charts, "web", {"crds/a.yaml": crd("v1")}, new)
    bot.env["PATH"] = ""
    (review,) = bot("review", lay_out(repo, flux(charts.repo, web="1.0.0")), "--format", "json").json["reviews"]
    assert review["verdict"] == verdict
    assert f"The CRD `shops.example` {words}" in review["description"]


def test_a_failed_look_up_does_not_read_as_no_changes(repo, bot, charts):
    assert bot("review", lay_out(repo, flux(charts.repo, web="1.0.0")), code=1).stdout == "Nothing could be reviewed.\n"


def test_anyones_branch_can_be_reviewed_in_ci(repo, bot, charts, helm):
    publish(charts, "web", RENAMED.old, RENAMED.new)
    commit(repo, {"web.yaml": source(charts.repo) + release("web", "1.0.0", values=OURS)})
    git(repo, "checkout", "-qb", "mine")
    command = ("review", repo, "--base", "main", "--fail-on", "breaks")
    assert bot(*command).stdout.strip() == "No chart changes."
    commit(repo, {"web.yaml": source(charts.repo) + release("web", "1.1.0", values=OURS)})
    assert "We set `replicaCount`" in bot(*command, code=3).stdout
    commit(repo, {"web.yaml": source(charts.repo) + release("web", "1.1.0", values={"replicas": 2})})
    assert "No findings" in bot(*command).stdout
    assert "fetch it" in bot("review", repo, "--base", "absent", code=2).stderr


def test_a_failed_download_blocks_no_pull_request_and_strips_no_description(on_disk, bot, charts, helm):
    publish(charts, "web", HARMLESS.old, HARMLESS.new)
    on_disk.push(flux(charts.repo, web="1.0.0"))
    charts.fail("/stable/web-", 503)
    assert bot.run() == ["opened"]
    assert on_disk.pull().labels == ["upgrade: look"]
    charts.faults.clear()
    assert bot.run() == ["described"]
    assert on_disk.pull().labels == ["upgrade: clear"]

    bot.forget()
    charts.fail("/stable/web-", 503)
    on_disk.push({"web.yaml": release("web", "1.0.0", values=OURS)})
    bot.run()
    assert "Rendered diff" in on_disk.pull().body


def test_a_review_without_the_old_chart_still_follows_our_values(on_disk, bot, charts):
    publish(charts, "web", {}, schema(port={"type": "string"}))
    charts.withdraw("web", "1.0.0")
    for port, verdict in ((80, "breaks"), ("http", "clear")):
        on_disk.push({"web.yaml": source(charts.repo) + release("web", "1.0.0", values={"port": port})})
        bot.run()
        assert on_disk.pull().labels == [f"upgrade: {verdict}"]
    assert "earlier proposal" not in on_disk.pull().body
    assert bot.run() == ["unchanged"]


@pytest.mark.parametrize(
    ("archive", "words"),
    [
        (lambda: chart_archive("web", "1.1.0", {"zeros": bytes(101 << 20)}), "unpacks to more than 100 MiB"),
        (lambda: b"<html>", "🔴 The new chart cannot be fetched: the archive of 1.1.0 is not a valid archive"),
        (lambda: tgz({"web/notes": ""}), "🔴 The new chart cannot be fetched: the archive of 1.1.0 has no Chart.yaml"),
    ],
    ids=["bomb", "html", "no-chart"],
)
def test_a_bad_archive_is_a_finding_within_one_gib(repo, bot, charts, archive, words):
    charts.publish("web", "1.0.0").push("web", "1.1.0", archive())
    assert words in bot("review", lay_out(repo, flux(charts.oci, web="1.0.0")), preexec_fn=bot.one_gib).stdout


def test_a_chart_whose_list_of_dependencies_is_broken_still_gets_its_pull_request(on_disk, bot, charts):
    charts.publish("web", "1.0.0").publish("web", "1.1.0", files={"requirements.yaml": "dependencies: ["})
    on_disk.push(flux(charts.repo, web="1.0.0"))
    assert bot.run() == ["opened"]
    assert "is not a valid chart" in on_disk.pull().body
