"""Our values against the new chart's values.schema.json."""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from updatebot.helm.chart import SchemaCase
from updatebot.model.changes import Comparison
from updatebot.model.values import Values
from updatebot.review.evidence import Evidence
from updatebot.review.findings import Finding, FindingCode, Severity
from updatebot.support.confined import Ended, run_confined
from updatebot.text.traced import UNKNOWN

_VALIDATOR = Path(__file__).parent.with_name("validate.py")
_MAX_ERRORS = 10


class _Violation(NamedTuple):
    path: str
    keyword: str
    message: str


def check(comparison: Comparison, evidence: Evidence) -> Iterator[Finding]:
    old, new, ours = evidence.old.chart, evidence.new.chart, comparison.after.values
    new_cases = list(new.schemas(ours.data)) if new else []
    if not new_cases:
        return
    old_cases = list(old.schemas(comparison.before.values.data)) if old else []
    ended = _validate([*new_cases, *old_cases])
    if ended.code != 0:
        last_line = ended.errors.strip().rpartition("\n")[2]
        yield replace(Finding.of(FindingCode.SCHEMA_UNUSABLE, "unchecked", error=last_line), transient=ended.transient)
        return
    answers = json.loads(ended.output)
    new_answers, old_answers = answers[: len(new_cases)], answers[len(new_cases) :]
    # What the old schema refuses too must be our misreading, as those values are deployed.
    known = {
        (violation.path, violation.message)
        for case, answer in zip(old_cases, old_answers, strict=True)
        for violation in _violations(case, answer)
    }
    for case, answer in zip(new_cases, new_answers, strict=True):
        if "fault" in answer:
            yield Finding.of(FindingCode.SCHEMA_UNUSABLE, "unchecked", error=answer["fault"])
        violations = [each for each in _violations(case, answer) if (each.path, each.message) not in known]
        for violation in violations[:_MAX_ERRORS]:
            yield _finding(violation, ours)


def _validate(cases: Sequence[SchemaCase]) -> Ended:
    job = {"unknown": UNKNOWN, "cases": [(case.schema, case.values) for case in cases]}
    search_path = os.pathsep.join(os.path.abspath(entry) for entry in sys.path if entry)
    command = [sys.executable, "-P", str(_VALIDATOR)]
    return run_confined(command, {"job.json": json.dumps(job).encode()}, {"PYTHONPATH": search_path})


def _violations(case: SchemaCase, answer: Mapping[str, Any]) -> list[_Violation]:
    return [_Violation(case.at + each["path"], each["keyword"], each["message"]) for each in answer.get("errors", ())]


def _finding(violation: _Violation, ours: Values) -> Finding:
    may_be_unread = violation.keyword == "required" and bool(ours.gaps)
    severity: Severity = "look" if may_be_unread else "breaks"
    error = violation.message[:300]
    if violation.path:
        return Finding.of(FindingCode.SCHEMA_REFUSES_VALUE, severity, path=violation.path.rstrip("."), error=error)
    return Finding.of(FindingCode.SCHEMA_REFUSES_VALUES, severity, error=error)
