"""A quick look through a standard CSV file for lines that the readers might not take for rows."""

import codecs
import csv
import mmap
import re
from pathlib import Path

import re2

from clair.offload.rows.body import may_be_footer
from clair.offload.rows.cells import is_value
from clair.offload.rows.dialect import Dialect
from clair.offload.rows.header import Cells, filled

_TAIL_BYTES = 1 << 18
_MOST_GAPS = 20_000
"""With more empty lines, looking below each takes longer than the readers do."""


def holds_only_data(path: Path, separator: str, header_lines: int, width: int) -> bool:
    """Say whether each line below the header is surely a row."""
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        above = [data.readline().removeprefix(codecs.BOM_UTF8) for _ in range(header_lines)]
        if above and data.find(above[-1], data.tell()) >= 0:
            return False
        if _may_have_footer(data[-_TAIL_BYTES:], separator):
            return False
        return width == 1 or not _may_be_interrupted(data, max(data.tell() - 1, 0), separator, width)


def _may_have_footer(tail: bytes, separator: str) -> bool:
    for line in reversed(tail.splitlines()[1:]):
        if (cells := _cells(line, separator)) is None:
            return True
        if filled(cells):
            return may_be_footer(cells)
    return True


def _cells(line: bytes, separator: str) -> Cells | None:
    """Return None for a line that cannot be read alone, such as one of a cell of several lines."""
    try:
        return None if line.count(b'"') % 2 else next(Dialect(separator).parse(iter([line.decode()])))
    except (csv.Error, UnicodeError):
        return None


def _starts_nothing(cells: Cells, width: int) -> bool:
    """A title or a summary has fewer cells, and a header has no figures but years."""
    found = filled(cells)
    figures = (cell for cell in found if not re.fullmatch(r"\d{4}", str(cell).strip()))
    return len(found) >= min(width, 3) and any(map(is_value, figures)) and bool(filled(cells[:2]))


def _may_be_interrupted(data: mmap.mmap, position: int, separator: str, width: int) -> bool:
    """Look outside quoted cells for an empty line above another table, a line of zeros, or a lone text."""
    mark = rf"\x{ord(separator):02x}"
    blank = rf'(?:[{mark}\r\t\pZ]|"")*'
    word = rf'[^{mark}"\s\d\pZ]'
    kinds = [rf'(?:{blank}\n)+{blank}"*[^{mark}"\s\pZ]']
    if width > 2:
        zero, rest = r"(?:0|#[A-Z/0!?]+)", rf'[{mark}.,"\r]*'
        kinds.append(rf"{blank}{mark}{blank}{mark}{rest}(?:{zero}{rest})+\n")
        kinds.append(rf'{blank}(?:[^{mark}"\n]*{word}[^{mark}"\n]*|(?:"[^"]*")+){blank}\n')
    options = re2.Options()
    options.max_mem, options.log_errors, options.never_capture = 64 << 20, False, True
    pattern = re2.compile(rf'(?:[^"]|"[^"]*")*?\n(?:{"|".join(kinds)})'.encode(), options)
    for _ in range(_MOST_GAPS):
        if not (found := pattern.match(data, position)):
            return False
        # Only a match of empty lines ends inside a line, which is the one below them.
        position = data.rfind(b"\n", 0, found.end())
        data.seek(position + 1)
        cells = _cells(data.readline(), separator) if position + 1 < found.end() else None
        if not (cells and _starts_nothing(cells, width)):
            break
    return True
