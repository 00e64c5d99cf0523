"""Reads a pair of records closely: what they contradict each other in counts more than what they share."""

import re
from collections.abc import Sequence
from contextlib import suppress
from functools import cache

from clair.offload.matching.fields import Kind, Record
from clair.offload.matching.words import VARIANTS, codes, months, numbers_and_words, squashed

Verdict = tuple[float, int, bool]
"""A pair's score; a bit for each field whose numbers, dates or codes contradict each other; and whether
the left record's names say nothing that the right record does not."""

_LONG_CODE = 5
_SAME_EMAIL = (0.5, 0.65)
"""The least score of records with one e-mail address, without and with a word of their names in common.

Both are doubtful within one table, since a family or an office may share an address.
"""
_LETTER = re.compile(r"[a-z]|x+[sl]")
_ADDRESSES = ("address", "email")
_COMPARED_WHOLE = ("phone", "price", "date")


class _Text:
    __slots__ = ("codes", "months", "numbers", "text", "words")

    def __init__(self, text: str, kind: Kind) -> None:
        self.text = text
        self.numbers, self.words = ([], []) if kind in _COMPARED_WHOLE else numbers_and_words(text)
        self.codes = codes(text) if self.numbers and kind not in _ADDRESSES else []
        self.months = months(text) if self.numbers and kind not in _ADDRESSES else set()


class _Parsed:
    __slots__ = ("described", "fields", "record", "squashed", "words")

    def __init__(self, kinds: Sequence[Kind], record: Record) -> None:
        self.fields = [_Text(text, kind) for kind, text in zip(kinds, record, strict=True)]
        self.record = record
        self.squashed = squashed("|".join(record))
        prose = (field for kind, field in zip(kinds, self.fields, strict=True) if kind == "prose")
        self.described = [number for field in prose for number in field.numbers if len(number) > 1]
        told = [field for kind, field in zip(kinds, self.fields, strict=True) if kind != "prose"]
        self.words = {word for field in told for word in field.words}


def compare(kinds: Sequence[Kind], pairs: Sequence[tuple[Record, Record, float]]) -> list[Verdict]:
    """Judge pairs, each with its cosine. A verdict does not depend on the other pairs."""
    parsed = cache(lambda record: _Parsed(kinds, record))
    return [_verdict(kinds, parsed(one), parsed(other), cosine) for one, other, cosine in pairs]


def _verdict(kinds: Sequence[Kind], left: _Parsed, right: _Parsed, score: float) -> Verdict:
    factor, conflicts, same_code = 1.0, 0, False
    for at, (kind, one, other) in enumerate(zip(kinds, left.fields, right.fields, strict=True)):
        if kind in ("name", "number"):
            same_code = same_code or _holds_code(right, one) or _holds_code(left, other)
        if one.text == other.text or not one.text or not other.text:
            continue
        conflict = False
        if kind == "price":
            factor *= _price_factor(one.text, other.text)
        elif kind == "date":
            conflict = set(one.text.split()).isdisjoint(other.text.split())
        elif kind in ("number", "value"):
            conflict = _values_differ(one, other)
        elif kind == "phone":
            factor *= 1 if one.text.endswith(other.text) or other.text.endswith(one.text) else 0.9
        elif kind in _ADDRESSES:
            factor *= 0.75 if _unshared_numbers(one, other) else 1
        else:
            fit, conflict = _text_fit(kind, (one, other), (left, right))
            factor *= fit
        conflicts |= conflict << at
    covered = factor > 0.8 and _names_covered(kinds, left, right)
    same_phone = share("phone", kinds, left.record, right.record)
    if same_code or (
        same_phone and (_names_covered(kinds, left, right) or _names_covered(kinds, right, left))
    ):
        score = _raised(score * factor**0.7)
    elif covered and "name" in kinds and _names_covered(kinds, right, left):
        # The names differ only in typos and short forms, of which the cosine makes too much.
        score = min(_raised(score), 1.5 * score) * factor
    else:
        score *= factor
    if share("email", kinds, left.record, right.record):
        ours, theirs = (
            {
                word
                for kind, field in zip(kinds, side.fields, strict=True)
                if kind == "name"
                for word in field.words
            }
            for side in (left, right)
        )
        score = max(score, _SAME_EMAIL[not ours.isdisjoint(theirs)])
    return score, conflicts, covered


