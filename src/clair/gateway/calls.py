"""Call an upstream's tool. The manifest's rules wrap the cache, which wraps the forwarding."""

import hashlib
import json
from dataclasses import dataclass
from itertools import islice
from typing import Literal

from mcp import types

from clair.errors import AccessError, InputError, NotFoundError, did_you_mean
from clair.gateway.arguments import missing_arguments, misspelt_arguments, typed_arguments
from clair.gateway.caller import Caller, Json
from clair.gateway.failure import RefusalError
from clair.gateway.tools import always_asks, listed_name, says_it_only_reads
from clair.gateway.upstream import Upstream
from clair.manifest.servers import Server

Door = Literal["call", "readonly", "pinned"]
"""What the client approved: `clair_call`, `clair_call_readonly`, or the tool itself."""


@dataclass(frozen=True)
class CallOutcome:
    result: types.CallToolResult
    age: float | None = None
    """Of a result from the cache, in seconds."""
    cached: bool | None = None
    """None where no cache applies."""
    personal: bool = False
    """It rests on an answer of the caller's."""


def check_permitted(server: str, entry: Server, tool: str, door: Door) -> None:
    if entry.held:
        raise AccessError(
            f"{server}.{tool} cannot run while the manifest is broken, since its entry may deny it. "
            "See `clair validate-manifest`."
        )
    if not entry.permits(tool):
        rule = "deny" if entry.denies(tool) else "allow"
        raise AccessError(f"{server}.{tool} is denied by the `{rule}` list of its server in the manifest")
    if door != "pinned" and entry.pins(tool):
        raise _pinned(server, tool)
    if door == "readonly" and not entry.only_reads(tool):
        raise AccessError(f"{server}.{tool} is not in its server's `readonly` list. Use clair_call.")


def _pinned(server: str, tool: str) -> AccessError:
    return AccessError(
        f"{server}.{tool} is pinned: call the tool {listed_name(server, tool)} directly. "
        "If the client does not list it, restart CLAIR."
    )


async def call_cached(
    upstream: Upstream, tool: str, arguments: Json, caller: Caller, door: Door
) -> CallOutcome:
    entry, cache = upstream.entry, upstream.cache
    if not entry.cache_ttl or not entry.only_reads(tool):
        with cache.writing():
            return await _forward(upstream, tool, arguments, caller, door)
    key = hashlib.sha256(json.dumps([tool, arguments, door == "pinned"], sort_keys=True).encode()).digest()
    if kept := cache.get(key, entry.cache_ttl):
        return CallOutcome(types.CallToolResult.model_validate_json(kept[0]), kept[1], cached=True)
    generation = cache.generation
    outcome = await _forward(upstream, tool, arguments, caller, door)
    if not outcome.result.is_error and not outcome.personal:
        cache.put(key, outcome.result.model_dump_json(by_alias=True), generation)
    return CallOutcome(outcome.result, cached=False)


async def _forward(upstream: Upstream, tool: str, arguments: Json, caller: Caller, door: Door) -> CallOutcome:
    async with upstream.request(caller) as request:
        schema, arguments = await _checked(upstream, tool, arguments)
        if door != "pinned" and upstream.listing and always_asks(upstream.listing.tools[tool]):
            raise _pinned(upstream.name, tool)
        try:
            result = await request.send(
                "tools/call", {"name": tool, "arguments": arguments}, types.CallToolResult, schema
            )
        except RefusalError as refusal:
            if refusal.error.code == types.INVALID_PARAMS:
                raise InputError(str(refusal)) from None
            raise
    # If the call changed the upstream's tools, the next route must already know.
    await upstream.lists_settled()
    return CallOutcome(result, personal=request.asked)


async def _checked(upstream: Upstream, tool: str, given: Json) -> tuple[Json, Json]:
    """Return the tool's schema and the arguments to send.

    Refuse only by a list that was just read: not every upstream tells when its tools change.
    """
    for reread in (False, True):
        await upstream.lists_settled(reread=reread)
        tools = upstream.listing.tools if upstream.listing else {}
        schema: Json = tools.get(tool, {}).get("inputSchema", {})
        # To a tool that writes, null can mean "clear this".
        reads = upstream.entry.only_reads(tool) or says_it_only_reads(tools.get(tool, {}))
        arguments = typed_arguments(schema, given, drop_nulls=reads)
        missing = list(islice(missing_arguments(schema, arguments), 20))
        misspelt = misspelt_arguments(schema, arguments)
        if schema and not missing and not misspelt:
            return schema, arguments
    if missing:
        raise InputError(f"{upstream.name}.{tool} is missing: {', '.join(missing)}")
    if misspelt:
        names = ", ".join(f"{right} for {wrong}" for wrong, right in misspelt.items())
        raise InputError(f"{upstream.name}.{tool} was not called: write {names}")
    known = [f"{upstream.name}.{name}" for name in tools if upstream.entry.permits(name)]
    advice = (
        did_you_mean(f"{upstream.name}.{tool[:200]}", known)
        or f" clair_get {upstream.name}.* lists its tools."
    )
    raise NotFoundError(f'upstream "{upstream.name}" has no tool {tool[:200]}.{advice}')
