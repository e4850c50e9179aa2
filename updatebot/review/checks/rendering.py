"""Whether both charts render with our values."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from updatebot.helm.template import RenderFailure
from updatebot.model.changes import Comparison
from updatebot.model.reviews import LACKS_HELM, LACKS_RENDER
from updatebot.review.evidence import Evidence
from updatebot.review.findings import Finding, FindingCode, Severity


def check(comparison: Comparison, evidence: Evidence) -> Iterator[Finding]:
    rendering = evidence.rendering
    if rendering.lacks_helm:
        yield Finding(FindingCode.NO_HELM, "unchecked", lacks=LACKS_HELM)
    elif rendering.old_failure:
        yield _unchecked("old", rendering.old_failure)
    elif rendering.new_failure and rendering.new_failure.by_the_chart:
        # What it misses may be among the values that we cannot read.
        severity: Severity = "look" if comparison.after.values.gaps else "breaks"
        yield Finding.of(FindingCode.RENDER_FAILS, severity, error=rendering.new_failure.reason)
    elif rendering.new_failure:
        yield _unchecked("new", rendering.new_failure)


def _unchecked(side: str, failure: RenderFailure) -> Finding:
    finding = Finding.of(FindingCode.HELM_FAILED, "unchecked", side=side, error=failure.reason)
    if failure.by_the_chart:
        return finding
    return replace(finding, lacks=LACKS_HELM if failure.helm_is_old else LACKS_RENDER, transient=failure.transient)