def share(wanted: Kind, kinds: Sequence[Kind], one: Record, other: Record) -> bool:
    return any(
        kind == wanted and ours and ours == theirs
        for kind, ours, theirs in zip(kinds, one, other, strict=True)
    )


def differ_in_a_category(kinds: Sequence[Kind], one: Record, other: Record) -> bool:
    """Say whether both have a category, such as a town, in which they have no word in common."""
    differing = [
        at for at, kind in enumerate(kinds) if kind == "category" and "" != one[at] != other[at] != ""
    ]
    return any(_strange_share(_Text(one[at], "category"), _Parsed(kinds, other)) == 1 for at in differing)


def _raised(score: float) -> float:
    return 1 - 0.6 * (1 - score)


def _names_covered(kinds: Sequence[Kind], record: _Parsed, by: _Parsed) -> bool:
    return all(
        _is_covered(text, by) for kind, text in zip(kinds, record.fields, strict=True) if kind == "name"
    )


def _is_covered(text: _Text, record: _Parsed) -> bool:
    numbers = {number for field in record.fields for number in field.numbers}
    return (
        numbers.issuperset(text.numbers)
        and not _lacks_code(record, text)
        and not _strange_share(text, record)
    )


def _text_fit(kind: Kind, texts: tuple[_Text, _Text], records: tuple[_Parsed, _Parsed]) -> tuple[float, bool]:
    """Return a factor for the score, and whether the texts differ in little but a month, number or code."""
    (one, other), (left, right) = texts, records
    numbers = _unshared_numbers(one, other)
    if numbers:  # 010-00656-20 is 0100065620, and a description may give a number that the name leaves out.
        ours, theirs = _unheld(numbers[0], one, right, kind), _unheld(numbers[1], other, left, kind)
        numbers = (ours, theirs) if ours and theirs else None
    if kind != "name" and not numbers and not (one.codes and other.codes):
        return 1, False
    least, most = sorted((_strange_share(one, right), _strange_share(other, left)))
    other_codes = _lacks_code(right, one) and _lacks_code(left, other)
    other_months = bool(one.months - other.months and other.months - one.months)
    # Numbers of one length are probably of one kind: two years, or two invoices.
    alike = numbers and not {*map(len, numbers[0])}.isdisjoint(map(len, numbers[1]))
    swapped = (
        numbers
        and len(numbers[0]) == len(numbers[1]) == 1
        and abs(len(numbers[0][0]) - len(numbers[1][0])) < 2
    )
    if (
        other_months
        or (numbers and most == 0)
        or (swapped and least == 0 and most < 0.55)
        or (other_codes and _same_but_codes(one, other))
        or (kind == "name" and _same_but_the_variant(one, other))
    ):
        return 1, True
    if kind == "prose":
        return 1, False
    factor = (0.5 if alike else 0.85 if numbers else 1) * (0.7 if other_codes else 1)
    return factor * (1 - 0.85 * least if kind == "name" else 1), False


def _unheld(numbers: list[str], text: _Text, record: _Parsed, kind: Kind) -> list[str]:
    """Return those of a text's numbers that stand neither in a code that the record has nor in its prose."""
    held = set() if kind == "prose" else set(record.described)
    if shared := [code for code in text.codes if _is_in(code, record)]:
        held.update(numbers_and_words(" ".join(w for w in text.text.split() if squashed(w) in shared))[0])
    return [number for number in numbers if number not in held]


def _holds_code(record: _Parsed, text: _Text) -> bool:
    return any(len(code) >= _LONG_CODE and _is_in(code, record) for code in text.codes)


