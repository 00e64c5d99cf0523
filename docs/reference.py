"""Writes the reference pages from the commands, the manifest's models and the tools' definitions.

python docs/reference.py
"""

import argparse
import json
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from clair.cli import COMMANDS, build_parser
from clair.engine.toolsets import own_tools
from clair.engine.toolsets.tool import OwnTool
from clair.manifest.model import Manifest
from clair.router.index import Index
from clair.router.tool_list import own_definitions

Json = dict[str, Any]

DOCS = Path(__file__).parent
_SHARED_FLAGS = ("help", "manifest", "json")
_TYPES = {"integer": "whole number", "boolean": "true or false", "array": "list"}
_BOUNDS = {"minimum": "from", "exclusiveMinimum": "above", "maximum": "up to"}


def pages() -> dict[str, str]:
    """Return the text of each generated page, by its file's name."""
    parts = {"commands.md": _commands(), "manifest-keys.md": _manifest_keys(), "tools.md": _tools()}
    note = "<!-- Written by docs/reference.py. Change the source, and run that script. -->"
    return {name: "\n\n".join([note, *filter(None, blocks)]) + "\n" for name, blocks in parts.items()}


def _commands() -> Iterator[str]:
    actions = build_parser(list(COMMANDS))._actions
    (commands,) = (action for action in actions if isinstance(action, argparse._SubParsersAction))
    with_json = (name for name, parser in commands.choices.items() if "--json" in parser.format_usage())
    yield "# Commands"
    yield (
        "Every command takes `--help`, and `--manifest PATH` for [the manifest](manifest.md) to use. "
        f"These print JSON with `--json`: {_codes(with_json)}."
    )
    for name, parser in commands.choices.items():
        yield f"## `clair {name}`"
        yield _sentence(parser.description)
        own = (action for action in parser._actions if action.dest not in _SHARED_FLAGS)
        yield _list((_spelling(action), (action.help or "").replace("%%", "%")) for action in own)


def _spelling(action: argparse.Action) -> str:
    choices = action.choices and "{" + ",".join(action.choices) + "}"
    value = "" if action.nargs == 0 else action.metavar or choices or action.dest.upper()
    return "`" + f"{', '.join(action.option_strings)} {value}".strip() + "`"


def _manifest_keys() -> Iterator[str]:
    yield "# The manifest's keys"
    yield (
        "[The manifest](manifest.md) says where the file lies, and how to check it. "
        "A value is text unless the brackets say otherwise."
    )
    schema = Manifest.model_json_schema()
    yield from _section("", schema, schema["$defs"])


def _section(path: str, schema: Json, definitions: Json) -> Iterator[str]:
    """Yield a model's plain keys, and then a section for each key that holds a model."""
    fields = schema["properties"]
    yield _list(_field(key, schema) for key in fields if not any(_models(fields[key])))
    for key, field in fields.items():
        for suffix, name in _models(field):
            inner = f"{path}.{key}{suffix}".lstrip(".")
            yield f"## `{inner}`"
            yield field["description"] + (" `false` switches it off." if _is_switch(field) else "")
            yield from _section(inner, definitions[name], definitions)


def _is_switch(field: Json) -> bool:
    return any(choice.get("type") == "boolean" for choice in field.get("anyOf", ()))


def _models(field: Json) -> Iterator[tuple[str, str]]:
    """Yield each model that a field holds, with what its key's path ends in."""
    inner = {"": field, "[]": field.get("items"), ".NAME": field.get("additionalProperties")}
    for suffix, schema in inner.items():
        if isinstance(schema, dict) and "$ref" in schema:
            yield suffix, schema["$ref"].rpartition("/")[2]
    for choice in field.get("anyOf", ()):
        yield from _models(choice)


def _tools() -> Iterator[str]:
    yield "# Tools"
    yield "`?` marks an optional argument."
    yield "## MCP tools"
    yield (
        "A client sees these, and any that you [pin](gateway.md#approvals). Their descriptions go on with "
        "[the index](routing.md#the-index). The [RFC](../RFC.md#5-replies) specifies arguments and replies."
    )
    tools = own_definitions(Index())
    yield _list((_signature(tool["name"], tool["inputSchema"]), tool["description"]) for tool in tools)
    yield "## Catalog tools"
    yield (
        "An agent runs these through `clair_call`, or `clair_call_readonly` where they only read. "
        "The toolsets below are off until the manifest names them, as in `toolsets: [files]`. "
        "An argument is text unless the brackets say otherwise."
    )
    always = own_tools([])
    yield from _catalog_tools(always)
    for toolset in Manifest.model_json_schema()["properties"]["toolsets"]["items"]["enum"]:
        yield f"## The `{toolset}` toolset"
        yield from _catalog_tools({id: tool for id, tool in own_tools([toolset]).items() if id not in always})


def _catalog_tools(tools: Mapping[str, OwnTool]) -> Iterator[str]:
    for id, tool in tools.items():
        schema = tool.input_schema
        yield f"**{_signature(id, schema)}**{', read-only' if tool.readonly else ''}. {tool.description}"
        # The signature already names each argument, and says whether it is required.
        arguments = (_field(name, {**schema, "required": ()}) for name in schema["properties"])
        yield _list((name, meaning) for name, meaning in arguments if meaning or name.endswith(")"))


def _signature(name: str, schema: Json) -> str:
    names = (key if key in schema.get("required", ()) else f"{key}?" for key in schema["properties"])
    return f"`{name}({', '.join(names)})`"


def _field(name: str, schema: Json) -> tuple[str, str]:
    """Return a field's name with its type and default, and its meaning."""
    field = schema["properties"][name]
    default = field.get("default")
    facts = [
        "" if isinstance(default, bool) else _value(field),
        "" if default in (None, "", []) else f"default `{_literal(default)}`",
        "required" if name in schema.get("required", ()) else "",
    ]
    said = "; ".join(filter(None, facts))
    return f"`{name}` ({said})" if said else f"`{name}`", field.get("description", "")


def _value(field: Json) -> str:
    if "anyOf" in field:
        # A choice with several types is the single value that may stand for a list of one.
        choices = (one for one in field["anyOf"] if one.get("type") != "null")
        return " or ".join(_value(one) for one in choices if not isinstance(one.get("type"), list))
    if "enum" in field:
        return _codes(map(_literal, field["enum"]))
    if "enum" in field.get("items", ()):
        return f"list of {_value(field['items'])}"
    kind = field.get("type", "object")
    if kind == "string":
        return ""
    bounds = (f"{words} {field[key]:,}" for key, words in _BOUNDS.items() if key in field)
    return " ".join([_TYPES.get(kind, kind), *bounds])


def _literal(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value)


def _sentence(words: str) -> str:
    return f"{words[0].upper()}{words[1:]}."


def _codes(words: Iterable[str]) -> str:
    return ", ".join(f"`{word}`" for word in words)


def _list(entries: Iterable[tuple[str, str]]) -> str:
    return "\n".join(
        f"- {name}: {' '.join(meaning.split())}" if meaning else f"- {name}" for name, meaning in entries
    )


if __name__ == "__main__":
    for file_name, page in pages().items():
        (DOCS / file_name).write_text(page, encoding="utf-8", newline="\n")
