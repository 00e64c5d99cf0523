"""`tools/list` and `tools/call`."""

import logging
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from mcp import types
from mcp.shared.exceptions import MCPError
from mcp.types.version import MODERN_PROTOCOL_VERSIONS

from clair.callers import http_peer, http_session, patience
from clair.engine.calls import arguments
from clair.engine.engine import Engine
from clair.engine.routing.listing import list_skills
from clair.errors import ClairError, NotFoundError, did_you_mean
from clair.gateway.caller import Json
from clair.gateway.calls import Door
from clair.gateway.failure import RefusalError
from clair.gateway.loop import in_thread
from clair.router.tool_list import Listed
from clair.server.relay import Context, Relay, session_id
from clair.server.waiting import FIRST_SECONDS, Progress, is_agent, patience_of, with_progress
from clair.tokens import well_formed

_DOORS: dict[str, Door] = {"clair_call": "call", "clair_call_readonly": "readonly"}

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Wait:
    began: float
    patience: float
    is_agent: bool

    def left(self, *, patient: bool) -> float:
        return max(0, self.began + (self.patience if patient else FIRST_SECONDS) - time.monotonic())


class Tools:
    def __init__(self, engine: Engine, relay: Relay) -> None:
        self._engine = engine
        self._relay = relay
        self._definitions = engine.definitions

    async def list(self, context: Context, _: types.PaginatedRequestParams | None) -> types.ListToolsResult:
        listed = await in_thread(self._definitions.give)
        client = context.session.client_params
        tools = listed.for_client(client.client_info.name if client else None)
        return types.ListToolsResult.model_validate({"tools": tools})

    def schema(self, name: str) -> Json | None:
        """Spare the SDK a `tools/list` of its own for each call over HTTP."""
        given = self._definitions.given
        return (
            next((t["inputSchema"] for t in given.definitions if t["name"] == name), None) if given else None
        )

    async def call(
        self, context: Context, params: types.CallToolRequestParams
    ) -> types.CallToolResult | types.InputRequiredResult:
        http_session.set(session_id(context))
        patience.set(patience_of(context))
        if request := context.request:
            # Behind a reverse proxy, many users share a connection.
            http_peer.set(f"{request.client} {request.headers.get('x-forwarded-for', '')}")
        try:
            return await self._answer(context, params)
        except (ClairError, OSError) as error:
            # The client acts on this one error itself: it opens the URLs that come with it.
            if isinstance(error, RefusalError) and error.error.code == types.URL_ELICITATION_REQUIRED:
                raise MCPError.from_error_data(error.error) from None
            return _text(str(error), failed=True)
        except Exception as error:
            log.exception("%s failed", params.name[:100])
            return _text(f"a fault in CLAIR ({type(error).__name__}). Its log has the details.", failed=True)

    async def _answer(
        self, context: Context, params: types.CallToolRequestParams
    ) -> types.CallToolResult | types.InputRequiredResult:
        name, given = params.name, params.arguments or {}
        if name in _BLOCKING:
            wait = _Wait(time.monotonic(), patience.get(), is_agent(context))
            return _text(await with_progress(context, partial(_BLOCKING[name], self._engine, given, wait)))
        if name in _DOORS:
            asked = arguments.CallArguments.read(name, given)
            work = partial(self._engine.calls.call, asked.tool, asked.arguments, _DOORS[name])
        elif name in (pinned := (await self._listed()).pinned):
            work = partial(self._engine.calls.call, pinned[name], given, "pinned")
        else:
            advice = did_you_mean(name, [*_BLOCKING, *_DOORS, *pinned])
            raise NotFoundError(
                f'CLAIR lists no tool "{name[:200]}".{advice} Catalog tools go through clair_call.'
            )
        result = await self._relay.run(context, params, work)
        only_objects = context.protocol_version not in MODERN_PROTOCOL_VERSIONS
        if only_objects and isinstance(result, types.CallToolResult):
            value = result.structured_content
            result.structured_content = value if isinstance(value, dict | None) else {"result": value}
        return result

    async def _listed(self) -> Listed:
        return self._definitions.given or await in_thread(self._definitions.give)


def _route(engine: Engine, given: Json, wait: _Wait, _: Progress) -> str:
    asked = arguments.RouteArguments.read("clair_route", given)
    options = asked.model_dump(exclude={"task_description", "data"}, exclude_none=True)
    return engine.router.route(
        asked.task_description,
        data=asked.data,
        wait=wait.left(patient=False),
        patience=wait.left(patient=True),
        has_index=True,
        **options,
    ).text


def _offload(engine: Engine, given: Json, wait: _Wait, progress: Progress) -> str:
    asked = arguments.OffloadArguments.read("clair_offload", given)
    return engine.jobs.offload(
        asked.subtask_type,
        asked.data,
        asked.options,
        asked.backend_hint,
        wait=wait.left(patient=wait.is_agent),
        patience=wait.left(patient=True),
        progress=progress,
    ).text


def _list_skills(engine: Engine, given: Json, *_: object) -> str:
    return list_skills(
        engine.catalog, engine.recorder, arguments.ListSkillsArguments.read("clair_list_skills", given).offset
    ).text


def _get(engine: Engine, given: Json, wait: _Wait, progress: Progress) -> str:
    asked = arguments.GetArguments.read("clair_get", given)
    return engine.fetcher.get(
        asked.id,
        asked.query,
        asked.offset,
        lines=asked.lines,
        wait=wait.left(patient=True),
        progress=progress,
    )


_BLOCKING: dict[str, Callable[[Engine, Json, _Wait, Progress], str]] = {
    "clair_route": _route,
    "clair_offload": _offload,
    "clair_list_skills": _list_skills,
    "clair_get": _get,
}


def _text(text: str, *, failed: bool = False) -> types.CallToolResult:
    return types.CallToolResult(content=[types.TextContent(text=well_formed(text))], is_error=failed)
