"""Misspelt English words, with a suggestion for each."""

import math
import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from importlib.resources import files

from spellchecker import SpellChecker

from clair.offload.backends.base import Backend, Item, Options, Result
from clair.offload.backends.foreign import Readers

# Addresses, paths, code and words with digits are no prose.
_NOT_PROSE = re.compile(r"[\d_@#/\\=<>{}`]|\w\.\w")
_WORD = re.compile(r"[^\W\d_]+(?:['’][^\W\d_]+)*")
_ENDING = re.compile(r"(?:'(?:s|d|m|ll|re|ve)|n't)$")
_CONTRACTION = re.compile(
    r"((?:do|does|did|is|are|was|were|has|have|had|would|could|should)n)(t)"
    r"|(you|they|that|there|what|would|could|should)(re|ve|ll|s)"
)
_LONGEST = 30
_COMMON = 5_000_000
"""The count of a common word in SymSpell's list."""


class PySpelling(Backend):
    def __init__(self, model: str | None = None) -> None:
        self._checker = SpellChecker()
        self._readers = Readers()
        self._cached = lru_cache(maxsize=100_000)(self._suggest)

    def _knows(self, word: str) -> bool:
        return word in self._checker

    def _suggest(self, word: str) -> str | None:
        return self._checker.correction(word)

    def run(self, items: Sequence[Item], options: Options) -> Result:
        facts = {"limit": "English only. Names, and real words in the wrong place, pass."}
        answers = []
        for item in items:
            english = [text for text in item if not self._is_foreign(text)]
            if len(english) < len(item):
                facts["skipped"] = "texts in other languages were not checked"
            answers.append(
                {"clair_corrections": [fix for text in english for fix in self._corrections(text)]}
            )
        return Result(answers, facts)

    def _is_foreign(self, text: str) -> bool:
        """A typo or two also look like another language, so a text needs several unknown words."""
        words = [word.lower() for word, _ in _words(text) if len(word) > 2]
        unknown = sum(not self._knows(word) for word in words)
        return unknown >= max(2, len(words) / 3) and self._readers.of(text) != "english"

    def _corrections(self, text: str) -> Iterator[dict[str, str]]:
        for word, opens_sentence in _words(text):
            plain = word.lower().replace("’", "'")
            capital = word[0].isupper()
            is_name = word[1:] != word[1:].lower() or (capital and not opens_sentence)
            if is_name or not plain.isascii() or not 2 < len(plain) <= _LONGEST:
                continue
            if self._knows(plain) or self._knows(_ENDING.sub("", plain)):
                continue
            suggestion = self._cached(plain)
            # A sentence may open with a name, and few names are a single slip away from a word.
            if suggestion and (not capital or plain in self._checker.edit_distance_1(suggestion)):
                yield {"word": word, "suggestion": suggestion.capitalize() if capital else suggestion}


class SymSpelling(PySpelling):
    """Finds the words within two edits, and prefers the slips that people really make."""

    def __init__(self, model: str | None = None) -> None:
        from symspellpy import SymSpell

        super().__init__()
        self._index = SymSpell()
        self._index.load_dictionary(str(files("symspellpy") / "frequency_dictionary_en_82_765.txt"), 0, 1)

    def _knows(self, word: str) -> bool:
        # One list leans British and the other American.
        return word in self._index.words or super()._knows(word)

    def _suggest(self, word: str) -> str | None:
        from symspellpy import Verbosity

        if contraction := _CONTRACTION.fullmatch(word):
            return "'".join(filter(None, contraction.groups()))
        found = self._index.lookup(word, Verbosity.CLOSEST)
        best = max(found, key=lambda near: math.log(near.count) + _likeness(word, near.term), default=None)
        return best.term if best and (best.distance < 2 or not self._is_compound(word)) else None

    def _is_compound(self, word: str) -> bool:
        """Two common words, as in "passcode", are likelier than two slips in "postcode"."""
        parts = ((word[:at], word[at:]) for at in range(3, len(word) - 2))
        return any(all(self._index.words.get(part, 0) > _COMMON for part in both) for both in parts)


def _likeness(typed: str, meant: str) -> float:
    """Swapped, doubled and dropped letters are common slips, and a wrong first letter is a rare one."""
    same_letters = sorted(typed) == sorted(meant) or _undoubled(typed) == _undoubled(meant)
    return 4 * same_letters + 3 * (len(meant) > len(typed)) + 2 * (typed[0] == meant[0])


def _undoubled(word: str) -> str:
    return re.sub(r"(.)\1+", r"\1", word)


def _words(text: str) -> Iterator[tuple[str, bool]]:
    """Yield each word of prose, and whether it opens a sentence."""
    for line in text.splitlines():
        opens = True
        for chunk in line.split():
            if not _NOT_PROSE.search(chunk):
                for place, word in enumerate(_WORD.findall(chunk)):
                    yield word, opens and place == 0
            opens = chunk.endswith((".", "!", "?")) and chunk not in ("Mr.", "Mrs.", "Ms.", "Dr.", "St.")
