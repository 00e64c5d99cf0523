"""What a column's name says about it."""

import re
import unicodedata
from collections.abc import Iterable

from clair.errors import InputError, did_you_mean

ADDED = "clair_"
"""The start of the columns that jobs add."""
TEXT_WORDS = frozenset(
    """text review comment feedback body content message sentence tweet post description remark note
    response answer opinion complaint verbatim transcript utterance paragraph abstract quote testimonial
    phrase word question kommentar bewertung commentaire avis texte texto comentario testo""".split()  # noqa: SIM905
)
LABEL_WORDS = frozenset(
    "label target class category y outcome intent sentiment language lang tag truth gold".split()  # noqa: SIM905
)
ID_WORDS = frozenset("id uuid guid idx index key pk no nr row rowid unnamed sku isbn".split())  # noqa: SIM905
_OTHER_WORDS = frozenset(
    """name title subject date time timestamp amount price value score rating total count quantity email
    user customer author product type status source country city url file summary""".split()  # noqa: SIM905
)
_TOPIC_WORDS = frozenset("name title subject summary headline reason suggestion detail thought idea".split())  # noqa: SIM905
_LISTED = 12


def fold(name: str) -> str:
    """Return a name without the differences that people do not mean: case, spacing and Unicode form."""
    return re.sub(r"[\s_-]+", "", unicodedata.normalize("NFKC", name).casefold())


def words(name: str) -> list[str]:
    """Return the words of `reviewTexts` or `Review texts`, in the singular."""
    found = re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name[:200]).casefold())
    return [
        word[:-1] if word.endswith("s") and not word.endswith(("ss", "us", "is")) else word for word in found
    ]


def is_usual_name(cell: object) -> bool:
    """Say whether a cell is one of the names that columns commonly have."""
    if not isinstance(cell, str) or len(cell) > 30 or not re.fullmatch(r"[\w -]+", cell):
        return False
    found = words(cell)
    usual = (TEXT_WORDS, LABEL_WORDS, ID_WORDS - {"no"}, _OTHER_WORDS)
    return 0 < len(found) <= 2 and all(any(word in group for group in usual) for word in found)


def has_name_word(text: str) -> bool:
    """Say whether a text has a word with which columns of text are named, as "Reason for leaving" has."""
    return any(word in TEXT_WORDS or word in _TOPIC_WORDS for word in words(text))


def listing(names: Iterable[str]) -> str:
    """Return names for a message, which stays short however many they are."""
    shown = [f'"{name[:60]}"' for name in names]
    rest = f" and {len(shown) - _LISTED:,} more" if len(shown) > _LISTED else ""
    return ", ".join(shown[:_LISTED]) + rest


def match_name(wanted: str, known: tuple[str, ...], kind: str, where: str) -> str:
    """Return the column or sheet that the user means."""
    if wanted in known:
        return wanted
    alike = [name for name in known if fold(name) == fold(wanted)]
    if len(alike) == 1:
        return alike[0]
    if alike:
        raise InputError(f'{where}: the {kind} "{wanted}" could be {listing(alike)}. Spell it exactly.')
    raise InputError(
        f'{where} has no {kind} "{wanted[:100]}".{did_you_mean(wanted, known)} It has {listing(known)}.'
    )
