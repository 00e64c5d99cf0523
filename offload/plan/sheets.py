"""Which sheets of a workbook a request is about."""

import re
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from itertools import pairwise

from clair.errors import InputError
from clair.offload.plan.words import EXCEPT, Mention, blank, find_names, is_meant, is_written_as_name, stems
from clair.offload.rows.months import MONTH_NUMBERS
from clair.offload.rows.names import fold, listing
from clair.offload.rows.table import Table

OpenSheets = Callable[[tuple[str | int, ...]], Table]

_SHEET = r"(?:work)?(?:sheet|tab)"
_ALL = re.compile(rf"\b(?:all|each|every|both|per|by|across|which)(?: \w+){{0,2}} {_SHEET}s?\b", re.I)
_ORDINALS = {"first": 1, "second": 2, "third": 3, "fourth": 4, "fifth": 5, "last": -1}
_NUMBERED = re.compile(
    rf"\b({'|'.join(_ORDINALS)}|[1-9]\d?(?:st|nd|rd|th))(?=(?:(?:,| and| or)(?: the)? \w+)* {_SHEET}s?\b)"
    rf"|\b{_SHEET}s? (\d{{1,3}}(?:(?:, | and | to |[-–])\d{{1,3}})*)\b",
    re.I,
)
_ANY = re.compile(rf"\b{_SHEET}s?\b", re.I)
_WORKBOOK_ITSELF = re.compile(
    rf"\b(?:the|this|my|our|excel|attached|whole|google|new) {_SHEET}\b(?! \W?(?-i:(?!FILE)[A-Z])| called"
    r"| named)",
    re.I,
)
_RANGE = re.compile(r" ?(?:to|through|until|-|–) ?")
_OPEN_RANGE = re.compile(
    r"\b(?:(?P<since>since|starting(?: from| in| with)?)|(?P<after>after)|(?P<before>before|prior to)"
    r"|(?P<until>until|up to|through))(?: the)? $",
    re.I,
)
_ONWARDS = re.compile(rf"(?: {_SHEET})? (?:onwards?|and (?:later|after)|on(?=\W*$| in FILE))\b", re.I)
_IN_A_LIST = re.compile(rf"(?:\W|\b(?:the|for|in|from|to|through|and|n?or|called|named|{_SHEET}s?)\b)*", re.I)
_ONLY = re.compile(rf"\bonly (?:(?:the|for|in|from) )*_+|_+(?: {_SHEET}s?)? only\b", re.I)
_LISTED = re.compile(rf"\b\w+(?:(?:,|,? and| or| &) \w+)+(?= {_SHEET}s\b)", re.I)


def sheets_in(request: str, table: Table, open_sheets: OpenSheets) -> tuple[tuple[str, ...], str]:
    """Return the sheets to read, and the request without their names. `table` is the default sheet."""

    alike = cache(partial(_like_default, table, open_sheets))
    sheets = table.sheets
    marked = _ANY.search(_WORKBOOK_ITSELF.sub("", request))
    found = [
        mention
        for mention in find_names(request, sheets)
        if _ANY.search(request[max(0, mention.start - 12) : mention.end + 12])
        or is_written_as_name(request, mention)
        or (is_meant(request, mention) and (marked or mention.name in alike()))
    ]
    left_out, exceptions = _left_out(request, found)
    for listed in _LISTED.findall(blank(request, found)):
        others = re.findall(r"\b[A-Z\d][^\W_]*", listed.replace("FILE", ""))
        if "_" in listed and others:
            raise InputError(f'{table.name} has no sheet "{others[0]}", only {listing(sheets)}')
    named, range_words = _with_ranges(request, [each for each in found if each not in left_out], sheets)
    if range_words:
        named = [name for name in named if name in alike()]
    found += range_words
    if not named and (numbers := _numbers(request)):
        named = list(open_sheets(tuple(n if n > 0 else sheets[n] for n in numbers)).sheets_read)
    if not named and _ALL.search(request):
        named = list(sheets)
    elif not named and (marked or range_words) and not left_out:
        raise InputError(f"the task names no sheet of {table.name}, which has {listing(sheets)}")
    elif not named:
        # A sheet for each month or shop is one table.
        named = alike()
    unwanted = _with_ranges(request, left_out, sheets)[0]
    kept = tuple(name for name in sheets if name in named and name not in unwanted)
    rest = _ONLY.sub("_", blank(request, [*found, *exceptions]))
    return kept, _ALL.sub(" ", _NUMBERED.sub(" ", rest))


def _left_out(request: str, found: list[Mention]) -> tuple[list[Mention], list[Mention]]:
    """Return the sheets that are listed right after a word such as "except", and those words."""
    left_out, words = [], []
    for word in EXCEPT.finditer(request):
        end = word.end()
        for mention in found:
            if mention.start >= end and _IN_A_LIST.fullmatch(request, end, mention.start):
                left_out.append(mention)
                words.append(Mention("", *word.span()))
                end = mention.end
    return left_out, words


def two_sheets(request: str, table: Table) -> list[str]:
    """Return the sheets in the request's order, if it names two that are to be compared."""
    names = list(dict.fromkeys(m.name for m in find_names(request, table.sheets) if is_meant(request, m)))
    return names if len(names) == 2 and set(names) == set(table.sheets_read) else []


def month_in(name: str) -> int | None:
    """Return the month after which a sheet is named."""
    return next((MONTH_NUMBERS[word] for word in stems(name) if word in MONTH_NUMBERS), None)


def _like_default(table: Table, open_sheets: OpenSheets) -> list[str]:
    """Return the sheets that have the default sheet's columns."""
    columns: dict[str, set[str]] = {}
    with suppress(InputError):  # A sheet that cannot be read is no part of this table.
        stacked = open_sheets(table.sheets) if table.sheets[1:] else table
        for row in stacked.sample if stacked.sheet_column else ():
            names = (fold(name) for name in row if name != stacked.sheet_column)
            columns.setdefault(row[stacked.sheet_column or ""], set()).update(names)
    wanted = set(map(fold, table.columns))
    return [name for name in table.sheets if name in table.sheets_read or columns.get(name) == wanted]


def _with_ranges(
    request: str, found: list[Mention], sheets: tuple[str, ...]
) -> tuple[list[str], list[Mention]]:
    """Return the names, with the sheets that "Jan to Mar" or "since Feb" spans, and such a "since"."""
    months = [month_in(name) for name in sheets]
    if any(one and other and (one - other) % 12 == 1 for one, other in pairwise(months)):
        sheets = sheets[::-1]  # The newest is first.
    names = [mention.name for mention in found]
    if len(found) == 1:
        at, start = sheets.index(names[0]), found[0].start
        parts = {
            "since": sheets[at:],
            "after": sheets[at + 1 :],
            "before": sheets[:at],
            "until": sheets[: at + 1],
        }
        if mark := _ONWARDS.match(request, found[0].end) or _OPEN_RANGE.search(request, 0, start):
            return list(parts[mark.lastgroup or "since"]), [Mention("", *mark.span())]
    for one, other in pairwise(found):
        if _RANGE.fullmatch(request, one.end, other.start):
            names += sheets[sheets.index(one.name) : sheets.index(other.name)]
    return names, []


def _numbers(request: str) -> list[int]:
    numbers: list[int] = []
    for ordinal, digits in _NUMBERED.findall(request):
        numbers += [_ORDINALS.get(ordinal.lower()) or int(ordinal[:-2])] if ordinal else []
        for first, last in re.findall(r"(\d+)(?:(?: to |[-–])(\d+))?", digits):
            numbers += range(int(first), int(last or first) + 1)
    return numbers
