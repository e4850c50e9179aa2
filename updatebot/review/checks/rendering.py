"""Whether both charts render with our values, and whether the experiments could finish."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace

from updatebot.helm.template import RenderFailure
from updatebot.model.changes import Comparison
from updatebot.model.findings import Finding, FindingCode, Severity
from updatebot.model.reviews import LACKS_HELM, LACKS_RENDER
from updatebot.review.evidence import Evidence
from updatebot.review.rendering.trial import BudgetSpent
from updatebot.support.data import dotted


def check(comparison: Comparison, evidence: Evidence) -> Iterator[Finding]:
    rendering = evidence.rendering
    if rendering.lacks_helm:
        yield Finding(FindingCode.NO_HELM, "unchecked", lacks=LACKS_HELM)
    elif rendering.old_failure:
        yield _unchecked("old", rendering.old_failure)
    elif rendering.new_failure and rendering.new_failure.by_the_chart:
        yield _refusal(comparison, evidence, rendering.new_failure.reason)
    elif rendering.new_failure:
        yield _unchecked("new", rendering.new_failure)

    is_unjudged = rendering.old_failure or (rendering.new_failure and not rendering.new_failure.by_the_chart)
    if comparison.by_hand and is_unjudged:  # The diff is all that most changes get.
        yield Finding(FindingCode.CHANGE_UNRENDERED, "look")
    if rendering.upgrade_failure and evidence.new.chart:
        error = rendering.upgrade_failure.reason
        if re.search(r"\blookup\s+[\"$(.]", evidence.new.chart.templates) or comparison.after.values.may_have_more_keys:
            yield Finding.of(FindingCode.UPGRADE_MAY_FAIL, "look", error=error)
        else:
            yield Finding.of(FindingCode.UPGRADE_FAILS, "breaks", error=error)
    if rendering.needed_apis:
        yield Finding.of(FindingCode.API_NEEDED, "look", apis=rendering.needed_apis)

    interruption = evidence.diagnosis.interruption
    if isinstance(interruption, BudgetSpent):
        yield Finding.of(FindingCode.BUDGET_SPENT, "unchecked", count=interruption.renders)
    elif interruption:
        yield _unchecked(interruption.side, interruption.failure)


def _refusal(comparison: Comparison, evidence: Evidence, error: str) -> Finding:
    """What the chart misses may be among the values that we cannot read, and what it refuses may be a stand-in."""
    diagnosis = evidence.diagnosis
    if not diagnosis.refused:
        may_be_unread = comparison.after.values.may_have_more_keys or bool(diagnosis.steering)
        code = FindingCode.VALUES_FAIL if comparison.keeps_its_chart else FindingCode.RENDER_FAILS
        return Finding.of(code, "look" if may_be_unread else "breaks", error=error)
    is_a_stand_in = all(path in diagnosis.steering for path in diagnosis.refused)
    may_be_missing = comparison.after.values.may_have_more_keys and not diagnosis.repairs
    severity: Severity = "look" if is_a_stand_in or may_be_missing else "breaks"
    code = FindingCode.VALUES_FAIL_ON if comparison.keeps_its_chart else FindingCode.RENDER_FAILS_ON
    return Finding.of(code, severity, paths=tuple(map(dotted, diagnosis.refused)), error=error)


def _unchecked(side: str, failure: RenderFailure) -> Finding:
    finding = Finding.of(FindingCode.HELM_FAILED, "unchecked", side=side, error=failure.reason)
    if failure.by_the_chart:
        return finding
    return replace(finding, lacks=LACKS_HELM if failure.helm_is_old else LACKS_RENDER, transient=failure.transient)
