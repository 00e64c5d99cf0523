"""Pairs the columns of two tables into fields, says what each holds, and cleans its cells."""

import math
import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from functools import cached_property
from statistics import fmean
from typing import Literal

from clair.errors import InputError
from clair.offload.matching.tables import IDENTIFYING
from clair.offload.matching.words import cleaned, numbers_and_words, squashed
from clair.offload.rows.cells import cell_text, date_readings, gaps, is_value, read_numbers
from clair.offload.rows.names import fold, listing, words

Kind = Literal["name", "category", "prose", "address", "email", "phone", "price", "date", "number", "value"]
"""A `number` always tells two rows apart. A `value` does so unless the two tables seldom agree on it."""
Record = tuple[str, ...]
"""A row's cleaned text for each field."""
Cells = Mapping[str, Sequence[object]]
"""A table by columns."""

_SAMPLE = 2000
_PROSE_WORDS = 18
_LEAST_OVERLAP = 0.15
_CALLED: dict[Kind, frozenset[str]] = {
    "phone": frozenset(["phone", "telephone", "tel", "mobile", "fax", "telefon"]),
    "address": frozenset(["address", "addr", "street", "zip", "postcode", "postal", "email", "mail"]),
    "price": frozenset(["price", "cost", "msrp", "preis", "prix", "precio"]),
    "prose": frozenset(["description", "note", "comment", "detail", "feature"]),
    "number": IDENTIFYING | {"amount", "total", "month", "year", "period", "betrag"},
    "value": frozenset(
        ["size", "colour", "color", "variant", "flavour", "flavor", "farbe", "taille", "talla"]
    ),
}
_PHONE = re.compile(r"[+(]?\d[\d()]*(?:[-/ .]+[\d()]+){2,5}")
_EMAIL = re.compile(r"[^\s@]+@[^\s@]+")
_SERIAL_DATE = re.compile(r"([1-6]\d{4})(?:\.\d+)?")
"""A spreadsheet's date that has lost its format."""
_PHONE_DIGITS = 9
"""The last digits of a phone number are the same with and without its country code."""


@dataclass(frozen=True)
class Field:
    kind: Kind
    left: tuple[str, ...]
    right: tuple[str, ...]


