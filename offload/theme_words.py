"""The words of a set of texts that could name a theme."""

import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from itertools import compress

from clair.errors import ModelError

_WORD = re.compile(r"[^\W\d_]{3,}(?:['’]\w+)?")
_HANDLE = re.compile(r"(?<!\w)@(\w+)")
_HANDLE_START = re.compile(r"[A-Z]?[a-z]+")
_INSIDE_SENTENCE = re.compile(r"(?<=[^\W_A-Z] )[^\W\d_]{3,}|(?<=, )[^\W\d_]{3,}")
_STOP_WORDS = """
about above after again against all almost already also although always and another any anyone anything are
around away back because been before being below between both but can cannot cant could down during each
either else enough even ever every everything few first five for four from get give had half has have her
here him his how however instead into its itself keep kept last least less made many may might more most much
must myself never next nobody none nor not nothing now off often once one only onto other our out over own
put rather same see seem several she should since some someone something soon still such take ten than that
the their them then there these they this those though three through too two under until upon very was well
were what whatever when where whether which while who whole why will with within without wont would yet you
your
"""
# What every complaint says, whatever it is about.
_EMPTY_TALK = """
absolutely actually ago annoyed annoying avoid awful bad badly barely basically best better big bit bother
bought buy came come complete completely day definitely did didnt disappoint disappointing disappointment
does doesnt dont dreadful especially experience extremely far feel felt frankly frustrating getting going
good got great happy hate having honestly horrible hour impressed issue item just know left let like little
long look lot lousy love make making maybe minute mistake month need new overall people place poor poorly
pretty probably problem product purchase quite real really recommend right ridiculous sadly said say second
seriously simply star stupid suck sure terrible thing think thought time today told took totally tried truly
try twice unacceptable unfortunately unhappy use useless want waste way week went work worse worst worth year
guy hrs min please tell yes anytime enjoy lame literally needless pathetic seen
"""


def rows_by_stem(texts: Sequence[str]) -> tuple[dict[str, set[int]], dict[str, str]]:
    """Return the rows that use each stem, and its commonest spelling. Filler, handles and names have none."""
    from Stemmer import Stemmer

    from clair.offload.backends.foreign import Readers
    from clair.offload.backends.marks import read_marks, without_handles

    stem = cache(Stemmer("english").stemWord)
    ignored = set(map(stem, f"{_STOP_WORDS} {_EMPTY_TALK}".split()))
    plain = [without_handles(read_marks(text).words) for text in texts]
    readers = Readers()
    english = [readers.of(text) == "english" for text in plain]
    names = _names(texts, list(compress(plain, english)))
    rows: dict[str, set[int]] = {}
    counts: Counter[str] = Counter()
    for row, text in enumerate(plain):
        # "die" and "war" are stop words only in other languages.
        foreign = () if english[row] else _foreign_stop_words()
        for word in _WORD.findall(text.lower().replace("’", "'")):
            word = word.removesuffix("'s")
            if not ("'" in word or word in names or word in foreign or stem(word) in ignored):
                rows.setdefault(stem(word), set()).add(row)
                counts[word] += 1
    return rows, {stem(word): word for word, _ in reversed(counts.most_common())}


@cache
def _foreign_stop_words() -> frozenset[str]:
    from bm25s import stopwords

    languages = ("GERMAN", "SPANISH", "FRENCH", "ITALIAN", "PORTUGUESE", "DUTCH", "RUSSIAN", "SWEDISH")
    return frozenset(word for name in languages for word in getattr(stopwords, f"STOPWORDS_{name}"))


def _names(texts: Sequence[str], english: Sequence[str]) -> set[str]:
    """Return the brands, people and places, in lower case.

    These texts write them as handles or with capitals. Forms and headings capitalise ordinary words too, so
    English at large must agree.
    """
    from clair.offload.backends.words import can_be_name, usual_spelling

    handles = {handle for text in texts for handle in _HANDLE.findall(text)}
    names = {handle.lower() for handle in handles}
    inside = Counter(word for text in english for word in _INSIDE_SENTENCE.findall(text))
    capitalised = {word for text in english for word in _WORD.findall(text) if word[0].isupper()}
    likely = {word.lower() for word in capitalised if inside[word] >= inside[word.lower()]}
    likely |= {start[0].lower() for handle in handles if (start := _HANDLE_START.match(handle))}
    steady = {
        word.lower() for word in capitalised if word.istitle() and inside[word] > 4 * inside[word.lower()] + 1
    }
    with suppress(ModelError):
        return (
            names
            | {word for word in likely if not usual_spelling(word).islower()}
            | set(filter(can_be_name, steady))
        )
    return names | steady
