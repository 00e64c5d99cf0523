"""Opened rows, and the limits that every format shares."""

import math
from base64 import b64encode
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass, field
from datetime import datetime
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple, Self

from clair.errors import InputError, LimitError

Row = dict[str, Any]
Rows = Generator[Row, None, None]

TEXT = "text"
"""The column of items that come without one."""
SAMPLE_ROWS = 200
MAX_FILE_BYTES = 4_000_000_000
MAX_CELL_CHARS = 10_000_000
MAX_COLUMNS = 16_384
MAX_DEPTH = 64


class Style(NamedTuple):
    """What a workbook's cell has beside its value."""

    number_format: str = ""
    link: str | None = None


Styles = Mapping[str, Style]
"""For one row, by column."""


@dataclass(frozen=True)
class Table:
    """Rows of JSON values. Opening reads only the sample, and each `rows()` streams from the start."""

    name: str
    rows: Callable[[], Rows]
    columns: tuple[str, ...]
    """Those of the sample, in order. A later row may bring more."""
    sample: tuple[Row, ...]
    notes: list[str] = field(default_factory=list)
    """What was skipped or assumed, for the user. It is complete once the last row has been read."""
    path: Path | None = None
    sheets: tuple[str, ...] = ()
    """A workbook's visible sheets that hold data."""
    sheets_read: tuple[str, ...] = ()
    sheet_column: str | None = None
    """The column that names each row's sheet, where several were read."""
    styled_rows: Callable[[], Iterator[tuple[Row, Styles]]] | None = None
    """A workbook's rows, each with the styles of its cells."""
    unusable: Mapping[str, str] = field(default_factory=dict)
    """The columns whose values are not in the file, each with a message that says why."""
    ambiguous: tuple[str, ...] = ()
    """The columns whose points may mark thousands, as the file's semicolons suggest."""
    separator: str | None = None
    """Set for standard CSV in Unicode, in which each cell of a row is a column."""
    header_lines: int = 0
    """How many lines of such a file are titles and headings."""

    @classmethod
    def of(cls, name: str, rows: Callable[[], Rows], notes: list[str] | None = None) -> Self:
        with closing(rows()) as stream:
            sample = tuple(islice(stream, SAMPLE_ROWS))
        if not sample:
            raise InputError(f"{name} holds no rows")
        return cls(name, rows, columns_of(sample), sample, [] if notes is None else notes)

    def require(self, columns: Iterable[str]) -> None:
        """Raise if the values of one of these columns are not in the file."""
        for column in columns:
            if column in self.unusable:
                raise InputError(self.unusable[column])

    def count(self, limit: int) -> int:
        """Return the number of rows, counting no further than `limit`."""
        if limit <= len(self.sample) or len(self.sample) < SAMPLE_ROWS:
            return min(limit, len(self.sample))
        with closing(self.rows()) as stream:
            return sum(1 for _ in islice(stream, limit))


def columns_of(rows: Iterable[Row]) -> tuple[str, ...]:
    """Return every row's columns. One that appears late stands before the column that follows it there."""
    order: list[str] = []
    known: set[str] = set()
    for row in rows:
        if known.issuperset(row):
            continue
        known.update(row)
        check_width(len(known), "the rows")
        placed = {name: index for index, name in enumerate(order)}
        place = len(order)
        for name in reversed(row):
            if name in placed:
                place = min(place, placed[name])
            else:
                order.insert(place, name)
    return tuple(order)


def check_width(columns: int, where: str) -> None:
    if columns > MAX_COLUMNS:
        raise LimitError(f"{where}: more than {MAX_COLUMNS:,} columns. Keep the ones that the job needs.")


def add_note(notes: list[str], note: str) -> None:
    if note not in notes:
        notes.append(note)


def plain(value: object, where: str, depth: int = 0) -> Any:
    """Return a library's value as one that JSON can hold."""
    if isinstance(value, str):
        if len(value) > MAX_CELL_CHARS:
            raise LimitError(f"{where}: a cell has more than {MAX_CELL_CHARS:,} characters. Split it.")
        return value
    if value is None or isinstance(value, int):
        return value
    if isinstance(value, float):
        return value if math.isfinite(value) else None if math.isnan(value) else str(value)
    if depth > MAX_DEPTH:
        raise too_deep(where)
    if isinstance(value, dict):
        return {str(key): plain(item, where, depth + 1) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item, where, depth + 1) for item in value]
    if isinstance(value, datetime):
        # A spreadsheet has no type for a date alone.
        return value.isoformat(" ").removesuffix(" 00:00:00")
    if isinstance(value, bytes):
        try:
            return plain(value.decode(), where)
        except UnicodeDecodeError:
            return plain(b64encode(value).decode(), where)
    return str(value)


def too_deep(where: str) -> LimitError:
    return LimitError(f"{where}: values are nested more than {MAX_DEPTH} deep. Flatten them.")
