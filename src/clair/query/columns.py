"""Give columns of cells the SQL types that the readers find for them, without losing a cell."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from itertools import repeat
from typing import Any, NamedTuple

import duckdb
from arro3.core import ChunkedArray, Table

from clair.query import spellings
from clair.query.cells import ColumnCells, text_array
from clair.query.sources import CellCounts, ColumnReading, Typer
from clair.query.syntax import as_typed, distinct_names, literal, mentions

SAMPLE_CELLS = 200
_MOST_FIELDS = 200
_MONTH = re.compile(r"\d{4}-\d\d")
_JSON = "CASE WHEN j THEN t::JSON ELSE to_json(t) END"


@dataclass
class TypedTable:
    columns: dict[str, ChunkedArray] = field(default_factory=dict)
    on_request: dict[str, ChunkedArray] = field(default_factory=dict)
    """Further columns, which a query has only if it names them."""
    notes: dict[str, str] = field(default_factory=dict)
    """By column."""

    @property
    def size(self) -> int:
        return sum(column.nbytes for column in (*self.columns.values(), *self.on_request.values()))

    def arrow(self, sql: str) -> Table:
        """Return the table as this query sees it."""
        named = {name: column for name, column in self.on_request.items() if mentions(sql, name)}
        return Table.from_pydict({**self.columns, **named})


class TypedColumn(NamedTuple):
    """A column that was typed as it was read."""

    values: ChunkedArray
    sample: CellCounts
    """Its spellings can settle those of another column."""


class _CellGroup(NamedTuple):
    """The cells that are equal, or plain and of one form."""

    text: str
    is_json: bool
    is_plain: bool
    size: int

    @property
    def cell(self) -> object:
        return json.loads(self.text) if self.is_json else spellings.cell_of(self.text)


def type_columns(
    db: duckdb.DuckDBPyConnection,
    columns: Mapping[str, ColumnCells | TypedColumn],
    declared: Mapping[str, str],
    typer: Typer,
) -> TypedTable:
    """`declared` has the SQL types that are known."""
    names = dict(zip(columns, distinct_names(columns), strict=True))
    table = {name: column for name, column in columns.items() if isinstance(column, ColumnCells)}
    done = {name: column for name, column in columns.items() if isinstance(column, TypedColumn)}
    tried = {name: _unspelt(db, cells, declared.get(name)) for name, cells in table.items()}
    ready = {name: column for name, column in tried.items() if column is not None}
    ready |= {name: column.values for name, column in done.items()}
    samples = {name: _sample(db, cells) for name, cells in table.items() if name not in ready}
    samples |= {name: column.sample for name, column in done.items()}
    # One word among the first cells makes a column text, so its many distinct cells need not be counted.
    first = typer(samples)
    groups = {
        name: _groups(db, table[name])
        for name in samples
        if name not in done and (first[name].kind != "text" or first[name].undecided)
    }
    counts = {name: [(group.cell, group.size) for group in groups[name]] for name in groups}
    types = {**first, **{name: type for name, type in typer(samples | counts).items() if name in groups}}
    typed = TypedTable()
    for given, name in names.items():
        if given in ready:
            typed.columns[name] = ready[given]
            continue
        cells, type = table[given], types[given]
        if type.kind == "text" or type.strays or _holds_months(type, groups[given]):
            typed.columns[name] = _select(db, cells, spellings.cast("t", "text"))
        else:
            typed.columns[name] = _values(db, cells, groups[given], type)
        if type.strays:
            extra = distinct_names([*names.values(), *typed.on_request, f"{name}_value"])[-1]
            typed.on_request[extra] = _values(db, cells, groups[given], type)
            typed.notes[name] = _strays_note(extra, type, groups[given])
        elif type.note:
            typed.notes[name] = type.note
    return typed


def _relation(db: duckdb.DuckDBPyConnection, cells: ColumnCells) -> duckdb.DuckDBPyRelation:
    arrays = cells.arrays()
    relation = db.from_arrow(Table.from_pydict({**arrays}))
    return relation if "j" in arrays else relation.project("t, false AS j")


def _select(db: duckdb.DuckDBPyConnection, cells: ColumnCells, sql: str) -> ChunkedArray:
    return Table.from_arrow(_relation(db, cells).project(sql)).column(0)


def _any(db: duckdb.DuckDBPyConnection, cells: ColumnCells, condition: str) -> bool:
    return bool(_relation(db, cells).filter(condition).limit(1).fetchall())


def _unspelt(db: duckdb.DuckDBPyConnection, cells: ColumnCells, declared: str | None) -> ChunkedArray | None:
    """Return a column whose type does not depend on how its cells are spelt."""
    if declared == "VARCHAR":
        return _select(db, cells, "t")
    if declared:
        return _from_json(db, cells, declared)
    if cells.classes & {list, dict}:
        (structure,) = _relation(db, cells).aggregate(f"json_group_structure({_JSON})").fetchall()[0]
        return _from_json(db, cells, _usable(json.loads(structure)))
    if cells.classes and cells.classes <= {int, float}:
        if float in cells.classes:
            return _select(db, cells, "t::DOUBLE")
        too_large = _any(db, cells, "length(t) > 18 AND TRY_CAST(t AS BIGINT) IS NULL")
        return _select(db, cells, "t" if too_large else "t::BIGINT")
    return None


def _usable(structure: Any) -> Any:
    """Leave as JSON what has no type yet, and objects whose keys are data."""
    if isinstance(structure, list):
        return [_usable(structure[0])]
    if isinstance(structure, dict):
        fits = 0 < len(structure) <= _MOST_FIELDS and distinct_names(structure) == list(structure)
        return {key: _usable(value) for key, value in structure.items()} if fits else "JSON"
    # Unsigned numbers would overflow in a subtraction.
    return {"NULL": "JSON", "UBIGINT": "HUGEINT"}.get(structure, structure)


def _from_json(db: duckdb.DuckDBPyConnection, cells: ColumnCells, structure: object) -> ChunkedArray:
    value = f"from_json({_JSON}, {literal(json.dumps(structure))})"
    with suppress(duckdb.Error):  # JSON cannot be read as every type.
        if not _any(db, cells, f"t IS NOT NULL AND {value} IS NULL"):
            return _select(db, cells, value)
    return _select(db, cells, _JSON if cells.classes & {list, dict} else "t")


def _sample(db: duckdb.DuckDBPyConnection, cells: ColumnCells) -> CellCounts:
    found = _relation(db, cells).filter("t <> ''").limit(SAMPLE_CELLS).fetchall()
    return [(_CellGroup(text, is_json, False, 1).cell, 1) for text, is_json in found]


def _groups(db: duckdb.DuckDBPyConnection, cells: ColumnCells) -> list[_CellGroup]:
    _relation(db, cells).create_view("cells")
    found = db.execute(
        f"""
        WITH marked AS (
            SELECT t, j, regexp_full_match(t, {literal(spellings.PLAIN)}) AS plain
            FROM cells WHERE t <> ''
        )
        SELECT min(t), j, plain, count(*) FROM marked
        GROUP BY j, plain, length(t), strpos(t, '-'), strpos(t, '.'), strpos(t, ','),
            CASE WHEN NOT plain THEN t END
        ORDER BY 4 DESC, 1
        """,
    )
    return [_CellGroup(*group) for group in found.fetchall()]


def _holds_months(type: ColumnReading, groups: list[_CellGroup]) -> bool:
    """As text, a month such as 2024-01 sorts rightly, and a query can compare it with '2024-01'."""
    return type.kind == "date" and all(_MONTH.fullmatch(g.text) or not type.read(g.cell) for g in groups)


def _values(
    db: duckdb.DuckDBPyConnection, cells: ColumnCells, groups: list[_CellGroup], type: ColumnReading
) -> ChunkedArray:
    """Respell the cells that are not plain as the readers read them, and cast all."""
    odd = {(g.text, g.is_json): _spelt(type.read(g.cell)) for g in groups if not g.is_plain}
    # A cast would make a boolean or an interval of a plain number.
    keeps_plain = type.kind not in ("boolean", "duration")
    if odd or not keeps_plain:
        respelt = []
        for place, batch in enumerate(cells.texts):
            texts = batch.to_pylist()
            keys = zip(
                texts, cells.is_json[place].to_pylist() if cells.is_json else repeat(False), strict=False
            )
            respelt.append(text_array(list(map(odd.get, keys, texts if keeps_plain else repeat(None)))))
        cells = ColumnCells(respelt)
    comma = type.kind == "number" and any(group.is_plain and "," in group.text for group in groups)
    return _select(db, cells, spellings.cast("t", type.kind, comma=comma))


def _spelt(value: object) -> str | None:
    if isinstance(value, timedelta):
        return f"{value // timedelta(microseconds=1)} microseconds"
    if isinstance(value, datetime):
        return value.isoformat(" ")
    return None if value is None else str(value)


def _strays_note(extra: str, type: ColumnReading, groups: list[_CellGroup]) -> str:
    unread = (group.text for group in groups if type.read(group.cell) is None)
    example = max(unread, key=lambda text: min(len(text.strip()), 5))
    return (
        f"is text, because of {type.strays:,} such as {json.dumps(example[:30], ensure_ascii=False)}. "
        f"{as_typed(extra)} has the other cells as {spellings.SQL_TYPES[type.kind]}"
    )
