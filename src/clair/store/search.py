"""Find the lines or rows that a query asks for. A query is text in any letter case, with `|` for "or"."""

import json
import re
from collections.abc import Callable, Iterator

from clair.errors import LimitError
from clair.reply import compact_json
from clair.store import Row

MAX_QUERY_LENGTH = 1_000
FULL_CONTEXT = 2
# grep writes "or" as `\|`. A double bar is an operator that someone looks for in code.
_OR = re.compile(r"\\?(?<!\|)\|(?!\|)")
_REGEX = re.compile(r"\.[*+]|\\[bdsw.(\[]|\[\^?\w-\w|\(\?|\(.*\|.*\)|^\^|\$$")
_SOMETIMES_ESCAPED = "\"/<>&'+"
"""By the usual JSON writers of Go, PHP and .NET."""
_AROUND_MATCH = 600
_CONTEXT_LENGTH = 200
_STRIDE = 1 << 16


def pattern_of(query: str) -> re.Pattern[str]:
    """Also matches inside JSON strings, since a shrunk view shows their text without most escapes."""
    # A shrunk view shows JSON without the space after a key, which the stored text may have.
    texts = [re.split('": ?', text) for text in _alternatives(query)]
    plain = ['": ?'.join(map(re.escape, parts)) for parts in texts]
    escaped = [r'\\": ?'.join("".join(map(_in_json, part)) for part in parts) for parts in texts]
    return re.compile("|".join(dict.fromkeys(plain + escaped)), re.IGNORECASE)


def regex_note(query: str) -> str:
    """Return what to add to "nothing matches", which the writer of a regular expression would believe."""
    note = (
        " A query is plain text, with | for or. For a regular expression, use regexp_matches in clair.query."
    )
    return note if _REGEX.search(query) else ""


def row_filter(query: str) -> Callable[[Row], bool]:
    """`column=a|b` compares one cell, and a column's name asks for `true`. Else any cell may match."""
    alternatives = [_comparison(text) for text in _alternatives(query)]
    whole_column, whole_value, _ = _comparison(query)

    def matches(row: Row) -> bool:
        cells = {name.casefold(): cell for name, cell in row.items()}
        compared = None
        for column, value, pattern in alternatives:
            if value is not None and column in cells:
                compared = _as_text(cells[column]).strip().casefold()
                # The bar may be part of the value.
                if compared == value or (column, compared) == (whole_column, whole_value):
                    return True
            elif cells.get(column) is True:
                return True
            elif compared is not None:
                if compared == column if value is None else pattern.fullmatch(compared):
                    return True
            elif any(pattern.search(_as_text(cell)) for cell in row.values()):
                return True
        return False

    return matches


def count_matches(text: str, pattern: re.Pattern[str], span: range) -> tuple[int, int]:
    """Return how many lines match, and how many matches they hold."""
    lines = times = line_end = 0
    for match in pattern.finditer(text, span.start, span.stop):
        times += 1
        if match.start() >= line_end:
            lines += 1
            line_end = text.find("\n", match.start()) + 1 or len(text)
    return lines, times


