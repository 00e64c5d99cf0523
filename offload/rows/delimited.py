"""CSV and TSV, with any of the usual separators."""

import re
from collections import Counter
from contextlib import closing, suppress
from dataclasses import replace
from itertools import islice

from clair.errors import InputError
from clair.offload.rows.cells import DIGITS, digits_of, is_value, number_parts
from clair.offload.rows.dialect import Dialect
from clair.offload.rows.grid import Grid, Lines
from clair.offload.rows.quoting import records, whole_rows, with_escapes
from clair.offload.rows.source import Source
from clair.offload.rows.table import Table

SEPARATORS = "\t;,|"
"""In a tie the earlier wins, because texts and decimal numbers hold commas."""
_DECLARED = re.compile(r'"?sep=([^\w\r\n"\\])"?[\r\n]', re.I)


def read_delimited(source: Source) -> Table:
    dialect = with_escapes(source, find_dialect(source))
    declared = _DECLARED.match(source.head()) is not None
    notes: list[str] = []

    def lines() -> Lines:
        with closing(records(source, dialect, notes)) as stream:
            yield from whole_rows(islice(stream, declared, None), dialect)

    grid = Grid(source.name, lines, "", notes, separator=dialect.separator)
    table = grid.table()
    if dialect.separator == ";":
        table = replace(table, ambiguous=_with_open_points(table))
    standard = dialect.quote == '"' and not (declared or dialect.padded or dialect.backslashes)
    if standard and grid.is_plain and len(table.columns) == dialect.width and not source.code_page:
        return replace(table, separator=dialect.separator, header_lines=grid.header_lines)
    return table


def _with_open_points(table: Table) -> tuple[str, ...]:
    """Return the columns with numbers such as 1.200, where no cell shows which mark is the decimal one."""
    pointed: dict[str, None] = {}
    for row in table.sample:
        for name, cell in row.items():
            if ("." in cell or "," in cell) and (parts := number_parts(cell)):
                digits = digits_of(parts)
                fits = [form.fullmatch(digits) is not None for form in DIGITS.values()]
                if sum(fits) == 1:
                    return ()
                if all(fits) and "." in digits:
                    pointed[name] = None
    return tuple(pointed)


def find_dialect(source: Source, separators: str = SEPARATORS) -> Dialect:
    head = source.head()
    if declared := _DECLARED.match(head):
        return replace(_trial(source, Dialect(declared[1])), separator=declared[1], agreement=1)
    candidates = [Dialect(separator) for separator in separators if separator in head]
    candidates += [
        Dialect(separator, quote="'")
        for separator in separators
        if re.search(rf"(?m)(?:^|[{separator}])'.{{0,2000}}'(?:[{separator}]|\r?$)", head)
        and separator in head
    ]
    trials = [_trial(source, candidate) for candidate in candidates]
    return max([Dialect(), *trials], key=lambda dialect: dialect.agreement)


def _trial(source: Source, dialect: Dialect) -> Dialect:
    separator = dialect.separator
    rows: list[list[str]] = []
    is_broken = True
    with closing(records(source, replace(dialect, padded=True), [])) as stream, suppress(InputError):
        rows.extend(islice((cells for _, cells in stream if any(cells)), 100))
        is_broken = False
    widths = Counter(len(cells) for cells in rows if len(cells) > 1)
    if not widths:
        return Dialect()
    width, agreeing = widths.most_common(1)[0]
    first = next(cells for cells in rows if len(cells) == width)
    padded = f"{separator} ".join(first) in source.head().replace('"', "")
    agreement = agreeing / len(rows) - 0.01 * is_broken
    titled = len(rows[0]) == 1
    # One column of sentences or of decimal numbers holds separators too.
    if titled and (agreement < 0.4 or any(map(is_value, first)) or (padded and separator != "\t")):
        return Dialect()
    if padded and agreement < 0.8 and separator != "\t":
        return Dialect()
    return replace(dialect, padded=padded, agreement=agreement, width=width)
