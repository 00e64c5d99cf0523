"""The type of each column, for programs that need real numbers and dates: a spreadsheet, or a database.

A column gets a type only where nothing is lost by it. Ids with leading zeros, long digit strings, mixed
currencies and dates that can be read in two ways stay text.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Literal

from clair.offload.rows.cells import DIGITS, date_readings, digits_of, is_missing, number_of, number_parts
from clair.offload.rows.names import words
from clair.offload.rows.table import Row

Kind = Literal["text", "boolean", "integer", "number", "date", "datetime", "duration"]
Value = bool | int | float | datetime | timedelta

EXACT_DIGITS = 15
"""A spreadsheet, like any double, keeps no more."""
_CODE_DIGITS = 12
"""From this length on, bare digits are a barcode, an account or a card."""
_CODE_WORDS = frozenset("phone telephone tel mobile fax zip postcode postal plz version sku isbn".split())  # noqa: SIM905
_DATE_WORDS = frozenset("date day datum fecha created updated opened closed due".split())  # noqa: SIM905
_DAY_NUMBER = re.compile(r"[2-5]\d{4}(?:\.\d+)?")
"""From 1954 to 2064."""
_ENOUGH = 0.75
_SYMBOL = re.compile(r"[A-Z]{0,2}[$€£¥₹₩₽]|[A-Z]{3}|%")
_DURATION = re.compile(r"(\d{1,6}):([0-5]\d):([0-5]\d(?:\.\d+)?)")
_ZONE = re.compile(r":\d\d(?:[.,]\d+)? ?(?:Z|UTC|GMT|[-+]\d\d(?::?\d\d)?)$")
_OFFSET = re.compile(r"[-+](?!00(?::?00)?$)\d\d(?::?\d\d)?$")
_MONTH = re.compile(r"\d{4}-\d\d|[^\W\d]+\W+\d{4}")
_NO_DATE = re.compile(r"\d{4}-W.*|(?!\d\d\.\d\d)\d+\.\d+\.\d\d")
"""A calendar week, or a version such as 1.2.10."""


@dataclass(frozen=True)
class ColumnType:
    kind: Kind = "text"
    strays: int = 0
    """How many cells are neither of this kind nor gaps. A database would lose them."""
    number_format: str = ""
    """A spreadsheet's format that shows the values as they were spelt."""
    decimal_mark: str = "."
    month_first: bool = False
    undecided: bool = False
    """Whether the column is text only because no cell has shown what it holds, or how to read it."""
    note: str = ""
    """What a user must know about the reading. It follows the column's name."""

    def read(self, cell: object) -> Value | None:
        """Return the cell as a value of this kind, or None for a gap, a stray and any text.

        "12%" is 0.12. A date is a datetime at midnight, and a time with a zone is in UTC.
        """
        if not isinstance(cell, str):
            fits = ("boolean",) if isinstance(cell, bool) else ("integer", "number")
            return cell if isinstance(cell, int | float) and self.kind in fits else None
        if self.kind in ("date", "datetime"):
            return _dates(cell)[self.month_first]
        if self.kind == "duration":
            return read_duration(cell)
        parts = _number(cell) if self.kind in ("integer", "number") else None
        if parts is None or (number := number_of(parts, self.decimal_mark)) is None:
            return None
        if parts["unit"]:
            return float(f"{number / 100:.{EXACT_DIGITS}g}")
        return int(number) if self.kind == "integer" else number


def column_types(rows: Iterable[Row]) -> dict[str, ColumnType]:
    """Go through the rows once, keeping only counts. Other columns settle an ambiguous spelling."""
    tallies: defaultdict[str, _Tally] = defaultdict(_Tally)
    for row in rows:
        for name, cell in row.items():
            tallies[name].add(cell)
    return _types(tallies)


def counted_types(columns: Mapping[str, Iterable[tuple[object, int]]]) -> dict[str, ColumnType]:
    """Return the same types from each column's distinct cells and their counts."""
    tallies = {name: _Tally() for name in columns}
    for name, cells in columns.items():
        for cell, count in cells:
            tallies[name].add(cell, count)
    return _types(tallies)


