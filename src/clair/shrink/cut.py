"""Hand an output to the shrinker of its kind, and end the result with the way back to the original."""

import re
from codecs import BOM_UTF8
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

from clair import tokens
from clair.shrink.diff import shrink_diff
from clair.shrink.document import shrink_document
from clair.shrink.json_data import shrink_framed_json, shrink_json
from clair.shrink.json_wrapper import shrink_wrapper
from clair.shrink.kinds import Kind, holds_a_report, holds_records, kind_of
from clair.shrink.log import shrink_log
from clair.shrink.records import has_free_text, record_start
from clair.shrink.references import paging_lines, start_of
from clair.shrink.search import shrink_search
from clair.shrink.summary import summaries

MIN_BUDGET = 50
_HANDLE_TOKENS = 19
"""The most that a handle can take. Reserving it keeps the result independent of the handle."""
_NOT_KEPT = "The rest could not be kept: CLAIR's store is full or damaged. Ask for less at a time."
"""It takes no more tokens than a handle with the words before it."""
_QUERY = " clair.query runs SQL on the handle."
_QUERY_BUDGET = 300
"""In a smaller budget, the advice would push out too much."""
_TAIL_BYTES = 6_000
_LAST_LINE = 100
"""A last line this short may be an outcome, in words that no pattern knows."""
_WRAPPERS = 2
"""How many levels of JSON around a text are opened."""
_MAYBE_A_FILE = ("document", "other")

_SHRINKERS: dict[Kind, Callable[[bytes, int], str | None]] = {
    "json": shrink_json,
    "diff": shrink_diff,
    "search": shrink_search,
    "log": shrink_log,
    "document": shrink_document,
    "other": shrink_log,
}


@dataclass(frozen=True)
class Cut:
    kind: str
    kept: str
    extent: str
    """How much was cut, in words."""
    way_back: str = "For the rest:"

    def text(self, handle: str | None) -> str:
        """`handle` is None where the original could not be stored."""
        ending = f"{self.way_back} clair get {handle}" if handle else _NOT_KEPT
        return f"{self.kept}\n… {self.extent if handle else self.extent.removesuffix(_QUERY)} {ending}"


def fits(data: bytes, budget: int) -> bool:
    """Say whether `data` is within `budget` tokens, counting no more of it than it takes to know."""
    size = budget * 6
    while size < len(data):
        # The cut may split a token, so the start alone can count a few more than its share.
        if tokens.count(data[:size].decode(errors="replace")) > budget + 10:
            return False
        size *= 4
    return tokens.count(data.decode(errors="replace")) <= budget


def rewritable(text: str) -> bool:
    """Say whether `text` is surely a tool's output: no file read, source code, prose or fetched-back text."""
    return kind_of(text.encode(errors="surrogatepass")) not in _MAYBE_A_FILE


def shrink(data: bytes, budget: int, *, automatic: bool = False, wrappers: int = _WRAPPERS) -> Cut | None:
    """Return what matters most in `data`; or None if the call is `automatic` and `data` may be a file."""
    whole, data = data, data.removeprefix(BOM_UTF8)
    kind = kind_of(data)
    lines = data.count(b"\n") + (not data.endswith(b"\n"))
    extent = f"Cut from {lines:,} line{'s' * (lines > 1)} ({len(data):,} bytes) to {{:,}} lines."
    room = _room(budget, Cut(kind, "", extent.format(budget)))
    if wrappers and (kind == "json" or data.startswith(b'"')):
        wrapper = shrink_wrapper(data, room, partial(_shrink_wrapped, wrappers - 1))
        if wrapper:
            return Cut("json", wrapper, f"Cut from {len(data):,} bytes.")
    if kind in ("json", *_MAYBE_A_FILE) and (framed := shrink_framed_json(data, room)):
        return Cut("json", framed, extent.format(framed.count("\n") + 1))
    if automatic and kind in _MAYBE_A_FILE:
        return None
    if kind == "records" or (kind in _MAYBE_A_FILE and holds_records(data)):
        return replace(first_page(whole, budget), kind="records")
    if kind == "document" and holds_a_report(data):
        kind = "log"
    advice = _QUERY if kind == "json" and budget >= _QUERY_BUDGET else ""
    kept = _SHRINKERS[kind](data, room - tokens.count(advice))
    if kept is None:
        if automatic:
            return None
        kind, kept, advice = "other", shrink_log(data, room), ""
    kept = tokens.head(kept, room)
    return Cut(kind, kept, extent.format(kept.count("\n") + 1) + advice)


def first_page(data: bytes, budget: int, *, verbatim: bool = False) -> Cut:
    """Return the start of `data`, unaltered, with the offset at which it goes on.

    Unless it is a file's text, it ends with a whole record, and its cursor or its outcome is passed on.
    """
    text = data.decode(errors="replace")
    start = None if verbatim else record_start(data)
    total = sum(1 for _ in start.finditer(data)) if start else 0
    ending = "" if verbatim else _ending(data, start, budget // 3)

    def page(kept: str, offset: int, shown: int) -> Cut:
        left = (
            f"{total - shown:,} more of {total:,} records."
            if shown
            else f"{len(text) - offset:,} more characters."
        )
        return Cut("page", kept, left + ending, f"Next page: offset {offset} of")

    longest = [page("", len(text), 1), page("", len(text), 0)]
    room = min(_room(budget, cut) for cut in longest) - tokens.count(f"{len(text):,}")
    kept = tokens.head(text, room)
    starts = [found.start() for found in start.finditer(kept.encode())] if start else []
    if len(starts) > 1:
        kept = kept.encode()[: starts[-1]].decode()
        return page(kept[:-1], len(kept), len(starts) - 1)
    line_end = kept.rfind("\n")
    if line_end > len(kept) // 2:
        return page(kept[:line_end], line_end + 1, 0)
    if len(whole_words := start_of(text, len(kept))) > len(kept) // 2:
        kept = whole_words
    return page(kept, len(kept), 0)


def _shrink_wrapped(wrappers: int, text: str, budget: int) -> str:
    data = text.encode()
    if fits(data, budget):
        return text
    budget = max(budget, MIN_BUDGET)
    cut = shrink(data, budget, automatic=True, wrappers=wrappers) or first_page(data, budget)
    return f"{cut.kept}\n… {cut.extent.removesuffix(_QUERY)}"


def _ending(data: bytes, start: re.Pattern[bytes] | None, room: int) -> str:
    """Quote what an agent would otherwise page to the end for."""
    tail = data[-_TAIL_BYTES:].decode(errors="replace")
    lines = paging_lines(tail)
    if not (start and has_free_text(start)):
        lines += [line.decode(errors="replace").strip() for line in summaries(data)][-2:]
        last = tail.rstrip().rpartition("\n")[2]
        if len(last) <= _LAST_LINE and not (start and start.match(last.encode())):
            lines.append(last.strip())
    kept = []
    for line in filter(None, dict.fromkeys(lines)):
        if (cost := tokens.count(line) + 6) <= room:
            kept.append(line)
            room -= cost
    return f" Its end has: {' … '.join(kept)} ." if kept else ""


def _room(budget: int, empty: Cut) -> int:
    return budget - tokens.count(f"\n… {empty.extent} {empty.way_back} clair get ") - _HANDLE_TOKENS - 1
