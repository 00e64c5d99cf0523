"""Call a catalog tool: one of CLAIR's own, or an upstream's."""

import json
import time
from collections.abc import Callable, Collection
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING, Any

from mcp import types
from pydantic import ValidationError
from pydantic_core import to_json

from clair import tokens
from clair.callers import CallerKind, recipient
from clair.engine.calls.ids import MCP_TOOLS, meant
from clair.engine.calls.limit import Limited, quick_size, within_limit
from clair.engine.calls.notes import ScriptNotes, Told, definition_note, server_note, tool_note, unknown_note
from clair.engine.toolsets import own_tools
from clair.engine.toolsets.script import ScriptArguments
from clair.engine.toolsets.tool import OwnTool
from clair.errors import AccessError, ClairError, InputError, NotFoundError, UpstreamError, did_you_mean
from clair.gateway.arguments import complaints, decode_arguments
from clair.gateway.caller import Caller, Json
from clair.gateway.calls import Door, call_cached, check_permitted
from clair.gateway.failure import RefusalError
from clair.gateway.loop import in_thread, submit
from clair.gateway.results import texts_of
from clair.gateway.upstreams import Upstreams
from clair.ledger.record import Record
from clair.ledger.recorder import Recorder
from clair.manifest.source import ManifestSource
from clair.shrink import is_file_read
from clair.shrink.output import shrink_or_page
from clair.store import Store

if TYPE_CHECKING:
    from clair.engine.calls.scripts import Scripts


