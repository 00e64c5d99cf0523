"""Jobs as callers see them: each request gets a reply that says how its job stands."""

import os
import time
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from clair.errors import ClairError, InputError
from clair.offload.jobs.input import handle_in
from clair.offload.jobs.options import parse_options
from clair.offload.jobs.runner import JobRunner, Progress
from clair.reply import Reply


class Jobs:
    def __init__(self, runner: JobRunner, *, resumes: bool) -> None:
        self.runner = runner
        self._resumes = resumes

    def close(self) -> None:
        self.runner.close()

    def offload(
        self,
        subtask_type: str,
        data: object,
        options: Mapping[str, Any] | str | None = None,
        backend_hint: str | None = None,
        *,
        wait: float | None = None,
        patience: float = 0,
        progress: Progress | None = None,
    ) -> Reply:
        """Run one job. After `wait` seconds the reply says `running`, and the job goes on.

        A job that is worth waiting for gets up to `patience` seconds. Bad input raises a ClairError, if it
        shows within that time. Any other fault is a `failed` reply.
        """
        began = time.monotonic()
        parsed, jobs = parse_options(options), self.runner
        if not parsed.action:
            handle = jobs.start(subtask_type, data, parsed, backend_hint)
            spent = time.monotonic() - began
            return jobs.result(handle, wait and wait - spent, progress, patience - spent).reply(handle)
        given = handle_in(data)
        if given is None:
            raise InputError(f"to {parsed.action} a job, give its handle as `data`")
        if parsed.action == "cancel":
            return self.cancel(given)
        return self.resume(given, wait=wait, progress=progress)

    def reply(self, handle: str, wait: float | None = 0, progress: Progress | None = None) -> Reply | None:
        """Return the state of the job behind `handle`, or None if the handle is no job's.

        A server resumes an interrupted job. A command does not, because it would end before the job.
        """
        jobs = self.runner
        state = jobs.stored.state(handle)
        if state is None:
            return None
        if state.status == "interrupted" and self._resumes:
            with suppress(InputError):  # It stays interrupted, and an explicit `resume` says why.
                jobs.resume(handle)
        return jobs.state(handle, wait, progress).reply(handle)

    def cancel(self, handle: str) -> Reply:
        return self.runner.cancel(handle).reply(handle)

    def resume(self, handle: str, *, wait: float | None = None, progress: Progress | None = None) -> Reply:
        jobs = self.runner
        return jobs.result(jobs.resume(handle), wait, progress).reply(handle)

    def check_ray(self) -> str | None:
        """Run a call on an actor, and return the problem if that does not work."""
        pool = self.runner.pool()
        try:
            with pool.in_use():
                pool.submit(os.getpid).result()
        except ClairError as error:
            return f"no job can run: {error}"
        return pool.without_ray and f"jobs run in a child process, because {pool.without_ray}"
