"""What a line of totals looks like, and whether it adds up."""

import math
import re
from collections.abc import Iterable, Sequence
from itertools import islice

from clair.offload.rows.cells import cell_text, is_blank, is_missing, is_value, number_of, number_parts
from clair.offload.rows.header import Cells

_LONGEST_LABEL = 60
_SMALL = frozenset(range(30))
TOTAL_WORDS = (
    r"(?:grand |sub-?)?totals?|sum|(?:zwischen|gesamt)?summe|(?:ins)?gesamt(?:ergebnis)?|totale|totaal"
    r"|总计|総計|合计|合計|小计|小計|итого|всего"
)
TOTAL = re.compile(rf"(?:{TOTAL_WORDS})(?: \(.*\)|: .+)?", re.I)
_HAS_TOTAL = re.compile(rf"\b(?:{TOTAL_WORDS}|ergebnis)\b|^(?:overall|all|all \w+s|suma|summa|somme)$", re.I)
_ROOTS = re.compile("tota|sum|somme|gesamt|ergebnis|all|average|count|计|計|итого|всего")
"""A part of each word that marks totals."""
_STATISTIC_WORDS = r"average|avg\.?|mean|median|count|min(?:imum)?|max(?:imum)?"
STATISTIC = re.compile(rf"(?:grand )?(?:{_STATISTIC_WORDS})|totals? \w+|% of .+", re.I)
_GROUP_TOTAL = re.compile(
    rf"(?:{TOTAL_WORDS})(?: for| -|:)? (.+)|(.+?)(?: -)? (?:{TOTAL_WORDS}|ergebnis|average|count)", re.I
)
RESULT = re.compile(r"(?:gross|net|operating) (?:\w+ )?(?:profit|income|loss|margin)", re.I)
"""In accounts, the line that sets the totals above it against each other."""
SUMMING = re.compile(
    r"=(?:SUM|SUBTOTAL|AVERAGE|COUNTA?)\(\W?(?:\d+[,;] ?)?\$?([A-Z]+)\$?\d+:\$?\1\$?\d+\)", re.I
)
_COUNTED = re.compile(r"\d[\d,.]* \w+")


def group_of(cell: object) -> str | None:
    """Return the "North" of "North Total" or "Total for North"."""
    found = isinstance(cell, str) and len(cell) <= _LONGEST_LABEL and _GROUP_TOTAL.fullmatch(cell.strip(": "))
    return (found[1] or found[2]) if found else None


def adding_up(lines: Iterable[tuple[int, Cells, bool]], places: Sequence[int]) -> set[int]:
    """Return the candidates with the sum of all rows above, of those since the last sum, or of all below.

    One without a label could be a row with gaps, so those count only if they all add up.
    """
    size = 2 * len(places)
    whole, part, rows = [0.0] * size, [0.0] * size, 0
    found: set[int] = set()
    bare: set[int] = set()
    top: tuple[int, Cells, list[float]] | None = None
    for index, (number, cells, is_candidate) in enumerate(lines):
        figures = [figure_at(cells, place, mark) for place in places for mark in ".,"]
        telling = _telling(cells, places, figures) if is_candidate else []
        if is_candidate and any(figures) and not has_total(cells):
            bare.add(number)
        if is_candidate and not index:
            top = number, cells, telling
        elif is_candidate and (rows > 1 or found) and (_agree(telling, part) or _agree(telling, whole)):
            found.add(number)
            part = [0.0] * size
        else:
            rows += 1
            whole, part = ([a + b for a, b in zip(sums, figures, strict=True)] for sums in (whole, part))
    if top and rows > 1 and (_agree(top[2], whole) or _includes_more(*top[1:], whole)):
        found.add(top[0])
    return found if bare <= found else found - bare


def _telling(cells: Cells, places: Sequence[int], figures: Sequence[float]) -> list[float]:
    """Return a line's figures, with zero for each that would show nothing by adding up.

    Those are the ones before its label, and small whole ones in a line that goes on to describe something.
    """
    label = next((at for at, cell in enumerate(cells[:2]) if _HAS_TOTAL.search(cell_text(cell))), -1)
    describes = any(
        not is_figure(cell) and not _HAS_TOTAL.search(cell_text(cell)) for cell in cells[label + 1 :]
    )
    return [
        figure if places[at // 2] > label and not (describes and figure in _SMALL) else 0
        for at, figure in enumerate(figures)
    ]


def _includes_more(cells: Cells, figures: Sequence[float], sums: Sequence[float]) -> bool:
    """Say whether a first line is the total of a list that leaves out its smallest rows."""
    pairs = [(figure, total) for figure, total in zip(figures, sums, strict=True) if figure]
    is_total = TOTAL.fullmatch(cell_text(cells[0]).strip(": ")) and any(map(is_blank, cells))
    return bool(is_total and pairs) and any(0 < total <= figure <= 1.25 * total for figure, total in pairs)


def figure_at(cells: Cells, place: int, mark: str) -> float:
    parts = number_parts(cell_text(cells[place])) if place < len(cells) else None
    return (parts and number_of(parts, mark)) or 0


def _agree(figures: Sequence[float], sums: Sequence[float]) -> bool:
    pairs = zip(figures, sums, strict=True)
    return any(figure and math.isclose(figure, total, abs_tol=0.011) for figure, total in pairs)


def may_sum_up(cells: Cells) -> bool:
    """Say quickly whether a line could be one for `has_total` or `group_of`."""
    for cell in cells[:2]:
        if isinstance(cell, str) and len(cell) <= _LONGEST_LABEL and _ROOTS.search(cell.lower()):
            return True
    return False


def has_total(cells: Cells) -> bool:
    for cell in islice(cells, 2):
        if isinstance(cell, str) and 1 < len(cell) <= _LONGEST_LABEL and _HAS_TOTAL.search(cell):
            return all(is_figure(other) or len(cell_text(other).split()) <= 4 for other in cells)
    return False


def is_label_or_figure(cell: object) -> bool:
    return is_blank(cell) or is_value(cell) or _HAS_TOTAL.search(cell_text(cell)) is not None


def is_figure(cell: object) -> bool:
    text = cell_text(cell)
    return (
        is_value(cell)
        or is_missing(cell)
        or text.startswith("=")
        or text.strip().endswith("%")
        or _COUNTED.fullmatch(text) is not None
    )


def is_summary_label(text: str) -> bool:
    label = text.strip()
    return label.endswith(":") or any(map(STATISTIC.fullmatch, label.split()[:1])) or has_total([label])
