"""How a delimited file separates and quotes its cells."""

import csv
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

ONE_COLUMN = "\x1f"


@dataclass(frozen=True)
class Dialect:
    separator: str = ONE_COLUMN
    padded: bool = False
    """Whether a space follows each separator."""
    agreement: float = 0
    """The share of the first rows that have the usual number of cells."""
    width: int = 1
    """The usual number of cells."""
    quote: str = '"'
    backslashes: bool = False
    """Whether a backslash escapes quotation marks and separators, as MySQL, PHP and Spark write them."""

    def parse(self, lines: Iterator[str]) -> Iterator[list[str]]:
        if self.backslashes:
            # The csv module would drop the backslash of C:\temp or \N too.
            escape = re.compile(rf"(\\[\\{self.quote}{re.escape(self.separator)}\r\n])|\\")
            lines = (escape.sub(lambda found: found[1] or "\\\\", line) for line in lines)
        return csv.reader(
            lines,
            delimiter=self.separator,
            quotechar=self.quote,
            escapechar="\\" if self.backslashes else None,
            skipinitialspace=self.padded,
            strict=True,
        )

    def split(self, line: str) -> list[str]:
        """Return the cells of a line in which quotation marks are only text."""
        return line.rstrip("\r\n").split(self.separator)

    def split_loosely(self, line: str, most: int) -> list[str]:
        """Return a line's cells, where a quoted one ends at the first mark that a separator follows."""
        quote, separator = self.quote, re.escape(self.separator)
        cell = re.compile(rf" ?{quote}(.{{0,20000}}?){quote} *{separator}|([^{separator}]*){separator}")
        found = islice(cell.finditer(line.rstrip("\r\n") + self.separator), most)
        return [match[2] if match[1] is None else match[1].replace(quote * 2, quote) for match in found]
