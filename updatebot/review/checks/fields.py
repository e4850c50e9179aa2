"""Rendered fields that the cluster will not take: by their type, as an image, or by their CRD."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from updatebot.model.changes import Comparison
from updatebot.model.findings import Finding, FindingCode, Severity
from updatebot.review.evidence import Evidence
from updatebot.support.data import dotted

_MAX_ERRORS = 20


def check(comparison: Comparison, evidence: Evidence) -> Iterator[Finding]:
    yield from (fault.finding for fault in evidence.faults[:_MAX_ERRORS])
    refused, fault, transient = evidence.resources
    if fault:
        yield replace(Finding.of(FindingCode.RESOURCE_UNCHECKED, "unchecked", error=fault), transient=transient)
    for owner, (path, _, error), certain in refused[:_MAX_ERRORS]:
        severity: Severity = "breaks" if certain else "look"
        yield Finding.of(FindingCode.RESOURCE_REFUSED, severity, name=str(owner), path=dotted(path) or ".", error=error)
