"""Validate values against JSON Schemas: reads job.json, prints JSON.

This runs as a program of its own, because a schema can be written to take for ever and a thread cannot be stopped.
"""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

import jsonschema
import referencing


def violations(schema_text: str, values: Any, unknown: str) -> dict[str, Any]:
    try:
        schema = json.loads(schema_text)
        validator_class = jsonschema.validators.validator_for(schema, default=jsonschema.Draft7Validator)
        # An empty registry resolves nothing, so no remote $ref is fetched.
        errors = list(validator_class(schema, registry=referencing.Registry()).iter_errors(values))
    except Exception as error:  # A malformed schema fails in any number of ways.
        reference = getattr(error, "ref", None)
        return {"fault": f"it refers to {reference}, which is not fetched" if reference else "it is not a valid schema"}
    found = []
    for each in errors:
        shown = json.dumps(each.instance, ensure_ascii=False)
        if unknown in shown and each.validator not in ("required", "additionalProperties"):
            continue
        # Most messages begin with the value, which is not ours to repeat.
        message = each.message.replace(repr(each.instance), "the value", 1)
        found.append({"path": ".".join(map(str, each.absolute_path)), "keyword": each.validator, "message": message})
    return {"errors": found}


if __name__ == "__main__":
    job = json.loads(Path("job.json").read_bytes())
    print(json.dumps([violations(schema, values, job["unknown"]) for schema, values in job["cases"]]))
