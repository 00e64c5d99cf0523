"""Cursors, ids and links. An agent passes them on as they stand, so a part of one is worse than none."""

import re
from functools import lru_cache
from itertools import islice

_WORD = re.compile("[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_PAGING = frozenset(
    """next prev previous cursor cursors continuation continue marker scroll paging pagination page pages more
    total offset after link links token truncated bookmark evaluated""".split()  # noqa: SIM905
)
_OPAQUE = re.compile(r"[!-~]+|[a-z][a-z+]*://\S+")
_RUN_TOGETHER = re.compile(r"^next|(?:token|cursor)$", re.IGNORECASE)
_PAGING_WORDS = re.compile(
    r"(?:\b|_)(?:next|cursor|continuation|(?:page|starting|skip).?token|has.more|more results|showing \d)"
    r"|\b(?:offset|after|page|marker) ?[=:]",
    re.IGNORECASE,
)
_CHARACTERS = "".join(chr(code) for code in range(33, 127) if chr(code) not in "\"'<>,")
_TRAILER_LENGTH = 1_500
_TRAILER_LINES = 6


def is_opaque(text: str) -> bool:
    return _OPAQUE.fullmatch(text) is not None


@lru_cache(maxsize=4096)
def names_paging(key: str) -> bool:
    words = (word.lower() for word in _WORD.findall(key[:60]))
    return not _PAGING.isdisjoint(words) or _RUN_TOGETHER.search(key[:60]) is not None


def holds_paging(key: str, value: object, depth: int = 3) -> bool:
    """Say whether a JSON field tells how to get the next page, itself or by a field inside it."""
    if isinstance(value, dict) and depth and not names_paging(key):
        return any(holds_paging(name, item, depth - 1) for name, item in islice(value.items(), 30))
    return names_paging(key)


def paging_lines(text: str) -> list[str]:
    """Return the last lines of a plain text that tell how to get its next page, the likeliest first."""
    lines = [line.strip() for line in text[-_TRAILER_LENGTH:].splitlines() if line.strip()][-_TRAILER_LINES:]
    found = []
    for line, after in zip(lines, [*lines[1:], ""], strict=False):
        if words := _PAGING_WORDS.search(line):
            # Records and their cursor may share one line, and a cursor may stand under its label.
            start = line.rfind("><", 0, words.start()) + 1
            found.append(f"{line} {after}".strip() if line.endswith(":") else line[start:])
    return sorted(found, key=lambda line: "next" not in line.lower())


def start_of(text: str, length: int) -> str:
    """Return at most `length` characters, without the start of a word, id or link that goes on."""
    kept = text[:length]
    return kept.rstrip(_CHARACTERS) if text[length : length + 1] in _CHARACTERS and kept != text else kept


def end_of(text: str, length: int) -> str:
    return start_of(text[-length - 1 :][::-1], length)[::-1]
