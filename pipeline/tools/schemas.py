"""A tool's JSON schema: brought into one dialect, checked, and simplified for a small model."""

import json
import re
from collections.abc import Mapping
from typing import Any

from pipeline.messages import ToolOffer
from pipeline.tools.tool import Json

_DEEPEST_REFERENCE = 4
_NAMED_SCHEMAS = ("properties", "patternProperties", "dependentSchemas")
_DATA_KEYWORDS = ("enum", "const", "default", "examples")
_NOT_CARRIED_OVER = ("$ref", "$defs", "definitions", "$schema", "$id")
_BINDING_KEYWORDS = ("type", "enum", "const", "required", "description")


def normalised_schema(schema: Mapping[str, Any]) -> Json:
    """The schema in the one dialect that is used here: 2020-12, with no references and Python's patterns.

    A rule that cannot be carried over is dropped. The server still checks its own arguments.
    """

    def convert(node: Any, depth: int) -> Any:
        if isinstance(node, list):
            return [convert(each, depth) for each in node]
        if not isinstance(node, Mapping):
            return node
        own: Json = {}
        for key, value in node.items():
            if key in _NAMED_SCHEMAS and isinstance(value, Mapping):
                own[key] = {name: convert(each, depth) for name, each in value.items()}
            elif key not in _NOT_CARRIED_OVER:
                own[key] = value if key in _DATA_KEYWORDS else convert(value, depth)
        if isinstance(own.get("items"), list):  # A tuple, as draft-07 writes it.
            own["prefixItems"], own["items"] = own["items"], own.pop("additionalItems", True)
        if not _is_python_pattern(own.get("pattern", "")):
            del own["pattern"]
        if not all(map(_is_python_pattern, own.get("patternProperties", ()))):
            own |= {"patternProperties": {}, "additionalProperties": True}
        if "$ref" in node and depth < _DEEPEST_REFERENCE:
            return convert(_referenced(schema, node["$ref"]), depth + 1) | own
        return own

    return dict(convert(schema, 0))


def _referenced(schema: Mapping[str, Any], reference: str) -> Mapping[str, Any]:
    """Empty for a reference that leads nowhere, or to another document, which is never fetched."""
    from referencing import Registry
    from referencing.exceptions import Unresolvable
    from referencing.jsonschema import DRAFT202012

    try:
        target = Registry().resolver_with_root(DRAFT202012.create_resource(schema)).lookup(reference).contents
    except (Unresolvable, ValueError, TypeError):
        return {}
    return target if isinstance(target, Mapping) else {}


def _is_python_pattern(pattern: str) -> bool:
    """JavaScript has forms that Python lacks, such as `\\p{L}`."""
    try:
        re.compile(pattern)
    except re.error:
        return False
    return True


def problem_with(value: object, schema: Mapping[str, Any]) -> str | None:
    from jsonschema import Draft202012Validator

    error = next(Draft202012Validator(schema).iter_errors(value), None)
    return error and f"{error.json_path}: {error.message}"


def loosened(schema: Any) -> Json:
    """Without formats and patterns, which would forbid a copied phrase or a placeholder."""
    if not isinstance(schema, Mapping):
        return {}
    loose = {key: schema[key] for key in _BINDING_KEYWORDS if key in schema}
    if is_date(schema):
        loose["description"] = f"{schema.get('description', '')} (in the user's own words)".strip()
    if "properties" in schema:
        loose["properties"] = {name: loosened(each) for name, each in schema["properties"].items()}
    if "prefixItems" in schema:
        loose["prefixItems"] = [loosened(each) for each in schema["prefixItems"]]
    elif "items" in schema:
        loose["items"] = loosened(schema["items"])
    if options := schema.get("anyOf") or schema.get("oneOf"):
        loose["anyOf"] = [loosened(each) for each in options]
    return loose


def without_null(schema: Any) -> Mapping[str, Any]:
    """An optional value's own schema."""
    if not isinstance(schema, Mapping):
        return {}
    options = [each for each in schema.get("anyOf", ()) if each != {"type": "null"}]
    return {**schema, **options[0]} if len(options) == 1 else schema


def is_date(schema: Mapping[str, Any]) -> bool:
    return schema.get("format") in ("date", "date-time")


def signature(tool: ToolOffer) -> str:
    """A server that binds an answer to a schema does not show it to the model, so the prompt must."""
    lines = [f"{tool.name}: {' '.join(tool.description.split())}"]
    for name, given in tool.parameters.get("properties", {}).items():
        schema = without_null(given)
        kind = "|".join(map(json.dumps, schema["enum"])) if "enum" in schema else schema.get("type", "any")
        optional = "" if name in tool.parameters.get("required", ()) else "?"
        inner = f" with {', '.join(schema['properties'])}" if schema.get("properties") else ""
        lines.append(f"  {name}{optional} ({kind}{inner}) {schema.get('description', '')}".rstrip())
    return "\n".join(lines)
