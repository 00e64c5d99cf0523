"""Run the jobs that a route's task asks for, and say why any did not run."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from clair.errors import ClairError, ModelError
from clair.manifest.model import Manifest
from clair.manifest.source import ManifestSource
from clair.offload.intent.recognise import recognise
from clair.offload.intent.result import Intent
from clair.offload.subtasks import SUBTASKS, Subtask, subtasks_of
from clair.reply import Reply
from clair.roots import Roots
from clair.router.triggers import TriggerIndex

if TYPE_CHECKING:
    from clair.offload.jobs.service import Jobs
    from clair.offload.plan.planner import Plan
    from clair.ranking.vectors import VectorCache

MAX_JOBS = 6
_LEAST_SECONDS = 0.5
_DESCRIBING_SECONDS = 4
"""How long a route that asks for no job waits for a table's shape."""
_TOO_SLOW = "its rows took too long to find and open. Call clair_offload, which goes on in the background."
_GENERIC = ("classification", "detection", "extraction", "analysis", "check")


@dataclass
class JobFinder:
    """Finds the jobs that a task asks for, by the built-in phrases, the manifest's triggers and meaning."""

    _source: ManifestSource
    _jobs: Callable[[], "Jobs"]
    """A function, since building the jobs loads the readers, and most routes name no table."""
    _roots: Callable[[], Roots]
    _vectors: Callable[[], "VectorCache | None"]
    _built: tuple[Manifest, dict[str, Subtask], TriggerIndex] | None = None

    def start(self, task: str, data: object, *, run: bool) -> "TaskJobs | None":
        if isinstance(data, str | list | tuple) and not data:
            data = None
        manifest = self._source.current()
        if self._built is None or self._built[0] is not manifest:
            subtasks = subtasks_of(manifest)
            pairs = [(id, trigger) for id, subtask in subtasks.items() for trigger in _triggers(subtask)]
            self._built = manifest, subtasks, TriggerIndex(pairs)
        _, subtasks, index = self._built
        intent = recognise(task, index.hits, has_data=data is not None)
        is_path = isinstance(data, str | Path)
        if intent.unsettled and (intent.tables_and_texts or is_path):
            intent = self._with_guess(intent)
        if not (intent.asks or intent.guess or intent.tables or is_path):
            return None
        jobs, arguments = TaskJobs(self._jobs, intent), (subtasks, self._roots, data, run)
        threading.Thread(target=jobs.start, args=arguments, name="clair-plan", daemon=True).start()
        return jobs

    def _with_guess(self, intent: Intent) -> Intent:
        from clair.embedding.embedder import model_files
        from clair.offload.intent.meaning import with_guess

        if vectors := self._vectors():
            with suppress(ModelError):
                model_files(download=False)  # No route waits for a download.
                return with_guess(intent, vectors.embedder.embed)
        return intent


@dataclass
class TaskJobs:
    """A task's jobs. A thread finds their rows and starts them while the route chooses its items.

    So Ray and the router's model load side by side, and no slow disk or huge workbook holds the reply.
    """

    _jobs: Callable[[], "Jobs"]
    _intent: Intent
    _plans: Future[list["Plan"]] = field(default_factory=Future)

    def finish(self, wait: float | None, patience: float = 0) -> tuple[list[dict[str, Any]], list[Reply]]:
        """Return `ml_candidates`, and a reply for each job that ran. All jobs share the one `wait`."""
        started = time.monotonic()
        planning = min(wait, _DESCRIBING_SECONDS) if wait and not self._intent.asks else wait
        try:
            plans = self._plans.result(None if planning is None else max(planning, _LEAST_SECONDS))
        except TimeoutError:
            if self._plans.cancel():
                return [{"id": ask.subtask, "reason": _TOO_SLOW} for ask in self._intent.asks], []
            plans = self._plans.result()  # The jobs are being started, which is quick.
        from clair.offload.plan.planner import candidates

        replies = []
        for plan in plans:
            try:
                if plan.handle:
                    spent = time.monotonic() - started
                    left = wait and max(0, wait - spent)
                    state = self._jobs().runner.result(plan.handle, left, patience=patience - spent)
                    replies.append(state.reply(plan.handle))
            except ClairError as error:
                plan.reason = str(error)
        return candidates(plans), replies

    def start(
        self, subtasks: dict[str, Subtask], roots: Callable[[], Roots], data: object, run: bool
    ) -> None:
        try:
            from clair.offload.plan.planner import Planner

            runner = self._jobs().runner
            plans = Planner(self._intent, subtasks, roots(), runner.open_rows).plans(data)
            # Nobody would learn the handle of a job that starts after the reply.
            if not self._plans.set_running_or_notify_cancel():
                return
            for number, plan in enumerate((plan for plan in plans if plan.reason is None), 1):
                if not run:
                    plan.reason = "prefer_ml_offload is false"
                elif number > MAX_JOBS:
                    plan.reason = f"a route runs at most {MAX_JOBS} jobs. Use clair_offload for this one."
                else:
                    plan.start(runner)
            self._plans.set_result(plans)
        except Exception as error:  # noqa: BLE001 (the waiting thread raises it)
            with suppress(InvalidStateError):
                self._plans.set_exception(error)


def _triggers(subtask: Subtask) -> tuple[str, ...]:
    """A user's own subtask also answers to its name: `toxicity_detection` to "toxicity"."""
    if subtask.id in SUBTASKS:
        return subtask.triggers
    stem, _, last = subtask.id.replace("-", "_").rpartition("_")
    return (*subtask.triggers, stem if stem and last in _GENERIC and not subtask.triggers else subtask.id)
