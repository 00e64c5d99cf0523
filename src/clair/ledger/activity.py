"""The latest routes, jobs and dealings with upstreams, one by one."""

import json
import sqlite3
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime

from clair.ledger.scope import Scope

_RECENT_CALLS = 2000


@dataclass(frozen=True)
class PastRoute:
    time: datetime
    agent: str
    task: str | None
    loaded: dict[str, str]
    listed: list[str]
    jobs: list[str]
    """The subtasks that it ran."""
    used: list[str]
    missed: list[str]
    tokens_saved: int
    """With its jobs, as its reply said."""
    good: bool | None
    """Its rating, if it has one."""


@dataclass(frozen=True)
class PastJob:
    time: datetime
    subtask: str
    rows: int
    tokens_saved: int
    failed: bool
    fingerprint: str | None
    """Of its handle."""


@dataclass
class Health:
    server: str
    state: str = "not used yet"
    """What its last record says: `working`, `last call failed` or `cannot connect`."""
    seen: datetime | None = None
    calls: int = 0
    errors: int = 0
    latency_ms: float = 0
    """Of all its calls together."""


def recent_routes(db: sqlite3.Connection, scope: Scope, limit: int) -> list[PastRoute]:
    condition, values = scope.condition()
    found = db.execute(
        f"""SELECT routes.time, agent, task, loaded, listed, baseline - tokens + saved_by_jobs,
            (SELECT json_group_array(job.name) FROM records AS job WHERE job.kind = 'job'
                AND job.session = routes.session
                AND job.time BETWEEN routes.time AND routes.time + route.latency_ms / 1000),
            (SELECT json_group_object(item, miss) FROM uses WHERE route = routes.id),
            (SELECT good FROM ratings WHERE record = routes.id AND rule = '')
        FROM routes CROSS JOIN (SELECT * FROM records WHERE {condition}) AS route USING (id)
        ORDER BY routes.id DESC LIMIT ?""",
        (*values, limit),
    )
    routes = []
    for time, agent, task, loaded, listed, saved, jobs, uses, good in found:
        misses = json.loads(uses)
        missed = [item for item, miss in misses.items() if miss]
        rating = None if good is None else bool(good)
        held = (json.loads(loaded), json.loads(listed), json.loads(jobs))
        when = datetime.fromtimestamp(time)
        routes.append(PastRoute(when, agent, task, *held, [*misses], missed, saved, rating))
    return routes


def recent_jobs(db: sqlite3.Connection, scope: Scope, limit: int) -> list[PastJob]:
    condition, values = scope.condition()
    query = f"""SELECT time, name, row_count, baseline - tokens, errors, handle FROM records
        WHERE kind = 'job' AND {condition} ORDER BY time DESC LIMIT ?"""
    return [
        PastJob(datetime.fromtimestamp(time), *rest) for time, *rest in db.execute(query, (*values, limit))
    ]


def upstream_health(db: sqlite3.Connection, scope: Scope, servers: Iterable[str]) -> list[Health]:
    """Judge each upstream by its latest records, and count its calls in `scope`. Nothing is contacted."""
    health = {server: Health(server) for server in servers}
    condition, values = scope.condition()
    query = f"""SELECT time, kind, name, errors, latency_ms, {condition} FROM records WHERE kind = ?
        ORDER BY time DESC LIMIT {_RECENT_CALLS}"""
    records = [row for kind in ("call", "connect") for row in db.execute(query, (*values, kind))]
    for time, kind, name, failed, latency, counts in sorted(records, key=lambda row: row[0] + row[4] / 1000):
        upstream = health.get(name.partition(".")[0])
        if upstream is None:
            continue
        upstream.seen = datetime.fromtimestamp(time)
        if not failed:
            upstream.state = "working"
        elif kind == "connect":
            upstream.state = "cannot connect"
        elif upstream.state != "cannot connect":
            upstream.state = "last call failed"
        if kind == "call" and counts:
            upstream.calls += 1
            upstream.errors += failed
            upstream.latency_ms += latency
    return list(health.values())
