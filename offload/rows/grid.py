"""Rows from a sheet of cells, for CSV and workbooks alike."""

from collections.abc import Callable, Collection, Generator, Iterable, Iterator
from contextlib import closing
from dataclasses import replace
from itertools import chain, count, islice

from clair.errors import InputError
from clair.offload.rows.body import HEADER_AGAIN, Body
from clair.offload.rows.cells import cell_text, is_blank
from clair.offload.rows.header import Cells, Line, filled, lone_text
from clair.offload.rows.headings import find_headings
from clair.offload.rows.names import fold
from clair.offload.rows.pivot import group_sums, label_levels, with_labels
from clair.offload.rows.sections import Sections
from clair.offload.rows.stacked import first_table
from clair.offload.rows.table import MAX_COLUMNS, SAMPLE_ROWS, Row, Rows, Table, add_note, check_width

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
        spanning: Collection[int] = (),
        separator: str = "",
    ) -> None:
        """`gap` is the format's empty cell, with which short rows are filled.

        A workbook also knows the lines with a cell that is merged with the one below, those with a
        formula that sums up the cells above, and those with a cell that spans several columns.
        """
        self._name, self._lines, self._gap, self._notes, self._separator = name, lines, gap, notes, separator
        with closing(lines()) as stream:
            head = list(islice(_not_empty(stream, name), _HEAD))
        if not head:
            raise InputError(f"{name} holds no rows")
        # A table below would blur what the columns hold, so the header is looked for again without it.
        found: list[str] = []
        headings = find_headings(head, merged_down, found)
        own = list(first_table(iter(head[headings.end :]), headings.names, name, []))
        if headings.end + len(own) < len(head):
            head, found = head[: headings.end] + own, []
            headings = find_headings(head, merged_down, found)
        notes += found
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
        self._title = lone_text(head[headings.start - 1][1]) if headings.start else ""
        sections = Sections(head[headings.end :], self._given, self._title, spanning, bool(separator))
        sums = group_sums(head[headings.end :], name)
        self._body = Body(self._below_header, self._head, header, self._width, summing, sections, sums)
        self._levels = label_levels(self._head, self._given)
        if self._levels:
            notes.append("a group's label was repeated in each of its rows")
        self.skipped = self._body.skipped
        self._head = [self._rejoined(cells) for cells in self._head]
        self._taken: set[str] = set()
        self._reserved = set(self._given)
        self._next_number: dict[str, int] = {}
        # A margin or a trailing separator is no column.
        self._places = [place for place in range(self._width) if self._is_used(place)]
        self._columns = [self._column(place) for place in self._places]
        self._known = set(self._places)
        self._section_column = self._name_sections(head[headings.end :])

    def _is_used(self, place: int) -> bool:
        return any(filled(cells[place : place + 1]) for cells in (self._given, *self._head))

    def _name_sections(self, head: list[Line]) -> str:
        """Return the name of a column for each row's heading, if the first rows have one."""
        if self._width < 2 or not (self._body.group_sums or any(lone_text(cells) for _, cells in head)):
            return ""
        body = replace(self._body, lines=lambda: iter(head), skipped={}, headings={})
        numbers = [number for number, _ in body.data()]
        first = min(body.headings, default=0)
        is_titled = self._title and any(body.skipped.get(at + 1) == HEADER_AGAIN for at in body.headings)
        if not (numbers and first and (first < numbers[0] or is_titled)):
            return ""
        taken = set(map(fold, self._columns))
        names = chain(["section"], (f"section_{number}" for number in count(2)))
        name = next(name for name in names if fold(name) not in taken)
        self._notes.append(f'the column "{name}" has the heading above each row')
        return name

    @property
    def is_plain(self) -> bool:
        """Whether each place of a row is a column, and each line that was read is a row."""
        return len(self._columns) == self._width and not (self.skipped or self._body.doubt or self._levels)

    def table(self) -> Table:
        def rows() -> Rows:
            with closing(self.numbered_rows()) as numbered:
                yield from (row for _, row in numbered)

        return Table.of(self._name, rows, self._notes)

    def numbered_rows(self) -> Generator[tuple[int, Row], None, None]:
        warned = False
        columns, headings = self._columns, self._body.headings
        width = self._width if len(columns) == self._width else None
        section, passed = "", 0
        with closing(self._body.data()) as lines:
            for number, cells in lines:
                if len(cells) == width:
                    row = dict(zip(columns, cells, strict=False))
                elif len(row := self._row(self._rejoined(cells))) > len(columns) and not warned:
                    warned = True
                    add_note(
                        self._notes,
                        f"line {number} is the first with more cells than the header; the extra ones are "
                        "kept in columns of their own. Does a text there lack its quotes?",
                    )
                if self._section_column:
                    above = (headings[at] for at in range(number, passed, -1) if at in headings)
                    row[self._section_column] = section = next(above, section or self._title)
                    passed = number
                yield number, row
        self._note_skipped()

    def _below_header(self) -> Lines:
        with closing(self._lines()) as stream:
            below = islice(_not_empty(stream, self._name), self._above, None)
            own = first_table(below, self._given, self._name, self._notes)
            yield from with_labels(own, self._levels) if self._levels else own

    def _note_skipped(self) -> None:
        for kind in dict.fromkeys(self.skipped.values()):
            first, *rest = sorted(number for number, what in self.skipped.items() if what == kind)
            more = f"and {len(rest):,} more, which give" if rest else "which gives"
            add_note(self._notes, f"skipped line {first}, {more} {kind}")
        if (doubt := self._body.doubt) and doubt not in self.skipped:
            add_note(self._notes, f"line {doubt} was read as a row, but may be a section's heading")

    def _rejoined(self, cells: Cells) -> Cells:
        """Join a text that its unquoted separators have split, if the spaces after them show where."""
        if len(cells) <= self._width:
            return cells
        spaced = [
            at for at, cell in enumerate(cells) if at and cell_text(cell)[:1] == " " and not is_blank(cell)
        ]
        if not self._separator or len(spaced) != len(cells) - self._width:
            return cells
        joined = list(cells)
        for at in reversed(spaced):
            joined[at - 1 : at + 1] = [f"{joined[at - 1]}{self._separator}{joined[at]}"]
        return joined

    def _row(self, cells: Cells) -> Row:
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
    for line in lines:
        cells = line[1]
        if len(cells) > MAX_COLUMNS:
            check_width(len(cells), name)
        if cells and not (is_blank(cells[0]) and all(map(is_blank, cells))):
            yield line
