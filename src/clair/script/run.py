"""Run a script to its end: make its calls, hold it to its limits, and report progress."""

import asyncio
import logging
import threading
from collections.abc import Awaitable, Callable
from contextlib import ExitStack
from contextvars import ContextVar
from dataclasses import dataclass, field
from itertools import count
from textwrap import dedent

from clair.errors import AccessError, ClairError, LimitError
from clair.script.outcome import CallLog, Outcome
from clair.script.results import Parsed, in_its_form
from clair.script.sandbox import Done, Sandbox, ScriptError, Sleep, Step, ToolCall
from clair.script.values import as_json, as_text, clip, sketch
from clair.tokens import well_formed

MAX_CODE_CHARACTERS = 1_000_000
MAX_CALLS = 2_000
MAX_SECONDS = 600
MAX_NESTING = 3
MAX_RUNNING = 32
PROGRESS_SECONDS = 2.0

CallTool = Callable[[str, object], Awaitable[object]]
"""Takes a tool's id and arguments, and returns JSON's types or `Parsed`, or raises a ClairError."""
Progress = Callable[[float, float | None, str | None], Awaitable[None]]


@dataclass(frozen=True)
class _Nest:
    """What a script shares with the scripts that it calls."""

    depth: int = 0
    calls: list[CallLog] = field(default_factory=list)


_nest: ContextVar[_Nest | None] = ContextVar("nest", default=None)
_slots = threading.BoundedSemaphore(MAX_RUNNING)


async def run_script(code: str, call: CallTool, progress: Progress | None = None) -> Outcome:
    """A script that fails is an Outcome too. One that cannot start raises a ClairError.

    Cancelling kills the sandbox and cancels the call in hand. A script that `call` starts shares the limits.
    """
    outer = _nest.get() or _Nest()
    if len(code) > MAX_CODE_CHARACTERS:
        raise LimitError(f"a script may have {MAX_CODE_CHARACTERS:,} characters. Let it fetch its data.")
    if outer.depth >= MAX_NESTING:
        raise LimitError(f"scripts may be nested {MAX_NESTING} deep")
    if not _slots.acquire(blocking=False):
        raise LimitError(f"{MAX_RUNNING} scripts are already running. Try again when one has ended.")
    with ExitStack() as cleanup:
        cleanup.callback(_slots.release)
        cleanup.callback(_nest.reset, _nest.set(_Nest(outer.depth + 1, outer.calls)))
        if progress:
            cleanup.callback(asyncio.create_task(_report(progress, outer.calls)).cancel)
        return await _Script(_source(code), call, outer.calls).run()


def _source(code: str) -> str:
    """Accept code in a Markdown fence, or indented as a whole. Its lines keep their numbers."""
    code = well_formed(code).removeprefix("\ufeff").replace("\r\n", "\n")
    if code.startswith("```") and code.rstrip().endswith("\n```"):
        code = code[code.index("\n") :].rstrip().removesuffix("```")
    # Dedenting would also empty the blank lines of a string.
    return dedent(code) if code.lstrip("\n").startswith((" ", "\t")) else code


async def _report(progress: Progress, calls: list[CallLog]) -> None:
    """Clients that reset their time limit on progress need a rising number, so it counts seconds."""
    for beat in count(1):
        await asyncio.sleep(PROGRESS_SECONDS)
        await progress(
            beat * PROGRESS_SECONDS, None, f"call {len(calls):,}: {calls[-1].tool}" if calls else None
        )


class _Script:
    def __init__(self, code: str, call: CallTool, calls: list[CallLog]) -> None:
        self._code = code
        self._call = call
        self._calls = calls
        self._notes: dict[int, str] = {}
        self._waiting_at: int | None = None
        self._resumed_at: int | None = None

    async def run(self) -> Outcome:
        first, value, error = len(self._calls), None, None
        async with Sandbox(self._code) as sandbox:
            try:
                async with asyncio.timeout(MAX_SECONDS):
                    step = await sandbox.start()
                    while not isinstance(step, Done):
                        step = await self._answer(sandbox, step)
                value = step.value
            except ScriptError as failure:
                error = self._located(str(failure), failure.line)
            except TimeoutError:
                cause = f"TimeoutError: a script may take {MAX_SECONDS:g} s, with its calls"
                error = self._located(cause, self._waiting_at)
            return Outcome(value, sandbox.printed, self._calls[first:], error, list(self._notes.values()))

    async def _answer(self, sandbox: Sandbox, step: ToolCall | Sleep) -> Step:
        self._waiting_at = step.line
        value: object = None
        error: Exception | None = None
        try:
            if isinstance(step, Sleep):
                await asyncio.sleep(step.seconds)
            else:
                value = await self._make(step)
        except _BadCallError as mistake:
            error = TypeError(str(mistake))
        except (ClairError, OSError) as failure:
            kind = PermissionError if isinstance(failure, AccessError) else RuntimeError
            error = kind(well_formed(str(failure)))
        self._waiting_at, self._resumed_at = None, step.line
        return await sandbox.resume(value, error)

    async def _make(self, step: ToolCall) -> object:
        if len(self._calls) >= MAX_CALLS:
            raise ScriptError(f"a script may make {MAX_CALLS:,} calls", step.line)
        tool, arguments, shown = await asyncio.to_thread(_read_call, step)
        log = CallLog(clip(tool, 100), shown)
        self._calls.append(log)
        try:
            value = await self._call(tool, arguments)
        except (ClairError, OSError) as error:
            log.state = "refused" if isinstance(error, AccessError) else "failed"
            raise
        except Exception as error:
            # The agent must still learn which calls ran.
            logging.getLogger(__name__).exception("a script's call failed")
            cause = f"a fault in CLAIR ({type(error).__name__}). Its log has the details."
            raise ScriptError(cause, step.line) from None
        if isinstance(value, Parsed):
            value, note = await asyncio.to_thread(in_its_form, value, step.use)
            if note:
                self._notes.setdefault(step.line, f"Line {step.line}: a result of {log.tool} {note}")
        log.state, log.result = "done", clip(sketch(value), 600)
        return value

    def _located(self, cause: str, line: int | None) -> str:
        if line is None:
            after = f" after line {self._resumed_at}" if self._resumed_at else ""
            return f"The script failed{after}.\n{cause}"
        source = "".join(self._code.split("\n")[line - 1 : line]).strip()
        return f"The script failed at line {line}: {clip(source, 200)}\n{cause}"


class _BadCallError(Exception):
    pass


def _read_call(step: ToolCall) -> tuple[str, object, str]:
    """Return the tool's id, its arguments and their start as text. Keywords are arguments too."""
    args, keywords = list(step.args), dict(step.kwargs)
    tool = args.pop(0) if args else keywords.pop("tool" if "tool" in keywords else "id", None)
    arguments = args.pop(0) if args else keywords.pop("arguments", None)
    if keywords and isinstance(arguments, dict | None):
        arguments, keywords = (arguments or {}) | keywords, {}
    if not isinstance(tool, str) or args or keywords or not isinstance(arguments, dict | str | None):
        raise _BadCallError('write call("server.tool", {"argument": value})')
    try:
        arguments = as_json(arguments or {})
    except ValueError as error:
        raise _BadCallError(f"an argument {error}") from None
    return tool, arguments, clip(as_text(arguments), 160)
