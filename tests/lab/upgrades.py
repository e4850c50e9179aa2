"""Tables of small upgrades, each reviewed with real helm. One command serves a whole table."""

import json
from typing import NamedTuple

import yaml

from tests.lab.bot import Bot
from tests.lab.charts import Charts
from tests.lab.manifests import release, source
from tests.lab.tools import lay_out, tool


class Upgrade(NamedTuple):
    """`findings` has each that is no information: its severity, its code, and words that its message must have."""

    old: dict
    new: dict
    values: dict
    findings: list
    repairs: tuple = ()
    never: str = "\0"  # Words that no finding may have.
    spec: dict | None = None  # More of the HelmRelease.


def chart(defaults, *templates, schema=None, **metadata):
    files = {"values.yaml": json.dumps(defaults)}
    files |= {f"templates/{number}.yaml": text for number, text in enumerate(templates)}
    if schema:
        files["values.schema.json"] = json.dumps(schema)
    return {"files": files, **metadata}


def with_files(version, files):
    return {**version, "files": version["files"] | files}


def thing(kind, rest="", name="web", api="v1", annotations=None):
    metadata = json.dumps({"name": name, "annotations": annotations or {}})
    return f"apiVersion: {api}\nkind: {kind}\nmetadata: {metadata}\n{rest}\n"


def printing(name="web", **expressions):
    """A ConfigMap with the result of each template expression."""
    lines = "".join(f"\n  {key}: {{{{ {each} | toString | quote }}}}" for key, each in expressions.items())
    return thing("ConfigMap", f"data:{lines}", name)


def workload(container, kind="Deployment", name="web", more=""):
    spec = f"spec:\n  {more}\n  template:\n    spec:\n      containers:\n        - name: web\n"
    return thing(kind, spec + "".join(f"          {line}\n" for line in container.splitlines()), name, "apps/v1")


def crd(group="lab.invalid", annotations=None, **properties):
    schema = {"type": "object", "properties": {"spec": {"type": "object", "properties": properties}}}
    versions = [{"name": "v1", "served": True, "schema": {"openAPIV3Schema": schema}}]
    spec = yaml.safe_dump({"spec": {"group": group, "names": {"kind": "Shop"}, "versions": versions}})
    return thing("CustomResourceDefinition", spec, f"shops.{group}", "apiextensions.k8s.io/v1", annotations)


def when(condition, template):
    return f"{{{{- if {condition} }}}}\n{template}{{{{- end }}}}\n"


def review_all(folder, upgrades, files=None):
    """The JSON of each review, by the name of its upgrade."""
    tool("helm")
    with Charts() as charts:
        manifests = {
            "source.yaml": source(charts.repo),
            ".updatebot.yaml": "kubernetes_version: '1.30'",
            **(files or {}),
        }
        for name, each in upgrades.items():
            charts.publish(name, "1.0.0", **each.old).publish(name, "1.1.0", **each.new)
            manifests[f"{name}.yaml"] = release(name, "1.0.0", values=each.values, **(each.spec or {}))
        output = Bot(folder / "bot")("review", lay_out(folder / "repo", manifests), "--format", "json").json
    return {review["title"].split()[1]: review for review in output["reviews"]}


def assert_as_expected(review, upgrade):
    found = [each for each in review["findings"] if each["severity"] != "info"]
    described = review["description"]
    assert [(each["severity"], each["code"]) for each in found] == [each[:2] for each in upgrade.findings], described
    for finding, (_, _, *words) in zip(found, upgrade.findings, strict=True):
        assert [each for each in words if each not in finding["message"]] == [], described
    repairs = [line[2:] for line in described.splitlines() if line.startswith(("- Move ", "- Drop ", "- Write "))]
    assert repairs == list(upgrade.repairs), described
    assert upgrade.never not in json.dumps(review["findings"])
    assert "cannot be applied" not in described