def matching_lines(
    text: str, pattern: re.Pattern[str], span: range, context: int
) -> Iterator[tuple[int, str]]:
    """Yield each matching line as grep would, with `context` lines around it, and the offset to go on from.

    Of a long line, only the part around each match is shown. With less than the full context, that part
    also ends at an escaped line break, as in a log inside a JSON string.
    """
    position = span.start
    number = text.count("\n", 0, position) + 1
    match = pattern.search(text, position, span.stop)
    while match:
        offset, first = position, position == span.start
        number += text.count("\n", position, match.start())
        earliest = max(position, match.start() - _AROUND_MATCH)
        latest = min(match.end() + _AROUND_MATCH, span.stop)
        start = text.rfind("\n", earliest, match.start()) + 1 or earliest
        end = text.find("\n", match.end(), latest)
        end = latest if end < 0 else end
        if context < FULL_CONTEXT and not all(_at_line_ends(text, start, end)):
            start = match.start() - len(text[start : match.start()].rpartition("\\n")[2])
            end = match.end() + len(text[match.end() : end].partition("\\n")[0])
        following = pattern.search(text, match.end(), span.stop)
        while following and following.start() < end:
            # A match must not be cut in two, but a run of them must end somewhere.
            if following.end() > end:
                end = following.start()
                break
            following = pattern.search(text, following.end(), span.stop)
        starts, ends = _at_line_ends(text, start, end)
        before = _before(text, position, start, context if starts else 0)
        lines = [_context(number - len(before) + n, text, line) for n, line in enumerate(before)]
        if context and not first and (before[0].start if before else start) > position:
            lines.insert(0, "--")
        label = number if starts and ends else f"{number} (part, from offset {start})"
        lines.append(f"{label}: {text[start:end].rstrip()}")
        position = end + ends
        number += text.count("\n", match.start(), position)
        for _ in range(context if ends else 0):
            stop = text.find("\n", position, span.stop) + 1 or span.stop
            if position >= span.stop or (following and following.start() < stop):
                break
            lines.append(_context(number, text, range(position, stop)))
            position, number = stop, number + 1
        yield offset, "\n".join(lines)
        match = following


def line_start(text: str, lines: int, position: int = 0) -> int:
    """Return the offset that lies `lines` line breaks after `position`, or the text's length."""
    while position < len(text) and (passed := text.count("\n", position, position + _STRIDE)) < lines:
        position, lines = position + _STRIDE, lines - passed
    for _ in range(lines if position < len(text) else 0):
        position = text.index("\n", position) + 1
    return min(position, len(text))


def _alternatives(query: str) -> list[str]:
    if len(query) > MAX_QUERY_LENGTH:
        raise LimitError(f"a query may have at most {MAX_QUERY_LENGTH:,} characters")
    return list(dict.fromkeys(filter(None, map(str.strip, _OR.split(query))))) or [query]


def _in_json(character: str) -> str:
    """Return a pattern for the ways in which a JSON string may hold a character."""
    cases = {character, character.lower(), character.upper()} if not character.isascii() else {character}
    forms = {json.dumps(case)[1:-1] for case in cases if len(case) == 1}
    forms.add(json.dumps(character, ensure_ascii=False)[1:-1])
    if character in _SOMETIMES_ESCAPED:
        forms.add("\\/" if character == "/" else f"\\u{ord(character):04x}")
    pattern = "|".join(map(re.escape, sorted(forms)))
    return f"(?:{pattern})" if len(forms) > 1 else pattern


def _comparison(text: str) -> tuple[str, str | None, re.Pattern[str]]:
    column, *value = (part.strip(" \"'").casefold() for part in re.split(r"==?|:", text, maxsplit=1))
    return column, value[0] if value else None, re.compile(re.escape(text), re.IGNORECASE)


def _as_text(cell: object) -> str:
    return cell if isinstance(cell, str) else compact_json(cell)


def _at_line_ends(text: str, start: int, end: int) -> tuple[bool, bool]:
    return start == 0 or text[start - 1] == "\n", text[end : end + 1] in ("", "\n")


def _before(text: str, earliest: int, start: int, count: int) -> list[range]:
    """Return up to `count` whole lines between `earliest` and the line that begins at `start`."""
    lines: list[range] = []
    while len(lines) < count and start > earliest:
        previous = text.rfind("\n", 0, start - 1) + 1
        if previous < earliest:
            break
        lines.insert(0, range(previous, start))
        start = previous
    return lines


def _context(number: int, text: str, line: range) -> str:
    shown = text[line.start : min(line.stop, line.start + _CONTEXT_LENGTH)].rstrip()
    return f"{number}- {shown}{'…' * (len(line) > _CONTEXT_LENGTH + 2)}".rstrip()
