"""Whether quotation marks enclose one cell, or are two stray ones with whole rows between them."""

import io
import re
from collections import Counter
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

from clair.errors import InputError
from clair.offload.rows.cells import is_missing, is_value
from clair.offload.rows.dialect import ONE_COLUMN, Dialect
from clair.offload.rows.source import Source

_VOTING_LINES = 1000
_LONG_TEXT_LINES = 8
_MENDED = "a stray quotation mark, which was read as text"
_ADVICE = "because quotation marks enclose them; if they are several, remove the marks"
_TEXT = r'(?:[^"]|"")*+'
_PART = re.compile(f'(?P<whole>"{_TEXT}")|(?P<closes>{_TEXT}")|(?P<opens>"{_TEXT})|(?P<middle>{_TEXT})')
_INCHES = re.compile(r'(?:^|[ x])\d{1,3}(?:[.,]\d)?"\s*$')


@dataclass
class StrayQuotes:
    source: Source
    dialect: Dialect
    notes: list[str]

    def first_row(self, lines: Sequence[str], previous: list[str], number: int) -> list[str] | None:
        """Return the cells of a record's first line if that is a row of its own, and otherwise None."""
        cells = self._first_row(lines, previous, number)
        if cells and len(lines) > 1 and not any(note.endswith(_MENDED) for note in self.notes):
            self.notes.append(f"line {number} is the first with {_MENDED}")
        return cells

    def _first_row(self, lines: Sequence[str], previous: list[str], number: int) -> list[str] | None:
        dialect = self.dialect
        if _repeat_figures(lines, len(previous), dialect):
            return dialect.split(lines[0])
        if len(lines) == 1 or _is_written_as_one(lines):
            return None
        if dialect.separator == ONE_COLUMN:
            return dialect.split(lines[0]) if self._are_items(lines, number) else None
        width = dialect.width if dialect.width > 1 else len(previous)
        rows = _as_rows(lines, width, dialect)
        if not rows:
            return None
        # Among many texts of several lines, a short one has its commas in just these places by chance.
        signs = (len(rows) - 1) * (width - 1) > 3, _are_alike(rows, previous, dialect.quote), self._is_rare
        return rows[0] if sum(signs) > 1 else None

    def _are_items(self, lines: Sequence[str], number: int) -> bool:
        """Decide for a file of one column, where only its other lines can show how it was written."""
        marks = self._marks
        if marks["bare"] > marks["whole"]:
            return True
        if not all(map(str.strip, lines)) or (marks["whole"] and marks["opens"] > 1):
            return False
        last = number + len(lines) - 1
        if not marks["whole"] and marks["opens"] == 1 and _INCHES.search(lines[-1]):
            return True
        if not marks["whole"] and len(lines) > _LONG_TEXT_LINES:
            raise InputError(
                f"{self.source.name}: quotation marks enclose lines {number} to {last}, which could be one "
                "text or several. If several, remove the marks or give the file the ending .txt. "
                "If one, save the file as .xlsx."
            )
        if not any(note.endswith(_ADVICE) for note in self.notes):
            self.notes.append(f"lines {number} to {last} were read as one text, {_ADVICE}")
        return False

    @cached_property
    def _marks(self) -> Counter[str | None]:
        """Count the first lines that have quotation marks by the part of a quoted cell that they could be."""
        with closing(self.source.lines()) as lines:
            quoted = islice((line.rstrip("\r\n") for line in lines if '"' in line), _VOTING_LINES)
            return Counter(found.lastgroup if (found := _PART.fullmatch(line)) else "bare" for line in quoted)

    @cached_property
    def _is_rare(self) -> bool:
        """Whether the file has no more than a few quoted cells that go on in the next line."""
        with closing(self.source.lines()) as lines:
            return not any(islice((line for line in lines if line.count(self.dialect.quote) % 2), 6, 7))


