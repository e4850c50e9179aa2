"""`helm template` with our values."""

from __future__ import annotations

import json
import re
import shutil
from collections.abc import Mapping
from typing import Any, NamedTuple

from updatebot.documents.nodes import to_data
from updatebot.documents.text import UNKNOWN_PATTERN
from updatebot.documents.yaml import load
from updatebot.errors import Unreadable
from updatebot.review.chart import Chart, value_at
from updatebot.review.findings import Deployment
from updatebot.review.metadata import supports
from updatebot.review.process import run_confined

Objects = dict[tuple[str, str, str], dict[str, Any]]  # By kind, namespace and name.

_NAME = re.compile(r"[a-z0-9]([-a-z0-9.]{0,51}[a-z0-9])?")


class RenderFailure(NamedTuple):
    reason: str
    by_the_chart: bool  # Helm ran to its end and refused.
    transient: bool = False
    helm_is_old: bool = False


def helm_path() -> str | None:
    return shutil.which("helm")


def render(chart: Chart, values: Mapping[str, Any], deployment: Deployment) -> Objects | RenderFailure:
    use, cluster = deployment.use, deployment.kubernetes_version
    release = use.release if _NAME.fullmatch(use.release) else "release"
    namespace = use.namespace if _NAME.fullmatch(use.namespace) else "default"
    # Helm would fetch a schema's remote $ref, so the schema is checked apart.
    command = [
        helm_path() or "helm",
        "template",
        release,
        "./chart.tgz",
        f"--namespace={namespace}",
        "--values=values.json",
    ]
    command += ["--skip-schema-validation", "--skip-tests"]
    if cluster and supports(chart.field("kubeVersion"), cluster):  # If not, that is a finding already.
        command.append(f"--kube-version={cluster}")
    written = UNKNOWN_PATTERN.sub("unknown", json.dumps(values, ensure_ascii=False)).encode(errors="replace")
    ended = run_confined(command, {"chart.tgz": chart.archive, "values.json": written})
    if ended.code != 0:
        reason = " ".join(re.sub(r"(?s)^.*?Error: |Use --debug.*", "", ended.errors).split())[:400]
        helm_is_old = reason.startswith("unknown flag")
        refused = ended.code is not None and not helm_is_old and "chart requires kubeVersion" not in reason
        return RenderFailure(reason, refused, ended.transient, helm_is_old)
    try:
        documents = [to_data(document) for document in load("the output", ended.output)]
    except Unreadable as error:
        return RenderFailure(str(error), False)
    objects: Objects = {}
    for document in documents:
        items = value_at(document, ["items"]) if value_at(document, ["kind"]) == "List" else [document]
        for item in items if isinstance(items, list) else ():
            if isinstance(item, dict) and "kind" in item:
                place, name = (value_at(item, ["metadata", key]) for key in ("namespace", "name"))
                objects[str(item["kind"]), "" if place in (None, namespace) else str(place), str(name)] = item
    return objects