def _lacks_code(record: _Parsed, text: _Text) -> bool:
    return any(not _is_in(code, record) for code in text.codes)


def _is_in(code: str, record: _Parsed) -> bool:
    """DSC-W150 is in DSCW150/B, and not in DSC-W1500."""
    at = record.squashed.find(code)
    if at < 0 or not code[-1].isdigit() or not record.squashed[at + len(code) : at + len(code) + 1].isdigit():
        return at >= 0
    return any(
        code.endswith(number) and len(number) > 1 for field in record.fields for number in field.numbers
    )


def _same_but_codes(one: _Text, other: _Text) -> bool:
    ours, theirs = (
        {word for word in text.text.split() if squashed(word) not in text.codes} for text in (one, other)
    )
    return ours == theirs


def _same_but_the_variant(one: _Text, other: _Text) -> bool:
    """Vitamin C is not vitamin D, size M is not size XL, and North is not South."""
    ours, theirs = set(one.words), set(other.words)
    apart = sorted(ours ^ theirs)
    if not (len(ours) == len(theirs) > 1 and len(apart) == 2):
        return False
    variants = VARIANTS.issuperset(apart) and not apart[1].startswith(apart[0])
    return variants or all(map(_LETTER.fullmatch, apart))


def _unshared_numbers(one: _Text, other: _Text) -> tuple[list[str], list[str]] | None:
    """Return each side's own numbers, if both have some. One that only a side leaves out is no conflict."""
    ours, theirs = one.numbers, other.numbers
    if ours == theirs or not ours or not theirs:
        return None
    if len(ours) != len(theirs) and "".join(ours) == "".join(theirs):
        return None
    own, others = list(ours), []
    for number in theirs:
        if number in own:
            own.remove(number)
        else:
            others.append(number)
    if not own and not others and _shape(one) == _shape(other):  # 01/02 and 02/01
        return ours, theirs
    return (own, others) if own and others else None


def _shape(text: _Text) -> str:
    return "".join(character for character in text.text if not character.isdigit())


def _values_differ(one: _Text, other: _Text) -> bool:
    """INV-0042 is 42, and AB-42 is not CD-42."""
    ours, theirs = "".join(one.words), "".join(other.words)
    if squashed(one.text) == squashed(other.text) and (ours or len(one.numbers) != len(other.numbers) > 2):
        return False
    signs = one.text.startswith("-") != other.text.startswith("-")
    return signs or one.numbers != other.numbers or not (ours.startswith(theirs) or theirs.startswith(ours))


def _strange_share(text: _Text, record: _Parsed) -> float:
    """Return the share of a text's words of which the record has no form."""
    strange = [word for word in text.words if word not in record.words and not _has_form(word, record)]
    return len(strange) / len(text.words) if strange else 0


def _has_form(word: str, record: _Parsed) -> bool:
    """Say whether the record has the word joined to another, shortened, spelt out or with one typo."""
    if len(word) > 2 and word in record.squashed:
        return True
    first, last, size = word[0], word[-1], len(word)
    for other in record.words:
        if other[0] == first:
            if word.startswith(other) or other.startswith(word):
                return True
        elif other[-1] != last or size < 5:
            continue
        if abs(size - len(other)) < 2 < size and one_typo(word, other):
            return True
    return False


def one_typo(one: str, other: str) -> bool:
    at = next((at for at, (a, b) in enumerate(zip(one, other, strict=False)) if a != b), len(one))
    ours, theirs = one[at:], other[at:]
    swapped = ours[:2] == theirs[1::-1] and ours[2:] == theirs[2:]
    return swapped or ours[1:] in (theirs, theirs[1:]) or ours == theirs[1:]


def _price_factor(one: str, other: str) -> float:
    """Shops differ by a third for the same thing, and seldom by a factor of three."""
    with suppress(ValueError):
        low, high = sorted((float(one), float(other)))
        if low > 0:
            return min(1, 0.65 + 0.35 * low / high / 0.8)
    return 1
