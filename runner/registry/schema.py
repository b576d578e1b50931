"""The JSON Schema of the registry, for editors. `validate` checks much more than it can."""

from collections.abc import Iterable
from typing import Any

import msgspec

from runner.plugins.catalog import Catalog
from runner.plugins.fields import Field, JobField, Setting, Words
from runner.registry.core_fields import JOB_FIELDS, SETTINGS
from runner.registry.validate import VERSION


def registry_schema(plugins: Catalog) -> dict[str, Any]:
    definitions: dict[str, Any] = {}

    def properties(fields: Iterable[Field]) -> dict[str, Any]:
        described = {}
        for field in fields:
            try:
                (shape,), components = msgspec.json.schema_components([field.type])
            except TypeError:  # A plugin's type has no JSON form, which `validate` reports.
                shape, components = {}, {}
            definitions.update(components)
            shape = {"enum": list(field.choices)} if field.choices else shape
            options = [shape, {"enum": [None, False, []]}]
            described[field.name] = {"description": field.help, "anyOf": options}
        return described

    definitions["JobFields"] = {
        "type": "object",
        "properties": properties([*plugins.of(JobField).values(), *JOB_FIELDS]),
        "additionalProperties": False,
    }
    settings = properties([*plugins.of(Setting).values(), *SETTINGS])
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "tickrunner registry",
        "type": "object",
        "required": ["jobs"],
        "properties": {
            "version": {"const": VERSION},
            "settings": {"type": "object", "properties": settings},
            "channels": {"type": "object", "additionalProperties": msgspec.json.schema(Words)},
            "defaults": {"$ref": "#/$defs/JobFields"},
            "jobs": {"type": "array", "items": {"$ref": "#/$defs/JobFields", "required": ["name"]}},
        },
        "$defs": definitions,
    }
