"""Route a task, run its repetitive subtasks, and merge both into one reply."""

import threading
import time
from dataclasses import dataclass

from clair.engine.routing.catalog import Catalog
from clair.engine.routing.definitions import Definitions
from clair.engine.routing.task_jobs import JobFinder
from clair.errors import InputError, LimitError
from clair.ledger.record import Record
from clair.ledger.recorder import Recorder
from clair.ranking.ranker import Candidate
from clair.ranking.vectors import Progress
from clair.reply import Reply
from clair.router.reply import RouteReply
from clair.router.selection import Selection
from clair.router.session import Sent, Sessions
from clair.router.snapshot import Snapshot

DEFAULT_BUDGET = 8_000
MAX_TASK_LENGTH = 1_000_000
_UPSTREAM_SECONDS = 60


@dataclass(frozen=True)
class Decision:
    snapshot: Snapshot
    candidates: list[Candidate]
    selection: Selection
    notes: list[str]


@dataclass
class Router:
    catalog: Catalog
    definitions: Definitions
    _jobs: JobFinder
    sessions: Sessions
    _recorder: Recorder

    def prepare(self) -> None:
        """Start reading the catalog and loading the model, so that the first route need not wait for them."""
        threading.Thread(target=self.catalog.start_ranker, name="clair-prepare", daemon=True).start()

    def decide(
        self, task: str, wait: float | None = None, *, learnt: bool = True, progress: Progress | None = None
    ) -> Decision:
        """Choose a task's items. What has not loaded after `wait` seconds is done without."""
        _check(task)
        started = time.monotonic()
        snapshot = self.catalog.snapshot(_UPSTREAM_SECONDS if wait is None else wait * 0.7)
        ranker, why_by_words = self.catalog.ranker(snapshot, _left(wait and wait * 0.8, started), progress)
        candidates = ranker.rank(task, self._recorder.examples() if learnt and ranker.by_meaning else ())
        notes = [f"Routed by words only: {why_by_words}"] if why_by_words else []
        selection = snapshot.selector.select(task, candidates)
        return Decision(snapshot, candidates, selection, notes + self.catalog.troubles(snapshot))

    def draft(self, decision: Decision, sent: Sent, *, has_index: bool = True) -> RouteReply:
        """Return the reply before it is fitted. A caller that `has_index` is not sent what that shows."""
        snapshot, selection = decision.snapshot, decision.selection
        indexed = self.definitions.shown().index.signed if has_index else frozenset()
        loaded = [snapshot.tools[id] for id in selection.loaded if id in snapshot.tools]
        toolkit = snapshot.toolkit.choose(decision.candidates, loaded, indexed)
        return RouteReply(snapshot, selection, sent, list(decision.notes), indexed, toolkit)

    def route(
        self,
        task: str,
        *,
        data: object = None,
        prefer_ml_offload: bool = True,
        context_budget: int | None = None,
        session_id: str | None = None,
        wait: float | None = None,
        patience: float = 0,
        has_index: bool = False,
    ) -> Reply:
        """Answer a task. After `wait` seconds a job answers `running`. Without it, jobs run to their end.

        A small job gets up to `patience` seconds.
        """
        started = time.monotonic()
        try:
            _check(task)
            if context_budget is not None and context_budget < 1:
                raise InputError("context_budget must be a positive number of tokens")
            variant = self._recorder.variant_settings(session_id)
            task_jobs = self._jobs.start(task, data, run=prefer_ml_offload)
            decision = self.decide(task, _left(wait, started))
            patience -= time.monotonic() - started
            ml_candidates, jobs = task_jobs.finish(_left(wait, started), patience) if task_jobs else ([], [])
        except Exception:
            elapsed = (time.monotonic() - started) * 1000
            self._recorder.record(Record("route", latency_ms=elapsed, ok=False, session=session_id))
            raise

        draft = self.draft(decision, self.sessions.load(session_id), has_index=has_index)
        draft.ml_candidates, draft.jobs = ml_candidates, jobs
        draft.notes += filter(None, [variant.get("instruction")])
        own, catalog = self.definitions.shown().tokens, decision.snapshot.upfront_cost
        share = self._recorder.route_share(session_id, [job.data.get("handle", "") for job in jobs])
        budget = context_budget or variant.get("context_budget", DEFAULT_BUDGET)
        reply, size = draft.fit(budget, share.deduction(own, catalog))

        loaded = {id: decision.selection.loaded[id] for id in draft.loaded}
        loaded |= {tool["id"]: tool["reason"] for tool in reply.data["load_tools"]}
        loaded |= {id: "at hand" for id in sorted(draft.entries) if id not in loaded}
        record = Record(
            "route",
            tokens=size + own,
            baseline=draft.baseline,
            latency_ms=(time.monotonic() - started) * 1000,
            session=session_id,
            task=task,
            loaded=loaded,
            listed=tuple(draft.more),
            upfront_tokens=own,
            upfront_baseline=catalog,
            repeated=share.repeated,
            job_tokens=share.job_tokens,
            job_baseline=share.job_baseline,
            rules=("learning",) if "learnt" in loaded.values() else (),
        )
        self._recorder.record(record)
        if session_id:
            self.sessions.save(session_id, draft.note_as_sent())
        return reply


def _check(task: str) -> None:
    if not task.strip():
        raise InputError("the task is empty. Say in a sentence what is to be done.")
    if len(task) > MAX_TASK_LENGTH:
        raise LimitError(f"a task may have at most {MAX_TASK_LENGTH:,} characters. Pass rows as `data`.")


def _left(wait: float | None, started: float) -> float | None:
    return None if wait is None else max(started + wait - time.monotonic(), 0)
