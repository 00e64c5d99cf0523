"""Read JSON from clients, upstreams and models, in which any part may have the wrong type."""

import json
from typing import Any
from urllib.parse import unquote

Json = dict[str, Any]
_MAX_STEPS = 8


def as_object(value: object) -> Json:
    return value if isinstance(value, dict) else {}


def as_list(value: object) -> list[Any]:
    return value if isinstance(value, list) else []


def parsed(text: str | bytes) -> Any:
    """Return the value that `text` holds, or `text` itself if it is not JSON."""
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text


def referred(root: object, reference: str) -> object:
    """Return the target of a schema's `$ref`, or None if it is missing or in another document."""
    target = root if reference.startswith("#") else None
    for step in unquote(reference).split("/")[1:]:
        parts = {str(index): part for index, part in enumerate(as_list(target))} or as_object(target)
        target = parts.get(step.replace("~1", "/").replace("~0", "~"))
    return target


def resolved(schema: object, root: object) -> Json:
    """Follow a schema's references, and wrappers that hold one schema besides null."""
    found = as_object(schema)
    for _ in range(_MAX_STEPS):
        key = next((key for key in ("$ref", "allOf", "anyOf", "oneOf") if key in found), None)
        inner: object = None
        if key == "$ref":
            inner = referred(root, str(found[key]))
        elif key and isinstance(found[key], list):
            options = [option for option in map(as_object, found[key]) if option.get("type") != "null"]
            if len(options) == 1:
                inner = options[0]
            elif options and all("const" in option for option in options):
                inner = {"enum": [option["const"] for option in options]}
        if not isinstance(inner, dict):
            break
        found = {**inner, **{name: value for name, value in found.items() if name != key}}
    return found
