"""One job in this process, from opening its rows to its summary, on a thread of its own."""

import threading
import time
from collections.abc import Callable
from contextlib import closing, suppress
from contextvars import copy_context
from dataclasses import replace
from functools import partial
from itertools import islice

from clair.embedding.downloads import downloads_since
from clair.embedding.hub import MINILM
from clair.errors import ClairError, InputError, ModelError
from clair.offload.backends import MAX_TABLE_ROWS, Work
from clair.offload.backends.base import joined
from clair.offload.breakdown import Breakdown
from clair.offload.jobs.batches import Batches
from clair.offload.jobs.input import JobInput, handle_in, is_users_code
from clair.offload.jobs.readings import Readings
from clair.offload.jobs.state import MOST_FURTHER, JobState, Status
from clair.offload.jobs.store import JobStore
from clair.offload.pool import Pool
from clair.offload.pool.worker import cause_of
from clair.offload.summary import complaints, summarise
from clair.offload.teaching.language import FOREIGN_SHARES, model_for

OnEnd = Callable[[str, JobState, int], None]
"""Gets the handle and state of a job that is done or has failed, and the tokens that it spared the LLM."""

_FEW_FOR_A_PATTERN = 100_000
_FEW_ROWS = 2000
_LANGUAGE_SAMPLE = 300
_SHARE_SECONDS = 0.5
"""How often a job saves its progress, and looks for another process's request to cancel it."""


class _StoppedError(Exception):
    pass


