"""Answer one query."""

import re
import time
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING

from clair.callers import patience
from clair.engine.queries.sources import source_of
from clair.errors import InputError
from clair.offload.rows.column_types import counted_types
from clair.offload.rows.data import Tables, name_in
from clair.offload.rows.formats import TABLE_SUFFIXES
from clair.query.result import reply, store_result
from clair.query.runner import MAX_SQL_CHARACTERS, QueryRunner
from clair.query.syntax import quoted_tables
from clair.reply import Reply, compact_json
from clair.roots import Roots
from clair.store import HANDLE, Store

if TYPE_CHECKING:
    from clair.offload.jobs.service import Jobs

_LEAST_WAIT_SECONDS = 4
"""What the query gets after a job that ended at the last moment."""
_SHOW_TABLES = re.compile(r"\s*show\s+(?:all\s+)?tables[\s;]*", re.IGNORECASE)


class Queries:
    def __init__(
        self,
        store: Store,
        roots: Callable[[], Roots],
        tables: Tables,
        jobs: Callable[[], "Jobs"],
        *,
        waits_for_ever: bool,
    ) -> None:
        self._store = store
        self._roots = roots
        self._tables = tables
        self._jobs = jobs
        self._waits_for_ever = waits_for_ever
        self._runner = QueryRunner(counted_types)

    def close(self) -> None:
        self._runner.close()

    def run(self, sql: str, tables: Mapping[str, object]) -> Reply:
        """`tables` has a path, a handle or a list of rows for each name."""
        deadline, roots = time.monotonic() + patience.get() - _LEAST_WAIT_SECONDS, self._roots()

        def wait() -> float | None:
            return None if self._waits_for_ever else max(deadline - time.monotonic(), 0)

        if not tables and _SHOW_TABLES.fullmatch(sql):
            from clair.engine.queries.listing import table_files

            sql, sources = "FROM files", {"files": table_files(roots, self._tables)}
        else:
            tables = {**_named_in(sql, tables), **tables}
            for name in map(name_in, tables.values()):
                if name and HANDLE.fullmatch(name):
                    self._await_job(name, wait())
            sources = {
                name: source_of(data, roots, self._store, self._tables) for name, data in tables.items()
            }
        left = wait()
        result = self._runner.run(sql, sources, None if left is None else max(left, _LEAST_WAIT_SECONDS))
        return Reply(*reply(result, store_result(self._store, result.selected), compact_json))

    def with_all_rows(self, result: Reply) -> str:
        """Return the reply's first line, with the rows in the place of their number."""
        return compact_json(result.data | {"rows": list(self._store.rows(result.data["handle"]))})

    def _await_job(self, handle: str, wait: float | None) -> None:
        """Raise unless the handle has all its rows."""
        job = self._jobs().reply(handle, wait)
        if job is None or (status := job.data["status"]) == "done":
            return
        advice = "Send the same call again: it waits." if status == "running" else f"See clair get {handle}"
        raise InputError(f"the job {handle} has the status {status}, so rows are missing. {advice}")


def _named_in(sql: str, tables: Mapping[str, object]) -> dict[str, str]:
    """Return the files and handles that the SQL names as DuckDB's users do: FROM 'sales.csv'."""
    given = {name.lower() for name in tables}
    return {
        name: name
        for name in quoted_tables(sql[:MAX_SQL_CHARACTERS])
        if name.lower() not in given
        and any(
            HANDLE.fullmatch(whole) or whole.lower().endswith(TABLE_SUFFIXES) for whole in name.split("#")
        )
    }
