"""`helm template` with our values."""

from __future__ import annotations

import json
import re
import shutil
from collections.abc import Mapping
from typing import Any, NamedTuple

from updatebot.helm.chart import Chart, admits_kubernetes, value_at
from updatebot.model.installations import Installation
from updatebot.support.confined import Ended, run_confined
from updatebot.support.errors import Unreadable
from updatebot.text.nodes import to_data
from updatebot.text.traced import UNKNOWN_PATTERN
from updatebot.text.yaml import load

_NAME = re.compile(r"[a-z0-9]([-a-z0-9.]{0,51}[a-z0-9])?")


class RenderedId(NamedTuple):
    kind: str
    namespace: str  # Empty for that of the release.
    name: str

    def __str__(self) -> str:
        return "/".join(filter(None, self))


Objects = Mapping[RenderedId, dict[str, Any]]


class RenderFailure(NamedTuple):
    reason: str
    by_the_chart: bool = False  # Helm ran to its end and refused.
    transient: bool = False
    helm_is_old: bool = False


def helm_path() -> str | None:
    return shutil.which("helm")


def render(
    chart: Chart, values: Mapping[str, Any], installation: Installation, kubernetes_version: str | None
) -> Objects | RenderFailure:
    release = installation.name if _NAME.fullmatch(installation.name) else "release"
    namespace = installation.namespace if _NAME.fullmatch(installation.namespace) else "default"
    command = [helm_path() or "helm", "template", release, "./chart.tgz", f"--namespace={namespace}"]
    # Helm would fetch a schema's remote $ref, so the schema is checked apart.
    command += ["--values=values.json", "--skip-schema-validation", "--skip-tests"]
    # A version that the chart does not admit is a finding already.
    if kubernetes_version and admits_kubernetes(chart.field("kubeVersion"), kubernetes_version):
        command.append(f"--kube-version={kubernetes_version}")
    written = UNKNOWN_PATTERN.sub("unknown", json.dumps(values, ensure_ascii=False)).encode(errors="replace")
    ended = run_confined(command, {"chart.tgz": chart.archive, "values.json": written})
    if ended.code != 0:
        return _failure(ended)
    try:
        documents = [to_data(document) for document in load("the output", ended.output)]
    except Unreadable as error:
        return RenderFailure(str(error))
    return {_id_of(each, namespace): each for document in documents for each in _objects_in(document)}


def _failure(ended: Ended) -> RenderFailure:
    reason = " ".join(re.sub(r"(?s)^.*?Error: |Use --debug.*", "", ended.errors).split())[:400]
    helm_is_old = reason.startswith("unknown flag")
    refused = ended.code is not None and not helm_is_old and "chart requires kubeVersion" not in reason
    return RenderFailure(reason, by_the_chart=refused, transient=ended.transient, helm_is_old=helm_is_old)


def _objects_in(document: Any) -> list[dict[str, Any]]:
    items = value_at(document, ["items"]) if value_at(document, ["kind"]) == "List" else [document]
    if not isinstance(items, list):
        return []
    return [item for item in items if isinstance(item, dict) and "kind" in item]


def _id_of(item: dict[str, Any], release_namespace: str) -> RenderedId:
    namespace = value_at(item, ["metadata", "namespace"])
    shown = "" if namespace in (None, release_namespace) else str(namespace)
    return RenderedId(str(item["kind"]), shown, str(value_at(item, ["metadata", "name"])))
