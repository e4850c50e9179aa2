"""Our values against the new chart's values.schema.json."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from updatebot.model.changes import Comparison
from updatebot.model.findings import Finding, FindingCode, Severity
from updatebot.review.evidence import Evidence
from updatebot.support.data import dotted

_MAX_ERRORS = 20


def check(comparison: Comparison, evidence: Evidence) -> Iterator[Finding]:
    violations, fault, transient = evidence.schema
    if fault:
        yield replace(Finding.of(FindingCode.SCHEMA_UNUSABLE, "unchecked", error=fault), transient=transient)
    # Of a value with the wrong type, the schema's other complaints follow.
    mistyped = {each.path for each in violations if each.keyword == "type"}
    telling = [each for each in violations if each.keyword == "type" or each.path not in mistyped]
    for path, keyword, error in telling[:_MAX_ERRORS]:
        may_be_unread = keyword == "required" and comparison.after.values.may_have_more_keys
        severity: Severity = "look" if may_be_unread else "breaks"
        if path:
            yield Finding.of(FindingCode.SCHEMA_REFUSES_VALUE, severity, path=dotted(path), error=error)
        else:
            yield Finding.of(FindingCode.SCHEMA_REFUSES_VALUES, severity, error=error)
