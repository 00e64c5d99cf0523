"""What cells mean: text, numbers and dates, however they are spelt. A spelling holds for a whole column."""

import json
import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime

from clair.errors import InputError
from clair.offload.rows.months import MONTH_NUMBERS

_MISSING = frozenset(
    ["", "-", "--", "–", "—", "?", ".", "na", "n/a", "n.a.", "nan", "nat", "null", "none", "\\n", "<na>"]
)
_SHEET_ERROR = re.compile(r"#(?:n/a|[a-z/0]+[!?])")
_REGIONS = frozenset("emea apac apj latam amer anz mea mena dach row europe asia africa".split())  # noqa: SIM905
_CURRENCY = r"(?:[A-Z]{0,2}[$€£¥₹₩₽]|USD|EUR|GBP|CHF|JPY|CAD|AUD|INR|CNY|SEK|NOK|DKK|PLN|BRL)"
_NUMBER = re.compile(
    rf"(?P<open>\()?(?P<sign>[-+])? ?(?:{_CURRENCY} ?)?(?P<inner>[-+])?"
    r"(?P<digits>\d{1,3}(?:[ '’]\d{3})+(?:[.,]\d+)?|\d[\d.,]*|[.,]\d+)(?P<power>[eE][-+]?\d{1,3})?"
    rf"(?: ?(?:{_CURRENCY}|(?P<unit>%|°?[^\W\d]{{1,5}}[23]?(?:/[^\W\d]{{1,3}})?)))?(?P<after>-)?(?(open)\))"
)
_ACCOUNTING = re.compile(
    rf"(?P<before>{_CURRENCY}) *(?:\((?P<loss>[\d.,]+)\)|(?P<gain>[\d.,]+)|-)|- *(?P<after>{_CURRENCY})"
)
"""Excel's accounting format, which has a dash for zero."""
# For each decimal mark, the digits that can be read with it. Indian numbers have groups of two.
DIGITS = {
    ".": re.compile(r"(?:\d*|[1-9]\d{0,2}(?:,\d{2,3})*,\d{3})(?:\.\d*)?"),
    ",": re.compile(r"(?:\d*|[1-9]\d{0,2}(?:\.\d{3})+)(?:,\d+)?"),
}
_TIME = re.compile(r",?[ T](\d{1,2}):(\d\d)(?::(\d\d)(?:[.,]\d+)?)? ?([ap]m)?(?: ?(?:Z|UTC|GMT))?$", re.I)
_THREE_NUMBERS = re.compile(r"(\d{1,4})([-/.]) ?(\d{1,2})\2 ?(\d{1,4})")
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]* )?"
_NAMED_MONTH = re.compile(_WEEKDAY + r"(?:(\d\d?) )?([a-z]+)(?: (\d\d?))? (\d{4}|\d\d)")
_ENOUGH = 0.75
_LONGEST = 64


def cell_text(cell: object) -> str:
    if isinstance(cell, str):
        return cell
    if type(cell) in (int, float):  # The same text as below, several times as fast.
        return repr(cell)
    return "" if cell is None else json.dumps(cell, ensure_ascii=False)


def is_blank(cell: object) -> bool:
    return cell is None or (isinstance(cell, str) and not cell.strip())


def is_missing(cell: object) -> bool:
    """Say whether a cell is blank, or one of the marks that programs write for a gap."""
    if not isinstance(cell, str):
        return cell is None or (isinstance(cell, float) and math.isnan(cell))
    mark = cell.strip().lower()
    return mark in _MISSING or _SHEET_ERROR.fullmatch(mark) is not None


def gaps(cells: Sequence[object], *, target: bool = False) -> list[bool]:
    """Say for each cell of a column whether it is a gap."""
    marks = gap_marks(
        {cell for cell in cells if cell is None or isinstance(cell, str | int | float)}, target=target
    )
    return [cell.strip() in marks if isinstance(cell, str) else is_missing(cell) for cell in cells]


