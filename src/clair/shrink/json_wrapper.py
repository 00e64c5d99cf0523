"""JSON that only wraps a few long texts, such as a command's `stdout` or a response's `body`."""

import json
from collections.abc import Callable
from json.encoder import encode_basestring

from clair import tokens
from clair.shrink.references import is_opaque

_LONG = 300
_MOST_TEXTS = 8
_LEAST_SHARE = 100
"""With fewer tokens, a text would be little more than the note on what was cut."""
_TRIES = 4
_DECODER = json.JSONDecoder()

ShrinkText = Callable[[str, int], str]


def shrink_wrapper(data: bytes, budget: int, shrink_text: ShrinkText) -> str | None:
    """Shrink each long text as an output of its own, and keep the rest. Return None for any other data."""
    around, texts = _split(data.decode(errors="replace").strip(), budget * 2)
    room = budget - tokens.count("".join(around))
    if not texts or room < max(budget // 2, _LEAST_SHARE * len(texts)):
        return None
    strings: dict[int, str] = {}
    # What a short text leaves of its share goes to the longer ones.
    for number in sorted(range(len(texts)), key=lambda number: len(texts[number])):
        string = _as_string(texts[number], room // (len(texts) - len(strings)) - 2, shrink_text)
        if string is None:
            return None
        strings[number] = string
        room -= tokens.count(string) + 2
    return "".join(part + strings.get(number, "") for number, part in enumerate(around))


def _split(text: str, most: int) -> tuple[list[str], list[str]]:
    """Return what surrounds the long strings, up to `most` characters, and their values. Else nothing."""
    around, texts, done, at = [], list[str](), 0, 0
    try:
        while 0 <= (start := text.find('"', at)) <= done + most and len(texts) <= _MOST_TEXTS:
            value, at = _DECODER.raw_decode(text, start)
            if len(value) > _LONG and (value[0] in "{[" or not is_opaque(value)):
                around.append(text[done:start])
                texts.append(tokens.well_formed(value))
                most, done = most - (start - done), at
        if len(text) - done <= most and len(texts) <= _MOST_TEXTS:
            around.append(text[done:])
            json.loads('""'.join(around))
            return around, texts
    except (ValueError, RecursionError):
        pass
    return [], []


def _as_string(text: str, share: int, shrink_text: ShrinkText) -> str | None:
    """Return `text` as a JSON string within `share` tokens, its escapes included."""
    room = share
    for _ in range(_TRIES):
        string = encode_basestring(shrink_text(text, room))
        if (cost := tokens.count(string)) <= share:
            return string
        room = room * share // cost * 19 // 20
    return None
