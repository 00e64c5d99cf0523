"""Where a sheet's table starts, and whether its first row names the columns."""

import re
from collections.abc import Sequence
from statistics import median_low

from clair.offload.rows.cells import cell_text, date_readings, is_blank, is_missing, is_value
from clair.offload.rows.names import has_name_word, is_usual_name, words

Cells = Sequence[object]
Line = tuple[int, Cells]
"""A row that is not empty, with its number in the file."""

_MAX_ABOVE = 30
_MOST_DETAILS = 8
_QUESTION_MARKS = ("?", "？")
_YEAR = re.compile(r"19\d\d|20[0-5]\d")
_PLACEHOLDER = re.compile(r"[-–—_=.\s]*|[\[(][-–—\s]*[\])]")
_BRACKETED = re.compile(r"\(.{1,30}\)|\[.{1,30}\]")
_OWN_WORDS = re.compile(r"\b(?:i|my|me|ich|je)[ '’]", re.I)
_ASKING_WORDS = re.compile(r"\b(?:you|your|please|tell us|sie|ihre?|vous|votre)\b", re.I)
_OPINION_WORDS = frozenset(
    """i we no not very too so really good great bad poor nice love loved excellent terrible awful amazing
    awesome perfect horrible fantastic ok okay fine meh disappointing disappointed useless best worst better
    worse fast slow quick easy cheap super highly recommended broken broke wrong overpriced comfortable
    helpful friendly rude happy lovely beautiful wonderful outstanding superb brilliant decent junk
    garbage rubbish sehr schlecht muy bueno malo excelente très ottimo""".split()  # noqa: SIM905
)


def filled(cells: Cells) -> list[object]:
    return [cell for cell in cells if not is_blank(cell)]


def lone_text(cells: Cells) -> str:
    """Return a line's only cell, if that is no number or date."""
    if len(cells) > 1 and cells[0] and cells[1] and not (is_blank(cells[0]) or is_blank(cells[1])):
        return ""
    found = filled(cells)
    return cell_text(found[0]).strip() if len(found) == 1 and not is_value(found[0]) else ""


def follows_gap(previous: Line, line: Line) -> bool:
    """Say whether an empty line stands between two lines. A cell's line breaks take numbers too."""
    skipped = line[0] - previous[0] - 1
    return skipped > 0 and skipped > sum(cell.count("\n") for cell in previous[1] if isinstance(cell, str))


