"""The manifest's upstreams."""

import math
import re
from collections.abc import Collection, Iterable
from fnmatch import fnmatchcase
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from clair.manifest.section import Section, Texts

_KEYS = {
    "serverUrl": "url",
    "httpUrl": "url",
    "environment": "env",
    "transport": "type",
    "transportType": "type",
    "envFile": "env_file",
}
_TYPES = {"local": "stdio", "streamablehttp": "http", "streamable": "http", "remote": None}
# These say what the client approves, shows or watches. An approval is no proof that a tool only reads.
_THE_CLIENTS_OWN = ("alwaysAllow", "autoApprove", "description", "watchPaths", "gallery", "version", "dev")


class OAuth(Section):
    """A registered OAuth client, for a server that does not register clients by itself."""

    issuer: str | None = None
    """The authorization server with which it is registered. Its secret goes to no other."""
    client_id: str | None = Field(None, alias="clientId")
    """The id under which the client is registered."""
    client_secret: str | None = Field(None, alias="clientSecret", repr=False)
    """Its secret, if it has one."""
    scope: str | None = None
    """The scopes to ask for, separated by spaces."""
    callback_port: int = Field(0, alias="callbackPort", ge=0, le=65535)
    """The port of the redirect address, `http://127.0.0.1:PORT/callback`. By default, a free one."""


class Server(Section):
    """An upstream, written as in a client's `mcpServers`. `${NAME}` stands for an environment variable."""

    command: str | None = None
    """A program that speaks MCP over stdio. A relative path starts at the manifest."""
    args: Texts = ()
    """The program's arguments."""
    env: dict[str, str] = Field(default_factory=dict, repr=False)
    """Variables that are added to the program's environment."""
    env_file: str | None = None
    """A file of `NAME=value` lines, added to the program's environment."""
    cwd: str | None = None
    """Where the program starts, never in `CLAIR_HOME`. By default, in the first root."""
    url: str | None = None
    """The address of a remote server, in place of `command`."""
    type: Literal["stdio", "http", "sse"] | None = None
    """By default, a `url` is tried as streamable HTTP and then as SSE."""
    headers: dict[str, str] = Field(default_factory=dict, repr=False)
    """HTTP headers for a remote server."""
    oauth: OAuth | bool = True
    """Sign in through the browser when the server asks for it."""
    timeout: float | None = Field(None, gt=0)
    """Seconds that a call may go without an answer or progress. From 1,000 up, milliseconds.

    Without it, CLAIR waits as long as the client does.
    """
    disabled: bool = False
    """Keep the entry without using it."""
    triggers: Texts = ()
    """Words that load those of this server's tools that fit the task."""
    allow: Texts | None = None
    """The only tools that can be found and called, by name or id. In all four lists, `*` is a wildcard."""
    deny: Texts = ()
    """Tools that can be neither found nor called."""
    readonly: Texts = ()
    """Tools that `clair_call_readonly` may call."""
    pin: Texts = ()
    """Tools that are listed to the client directly, so that its own approval applies to each."""
    max_result_tokens: int = Field(8000, ge=500)
    """A larger result is stored, and shrunk or paged."""
    cache_ttl: float = Field(0, ge=0)
    """Seconds for which the results of `readonly` tools are kept."""

    @model_validator(mode="before")
    @classmethod
    def _from_a_clients_spelling(cls, written: Any) -> Any:
        if not isinstance(written, dict):
            return written
        entry = {_KEYS.get(key, key): value for key, value in written.items() if key not in _THE_CLIENTS_OWN}
        if isinstance(entry.get("command"), list) and entry["command"]:
            entry["command"], *words = entry["command"]
            entry["args"] = words + _listed(entry.get("args", []))
        if isinstance(entry.get("type"), str):
            kind = re.sub("[-_ ]", "", entry["type"].lower())
            entry["type"] = _TYPES.get(kind, kind)
        if "disabledTools" in entry:
            entry["deny"] = _listed(entry.get("deny", [])) + _listed(entry.pop("disabledTools"))
        if str(entry.pop("enabled", True)).lower() in ("false", "no", "off", "0"):
            entry["disabled"] = True
        return entry

    @model_validator(mode="after")
    def _has_one_address(self) -> Self:
        if bool(self.command) == bool(self.url) and not self.disabled:
            raise ValueError("give either `command`, the program to start, or `url`")
        if self.url and not self.url.lower().startswith(("http://", "https://", "${", "{env:")):
            raise ValueError("`url` must start with http:// or https://")
        if isinstance(self.oauth, OAuth) and self.oauth.client_id and not self.oauth.issuer:
            raise ValueError("an OAuth client needs its `issuer`: the URL of the server that registered it")
        return self

    @property
    def timeout_seconds(self) -> float:
        """Some clients write seconds and others milliseconds, under the same key."""
        if self.timeout is None:
            return math.inf
        return self.timeout / 1000 if self.timeout >= 1000 else self.timeout

    @property
    def start_seconds(self) -> float:
        """How long a start or a tool list may take. No client waits on those, so they need a limit."""
        return self.timeout_seconds if self.timeout else 120

    @property
    def held(self) -> bool:
        """Whether no tool may run, because the manifest is broken and this entry cannot be understood."""
        return False

    def permits(self, tool: str) -> bool:
        return (self.allow is None or _names(self.allow, tool)) and not self.denies(tool)

    def denies(self, tool: str) -> bool:
        return _restricts(self.deny, tool)

    def pins(self, tool: str) -> bool:
        return _restricts(self.pin, tool)

    def only_reads(self, tool: str) -> bool:
        return bool(self.readonly) and _names(self.readonly, tool)


