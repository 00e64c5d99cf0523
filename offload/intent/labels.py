"""The classes that a task lists, as in "tag these as billing, bug or other"."""

import re

from clair.offload.intent.phrases import ANOMALY, FIRM, LANGUAGES, LOOSE, SENTIMENT

_WORD = r"(?!(?:or|and|FILE|OUTPUT)\b|/ )[\w/&+-]+"
_LABEL = rf"""["'“‘`]?(?=\w){_WORD}(?: {_WORD}){{0,3}}?["'”’`]?"""
_BETWEEN = r",? (?:or|and) |, | / "
_LISTED = re.compile(
    r"\b(?:tag|label|mark|classify|categori[sz]e|sort|group|bucket|triage|split)\b[^:?]{0,100}?"
    r"(?: (?:as|into)|(?= (?:with|using) (?:\w+ )?(?:categories|labels|tags|classes)) \w+|(?=:)"
    r"| by \w+(?= \())"
    r"(?: (?:either|one of))?(?: (?:\w+ )?(?:categories|labels|tags|classes|topics|groups))?:? \(?"
    rf"(?P<labels>(?:{_LABEL}(?:,| /) ){{0,50}}{_LABEL}(?:{_BETWEEN}){_LABEL})"
    r"(?=\)?(?:\s*$|[.?!:;]| (?:in|from|for|by|per|based|using|and|please)\b|, (?:and|then|please)\b))",
    re.I,
)
_NO_CLASSES = re.compile(r"\b(?:train\w*|test|csv|json|xlsx|files?|sheets?|columns?|(?:un)?read|done)$", re.I)


def labels_in(clause: str) -> tuple[tuple[str, ...], str]:
    """Return the classes, and the clause with LABELS in their place: a class "fraud" asks for no outliers."""
    found = _LISTED.search(clause)
    # After a bare colon stand the items themselves, unless a file holds those.
    if not found or (
        re.search(r"(?<!FILE)(?<!ies|els|ags|ses|ics|ups|nto| as| of): \(?$", clause[: found.start("labels")])
    ):
        return (), clause
    labels = [label.strip("\"'“”‘’`") for label in re.split(_BETWEEN, found["labels"])]
    known = rf"pos|neg|neutral|good|bad|{LANGUAGES}|{LOOSE[SENTIMENT]}|{FIRM[ANOMALY]}|unusual|normal"
    taken = [label for label in labels if re.fullmatch(known, label.lower()) or _NO_CLASSES.search(label)]
    if 2 * len(taken) >= len(labels) or len(set(labels)) < 2:
        return (), clause
    return tuple(dict.fromkeys(labels)), f"{clause[: found.start('labels')]}LABELS{clause[found.end() :]}"