def table_start(lines: Sequence[Line]) -> int:
    """Return how many lines are titles and export details."""
    counts = [_count(cells) for _, cells in lines]
    usual = median_low(counts[len(counts) // 2 :])
    names = [_usual_names(cells) for _, cells in lines[: _MAX_ABOVE + 1]]
    widths = [0 if _is_remark(cells) else _count(cells) for _, cells in lines[: _MAX_ABOVE + 1]]
    start = 0
    for index in range(1, min(len(lines) - 1, _MAX_ABOVE + 1)):
        cells = lines[index][1]
        widest = max(widths[start:index])
        gap = follows_gap(lines[index - 1], lines[index])
        named = names[index] > max(names[start:index]) and (gap or not _is_mostly_values(cells))
        if widest > counts[index] or not widths[index]:
            continue
        is_known = names[start] == counts[start] > 1
        if widest == counts[index]:
            above, below = ([row for _, row in part] for part in (lines[start:index], lines[index + 1 :]))
            is_usual = named and names[index] == widest
            found = gap and widest <= 2 and (is_usual or _is_first_header(cells, above, below))
        elif not named and (names[index - 1] == counts[index - 1] or (is_known and not gap)):
            found = False  # A header with blank names, or above texts with bare commas, and not a title.
        else:
            # A sparse header is followed by fuller rows too, so this row must be a header in its own right.
            below = [row for _, row in lines[index + 1 :]]
            sparse = widest * 2 <= usual <= counts[index] or gap
            found = named or heads_values(cells, below) or (sparse and _only_names(cells, below))
        if found and _is_longer_table([row for _, row in lines[start:index]], len(lines) - index):
            break
        if found:
            start = index
    return start


def _count(cells: Cells) -> int:
    """Count a line's cells, without the parts of a text that bare commas have split."""
    rest = filled(cells)[1:]
    return 1 + sum(not (isinstance(cell, str) and cell[0] == " " and cell[1].isalpha()) for cell in rest)


def _is_first_header(cells: Cells, above: Sequence[Cells], below: Sequence[Cells]) -> bool:
    """Say whether a line heads figures, and the lines above it are no table but a report's filters."""
    if _usual_names(above[0]) > 1 or heads_values(above[0], above[1:]) or len(filled(cells)) < 2:
        return False
    return heads_values(cells, below) and _only_names(cells, below)


def _is_longer_table(rows: Sequence[Cells], than: int) -> bool:
    """Say whether lines are a table with a header, as opposed to an export's labels with their values."""
    header, *below = [row for row in rows if len(filled(row)) > 1] or [()]
    if len(below) + 1 < max(than, 3) or not (heads_values(header, below) or _usual_names(header) > 1):
        return False
    if len(filled(header)) > 2 or len(below) > _MOST_DETAILS or _usual_names(header[1:]):
        return True
    is_figures = all(len(row) > 1 and is_value(row[1]) and not _is_date(row[1]) for row in below)
    return is_figures and not any(map(_is_remark, below))


def _is_mostly_values(cells: Cells) -> bool:
    return sum(map(is_value, cells[:100])) > _usual_names(cells[:100])


def is_header(cells: Cells, below: Sequence[Cells]) -> bool:
    if heads_values(cells, below) or heads_years(cells, below) or _has_empty_corner(cells, below):
        return True
    values = [cell for cell in filled(cells) if is_value(cell)]
    if values:
        fits = any(_fits(cell, column_at(place, below)) for place, cell in enumerate(cells[:100]))
        return is_series(values) or (_usual_names(cells) > 0 and not (fits or _recurs(cells, below)))
    if _recurs(cells, below):
        return False
    if _usual_names(cells):
        return True
    alone = all(len(row) == 1 for row in (cells, *below[:50]))
    return not any(
        is_sentence(cell) or _is_like(cell_text(cell).strip(), column_at(place, below), alone=alone)
        for place, cell in enumerate(cells[:100])
    )


def heads_years(cells: Cells, below: Sequence[Cells]) -> bool:
    """Say whether a row's only figures are years in order, above figures of another size."""
    years = {place: cell_text(cell).strip() for place, cell in enumerate(cells[:100]) if is_value(cell)}
    texts = list(years.values())
    if not texts or not all(map(_YEAR.fullmatch, texts)) or sorted(set(texts)) not in (texts, texts[::-1]):
        return False
    figures = [cell_text(cell).strip() for place in years for cell in column_at(place, below)]
    return len(texts) > 2 > sum(map(bool, map(_YEAR.fullmatch, figures))) or bool(
        figures and not any(re.fullmatch(r"[12]\d{3}", figure) for figure in figures)
    )


def _has_empty_corner(cells: Cells, below: Sequence[Cells]) -> bool:
    """Say whether a row is empty only above the rows' own labels, as in a cross table."""
    labels = [row[0] for row in below[:50]]
    is_corner = is_blank(cells[0]) and len(set(filled(cells))) == len(cells) - 1 > 2
    return is_corner and len(set(filled(labels))) == len(labels) > 1 and all(map(is_value, cells[1:]))


def _fits(cell: object, column: Sequence[object]) -> bool:
    """Say whether a cell is a figure of about the length of those in its column."""
    lengths = [len(cell_text(other)) for other in column if is_value(other)]
    return is_value(cell) and bool(lengths) and min(lengths) <= len(cell_text(cell)) <= max(lengths)


def is_doubtful(cells: Cells, below: Sequence[Cells]) -> bool:
    """Say whether a first row was taken for a header with nothing to show that it is one."""
    named = any(is_usual_name(cell) or has_name_word(cell_text(cell)) for cell in cells[:100])
    return not named and not heads_values(cells, below)


def is_units(cells: Cells, below: Sequence[Cells]) -> bool:
    """Say whether the row under a header only gives units, such as `kg`, `[EUR]`, or `-` for none."""
    if len(max([cells, *below[:50]], key=len)) == 1:
        return len(cell_text(cells[0])) <= 12 and not is_missing(cells[0]) and heads_values(cells, below)
    if all(_PLACEHOLDER.fullmatch(cell_text(cell)) for cell in cells):
        return True
    if lone_text(cells[:1]) and len(filled(cells)) == 1 and not _BRACKETED.fullmatch(lone_text(cells)):
        return False  # It may be a section's heading.
    marks = [(place, cell_text(cell).strip()) for place, cell in enumerate(cells) if not is_missing(cell)]
    return bool(marks) and all(
        (_BRACKETED.fullmatch(mark) and not is_value(mark) and mark not in column_at(place, below))
        or (len(mark) <= 12 and not is_value(mark) and holds_values(place, below))
        for place, mark in marks
    )


def _is_like(text: str, column: Sequence[object], *, alone: bool) -> bool:
    """Say whether a first cell is an entry of its column: a code of the same shape, or a short remark."""
    others = [cell_text(cell)[:200].strip() for cell in column]
    if not text or not others:
        return False
    shape = _shape(text)
    if ("0" in shape or "@" in shape) and sum(_shape(other) == shape for other in others) * 2 > len(others):
        return True
    if text.endswith(_QUESTION_MARKS):
        # A survey's question stands above answers, and a customer's among other questions.
        questions = sum(cell_text(cell).strip().endswith(_QUESTION_MARKS) for cell in column)
        return questions * 4 > len(others) or (
            bool(_OWN_WORDS.search(text)) and not _ASKING_WORDS.search(text)
        )
    is_prose = sum(len(other.split()) for other in others) >= 1.5 * len(others)
    if not is_prose or text.endswith(":") or "_" in text:
        return False
    if (text.endswith(".") and len(text) > 7) or len(text.split()) > 12:
        return not _ASKING_WORDS.search(text)
    if _OPINION_WORDS.intersection(words(text)):
        return not (has_name_word(text) and text.istitle())
    return alone and " " in text and not (text.istitle() or has_name_word(text) or _ASKING_WORDS.search(text))


def _shape(text: str) -> str:
    return "@" if re.fullmatch(r"\S+@\S+", text[:200]) else re.sub(r"\d+", "0", text[:200])


def _usual_names(cells: Cells) -> int:
    return sum(map(is_usual_name, cells))


def _is_remark(cells: Cells) -> bool:
    first, *rest = filled(cells)
    text = cell_text(first).strip()
    return text.startswith(("# ", "```")) or (text.endswith(":") and len(rest) <= 1)


def column_at(place: int, rows: Sequence[Cells]) -> list[object]:
    return [row[place] for row in rows[:50] if place < len(row) and not is_missing(row[place])]


def holds_values(place: int, rows: Sequence[Cells]) -> bool:
    column = column_at(place, rows)
    return sum(map(is_value, column)) > 0.7 * len(column)


def heads_values(cells: Cells, below: Sequence[Cells]) -> bool:
    """Say whether words stand above every column of numbers or dates, and there is one."""
    places = [
        place for place, cell in enumerate(cells[:100]) if not is_missing(cell) and holds_values(place, below)
    ]
    # A report may have a column of figures for each date.
    names = sum(
        not is_value(cells[place])
        or (_is_date(cells[place]) and not any(map(_is_date, column_at(place, below))))
        for place in places
    )
    return names * 2 > len(places)


def _is_date(cell: object) -> bool:
    return isinstance(cell, str) and any(date_readings(cell))


def _only_names(cells: Cells, below: Sequence[Cells]) -> bool:
    return not any(is_value(cell) or is_sentence(cell) for cell in cells) and not _recurs(cells, below)


def _recurs(cells: Cells, below: Sequence[Cells]) -> bool:
    """Say whether a cell is one of its own column's categories. A repeated header does not count."""
    others = [row for row in below if row != cells]
    return _usual_names(cells) * 2 < len(filled(cells)) and any(
        cell in column_at(place, others) for place, cell in enumerate(cells[:100])
    )


def is_series(values: Sequence[object]) -> bool:
    """Say whether numbers count years, or columns, as names do."""
    texts = [cell_text(value).strip() for value in values]
    if len(texts) < (5 if texts[:1] == ["1"] else 2) or not re.fullmatch(r"[01]|19\d\d|20\d\d", texts[0]):
        return False
    return texts == [str(int(texts[0]) + step) for step in range(len(texts))]


def is_sentence(cell: object) -> bool:
    text = cell_text(cell).strip()
    length = len(text[:200].split())
    # A survey's columns are named by its questions.
    if text.endswith(("?", ":", ")", "]", "？")):
        return False
    return length >= 5 or text.endswith(("!", "。", "！")) or (length >= 3 and text.endswith("."))
