"""What a query is handed: its tables, and the function that says what their cells mean."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

Row = dict[str, Any]


@dataclass(frozen=True)
class CsvFile:
    """A UTF-8 file in the standard dialect. DuckDB may read it directly."""

    path: Path
    separator: str
    header_lines: int
    """How many lines stand above the data."""
    columns: tuple[str, ...]
    sample: tuple[Row, ...]
    """The first rows."""
    is_one_row: Callable[[str], bool]
    """Says whether the readers take a record of several lines for one row. It is pickled for the child."""


@dataclass(frozen=True)
class ParquetFile:
    path: Path


@dataclass(frozen=True)
class Contents:
    rows: Callable[[], Iterable[Row]]
    columns: tuple[str, ...] = ()
    """Those known before the rows are read, in order."""
    notes: Sequence[str] = ()
    """What the reader skipped or assumed. It is looked at once the rows have been read."""
    file: CsvFile | ParquetFile | None = None
    """A quicker way to the same rows, if `file_holds_only_rows` says so."""
    file_holds_only_rows: Callable[[], bool] = lambda: True
    """Looks through the file for totals and headings, which takes a while."""
    types: Mapping[str, str] = field(default_factory=dict)
    """The SQL types that are known, such as those of an earlier result."""
    column_notes: Mapping[str, str] = field(default_factory=dict)
    """Why a column was given its type."""
    unusable: Mapping[str, str] = field(default_factory=dict)
    """The columns whose values are not in the file, each with a message that says why."""


@dataclass(frozen=True)
class TableSource:
    open: Callable[[], Contents]
    version: Callable[[], Hashable]
    """Returns a value that names the contents, and changes when they do."""
    keep: bool = True
    """False where the version may miss a change, so that the table is loaded for each query."""


class ColumnReading(Protocol):
    @property
    def kind(self) -> str:
        """text, boolean, integer, number, date, datetime or duration."""

    @property
    def strays(self) -> int:
        """How many cells are neither of this kind nor gaps."""

    @property
    def undecided(self) -> bool:
        """Whether the column is text only until a further cell shows what it holds."""

    @property
    def note(self) -> str:
        """What a user must know about the reading, if anything."""

    def read(self, cell: object) -> object:
        """Return the cell's value, or None for a gap or a stray."""


CellCounts = Sequence[tuple[object, int]]
Typer = Callable[[Mapping[str, CellCounts]], Mapping[str, ColumnReading]]
"""Types a table's columns from their cells. It is pickled for the child, so it is a module's function."""
