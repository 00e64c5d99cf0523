"""Lists of like records in plain text, such as commits, tickets or mails.

Their order is their ranking, and a word of failure in one of them reports nothing.
"""

import re
from collections import Counter
from itertools import pairwise

from clair.shrink.signals import signals
from clair.shrink.summary import is_summary

_SAMPLE_BYTES = 30_000
_FEWEST = 4
_LABEL = re.compile(
    rb"(?: {0,2}[-*] | {0,4})(?:\*\*)?[A-Za-z][A-Za-z _-]{0,24}(?::(?:\*\*)?(?=\s|$)|(?= [0-9a-f]{40}\b))"
)
_LOG_LABEL = re.compile(
    rb"\W*(?:warn|info|debug|trace|fatal|note|hint|help|fail(?:ed|ure)?|pass(?:ed)?|ok|remote"
    rb"|expected|actual|received|.*(?:error|exception|warning|notice|deprecated))\W*",
    re.IGNORECASE,
)
# A line starts with a hash, a number or a key, is an item of a list, or is a row of a table.
_ONE_LINE = re.compile(
    rb"^(?:(?:\* )?([0-9a-f]{7,40}\b|#\d+\b|[A-Z]{2,10}-\d+\b|\d+\. )|[-*] \S|[^|\n]*\| [^|\n]* \| )",
    re.MULTILINE,
)
# A line starts with a commit's hash, a revision, a ticket's key or a version, and other lines follow it.
_HEADED = re.compile(
    rb"^(?:[*|\\/ ]*\* [| ]*(?:commit )?|\[)?"
    rb"([0-9a-f]{7,40}(?= |$)|r\d+ \||[A-Z]{2,10}-\d+\b|v?\d+\.\d+\.\d+(?=[] ]|$))",
    re.MULTILINE,
)
DATED = re.compile(rb"^\[?(\d{4}-\d\d-\d\d(?:[ T]\d\d:\d\d)?)", re.MULTILINE)
_LEVEL = re.compile(rb"\b(?:INFO|DEBUG|WARN(?:ING)?|ERROR|TRACE|FATAL)\b|level=|\[(?:info|warn|error)")


def record_start(data: bytes) -> re.Pattern[bytes] | None:
    """Return what the first line of each record starts with, if `data` is records from start to end."""
    head, tail = data[:_SAMPLE_BYTES].splitlines(), data[-_SAMPLE_BYTES:].splitlines()[1:]
    return _one_line_each(head, tail) or _labelled(head, tail) or _headed(head, tail) or _newest_first(head)


def has_free_text(start: re.Pattern[bytes]) -> bool:
    """Say whether such records can quote a log at length, as a commit's message or a ticket does."""
    return start is _HEADED or start.pattern[1:2].isalpha()


def _one_line_each(head: list[bytes], tail: list[bytes]) -> re.Pattern[bytes] | None:
    for lines in (head[:60], tail[-60:]):
        found = [_ONE_LINE.match(line) for line in lines if line.strip()]
        keys = [match[1] for match in found if match and match[1]]
        # A build numbers its steps, and prints many lines for each.
        if sum(map(bool, found)) < max(0.9 * len(found), 2 * _FEWEST) or len(set(keys)) < 0.9 * len(keys):
            return None
    return None if _outcomes([line for line in tail[-6:] if not _ONE_LINE.match(line)]) else _ONE_LINE


def _labelled(head: list[bytes], tail: list[bytes]) -> re.Pattern[bytes] | None:
    labels = list(map(_label, head))
    counts = Counter(label for label in labels if label and not _LOG_LABEL.fullmatch(label))
    first = next((label for label in labels[:12] if counts[label] >= _FEWEST), None)
    if first is None:
        return None
    fields = {label for label, count in counts.items() if abs(count - counts[first]) <= 1}
    starts = [number for number, line in enumerate(tail) if _label(line) == first]
    if len(fields) < 2 or not starts:
        return None
    free = [line if line[:1].strip() and _label(line) not in fields else b"" for line in tail]
    return None if _goes_on(free, starts[-1]) else re.compile(b"^" + re.escape(first), re.MULTILINE)


def _headed(head: list[bytes], tail: list[bytes]) -> re.Pattern[bytes] | None:
    for lines in (head, tail):
        keys = {number: found[1] for number, line in enumerate(lines) if (found := _HEADED.match(line))}
        if len(keys) < _FEWEST or len(set(keys.values())) < 0.9 * len(keys):
            return None
    if not any(map(_HEADED.match, head[:4])):
        return None
    free = [line if line[:1].strip() and number not in keys else b"" for number, line in enumerate(tail)]
    return None if _goes_on(free, max(keys)) else _HEADED


def _newest_first(head: list[bytes]) -> re.Pattern[bytes] | None:
    """A log runs forwards and has levels. A history of commits or messages runs backwards."""
    times = [found[1] for line in head if (found := DATED.match(line))]
    if (
        len(times) < max(0.9 * len(head), 2 * _FEWEST)
        or sum(map(bool, map(_LEVEL.search, head))) > len(head) / 8
    ):
        return None
    forwards = sum(earlier < later for earlier, later in pairwise(times))
    return DATED if sum(earlier > later for earlier, later in pairwise(times)) > 2 * forwards + 2 else None


def _goes_on(free: list[bytes], last_start: int) -> bool:
    """Say whether more than a record follows the last start. What earlier records hold too is no more."""
    ending = list(filter(None, free[last_start:]))
    return len(ending) > 40 or bool(_outcomes(ending) - _outcomes(free[:last_start]))


def _label(line: bytes) -> bytes:
    return found[0] if (found := _LABEL.match(line)) else b""


def _outcomes(lines: list[bytes]) -> set[str]:
    """Return the ways in which lines tell how a run ended. After the records, any makes the whole a log."""
    found = {"summary": any(map(is_summary, lines)), "failure": any(s.weight > 0.75 for s in signals(lines))}
    return {way for way, holds in found.items() if holds}
