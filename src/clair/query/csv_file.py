"""Read a CSV file with DuckDB, where a regular expression proves that the readers would find the same cells.

The expression admits rows of equal width, one kind of line end, and cells that are quoted wholly or not at
all. A stricter one also proves the types of columns, so that those are typed as they are read.
"""

import glob
import mmap
import re
from collections import Counter
from collections.abc import Collection, Sequence
from typing import Any

import re2

from clair.query import spellings
from clair.query.sources import CellCounts, ColumnReading, CsvFile, Typer
from clair.query.syntax import literal

_MOST_COLUMNS = 5000
_MOST_HEADER_LINES = 100
_NOT_SPACE = r"[^\s\pZ\x0b\x1c-\x1f\x85]"
"""What Python's `strip` leaves."""
_LINE_END = r"\x0a\x0d"
"""Spelt like this only where a quoted cell excludes it, so that it can be taken out."""


def samples(file: CsvFile) -> dict[str, CellCounts]:
    counts = {name: Counter(row.get(name, "") for row in file.sample) for name in file.columns}
    return {name: [(spellings.cell_of(text), n) for text, n in counts[name].items()] for name in counts}


def typed_columns(file: CsvFile, typer: Typer) -> dict[str, str] | None:
    """Return SQL over `scan` for the columns that a cast reads, or None if a later cell breaks their form."""
    types = typer(samples(file))
    patterns, columns = [], {}
    for place, name in enumerate(file.columns):
        kind = types[name].kind
        cells = {row.get(name, "") for row in file.sample}
        mark = _decimal_mark(cells) if kind == "number" else "."
        pattern = _pattern(types[name], mark, file.separator)
        if pattern and kind != "text" and not all(re.fullmatch(pattern, f'"{cell}"') for cell in cells):
            pattern = None
        patterns.append(pattern or _any_cell(file.separator))
        if pattern:
            columns[name] = spellings.cast(f"t{place}", kind, comma=mark == ",")
    return columns if _matches(file, patterns) else None


def is_regular(file: CsvFile) -> bool:
    return _matches(file, [_any_cell(file.separator)] * len(file.columns))


def scan(file: CsvFile) -> str:
    """Return a query for the cells, as the text columns t0, t1, …, without the rows that are blank."""
    names = [f"t{place}" for place in range(len(file.columns))]
    return f"""
        FROM read_csv(
            {literal(glob.escape(str(file.path)))}, auto_detect = false, header = false,
            skip = {file.header_lines}, strict_mode = true,
            delim = {literal(file.separator)}, quote = '"', escape = '"', compression = 'none',
            hive_partitioning = false, columns = {{{", ".join(f"{name}: 'VARCHAR'" for name in names)}}}
        )
        WHERE CASE WHEN t0 >= '!' AND t0 < '~' THEN true
            ELSE regexp_matches(concat({", ".join(names)}), {literal(_NOT_SPACE)}) END
    """


def _decimal_mark(cells: Collection[str]) -> str | None:
    shown = (mark for mark in ".," if any(re.fullmatch(spellings.sure_decimal(mark), cell) for cell in cells))
    return next(shown, None)


def _pattern(type: ColumnReading, mark: str | None, separator: str) -> str | None:
    """Return the pattern of the cells that cannot change a column's type."""
    if type.note or type.strays or type.kind == "duration" or mark is None:
        return None
    if type.kind == "text":
        return f'(?:{spellings.GAP}|"{spellings.GAP}")' if type.undecided else _any_cell(separator)
    value = {
        "boolean": spellings.BOOLEAN,
        "integer": spellings.INTEGER,
        "number": spellings.decimal(mark),
        "date": spellings.DATE,
        "datetime": spellings.DATETIME,
    }[type.kind]
    bare = spellings.INTEGER if mark == separator else value
    return f'(?:{bare}|{spellings.GAP}|"(?:{value}|{spellings.GAP})")'


def _any_cell(separator: str) -> str:
    return rf'(?:"(?:[^"{_LINE_END}\x00]|"")*"|[^"\r\n\x00\x{ord(separator):02x}]*)'


def _matches(file: CsvFile, cells: Sequence[str]) -> bool:
    """Say whether each row has such cells. One that takes several lines is also shown to the readers."""
    if len(cells) > _MOST_COLUMNS or file.header_lines > _MOST_HEADER_LINES:
        return False
    separator = rf"\x{ord(file.separator):02x}"
    cell, row = _any_cell(file.separator), separator.join(cells)
    with file.path.open("rb") as stream, mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ) as data:
        end = r"\r\n" if data.readline().endswith(b"\r\n") else r"\n"
        above = f"(?:{cell}(?:{separator}{cell})*{end}){{{file.header_lines}}}"
        found = _compiled(rf"(?:\xef\xbb\xbf)?{above}").match(data)
        short_rows = _compiled(f"(?:(?:{row})?{end})*")
        long_row = _compiled(rf"{row.replace(_LINE_END, '')}(?:{end}|\z)")
        while found and (position := short_rows.match(data, found.end()).end()) < len(data):
            found = long_row.match(data, position)
            if found and not file.is_one_row(data[position : found.end()].decode(errors="replace")):
                return False
        return found is not None


def _compiled(pattern: str) -> Any:
    options = re2.Options()
    options.encoding, options.longest_match = re2.Options.Encoding.LATIN1, True
    options.max_mem, options.log_errors = 256 << 20, False
    return re2.compile(pattern.encode(), options)
