"""Validate data against JSON Schemas: reads job.json, prints JSON.

This runs as a program of its own, because a schema can be written to take for ever and a thread cannot be stopped.
"""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import jsonschema
import referencing
import referencing.exceptions
import referencing.jsonschema


def violations(case: Mapping[str, Any], files: Mapping[str, str], unknown: str) -> dict[str, Any]:
    """`files` are all that a `$ref` can reach, by how their URLs end. One that leads elsewhere accepts anything."""
    unresolved: set[str] = set()
    try:
        validator = _validator(json.loads(case["schema"]), case["url"], files, unresolved)
        errors = [found for error in validator.iter_errors(case["data"]) for found in _described(error, unknown)]
    except Exception:  # A malformed schema fails in any number of ways.
        return {"errors": [], "fault": "it is not a valid schema"}
    fault = f"it refers to {min(unresolved)}, which is not in the chart and is not fetched" if unresolved else ""
    return {"errors": errors, "fault": fault}


def _validator(schema: Any, url: str, files: Mapping[str, str], unresolved: set[str]) -> Any:
    standard = jsonschema.validators.validator_for(schema, default=jsonschema.Draft7Validator)
    dialect = referencing.jsonschema.specification_with(standard.META_SCHEMA["$schema"])

    def resource(contents: Any) -> referencing.Resource[Any]:
        if isinstance(contents, dict):  # It would bring the standard validator back.
            contents = {key: value for key, value in contents.items() if key != "$schema"}
        return dialect.create_resource(contents)

    def retrieve(wanted: str) -> referencing.Resource[Any]:
        ending = max((each for each in files if f"/{wanted}".endswith(f"/{each}")), key=len)
        return resource(json.loads(files[ending]))

    def follow(validator: Any, reference: str, instance: Any, schema: Any) -> Iterator[Any]:
        try:
            yield from standard.VALIDATORS["$ref"](validator, reference, instance, schema)
        except referencing.exceptions.Unresolvable:
            unresolved.add(reference.partition("#")[0] or reference)

    registry: referencing.Registry[Any] = referencing.Registry(retrieve=retrieve)  # type: ignore[call-arg]
    lenient = jsonschema.validators.extend(standard, {"$ref": follow})  # type: ignore[no-untyped-call]
    return lenient({"$ref": url}, registry=registry.with_resource(url, resource(schema)))


def _described(error: Any, unknown: str) -> Iterator[dict[str, Any]]:
    error = jsonschema.exceptions.best_match([error])
    path = list(error.absolute_path)
    is_about_its_form = error.validator in ("required", "type") and isinstance(error.instance, dict | list)
    if error.validator == "additionalProperties":
        named, patterns = error.schema.get("properties", {}), error.schema.get("patternProperties", {})
        for key in error.instance:
            if key not in named and not any(re.search(pattern, key) for pattern in patterns):
                yield {"path": [*path, key], "keyword": error.validator, "message": "it has no such key"}
    elif is_about_its_form or unknown not in json.dumps(error.instance, ensure_ascii=False):
        # Most messages begin with the value, which is not ours to repeat.
        message = error.message.replace(repr(error.instance), "the value", 1)
        yield {"path": path, "keyword": error.validator, "message": message[:300]}


if __name__ == "__main__":
    job = json.loads(Path("job.json").read_bytes())
    print(json.dumps([violations(case, job["files"], job["unknown"]) for case in job["cases"]]))