def is_one_row(separator: str, width: int, record: str) -> bool:
    """Say whether a well-quoted record of `width` cells is surely read in one piece."""
    if record.count(separator) < 2 * (width - 1):
        return True
    lines, dialect = io.StringIO(record, newline="").readlines(), Dialect(separator)
    if len(lines) == 1:
        return True
    if _repeat_figures(lines, width, dialect):
        return False
    return _is_written_as_one(lines) or (width > 1 and not _as_rows(lines, width, dialect))


def _is_written_as_one(lines: Sequence[str]) -> bool:
    """Say whether a program shows its hand. Excel ends a row with CR LF, and a cell's lines with LF."""
    ends = {line.endswith("\r\n") for line in lines if line.endswith("\n")}
    return len(ends) > 1 or any(re.search(r'\w""|""\w', line) for line in lines)


def _repeat_figures(lines: Sequence[str], width: int, dialect: Dialect) -> bool:
    """Say whether the lines are rows, or cells, with numbers or dates in the same places."""
    rows = [dialect.split(line) for line in lines if line.strip()]
    if width < 2 or not rows or any(len(cells) < width for cells in rows):
        return False
    if len(rows[0]) != width or len(rows[-1]) != width or (len(rows) == 1 < len(lines)):
        return False
    # Texts seldom hold tabs, but the lines of a quoted text may hold just the right number of commas.
    numeric = [place for place, cell in enumerate(rows[0]) if is_value(cell)]
    alike = all(is_value(cells[place]) or is_missing(cells[place]) for cells in rows for place in numeric)
    if dialect.separator == "\t" or not alike:
        return alike
    return bool(numeric) and len(rows) > (1 if numeric[0] < _opening(rows[0], dialect.quote) else 2)


def _as_rows(lines: Sequence[str], width: int, dialect: Dialect) -> list[list[str]] | None:
    """Return the lines that have `width` cells, if nearly all do, with the first and the last."""
    separator = re.escape(dialect.separator)
    is_padded = dialect.padded and dialect.width > 1 and len(lines) > 3
    # A text has a space after each comma, except in 1,200.
    between = f"{separator} " if is_padded else rf"{separator}(?![ ])(?!(?<=\d,)\d{{3}}\b)"

    def row(line: str) -> list[str]:
        cells = re.split(between, line.rstrip("\r\n"))
        if len(cells) != width:
            return []
        loose = dialect.split_loosely(line, width + 1) if line.count(dialect.quote) > 1 else []
        return loose if len(loose) == width else cells

    if width < 2 or not (row(lines[0]) and row(lines[-1])):
        return None
    rows = [row(line) for line in lines if line.strip()]
    return list(filter(None, rows)) if rows.count([]) * 5 <= len(rows) else None


def _are_alike(rows: Sequence[list[str]], previous: list[str], quote: str) -> bool:
    """Say whether most cells between the marks are spelt like those of their columns outside them."""
    opening = _opening(rows[0], quote)
    first, last = rows[0][opening], rows[-1][opening]
    if len(rows) == 2 and first[1:2].isupper() and last[:1].islower() and not _INCHES.search(last):
        return False  # The sentence goes on.
    fits: list[bool] = []
    for place, column in enumerate(zip(*rows, strict=True)):
        outside, *inside = column if place < opening else column[::-1]
        known = [cell for cell in (outside, *previous[place : place + 1]) if cell]
        if place != opening and known:
            fits += (any(_is_like(cell, other) for other in known) for cell in inside if cell)
    return sum(fits) * 2 >= len(fits) > 0


def _is_like(cell: str, other: str) -> bool:
    def spelling(text: str) -> tuple[bool, ...]:
        return text[:1].isupper(), text[:1].isdigit(), "@" in text

    return spelling(cell) == spelling(other) and len(cell.split()) <= 3 * len(other.split())


def _opening(cells: Sequence[str], quote: str) -> int:
    return next((place for place, cell in enumerate(cells) if cell.startswith(quote)), 0)
