"""One script in one pydantic-monty process, which pauses at each call and can be killed at any time."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Self, TypeVar

import psutil
import pydantic_monty as monty

from clair.errors import ClairError
from clair.script.source import LENIENT, PRELUDE, ScriptSource, read_source
from clair.script.uses import Use
from clair.script.values import as_json

T = TypeVar("T")

COMPUTE_SECONDS = 15
MEMORY_MB = 512
PRINTED_MB = 10
_MAX_PAUSES = 100_000
_SLEEPS = ("time.sleep", "asyncio.sleep")


@dataclass(frozen=True)
class ToolCall:
    """The script waits for `call(*args, **kwargs)`."""

    args: tuple[Any, ...]
    kwargs: dict[str, Any]
    line: int
    use: Use


@dataclass(frozen=True)
class Sleep:
    seconds: float
    line: int


@dataclass(frozen=True)
class Done:
    value: object
    """The last expression, as JSON's types."""


class ScriptError(Exception):
    """The script has ended without a value. Time and memory run out on no known line."""

    def __init__(self, cause: str, line: int | None = None) -> None:
        super().__init__(cause)
        self.line = line


Step = ToolCall | Sleep | Done


def call() -> None:
    """Stands for the host's `call` where a script uses the name as a value. It never runs."""


_NAMES = {"call": call, "true": True, "false": False, "null": None}


class Sandbox:
    """Drives Monty's blocking API from a thread. Its async API can abort a Python that exits soon after."""

    def __init__(self, code: str) -> None:
        self._source = ScriptSource(code)
        self._printed = monty.CollectString(PRINTED_MB * 10**6)
        self._thread = ThreadPoolExecutor(1, "clair-script")
        self._stack = ExitStack()
        self._process: psutil.Process | None = None
        self._paused: monty.FunctionSnapshot
        self._session: monty.MontySession

    async def __aenter__(self) -> Self:
        try:
            await self._in_thread(self._open)
        except BaseException:
            await self.__aexit__()
            raise
        return self

    async def __aexit__(self, *_: object) -> None:
        """Never waits, so that it also runs to its end in a cancelled task."""
        if self._process:
            with suppress(psutil.NoSuchProcess):
                self._process.kill()
        self._thread.submit(self._stack.close)
        self._thread.shutdown(wait=False)

    @property
    def printed(self) -> str:
        return self._printed.output

    async def start(self) -> Step:
        return await self._step(
            lambda: self._session.feed_start(
                self._source.code, external_lookup=_NAMES, print_callback=self._printed
            )
        )

    async def resume(self, value: object = None, error: Exception | None = None) -> Step:
        """Return `value` from the pending call or sleep, or raise `error` in it."""
        answer: monty.ExternalSettledResult = {"exception": error} if error else {"return_value": value}
        return await self._step(lambda: self._answer(answer))

    def _open(self) -> None:
        self._source = read_source(self._source.code)
        now = datetime.now().astimezone().utcoffset()
        try:
            pool = self._stack.enter_context(monty.Monty(min_processes=0, max_processes=1))
            checkout = pool.checkout(
                limits={
                    "max_feed_duration_secs": COMPUTE_SECONDS,
                    "max_memory": MEMORY_MB * 10**6,
                    "max_suspensions": _MAX_PAUSES,
                },
                os_policy={
                    "sleep": "call_host",
                    "timezone": {"offset_seconds": int(now.total_seconds()) if now else 0},
                },
            )
            self._session = self._stack.enter_context(checkout)
            self._session.feed_run(PRELUDE)
        except (OSError, RuntimeError, monty.MontyError) as error:
            raise ClairError(f"the sandbox for scripts cannot start: {error}") from None
        self._process = psutil.Process(pid) if (pid := self._session.worker_pid) else None

    def _answer(self, answer: monty.ExternalSettledResult) -> monty.SyncSnapshot:
        paused = self._paused
        if paused.function_name != "call" or not self._before(paused).rstrip().endswith(b"await"):
            return paused.resume(answer)
        # Other code modes need `await call(...)`, so models write it. The call has run by now.
        id, waiting = paused.call_id, paused.resume({"future": ...})
        return waiting.resume({id: answer}) if isinstance(waiting, monty.FutureSnapshot) else waiting

    async def _step(self, advance: Callable[[], monty.SyncSnapshot]) -> Step:
        try:
            return await self._in_thread(lambda: self._next_step(advance()))
        except (monty.MontyRuntimeError, monty.MontySyntaxError) as error:
            # A frame of `eval` or of the prelude counts the lines of its own text.
            frames = (frame for frame in error.traceback() if frame.function_name not in LENIENT.values())
            lines = [frame.line for frame in frames if frame.filename != "<string>"]
            raise ScriptError(_cause(error), lines[-1] if lines else None) from None
        except monty.MontyCrashedError as error:
            raise ScriptError(_TOO_LONG if error.timed_out else f"the sandbox ended: {error}") from None

    def _next_step(self, state: monty.SyncSnapshot) -> Step:
        while not isinstance(state, monty.MontyComplete):
            if isinstance(state, monty.FunctionSnapshot):
                self._paused = state
                if state.function_name == "call":
                    use = self._source.uses.get(state.position.start, Use())
                    return ToolCall(state.args, state.kwargs, self._line(state), use)
                if state.is_os_function and state.function_name in _SLEEPS:
                    return Sleep(state.args[0], self._line(state))
            # With no mount and no handler, Monty refuses every file, variable and unknown module.
            state = state.resume_auto()
        try:
            return Done(as_json(state.output))
        except ValueError as error:
            raise ScriptError(f"the last expression {error}") from None

    def _before(self, paused: monty.FunctionSnapshot) -> bytes:
        return self._source.code.encode()[: paused.position.start]

    def _line(self, paused: monty.FunctionSnapshot) -> int:
        return self._before(paused).count(b"\n") + 1

    async def _in_thread(self, work: Callable[[], T]) -> T:
        return await asyncio.wrap_future(self._thread.submit(work))


_TOO_LONG = f"TimeoutError: a script may compute for {COMPUTE_SECONDS} s, not counting its calls"
_NO_FILES = "A script has no files, network or environment: use call(id, arguments)."
_MODULES = (
    "A script can import base64, bisect, collections, copy, csv, dataclasses, datetime, decimal, fnmatch, "
    "functools, hashlib, itertools, json, math, random, re, statistics, time, tomllib and unicodedata."
)


def _cause(error: monty.MontyRuntimeError | monty.MontySyntaxError) -> str:
    """Return Python's own words, and what to do where the sandbox is the cause."""
    cause = error.display("type-msg")
    match error.exception():
        case TimeoutError() if "time limit exceeded" in cause:
            return _TOO_LONG
        case MemoryError():
            return f"{cause}. A script may hold {MEMORY_MB} MB, and print {PRINTED_MB} MB."
        case ModuleNotFoundError():
            return f"{cause}. {_MODULES}"
        case PermissionError() if "Permission denied: " in cause:
            return f"{cause}. {_NO_FILES}"
        case NotImplementedError() if "cannot suspend" in cause:
            return f"{cause}. Use call() in a loop or a comprehension, not in map() or a sort key."
    return cause
