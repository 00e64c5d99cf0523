"""JSON and JSON Lines: the shape and the count stay, and bulky fields go before records do."""

import json
import re
from dataclasses import dataclass, replace
from itertools import islice
from json.encoder import encode_basestring
from typing import Any

from clair import tokens
from clair.shrink.json_records import RecordSurvey
from clair.shrink.references import holds_paging, is_opaque, names_paging, start_of

_OPAQUE_LENGTH = 500
"""The longest id or link that is shown whatever the limits. A longer one is shown whole or not at all."""
_PAGING_FIELDS = 12
_ERROR_LENGTH = 300
_OPENING = re.compile(rb'^(?:\{\s*"|\[\s*\{)', re.MULTILINE)
_CLOSING = re.compile(rb"(?s).*[}\]](?=\r?\n|\Z)")
_FRAME_BYTES = 1_000


class _Number(str):
    """A fraction as it was written, which a float would round or respell."""


class _TooLongError(Exception):
    pass


@dataclass(frozen=True)
class _Limits:
    text: int = 10**9
    """Characters of a string."""
    width: int = 10**9
    """Characters of a record."""
    inner: int = 10**9
    """Items of a list inside a record, or of a list of plain values."""
    records: int = 10**9
    depth: int = 100
    paging: bool = True
    """Paging fields outside the records are written whole, whatever they hold."""


_STEPS = (
    _Limits(),
    _Limits(text=1500),
    _Limits(text=300, inner=30),
    _Limits(text=120, inner=10, width=700),
    _Limits(text=80, inner=5, width=350),
    _Limits(text=80, inner=5, width=200),
    _Limits(text=60, inner=3, width=110),
    _Limits(text=60, inner=3, width=60),
)
_FEWER = _Limits(text=60, inner=5, width=110)


