"""Which lines below a header are data, and which are totals, footnotes or the header again."""

import math
import re
from collections import deque
from collections.abc import Callable, Collection, Generator, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice

from clair.offload.rows.cells import cell_text, is_blank, is_missing, is_value, number_of, number_parts
from clair.offload.rows.header import Cells, Line, column_at, filled, holds_values, is_sentence

_MOST_FOOTERS = 6
_SUMMED_COLUMNS = 3
_LONGEST_LABEL = 60
_SECOND_TABLE = "the header of a second table"
_SECTION = "a section's heading"
_TOTAL_WORDS = (
    r"(?:grand |sub-?)?totals?|sum|(?:zwischen|gesamt)?summe|gesamt(?:ergebnis)?|totale|totaal"
    r"|合计|合計|小计|小計|итого|всего"
)
_TOTAL = re.compile(rf"(?:{_TOTAL_WORDS})(?: \(.*\))?", re.I)
_HAS_TOTAL = re.compile(rf"\b(?:{_TOTAL_WORDS}|ergebnis)\b", re.I)
_STATISTIC = re.compile(r"average|avg\.?|mean|median|count|min(?:imum)?|max(?:imum)?|totals? \w+", re.I)
_SUMMING = re.compile(
    r"=(?:SUM|SUBTOTAL|AVERAGE|COUNTA?)\(\W?(?:\d+[,;] ?)?\$?([A-Z]+)\$?\d+:\$?\1\$?\d+\)", re.I
)
_COUNTED = re.compile(r"\d[\d,.]* \w+")
_FOOTNOTE = re.compile(r"(?:notes?|sources?|quelle|hinweis|fuente|nota) ?:|[*†©]+ ?\w|\(\d+ \w+", re.I)


@dataclass
class Body:
    """`lines` yields the lines below the header that are not empty, and `head` has the first of them."""

    lines: Callable[[], Iterator[Line]]
    head: Sequence[Cells]
    header: Cells
    width: int
    summing: Collection[int]
    """A workbook's lines with a formula that sums up the cells above."""
    skipped: dict[int, str] = field(default_factory=dict)
    """What each line that has been left out is."""
    doubts: dict[str, int] = field(default_factory=dict)
    """What some lines that were kept may be instead of rows, with the first of each kind."""

    def data(self) -> Generator[Line, None, None]:
        last: deque[Line] = deque()
        name, width, is_first = self.header[-1] if self.header else None, self.width, True
        previous: Line = 0, ()
        for line in self.lines():
            number, cells = line
            is_full = len(cells) == width > 2 and all(cells) and cells[-1] != name
            if (not is_full or number in self.summing) and self._stands_between(line):
                continue
            if self.header:
                self._doubt(previous, line)
            previous = line
            if is_first:
                is_first = False
                yield line
                continue
            last.append(line)
            if len(last) > _MOST_FOOTERS:
                yield last.popleft()
        if last and filled(last[-1][1]) == ["```"]:
            last.pop()
        lines = list(last)
        notes = next((at for at in range(len(lines)) if self._are_footnotes(lines[at:])), len(lines))
        end = next((at for at in range(notes) if self._are_totals(lines[at:notes])), notes)
        self.skipped |= {number: "totals" for number, _ in lines[end:notes]}
        self.skipped |= {number: "a footnote" for number, _ in lines[notes:]}
        yield from lines[:end]

    def _doubt(self, previous: Line, line: Line) -> None:
        """Note a line that reads like a header after a gap, or like a lone heading above fuller rows."""
        (above, cells_above), (number, cells) = previous, line
        if above and number > above + 1 and _SECOND_TABLE not in self.doubts:
            names = filled(cells)
            if len(names) > 1 and not any(map(is_value, names)) and self._names_figures(cells):
                self.doubts[_SECOND_TABLE] = number
        if self.width > 2 and cells_above and not any(cells_above[self._margin + 1 :]):
            lone = filled(cells_above)
            if len(lone) == 1 and len(filled(cells)) > 2 and not (is_value(lone[0]) or is_sentence(lone[0])):
                self.doubts.setdefault(_SECTION, above)

    def _names_figures(self, cells: Cells) -> bool:
        places = [place for place in self._value_places if place < len(cells)]
        return any(not is_missing(cells[place]) for place in places)

    @cached_property
    def _value_places(self) -> list[int]:
        return [place for place in range(self.width) if holds_values(place, self.head)]

    def _stands_between(self, line: Line) -> bool:
        """Say whether a line gives subtotals, or repeats the header as joined exports do."""
        number, cells = line
        if self.header[1:] and cells[-1] == self.header[-1] and self._is_header(cells):
            self.skipped[number] = "the header again"
        elif (number in self.summing and all(map(_is_label_or_figure, cells))) or (
            self.width > 1 and _has_total(cells) and number in self._sums
        ):
            self.skipped[number] = "totals"
        else:
            return False
        return True

    def _is_header(self, cells: Cells) -> bool:
        first = cell_text(cells[0]).strip('\ufeff"')
        return cells[1:] == self.header[1:] and first == cell_text(self.header[0]).strip('"')

    def _are_footnotes(self, lines: Sequence[Line]) -> bool:
        """Say whether these last lines are lone cells at the margin, the first unlike its column."""
        if any(len(filled(cells)) > 1 or not filled(cells[: self._margin + 1]) for _, cells in lines):
            return False
        others = [cells for cells in self.head if len(filled(cells)) > 1]
        if len(others) < 2 or len(others) + len(lines) < 0.9 * len(self.head):
            return False
        text = cell_text(filled(lines[0][1])[0]).strip()
        if holds_values(self._margin, others):
            return " " in text and not is_value(text)
        longest = max((len(cell_text(cell).split()) for cell in column_at(self._margin, others)), default=0)
        is_longer = self.width > 2 and len(text.split()) > longest + 2
        return longest < 5 and (is_longer or _FOOTNOTE.match(text) is not None)

    def _are_totals(self, lines: Sequence[Line]) -> bool:
        """Say whether all these last lines sum up the table. "Average" alone could be a review."""
        sure = self.skipped.get(lines[0][0] - 1) == "totals"
        for number, cells in lines:
            place = next(place for place, cell in enumerate(cells) if not is_blank(cell))
            label = cell_text(cells[place]).strip(": ")
            figures = all(map(_is_figure, cells[place + 1 :]))
            if number in self.summing or (figures and self.width > 1 and _TOTAL.fullmatch(label)):
                sure = True
            elif figures and _STATISTIC.fullmatch(label):
                sure = sure or holds_values(place, self.head)
            elif self._is_bare(cells) and (_SUMMING.fullmatch(label) or number in self._sums):
                sure = True
            else:
                return False
        return sure

    def _is_bare(self, cells: Cells) -> bool:
        return not filled(cells[: self._margin + 1]) and all(map(_is_figure, cells))

    @cached_property
    def _margin(self) -> int:
        return min(next(at for at, cell in enumerate(cells) if not is_blank(cell)) for cells in self.head)

    @cached_property
    def _sums(self) -> set[int]:
        """Return the lines that look like totals and add up, since Total is also a company.

        This reads all lines once more, so it is asked only when such a line is met.
        """
        places = self._value_places
        candidates = (
            (number, cells, _has_total(cells) or self._is_bare(cells)) for number, cells in self.lines()
        )
        return _adding_up(candidates, places[-_SUMMED_COLUMNS:]) if places else set()


