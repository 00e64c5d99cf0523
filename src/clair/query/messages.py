"""What the caller's process and the child tell each other. Any request can be answered with a ClairError."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from clair.query.sources import CsvFile, ParquetFile, Row, Typer


@dataclass(frozen=True)
class LoadFile:
    """Answered with `Loaded`, or with None if the file's rows have to be sent instead."""

    table: int
    file: CsvFile | ParquetFile
    typer: Typer


@dataclass(frozen=True)
class AddRows:
    """Not answered, so that the next rows are read while the child takes these."""

    rows: list[Row]


@dataclass(frozen=True)
class LoadRows:
    """Makes a table of the rows that were added. Answered with `Loaded`."""

    table: int
    columns: tuple[str, ...]
    types: Mapping[str, str]
    typer: Typer


@dataclass(frozen=True)
class DropTables:
    """Forgets tables, and the rows that were added. Not answered."""

    tables: tuple[int, ...]


@dataclass(frozen=True)
class Select:
    """Answered with `Selected`."""

    sql: str
    tables: Mapping[str, int]
    memory_bytes: int


@dataclass(frozen=True)
class Loaded:
    size: int
    """In bytes."""
    notes: Mapping[str, str] = field(default_factory=dict)
    """By column."""


@dataclass(frozen=True)
class Selected:
    types: dict[str, str]
    """The SQL type of each column, in order."""
    count: int
    batches: list[str]
    """Each is a JSON list of rows, and a row is a list of cells."""
    notes: list[str] = field(default_factory=list)


Request = LoadFile | AddRows | LoadRows | DropTables | Select
