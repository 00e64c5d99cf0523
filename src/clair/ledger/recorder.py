"""Record events in the ledger. Recording never delays a request, and never makes one fail."""

import logging
import os
import secrets
import sqlite3
import threading
import time
from collections import deque
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field, replace
from typing import Any

from clair import tokens
from clair.callers import CallerKind, http_session, in_script
from clair.errors import StorageError
from clair.ledger import alerts, experiments, learning
from clair.ledger.accounting import figures_of
from clair.ledger.booking import book
from clair.ledger.claims import Claims, has_routed, rows_are_saved
from clair.ledger.privacy import fingerprint, short_name
from clair.ledger.record import Event, Origin, Record
from clair.ledger.schema import ledger_database, ledger_exists
from clair.ledger.writer import Writer
from clair.manifest.model import Manifest

_RECENT_JOBS = 100
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Lessons:
    """What requests read from the ledger: learnt examples, rules that are off, and experiments."""

    revision: int = -1
    examples: tuple[tuple[str, str], ...] = ()
    rules_off: dict[str, str] = field(default_factory=dict)
    running: Sequence[experiments.Experiment] = ()


@dataclass(frozen=True)
class ToolList:
    """The size of the tool list that a client was sent, and the items in its index."""

    tokens: int
    baseline: int
    """The tokens of the definitions that it would have been sent without CLAIR."""
    indexed: Collection[str]


@dataclass(frozen=True)
class RouteShare:
    """Further inputs to a route's saving: its jobs, and whether its session routed before."""

    repeated: bool
    job_tokens: int
    job_baseline: int

    def deduction(self, upfront_tokens: int, upfront_baseline: int) -> int:
        """Return the tokens to subtract from the route's saving, besides those of its reply.

        A session's first route pays for CLAIR's definitions. A later one cannot claim the catalog again.
        """
        return (upfront_baseline if self.repeated else upfront_tokens) - self.job_baseline


