"""Our values against the new chart's values.schema.json."""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Iterator

from updatebot.documents.text import UNKNOWN
from updatebot.markdown import code, escape
from updatebot.review import validate
from updatebot.review.chart import Chart
from updatebot.review.findings import Deployment, Remark, Upgrade
from updatebot.review.process import run_confined

_MAX_ERRORS = 10


def schema_violations(upgrade: Upgrade, old: Chart | None, new: Chart, deployment: Deployment) -> Iterator[Remark]:
    new_cases = list(new.schemas(dict(deployment.values.data)))
    if not new_cases:
        return
    cases = [*new_cases, *(old.schemas(dict(deployment.old_values.data)) if old else ())]
    job = {
        "unknown": UNKNOWN,
        "cases": [(schema.decode("utf-8-sig", "replace"), values) for _, schema, values in cases],
    }
    search_path = os.pathsep.join(os.path.abspath(entry) for entry in sys.path if entry)
    ended = run_confined(
        [sys.executable, "-P", validate.__file__], {"job.json": json.dumps(job).encode()}, {"PYTHONPATH": search_path}
    )
    if ended.code != 0:
        upgrade.retry |= ended.transient
        yield Remark("unchecked", f"The values schema: {escape(ended.errors.strip().rpartition(chr(10))[2])}.")
        return
    answers = [(at, answer) for (at, _, _), answer in zip(cases, json.loads(ended.output), strict=True)]
    # What the old schema refuses too must be our misreading, as those values are deployed.
    known = {
        (at, each["path"], each["message"])
        for at, answer in answers[len(new_cases) :]
        for each in answer.get("errors", ())
    }
    for at, answer in answers[: len(new_cases)]:
        if "fault" in answer:
            yield Remark("unchecked", f"The values schema: {escape(answer['fault'])}.")
        errors = [each for each in answer.get("errors", ()) if (at, each["path"], each["message"]) not in known]
        for each in errors[:_MAX_ERRORS]:
            doubtful = each["keyword"] == "required" and deployment.values.gaps  # It may be among what we cannot read.
            where = code((at + each["path"]).rstrip(".")) if at or each["path"] else "our values"
            yield Remark(
                "look" if doubtful else "breaks",
                f"The new values schema refuses {where}: {escape(each['message'][:300])}.",
            )
