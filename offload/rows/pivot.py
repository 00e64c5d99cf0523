"""A pivot table's groups: labels that stand only in a group's first row, and sums above a group's rows."""

import math
import re
from collections.abc import Iterator, Sequence

from clair.errors import InputError
from clair.offload.rows.cells import cell_text, is_blank
from clair.offload.rows.header import Cells, Line, filled
from clair.offload.rows.totals import TOTAL, figure_at, has_total

_AGGREGATE = re.compile(r"(?:sum|count|average) of |(?:summe|anzahl|mittelwert) von ", re.I)
_MOST_LEVELS = 4


def label_levels(head: Sequence[Cells], names: Sequence[str]) -> int:
    """Return how many of the first columns leave out a label that is the same as above."""
    is_pivot = any(map(_AGGREGATE.match, names))
    levels = 0
    for place in range(min(_MOST_LEVELS, len(names) - 2)):
        column = [(cell_text(cells[place]).strip(), has_total(cells)) for cells in head if cells[place + 1 :]]
        labels = [text for text, is_total in column if not is_total]
        if not labels or not labels[0] or all(labels):
            break
        # "North Total" says whose the rows above it are.
        totals = [text for text, is_total in column if is_total]
        is_named = any(
            TOTAL.fullmatch(text.replace(labels[0], "", 1).strip()) for text in totals if labels[0] in text
        )
        if not (is_named or (is_pivot and not _AGGREGATE.match(names[place + 1]))):
            break
        levels += 1
    return levels


def with_labels(lines: Iterator[Line], levels: int) -> Iterator[Line]:
    """Give each row the labels above it, up to its first own one."""
    held: Cells = ()
    for number, cells in lines:
        if len(filled(cells)) > 1 and not has_total(cells):
            own = next(place for place, cell in enumerate(cells) if not is_blank(cell))
            # A line that starts further right has nothing but figures, and gives totals.
            if own <= levels:
                held = cells = [*held[:own], *cells[min(own, len(held)) :]]
        yield number, cells


def group_sums(lines: Sequence[Line], name: str) -> dict[int, str]:
    """Return the lines that give the sum of the rows below them, with their labels.

    The sign is a last line of totals, which the lines above add up to several times.
    """
    *rows, (_, last) = lines
    if len(rows) < 4 or not TOTAL.fullmatch(cell_text(last[0]).strip()):
        return {}
    if any(has_total(cells) or is_blank(cells[0]) for _, cells in rows):
        return {}
    for mark in ".,":
        total = figure_at(last, len(last) - 1, mark)
        figures = [figure_at(cells, len(last) - 1, mark) for _, cells in rows]
        for levels in range(2, _MOST_LEVELS + 1):
            if (
                total
                and _is_close(sum(figures), levels * total, len(rows))
                and (tops := _tops(figures, levels))
            ):
                if levels > 2:
                    raise InputError(
                        f"{name} is a pivot table with sums on {levels} levels in one column, so each amount "
                        "stands in it several times. Save it in tabular form, or save its source."
                    )
                return {rows[at][0]: cell_text(rows[at][1][0]).strip() for at in tops}
    return {}


def _tops(figures: Sequence[float], levels: int) -> list[int]:
    """Return the indexes of the outermost sums, or none if the figures do not fall into such groups."""
    tops: list[int] = []
    rest, is_open = 0.0, False
    for at, figure in enumerate(figures):
        if is_open:
            rest -= figure
            is_open = not _is_close(rest, 0, at - tops[-1])
        elif figure:
            tops.append(at)
            rest, is_open = figure * (levels - 1), True
    return [] if is_open else tops


def _is_close(one: float, other: float, terms: int) -> bool:
    """Each term may have been rounded to cents."""
    return math.isclose(one, other, abs_tol=0.005 * terms + 0.001)