class Recorder:
    def __init__(self, manifest: Callable[[], Manifest], kind: CallerKind) -> None:
        self.manifest = manifest
        self.kind = kind
        # Requests read through a connection of their own, which never queues behind a write.
        self._reader, self._database = ledger_database(), ledger_database()
        self._writer = Writer(self._write)
        self._lessons = Lessons()
        self._senders: list[threading.Thread] = []
        self._closed = False
        self._claims = Claims()
        self._jobs: deque[Record] = deque(maxlen=_RECENT_JOBS)
        self.tool_list: ToolList | None = None
        name = f"{kind}-{secrets.token_hex(4)}"
        agent = short_name(os.environ.get("CLAIR_AGENT", "").strip())
        if kind == "http":
            self._caller = Origin(name, name, "anonymous", agent)
        else:
            self._caller = Origin(name, fingerprint(_working_folder()), kind, agent)

    def caller(self) -> Origin:
        if self._caller.kind == "anonymous" and (session := http_session.get()):
            name = f"http-{fingerprint(session)}"
            return Origin(name, name, "http", self._caller.agent)
        return self._caller

    def record(self, record: Record) -> None:
        """Note one event. Never raises and never blocks."""
        caller = self.caller()
        if in_script.get():
            # A script can read far more than any agent would have, so that is no saving. A job's rows are.
            record = replace(record, tokens=0, baseline=record.baseline if record.kind == "job" else 0)
        if record.kind == "job":
            self._jobs.append(record)
        if (shown := self.tool_list) and record.kind in ("get", "call", "job"):
            record = replace(record, indexed=record.kind == "call" and record.item in shown.indexed)
            if self._claims.make(("started", caller.id)):
                record = replace(record, upfront_tokens=shown.tokens, upfront_baseline=shown.baseline)
        try:
            self._writer.add(Event(record, caller, time.time()))
        except RuntimeError as error:
            _log.warning("clair: the ledger cannot start its thread: %s", error)
        if self._closed:
            # A part that closes after this one, such as the jobs, still records how its work ended.
            self.close()

    def record_start(self, server: str, ok: bool, seconds: float) -> None:
        self.record(Record("connect", server, ok=ok, latency_ms=seconds * 1000))

    def shown_tokens(self, data: bytes) -> int:
        """Count an output's tokens. The part that no client would show earns no saving, and is not read."""
        return tokens.count(
            data[: self.manifest().ledger.result_limit * tokens.LONGEST].decode(errors="replace")
        )

    def route_share(self, session_id: str | None, handles: Collection[str]) -> RouteShare:
        """Work out a route's saving as the ledger will, so that its reply gives the same figure.

        `handles` name its jobs, which count only once. Without a session id, a connection is one session.
        """
        caller = self.caller()
        session = short_name(session_id or caller.id)
        self._claims.make(("started", caller.id))
        repeated = not self._claims.make(("routed", caller.id)) and caller.kind in ("stdio", "http")
        if session_id:
            repeated = not self._claims.make(("session", session)) or self._ask(has_routed, session)
        jobs = [job for job in tuple(self._jobs) if job.handle in handles]
        jobs = [job for job in jobs if self._claims.make(("job", job.handle))]
        baseline = sum(self._job_baseline(job, session) for job in jobs)
        return RouteShare(repeated, sum(job.tokens for job in jobs), baseline)

    def flush(self) -> bool:
        """Write what waits. Return False if some of it still does after a few seconds."""
        return self._writer.flush()

    @contextmanager
    def opened(self, *, write: bool = False) -> Iterator[sqlite3.Connection]:
        """Yield the ledger in one transaction, with all that was recorded so far."""
        self.flush()
        with (
            closing(ledger_database()) as database,
            database.writing() if write else database.reading() as db,
        ):
            if not write:
                db.execute("BEGIN")
            yield db

    def examples(self) -> tuple[tuple[str, str], ...]:
        """Return (task, id of the item that was used) pairs: the same object until they change."""
        lessons = self.lessons()
        in_use = lessons.examples and learning.LEARNING not in lessons.rules_off
        return lessons.examples if in_use and self.manifest().ledger.keep_tasks else ()

    def rule_enabled(self, rule: str) -> bool:
        """Say whether an optional rule may run. Feedback switches off one that keeps being rated bad."""
        return rule not in self.lessons().rules_off

    def variant_settings(self, session: str | None) -> Mapping[str, Any]:
        """Return the settings of a session's variants: `instruction` and `context_budget`."""
        caller = self.caller()
        if not session and caller.kind == "anonymous":
            return {}
        name = short_name(session or caller.id)
        return {each.setting: each.variants[each.variant_of(name)] for each in self.lessons().running}

    def in_control(self, conversation: str) -> bool:
        """Say whether the proxy must pass a conversation untouched. The answer is the same on every start."""
        return experiments.draw(experiments.CONTROL, conversation) < self.manifest().ledger.control_share

    def lessons(self) -> Lessons:
        """Return the cached lessons, read again if a process has changed them and the ledger is readable."""
        try:
            if self._lessons.revision >= 0 or ledger_exists():
                with self._reader.reading() as db:
                    (revision,) = db.execute("SELECT number FROM revision").fetchone()
                    if revision != self._lessons.revision:
                        self._lessons = self._read_lessons(db, revision)
        except (StorageError, OSError) as error:
            _log.debug("the ledger cannot be read: %s", error)
        return self._lessons

    def close(self) -> None:
        self._closed = True
        if self._writer.flush():
            for sender in self._senders:
                sender.join(alerts.WEBHOOK_SECONDS + 1)
            self._database.close()
        self._reader.close()

    def _job_baseline(self, job: Record, session: str) -> int:
        repeated = bool(job.source and job.baseline) and (
            not self._claims.make(("rows", session, job.source))
            or self._ask(rows_are_saved, session, job.source, job.handle)
        )
        return int(figures_of(job, 0, repeated=repeated)["baseline"])

    def _ask(self, question: Callable[..., bool], *arguments: str | None) -> bool:
        """Run a yes-or-no query. Return False if the ledger is missing or unreadable."""
        with suppress(StorageError, OSError):
            if ledger_exists():
                with self._reader.reading() as db:
                    return question(db, *arguments)
        return False

    def _read_lessons(self, db: sqlite3.Connection, revision: int) -> Lessons:
        examples = learning.examples(db)
        unchanged = examples == self._lessons.examples
        examples = self._lessons.examples if unchanged else examples
        return Lessons(revision, examples, learning.rules_off(db), experiments.running(db))

    def _write(self, events: Sequence[Event]) -> None:
        settings = self.manifest().ledger
        if not settings.enabled:
            return
        webhook = settings.alerts.webhook
        with self._database.writing() as db:
            book(db, events, settings)
            due = [a for a in alerts.raised(db, settings.alerts) if alerts.claim(db, a)] if webhook else []
        # A slow webhook must not hold up the next records.
        senders = [threading.Thread(target=_deliver, args=(webhook, alert), daemon=True) for alert in due]
        for sender in senders:
            sender.start()
        self._senders = [sender for sender in (*self._senders, *senders) if sender.is_alive()]


def _deliver(webhook: str, alert: alerts.Alert) -> None:
    problem = alerts.post(webhook, alert)
    try:
        with closing(ledger_database()) as database, database.writing() as db:
            alerts.note_delivery(db, alert, problem)
    except StorageError as error:
        _log.warning("clair: the ledger cannot note an alert's delivery: %s", error)


def _working_folder() -> str:
    try:
        return os.getcwd()
    except OSError:
        return ""
