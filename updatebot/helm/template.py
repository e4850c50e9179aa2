"""`helm template` with our values."""

from __future__ import annotations

import json
import re
import shutil
from collections.abc import Mapping
from typing import Any, NamedTuple

from updatebot.support.confined import Ended, run_confined

_NAME = re.compile(r"[a-z0-9]([-a-z0-9.]{0,51}[a-z0-9])?")
_MAX_REASON = 4000


class RenderOptions(NamedTuple):
    release: str
    namespace: str
    kubernetes_version: str | None = None
    api_versions: frozenset[str] = frozenset()
    is_upgrade: bool = False

    @classmethod
    def for_release(cls, name: str, namespace: str) -> RenderOptions:
        """A name that helm would refuse is one that we could not read whole."""
        return cls(name if _NAME.fullmatch(name) else "release", namespace if _NAME.fullmatch(namespace) else "default")

    @property
    def arguments(self) -> list[str]:
        arguments = ["template", self.release, "./chart.tgz", f"--namespace={self.namespace}", "--values=values.json"]
        # Helm would fetch a schema's remote $ref, so the schema is checked apart.
        arguments += ["--skip-schema-validation", "--skip-tests"]
        if self.kubernetes_version:
            arguments.append(f"--kube-version={self.kubernetes_version}")
        if self.is_upgrade:
            arguments.append("--is-upgrade")
        return arguments + [f"--api-versions={name}" for name in sorted(self.api_versions)]


class RenderFailure(NamedTuple):
    reason: str
    by_the_chart: bool = False  # Helm ran to its end and refused.
    transient: bool = False
    helm_is_old: bool = False


def helm_path() -> str | None:
    return shutil.which("helm")


def render(archive: bytes, values: Mapping[str, Any], options: RenderOptions) -> str | RenderFailure:
    written = json.dumps(values, ensure_ascii=False).encode(errors="replace")
    ended = run_confined([helm_path() or "helm", *options.arguments], {"chart.tgz": archive, "values.json": written})
    return ended.output.decode(errors="replace") if ended.code == 0 else _failure(ended)


def _failure(ended: Ended) -> RenderFailure:
    reason = re.sub(r"(?s)\A.*?Error: |Use --debug.*", "", ended.errors).strip()[:_MAX_REASON]
    helm_is_old = reason.startswith("unknown flag")
    refused = ended.code is not None and not helm_is_old and "chart requires kubeVersion" not in reason
    return RenderFailure(reason, by_the_chart=refused, transient=ended.transient, helm_is_old=helm_is_old)
