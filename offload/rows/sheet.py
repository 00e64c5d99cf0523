"""A parsed workbook, as the parsing process hands it over."""

import pickle
import zlib
from bisect import bisect_right
from collections.abc import Generator, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from clair.errors import InputError, LimitError
from clair.offload.rows.header import filled, is_sentence
from clair.offload.rows.table import Style

Sheets = str | int | Sequence[str | int] | None
"""The option `sheet`: a name, a number from 1, or a list of those."""
_BATCH_ROWS = 500


@dataclass
class Details:
    """What calamine does not report of a sheet. Rows count from 1, and places in a row from 0."""

    formats: dict[int, list[tuple[int, str]]] = field(default_factory=dict)
    """For each place, the rows at which its number format changes."""
    links: dict[tuple[int, int], str] = field(default_factory=dict)
    errors: dict[int, dict[int, str]] = field(default_factory=dict)
    """Such as #N/A, by row and place."""
    unsaved: dict[int, list[int]] = field(default_factory=dict)
    """For each place, the rows with a formula whose result was not saved."""
    totals: set[int] = field(default_factory=set)
    """The rows with a formula that sums up the cells above it."""

    def style(self, number: int, place: int) -> Style:
        changes = self.formats.get(place, [])
        at = bisect_right(changes, number, key=lambda change: change[0])
        return Style(changes[at - 1][1] if at else "", self.links.get((number, place)))


@dataclass(frozen=True)
class Sheet:
    title: str
    batches: list[bytes]
    """The lines, compressed, so that an open table takes about as much memory as its file."""
    merged: list[tuple[int, int, int]]
    """For each cell that is merged with some below: its first row, its last row and its place."""
    spanning: frozenset[int]
    """The rows with a cell that is merged with some beside it."""
    details: Details

    def lines(self) -> Generator[tuple[int, Sequence[object]], None, None]:
        for batch in self.batches:
            yield from pickle.loads(zlib.decompress(batch))

    def filled_down(self, below: int) -> Generator[tuple[int, Sequence[object]], None, None]:
        """Yield the lines, with each merged label that starts under the row `below` in all of its rows.

        An amount or a review would then count several times, so those stay in their first row.
        """
        starts: dict[int, list[tuple[int, int]]] = {}
        for top, bottom, place in self.merged:
            if top > below:
                starts.setdefault(top, []).append((bottom, place))
        held: dict[int, tuple[int, object]] = {}
        for number, cells in self.lines():
            held = {place: it for place, it in held.items() if number <= it[0]}
            line = [*cells, *[None] * (max(held, default=0) + 1 - len(cells))]
            for place, (_, cell) in held.items():
                line[place] = cell
            for bottom, place in starts.get(number, ()):
                cell = line[place] if place < len(line) else None
                is_first = cell is not None and not filled(line[:place])
                if (is_first or isinstance(cell, str)) and not is_sentence(cell):
                    held[place] = bottom, cell
            yield number, line


@dataclass(frozen=True)
class Book:
    titles: tuple[str, ...]
    with_data: tuple[str, ...]
    """The visible sheets that are more than a cover."""
    sheets: list[Sheet]
    """Those that were asked for."""


def pack(lines: Iterable[tuple[int, list[Any]]]) -> list[bytes]:
    stream = iter(lines)
    batches = iter(lambda: list(islice(stream, _BATCH_ROWS)), [])
    return [zlib.compress(pickle.dumps(batch), 1) for batch in batches]


def too_large(name: str, cause: str) -> LimitError:
    return LimitError(
        f"{name} {cause}. Delete any stray cell far from the table (Ctrl+End finds it), "
        "or save the sheet as CSV."
    )


def unreadable(name: str, error: BaseException) -> InputError:
    if "Cell limit" in str(error):
        return too_large(name, "has a sheet that spans more than 100,000,000 cells")
    return InputError(
        f"{name} is not a readable Excel workbook ({str(error)[:200]}). Save it as .xlsx or CSV."
    )