def _types(tallies: Mapping[str, "_Tally"]) -> dict[str, ColumnType]:
    numeric = [tally for tally in tallies.values() if tally.kind() == "number" and not tally.codes]
    marks = {mark for tally in numeric if (mark := tally.decimal_mark())}
    orders = {order for tally in tallies.values() if tally.kind() == "date" for order in tally.orders}
    return {name: tally.type(name, marks, orders) for name, tally in tallies.items()}


def read_duration(text: str) -> timedelta | None:
    found = _DURATION.fullmatch(text.strip())
    return found and timedelta(hours=int(found[1]), minutes=int(found[2]), seconds=float(found[3]))


def _number(text: str) -> re.Match[str] | None:
    """Leave out "12 kg" and "12E3", which may be codes."""
    parts = number_parts(text)
    if parts is None or parts["unit"] not in (None, "%"):
        return None
    if parts["power"] and parts["power"][1].isdigit() and parts["digits"].isdigit():
        return None
    return parts


def _dates(text: str) -> tuple[datetime | None, ...]:
    readings = date_readings(text)
    if not any(readings) or _NO_DATE.fullmatch(text.strip()):
        return None, None
    # No spreadsheet has earlier dates, and codes such as 4711-03 are no months.
    latest = 2100 if _MONTH.fullmatch(text.strip()) else 9999
    return tuple(date if date and 1900 <= date.year <= latest else None for date in readings)


