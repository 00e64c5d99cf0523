"""The columns' names, from a header of one row or of several."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import accumulate

from clair.offload.rows.cells import cell_text, is_missing, is_value
from clair.offload.rows.header import (
    Cells,
    Line,
    column_at,
    heads_values,
    holds_values,
    is_doubtful,
    is_header,
    is_sentence,
    is_series,
    is_units,
    table_start,
)
from clair.offload.rows.names import fold

_MOST_ROWS = 4
_SURVEY_HEADINGS = ("Response", "Open-Ended Response")
"""SurveyMonkey's second row, whose other headings are also the answers below them."""


@dataclass(frozen=True)
class Headings:
    names: list[str]
    """By place. A name may be blank or repeated, and a table without a header has none."""
    start: int
    """The index of the table's first line."""
    end: int
    """The index of its first line of data."""


def find_headings(lines: Sequence[Line], merged_down: Collection[int], notes: list[str]) -> Headings:
    """`merged_down` has the numbers of the lines with a cell that is merged with the one below."""
    rows = [cells for _, cells in lines]
    width = max(map(len, rows))
    texts = [[cell_text(cell).strip() for cell in cells] + [""] * (width - len(cells)) for cells in rows[:50]]

    def continues(top: int, index: int) -> bool:
        """Say whether the line at `index` is a further row of the header that starts at `top`."""
        if index + 1 >= len(lines) or lines[index][0] != lines[index - 1][0] + 1:
            return False
        merged = lines[index - 1][0] in merged_down
        if _is_subheader(texts[top:index], texts[index], rows[index + 1 :], merged=merged):
            return True
        # The middle one of three rows may only span the lowest.
        return index == top + 1 and heads_values(rows[index], rows[index + 2 :]) and continues(top, index + 1)

    start = table_start(lines)
    end = start + 1
    while start and end - start < _MOST_ROWS and _needs(texts[start - 1], texts[start:end], rows[end:]):
        if lines[start][0] != lines[start - 1][0] + 1 or not _only_words(texts[start]):
            break
        start -= 1
    while end - start < _MOST_ROWS and continues(start, end):
        end += 1
    if start:
        notes.append(f"skipped the lines above line {lines[start][0]}, where the table starts")
    if end - start > 1:
        notes.append(f"lines {lines[start][0]} to {lines[end - 1][0]} are the header")
        names = _join(texts[start:end])
    elif is_header(rows[start], rows[end:]):
        names = texts[start][: len(rows[start])]
        if is_doubtful(rows[start], rows[end:]):
            notes.append(f"line {lines[start][0]} was taken for the header; if it is data, add a header")
    else:
        notes.append("the first row looks like data, so the columns are named column_1, column_2, ...")
        return Headings([], start, start)
    while end < min(len(lines), start + _MOST_ROWS + 1):
        if is_units(rows[end], rows[end + 1 :]):
            notes.append(f"skipped line {lines[end][0]}, which gives units")
        elif _describes(names, texts[end], rows[end + 1 :]):
            notes.append(f"skipped line {lines[end][0]}, which describes the columns")
        else:
            break
        end += 1
    return Headings(names, start, end)


def _only_words(row: Sequence[str]) -> bool:
    values = [text for text in row if is_value(text)]
    return not values or is_series(list(dict.fromkeys(values)))


def _is_subheader(
    above: Sequence[list[str]], row: list[str], below: Sequence[Cells], *, merged: bool
) -> bool:
    places = [place for place, text in enumerate(row) if not is_missing(text)]
    if not places or not _only_words(row) or not _only_words(above[0]):
        return False
    if not row[0] and any(
        row[place] in _SURVEY_HEADINGS and row[place] not in column_at(place, below) for place in places
    ):
        return True
    if any(row[place] in map(cell_text, column_at(place, below)) for place in places[:100]) and not (
        is_series(list(dict.fromkeys(filter(is_value, row))))
    ):
        return False
    upper = above[-1]
    if len(above) > 1 and not any(header[place] for header in above for place in places):
        return True  # pandas gives the index's name a row of its own.
    # The heading over each place: a merged cell is saved in its first place only.
    groups = list(accumulate(upper, lambda before, text: text or before, initial=""))[1:]
    spans = [place for place in places if place - 1 in places and groups[place] == groups[place - 1] != ""]
    if not spans:
        return merged and not any(is_sentence(row[place]) for place in places)
    if merged or heads_values(row, below):
        return True
    # Above words only, the sign is that the row leaves out the columns that have a heading of their own.
    single = [place for place in range(min(len(row), 100)) if upper[place] and place + 1 not in spans]
    left_out = [
        place for place in single if not row[place] and len(column_at(place, below)) * 2 > min(len(below), 50)
    ]
    return len(left_out) * 2 > len(single) and not any(is_sentence(row[place]) for place in places)


def _needs(upper: list[str], header: Sequence[list[str]], below: Sequence[Cells]) -> bool:
    """Say whether the line above a header fills its blank names, or tells its repeated names apart."""
    if sum(map(bool, upper)) < 2 or not _only_words(upper):
        return False
    names = _join(header)
    if any(text and not names[place] and column_at(place, below) for place, text in enumerate(upper[:100])):
        return True
    return len(set(filter(None, _join([upper, *header])))) > len(set(filter(None, names)))


def _join(rows: Sequence[list[str]]) -> list[str]:
    """Name each column by its lowest heading, and add those above it where that name would be repeated."""
    paths: list[list[str]] = []
    spread = [""] * len(rows)
    for place in range(len(rows[0])):
        own = [row[place] for row in rows]
        depth = max((level + 1 for level, text in enumerate(own) if text), default=0)
        for level, text in enumerate(own):
            if text and text != spread[level]:
                spread[level:] = [text] + [""] * (len(rows) - level - 1)
        paths.append(list(dict.fromkeys(filter(None, spread[:depth]))))
    columns_under = Counter(tuple(path[:-1]) for path in paths)
    endings = Counter(tuple(path[start:]) for path in paths for start in range(len(path)))

    def name_of(path: list[str]) -> str:
        # "Open-Ended Response" under a question of its own, or "2024", says nothing alone.
        least = 2 if path and (columns_under[tuple(path[:-1])] == 1 or is_value(path[-1])) else 1
        unique = (count for count in range(least, len(path)) if endings[tuple(path[-count:])] == 1)
        return " ".join(path[-next(unique, len(path)) :])

    return [name_of(path) for path in paths]


def _describes(names: Sequence[str], row: list[str], below: Sequence[Cells]) -> bool:
    """Say whether a row under the header gives each column's question or internal id, as surveys do."""
    texts = list(filter(None, row))
    if len(texts) < 2 or any(map(is_value, texts)):
        return False
    if not any(text and holds_values(place, below) for place, text in enumerate(row[:100])):
        return False
    # Types, or the names in another language: short words above several columns of nothing but figures.
    figures = [place for place in range(min(len(row), 100)) if holds_values(place, below)]
    columns = [column_at(place, below) for place in range(min(len(row), 100))]
    if (
        figures[1:]
        and figures[0] == 0
        and all(not is_missing(text) and " " not in text for text in row)
        and all(all(map(is_value, columns[place])) for place in figures)
        and not any(text in column for text, column in zip(row, columns, strict=False))
    ):
        return True
    repeats = any(text and fold(text) == fold(name) for text, name in zip(row, names, strict=False))
    return repeats or all(text.startswith('{"') for text in texts) or sum(t.endswith("?") for t in texts) > 1
