"""What an upstream offers, made safe to rely on, and kept on disk so that routing starts nothing."""

import json
import logging
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from pydantic import TypeAdapter

from clair.errors import StorageError
from clair.gateway.caller import Json
from clair.home import home, state_path, write_atomically

MAX_SCHEMA_DEPTH = 64
_FORMAT = 1

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Listing:
    tools: dict[str, Json] = field(default_factory=dict)
    prompts: dict[str, Json] = field(default_factory=dict)
    resources: dict[str, Json] = field(default_factory=dict)
    templates: dict[str, Json] = field(default_factory=dict)
    instructions: str = ""
    faults: list[str] = field(default_factory=list)
    """What was wrong with the tools' definitions."""
    version: list[int] | None = None
    """Of the program that sent it. None until all its lists have been read."""


def read_listing(key: str) -> Listing | None:
    """Return None where there is none, or only a damaged one or one in another format."""
    try:
        kept = json.loads((home() / "upstreams" / f"{key}.json").read_bytes())
        listing = TypeAdapter(Listing).validate_python(kept["listing"])
        is_whole = kept["format"] == _FORMAT and kept["listing"].keys() == vars(listing).keys()
    except (OSError, ValueError, LookupError, TypeError, RecursionError):
        return None
    return listing if is_whole and sound_tools(listing.tools.values())[0] == listing.tools else None


def write_listing(key: str, listing: Listing) -> None:
    content = json.dumps({"format": _FORMAT, "listing": vars(listing)})
    try:
        write_atomically(state_path("upstreams", f"{key}.json"), content.encode())
    except StorageError as error:
        log.warning("an upstream's tool list is not cached: %s", error)


def sound_tools(sent: Iterable[Any]) -> tuple[dict[str, Json], list[str]]:
    """Return the tools by name, and their faults. One faulty definition costs no other tool its place."""
    tools: dict[str, Json] = {}
    faults = []
    for tool in sent:
        name = tool.get("name") if isinstance(tool, dict) else None
        if not isinstance(name, str) or not name or not name.isprintable():
            faults.append("a tool without a usable name is left out")
        elif name in tools:
            faults.append(f"{name} is listed twice")
        else:
            schema = _sound_schema(tool.get("inputSchema"))
            if schema != tool.get("inputSchema"):
                faults.append(f"{name} has a faulty schema")
            tools[name] = {
                key: value for key, value in tool.items() if key == "inputSchema" or _is_shallow(value)
            }
            tools[name]["inputSchema"] = schema
    return tools, faults


def _sound_schema(sent: object) -> Json:
    """Keep what holds of a schema. The upstream still judges the arguments itself."""
    if not isinstance(sent, dict) or not _is_shallow(sent):
        return {"type": "object"}
    schema = {**sent, "type": "object"}
    properties, required = schema.get("properties", {}), schema.get("required", [])
    if not isinstance(properties, dict):
        del schema["properties"]
    elif properties:
        schema["properties"] = {
            name: value if isinstance(value, dict | bool) else {} for name, value in properties.items()
        }
    if not isinstance(required, list) or not all(isinstance(name, str) for name in required):
        del schema["required"]
    if not isinstance(schema.get("$schema", ""), str):
        del schema["$schema"]
    return schema


def _is_shallow(value: object) -> bool:
    level = [value]
    for _ in range(MAX_SCHEMA_DEPTH + 1):
        nested = (outer for outer in level if isinstance(outer, (dict, list)))
        level = [
            inner for outer in nested for inner in (outer.values() if isinstance(outer, dict) else outer)
        ]
        if not level:
            return True
    return False
