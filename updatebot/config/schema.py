"""The JSON Schema of a configuration file, for editors."""

from __future__ import annotations

from typing import Any

from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import core_schema

from updatebot.config.fields import ConfigModel


class _WithoutDefaults(GenerateJsonSchema):
    """The defaults are parsed values, not what one would write."""

    def default_schema(self, schema: core_schema.WithDefaultSchema) -> JsonSchemaValue:
        return self.generate_inner(schema["schema"])


def schema_of(model: type[ConfigModel]) -> dict[str, Any]:
    return {"$schema": _WithoutDefaults.schema_dialect, **model.model_json_schema(schema_generator=_WithoutDefaults)}
