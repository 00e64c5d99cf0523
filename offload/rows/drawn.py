"""A table drawn with bars and dashes, as in Markdown or by a database's shell."""

import re
from contextlib import closing
from itertools import pairwise

from clair.offload.rows.grid import Grid, Lines
from clair.offload.rows.source import Source
from clair.offload.rows.table import Table

_RULE = re.compile(r"(?=.*[|+])(?=.*--)[-+|:= ]+")
_BAR = re.compile(r"(?<!\\)\|")
_ROW_COUNT = re.compile(r"\(\d+ rows?\)|\d+ rows? in set.*")
_MOST_OTHER_LINES = 3


def is_drawn(source: Source) -> bool:
    """Say whether a text is such a table, with at most a few lines around it."""
    lines = [line.strip() for line in source.head().splitlines() if line.strip()]
    top = lines[: _MOST_OTHER_LINES + 3]
    if not any("|" in above and _RULE.fullmatch(line) for above, line in pairwise(top)):
        return False
    others = sum("|" not in line and not _RULE.fullmatch(line) for line in lines)
    return others <= max(_MOST_OTHER_LINES, len(lines) // 10)


def read_drawn(source: Source) -> Table:
    def lines() -> Lines:
        is_framed = None
        with closing(source.lines()) as stream:
            for number, line in enumerate(map(str.strip, stream), 1):
                if _RULE.fullmatch(line) or _ROW_COUNT.fullmatch(line):
                    continue
                if is_framed is None and "|" in line:
                    is_framed = line.startswith("|")
                cells = [cell.strip().replace("\\|", "|") for cell in _BAR.split(line)]
                if is_framed and line.startswith("|"):
                    cells = cells[1 : None if cells[-1] else -1]
                yield number, cells

    return Grid(source.name, lines, "", []).table()