class _Tally:
    """What the cells of one column have shown."""

    def __init__(self) -> None:
        self.kinds: Counter[str] = Counter()
        self.codes = False
        """Whether a cell is spelt like a number that a number cannot hold."""
        self.orders: set[bool] = set()
        """The values of `month_first` that some date needs."""
        self._marks: Counter[str] = Counter()
        """How many numbers need each decimal mark."""
        self._decimals = {".": 0, ",": 0}
        """The most decimal places, with each mark."""
        self._symbols: set[tuple[str, bool]] = set()
        self._seen: set[str] = set()
        self._only_days = True
        """Whether each number could be a spreadsheet's day number."""

    def add(self, cell: object, count: int = 1) -> None:
        if isinstance(cell, str):
            if not is_missing(cell):
                self.kinds[self._add_text(cell.strip(), count)] += count
        elif isinstance(cell, bool):
            self.kinds["boolean"] += count
        elif isinstance(cell, int | float):
            self.kinds["number"] += count
            self._only_days = self._only_days and _DAY_NUMBER.fullmatch(str(cell)) is not None
            if isinstance(cell, float):
                self._seen.add("fraction")
            self.codes |= isinstance(cell, int) and abs(cell) >= 10**EXACT_DIGITS
        elif cell is not None:
            self.kinds["text"] += count

    def _add_text(self, text: str, count: int) -> str:
        if (parts := _number(text)) and self._add_number(text, parts, count):
            return "number"
        day_first, month_first = _dates(text)
        if date := day_first or month_first:
            if not (day_first and month_first):
                self.orders.add(day_first is None)
            features = {
                "two orders": day_first and month_first and day_first != month_first,
                "time": ":" in text or date.hour,
                "zone": (zone := _ZONE.search(text)),
                "offset": zone and _OFFSET.search(text),
                "day": not _MONTH.fullmatch(text),
            }
            self._seen.update(feature for feature, shown in features.items() if shown)
            return "date"
        return "duration" if _DURATION.fullmatch(text) else "text"

    def _add_number(self, text: str, parts: re.Match[str], count: int) -> bool:
        digits = digits_of(parts)
        marks = [mark for mark, form in DIGITS.items() if form.fullmatch(digits)]
        if not marks:
            return False
        self._only_days = self._only_days and _DAY_NUMBER.fullmatch(text) is not None
        bare = digits.isdigit()
        self.codes |= (
            (digits[0] == "0" and digits[1:2].isdigit())
            or (text.isdigit() and len(text) >= _CODE_DIGITS)
            or (bare and len(digits) > EXACT_DIGITS)
            or (bare and text[0] == "+" and len(digits) >= 7)
        )
        self._seen.add("spelt")
        if bare:
            self._seen.add("hundreds" if len(digits) == 3 else "whole")
        else:
            for mark in marks:
                self._decimals[mark] = max(self._decimals[mark], len(digits.partition(mark)[2]))
            if len(marks) == 1:
                self._marks[marks[0]] += count
                whole = digits.partition(marks[0])[0]
                self.codes |= sum(map(str.isdigit, whole)) > EXACT_DIGITS
                if whole and not whole.isdigit():
                    self._seen.add("groups")
            else:
                self._seen.add("open point" if "." in digits else "open comma")
        if parts["power"]:
            self._seen.add("power")
        if text != digits and (symbol := _SYMBOL.search(text)):
            self._symbols.add((symbol[0], symbol.start() < parts.start("digits")))
        return True

    def kind(self) -> str:
        return next((kind for kind, n in self.kinds.items() if n >= _ENOUGH * self.kinds.total()), "text")

    def decimal_mark(self) -> str | None:
        return max(sorted(self._marks, reverse=True), key=self._marks.__getitem__, default=None)

    def type(self, name: str, marks: set[str], orders: set[bool]) -> ColumnType:
        """`marks` and `orders` are those that the table's columns have shown."""
        kind = self.kind()
        strays = self.kinds.total() - self.kinds[kind]
        if kind == "number":
            return self._number_type(name, strays, marks)
        if kind == "date":
            return self._date_type(strays, self.orders or orders)
        if kind == "duration":
            return ColumnType("duration", strays, "[h]:mm:ss")
        return ColumnType("boolean", strays) if kind == "boolean" else ColumnType(undecided=not self.kinds)

    def _number_type(self, name: str, strays: int, marks: set[str]) -> ColumnType:
        seen = self._seen
        named_as_code = "spelt" in seen and _CODE_WORDS.intersection(words(name))
        if self.codes or named_as_code:
            return ColumnType()
        if len({symbol for symbol, _ in self._symbols}) > 1:
            return ColumnType(note="is text, because it mixes currencies or percentages")
        mark = self.decimal_mark() or (next(iter(marks)) if len(marks) == 1 else None)
        if mark is None and {"open point", "hundreds"} <= seen:
            # Beside 950, the number 1.234 may well be over a thousand.
            return ColumnType(
                undecided=True, note="is text, because its points could mark decimals or thousands"
            )
        mark = mark or "."
        decimals = max(self._decimals[each] for each in {mark, *self._marks})
        symbol, before = min(self._symbols, default=("", False))
        grouped = "groups" in seen or ("open comma" if mark == "." else "open point") in seen
        whole = not (decimals or symbol == "%" or seen & {"fraction", "power"})
        shown = ("#,##0" if grouped else "0") + ("." + "0" * min(decimals, 10)) * (decimals > 0)
        if symbol:
            shown = (
                f"{shown}%" if symbol == "%" else f'"{symbol}"{shown}' if before else f'{shown} "{symbol}"'
            )
        elif seen & {"fraction", "power"} or decimals > 4 or shown == "0":
            shown = ""
        note = "holds fractions: 12% is 0.12" if symbol == "%" else ""
        if self._only_days and _DATE_WORDS.intersection(words(name)):
            note = "may hold a spreadsheet's day numbers, whose dates are DATE '1899-12-30' + floor(n)::INT"
        return ColumnType("integer" if whole else "number", strays, shown, decimal_mark=mark, note=note)

    def _date_type(self, strays: int, orders: set[bool]) -> ColumnType:
        if len(self.orders) > 1 or ("two orders" in self._seen and len(orders) != 1):
            return ColumnType(
                undecided=True, note="is text, because its dates could have the day or the month first"
            )
        shown = "yyyy-mm-dd" if "day" in self._seen else "yyyy-mm"
        if "time" not in self._seen:
            return ColumnType("date", strays, shown, month_first=orders == {True})
        shown += ' hh:mm:ss "UTC"' if "zone" in self._seen else " hh:mm:ss"
        note = "is in UTC" if "offset" in self._seen else ""
        return ColumnType("datetime", strays, shown, month_first=orders == {True}, note=note)
