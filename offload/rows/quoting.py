"""Records from the lines of a delimited file, whose writer may have quoted them badly or not at all."""

import csv
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing, suppress
from dataclasses import replace
from itertools import islice

from clair.errors import InputError, LimitError
from clair.offload.rows.cells import is_value
from clair.offload.rows.dialect import ONE_COLUMN, Dialect
from clair.offload.rows.source import Source
from clair.offload.rows.strays import StrayQuotes
from clair.offload.rows.table import MAX_CELL_CHARS

_VOTING_LINES = 200
_MOST_PARTS = 20

Numbered = tuple[int, list[str]]


def with_escapes(source: Source, dialect: Dialect) -> Dialect:
    """Decide whether backslashes escape, by which reading fits more of the lines where it matters."""
    marks = (f"\\{dialect.quote}", f"\\{dialect.separator}")
    if not source.holds("\\"):
        return dialect
    with closing(source.lines()) as lines:
        voters = list(islice((line for line in lines if marks[0] in line or marks[1] in line), _VOTING_LINES))

    def fit(candidate: Dialect, line: str) -> float:
        try:
            return len(next(candidate.parse(iter([line])))) == dialect.width
        except csv.Error as error:
            # A quoted cell may go on in the next line.
            return 0.5 if "end of data" in str(error) else 0

    candidates = (dialect, replace(dialect, backslashes=True))
    return max(candidates, key=lambda candidate: sum(fit(candidate, line) for line in voters))


def records(source: Source, dialect: Dialect, notes: list[str]) -> Generator[Numbered, None, None]:
    """Yield each record with the number of its first line."""
    strays = StrayQuotes(source, dialect, notes)
    csv.field_size_limit(max(MAX_CELL_CHARS, csv.field_size_limit()))
    taken: list[str] = []
    put_back: list[str] = []

    def feed(lines: Iterator[str]) -> Iterator[str]:
        while line := put_back.pop() if put_back else next(lines, ""):
            taken.append(line)
            yield line

    number = 1
    previous: list[str] = []
    with closing(source.lines()) as lines:
        while True:
            try:
                for cells in dialect.parse(feed(lines)):
                    odd = len(taken) > 1 or len(cells) < len(previous)
                    if odd and (first := strays.first_row(taken, previous, number)):
                        cells = first
                        break
                    yield number, cells
                    number += len(taken)
                    previous = cells or previous
                    taken.clear()
                else:
                    return
            except csv.Error as error:
                width = len(previous) or dialect.width
                cells = _repair(taken[0], width, dialect, error, f"{source.name}:{number}")
            yield number, cells
            number += 1
            put_back.extend(reversed(taken[1:]))
            taken.clear()


def whole_rows(lines: Iterable[Numbered], dialect: Dialect) -> Iterator[Numbered]:
    """Mend the rows that have too few cells, where that gives them just the usual number.

    A spreadsheet that took a row for one cell saves it in quotation marks. A database's export leaves
    line breaks bare, and then only the first part of a row starts with its number.
    """
    parts: list[Numbered] = []
    for line in lines:
        if len(line[1]) >= dialect.width and not parts:
            yield line
            continue
        number, cells = line
        if len(cells) == 1 < dialect.width and dialect.separator + dialect.quote in cells[0]:
            with suppress(csv.Error):
                inner = next(dialect.parse(iter(cells)))
                cells = inner if len(inner) == dialect.width else cells
        is_short = len(cells) < dialect.width
        if parts and is_short and not (cells and is_value(cells[0])) and len(parts) < _MOST_PARTS:
            parts.append((number, cells))
            text = "\n".join(ONE_COLUMN.join(part) for _, part in parts)
            if len(joined := text.split(ONE_COLUMN)) == dialect.width:
                yield parts[0][0], joined
                parts = []
            continue
        yield from parts
        parts = []
        if is_short and cells[1:] and is_value(cells[0]):
            parts = [(number, cells)]
        else:
            yield number, cells
    yield from parts


def _repair(line: str, width: int, dialect: Dialect, error: csv.Error, where: str) -> list[str]:
    """Return the cells of a line whose quotation marks are text, or are not doubled inside a quoted cell."""
    readings = [dialect.split(line)]
    if width > 1:
        readings.insert(dialect.separator == "\t", dialect.split_loosely(line, width + 1))
        for cells in readings:
            if len(cells) == width:
                return cells
    if "field limit" in str(error):
        raise LimitError(
            f"{where}: a cell has more than {MAX_CELL_CHARS:,} characters. Is a quotation mark not closed?"
        ) from error
    if width > 1:
        raise InputError(
            f"{where}: a quotation mark is not closed, or not doubled inside a quoted cell. "
            "Mend the line, or save the file again from its spreadsheet."
        ) from error
    return readings[0]
