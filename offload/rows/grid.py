"""Rows from a sheet of cells, for CSV and workbooks alike."""

import re
from collections import deque
from collections.abc import Callable, Collection, Generator, Iterable, Iterator, Sequence
from contextlib import closing
from itertools import islice

from clair.errors import InputError
from clair.offload.rows.cells import cell_text, is_blank, is_missing, is_value
from clair.offload.rows.header import Cells, Line, filled, holds_values
from clair.offload.rows.headings import find_headings
from clair.offload.rows.table import SAMPLE_ROWS, Row, Rows, Table, add_note, check_width

Lines = Generator[Line, None, None]
"""A sheet's rows with their numbers. Empty ones may be among them."""

_HEAD = SAMPLE_ROWS + 40
_MOST_TOTALS = 6
_TOTAL = re.compile(
    r"(?:grand |sub-?)?totals?(?: \(.*\))?|sum|summe|gesamt|gesamtsumme|totale|totaal|合计|合計|итого", re.I
)
_STATISTIC = re.compile(r"average|avg\.?|mean|median|count|min(?:imum)?|max(?:imum)?|totals? \w+", re.I)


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
    ) -> None:
        """`gap` is the format's empty cell, with which short rows are filled.

        A workbook also knows the lines with a cell that is merged with the one below, and those with a
        formula that sums up the cells above.
        """
        self._name, self._lines, self._gap, self._notes, self._summing = name, lines, gap, notes, summing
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
        self.skipped: set[int] = set()
        """The lines of totals that have been met."""
        self.names: dict[int, str] = {}
        """The name of each place that is a column."""
        self._above = headings.end
        self._head = [cells for _, cells in head[headings.end :]]
        self._given = headings.names
        self._width = len(self._given) or max(map(len, self._head))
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
        """Whether each place of a row is a column."""
        return len(self._columns) == self._width

    def table(self) -> Table:
        def rows() -> Rows:
            with closing(self.numbered_rows()) as numbered:
                yield from (row for _, row in numbered)

        return Table.of(self._name, rows, self._notes)

    def numbered_rows(self) -> Generator[tuple[int, Row], None, None]:
        warned = False
        with closing(self._lines()) as stream:
            for number, cells in self._data(islice(_not_empty(stream, self._name), self._above, None)):
                row = self._row(cells)
                if len(row) > len(self._columns) and not warned:
                    warned = True
                    add_note(
                        self._notes,
                        f"line {number} is the first with more cells than the header; the extra ones are "
                        "kept in columns of their own. Does a text there lack its quotes?",
                    )
                yield number, row

    def _data(self, lines: Iterator[Line]) -> Iterator[Line]:
        """Leave out a workbook's subtotals, and the totals or the code fence at the end."""
        yield from islice(lines, 1)
        last: deque[Line] = deque()
        subtotals = []
        for line in lines:
            last.append(line)
            if len(last) > _MOST_TOTALS:
                oldest = last.popleft()
                if self._is_subtotal(oldest):
                    subtotals.append(oldest[0])
                else:
                    yield oldest
        if last and filled(last[-1][1]) == ["```"]:
            last.pop()
        end = next((index for index in range(len(last)) if self._are_totals(list(last)[index:])), len(last))
        skipped = [line[0] for index, line in enumerate(last) if index >= end or self._is_subtotal(line)]
        yield from (line for line in last if line[0] not in skipped)
        if skipped := subtotals + skipped:
            self.skipped.update(skipped)
            more = f"and {len(skipped) - 1:,} more, which give" if len(skipped) > 1 else "which gives"
            add_note(self._notes, f"skipped line {skipped[0]}, {more} totals")

    def _is_subtotal(self, line: Line) -> bool:
        return line[0] in self._summing and all(
            is_value(cell) or "total" in cell_text(cell).lower() or _TOTAL.fullmatch(cell_text(cell))
            for cell in filled(line[1])
        )

    def _are_totals(self, lines: Sequence[Line]) -> bool:
        """Say whether all these last lines sum up the table. "Average" alone could be a review."""
        sure = False
        for number, cells in lines:
            place = next(place for place, cell in enumerate(cells) if not is_blank(cell))
            label = cell_text(cells[place]).strip(": ")
            figures = all(map(_is_figure, cells[place + 1 :]))
            if number in self._summing or (figures and self._width > 1 and _TOTAL.fullmatch(label)):
                sure = True
            elif figures and _STATISTIC.fullmatch(label):
                sure = sure or holds_values(place, self._head)
            else:
                return False
        return sure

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


def may_be_footer(cells: Cells) -> bool:
    """Say whether a sheet that ends with this row could have its last rows left out."""
    label = cell_text(filled(cells)[0]).strip(": ")
    return bool(label == "```" or _TOTAL.fullmatch(label) or _STATISTIC.fullmatch(label))


def _is_figure(cell: object) -> bool:
    return is_value(cell) or is_missing(cell) or cell_text(cell).startswith("=")


def _not_empty(lines: Iterable[Line], name: str) -> Iterator[Line]:
    for number, cells in lines:
        check_width(len(cells), name)
        if not all(map(is_blank, cells)):
            yield number, cells
