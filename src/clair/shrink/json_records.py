"""A list of JSON records: which fields say most in the least room, and which records stand out."""

import re
from collections import Counter
from functools import cached_property
from itertools import islice
from typing import Any

from clair.shrink.references import is_opaque

_NAMING = frozenset(
    "id key number name title status state type kind level error message path login code label".split()  # noqa: SIM905
)
_SAMPLE = 20
_FEW_VALUES = 6
_ERROR = re.compile(
    r"ERROR\b|FATAL\b|CRITICAL\b|SEVERE\b|Error: |Exception: |Traceback \(|panic: |level=error"
)
"""As a log says it. A title or a commit message that only mentions an error does not match."""
_LINE_FIELD = re.compile(r"(?:\b|_|(?=[A-Z][a-z]))(?i:message|msg|log|line|text|output|payload|raw)$")
_ERRORS_SHOWN = 5
_DIGITS = str.maketrans("", "", "0123456789")


class RecordSurvey:
    def __init__(self, records: list[Any]) -> None:
        self._records = records
        self._spread = records[:: len(records) // _SAMPLE + 1]
        """A sample from all parts of the list."""

    def fields_within(self, width: int) -> set[str]:
        kept: set[str] = set()
        for key, size in self._ranked_fields:
            if size <= width or not kept:
                kept.add(key)
                width -= size
        return kept

    @cached_property
    def errors(self) -> tuple[str, list[int]]:
        """Count the log lines that report an error, and find the first of each of a few wordings."""
        found: dict[int, str] = {}
        for key in self._text_fields:
            texts = (record.get(key) if type(record) is dict else record for record in self._records)
            found |= {n: text for n, text in enumerate(texts) if type(text) is str and _ERROR.search(text)}
        firsts = {found[number][:200].translate(_DIGITS): number for number in sorted(found, reverse=True)}
        # The last error is often the one that ended the run.
        shown = [*sorted(firsts.values())[: _ERRORS_SHOWN - 1], max(found)] if found else []
        return f"at least {len(found):,} with an error" if found else "", sorted(set(shown))

    @cached_property
    def tally(self) -> tuple[str, set[int]]:
        """Count the values of fields that have few, and find the first record with each: the odd one out."""
        notes = []
        unusual: set[int] = set()
        sample = [record for record in self._records[:_SAMPLE] if isinstance(record, dict)]
        for key, _ in self._ranked_fields[:6]:
            if len({repr(record.get(key))[:80] for record in sample}) > _FEW_VALUES:
                continue
            values = [record.get(key) if isinstance(record, dict) else None for record in self._records]
            try:
                counts = Counter(values)
            except TypeError:
                continue  # Lists and objects are not tallied.
            if 1 < len(counts) <= _FEW_VALUES:
                notes.append(f"{key}: {', '.join(f'{_clipped(v)} ×{n:,}' for v, n in counts.most_common())}")
                unusual.update(map(values.index, counts))
        return "; ".join(notes), unusual

    @cached_property
    def _text_fields(self) -> list[str]:
        """The fields that may hold a log's lines. A list of strings has one without a name."""
        keys = (key for record in self._spread for key in (record if type(record) is dict else [""]))
        return [key for key in dict.fromkeys(keys) if not key or _LINE_FIELD.search(key[-20:])]

    @cached_property
    def _ranked_fields(self) -> list[tuple[str, int]]:
        """Each field with its usual size: names first, then short ones that vary. Links come late."""
        seen: dict[str, list[Any]] = {}
        for record in self._spread:
            for key, item in islice(record.items(), 200) if isinstance(record, dict) else ():
                seen.setdefault(key, []).append(item)
        ranked = []
        for key, items in seen.items():
            size = len(key) + 6 + max(_size(item) for item in items[:3])
            dull = all(item == items[0] for item in items) and (len(items) > 1 or not items[0])
            link = isinstance(items[0], str) and "://" in items[0][:12]
            names = key.lower() in _NAMING or (key in self._text_fields and not dull)
            ranked.append((size * (0.1 if names else 1 + 2 * dull + 4 * link), key, size))
        return [(key, size) for _, key, size in sorted(ranked)]


def _clipped(value: object) -> str:
    text = str(value)
    return text if len(text) <= 40 else f"{text[:30]}…"


def _size(value: Any, depth: int = 0) -> int:
    """Estimate the characters that a value takes once its strings and lists are cut short."""
    if isinstance(value, dict) and depth < 3:
        return 2 + sum(len(key) + 6 + _size(item, depth + 1) for key, item in islice(value.items(), 30))
    if isinstance(value, list) and depth < 3:
        return 2 + sum(_size(item, depth + 1) + 2 for item in value[:3])
    if isinstance(value, str) and len(value) < 500 and is_opaque(value):
        return len(value) + 2
    return min(len(value), 90) + 2 if isinstance(value, str | list | dict) else 5
