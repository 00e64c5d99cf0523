"""A tool's arguments, as models really send them."""

import json
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from pydantic import ValidationError
from pydantic_core import from_json

from clair.errors import InputError, did_you_mean
from clair.gateway.caller import Json
from clair.json_values import as_list, as_object, resolved

_OPENING = ("additionalProperties", "patternProperties", "anyOf", "oneOf", "allOf", "$ref")
_SEPARATORS = str.maketrans("", "", "_-./: ")
_TYPES: dict[str, tuple[type, ...]] = {
    "string": (str,),
    "integer": (int,),
    "number": (int, float),
    "boolean": (bool,),
    "array": (list,),
    "object": (dict,),
}


def decode_arguments(given: object) -> Json:
    """Take an object, a string that holds one, or nothing."""
    if isinstance(given, str):
        try:
            given = from_json(given, allow_inf_nan=False) if given.strip() else None
        except (ValueError, TypeError) as error:
            raise InputError(
                f"`arguments` must be a JSON object, and this text is not JSON: {error}"
            ) from None
    if given is not None and not isinstance(given, dict):
        raise InputError(
            '`arguments` must be a JSON object, such as {"path": "a.txt"}, or a string holding one'
        )
    return given or {}


def missing_arguments(schema: Json, arguments: Json) -> Iterator[str]:
    """Name what `schema` requires and `arguments` lack. The rest is left to the upstream's leniency."""
    for place, part, value in _objects(schema, arguments):
        properties = as_object(part.get("properties"))
        for name in map(str, as_list(part.get("required"))):
            if name not in value and "default" not in as_object(properties.get(name)):
                yield f"{place}{name}"


def unknown_arguments(schema: Json, arguments: Json) -> list[str]:
    """Return the names that a schema does not list, unless it lists none or admits others."""
    listed = schema.get("properties")
    is_open = any(schema.get(key) or schema.get(key) == {} for key in _OPENING)
    return [name for name in arguments if name not in listed] if listed and not is_open else []


def misspelt_arguments(schema: Json, arguments: Json) -> dict[str, str]:
    """Return the listed name for each that differs from it only in case or separators, at any depth.

    Many servers ignore what they do not know, so `dry_run` for `dryRun` would make the change for real.
    """
    found: dict[str, str] = {}
    for _, part, value in _objects(schema, arguments):
        if unknown := unknown_arguments(part, value):
            listed = {letters(name): name for name in as_object(part["properties"]) if name not in value}
            found |= {name: listed[letters(name)] for name in unknown if letters(name) in listed}
    return found


def _objects(schema: Json, arguments: Json) -> Iterator[tuple[str, Json, Json]]:
    """Yield each object among the arguments that has a schema: its place, the schema, and the object."""

    def visit(written: object, value: object, place: str) -> Iterator[tuple[str, Json, Json]]:
        part = resolved(written, schema) if isinstance(value, dict | list) else {}
        if part and isinstance(value, list):
            for index, item in enumerate(value):
                yield from visit(part.get("items"), item, f"{place.removesuffix('.')}[{index}].")
        elif part and isinstance(value, dict):
            yield place, part, value
            for name, item in value.items():
                yield from visit(as_object(part.get("properties")).get(name), item, f"{place}{name}.")

    return visit(schema, arguments, "")


def typed_arguments(schema: Json, arguments: Json, *, drop_nulls: bool) -> Json:
    """Give values the type that their schema names, where nothing is lost: the index shows few types.

    So "5" becomes 5, 5 becomes "5", and JSON text becomes its list or object. With `drop_nulls`, an optional
    argument that is null and may not be is left out, as the cursor of a first page is.
    """

    def convert(written: object, value: Any) -> Any:
        part = resolved(written, schema)
        kinds = {str(kind) for kind in as_list(part.get("type")) or [part.get("type")]} - {"null"}
        wanted = _TYPES.get(kinds.pop(), ()) if len(kinds) == 1 else ()
        if wanted == (str,):
            return str(value) if type(value) is int else value
        if wanted and isinstance(value, str):
            with suppress(ValueError, TypeError):
                decoded = from_json(value, allow_inf_nan=False)
                exact = isinstance(decoded, dict | list) or json.dumps(decoded) == value
                value = decoded if type(decoded) in wanted and exact else value
        if isinstance(value, list) and "items" in part:
            return [convert(part["items"], item) for item in value]
        if isinstance(value, dict) and (properties := as_object(part.get("properties"))):
            return {name: convert(properties.get(name), item) for name, item in value.items()}
        return value

    def is_unset(name: str) -> bool:
        part = as_object(as_object(schema.get("properties")).get(name))
        optional = name not in as_list(schema.get("required"))
        return optional and str(part.get("type")) in _TYPES and not part.get("nullable")

    given = {k: v for k, v in arguments.items() if not (drop_nulls and v is None and is_unset(k))}
    return as_object(convert(schema, given))


def mismatches(schema: Any, value: Any) -> bool:
    """Say whether a value is plainly of another type than its schema's, or none of its choices."""
    if not isinstance(schema, dict):
        return False
    if isinstance(schema.get("enum"), list) and value not in schema["enum"]:
        return True
    kind = schema.get("type")
    if isinstance(kind, str) and type(value) not in _TYPES.get(kind, (type(value),)):
        return True
    if isinstance(value, list):
        return any(mismatches(schema.get("items"), item) for item in value)
    properties = as_object(schema.get("properties"))
    return any(mismatches(properties.get(name), item) for name, item in as_object(value).items())


def letters(name: str) -> str:
    """Return a name without its letter case and separators."""
    return name.lower().translate(_SEPARATORS)


def complaints(tool: str, invalid: ValidationError, schema: Json) -> str:
    """Say what is wrong with the arguments of one of CLAIR's own tools, without quoting their values."""
    known = list(schema.get("properties", {}))
    problems: dict[str, str] = {}
    for error in invalid.errors()[:20]:
        name = str(error["loc"][0])[:80] if error["loc"] else "arguments"
        if error["type"] == "missing" and len(error["loc"]) == 1:
            problem = f"`{name}` is missing."
        elif error["type"] == "extra_forbidden" and len(error["loc"]) == 1:
            problem = f"`{name}` is unknown." + (
                did_you_mean(name, known) or f" It takes {', '.join(known)}."
            )
        else:
            place = ".".join(map(str, error["loc"]))[:200] or name
            problem = f"`{place}`: {error['msg'].removeprefix('Value error, ')}."
        problems.setdefault(name, problem)
    return f"{tool}: {' '.join(problems.values())}"
