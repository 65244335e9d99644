"""Values that fit a JSON schema, for the scripted model to answer with."""

from __future__ import annotations

import json
import re
from contextlib import suppress
from typing import Any

_FORMATS = {
    "date": "2030-01-02",
    "date-time": "2030-01-02T03:04:05Z",
    "time": "03:04:05",
    "email": "someone@example.com",
    "uri": "https://example.com/",
    "uuid": "00000000-0000-4000-8000-000000000002",
}
_DEEPEST = 6


def schema_in(text: str) -> dict[str, Any] | None:
    """The first object's schema that a prompt spells out."""
    for start in re.finditer(r'\{\s*"', text):
        with suppress(ValueError):
            found = json.JSONDecoder().raw_decode(text, start.start())[0]
            if isinstance(found.get("properties"), dict):
                return dict(found)
    return None


def fitting(schema: dict[str, Any], text: str, *, high: bool = True) -> Any:
    """Every text in the value is `text` where that fits. Unless `high`, each choice goes the other way."""

    def value(part: dict[str, Any], depth: int) -> Any:
        if "$ref" in part:
            return value(schema.get("$defs", {}).get(part["$ref"].rpartition("/")[2], {}), depth + 1)
        if "const" in part:
            return part["const"]
        if choices := part.get("enum"):
            return text if text in choices else choices[0 if high else -1]
        if choices := part.get("anyOf") or part.get("oneOf") or part.get("allOf"):
            return value(choices[0 if depth < _DEEPEST else -1], depth + 1)
        kind = part.get("type", "object" if "properties" in part else "string")
        match kind[0] if isinstance(kind, list) else kind:
            case "object":
                return {name: value(each, depth + 1) for name, each in part.get("properties", {}).items()}
            case "array":
                items = part.get("prefixItems") or [part.get("items", {})] * part.get("minItems", 1)
                return [value(each, depth + 1) for each in items if depth < _DEEPEST]
            case "integer" | "number":
                least = part.get("minimum", part.get("exclusiveMinimum", -1) + 1)
                return part.get("maximum", least + 1) if high else least
            case "boolean":
                return high
            case "null":
                return None
        fitted = text.ljust(part.get("minLength", 0), ".")[: part.get("maxLength")]
        return _FORMATS.get(part.get("format", ""), fitted)

    return value(schema, 0)
