"""Find the names of a table's columns, values and sheets among a request's words."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass

from clair.offload.rows.months import ENGLISH_MONTHS

MONTHS = {name: name[:3] for name in ENGLISH_MONTHS}
EXCEPT = re.compile(
    r"\b(?:except|exclud\w+|without|other than|(?:apart|aside) from|besides|minus|ignor\w+|skip\w*|omit\w*"
    r"|leav\w+ out|not|non|(?:all|every\w*|any\w*|each)(?: \w+){0,2} but)\b",
    re.I,
)
_WORD = re.compile(r"[^\W_]+")
_MARKS = ("FILE", "OUTPUT", "LABELS")
_SHORT = 3


@dataclass(frozen=True)
class Mention:
    name: str
    start: int
    end: int


def stems(text: str) -> tuple[str, ...]:
    return tuple(_stem(word) for word in _WORD.findall(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text[:200])))


def find_names(request: str, names: Iterable[str]) -> list[Mention]:
    """Return the mentions in their order. "Review title" is not also a mention of "review"."""
    known: dict[str, list[str]] = {}
    for name in names:
        known.setdefault("".join(stems(name)), []).append(name)
    words = list(_WORD.finditer(request))
    keys = [word[0] if word[0] in _MARKS else "".join(stems(word[0])) for word in words]
    found: list[Mention] = []
    at = 0
    while at < len(words):
        ends = range(min(at + 8, len(words)), at, -1)
        end = next((end for end in ends if "".join(keys[at:end]) in known), None)
        if end:
            span = words[at].start(), words[end - 1].end()
            found += [Mention(name, *span) for name in known["".join(keys[at:end])]]
        at = end or at + 1
    return found


def is_written_as_name(request: str, mention: Mention) -> bool:
    """Say whether capitals, digits or quotes set the words apart from the sentence around them."""
    text, before = request[mention.start : mention.end], request[: mention.start]
    if before.endswith(("'", '"', "“", "‘", "`")) or (len(text) > 1 and not text[1:].islower()):
        return True
    return text[0].isupper() and text != "I" and re.search(r"[\w,] $", before) is not None


def is_meant(request: str, mention: Mention) -> bool:
    """A short name, such as the country US or the answer "no", is often just a word."""
    return mention.end - mention.start > _SHORT or is_written_as_name(request, mention)


def blank(request: str, mentions: Iterable[Mention]) -> str:
    for mention in mentions:
        request = f"{request[: mention.start]}{'_' * (mention.end - mention.start)}{request[mention.end :]}"
    return request


def _stem(word: str) -> str:
    """The same for singular and plural, and for a month's name and its abbreviation."""
    word = unicodedata.normalize("NFKC", word).casefold()
    if len(word) <= _SHORT:
        return word
    return MONTHS.get(word) or re.sub(r"(?:(?<=[sxh])es?|(?<![su])s)$", "", re.sub(r"ies$|ie$", "y", word))
