"""Finds the matches whose names differ in a word that may mean another thing, as York and New York do."""

from collections.abc import Sequence

from clair.offload.matching.compare import one_typo, share
from clair.offload.matching.fields import Kind, Record
from clair.offload.matching.words import VARIANTS, runs

_EMPTY_WORDS = frozenset(
    """the an and of for with in at by de del la le el les der die das und et
    inc ltd co corp llc llp lp plc pty pte pvt gmbh ag kg sa sas sarl srl spa sl nv bv ab oy com tm
    mr mrs ms miss dr prof sir phd md esq""".split()  # noqa: SIM905
)
_WOMEN = ("mrs", "ms", "miss")
_SPELLINGS = {"junior": "jr", "senior": "sr"}
_SHARED: tuple[Kind, ...] = ("phone", "address", "number")
_LEAST_WORDY = 10


def worded_apart(kinds: Sequence[Kind], matches: Sequence[tuple[Record, Record]]) -> list[bool]:
    """Say of each match whether its names differ in a word that counts.

    Where most matches differ in their wording, as two shops' titles do, only the `VARIANTS` count.
    """
    extras = [(_extra(kinds, one, other), _extra(kinds, other, one)) for one, other in matches]
    wordy = sum(map(any, extras)) > len(extras) / 2 + _LEAST_WORDY
    return [
        not VARIANTS.isdisjoint(ours + theirs) or not (wordy or _harmless(kinds, match, ours, theirs))
        for (ours, theirs), match in zip(extras, matches, strict=True)
    ]


def _harmless(
    kinds: Sequence[Kind], match: tuple[Record, Record], ours: list[str], theirs: list[str]
) -> bool:
    """A shared address excuses a word that one name leaves out, but not another word: relatives share one."""
    if any(word.isdigit() or word == "mr" for word in ours + theirs):
        return False
    proofs: tuple[Kind, ...] = ("email",) if ours and theirs else ("email", *_SHARED)
    return not (ours or theirs) or any(share(kind, kinds, *match) for kind in proofs)


def _extra(kinds: Sequence[Kind], record: Record, other: Record) -> list[str]:
    """Return the words and numbers of a record's names that the other record has in no form."""
    names = [
        text
        for kind, text, same in zip(kinds, record, other, strict=True)
        if kind == "name" and "" != same != text
    ]
    if not names:
        return []
    ours, theirs = _words(" ".join(names)), _words(" ".join(other))
    if "mr" in ours and "mr" not in theirs and any(title in theirs for title in _WOMEN):
        return ["mr"]
    # A word that both have is spoken for: the "Samsung" of both is no form of the "S" of one.
    spare = [word for word in theirs if word not in ours]
    own = [word for word in ours if word not in theirs and word not in _EMPTY_WORDS]
    if not own:
        return []
    joined = {
        *_joints(theirs),
        *(part for whole, parts in _joints(ours).items() if whole in spare for part in parts),
    }
    return [word for word in own if word not in joined and not _has_form(word, spare)]


def _words(text: str) -> list[str]:
    return [_SPELLINGS.get(word, word) for word in runs(text.replace("+", " plus "))]


def _has_form(word: str, spare: list[str]) -> bool:
    """Say whether one of the `spare` words is this one shortened, spelt out or with one typo."""
    if word.isdigit():
        return False
    return any(
        _shortens(word, other)
        or _shortens(other, word)
        or (len(word) > 2 < len(other) and one_typo(word, other))
        for other in spare
        if (other[0] == word[0] or other[-1] == word[-1]) and not VARIANTS.issuperset((word, other))
    )


def _joints(words: list[str]) -> dict[str, list[str]]:
    """Return each run of two or three words as one word, with its parts."""
    return {
        "".join(words[at : at + size]): words[at : at + size] for size in (2, 3) for at in range(len(words))
    }


def _shortens(short: str, word: str) -> bool:
    """Univ is short for university, and dept for department."""
    letters = iter(word)
    return short[0] == word[0] and all(letter in letters for letter in short)
