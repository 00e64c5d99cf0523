"""A cell's words and numbers, without the differences of spelling that people do not mean."""

import re
import unicodedata
from functools import lru_cache

from clair.offload.rows.months import MONTH_NUMBERS

MOST_WORDS = 40
VARIANTS = frozenset(
    """jr sr north south east west northern southern eastern western upper lower new old
    pro max plus mini lite ultra air xl se""".split()  # noqa: SIM905
)
"""Words that set a thing apart from its namesake."""
_MOST_CHARS = 400
_MONTH_NUMBERS = {name: str(number) for name, number in MONTH_NUMBERS.items()}
_ROMAN = {"ii": "2", "iii": "3", "iv": "4", "vi": "6", "vii": "7", "viii": "8"}
_NUMBER_WORDS = _MONTH_NUMBERS | _ROMAN
_SHORT_FORMS = dict(
    pair.split(":")
    for pair in """limited:ltd incorporated:inc corporation:corp company:co brothers:bros international:intl
    manufacturing:mfg street:st saint:st road:rd avenue:ave lane:ln boulevard:blvd court:ct suite:ste
    apartment:apt highway:hwy parkway:pkwy square:sq mount:mt strasse:str""".split()  # noqa: SIM905
)
_ACCENTS = re.compile("[\u0300-\u036f'’]")
_THOUSANDS = re.compile(r"(?<=\d),(?=\d{3}\b)|(?<=\d)\.0+(?!\d|\.\d)")
# Marks of scripts such as Devanagari are part of their words, which `\w` does not know.
_LETTER = r"(?:[^\W_]|[\u0900-\u0dff\u0e31-\u0e4e\u3099\u309a])"
_WORD = re.compile(rf"{_LETTER}+(?:[-./:]{_LETTER}+)*\+*")
_JOINT = re.compile(r"[-./: ]")
_RUN = re.compile(r"\d+|[^\W\d]+")
_DIGITS = re.compile(r"\d+")
_CODE = re.compile(r"[a-z]\d|\d[a-z]+\d")
_PART = re.compile(r"(?=.*(?:\d{5}|^\d{3}-))(?!20\d{6}$)[\d-]{7,}")


def cleaned(text: str) -> str:
    """Return the first words, in lower case, without accents, and with "ltd" for "limited".

    A code keeps its hyphens and points.
    """
    text = text[:_MOST_CHARS].casefold()
    text = _ACCENTS.sub("", text if text.isascii() else unicodedata.normalize("NFKD", text))
    found = _WORD.findall(_THOUSANDS.sub("", text))
    return " ".join(map(_word, found[:MOST_WORDS]))


@lru_cache(maxsize=2**16)
def _word(word: str) -> str:
    if _DIGITS.search(word) or word in _SHORT_FORMS:
        return _SHORT_FORMS.get(word, word)
    parts = _JOINT.split(word)
    return ("" if min(map(len, parts)) == 1 else " ").join(parts)


def squashed(text: str) -> str:
    """Return a text as one run of letters and digits: KDL-46 V and kdl46v are then the same."""
    return _JOINT.sub("", text)


def numbers_and_words(text: str) -> tuple[list[str], list[str]]:
    """Split a cleaned text. Months and Roman numerals are numbers."""
    numbers, words = [], []
    for run in _RUN.findall(text):
        if run[0].isdigit():
            numbers.append(run.lstrip("0") or "0")
        elif run in _NUMBER_WORDS:
            numbers.append(_NUMBER_WORDS[run])
        else:
            words.append(run)
    return numbers, words


def runs(text: str) -> list[str]:
    """Return the same numbers and words in one list, in their order."""
    return [_NUMBER_WORDS.get(run) or run.lstrip("0") or "0" for run in _RUN.findall(text)]


def months(text: str) -> set[str]:
    return {_MONTH_NUMBERS[run] for run in _RUN.findall(text) if run in _MONTH_NUMBERS}


def codes(text: str) -> list[str]:
    """Return the words that are spelt like a model or part number. 500gb and 2024-01-05 are not."""
    found = ((word, squashed(word)) for word in text.split() if not word.isalpha())
    return [code for word, code in found if len(code) > 3 and (_CODE.search(code) or _PART.fullmatch(word))]


def grams(word: str) -> list[str]:
    padded = f" {word} "
    return [padded[at : at + size] for size in (3, 4) for at in range(len(padded) - size + 1)]
