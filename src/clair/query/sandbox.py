"""Run a user's SELECT in a database of its own, which holds the named tables and reaches nothing else."""

import re
from collections.abc import Mapping
from dataclasses import replace

import duckdb
from arro3.core import Table

from clair.errors import ClairError, InputError, LimitError
from clair.query.messages import Selected
from clair.query.near_misses import near_misses
from clair.query.syntax import as_typed, distinct_names, literal

MAX_ROWS = 1_000_000
MAX_CHARACTERS = 250_000_000
_BATCH_ROWS = 2048
_SETTINGS: dict[str, str | bool | int | float | list[str]] = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "allow_community_extensions": False,
    "allow_persistent_secrets": False,
    "python_enable_replacements": False,
    "temp_directory": "",
    "arrow_lossless_conversion": True,
}
_TABLE_FUNCTIONS = re.compile(
    r"unnest|range|generate_series|json_each|json_tree|repeat|repeat_row|histogram|histogram_values"
    r"|pragma_table_info|pg_timezone_names|duckdb_(?:columns|tables|views|functions|keywords|settings|types)"
)
"""The others open files, run SQL from a string, or change the database."""
_ONE_SELECT = "send one SELECT, DESCRIBE, SUMMARIZE or SHOW TABLES"
_FILES = 'Name each file or handle in `tables`, such as {"t": "sales.csv"}, and select FROM t.'
_LISTED_CHARACTERS = 1_500


def connect(*, files: bool = False, memory_bytes: int | None = None) -> duckdb.DuckDBPyConnection:
    """Open an empty database whose settings cannot be changed."""
    memory = {"memory_limit": f"{memory_bytes}B"} if memory_bytes else {}
    db = duckdb.connect(config={**_SETTINGS, **memory, "enable_external_access": files})
    if not files:
        db.execute("SET disabled_filesystems = 'LocalFileSystem'")
    db.execute("SET TimeZone = 'UTC'; SET enable_progress_bar = false; SET lock_configuration = true")
    return db


def select(sql: str, tables: Mapping[str, Table], memory_bytes: int) -> Selected:
    with connect(memory_bytes=memory_bytes) as db:
        try:
            _check(db, sql)
            for name, table in tables.items():
                db.register(name, table)
            return replace(_fetch(db, sql), notes=near_misses(db, sql, tables))
        except duckdb.Error as error:
            raise _explained(error, tables, memory_bytes) from error


def _check(db: duckdb.DuckDBPyConnection, sql: str) -> None:
    statements = db.extract_statements(sql)
    if len(statements) != 1:
        raise InputError(f"`sql` has {len(statements)} statements: {_ONE_SELECT}")
    if statements[0].type != duckdb.StatementType.SELECT:
        if re.search(r"\bpivot\b", sql, re.IGNORECASE):
            raise InputError("a PIVOT needs its values listed, as in: PIVOT t ON year IN (2023, 2024)")
        raise InputError(f"a query only reads: {_ONE_SELECT}. To save its result, export its handle.")
    nodes = db.execute(
        """
        SELECT value ->> 'type', lower(value -> 'function' ->> 'function_name')
        FROM json_tree(json_serialize_sql(?)) WHERE type = 'OBJECT'
        """,
        [sql],
    ).fetchall()
    for kind, function in nodes:
        if kind == "TABLE_FUNCTION" and not _TABLE_FUNCTIONS.fullmatch(function or ""):
            raise InputError(f"a query may not call {function}. {_FILES}")
        if str(kind).endswith("_QUERY_NODE"):
            raise InputError(f"a query only reads: {_ONE_SELECT}")


def _fetch(db: duckdb.DuckDBPyConnection, sql: str) -> Selected:
    result = db.sql(sql)
    types = dict(zip(distinct_names(result.columns), map(str, result.types), strict=True))
    # DuckDB writes JSON for each of its types, many times as fast as Python would.
    cells = ", ".join(f"#{place + 1}" for place in range(len(types)))
    rows = db.execute(f"SELECT json_array({cells}) FROM query({literal(sql)})")
    batches: list[str] = []
    count = characters = 0
    while batch := rows.fetchmany(_BATCH_ROWS):
        batches.append(f"[{','.join(row for (row,) in batch)}]")
        count += len(batch)
        characters += len(batches[-1])
        if count > MAX_ROWS or characters > MAX_CHARACTERS:
            raise LimitError(
                f"the result has more than {MAX_ROWS:,} rows or {MAX_CHARACTERS:,} characters. "
                "Filter or group it, or add a LIMIT."
            )
    return Selected(types, count, batches)


def _explained(error: duckdb.Error, tables: Mapping[str, Table], memory_bytes: int) -> ClairError:
    if isinstance(error, duckdb.OutOfMemoryException):
        return LimitError(
            f"the query needs more than {memory_bytes / 1e9:.1f} GB of memory. "
            "Filter or group earlier, and check that each join has a condition."
        )
    if isinstance(error, duckdb.PermissionException):
        return InputError(f"a query cannot open files or addresses. {_FILES}")
    text = " ".join(re.split(r"\n\nLINE |Candidate functions", str(error))[0].split())[:600]
    if missing := re.match(r"Catalog Error: Table with name (.*?) does not exist", text):
        known = f"The tables are {', '.join(map(as_typed, tables))}." if tables else ""
        return InputError(
            f"there is no table {missing[1]}. {known or 'SHOW TABLES lists the files.'} {_FILES}"
        )
    if "exists in the" in text and "extension" in text:
        return InputError(f"{text.partition(', but')[0]}. Extensions are not available.")
    if isinstance(error, duckdb.BinderException | duckdb.ConversionException) and tables:
        room = _LISTED_CHARACTERS // len(tables)
        text += "".join(f"\n{as_typed(name)} has {_columns(table, room)}" for name, table in tables.items())
    return InputError(text)


def _columns(table: Table, room: int) -> str:
    names = [as_typed(name[:80]) for name in table.column_names]
    shown = ""
    for place, name in enumerate(names):
        if len(shown) > room:
            return f"{shown} and {len(names) - place:,} more columns, which DESCRIBE lists"
        shown += f", {name}" if shown else f"the columns {name}"
    return shown