def _names(patterns: Iterable[str], tool: str) -> bool:
    """Say whether one of a server's lists names `tool`. Clients write `repo.delete` as `repo_delete`."""
    spellings = {tool, re.sub("[^A-Za-z0-9_-]", "_", tool)}
    return any(tool == pattern or fnmatchcase(name, pattern) for pattern in patterns for name in spellings)


def _restricts(patterns: tuple[str, ...], tool: str) -> bool:
    """A guard that misses fails silently, so `move_file` also stands for `Move-File` and `moveFile`."""
    return bool(patterns) and (
        _names(patterns, tool)
        or _names((_in_snake_case(pattern) for pattern in patterns), _in_snake_case(tool))
        or _names(map(str.casefold, patterns), tool.casefold())
    )


def _in_snake_case(name: str) -> str:
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z])|[-. ]", "_", name.strip()).casefold()


def _listed(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else [value]


def _usable_name(name: str) -> str:
    if name.casefold() == "clair":
        raise ValueError('the name "clair" is kept for CLAIR\'s own tools. Rename this server.')
    if "." in name or not name.strip():
        better = name.replace(".", "-").strip() or "server"
        raise ValueError(
            f'a tool\'s id is server.tool, so a server needs a name with no dot. Use "{better}".'
        )
    return name


def unmatched_guards(server: str, patterns: Collection[str], tools: Collection[str]) -> list[str]:
    """Return the patterns of a `deny` or `pin` list that match no tool, without the server's prefix."""
    forms = {pattern: _bare_name(server, pattern, guard=True) or pattern for pattern in patterns}
    used = {bare for typed, bare in forms.items() if any(_restricts((typed, bare), tool) for tool in tools)}
    return [bare for bare in dict.fromkeys(forms.values()) if bare not in used]


def _bare_name(server: str, name: str, guard: bool) -> str | None:
    """Kilo Code's `server_tool` may also be a tool's own name, so it is read that way only for a `guard`."""
    separator = "[./:]|__" + "|_(?![*?])" * guard
    found = re.fullmatch(rf"(?:mcp__(?:clair__)?)?{re.escape(server)}(?:{separator})(.+)", name)
    return found[1] if found else None


def with_bare_names(servers: dict[str, Server]) -> dict[str, Server]:
    """CLAIR shows a tool as `server.tool` and clients as `mcp__server__tool`, and people copy those."""

    def widened(server: str, entry: Server) -> Server:
        guards = ("deny", "pin")
        lists = {key: getattr(entry, key) for key in ("allow", "readonly", *guards)}
        return entry.model_copy(
            update={
                key: (*names, *bare)
                for key, names in lists.items()
                if (
                    bare := [
                        found for name in names or () if (found := _bare_name(server, name, key in guards))
                    ]
                )
            }
        )

    return {server: widened(server, entry) for server, entry in servers.items()}


_ServerName = Annotated[str, AfterValidator(_usable_name)]
Servers = Annotated[dict[_ServerName, Server], AfterValidator(with_bare_names)]