def gap_marks(distinct: Iterable[object], *, target: bool = False) -> set[str]:
    """Return the stripped texts that stand for a gap in a column with these values.

    NA and None are values of a column of categories that leaves its gaps blank. NA is also one among regions
    and two-letter codes. As a `target`, None is more often a class than a gap.
    """
    texts = {cell_text(cell).strip() for cell in distinct}
    marks = {text for text in texts if is_missing(text)} | {"", "NaN"}
    doubtful = {mark for mark in marks if mark.lower() in ("na", "none")}
    if not doubtful:
        return marks
    others = texts - marks
    names = [text for text in others if len(text.split()) <= 3 and not is_value(text)]
    categories = len(names) * 2 > len(others)

    def is_real(mark: str) -> bool:
        if categories and "" in texts:
            return True
        if mark.lower() == "none":
            return target
        codes = [
            name for name in names if len(name) == 2 and name.isalpha() and name.isupper() == mark.isupper()
        ]
        return categories and (
            len(codes) * 2 > len(others) or any(name.lower() in _REGIONS for name in names)
        )

    return marks - {mark for mark in doubtful if is_real(mark)}


def is_value(cell: object) -> bool:
    """Say whether a cell, taken alone, is a number or a date."""
    if not isinstance(cell, str):
        return isinstance(cell, int | float)
    parts = number_parts(cell)
    if parts and not parts["unit"] and any(form.fullmatch(digits_of(parts)) for form in DIGITS.values()):
        return True
    return any(date_readings(cell))


def read_numbers(name: str, cells: Sequence[object]) -> list[float | None] | None:
    """Return a column's numbers, with None for gaps and strays; or None if it is no column of numbers."""
    spelt = {
        cell: parts
        for cell in {cell for cell in cells if isinstance(cell, str)}
        if (parts := number_parts(cell))
    }
    # "12 kg" among "15 kg" is a number. "12B" among "15A" is a code, and "3 t" is on another scale.
    units = Counter(spelt[cell]["unit"] for cell in cells if isinstance(cell, str) and cell in spelt)
    usual = next((unit for unit, _ in units.most_common() if unit), None)
    spelt = {cell: parts for cell, parts in spelt.items() if parts["unit"] in (None, usual)}
    mark = _decimal_mark(name, {digits_of(parts) for parts in spelt.values()})
    known = {cell: number_of(parts, mark) for cell, parts in spelt.items()}
    numbers = [known.get(cell) if isinstance(cell, str) else _finite(cell) for cell in cells]
    return numbers if _mostly(numbers, cells) else None


def read_dates(name: str, cells: Sequence[object]) -> list[datetime | None] | None:
    """Return a column's dates, with None for gaps and strays; or None if it is no column of dates."""
    texts = dict.fromkeys(cell for cell in cells if isinstance(cell, str))
    readings = {text: date_readings(text) for text in texts}
    day_first, month_first = (
        [readings[cell][order] if isinstance(cell, str) else None for cell in cells] for order in (0, 1)
    )
    dates = min(day_first, month_first, key=lambda reading: reading.count(None))
    if not _mostly(dates, cells):
        return None
    if day_first != month_first and day_first.count(None) == month_first.count(None):
        example = next(text for text, (one, other) in readings.items() if one != other)
        raise InputError(
            f'column "{name}": {example.strip()} could have the day or the month first. '
            "Write the dates as 2024-12-31, or name the columns to use without this one."
        )
    return dates


def _mostly(values: Sequence[object], cells: Sequence[object]) -> bool:
    unread = [cell for value, cell in zip(values, cells, strict=True) if value is None]
    read = len(values) - len(unread)
    return read > 0 and read >= _ENOUGH * (read + sum(not is_missing(cell) for cell in unread))


def _tidy(text: str) -> str:
    return (text if text.isascii() else unicodedata.normalize("NFKC", text).replace("−", "-")).strip()


def number_parts(text: str) -> re.Match[str] | None:
    """Return the sign, digits and unit of a text that is spelt like a number."""
    if len(text) > _LONGEST:
        return None
    text = _tidy(text)
    if (parts := _NUMBER.fullmatch(text)) or not (found := _ACCOUNTING.fullmatch(text)):
        return parts
    currency = found["before"] or found["after"]
    return _NUMBER.fullmatch(
        f"({currency}{found['loss']})" if found["loss"] else f"{currency}{found['gain'] or 0}"
    )


