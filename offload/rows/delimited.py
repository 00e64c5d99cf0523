"""CSV and TSV, with any of the usual separators."""

import codecs
import csv
import mmap
import re
from collections import Counter
from contextlib import closing, suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path

from clair.errors import InputError
from clair.offload.rows.body import may_be_footer
from clair.offload.rows.cells import is_value
from clair.offload.rows.grid import Grid, Lines
from clair.offload.rows.header import filled
from clair.offload.rows.quoting import Dialect, records, whole_rows, with_escapes
from clair.offload.rows.source import Source
from clair.offload.rows.table import Table

SEPARATORS = "\t;,|"
"""In a tie the earlier wins, because texts and decimal numbers hold commas."""
_TAIL_BYTES = 1 << 18
_DECLARED = re.compile(r'"?sep=([^\w\r\n"\\])"?[\r\n]', re.I)


def read_delimited(source: Source) -> Table:
    dialect = with_escapes(source, find_dialect(source))
    declared = _DECLARED.match(source.head()) is not None

    def lines() -> Lines:
        with closing(records(source, dialect)) as stream:
            yield from whole_rows(islice(stream, declared, None), dialect)

    grid = Grid(source.name, lines, "", [], separator=dialect.separator)
    table = grid.table()
    standard = dialect.quote == '"' and not (declared or dialect.padded or dialect.backslashes)
    if standard and grid.is_plain and len(table.columns) == dialect.width and not source.code_page:
        return replace(table, separator=dialect.separator, header_lines=grid.header_lines)
    return table


def holds_only_data(path: Path, separator: str, header_lines: int) -> bool:
    """Say whether a standard CSV file surely has no footer, and does not repeat its header."""
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        above = [data.readline().removeprefix(codecs.BOM_UTF8) for _ in range(header_lines)]
        if above and data.find(above[-1], data.tell()) >= 0:
            return False
        file.seek(max(path.stat().st_size - _TAIL_BYTES, 0))
        _, *lines = file.read().splitlines()
    for line in reversed(lines):
        if line.count(b'"') % 2:
            return False  # It ends a cell of several lines.
        try:
            cells = next(Dialect(separator).parse(iter([line.decode()])))
        except (csv.Error, UnicodeError):
            return False
        if filled(cells):
            return not may_be_footer(cells)
    return False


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
    with closing(records(source, replace(dialect, padded=True))) as stream, suppress(InputError):
        rows.extend(islice((cells for _, cells in stream if any(cells)), 100))
    widths = Counter(len(cells) for cells in rows if len(cells) > 1)
    if not widths:
        return Dialect()
    width, agreeing = widths.most_common(1)[0]
    first = next(cells for cells in rows if len(cells) == width)
    padded = f"{separator} ".join(first) in source.head().replace('"', "")
    agreement = agreeing / len(rows)
    titled = len(rows[0]) == 1
    # One column of sentences or of decimal numbers holds separators too.
    if titled and (agreement < 0.4 or any(map(is_value, first)) or (padded and separator != "\t")):
        return Dialect()
    if padded and agreement < 0.8 and separator != "\t":
        return Dialect()
    return replace(dialect, padded=padded, agreement=agreement, width=width)