@dataclass
class Calls:
    _source: ManifestSource
    _upstreams: Upstreams
    _run_tool: Callable[[OwnTool, Any], str]
    _scripts: Callable[[], "Scripts"]
    _store: Store
    _recorder: Recorder
    _kind: CallerKind
    _told: Told = field(default_factory=Told)

    def call_blocking(
        self, tool: str, arguments: object = None, *, readonly: bool = False
    ) -> types.CallToolResult:
        try:
            text = arguments if isinstance(arguments, str) else to_json(arguments).decode()
        except ValueError as error:
            raise InputError(f"`arguments` must be a JSON object: {error}") from None
        pending = submit(self.call(tool, text, "readonly" if readonly else "call", Caller()))
        try:
            return pending.result()
        finally:
            pending.cancel()

    async def call(
        self, tool: str, arguments: object, door: Door, caller: Caller, notes: ScriptNotes | None = None
    ) -> types.CallToolResult:
        """Call a tool, on the gateway's loop. The tool's own error is a result. Others raise ClairError.

        A script passes `notes`. Its result is never shrunk, and warnings for the agent go to `notes`.
        """
        started = time.perf_counter()
        server = name = ""
        event = Record("call", ok=False)
        try:
            written = tokens.well_formed(tool).strip()
            # The client approved a pinned tool by its own name, which no other may take over.
            server, name = written.split(".", 1) if door == "pinned" else self._identify(written)
            given = decode_arguments(arguments)
            if server == "clair":
                limited, cached = await self._call_own(f"clair.{name}", given, door, caller, notes), None
            else:
                forward = partial(self._call_whole, notes=notes) if notes else self._call_upstream
                try:
                    limited, cached = await forward(server, name, given, door, caller)
                except NotFoundError:
                    # Nothing ran, and the upstream's tools were just read, perhaps for the first time.
                    asked, (server, name) = name, self._identify(f"{server}.{name}")
                    if name == asked or door == "pinned":
                        raise
                    limited, cached = await forward(server, name, given, door, caller)
            sizes = limited.tokens, limited.tokens_before
            event = Record(
                "call", "", *sizes, ok=not limited.result.is_error, cached=cached, handle=limited.handle
            )
            return limited.result
        except ClairError as error:
            size = tokens.count(str(error))
            event = replace(event, tokens=size, baseline=size)
            raise
        finally:
            known = f"{server}.{name}" if self._exists(server, name) else ""
            # No route offers a pinned or a denied tool, so calling one is no miss.
            entry = self._source.current().servers.get(server)
            item = known if known and door != "pinned" and (not entry or entry.permits(name)) else None
            self._recorder.record(
                replace(event, name=known, item=item, latency_ms=(time.perf_counter() - started) * 1000)
            )

    async def _call_upstream(
        self, server: str, name: str, arguments: Json, door: Door, caller: Caller
    ) -> tuple[Limited, bool | None]:
        upstream = self._upstreams.named(server)
        check_permitted(server, upstream.entry, name, door)
        told = self._told.of(recipient(self._kind))

        def explained(*, failed: bool, refused: bool = False) -> str | None:
            definition = upstream.listing and upstream.listing.tools.get(name)
            if not definition:
                return None
            if refused:
                return definition_note(f"{server}.{name}", definition)
            # The client shows a pinned tool's definition itself.
            if door == "pinned":
                return None
            return tool_note(f"{server}.{name}", definition, arguments, told, failed=failed)

        try:
            outcome = await call_cached(upstream, name, arguments, caller, door)
        except (InputError, UpstreamError) as error:
            message = str(error)
            if len(message) > upstream.entry.max_result_tokens:
                message = await in_thread(shrink_or_page, self._store, message)
            if isinstance(error, InputError | RefusalError):
                note = explained(failed=True, refused=isinstance(error, InputError))
                message = f"{message}\n{note}" if note else message
            error.args = (message,)
            raise
        upstream.note_links(outcome.result.content)
        if not outcome.result.content and (structured := outcome.result.structured_content) is not None:
            outcome.result.content = [types.TextContent(text=json.dumps(structured, ensure_ascii=False))]
        texts, limit = texts_of(outcome.result), upstream.entry.max_result_tokens
        size = quick_size(texts)
        if size is not None and size <= limit:
            limited = Limited(outcome.result, size, size)
        else:
            file_read = is_file_read(name, arguments)
            limited = await in_thread(
                within_limit, self._store, outcome.result, texts, limit, file_read=file_read
            )
        notes = []
        # A program that calls from Python expects the result as it was sent.
        if self._kind != "local" or outcome.result.is_error:
            notes.append(explained(failed=outcome.result.is_error))
        if self._kind != "local" and upstream.listing:
            notes.append(server_note(server, upstream.listing.instructions, told))
        if outcome.age is not None:
            notes.append(f"[cached result, age {outcome.age:.0f} s]")
        return _with_notes(limited, [note for note in notes if note]), outcome.cached

    async def _call_whole(
        self, server: str, name: str, arguments: Json, door: Door, caller: Caller, notes: ScriptNotes
    ) -> tuple[Limited, bool | None]:
        upstream, id, failed = self._upstreams.named(server), f"{server}.{name}", True
        check_permitted(server, upstream.entry, name, door)
        try:
            outcome = await call_cached(upstream, name, arguments, caller, door)
            failed = outcome.result.is_error
        finally:
            if self._kind != "local" and upstream.listing:
                notes.instructions[server] = upstream.listing.instructions
            if definition := upstream.listing and upstream.listing.tools.get(name):
                notes.failed = (id, definition) if failed else None
                if warning := unknown_note(id, definition, arguments):
                    notes.warnings[id] = warning
        upstream.note_links(outcome.result.content)
        return Limited(outcome.result, 0, 0), outcome.cached

    async def _call_own(
        self, id: str, arguments: Json, door: Door, caller: Caller, notes: ScriptNotes | None
    ) -> Limited:
        tool, checked = await in_thread(self._check_own, id, arguments, door)
        if not isinstance(checked, ScriptArguments):
            return await in_thread(self._run_own, tool, checked, whole=notes is not None)
        own = notes or ScriptNotes()
        # The script reports its own progress, which must rise, and a call's would start again from 0.
        call = partial(self.call, caller=replace(caller, progress=None), notes=own)
        scripts = await in_thread(self._scripts)
        limited = await scripts.run(checked.code, call, door, own, caller.progress, whole=notes is not None)
        if notes:
            return limited
        told = self._told.of(recipient(self._kind))
        return _with_notes(limited, own.texts(told, script_failed=limited.result.is_error))

    def _check_own(self, id: str, arguments: Json, door: Door) -> tuple[OwnTool, object]:
        tools = own_tools(self._source.current().toolsets)
        if id not in tools:
            advice = (
                did_you_mean(id, tools) or " Optional tools are switched on by `toolsets` in the manifest."
            )
            raise NotFoundError(f"CLAIR has no tool {id[:200]}.{advice}")
        tool = tools[id]
        if door == "readonly" and not tool.readonly and tool.arguments is not ScriptArguments:
            raise AccessError(f"{id} does more than read. Use clair_call.")
        try:
            return tool, tool.arguments.model_validate(arguments)
        except ValidationError as error:
            message = complaints(id, error, tool.input_schema)
            raise InputError(f"{message}\n{definition_note(id, tool.definition)}") from None

    def _run_own(self, tool: OwnTool, arguments: object, *, whole: bool) -> Limited:
        tool = replace(tool, run=tool.whole) if whole and tool.whole else tool
        text = tokens.well_formed(self._run_tool(tool, arguments))
        size = 0 if whole else tokens.count(text)
        return Limited(types.CallToolResult(content=[types.TextContent(text=text)]), size, size)

    def _identify(self, tool: str) -> tuple[str, str]:
        """Return the server and the name. The manifest's rules judge those, not what was written."""
        manifest, upstreams = self._source.current(), self._upstreams.all()
        own = own_tools(manifest.toolsets)
        names: dict[str, Collection[str]] = {n: u.listing.tools for n, u in upstreams.items() if u.listing}
        names["clair"] = [id.removeprefix("clair.") for id in own]
        if tool.replace("clair.", "clair_", 1) in MCP_TOOLS:
            raise NotFoundError(f"{tool.replace('.', '_')} is no catalog tool. Call it directly.")
        for separator in (".", "__", "/", ":"):
            server, _, name = tool.partition(separator)
            if name and (server == "clair" or server in manifest.servers):
                known = names.get(server, ())
                alike = [] if name in known else meant(f"{server}.{name}", {server: known})
                return alike[0] if len(alike) == 1 else (server, name)
        tools = self._upstreams.tools()
        alike = [(known.server, known.name) for known in tools if tool == known.listed_as] or meant(
            tool, names
        )
        ids = dict.fromkeys([*(known.id for known in tools), *own])
        permitted = [pair for pair in alike if ".".join(pair) in ids]
        if len(found := permitted or alike) == 1:
            return found[0]
        advice = (
            f" Use {' or '.join(map('.'.join, permitted[:5]))}." if permitted else did_you_mean(tool, ids)
        )
        usual = " An id is server.tool, as clair_call lists it. Call the client's own tools directly."
        raise NotFoundError(f'no catalog tool is called "{tool[:200]}".{advice or usual}')

    def _exists(self, server: str, name: str) -> bool:
        if server == "clair":
            return f"clair.{name}" in own_tools(self._source.current().toolsets)
        upstream = self._upstreams.all().get(server)
        return bool(upstream and upstream.listing and name in upstream.listing.tools)


def _with_notes(limited: Limited, notes: list[str]) -> Limited:
    blocks, content = [types.TextContent(text=note) for note in notes], limited.result.content
    # A cut result ends with the line that names its handle.
    limited.result.content = [*blocks, *content] if limited.handle else [*content, *blocks]
    return replace(limited, tokens=limited.tokens + sum(map(tokens.count, notes)))
