"""The classes of a job, and the caller's answers as those classes."""

import re
from collections.abc import Iterable, Mapping

from clair.errors import InputError, did_you_mean
from clair.offload.rows.cells import cell_text
from clair.offload.rows.names import listing

OTHER = "other"
"""The second class of a job that was given one label."""
_REST = re.compile(
    r"others?(?: (?:issue|topic|reason|question|request|problem|thing)s?)?|none(?: of (?:these|the above))?"
    r"|no|neither|misc|miscellaneous|unrelated|(?:some|every|any)thing else"
    r"|sonstiges?|andere|autres?|otr[oa]s?|altro|outr[oa]s?|overige?|другое|其他|その他|기타"
)
_YES, _NO = ("yes", "true"), ("no", "false", "none", "not")
_MOST_NAMED = 5


def label_key(label: object) -> str:
    """Labels that differ only in letter case, spaces, `_` or `-` between words are one."""
    return " ".join(re.sub(r"(?<=\w)[_-]+(?=\w)", " ", cell_text(label)).casefold().split())


def class_texts(labels: Mapping[str, str]) -> dict[str, str | None]:
    """Return the text that stands for each class, or None for the class of all other rows."""
    keys = {name: label_key(name) for name in labels}
    if "" in keys.values() or len(set(keys.values())) < len(keys):
        raise InputError(f'each of the "labels" needs a name of its own, unlike {listing(labels)}.')
    texts: dict[str, str | None] = {}
    for name, key in keys.items():
        negated = re.fullmatch(r"(?:not|non|no) (?:about )?(.+)", key)
        opposite = negated and any(other.removeprefix("about ") == negated[1] for other in keys.values())
        words = labels[name] if key in _YES and labels[name] else f"{key}: {labels[name]}".removesuffix(": ")
        texts[name] = None if opposite or _REST.fullmatch(key) else words.removeprefix("about ")
    if not any(texts.values()) or any(text in _YES for text in texts.values()):
        raise InputError('the "labels" must say what their rows are about, as in ["lost bags"].')
    return texts if len(texts) > 1 else {**texts, OTHER: None}


def as_classes(
    answers: Mapping[int, object], rows: int, classes: Iterable[object], new: str = ""
) -> dict[int, object]:
    """Spell each answer as its class does, or raise. A label that matches `new` is a class too."""
    known = {label_key(name): name for name in classes}
    spellings = dict(known)
    if len(known) == 2 and OTHER in known:
        (key,) = known.keys() - {OTHER}
        spellings = (
            dict.fromkeys(_YES, known[key]) | dict.fromkeys([*_NO, f"not {key}"], known[OTHER]) | known
        )
    faults = []
    for row, label in answers.items():
        key = label_key(label)
        if not 1 <= row <= rows:
            faults.append(f"There is no row {row}: rows count from 1 to {rows:,}.")
        elif new and re.fullmatch(new, key):
            spellings.setdefault(key, label)
        elif key not in spellings:
            faults.append(f'Row {row}: "{cell_text(label)[:80]}" is no label.{did_you_mean(key, known)}')
    if faults:
        more = f" {len(faults) - _MOST_NAMED} more are wrong." * (len(faults) > _MOST_NAMED)
        raise InputError(
            f"`answers`: {' '.join(faults[:_MOST_NAMED])}{more} The labels are "
            f"{listing(map(cell_text, known.values()))}. Send these again; earlier answers are kept."
        )
    return {row: spellings[label_key(label)] for row, label in answers.items()}
