"""Run `clair.script`: joins the sandbox with the catalog's tools, the jobs and the store."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Iterator
from functools import partial
from itertools import islice
from typing import Any

from mcp import types

from clair import tokens
from clair.callers import in_script
from clair.engine.calls.arguments import CallArguments, GetArguments, OffloadArguments
from clair.engine.calls.limit import Limited, within_limit
from clair.engine.calls.notes import ScriptNotes
from clair.engine.fetching.fetcher import Fetcher
from clair.errors import InputError, LimitError, UpstreamError
from clair.gateway.arguments import decode_arguments
from clair.gateway.calls import Door
from clair.gateway.loop import in_thread, spawn
from clair.gateway.results import Texts, text_in, texts_of
from clair.json_values import as_list, as_object
from clair.offload.jobs.service import Jobs
from clair.reply import Reply
from clair.script import Outcome, Parsed, Progress, parse, result_value, run_script
from clair.shrink.output import keep
from clair.store import HANDLE, Store
from clair.store.paging import line_range
from clair.store.search import pattern_of, row_filter

MAX_REPLY_TOKENS = 8_000
"""A longer reply is shrunk, as an upstream's is by default."""
MAX_FETCHED_MB = 100
_JOB_POLL_SECONDS = 1

WholeCall = Callable[[str, object, Door], Awaitable[types.CallToolResult]]


class Scripts:
    def __init__(self, store: Store, jobs: Callable[[], Jobs], fetcher: Callable[[], Fetcher]) -> None:
        self._store = store
        self._jobs = jobs
        self._fetcher = fetcher

    async def run(
        self,
        code: str,
        call: WholeCall,
        door: Door,
        notes: ScriptNotes,
        progress: Progress | None,
        *,
        whole: bool,
    ) -> Limited:
        """Each call goes through `door`, as the script did. Another script gets the reply `whole`."""
        inside = in_script.set(True)
        try:
            outcome = await run_script(code, partial(self._call, call, door, notes), progress)
        finally:
            in_script.reset(inside)
        notes.warnings.update({note: note for note in outcome.notes})
        return await in_thread(self._reply, outcome, whole=whole)

    def _reply(self, outcome: Outcome, *, whole: bool) -> Limited:
        printed = outcome.printed.removesuffix("\n")
        if outcome.error:
            # The outermost script lists the calls of all.
            last = outcome.error if whole else outcome.failure(partial(keep, self._store))
            parts = [last, printed and f"It printed:\n{printed}"]
        else:
            parts = [printed, last := outcome.last_expression()]
        text = types.TextContent(text="\n".join(filter(None, parts)))
        result = types.CallToolResult(content=[text], is_error=bool(outcome.error))
        if whole:
            return Limited(result, 0, 0)
        # The two are shrunk apart, so that a flood of prints cannot push out the answer.
        texts = Texts(printed, last, embedded=False)
        return within_limit(self._store, result, texts, MAX_REPLY_TOKENS, file_read=False)

    async def _call(
        self, call: WholeCall, door: Door, notes: ScriptNotes, tool: str, arguments: object
    ) -> object:
        notes.failed = None
        match name := tool.strip().replace("clair.", "clair_", 1):
            case "clair_offload":
                return await self._offload(OffloadArguments.read(name, decode_arguments(arguments)))
            case "clair_get":
                return await self._get(GetArguments.read(name, decode_arguments(arguments)))
            case "clair_call" | "clair_call_readonly":
                asked = CallArguments.read(name, decode_arguments(arguments))
                result = await call(asked.tool, asked.arguments, door if name == "clair_call" else "readonly")
            case _:
                result = await call(tool, arguments, door)
        value = await in_thread(_parsed, tool, result)
        notes.warnings.update({note: note for note in _query_notes(value)})
        return value

    async def _offload(self, asked: OffloadArguments) -> object:
        jobs = await in_thread(self._jobs)
        job = await in_thread(
            jobs.offload, asked.subtask_type, asked.data, asked.options, asked.backend_hint, wait=0
        )
        if job.data["status"] in ("running", "failed"):
            try:
                job = await self._finished(job.data["handle"]) or job
            except asyncio.CancelledError:
                # Nobody but the script knows the handle, so nobody else could stop the job.
                spawn(in_thread(jobs.cancel, job.data["handle"]))
                raise
        return job.data

    async def _finished(self, handle: str) -> Reply | None:
        """Wait for the job behind `handle`, if there is one, and raise unless it has all its rows."""
        jobs = await in_thread(self._jobs)
        while job := await in_thread(jobs.reply, handle, _JOB_POLL_SECONDS):
            if (status := job.data["status"]) == "done":
                break
            if status != "running":
                cause = job.data["result"].get("error") or "its rows are not all there"
                raise InputError(f"the job {handle} has the status {status}: {cause}")
        return job

    async def _get(self, asked: GetArguments) -> object:
        values = []
        for id in [asked.id] if isinstance(asked.id, str) else asked.id:
            if HANDLE.fullmatch(id := id.strip()):
                await self._finished(id)
            values.append(await in_thread(self._fetch, id, asked))
        if isinstance(asked.id, str):
            return values[0]
        return [value.value if isinstance(value, Parsed) else value for value in values]

    def _fetch(self, id: str, asked: GetArguments) -> object:
        """Return all the rows or all the text that `lines`, `offset` and `query` select, with no paging."""
        span = line_range(asked.lines) if asked.lines else None
        start, stop = (span.start, span.stop) if span else (0, None)
        pieces = _bounded(id, self._fetcher().get_whole(id, into_context=False))
        if HANDLE.fullmatch(id) and self._store.entry(id).kind == "rows":
            rows: Iterable[Any] = map(parse, islice(pieces, max(start, asked.offset), stop))
            return list(filter(row_filter(asked.query), rows) if asked.query else rows)
        text = "".join(pieces)[asked.offset :]
        lines = text.split("\n")[start:stop]
        if asked.query:
            return "\n".join(filter(pattern_of(asked.query).search, lines))
        return "\n".join(lines) if span else Parsed(parse(text), text)


def _parsed(tool: str, result: types.CallToolResult) -> object:
    if result.is_error:
        texts = texts_of(result)
        raise UpstreamError(tokens.well_formed(texts.text or texts.structured or f"{tool} failed"))
    value = result_value(result)
    text = "\n".join(filter(None, map(text_in, result.content)))
    return value if isinstance(value, str) or not text else Parsed(value, tokens.well_formed(text))


def _query_notes(result: object) -> list[str]:
    """Return what a query skipped or guessed, which a script that takes only the rows would drop."""
    reply = as_object(result.value) if isinstance(result, Parsed) else {}
    is_query = "rows" in reply and HANDLE.fullmatch(str(reply.get("handle")))
    return [f"Note of clair.query: {note}" for note in as_list(reply.get("notes"))] if is_query else []


def _bounded(id: str, pieces: Iterable[bytes]) -> Iterator[str]:
    size = 0
    for piece in pieces:
        size += len(piece)
        if size > MAX_FETCHED_MB * 10**6:
            raise LimitError(f"{id} holds over {MAX_FETCHED_MB} MB. Select from it with clair.query.")
        yield piece.decode(errors="replace")
