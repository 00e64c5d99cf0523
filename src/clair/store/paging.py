"""One page of a text or of rows, whose last line says how much is left and how to get it."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import islice

from clair import tokens
from clair.errors import InputError
from clair.reply import compact_json
from clair.store import Row
from clair.store.search import (
    FULL_CONTEXT,
    count_matches,
    line_start,
    matching_lines,
    pattern_of,
    regex_note,
    row_filter,
)

_RANGE = re.compile(r"L?(\d{1,15})\s*(?:(-|–|:|,|\.\.)\s*L?(\d{1,15})?)?")
_COUNTED_ROWS = 200_000
"""How many rows past a page are searched for the count of matches."""


@dataclass(frozen=True)
class Size:
    tokens: int
    bytes: int
    lines: int

    @classmethod
    def of(cls, text: str) -> "Size":
        """Measure `text` with the line break that follows it."""
        return cls(tokens.count(text) + 1, len(text.encode(errors="replace")) + 1, text.count("\n") + 1)

    def __sub__(self, other: "Size") -> "Size":
        return Size(self.tokens - other.tokens, self.bytes - other.bytes, self.lines - other.lines)

    def holds(self, other: "Size") -> bool:
        return other.tokens <= self.tokens and other.bytes <= self.bytes and other.lines <= self.lines

    def within(self, other: "Size") -> "Size":
        return Size(
            min(self.tokens, other.tokens), min(self.bytes, other.bytes), min(self.lines, other.lines)
        )


# Kilo Code cuts a reply at 51,200 bytes or 2,000 lines. Claude Code puts one aside at 50,000 characters, or
# at 25,000 tokens of a vocabulary that takes up to a third more than o200k_base. The last line comes on top.
FULL_PAGE = Size(18_000, 48_000, 1_990)
"""For what is meant to be read whole, such as a skill."""
HANDLE_PAGE = Size(6_000, 40_000, 1_950)
"""For what was kept out of the context. A job's summary may stand before it."""


@dataclass(frozen=True)
class Excerpt:
    """What the caller asks for."""

    query: str = ""
    offset: int = 0
    lines: range | None = None
    """Lines or rows, counted from 0."""

    def next_page(self, id: str, left: str, offset: int) -> str:
        same = " and ".join(["query"] * bool(self.query) + ["lines"] * (self.lines is not None))
        return f"[{left}. Next page: clair get {id} with offset {offset}{same and ' and the same '}{same}]"


def line_range(written: str) -> range:
    """Read "120-180", "120" or "120-", which count from 1."""
    found = _RANGE.fullmatch(written.strip())
    if found:
        first = max(int(found[1]), 1)
        last = int(found[3]) if found[3] else 10**15 if found[2] else int(found[1])
        if first <= last:
            return range(first - 1, last)
    raise InputError(f'lines must be a range such as "120-180", counted from 1, not "{written[:50]}"')


def text_page(id: str, read: Callable[[int, int], str], total: int, part: Excerpt, size: Size) -> str:
    """`read(offset, length)` gives a part of the text, which has `total` characters."""
    if part.offset > total:
        raise InputError(f"offset {part.offset} is past the end: {id} has {total:,} characters")
    if not part.query and part.lines is None:
        return _plain_page(id, read, range(part.offset, total), part, size)
    text = read(0, total)
    span = range(total)
    if part.lines is not None:
        start = line_start(text, part.lines.start)
        if start == total:
            raise InputError(f"line {part.lines.start + 1} is past the end: {id} has {_lines(text):,} lines")
        span = range(start, line_start(text, len(part.lines), start))
    if part.query:
        return _match_page(id, text, span, part, size)
    rest = range(min(max(span.start, part.offset), span.stop), span.stop)
    return _plain_page(id, lambda start, length: text[start : start + length], rest, part, size)


