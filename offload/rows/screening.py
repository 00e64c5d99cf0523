"""A quick look through a standard CSV file for lines that the readers might not take for rows."""

import codecs
import csv
import mmap
from pathlib import Path

import re2

from clair.offload.rows.body import may_be_footer
from clair.offload.rows.dialect import Dialect
from clair.offload.rows.header import filled

_TAIL_BYTES = 1 << 18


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
        if line.count(b'"') % 2:
            return True  # It ends a cell of several lines.
        try:
            cells = next(Dialect(separator).parse(iter([line.decode()])))
        except (csv.Error, UnicodeError):
            return True
        if filled(cells):
            return may_be_footer(cells)
    return True


def _may_be_interrupted(data: mmap.mmap, position: int, separator: str, width: int) -> bool:
    """Look outside quoted cells for an empty line above others, a line of zeros, or a lone text."""
    mark = rf"\x{ord(separator):02x}"
    blank = rf'(?:[{mark}\r\t\pZ]|"")*'
    word = rf'[^{mark}"\s\d\pZ]'
    kinds = [rf'(?:{blank}\n)+{blank}"*[^{mark}"\s\pZ]']
    if width > 2:
        kinds.append(rf'{blank}{mark}{blank}{mark}(?:[{mark}0.,"\r]|#[A-Z/0!?]+)*\n')
        kinds.append(rf'{blank}(?:[^{mark}"\n]*{word}[^{mark}"\n]*|(?:"[^"]*")+){blank}\n')
    options = re2.Options()
    options.max_mem, options.log_errors, options.never_capture = 64 << 20, False, True
    pattern = rf'(?:[^"]|"[^"]*")*?\n(?:{"|".join(kinds)})'
    return re2.compile(pattern.encode(), options).match(data, position) is not None
