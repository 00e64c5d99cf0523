"""Starts, resumes, awaits and cancels jobs, and holds the pools that they share."""

import math
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from clair.callers import http_session
from clair.errors import AccessError, ClairError, InputError, LimitError, NotFoundError
from clair.manifest.model import Manifest
from clair.offload.backends import Spec, choose
from clair.offload.breakdown import Focus
from clair.offload.jobs.input import JobInput, handle_in, request_key
from clair.offload.jobs.job import Job, OnEnd
from clair.offload.jobs.options import JobOptions, parse_options
from clair.offload.jobs.rounds import earlier_job, next_round, without
from clair.offload.jobs.state import JobState
from clair.offload.jobs.store import JobStore
from clair.offload.matching.tables import lasting, open_against
from clair.offload.pool import Placement, Pool
from clair.offload.rows.data import OpenRows, name_in
from clair.offload.rows.table import Table
from clair.offload.subtasks import find_subtask
from clair.roots import Roots
from clair.store import Store

Progress = Callable[[int, int | None], None]
"""Gets the number of rows that are done, and their total once that is known."""

MAX_RUNNING_JOBS = 64
_REMEMBERED_JOBS = 256
_POLL_SECONDS = 0.1
_CANCEL_SECONDS = 5
_CLOSING_SECONDS = 1.5