def row_page(
    handle: str, rows: Callable[[int], Iterator[Row]], total: int, part: Excerpt, size: Size, sample: int = 0
) -> str:
    """`rows(offset)` yields the rows from there on. A `sample` of so many tokens replaces a full page."""
    span = range(total) if part.lines is None else part.lines
    span = range(max(span.start, part.offset), min(span.stop, total))
    numbered = zip(span, rows(span.start), strict=False)
    matches = row_filter(part.query) if part.query else lambda _: True
    written = ((n, _whole_or_cut(f"{handle}/{n}", row, size)) for n, row in numbered if matches(row))
    lines, following = _fill(written, size)
    if following is not None and sample:
        lines, shorter = _fill(enumerate(lines, span.start), replace(size, tokens=sample))
        following = shorter or following
    if following is None:
        none = (
            f"No row matches.{regex_note(part.query)}" if part.query else f"No rows there: it has {total:,}."
        )
        return "\n".join(lines) or none
    left = f"{span.stop - following:,} of {total:,} rows are left"
    if part.query:
        more = 1 + sum(matches(row) for _, row in islice(numbered, _COUNTED_ROWS))
        bound = "At least " * (span.stop - following - 1 > _COUNTED_ROWS)
        since = f" from offset {part.offset} on" * bool(part.offset)
        left = f"{bound}{len(lines) + more:,} rows match{since}, and {len(lines):,} are shown"
    return "\n".join([*lines, part.next_page(handle, left, following)])


def _plain_page(id: str, read: Callable[[int, int], str], rest: range, part: Excerpt, size: Size) -> str:
    text = read(rest.start, min(size.bytes, len(rest)))
    page = _start(text, size)
    if len(page) == len(rest):
        return page
    # A last page of a few words would look like the least of the text, though it takes a turn like any other.
    if len(rest) - len(page) < len(page) // 4:
        shorter = _to_line_end(page[: len(rest) * 2 // 3])
        if size.holds(Size.of(read(rest.start + len(shorter), len(rest) - len(shorter)))):
            page = shorter or page
    page = _to_line_end(page)
    left = f"{len(rest) - len(page):,} characters are left"
    return page + ("" if page.endswith("\n") else "\n") + part.next_page(id, left, rest.start + len(page))


def _match_page(id: str, text: str, span: range, part: Excerpt, size: Size) -> str:
    pattern = pattern_of(part.query)
    count, times = count_matches(text, pattern, span)
    if not count:
        return f"No line of {id} matches.{regex_note(part.query)}"
    often = f", {times:,} times" if times > count else ""
    heading = f"[{count:,} of {_lines(text[span.start : span.stop]):,} lines match{often}]"
    context = FULL_CONTEXT if times <= 20 else 1 if times <= 100 else 0
    found = matching_lines(text, pattern, range(max(span.start, part.offset), span.stop), context)
    lines, following = _fill(found, size - Size.of(heading))
    if following is not None:
        lines.append(part.next_page(id, "More lines match", following))
    return "\n".join([heading, *lines])


def _fill(lines: Iterable[tuple[int, str]], room: Size) -> tuple[list[str], int | None]:
    """Return the lines that fit, and the offset of the first that does not."""
    page: list[str] = []
    for offset, line in lines:
        size = Size.of(line)
        if page and not room.holds(size):
            return page, offset
        room -= size
        page.append(line)
    return page, None


def _start(text: str, size: Size) -> str:
    page = tokens.head(text[: line_start(text, size.lines)], size.tokens)
    return page[: len(page.encode(errors="replace")[: size.bytes].decode(errors="ignore"))]


def _to_line_end(page: str) -> str:
    end = page.rfind("\n") + 1
    return page[:end] if end > len(page) // 2 else page


def _lines(text: str) -> int:
    return text.count("\n") + (text[-1:] not in ("", "\n"))


def _whole_or_cut(id: str, row: Row, size: Size) -> str:
    """`id` fetches this one row, as a text."""
    line = compact_json(row)
    kept = _start(line, size)
    if kept == line:
        return line
    left = f"{len(line) - len(kept):,} characters of this row are left"
    return f"{kept}\n{Excerpt().next_page(id, left, len(kept))}"
