"""Read an upstream's lists of tools, prompts and resources, and read them again when they change."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any

from mcp import types
from mcp.shared.dispatcher import CallOptions
from mcp.shared.exceptions import MCPError
from pydantic import BaseModel, ValidationError

from clair.errors import UpstreamError
from clair.gateway.caller import Json
from clair.gateway.failure import FAILURES
from clair.gateway.listing import Listing, sound_tools

Send = Callable[[str, Json, CallOptions], Awaitable[Json]]

MAX_LISTED = 10_000
_SECONDS = 5
_MAX_FALSE_CHANGES = 3
_OTHER_LISTS: dict[str, tuple[str, str, str, type[BaseModel]]] = {
    "prompts": ("prompts/list", "prompts", "name", types.Prompt),
    "resources": ("resources/list", "resources", "uri", types.Resource),
    "templates": ("resources/templates/list", "resourceTemplates", "uriTemplate", types.ResourceTemplate),
}


class ListWatcher:
    def __init__(self, listing: Listing, version: list[int], save: Callable[[Listing], None]) -> None:
        """`version` is that of the running program. `save` is given the listing after each reading."""
        self.tools_current = asyncio.Event()
        self.all_current = asyncio.Event()
        self._stale = asyncio.Event()
        self._listing = listing
        self._version = version
        self._save = save

    def invalidate(self) -> None:
        self.tools_current.clear()
        self.all_current.clear()
        self._stale.set()

    def release_waiters(self) -> None:
        self.tools_current.set()
        self.all_current.set()

    async def read_tools(self, send: Send, seconds: float) -> None:
        self._stale.clear()
        tools, faults = sound_tools(await _read_pages(send, "tools/list", "tools", seconds))
        self._update(tools=tools, faults=faults)

    async def watch(self, send: Send, offers: Json, instructions: str, seconds: float) -> None:
        """Follow `read_tools`, and run until cancelled. A list that cannot be read stays as it was."""
        # The first call's result brings them, and may come before the other lists do.
        self._update(instructions=instructions)
        false_changes, before = 0, None
        while True:
            # A call waits for the tools only.
            if not self._stale.is_set():
                self.tools_current.set()
            found = await asyncio.gather(*(_read_other(send, offers, *how) for how in _OTHER_LISTS.values()))
            lists = {name: each for name, each in zip(_OTHER_LISTS, found, strict=True) if each is not None}
            self._update(**lists, version=self._version)
            # Some upstreams announce a change whenever they are listed.
            false_changes = false_changes + 1 if self._stale.is_set() and self._listing == before else 0
            if false_changes >= _MAX_FALSE_CHANGES or not self._stale.is_set():
                self._stale.clear()
                self.release_waiters()
            await self._stale.wait()
            before = self._listing
            with suppress(*FAILURES):
                await self.read_tools(send, seconds)

    def _update(self, **parts: Any) -> None:
        self._listing = replace(self._listing, **parts)
        self._save(self._listing)


async def _read_other(
    send: Send, offers: Json, method: str, key: str, identity: str, model: type[BaseModel]
) -> Json | None:
    try:
        sent = await _read_pages(send, method, key, _SECONDS) if method.partition("/")[0] in offers else []
    except FAILURES:
        return None
    items = {}
    for item in sent:
        with suppress(ValidationError):
            model.model_validate(item, by_name=False)
            items[item[identity]] = item
    return items


async def _read_pages(send: Send, method: str, key: str, seconds: float) -> list[Any]:
    """Read a list to its last page. An upstream that does not have the list has an empty one."""
    items: list[Any] = []
    cursors: set[str] = set()
    params: Json = {}
    while len(items) <= MAX_LISTED and len(cursors) <= MAX_LISTED:
        try:
            page = await send(method, params, {"timeout": seconds})
        except MCPError as error:
            if error.code == types.METHOD_NOT_FOUND and not params:
                return []
            raise
        if not isinstance(page.get(key), list):
            raise UpstreamError(f"its answer to {method} holds no list of {key}")
        items += page[key]
        cursor = page.get("nextCursor")
        if cursor is None or str(cursor) in cursors or not (cursor or page[key]):
            return items
        cursors.add(str(cursor))
        params = {"cursor": cursor}
    raise UpstreamError(f"it lists more than {MAX_LISTED:,} {key}, or pages of them")
