"""Records from the lines of a delimited file, whose writer may have quoted them badly or not at all."""

import csv
import io
import re
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from itertools import islice

from clair.errors import InputError, LimitError
from clair.offload.rows.cells import is_missing, is_value
from clair.offload.rows.source import Source
from clair.offload.rows.table import MAX_CELL_CHARS

ONE_COLUMN = "\x1f"
_VOTING_LINES = 200
_MOST_PARTS = 20

Numbered = tuple[int, list[str]]


@dataclass(frozen=True)
class Dialect:
    separator: str = ONE_COLUMN
    padded: bool = False
    """Whether a space follows each separator."""
    agreement: float = 0
    """The share of the first rows that have the usual number of cells."""
    width: int = 1
    """The usual number of cells."""
    quote: str = '"'
    backslashes: bool = False
    """Whether a backslash escapes quotation marks and separators, as MySQL, PHP and Spark write them."""

    def parse(self, lines: Iterator[str]) -> Iterator[list[str]]:
        if self.backslashes:
            # The csv module would drop the backslash of C:\temp or \N too.
            escape = re.compile(rf"(\\[\\{self.quote}{re.escape(self.separator)}\r\n])|\\")
            lines = (escape.sub(lambda found: found[1] or "\\\\", line) for line in lines)
        return csv.reader(
            lines,
            delimiter=self.separator,
            quotechar=self.quote,
            escapechar="\\" if self.backslashes else None,
            skipinitialspace=self.padded,
            strict=True,
        )

    def split(self, line: str) -> list[str]:
        """Return the cells of a line in which quotation marks are only text."""
        return line.rstrip("\r\n").split(self.separator)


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


def records(source: Source, dialect: Dialect) -> Generator[Numbered, None, None]:
    """Yield each record with the number of its first line."""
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
                    if odd and _swallowed(taken, previous, dialect):
                        cells = dialect.split(taken[0])
                        break
                    yield number, cells
                    number += len(taken)
                    previous = cells or previous
                    taken.clear()
                else:
                    return
            except csv.Error as error:
                cells = _repair(taken[0], len(previous), dialect, error, f"{source.name}:{number}")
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


def is_one_row(separator: str, width: int, record: str) -> bool:
    """Say whether `records` leaves a well-quoted record of `width` cells in one piece."""
    if record.count(separator) < 2 * (width - 1) or width == 1:
        return True
    lines = io.StringIO(record, newline="").readlines()
    return len(lines) == 1 or not _swallowed(lines, [""] * width, Dialect(separator))


def _swallowed(lines: Sequence[str], previous: list[str], dialect: Dialect) -> bool:
    """Say whether two stray quotation marks joined what are whole rows, or cells, of their own."""
    rows = [dialect.split(line) for line in lines if line.strip()]
    if len(previous) < 2 or not rows or any(len(cells) < len(previous) for cells in rows):
        return False
    if len(rows[0]) != len(previous) or len(rows[-1]) != len(previous) or (len(rows) == 1 < len(lines)):
        return False
    # Texts seldom hold tabs, but the lines of a quoted text may hold just the right number of commas.
    numeric = [place for place, cell in enumerate(rows[0]) if is_value(cell)]
    alike = all(is_value(cells[place]) or is_missing(cells[place]) for cells in rows for place in numeric)
    if dialect.separator == "\t" or not alike:
        return alike
    opening = next((place for place, cell in enumerate(rows[0]) if cell.startswith(dialect.quote)), 0)
    return bool(numeric) and len(rows) > (1 if numeric[0] < opening else 2)


def _repair(line: str, width: int, dialect: Dialect, error: csv.Error, where: str) -> list[str]:
    """Return the cells of a line whose quotation marks are text, or are not doubled inside a quoted cell."""
    readings = [dialect.split(line)]
    if width > 1:
        quote, separator = dialect.quote, re.escape(dialect.separator)
        # A quoted cell ends at the first quotation mark that a separator follows.
        cell = re.compile(rf" ?{quote}(.{{0,20000}}?){quote} *{separator}|([^{separator}]*){separator}")
        found = islice(cell.finditer(line.rstrip("\r\n") + dialect.separator), width + 1)
        loose = [match[2] if match[1] is None else match[1].replace(quote * 2, quote) for match in found]
        readings.insert(dialect.separator == "\t", loose)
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