def digits_of(parts: re.Match[str]) -> str:
    """Return a number's digits, points and commas."""
    return parts["digits"].replace(" ", "").replace("'", "").replace("’", "")


def _decimal_mark(name: str, spellings: set[str]) -> str:
    fits = {mark: set(filter(form.fullmatch, spellings)) for mark, form in DIGITS.items()}
    if len(fits["."]) != len(fits[","]):
        return max(fits, key=lambda mark: len(fits[mark]))
    pointed = sorted(digits for digits in fits["."] & fits[","] if "." in digits)
    if len(pointed) > 1 and sum(digits.isdigit() and len(digits) == 3 for digits in spellings) > 1:
        raise InputError(
            f'column "{name}": the point in {pointed[0]} could mark decimals or thousands. '
            "Save the numbers without thousands separators."
        )
    return "."


def number_of(parts: re.Match[str], mark: str) -> float | None:
    """Return the number, in a column whose decimal mark is `mark`."""
    digits = digits_of(parts)
    # A spelling that can be read in one way only is read so, whatever the rest of the column uses.
    for decimal, thousands in (".,", ",.") if mark == "." else (",.", ".,"):
        if DIGITS[decimal].fullmatch(digits):
            size = float(digits.replace(thousands, "").replace(decimal, ".") + (parts["power"] or ""))
            negative = parts["open"] or "-" in parts.group("sign", "inner", "after")
            return _finite(-size if negative else size)
    return None


def _finite(cell: object) -> float | None:
    return float(cell) if isinstance(cell, int | float) and abs(cell) < 1e308 else None


def date_readings(cell: str) -> tuple[datetime | None, datetime | None]:
    """Return the date with the day first, and with the month first. Most spellings give the same twice."""
    if not 6 <= len(cell) <= _LONGEST:
        return None, None
    text = _tidy(cell)
    if text[4:5] == "-" and (moment := _iso_date(text)):
        return moment, moment
    clock = [0, 0, 0]
    if time := _TIME.search(text):
        text = text[: time.start()]
        clock = [int(part or 0) for part in time.group(1, 2, 3)]
        if time[4]:
            clock[0] = clock[0] % 12 + 12 * (time[4].lower() == "pm")
    if numbers := _THREE_NUMBERS.fullmatch(text):
        first, second, third = map(int, numbers.group(1, 3, 4))
        if len(numbers[1]) == 4:
            return (_moment(first, second, third, *clock),) * 2
        if len(numbers[4]) not in (2, 4):
            return None, None
        year = _full_year(numbers[4])
        day_first = _moment(year, second, first, *clock)
        # Nobody writes the month first with points.
        return day_first, day_first if numbers[2] == "." else _moment(year, first, second, *clock)
    named = _named_month(text)
    return (named and _moment(named.year, named.month, named.day, *clock),) * 2


def _iso_date(text: str) -> datetime | None:
    try:
        moment = datetime.fromisoformat(f"{text}-01" if len(text) == 7 else text)
        return moment.astimezone(UTC).replace(tzinfo=None) if moment.tzinfo else moment
    except (ValueError, OverflowError):
        return None


def _named_month(text: str) -> datetime | None:
    """Read "3 Mar 2026", "March 3rd, 2026", "3. März 26", "3 de marzo de 2026" or "Mar 2026"."""
    if not text[-1:].isdigit():
        return None
    text = unicodedata.normalize("NFKD", text.lower())
    words = re.sub(r"(?<=\d)(?:st|nd|rd|th|er)\b|\bde\b|[-,./]", " ", re.sub("[\u0300-\u036f]", "", text))
    found = _NAMED_MONTH.fullmatch(" ".join(words.split()))
    if not found or found[2] not in MONTH_NUMBERS:
        return None
    before, name, after, year = found.groups()
    if (before and after) or (len(year) == 2 and not before):
        return None
    return _moment(_full_year(year), MONTH_NUMBERS[name], int(before or after or 1), 0, 0, 0)


def _full_year(digits: str) -> int:
    year = int(digits)
    return year if year > 99 else year + (2000 if year < 69 else 1900)


def _moment(year: int, month: int, day: int, hour: int, minute: int, second: int) -> datetime | None:
    try:
        return datetime(year, month, day, hour, minute, second)
    except ValueError:
        return None