class JobRunner:
    def __init__(
        self,
        store: Store,
        roots: Callable[[], Roots],
        manifest: Callable[[], Manifest],
        open_rows: OpenRows,
        on_end: OnEnd,
    ) -> None:
        self.stored = JobStore(store)
        self._roots = roots
        self._manifest = manifest
        self.open_rows = open_rows
        self._on_end = on_end
        self._lock = threading.RLock()
        self._pools: dict[Placement, Pool] = {}
        self._jobs: dict[str, Job] = {}
        """A job stays here after its end, so that `result` can raise its failure."""

    def start(
        self,
        subtask_type: str,
        data: object,
        options: JobOptions,
        backend_hint: str | None = None,
        opened: Table | None = None,
        focus: Focus | None = None,
    ) -> str:
        """Start a job without reading a row, and return its handle.

        A call that is made again, as after a client's timeout or a restart, joins the unfinished job.
        `opened` is `data` as a table, where the caller has it already.
        """
        subtask = find_subtask(self._manifest(), subtask_type)
        given = handle_in(data)
        if given and (earlier := self.stored.state(given)) and earlier.status != "done":
            if earlier.subtask == subtask.id and options.answers is None:
                return self.resume(given)
            raise InputError(
                f"the job {given} is {earlier.status}, so not all its rows are there. Let it finish."
            )
        choice = choose(self._manifest(), subtask.id, backend_hint)
        settings = options.model_dump(exclude_defaults=True)
        request = request_key(self._roots(), data, repr(choice.spec), settings, focus or {})
        if options.against is not None:
            request = request_key(self._roots(), options.against, request)
            settings["against"] = lasting(options.against, self.open_rows, self.stored.store)
        state = JobState(subtask.id, str(choice.spec), settings, request, focus=focus or {})
        if not given and (name := name_in(data)):
            with suppress(ClairError, OSError, ValueError):  # Opening it says what is wrong.
                state.source = str(self._roots().resolve(name))
        if "clair_label" in subtask.empty:
            # One user of a shared server must not inherit the answers of another.
            state.series = request_key(self._roots(), data, subtask.id, http_session.get())
            if options.answers is not None and (
                found := earlier_job(self.stored, subtask.id, given, state.series, options)
            ):
                choice = choose(self._manifest(), subtask.id, backend_hint or found[1].backend)
                data, opened = found[0], None
                state = next_round(*found, options, request_key(self._roots(), data, request))
                state.backend = str(choice.spec)
        with self._lock:
            if handle := self._unfinished(state.request):
                return self.resume(handle, data)
            self._make_room()
            state.notes += choice.warnings
            handle = self.stored.create(state)
            self._run(handle, state, choice.spec, data, opened)
            return handle

    def resume(self, handle: str, data: object = None) -> str:
        """Go on after a job's last finished batch, unless it is done or some process is running it."""
        with self._lock:
            if not self.running(handle):
                self._jobs.pop(handle, None)
            state = self.stored.state(handle)
            if state is None or state.status in ("done", "running"):
                return handle
            subtask = find_subtask(self._manifest(), state.subtask)
            spec = choose(self._manifest(), subtask.id, state.backend).spec
            if str(spec) != state.backend:
                raise InputError(f"the job {handle} ran on {state.backend}, which is gone. Run a new job.")
            if data is None:
                if state.source is None:
                    raise InputError(f"the job {handle} stopped before it had read its rows. Run it again.")
                data = handle_in(state.source) or Path(state.source)
            self._make_room()
            if taken := self.stored.take_over(handle):
                self._run(handle, taken, spec, data)
            return handle

    def result(
        self, handle: str, seconds: float | None, progress: Progress | None = None, patience: float = 0
    ) -> JobState:
        """Wait for a job that was just started or resumed. Raises where its input was bad.

        A job that is worth waiting for gets `patience` seconds, if those are more.
        """
        job, deadline, latest = self._jobs.get(handle), _deadline(seconds), _deadline(patience)
        try:
            state = self._wait(handle, job, deadline, progress)
            if job and job.worth_waiting:
                state = self._wait(handle, job, latest, progress)
            # The process that had the job has died while this one waited for it.
            while state.status == "interrupted" and job is None and time.monotonic() < deadline:
                job = self._jobs.get(self.resume(handle))
                state = self._wait(handle, job, deadline, progress)
        except KeyboardInterrupt:
            if job:
                job.stop("cancelled")
            raise
        if job and state.status == "failed" and isinstance(job.failure, InputError | AccessError):
            raise job.failure
        return state

    def state(self, handle: str, seconds: float | None = 0, progress: Progress | None = None) -> JobState:
        """Return any job's state when it ends, or after `seconds`."""
        return self._wait(handle, self.running(handle), _deadline(seconds), progress)

    def cancel(self, handle: str) -> JobState:
        """Stop a job, whichever process runs it. Its finished batches are kept."""
        if job := self.running(handle):
            job.stop("cancelled")
        elif self.state(handle).status in ("running", "interrupted"):
            self.stored.cancel(handle)
        return self.state(handle, _CANCEL_SECONDS)

    def running(self, handle: str) -> Job | None:
        job = self._jobs.get(handle)
        return job if job and not job.ended.is_set() else None

    def pool(self, spec: Spec | None = None) -> Pool:
        settings = self._manifest().offload
        address = None if settings.address in ("", "local") else settings.address
        return self._pool(Placement(address, settings.actors, bool(address and spec and spec.wants_gpu)))

    def _pool(self, placement: Placement) -> Pool:
        with self._lock:
            if placement not in self._pools:
                self._pools[placement] = Pool(placement)
            return self._pools[placement]

    def close(self) -> None:
        with self._lock:
            jobs, pools = list(self._jobs.values()), list(self._pools.values())
        for job in jobs:
            job.stop("interrupted")
        for pool in pools:
            pool.close()
        # A job that is too busy to save its state reads as interrupted all the same, once this process ends.
        deadline = time.monotonic() + _CLOSING_SECONDS
        for job in jobs:
            job.ended.wait(deadline - time.monotonic())

    def _run(
        self, handle: str, state: JobState, spec: Spec, data: object, opened: Table | None = None
    ) -> None:
        def open_input() -> JobInput:
            subtask, options = find_subtask(self._manifest(), state.subtask), parse_options(state.options)
            table = opened or self.open_rows(data, options.sheet or None)
            if state.earlier and (earlier := self.stored.state(state.earlier)):
                table = without(table, {*earlier.added, *subtask.empty})
            against = None if options.against is None else open_against(options.against, self.open_rows)
            return JobInput.of(table, subtask, spec, options, against)

        pools = self.pool(spec), self._pool(Placement(ray=False))
        job = self._jobs[handle] = Job(handle, state, self.stored, *pools, self._on_end)
        job.start(data, open_input)

    def _wait(
        self, handle: str, job: Job | None, deadline: float, progress: Progress | None = None
    ) -> JobState:
        while True:
            state = job.state if job else self.stored.state(handle)
            if state is None:
                raise InputError(f"{handle} is not a job's handle")
            if progress:
                progress(state.rows_done, state.rows)
            pause = min(_POLL_SECONDS, deadline - time.monotonic())
            if state.status != "running" or pause <= 0:
                return state
            if job is None:
                time.sleep(pause)
            elif job.ended.wait(pause):
                deadline = 0

    def _unfinished(self, request: str) -> str | None:
        handle = self.stored.handle_of(request)
        try:
            state = self.stored.state(handle) if handle else None
        except NotFoundError:
            return None
        if state is None or state.status == "done":
            return None
        return handle if state.rows_done or state.status != "failed" else None

    def _make_room(self) -> None:
        ended = [handle for handle, job in self._jobs.items() if job.ended.is_set()]
        if len(self._jobs) - len(ended) >= MAX_RUNNING_JOBS:
            raise LimitError(f"{MAX_RUNNING_JOBS} jobs are running. Wait for one to end, or cancel one.")
        for handle in ended[:-_REMEMBERED_JOBS]:
            del self._jobs[handle]


def _deadline(seconds: float | None) -> float:
    return math.inf if seconds is None else time.monotonic() + seconds