class Job:
    """Its caller has locked `handle` in the store, and the job unlocks it when it ends.

    `child` is a pool without Ray, for a job that is over before Ray would have started.
    """

    def __init__(
        self, handle: str, state: JobState, jobs: JobStore, pool: Pool, child: Pool, on_end: OnEnd
    ) -> None:
        self.state = state
        """Shows an end only once that is saved and the lock is free."""
        self.failure: ClairError | None = None
        self.ended = threading.Event()
        self.batches: Batches | None = None
        self.worth_waiting = False
        """Whether the job ends soon after its model has loaded, or its caller needs its rows to label."""
        self._handle = handle
        self._jobs = jobs
        self._store = jobs.store
        self._pool = pool
        self._child = child
        self._on_end = on_end
        self._stop: Status | None = None
        self._baseline = 0
        self._began = time.time()
        self._shared = time.monotonic()
        self._started = self._shared - state.latency_ms / 1000

    def start(self, data: object, open_input: Callable[[], JobInput]) -> None:
        # The caller's context says whose tokens the ledger charges.
        arguments = self._run, data, open_input
        threading.Thread(target=copy_context().run, args=arguments, name="clair-job", daemon=True).start()

    def stop(self, status: Status) -> None:
        self._stop = self._stop or status

    def _run(self, data: object, open_input: Callable[[], JobInput]) -> None:
        status: Status = "done"
        try:
            given = open_input()
            self.worth_waiting = given.work.taught
            # A cluster's nodes may have a library that this machine lacks.
            if not self._pool.placement.address and (problem := given.work.spec.problem()):
                raise ModelError(problem)
            if given.work.spec.name == "re2" and given.table.count(_FEW_FOR_A_PATTERN) < _FEW_FOR_A_PATTERN:
                self._pool = self._child
            with self._pool.in_use():
                self._check(given, data)  # Ray starts meanwhile.
                self._summarise(given, self._answer(given))
        except _StoppedError:
            status = self._stop or "interrupted"
        except Exception as error:  # noqa: BLE001  Nobody joins this thread, so the reply must tell.
            self.failure = error if isinstance(error, ClairError) else ClairError(cause_of(error))
            status = self._stop or "failed"
        try:
            self._end(status)
        finally:
            self.ended.set()

    def _check(self, given: JobInput, data: object) -> None:
        state = self.state
        state.ran_on, state.by = state.ran_on if state.earlier else given.description(), list(given.by)
        if not state.options.get("sheet") and len(given.table.sheets) > max(1, len(given.table.sheets_read)):
            state.sheets = list(given.table.sheets)
        read = {*given.work.options.columns, *given.work.features, *given.by}
        state.further = [name for name in given.table.columns if name not in read][: MOST_FURTHER + 1]
        if state.source is None:
            state.inline = given.table.path is None and not handle_in(data)
            state.source = given.source(self._store, data)
            self._jobs.save(self._handle, state)
        rows, digest = given.check(self._tick)
        if state.digest not in (None, digest) and self._store.entry(self._handle).length:
            self._jobs.forget(state)
            raise InputError(f"{given.table.name} has changed since this job began. Run a new job on it.")
        state.rows, state.digest = rows, digest
        self.worth_waiting |= rows <= _FEW_ROWS and not is_users_code(given.work.spec)
        # Inline rows have been through the LLM already, and a first round has claimed what its rows saved.
        self._baseline = 0 if state.inline or state.earlier else given.tokens_to_read(rows)

    def _answer(self, given: JobInput) -> Batches:
        kept = self._store.entry(self._handle).length
        work, readings = self._for_language(given), None
        if work.labelling and work.row_wise and (self.state.rows or 0) <= MAX_TABLE_ROWS:
            readings = Readings(self._store, self.state.readings, work)
            self.state.readings = readings.handle
        self.batches = Batches(work, self._pool, self._tick, readings)
        with closing(self.batches.answered(given.table.rows(), skip=kept)) as batches:
            for batch in batches:
                kept += len(batch)
                self._update()
                self._jobs.save(self._handle, self.state, batch)
        self.state.rows = kept
        return self.batches

    def _for_language(self, given: JobInput) -> Work:
        """Vectors of two models cannot be compared, so one model reads all of a job's rows."""
        state, work = self.state, given.work
        if work.subtask.id not in FOREIGN_SHARES or work.spec.model != MINILM:
            return work
        if state.model is None:
            with closing(given.table.rows()) as rows:
                spread = islice(rows, 0, None, (state.rows or 0) // _LANGUAGE_SAMPLE + 1)
                texts = [joined(item)[:500] for item in map(work.item, spread) if item]
            words = {work.options.query: ""} if work.options.query else work.options.labels
            choice = partial(model_for, texts, words, FOREIGN_SHARES[work.subtask.id])
            state.model = Batches(work, self._pool, self._tick).result_of(choice)
        if state.model != MINILM:
            state.facts["model"] = state.model
        return replace(work, spec=replace(work.spec, model=state.model))

    def _summarise(self, given: JobInput, batches: Batches) -> None:
        handle, state, work = self._handle, self.state, given.work
        self._update()
        state.notes = list(dict.fromkeys([*state.notes, *given.table.notes]))
        breakdown = Breakdown(work, state.added, given.by, state.focus, self._store)
        focused = breakdown.find_themes(
            lambda wanted: batches.find_themes(complaints(work, filter(wanted, self._store.rows(handle))))
        )
        if not focused and (themes := batches.find_themes(complaints(work, self._store.rows(handle)))):
            state.facts["negative_themes"] = themes
        rows, room = self._store.rows(handle), state.room_for_summary(handle)
        summary = summarise(work, rows, state.added, state.facts, room, breakdown)
        state.summary, state.confidence = summary.result, summary.confidence

    def _tick(self) -> None:
        self._update()
        if time.monotonic() - self._shared > _SHARE_SECONDS:
            self._shared = time.monotonic()
            self._jobs.save(self._handle, self.state)
            if self._jobs.is_cancelled(self._handle):
                self.stop("cancelled")
        if self._stop:
            raise _StoppedError

    def _update(self) -> None:
        state, pool = self.state, self._pool
        state.latency_ms = round((time.monotonic() - self._started) * 1000)
        state.download = downloads_since(self._began)
        if self.batches is None:
            return
        state.rows_done = self.batches.rows_read
        state.added = list(dict.fromkeys([*state.added, *self.batches.added]))
        state.facts = {**state.facts, **self.batches.facts}
        state.place = pool.place or state.place
        note = f"A child process ran the job, because {pool.without_ray}"
        if pool.without_ray and note not in state.notes:
            state.notes = [note, *state.notes]

    def _end(self, status: Status) -> None:
        self._update()
        final = replace(self.state, status=status, error=str(self.failure) if status == "failed" else None)
        # Where the store itself is the fault, the caller who waits is still told.
        with suppress(ClairError):
            final.rows_done = self._store.entry(self._handle).length
            self._jobs.save(self._handle, final)
        self._jobs.unlock(self._handle, final)
        if status in ("done", "failed"):
            self._on_end(self._handle, final, self._baseline if status == "done" else 0)
        self.state = final