def may_be_footer(cells: Cells) -> bool:
    """Say whether a sheet that ends with this row could have its last rows left out."""
    first, *rest = filled(cells)
    label = cell_text(first).strip(": ")
    if is_blank(cells[0]) and all(map(_is_figure, cells)):
        return True
    return bool(
        label == "```"
        or _has_total(cells)
        or _STATISTIC.fullmatch(label)
        or (cells[1:] and not rest and not is_value(first))
    )


def _adding_up(lines: Iterable[tuple[int, Cells, bool]], places: Sequence[int]) -> set[int]:
    """Return the candidates with the sum of all rows above, of those since the last sum, or of all below."""
    size = 2 * len(places)
    whole, part, rows = [0.0] * size, [0.0] * size, 0
    found: set[int] = set()
    top: tuple[int, list[float]] | None = None
    for index, (number, cells, is_candidate) in enumerate(lines):
        figures = [_figure(cells, place, mark) for place in places for mark in ".,"]
        if is_candidate and not index:
            top = number, figures
        elif is_candidate and (rows > 1 or found) and (_agree(figures, part) or _agree(figures, whole)):
            found.add(number)
            part = [0.0] * size
        else:
            rows += 1
            whole, part = ([a + b for a, b in zip(sums, figures, strict=True)] for sums in (whole, part))
    return found | ({top[0]} if top and rows > 1 and _agree(top[1], whole) else set())


def _figure(cells: Cells, place: int, mark: str) -> float:
    parts = number_parts(cell_text(cells[place])) if place < len(cells) else None
    return (parts and number_of(parts, mark)) or 0


def _agree(figures: Sequence[float], sums: Sequence[float]) -> bool:
    pairs = zip(figures, sums, strict=True)
    return any(figure and math.isclose(figure, total, abs_tol=0.011) for figure, total in pairs)


def _has_total(cells: Cells) -> bool:
    for cell in islice(cells, 2):
        if isinstance(cell, str) and 1 < len(cell) <= _LONGEST_LABEL and _HAS_TOTAL.search(cell):
            return all(_is_figure(other) or len(cell_text(other).split()) <= 4 for other in cells)
    return False


def _is_label_or_figure(cell: object) -> bool:
    return is_blank(cell) or is_value(cell) or _HAS_TOTAL.search(cell_text(cell)) is not None


def _is_figure(cell: object) -> bool:
    text = cell_text(cell)
    return is_value(cell) or is_missing(cell) or text.startswith("=") or _COUNTED.fullmatch(text) is not None
