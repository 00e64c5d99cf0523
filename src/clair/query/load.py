"""Files and rows as typed tables. Only this module's SQL, which no user wrote, can open a file."""

import glob
from collections.abc import Mapping

from arro3.core import Table

from clair.query import csv_file
from clair.query.cells import ColumnCells, RowBuffer
from clair.query.columns import TypedColumn, TypedTable, type_columns
from clair.query.sandbox import connect
from clair.query.sources import CsvFile, ParquetFile, Typer
from clair.query.syntax import distinct_names, literal


def load_file(file: CsvFile | ParquetFile, typer: Typer) -> TypedTable | None:
    """Return None where DuckDB cannot read the file, or might read it differently from the readers."""
    # DuckDB takes a path for a glob, in which a backslash cannot be escaped.
    if "\\" in file.path.as_posix():
        return None
    if isinstance(file, ParquetFile):
        path = literal(glob.escape(str(file.path)))
        table = _read(f"FROM read_parquet({path}, hive_partitioning = false)")
        return None if table is None else _named(table, table.column_names)
    return _load_csv(file, typer)


def _load_csv(file: CsvFile, typer: Typer) -> TypedTable | None:
    casts = csv_file.typed_columns(file, typer)
    if casts is None and not csv_file.is_regular(file):
        return None
    casts = casts or {}
    selected = (casts.get(name, f"t{place}") for place, name in enumerate(file.columns))
    if (table := _read(f"SELECT {', '.join(selected)} {csv_file.scan(file)}")) is None:
        return None
    if len(casts) == len(file.columns):
        return _named(table, list(file.columns))
    samples = csv_file.samples(file)
    cells: dict[str, ColumnCells | TypedColumn] = {
        name: TypedColumn(column, samples[name]) if name in casts else ColumnCells(column.chunks)
        for name, column in zip(file.columns, table.columns, strict=True)
    }
    with connect() as db:
        return type_columns(db, cells, {}, typer)


def load_rows(
    rows: RowBuffer, columns: tuple[str, ...], types: Mapping[str, str], typer: Typer
) -> TypedTable:
    rows.include(columns)
    with connect() as db:
        return type_columns(db, dict.fromkeys(columns, ColumnCells()) | rows.columns, types, typer)


def _read(sql: str) -> Table | None:
    with connect(files=True) as db:
        try:
            return Table.from_arrow(db.sql(sql))
        except Exception:  # noqa: BLE001  Arrow passes DuckDB's errors on without their class.
            return None


def _named(table: Table, names: list[str]) -> TypedTable:
    return TypedTable(dict(zip(distinct_names(names), table.columns, strict=True)))