class _Column:
    def __init__(self, name: str, cells: Sequence[object]) -> None:
        self.name = name
        self.cells = cells
        filled = [cell for cell, gap in zip(cells, gaps(cells), strict=True) if not gap]
        self.sample = [cell_text(cell)[:400].strip() for cell in filled[:: len(filled) // _SAMPLE + 1]]
        self.kind = self._kind()

    @cached_property
    def vocabulary(self) -> dict[str, float]:
        """Return a unit vector of its words."""
        counts = Counter(
            word for text in self.sample for word in set(map(squashed, self._clean(text).split()))
        )
        return {word: math.sqrt(count / counts.total()) for word, count in counts.items()}

    def overlap(self, other: "_Column") -> float:
        kinds = {self.kind, other.kind}
        if kinds & {"price", "date"} and len(kinds) > 1:
            return 0
        cosine = self._cosine(other)
        if kinds in ({"price"}, {"phone"}) or (kinds == {"date"} and cosine):
            return _LEAST_OVERLAP + cosine
        return cosine / 2 if "prose" in kinds and len(kinds) > 1 else cosine

    def _cosine(self, other: "_Column") -> float:
        return sum(weight * other.vocabulary.get(word, 0) for word, weight in self.vocabulary.items())

    def _clean(self, text: str) -> str:
        return _cleaner(self.kind)(text).replace("|", " ")

    def _kind(self) -> Kind:
        def mostly(found: Sequence[object]) -> bool:
            return sum(map(bool, found)) > 0.7 * len(found)

        texts, name = self.sample[:: len(self.sample) // 200 + 1], words(self.name)
        called = next((kind for kind, known in _CALLED.items() if not known.isdisjoint(name)), None)
        length = fmean(len(text.split()) for text in texts or [""])
        if mostly([any(date_readings(text)) for text in texts]):
            return "date"
        if mostly([_EMAIL.fullmatch(text) for text in texts]):
            # One that many rows share, as a supplier's, identifies none of them.
            return "email" if len(set(self.sample)) > 0.7 * len(self.sample) else "address"
        if called == "value" and length < 3:
            return called
        if called in ("phone", "address") or (called == "price" and mostly([*map(_has_digit, texts)])):
            return called
        if length > _PROSE_WORDS or (called == "prose" and length > 3):
            return "prose"
        if called == "number" and length < 3 and mostly([numbers_and_words(cleaned(t))[0] for t in texts]):
            return called
        if mostly([is_value(text) and re.search(r"\d[.,]\d\d?(?!\d)", text) for text in texts]):
            return "price"
        if mostly([_PHONE.fullmatch(text) for text in texts]):
            return "phone"
        if mostly([is_value(text) or (" " not in text and _has_digit(text)) for text in texts]):
            return "value"
        counts = Counter(map(str.casefold, self.sample))
        same = sum(n * (n - 1) for n in counts.values()) / max(1, len(self.sample) ** 2)
        return "category" if same > 0.02 and "name" not in name else "name"

    def texts(self, kind: Kind) -> list[str]:
        cells = [None if gap else cell for cell, gap in zip(self.cells, gaps(self.cells), strict=True)]
        if kind in ("price", "number", "value") and (numbers := self._numbers(cells)):
            return [
                cleaned(cell_text(cell)) if number is None or abs(number) > 1e14 else f"{number:.15g}"
                for cell, number in zip(cells, numbers, strict=True)
            ]
        texts = [cell_text(cell) for cell in cells]
        clean = _cleaner(kind)
        known = {text: clean(text) for text in set(texts)}
        if kind == "date":
            known = _in_one_order(known)
        return [known[text] for text in texts]

    def _numbers(self, cells: Sequence[object]) -> list[float | None] | None:
        try:
            return read_numbers(self.name, cells)
        except InputError:  # Its decimal mark is unclear, and its digits can be compared all the same.
            return None


def read_fields(
    left: Cells, right: Cells | None, *, named: bool
) -> tuple[list[Field], list[Record], list[Record]]:
    """Return the fields, and both tables' records. Without `right`, the table is its own partner."""
    ours = {name: _Column(name, cells) for name, cells in left.items()}
    theirs = ours if right is None else {name: _Column(name, cells) for name, cells in right.items()}
    fields = []
    for own, other in (
        [([c], [c]) for c in ours.values()]
        if right is None
        else _paired([*ours.values()], [*theirs.values()], named)
    ):
        # A column that holds several of the other table's says what they are together.
        telling = (*own, *other) if len(own) == len(other) else min(own, other, key=len)
        kinds = {column.kind for column in telling if column.sample}
        kind: Kind = next((kind for kind in _PRECEDENCE if kind in kinds), "category")
        # Two shops ask different prices for one thing. In one table, another amount is another thing.
        if kind == "price" and right is None and _CALLED["price"].isdisjoint(words(own[0].name)):
            kind = "value"
        fields.append(Field(kind, tuple(c.name for c in own), tuple(c.name for c in other)))
    if not fields:
        raise InputError(
            f"no column of `against` resembles {listing(left)}. It has {listing(theirs)}. Name a column of "
            "each table in `columns` (--column)."
        )
    fields = _with_a_name(fields)
    records = _records(ours, [(field.kind, field.left) for field in fields])
    others = records if right is None else _records(theirs, [(field.kind, field.right) for field in fields])
    return fields, records, others


_PRECEDENCE: tuple[Kind, ...] = (
    "phone",
    "address",
    "email",
    "name",
    "prose",
    "number",
    "price",
    "date",
    "value",
)


def _paired(
    ours: list[_Column], theirs: list[_Column], named: bool
) -> list[tuple[list[_Column], list[_Column]]]:
    """Pair columns by name, then by content. "First" and "last" may both go with "full name"."""
    by_name = {fold(column.name): column for column in theirs}
    groups = [([column], [by_name.pop(fold(column.name))]) for column in ours if fold(column.name) in by_name]
    settled = len(groups)
    place = {column: at for at, group in enumerate(groups) for side in group for column in side}
    overlaps = [(one.overlap(other), one, other) for one in ours for other in theirs]
    overlaps.sort(key=lambda found: -found[0])
    for overlap, one, other in overlaps:
        if one not in place and other not in place:
            better = any(o > 2 * overlap and (a is one or b is other) for o, a, b in overlaps)
            if (overlap >= _LEAST_OVERLAP and not better) or (
                not groups and one.kind == other.kind == "name" and overlap
            ):
                place[one] = place[other] = len(groups)
                groups.append(([one], [other]))
    for overlap, one, other in overlaps:
        if overlap >= _LEAST_OVERLAP and (one in place) != (other in place):
            side, new, at = (1, other, place[one]) if one in place else (0, one, place[other])
            # A column that the other table spells out within a longer one: a brand, a model number, a town.
            holder = groups[at][1 - side]
            fits = new.kind not in ("prose", "price", "date") and holder[0].kind in ("name", "address")
            if fits and len(holder) == 1 and not (side and named and at < settled):
                groups[at][side].append(new)
                place[new] = at
    if not groups and len(ours) == len(theirs) == 1:
        return [(ours, theirs)]
    groups = [(sorted(own, key=ours.index), sorted(other, key=theirs.index)) for own, other in groups]
    return sorted(groups, key=lambda group: ours.index(group[0][0]))


def _with_a_name(fields: list[Field]) -> list[Field]:
    """Where no field is a name, the likeliest one serves as the name."""
    kinds = [field.kind for field in fields]
    at = next((kinds.index(kind) for kind in ("name", "prose", "category") if kind in kinds), None)
    return [Field("name", f.left, f.right) if index == at else f for index, f in enumerate(fields)]


def _records(columns: Mapping[str, _Column], fields: list[tuple[Kind, tuple[str, ...]]]) -> list[Record]:
    texts = (
        [
            " ".join(filter(None, parts))
            for parts in zip(*(columns[name].texts(kind) for name in names), strict=True)
        ]
        for kind, names in fields
    )
    return list(zip(*texts, strict=True))


def _cleaner(kind: Kind) -> Callable[[str], str]:
    return _phone if kind == "phone" else _date if kind == "date" else cleaned


def _has_digit(text: str) -> bool:
    return any(map(str.isdigit, text))


def _phone(text: str) -> str:
    number = re.search(r"\d[\d()/ .-]{5,40}", text)
    return re.sub(r"\D", "", number[0])[-_PHONE_DIGITS:] if number else cleaned(text)


def _date(text: str) -> str:
    """Return the date with the day first and with the month first, as far as each is possible."""
    if serial := _SERIAL_DATE.fullmatch(text.strip()):
        return f"{date(1899, 12, 30) + timedelta(int(serial[1])):%Y%m%d}"
    readings = date_readings(text)
    return "|".join(f"{day:%Y%m%d}" if day else "" for day in readings) if any(readings) else cleaned(text)


def _in_one_order(dates: dict[str, str]) -> dict[str, str]:
    """Choose the order in which more of a column's dates can be read. Where both do, both are kept."""
    readings = {text: both.split("|") for text, both in dates.items() if "|" in both}
    read = [sum(bool(both[order]) for both in readings.values()) for order in (0, 1)]
    orders = [order for order in (0, 1) if read[order] == max(read)]
    return dates | {
        text: " ".join(dict.fromkeys(both[order] or max(both) for order in orders))
        for text, both in readings.items()
    }
