"""Where a table ends because another one stands below it."""

from collections import deque
from collections.abc import Iterator, Sequence
from itertools import chain, islice, pairwise, takewhile

from clair.errors import InputError
from clair.offload.rows.cells import cell_text, is_missing, is_value
from clair.offload.rows.header import (
    Cells,
    Line,
    column_at,
    filled,
    follows_gap,
    heads_values,
    heads_years,
    holds_values,
    is_sentence,
    lone_text,
)
from clair.offload.rows.names import fold, is_usual_name, listing
from clair.offload.rows.table import add_note
from clair.offload.rows.totals import is_summary_label

_MOST_TITLES = 3
_FEW_GAPS = 100
_COMPARED_ROWS = 20
_COMPARED_COLUMNS = 100


def first_table(lines: Iterator[Line], header: Cells, name: str, notes: list[str]) -> Iterator[Line]:
    """Yield the lines below a header, up to an empty line that another table or a summary follows."""
    ahead: deque[Line] = deque()
    above: list[Cells] = []
    previous: Line = 0, ()
    count, block_start, gaps = 0, -1, 0
    while line := ahead.popleft() if ahead else next(lines, None):
        if line[0] > previous[0] + 1 and count and follows_gap(previous, line):
            gaps += 1
            # Where every other line is empty, an empty line means nothing.
            if count - block_start > 1 and (gaps <= _FEW_GAPS or _may_name(line[1])):
                ahead.extend(islice(lines, _COMPARED_ROWS - len(ahead)))
                block = [cells for _, cells in (line, *ahead)]
                if len(ahead) < _COMPARED_ROWS and _is_summary(block, above):
                    add_note(notes, f"skipped the summary from line {line[0]} on")
                    return
                if _heads_page(block, above, header):
                    add_note(notes, "skipped the lines above the header where a page repeats it")
                    continue
                titles = sum(1 for _ in takewhile(lone_text, block[:_MOST_TITLES]))
                below = block[titles + 1 :]
                if below and _is_other_header(block[titles], below, above, header):
                    other = islice(chain([line], ahead, lines), titles, None)
                    add_note(notes, _left_out(other, header, count, name))
                    return
            block_start = count
        if count < _COMPARED_ROWS and not lone_text(line[1]):
            above.append(line[1])
        count += 1
        previous = line
        yield line


def _left_out(other: Iterator[Line], header: Cells, rows: int, name: str) -> str:
    """Return the note on a further table, or raise where that may be the one that the user means."""
    number, cells = first = next(other)
    pairs = takewhile(lambda pair: not follows_gap(*pair), pairwise(chain([first], other)))
    is_longer = any(islice(pairs, rows, None))
    known, names = _folded(header), _folded(cells)
    table = f"another table, with the columns {listing(map(cell_text, filled(cells)))}"
    if is_longer or (len(names) >= len(known) and len(names & known) * 2 > len(known)):
        raise InputError(
            f"{name}: line {number} starts {table}. Save each table on a sheet or in a file of its own, "
            "or give both the same header."
        )
    return f"read only the first table: line {number} starts {table}"


def _may_name(cells: Cells) -> bool:
    """Among many empty lines, only a title or a usual name makes one worth a closer look."""
    return not all(cells[:2]) or len(cells) == 1 or any(map(is_usual_name, cells[:5]))


def _folded(cells: Cells) -> set[str]:
    return {fold(cell_text(cell).strip('\ufeff"')) for cell in filled(cells)}


def _heads_page(block: Sequence[Cells], above: Sequence[Cells], header: Cells) -> bool:
    """Say whether a line that is no row stands just above the repeated header, as "Ledger, Page 2" does."""
    count = len(filled(block[0]))
    is_again = any(filled(cells) == filled(header) for cells in block[1:_MOST_TITLES])
    return is_again and count > 1 and all(count < len(filled(cells)) for cells in (header, *above))


def _is_summary(block: Sequence[Cells], above: Sequence[Cells]) -> bool:
    """Say whether a sheet's last lines are labels with a figure each, below rows that are fuller."""
    pairs = [filled(cells) for cells in block]
    if max(map(len, pairs)) != 2 or len(above) < 2 or any(len(filled(cells)) < 3 for cells in above):
        return False
    if any(is_value(pair[0]) for pair in pairs) or not any(is_value(pair[-1]) for pair in pairs):
        return False
    is_misplaced = holds_values(0, above) and not any(is_missing(cells[0]) for cells in block)
    return is_misplaced or is_summary_label(cell_text(next(pair[0] for pair in pairs if pair[1:])))


def _is_other_header(cells: Cells, below: Sequence[Cells], above: Sequence[Cells], header: Cells) -> bool:
    """Say whether a line names other columns, as opposed to a row with words for some of its figures."""
    names = filled(cells)
    values = list(filter(is_value, names))
    if (
        len(names) < 2
        or (values and not (heads_years(cells, below) and any(map(is_value, header))))
        or any(map(is_sentence, names))
    ):
        return False
    folded = _folded(cells)
    if len(folded) < len(names) or list(map(cell_text, names)) == list(map(cell_text, filled(header))):
        return False
    places = [place for place, cell in enumerate(cells[:_COMPARED_COLUMNS]) if not is_missing(cell)]
    others = [row for row in (*above, *below) if row != cells]
    if any(cells[place] in column_at(place, others) for place in places):
        return False
    known = _folded(header)
    named = sum(is_usual_name(cell) or fold(cell_text(cell)) in known for cell in names)
    figures = [place for place in places if holds_values(place, above) and not is_value(cells[place])]
    width = max(len(filled(row)) for row in (header, *above))
    if named * 2 > len(names) or (len(names) > width and len(filled(below[0])) > width):
        return True
    if all(map(_is_lower, (*names, *header))) and not any(
        any(map(_is_lower, row)) for row in (*above, *below)
    ):
        return True
    if not (figures or values or heads_values(cells, below)):
        return False
    compared = (place for place in places if column_at(place, above) and column_at(place, below))
    if named or values or any(holds_values(place, above) != holds_values(place, below) for place in compared):
        return True
    is_one_style = len(set(map(_is_lower, names))) == 1
    return is_one_style and all(is_value(cell) for place in figures for cell in column_at(place, above))


def _is_lower(cell: object) -> bool:
    return cell_text(cell).strip()[:1].islower()
