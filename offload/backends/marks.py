"""Parts of a text that a language model cannot read: emoji, ratings, handles and links."""

import html
from typing import NamedTuple

import regex

_GLAD = (
    "😀😃😄😁😆😊☺🙂😉😍🥰😘😗😙😚😋😎🤩🥳🤗😇😌😻😺😸👍👌👏🙌💪🤘🤙🫶"
    "❤♥♡🧡💛💚💙💜🤍💕💖💗💓💞💘💝❣🎉🎊💯🏆🥇✨🌟"
)
_UPSET = "😠😡🤬😤😾👿👎🖕💩🤮🤢😞😔😟😕🙁☹😣😖😫😩😢😥😓😰😨😧😦😒🙄😑😿💔🤦🤡"
_AMBIGUOUS = {"😂": 1, "🤣": 1, "🔥": 1, "🙏": 1, "✅": 1, "😭": -1, "😱": -1, "❌": -1}
"""Beside words these go either way, so they count only in a text that has none."""
_SIDE = dict.fromkeys(_GLAD, 1) | dict.fromkeys(_UPSET, -1)
_PICTURES = regex.compile(
    r"(?![©®™])[\p{Extended_Pictographic}\p{Emoji_Modifier}\p{Regional_Indicator}\ufe0f☆♡]"
)
_FACES = regex.compile(r"(?<![\d:/])(?:(?P<glad>[:;]-?\)+|:-?D|<3+|\^_?\^)|:'?-?\(+|</3)(?![\w/])")
_STAR_ROW = regex.compile(r"(?:[⭐★]\ufe0f? ?){1,5}(?:☆ ?){0,4}")
_RATING = regex.compile(
    r"""
    (?:^|(?<=[.,;:!(\n]\ {0,2})(?<!\d[.,:])
    |(?<=\b(?:rated?|rating|score|solid|g[ia]ve\ (?:it|this|them))\ (?:an?\ )?))
    (?P<score>\d{1,3}(?:[.,]\d)?|zero|one|two|three|four|five)
    (?:\ ?(?:/|out\ of)\ ?(?P<top>5|10|100)(?:\ stars?)?|[ -]?(?:stars?|[⭐★]))
    (?=\ *(?:$|[;!)\n–—]|[.,-](?!\d)|would\b)|(?<=stars|\b1?0/10|\b5/5)\ )
    """,
    regex.IGNORECASE | regex.VERBOSE,
)
_NUMBERS = {word: number for number, word in enumerate(["zero", "one", "two", "three", "four", "five"])}
_ADDRESSES = regex.compile(r"\b(?:https?://|www\.)\S+|^\s*(?:RT |\.)?(?:@\w+:?\s*)+")
_ENTITY = regex.compile(r"&#?\w{1,8};")
_HANDLE = regex.compile(r"(?<!\w)@\w+")
_HASHTAG = regex.compile(r"(?<!\w)#(\p{L}\w*)")
_WORD_START = regex.compile(r"(?<=\p{Ll})(?=\p{Lu})|_")
_LETTER = regex.compile(r"\p{L}")
_NO_ANSWER = frozenset(
    ("n/a", "n.a", "#n/a", "na", "nan", "nil", "none", "null", "nothing", "no comment", "no comments")
)


class Marked(NamedTuple):
    words: str
    """The text for a model, or nothing where no words are left."""
    mood: int | None
    """What most of its emoji and smileys say: -1 or 1."""
    rating: int | None
    """What its rating says: -1, 0 or 1."""


def read_marks(text: str) -> Marked:
    """Take the emoji and the rating out of a text, and drop its links and the handles that it opens with."""
    text = _ADDRESSES.sub(" ", _ENTITY.sub(lambda found: html.unescape(found[0]), text))
    pictures = _PICTURES.findall(text)
    moods = sum(_SIDE.get(picture, 0) for picture in pictures)
    moods += sum(1 if face["glad"] else -1 for face in _FACES.finditer(text))
    text, share = _without_rating(_FACES.sub(" ", text).strip())
    text = _HASHTAG.sub(lambda tag: _WORD_START.sub(" ", tag[1]), _PICTURES.sub(" ", text))
    text = " ".join(text.split())
    said = _LETTER.search(without_handles(text)) and text.casefold().strip(" .-") not in _NO_ANSWER
    if not (said or moods):
        moods = sum(_AMBIGUOUS.get(picture, 0) for picture in pictures)
    return Marked(
        text if said else "",
        (1 if moods > 0 else -1) if moods else None,
        None if share is None else (share >= 0.7) - (share < 0.5),
    )


def without_handles(text: str) -> str:
    return _HANDLE.sub(" ", _ADDRESSES.sub(" ", text))


def _without_rating(text: str) -> tuple[str, float | None]:
    """Return the rest of the text, and its rating as a share of the top mark.

    A fraction counts only as a clause of its own or after a word for rating, because "on 2/10" is a date.
    """
    if found := _RATING.search(text):
        score = found["score"].lower().replace(",", ".")
        share = float(_NUMBERS.get(score, score)) / int(found["top"] or 5)
        if share <= 1.2:
            return text[: found.start()] + text[found.end() :], share
    if found := _STAR_ROW.search(text):
        rest = text[: found.start()] + text[found.end() :]
        full = found[0].count("⭐") + found[0].count("★")
        # Beside words, a star or two is an ornament.
        if full > 3 or "☆" in found[0] or not _LETTER.search(rest):
            return rest, full / 5
    return text, None
