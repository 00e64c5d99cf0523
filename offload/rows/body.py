"""Which lines below a header are data, and which are totals, headings, footnotes or the header again."""

import re
from collections import deque
from collections.abc import Callable, Collection, Generator, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from clair.offload.rows.cells import cell_text, is_blank, is_value, number_parts
from clair.offload.rows.header import Cells, Line, column_at, filled, follows_gap, holds_values, lone_text
from clair.offload.rows.sections import Sections
from clair.offload.rows.totals import (
    RESULT,
    STATISTIC,
    SUMMING,
    TOTAL,
    adding_up,
    group_of,
    has_total,
    is_figure,
    is_label_or_figure,
    may_sum_up,
)

_MOST_FOOTERS = 6
_SUMMED_COLUMNS = 3
_MOST_HEADINGS = 2
HEADER_AGAIN = "the header again"
_NOTHING = re.compile(r"(?:0(?:[.,]0+)?|#[A-Z/0]+[!?]?)?")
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
    sections: Sections
    group_sums: Mapping[int, str]
    """The labels of a pivot table's lines that sum up the rows below them."""
    skipped: dict[int, str] = field(default_factory=dict)
    """What each line that has been left out is."""
    headings: dict[int, str] = field(default_factory=dict)
    """The sections' headings so far, by line."""
    _groups: set[str] = field(default_factory=set, init=False)
    doubt: int | None = None
    """The first line that was kept, but may be a section's heading."""

    def data(self) -> Generator[Line, None, None]:
        last: deque[Line] = deque()
        stream = self._between_headings()
        if not (before := next(stream, None)):
            return
        yield before
        for line in stream:
            last.append(line)
            if len(last) > _MOST_FOOTERS:
                before = last.popleft()
                yield before
        if last and filled(last[-1][1]) == ["```"]:
            last.pop()
        lines = list(last)
        pairs = enumerate(zip([before, *lines], lines, strict=False))
        notes = next((at for at, (above, _) in pairs if self._are_footnotes(above, lines[at:])), len(lines))
        end = next((at for at in range(notes) if self._are_totals(lines[at:notes])), notes)
        self.skipped |= {number: "totals" for number, _ in lines[end:notes]}
        self.skipped |= {number: "a footnote" for number, _ in lines[notes:]}
        yield from lines[:end]

    def _between_headings(self) -> Iterator[Line]:
        """Yield the lines, without subtotals, sections' headings and repeated headers."""
        name, width = self.header[-1] if self.header else None, self.width
        # A row without gaps gives totals only where it has a label before figures.
        is_labelled = bool(self._value_places) and not (width > 2 and 0 in self._value_places)
        sections = self.sections
        may_have_headings = width > 2 or sections.title or sections.spanning or sections.starts_with_heading
        lone: list[Line] = []
        previous: Line | None = None
        is_after_totals = False
        for line in self.lines():
            number, cells = line
            if number in self.group_sums:
                self.skipped[number], self.headings[number] = "totals", self.group_sums[number]
                continue
            is_full = len(cells) == width and all(cells) and cells[-1] != name and number not in self.summing
            if is_full and not (lone or is_after_totals or (is_labelled and may_sum_up(cells))):
                previous = line
                yield line
                continue
            may_head = may_have_headings or is_after_totals or not previous or number > previous[0] + 1
            is_after_totals = is_skipped = self._stands_between(line, lone[-1] if lone else previous)
            if width > 1 and (may_head or lone) and not is_skipped and lone_text(cells):
                lone.append(line)
                if len(lone) > _MOST_HEADINGS:
                    previous = lone.pop(0)
                    yield previous
                continue
            if lone:
                yield from self._without_headings(previous, lone, line)
                lone = []
            previous = line
            if not is_skipped:
                yield line
        yield from lone

    def _without_headings(self, previous: Line | None, lone: list[Line], below: Line) -> Iterator[Line]:
        """Yield those of the lone texts above a line that are rows."""
        what = self.skipped.get(below[0])
        for line in lone:
            is_title = what == HEADER_AGAIN and self.sections.is_title(previous, line)
            if is_title or (what != "totals" and self.sections.is_heading(previous, line)):
                self.skipped[line[0]] = "a section's heading"
                self.headings[line[0]] = heading = lone_text(line[1])
                self._groups.add(heading)
                continue
            if not (self.doubt or what) and self.width > 2 and self.sections.may_be_heading(line, below):
                self.doubt = line[0]
            previous = line
            yield line

    @cached_property
    def _value_places(self) -> list[int]:
        return [place for place in range(self.width) if holds_values(place, self.head)]

    def _stands_between(self, line: Line, previous: Line | None) -> bool:
        """Say whether a line gives subtotals or only zeros, or repeats the header as joined exports do."""
        number, cells = line
        if self.header[1:] and cells[-1] == self.header[-1] and self._is_header(cells):
            self.skipped[number] = HEADER_AGAIN
        elif self._is_unused(cells):
            self.skipped[number] = "only the zeros of an unused row"
        elif (number in self.summing and all(map(is_label_or_figure, cells))) or (
            self.width > 1 and self._is_subtotal(line, previous)
        ):
            self.skipped[number] = "totals"
        else:
            return False
        return True

    def _is_subtotal(self, line: Line, previous: Line | None) -> bool:
        number, cells = line
        is_after_totals = previous and self.skipped.get(previous[0]) == "totals"
        if is_after_totals and RESULT.fullmatch(cell_text(cells[0]).strip()):
            return True
        if may_sum_up(cells):
            if previous and self._closes_group(cells, previous[1]):
                return True
            return has_total(cells) and number in self._sums
        # Between rows, one line without a label could add up by chance.
        is_bare = not cells[0] and self._rows_have_labels and self._is_bare(cells)
        return is_bare and number in self._sums and (not previous or len(self._sums) > 1)

    def _closes_group(self, cells: Cells, above: Cells) -> bool:
        """Say whether a line is named for the group above it. Rounded figures or averages do not add up."""
        for place, cell in enumerate(cells[:2]):
            if (group := group_of(cell)) and all(map(is_figure, cells[place + 1 :])):
                is_above = cell_text(above[place]).strip() == group if place < len(above) else False
                has_gap = any(
                    is_blank(own) and not is_blank(other) for own, other in zip(cells, above, strict=False)
                )
                return (is_above and has_gap) or group in self._groups
        return False

    def _is_unused(self, cells: Cells) -> bool:
        """Say whether a line has only what formulas give in a form's empty row."""
        if self.width < 3 or cells[0] or filled(cells[:2]):
            return False
        return all(_NOTHING.fullmatch(cell_text(cell)) for cell in cells) and self._ends_with_bare_lines

    @cached_property
    def _ends_with_bare_lines(self) -> bool:
        """Whether the lines with nothing but figures all stand below the rows."""
        are_bare = [self._is_bare(cells) for cells in self.head if not (has_total(cells) or lone_text(cells))]
        return self._rows_have_labels and are_bare == sorted(are_bare)

    @cached_property
    def _rows_have_labels(self) -> bool:
        """Whether the first column is text or dates, and is empty only in lines with nothing but figures."""
        rows = (cells for cells in self.head if not (self._is_bare(cells) or has_total(cells)))
        labels = [cell_text(cells[self._margin]) for cells in rows]
        return len(labels) > 1 and all(label.strip() and not number_parts(label) for label in labels)

    def _is_header(self, cells: Cells) -> bool:
        first = cell_text(cells[0]).strip('\ufeff"')
        return cells[1:] == self.header[1:] and first == cell_text(self.header[0]).strip('"')

    def _are_footnotes(self, above: Line, lines: Sequence[Line]) -> bool:
        """Say whether these last lines are lone cells at the margin, the first unlike its column."""
        if any(len(filled(cells)) > 1 or not filled(cells[: self._margin + 1]) for _, cells in lines):
            return False
        others = [cells for cells in self.head if len(filled(cells)) > 1]
        if len(others) < 2 or len(others) + len(lines) < 0.9 * len(self.head):
            return False
        texts = [cell_text(filled(cells)[0]).strip() for _, cells in lines]
        # Below an empty line or a rule, any of them can show what they are.
        is_set_off = follows_gap(above, lines[0]) or not texts[0].strip("-_=*")
        return any(self._is_footnote(text, others) for text in texts[: None if is_set_off else 1])

    def _is_footnote(self, text: str, others: Sequence[Cells]) -> bool:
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
            figures = all(map(is_figure, cells[place + 1 :]))
            if number in self.summing or (figures and self.width > 1 and TOTAL.fullmatch(label)):
                sure = True
            elif figures and STATISTIC.fullmatch(label):
                sure = sure or holds_values(place, self.head)
            elif self._is_bare(cells) and (SUMMING.fullmatch(label) or number in self._sums):
                sure = True
            elif not (sure and figures and place > self._margin and filled(cells[place + 1 :])):
                return False  # Below an invoice's subtotal, the tax is no row either.
        return sure

    def _is_bare(self, cells: Cells) -> bool:
        return not filled(cells[: self._margin + 1]) and all(map(is_figure, cells))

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
            (number, cells, has_total(cells) or self._is_bare(cells)) for number, cells in self.lines()
        )
        return adding_up(candidates, places[-_SUMMED_COLUMNS:]) if places else set()


def may_be_footer(cells: Cells) -> bool:
    """Say whether a sheet that ends with this row could have its last rows left out."""
    first, *rest = filled(cells)
    label = cell_text(first).strip(": ")
    if is_blank(cells[0]) and all(map(is_figure, cells)):
        return True
    return bool(
        label == "```"
        or has_total(cells)
        or STATISTIC.fullmatch(label)
        or (cells[1:] and not rest and not is_value(first))
    )
