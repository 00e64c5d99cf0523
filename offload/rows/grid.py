"""Rows from a sheet of cells, for CSV and workbooks alike."""

from collections.abc import Callable, Collection, Generator, Iterable, Iterator
from contextlib import closing
from itertools import islice

from clair.errors import InputError
from clair.offload.rows.body import Body
from clair.offload.rows.cells import cell_text, is_blank
from clair.offload.rows.header import Cells, Line
from clair.offload.rows.headings import find_headings
from clair.offload.rows.table import SAMPLE_ROWS, Row, Rows, Table, add_note, check_width

Lines = Generator[Line, None, None]
"""A sheet's rows with their numbers. Empty ones may be among them."""

_HEAD = SAMPLE_ROWS + 40


class Grid:
    """Finds the table in a sheet, and gives each place in a row its column's name."""

    def __init__(
        self,
        name: str,
        lines: Callable[[], Lines],
        gap: object,
        notes: list[str],
        merged_down: Collection[int] = (),
        summing: Collection[int] = (),
        separator: str = "",
    ) -> None:
        """`gap` is the format's empty cell, with which short rows are filled.

        A workbook also knows the lines with a cell that is merged with the one below, and those with a
        formula that sums up the cells above.
        """
        self._name, self._lines, self._gap, self._notes, self._separator = name, lines, gap, notes, separator
        with closing(lines()) as stream:
            head = list(islice(_not_empty(stream, name), _HEAD))
        if not head:
            raise InputError(f"{name} holds no rows")
        headings = find_headings(head, merged_down, notes)
        if headings.end == len(head):
            raise InputError(f"{name} holds a header and no rows")
        self.first_line = head[headings.start][0]
        self.header_lines = head[headings.end - 1][0] if headings.end else 0
        """The number of the line on which the last heading starts."""
        self.names: dict[int, str] = {}
        """The name of each place that is a column."""
        self._above = headings.end
        self._head = [cells for _, cells in head[headings.end :]]
        self._given = headings.names
        self._width = len(self._given) or max(map(len, self._head))
        header = head[headings.end - 1][1] if headings.end == headings.start + 1 else ()
        self._body = Body(self._below_header, self._head, header, self._width, summing)
        self.skipped = self._body.skipped
        self._head = [self._rejoined(cells) if len(cells) > self._width else cells for cells in self._head]
        self._taken: set[str] = set()
        self._reserved = set(self._given)
        self._next_number: dict[str, int] = {}
        used = {place for cells in self._head for place, cell in enumerate(cells) if not is_blank(cell)}
        # A margin or a trailing separator is no column.
        self._places = [
            place for place in range(self._width) if place in used or any(self._given[place : place + 1])
        ]
        self._columns = [self._column(place) for place in self._places]
        self._known = set(self._places)

    @property
    def is_plain(self) -> bool:
        """Whether each place of a row is a column, and each line that was read is a row."""
        return len(self._columns) == self._width and not (self.skipped or self._body.doubts)

    def table(self) -> Table:
        def rows() -> Rows:
            with closing(self.numbered_rows()) as numbered:
                yield from (row for _, row in numbered)

        return Table.of(self._name, rows, self._notes)

    def numbered_rows(self) -> Generator[tuple[int, Row], None, None]:
        warned = False
        with closing(self._body.data()) as lines:
            for number, cells in lines:
                row = self._row(self._rejoined(cells) if len(cells) > self._width else cells)
                if len(row) > len(self._columns) and not warned:
                    warned = True
                    add_note(
                        self._notes,
                        f"line {number} is the first with more cells than the header; the extra ones are "
                        "kept in columns of their own. Does a text there lack its quotes?",
                    )
                yield number, row
        self._note_skipped()

    def _below_header(self) -> Lines:
        with closing(self._lines()) as stream:
            yield from islice(_not_empty(stream, self._name), self._above, None)

    def _note_skipped(self) -> None:
        for kind in dict.fromkeys(self.skipped.values()):
            first, *rest = sorted(number for number, what in self.skipped.items() if what == kind)
            more = f"and {len(rest):,} more, which give" if rest else "which gives"
            add_note(self._notes, f"skipped line {first}, {more} {kind}")
        for kind, number in self._body.doubts.items():
            if number not in self.skipped:
                add_note(self._notes, f"line {number} was read as a row, but may be {kind}")

    def _rejoined(self, cells: Cells) -> Cells:
        """Join a text that its unquoted separators have split, if the spaces after them show where."""
        spaced = [at for at, cell in enumerate(cells) if at and cell_text(cell).startswith(" ")]
        if not self._separator or len(spaced) != len(cells) - self._width:
            return cells
        joined = list(cells)
        for at in reversed(spaced):
            joined[at - 1 : at + 1] = [f"{joined[at - 1]}{self._separator}{joined[at]}"]
        return joined

    def _row(self, cells: Cells) -> Row:
        if len(cells) == len(self._columns) == self._width:
            return dict(zip(self._columns, cells, strict=True))
        row = {
            name: cells[place] if place < len(cells) else self._gap
            for name, place in zip(self._columns, self._places, strict=True)
        }
        for place, cell in enumerate(cells):
            if place not in self._known and not is_blank(cell):
                row[self._column(place)] = cell
        return row

    def _column(self, place: int) -> str:
        if place not in self.names:
            given = "".join(self._given[place : place + 1])
            name = stem = given or f"column_{place + 1}"
            while name in self._taken or (name != given and name in self._reserved):
                self._next_number[stem] = self._next_number.get(stem, 1) + 1
                name = f"{stem}_{self._next_number[stem]}"
            self._taken.add(name)
            self.names[place] = name
        return self.names[place]


def _not_empty(lines: Iterable[Line], name: str) -> Iterator[Line]:
    for number, cells in lines:
        check_width(len(cells), name)
        if not all(map(is_blank, cells)):
            yield number, cells
