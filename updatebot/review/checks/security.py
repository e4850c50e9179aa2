"""Versions on the way that their publisher marks as security updates."""

from __future__ import annotations

from collections.abc import Iterator

from updatebot.model.changes import Comparison
from updatebot.model.findings import Finding, FindingCode
from updatebot.review.evidence import Evidence
from updatebot.review.notes.artifacthub import is_security_update

_MAX_NAMED = 10


def check(comparison: Comparison, evidence: Evidence) -> Iterator[Finding]:
    fixing = [details.version for details in evidence.between.versions if is_security_update(details)]
    if fixing and evidence.new.details:
        yield Finding.of(FindingCode.SECURITY_UPDATE, "look", versions=tuple(fixing[:_MAX_NAMED]))