def shrink_json(data: bytes, budget: int) -> str | None:
    """Return JSON within `budget` tokens, or None if `data` is not JSON after all."""
    try:
        value = _parse(data)
    except (ValueError, RecursionError):
        return None
    writer = _JsonWriter(budget)
    for limits in _STEPS:
        if text := writer.attempt(value, limits):
            return text
    for depth, paging in ((100, True), (4, True), (100, False), (4, False), (2, False), (1, False)):
        best, low, high = None, 1, budget // 6
        records = 1
        while low <= high:
            if text := writer.attempt(value, replace(_FEWER, records=records, depth=depth, paging=paging)):
                best, low = text, records + 1 + records // 10
                # Records cost about the same, so the room that is left says how many more will fit.
                records = min(max(records * budget // writer.spent, low), high)
            else:
                high = records - 1
                records = (low + high) // 2
        if best:
            return best
    return None


def shrink_framed_json(data: bytes, budget: int) -> str | None:
    """Shrink JSON that has a few words or a code fence around it, and keep those. Else return None."""
    opening = _OPENING.search(data, 0, _FRAME_BYTES)
    closing = _CLOSING.match(data, max(len(data) - _FRAME_BYTES, 0))
    if not opening or not closing:
        return None
    before, after = (
        part.decode(errors="replace") for part in (data[: opening.start()], data[closing.end() :])
    )
    room = budget - tokens.count(before + after) - 2
    if not (before + after).strip() or room < budget // 2 or "clair get h-" in after:
        return None
    kept = shrink_json(data[opening.start() : closing.end()], room)
    return kept and f"{before}{kept}{after.rstrip()}"


def _parse(data: bytes) -> Any:
    text = data.decode(errors="replace").strip()
    try:
        return json.loads(text, parse_float=_Number)
    except json.JSONDecodeError:
        return json.loads(f"[{','.join(filter(str.strip, text.split(chr(10))))}]", parse_float=_Number)


class _JsonWriter:
    def __init__(self, budget: int) -> None:
        self._budget = budget
        self._limits = _Limits()
        self._left = 0
        self.spent = 0
        """The tokens of the last attempt that was written to its end."""
        self._surveys: dict[int, RecordSurvey] = {}

    def attempt(self, value: Any, limits: _Limits) -> str | None:
        self._limits, self._left = limits, self._budget * 5
        try:
            text = tokens.well_formed(self._write(value, 0, ""))
        except _TooLongError:
            return None
        self.spent = tokens.count(text)
        return text if self.spent <= self._budget else None

    def _write(self, value: Any, depth: int, indent: str | None) -> str:
        """Write on several lines, or on one where `indent` is None."""
        if not isinstance(value, dict | list):
            return self._scalar(value)
        if depth >= self._limits.depth and value and not (isinstance(value, dict) and _paging_keys(value)):
            return self._scalar(f"… {len(value):,} {'keys' if isinstance(value, dict) else 'items'}")
        inner = None if indent is None else indent + "  "
        if isinstance(value, dict):
            return self._object(
                value, depth, inner if depth < 2 or len(value) > 8 or _holds_lists(value) else None
            )
        if value and isinstance(value[0], dict) and isinstance(value[-1], dict) and indent is not None:
            return _enclose("[]", self._records(value, depth + 1, indent + "  "), inner)
        limit = max(
            self._limits.inner, self._limits.records if depth < 2 and self._limits.records < 10**9 else 0
        )
        items = [self._write(item, depth + 1, None) for item in islice(value, limit)]
        if len(value) > limit:
            count, errors = self._survey(value).errors if indent is not None else ("", [])
            items += [self._with_error(value[number], depth + 1) for number in errors if number >= limit]
            left_out = f"… {len(value) - len(items):,} more of {len(value):,} items"
            items.append(self._note("; ".join(filter(None, [left_out, count]))))
        return _enclose("[]", items, None)

    def _survey(self, items: list[Any]) -> RecordSurvey:
        return self._surveys.setdefault(id(items), RecordSurvey(items))

    def _with_error(self, item: Any, depth: int) -> str:
        """Write an item that reports an error, with room for the message."""
        limits = self._limits
        self._limits = replace(limits, text=max(limits.text, min(_ERROR_LENGTH, self._budget // 5)))
        text = self._write(item, depth, None)
        self._limits = limits
        return text

    def _object(self, value: dict[str, Any], depth: int, indent: str | None) -> str:
        limit = max(self._limits.records, 8) if depth < self._limits.depth else 0
        keys = dict.fromkeys(islice(value, limit))
        if len(value) > limit:
            keys |= dict.fromkeys(_paging_keys(value))
        items = [f"{self._scalar(key)}: {self._field(key, value[key], depth + 1, indent)}" for key in keys]
        if len(value) > len(keys):
            items.append(f'"…": {self._note(f"{len(value) - len(keys):,} more of {len(value):,} keys")}')
        return _enclose("{}", items, indent)

    def _field(self, key: str, value: Any, depth: int, indent: str | None) -> str:
        if self._limits.paging and names_paging(key) and (whole := self._whole(value)):
            return whole
        # A Link header has words between its links.
        short = type(value) is str and len(value) < self._budget
        if short and names_paging(key) and (is_opaque(value) or value.startswith("<http")):
            return self._note(value)
        return self._write(value, depth, indent)

    def _whole(self, value: Any) -> str | None:
        """Write a value without limits, unless it would take over half the budget."""
        limits, left = self._limits, self._left
        self._limits, self._left = _Limits(paging=False), self._budget * 2
        try:
            text = self._write(value, 0, None)
        except _TooLongError:
            return None
        finally:
            self._limits, self._left = limits, left
        return self._spend(text) if tokens.count(text) <= self._budget // 2 else None

    def _records(self, records: list[Any], depth: int, indent: str) -> list[str]:
        """Write the first record wider, a field a line, as the shape of all. The others take a line each."""
        limits = self._limits
        survey = self._survey(records)
        count, errors = survey.errors if len(records) > limits.records or limits.width < 10**9 else ("", [])
        chosen: Any = range(len(records))
        notes = [f"{len(records):,} records"]
        # A list may end with its cursor, or be only a wrapper around a page.
        paging = {key for key in _paging_keys(records[-1]) if len(records) < 3 or key not in records[0]}
        trailer = [len(records) - 1] if paging else []
        if len(records) > limits.records:
            tally, unusual = survey.tally
            chosen = sorted(
                {
                    *range(limits.records),
                    *sorted(unusual)[: limits.records],
                    *errors[-limits.records :],
                    *trailer,
                }
            )
            notes = [
                f"{len(records) - len(chosen):,} more of {len(records):,} records",
                *filter(None, [tally, count]),
            ]
        if len(chosen) * 12 > self._left:
            raise _TooLongError
        wide, narrow = survey.fields_within(limits.width * 3), survey.fields_within(limits.width)
        dropped: dict[str, None] = {}
        out = []
        shortest = self._left
        among_records = replace(limits, paging=False)
        for done, number in enumerate(chosen):
            if done > 4 and shortest * (len(chosen) - done) > 1.5 * self._left:
                raise _TooLongError
            record = records[number]
            self._limits = limits if number in trailer else among_records
            if isinstance(record, dict):
                kept = (narrow if number and number not in errors else wide) | paging
                if limits.width < 10**9 and not kept.isdisjoint(record):
                    if not dropped.keys() >= record.keys() - kept:
                        dropped.update(dict.fromkeys(key for key in record if key not in kept))
                    record = {key: item for key, item in record.items() if key in kept}
            if number in errors:
                out.append(self._with_error(record, depth))
            elif isinstance(record, dict):
                out.append(self._object(record, depth, None if number else indent + "  "))
            else:
                out.append(self._write(record, depth, None))
            shortest = min(shortest, len(out[-1]))
        self._limits = limits
        if dropped:
            more = f" and {len(dropped) - 30:,} more" if len(dropped) > 30 else ""
            notes.append(f"fields left out: {', '.join(key[:40] for key in islice(dropped, 30))}{more}")
        if len(records) > 3 or dropped or len(chosen) < len(records):
            out.append(self._note(f"… {'; '.join(notes)}"))
        return out

    def _scalar(self, value: Any) -> str:
        if isinstance(value, _Number):
            return self._spend(value)
        if not isinstance(value, str):
            return self._spend(str(value) if type(value) is int else json.dumps(value))
        if len(value) > self._limits.text + 20 and not (len(value) <= _OPAQUE_LENGTH and is_opaque(value)):
            value = f"{start_of(value, self._limits.text)}… ({len(value):,} characters)"
        if len(value) > self._left:
            raise _TooLongError
        return self._note(value)

    def _note(self, text: str) -> str:
        return self._spend(encode_basestring(text))

    def _spend(self, text: str) -> str:
        self._left -= len(text) + 2
        if self._left < 0:
            raise _TooLongError
        return text


def _paging_keys(value: dict[str, Any]) -> list[str]:
    """Paging fields stand before the data or after it."""
    ends = dict.fromkeys([*islice(value, 100), *islice(reversed(value), 100)])
    return [key for key in ends if holds_paging(key, value[key])][:_PAGING_FIELDS]


def _holds_lists(value: dict[str, Any]) -> bool:
    return any(isinstance(item, list | dict) and item for item in value.values())


def _enclose(brackets: str, items: list[str], indent: str | None) -> str:
    if indent is None or not items:
        return f"{brackets[0]}{', '.join(items)}{brackets[1]}"
    lines = f",\n{indent}".join(items)
    return f"{brackets[0]}\n{indent}{lines}\n{indent[2:]}{brackets[1]}"
