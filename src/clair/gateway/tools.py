"""An upstream's tools, as the manifest lets them be used."""

import hashlib
import re
from dataclasses import dataclass
from typing import Any

from clair.json_values import as_object
from clair.manifest.servers import Server

# Clients put their own name for CLAIR in front, as in `mcp__clair__`, and providers allow 64 in all.
MAX_LISTED_NAME = 48
ALWAYS_ASK = "anthropic/requiresUserInteraction"
"""The key in a tool's `_meta` that makes Claude Code ask before every call, whatever was approved."""


@dataclass(frozen=True)
class UpstreamTool:
    server: str
    name: str
    definition: dict[str, Any]
    """As the upstream sent it."""
    readonly: bool = False
    """In the server's `readonly` list. The upstream's own annotation does not count."""
    listed_as: str | None = None
    """The name under which the client sees it, if it is pinned."""

    @property
    def id(self) -> str:
        return f"{self.server}.{self.name}"

    @property
    def description(self) -> str:
        return str(self.definition.get("description") or self.definition.get("title") or "")

    @property
    def says_it_only_reads(self) -> bool:
        return says_it_only_reads(self.definition)

    @property
    def input_schema(self) -> dict[str, Any]:
        schema: dict[str, Any] = self.definition["inputSchema"]
        return schema


def upstream_tool(server: str, entry: Server, definition: dict[str, Any]) -> UpstreamTool:
    name = definition["name"]
    listed_as = listed_name(server, name) if entry.pins(name) or always_asks(definition) else None
    return UpstreamTool(server, name, definition, entry.only_reads(name), listed_as)


def says_it_only_reads(definition: dict[str, Any]) -> bool:
    return as_object(definition.get("annotations")).get("readOnlyHint") is True


def always_asks(definition: dict[str, Any]) -> bool:
    """Say whether the upstream wants a person to approve each call. Only a pinned tool can keep that mark."""
    return bool(as_object(definition.get("_meta")).get(ALWAYS_ASK))


def listed_name(server: str, name: str) -> str:
    """Return `server__name`, or where that is too long or could be another's, a short form of its own."""
    plain = f"{server}__{name}"
    unambiguous = plain.partition("__")[0] == server
    if unambiguous and len(plain) <= MAX_LISTED_NAME and re.fullmatch(r"[A-Za-z0-9_-]+", plain):
        return plain
    mark = hashlib.sha256(f"{server}.{name}".encode(errors="replace")).hexdigest()[:8]
    end = f"__{name[:26]}_{mark}"
    return re.sub(r"[^A-Za-z0-9_-]", "_", server[: MAX_LISTED_NAME - len(end)] + end)
