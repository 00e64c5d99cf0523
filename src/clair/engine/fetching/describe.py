"""A tool, or all of a server's, as an agent reads them before a call."""

from collections.abc import Iterable
from itertools import groupby

from clair import tokens
from clair.gateway.listing import Listing
from clair.gateway.tools import listed_name
from clair.offload.subtasks import Subtask
from clair.reply import compact_json
from clair.router.items import Tool
from clair.router.signature import CUT, call_form

_PURPOSE_TOKENS = 30


def describe_tool(tool: Tool) -> str:
    schema = f"Input schema: {compact_json(tool.schema)}\n" if CUT in tool.signature else ""
    return f"# Call with {tool.call_with}\n{tool.signature}\n{schema}"


def describe_subtask(subtask: Subtask) -> str:
    options = ", ".join(name + "?" * (name not in subtask.required) for name in subtask.options)
    return f"# Run with clair_offload\n{subtask.id}: {subtask.description}\n options: {options}\n"


def describe_server(server: str, tools: Iterable[Tool], listing: Listing) -> str:
    """Return the server's instructions, its share of `tools` with a line each, and what else it offers."""
    own = sorted((tool for tool in tools if tool.server == server), key=lambda tool: tool.call_with)
    sections = [listing.instructions.strip()]
    for door, alike in groupby(own, lambda tool: tool.call_with):
        lines = (f"{call_form(tool.id, tool.schema)} {_purpose(tool)}".rstrip() for tool in alike)
        sections.append("\n".join([f"# Call with {door}", *lines]))
    if uris := [f"{server}/{uri}" for uri in (*listing.resources, *listing.templates)]:
        sections.append("\n".join(["# Resources, for clair_get", *uris]))
    if prompts := [listed_name(server, name) for name in listing.prompts]:
        sections.append("\n".join(["# Prompts, which the client offers to its user", *prompts]))
    return "\n\n".join(filter(None, sections)) + "\n" if any(sections) else f'"{server}" offers nothing\n'


def _purpose(tool: Tool) -> str:
    """Return the first sentences of a tool's description, with an ellipsis if there are more."""
    whole = " ".join(tool.description.split())
    kept = tokens.head(whole, _PURPOSE_TOKENS)
    if kept == whole:
        return whole
    return f"{kept[: kept.rfind('. ') + 1] or kept.rpartition(' ')[0] or kept} …"
