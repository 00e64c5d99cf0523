"""Run queries one at a time, and keep their tables loaded for the next."""

import threading
from collections.abc import Collection, Hashable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from concurrent.futures import wait as wait_for
from dataclasses import dataclass, field, replace
from itertools import count, islice

import psutil

from clair.errors import InputError, LimitError
from clair.query.messages import AddRows, DropTables, Loaded, LoadFile, LoadRows, Select, Selected
from clair.query.process import QueryCrashError, QueryProcess
from clair.query.sources import TableSource, Typer
from clair.query.syntax import as_typed, mentions
from clair.tokens import well_formed

MAX_SQL_CHARACTERS = 100_000
MAX_TABLES = 32
_BATCH_ROWS = 2048


def _memory() -> int:
    return min(4 * 10**9, psutil.virtual_memory().total // 2)


@dataclass(frozen=True)
class QueryLimits:
    query_seconds: float = 20
    load_seconds: float = 600
    """For each table."""
    idle_seconds: float = 600
    """After so long without a query, the child process ends."""
    memory_bytes: int = field(default_factory=_memory)
    """Of the child. A query may use half of it, and the tables that are kept a quarter."""


@dataclass(frozen=True)
class QueryResult:
    selected: Selected
    notes: list[str]


@dataclass(frozen=True)
class _LoadedTable:
    id: int
    loaded: Loaded
    notes: tuple[str, ...]
    unusable: Mapping[str, str]


class QueryRunner:
    def __init__(self, typer: Typer, limits: QueryLimits | None = None) -> None:
        self._typer = typer
        self._limits = limits or QueryLimits()
        self._turn = threading.Lock()
        self._worker: QueryProcess | None = None
        self._kept: dict[Hashable, _LoadedTable] = {}
        """By version. The one that was used last is last."""
        self._ids = count()
        self._idle: threading.Timer | None = None
        self._late: dict[Hashable, Future[QueryResult]] = {}
        """The last query whose caller could not wait for it."""
        self._closed = False

    def run(self, sql: str, sources: Mapping[str, TableSource], wait: float | None = None) -> QueryResult:
        """Run a query. After `wait` seconds this raises, and the same call again waits for the same run."""
        _check(sql, sources)
        call = (sql, *((name, source.version()) for name, source in sources.items()))
        future = self._late.pop(call, None)
        if future is None:
            future = Future()
            threading.Thread(target=self._take_turn, args=(future, sql, sources), daemon=True).start()
        if not wait_for([future], wait).done:
            if future.cancel():
                raise LimitError("another query is still running. Send the same call again.")
            self._late = {call: future}
            raise LimitError("the query goes on. Send the same call again for the result.")
        return future.result()

    def close(self) -> None:
        self._closed = True
        if worker := self._worker:
            worker.kill()
        # A reader may be in the middle of a long file. Its thread ends when it next writes to the child.
        self._stop()

    def _take_turn(self, future: Future[QueryResult], sql: str, sources: Mapping[str, TableSource]) -> None:
        with self._turn:
            if not future.set_running_or_notify_cancel():
                return
            if self._idle:
                self._idle.cancel()
            try:
                result = self._run(sql, sources)
            except BaseException as error:  # noqa: BLE001  The caller's thread raises it.
                future.set_exception(error)
            else:
                future.set_result(result)
            self._idle = threading.Timer(self._limits.idle_seconds, self._stop)
            self._idle.daemon = True
            self._idle.start()

    def _stop(self) -> None:
        if self._turn.acquire(timeout=0.1):
            try:
                if self._idle:
                    self._idle.cancel()
                if self._worker:
                    self._worker.close()
                self._late = {}
            finally:
                self._turn.release()

    def _run(self, sql: str, sources: Mapping[str, TableSource]) -> QueryResult:
        try:
            return self._attempt(sql, sources)
        except QueryCrashError:
            # A query only reads, and a new child is rid of the tables that earlier queries left in memory.
            return self._attempt(sql, sources)

    def _attempt(self, sql: str, sources: Mapping[str, TableSource]) -> QueryResult:
        if self._closed:
            raise InputError("CLAIR is shutting down")
        if self._worker is None or not self._worker.alive:
            if self._worker:
                self._worker.close()
            self._worker, self._kept = QueryProcess(self._limits.memory_bytes), {}
        worker = self._worker
        tables: dict[str, _LoadedTable] = {}
        try:
            for name, source in sources.items():
                tables[name] = self._table(worker, name, source)
                for column, message in tables[name].unusable.items():
                    if mentions(sql, column):
                        raise InputError(message)
            return self._select(worker, sql, tables)
        finally:
            self._trim(worker, tables)

    def _select(self, worker: QueryProcess, sql: str, tables: Mapping[str, _LoadedTable]) -> QueryResult:
        ids = {name: table.id for name, table in tables.items()}
        advice = "Filter earlier, and check that each join has a condition and each recursion an end."
        try:
            with worker.limited(self._limits.query_seconds, "the query", advice):
                selected = worker.ask(Select(well_formed(sql), ids, self._limits.memory_bytes // 2))
        except InputError as error:
            # A column that stayed text is a likely cause.
            raise type(error)("\n".join([str(error), *_column_notes(sql, (), tables)[:5]])) from error
        readers = [f"{name}: {note}" for name, table in tables.items() for note in table.notes]
        return QueryResult(selected, selected.notes + _column_notes(sql, selected.types, tables) + readers)

    def _table(self, worker: QueryProcess, name: str, source: TableSource) -> _LoadedTable:
        version = source.version()
        table = self._kept.pop(version, None)
        if table is None:
            advice = "Split the table, or leave out the columns that you do not need."
            with worker.limited(self._limits.load_seconds, f"loading the table {name}", advice):
                table = self._load(worker, source)
            if source.version() != version:
                worker.send(DropTables((table.id,)))
                raise InputError(f"the table {name} changed while it was read. Send the query again.")
        if source.keep:
            self._kept[version] = table
        return table

    def _load(self, worker: QueryProcess, source: TableSource) -> _LoadedTable:
        id, contents = next(self._ids), source.open()
        loaded = None
        if contents.file:
            # Nearly every file passes, so the child loads it meanwhile.
            with ThreadPoolExecutor(1) as pool:
                only_rows = pool.submit(contents.file_holds_only_rows)
                loaded = worker.ask(LoadFile(id, contents.file, self._typer))
            if loaded and not only_rows.result():
                worker.send(DropTables((id,)))
                loaded = None
        if loaded is None:
            rows = iter(contents.rows())
            while batch := list(islice(rows, _BATCH_ROWS)):
                worker.send(AddRows(batch))
            loaded = worker.ask(LoadRows(id, contents.columns, contents.types, self._typer))
        loaded = replace(loaded, notes={**loaded.notes, **contents.column_notes})
        return _LoadedTable(id, loaded, tuple(contents.notes), contents.unusable)

    def _trim(self, worker: QueryProcess, used: Mapping[str, _LoadedTable]) -> None:
        """Drop the tables that may not be kept, and those used longest ago until the others fit."""
        held = {table.id for table in (*self._kept.values(), *used.values())}
        while sum(table.loaded.size for table in self._kept.values()) > self._limits.memory_bytes // 4:
            del self._kept[next(iter(self._kept))]
        if worker.alive:
            worker.send(DropTables(tuple(held - {table.id for table in self._kept.values()})))


def _check(sql: str, sources: Mapping[str, TableSource]) -> None:
    if len(sql) > MAX_SQL_CHARACTERS:
        raise LimitError(
            f"`sql` has more than {MAX_SQL_CHARACTERS:,} characters. Put long lists in `tables`."
        )
    if "\0" in sql:
        raise InputError("`sql` cannot hold a NUL character")
    if len(sources) > MAX_TABLES:
        raise LimitError(f"a query may have at most {MAX_TABLES} tables")
    for name in sources:
        if not name.strip() or len(name) > 200 or not name.isprintable():
            raise InputError(f"{name[:50]!r} cannot be a table's name. Use a word, such as sales.")
    if len({name.lower() for name in sources}) < len(sources):
        raise InputError("two tables' names differ only in letter case, which SQL ignores. Rename one.")


def _column_notes(sql: str, shown: Collection[str], tables: Mapping[str, _LoadedTable]) -> list[str]:
    """Return the notes on the columns that a query names, shows or describes."""
    return [
        f"{as_typed(name)}.{as_typed(column)} {note}"
        for name, table in tables.items()
        for column, note in table.loaded.notes.items()
        if "column_name" in shown or column in shown or mentions(sql, column)
    ]
