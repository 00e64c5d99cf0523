"""The base forms that a word may be an inflection of.

A stemmer would go too far for a trigger, which always loads: it joins "animal" to "animate", and "present"
to "presentation". A lemmatiser's dictionary gives a word one base in every sentence: simplemma's takes
"training" to "train", but leaves "coding" and "writing" alone.
"""

import re
from functools import lru_cache

import Stemmer

_FORMS = """analysis analyses, appendix appendices, begin began begun, break broke broken, bring brought,
    build built, buy bought, catch caught, child children, choose chose chosen, criterion criteria,
    diagnosis diagnoses, draw drew drawn, drive drove driven, eat ate eaten, find found, fly flew flown,
    foot feet, freeze froze frozen, get got gotten, give gave given, go went gone goes, hide hid hidden,
    hypothesis hypotheses, index indices, keep kept, knife knives, leaf leaves, make made, man men,
    matrix matrices, mouse mice, pay paid, person people, rebuild rebuilt, rewrite rewrote rewritten,
    run ran, schema schemata, sell sold, send sent, shelf shelves, show shown, speak spoke spoken,
    spend spent, take took taken, teach taught, thesis theses, throw threw thrown, tooth teeth,
    vertex vertices, woman women, write wrote written"""
_IRREGULAR = {form: base for base, *forms in map(str.split, _FORMS.split(",")) for form in forms}
_UNINFLECTED = frozenset(
    """aws canvas does during ethics evening has his https ios its lens morning news pandas redis series this
    was""".split()  # noqa: SIM905
)
_OWN_MEANING = frozenset(
    """accounting banking bearing bedding blessing boarding booking boring bowling boxing building casing
    casting catering clearing clothing coating conditioning crossing dating dressing earning engineering
    fencing filing filling fitting flooring following footing grooming heading hearing housing icing
    interesting landing leading lighting lining listing living lodging marketing meaning meeting mining
    nursing opening outing padding painting parking piping plumbing rating ruling screening seasoning
    serving setting shipping siding staging standing stocking stuffing topping training wedding willing
    wiring zoning advanced sophisticated united wicked arms blues customs glasses goods manners means
    mechanics optics premises shorts windows""".split()  # noqa: SIM905
)
"""Words that look inflected, but as nouns or adjectives mean something that their base usually does not."""
_DETERMINERS = frozenset(
    {"a", "an", "the", "my", "our", "your", "his", "her", "its", "their", "this", "these", "those", "some"}
)
_OBJECTS = _DETERMINERS | {"it", "them", "me", "us", "him", "up"}
_BEFORE_A_VERB = frozenset({"to", "please", "can", "i", "we", "you"})
_BEFORE_A_PARTICIPLE = frozenset({"am", "m", "are", "re", "was", "were", "been", "when", "while", "by"})
_SHORT_SYLLABLE = re.compile(r"[^aeiou]*[aeiou][^aeiouwxy]")
_CYRILLIC = re.compile("[а-яё]+")


@lru_cache(maxsize=50_000)
def base_forms(word: str) -> frozenset[str]:
    """Return the lower-case `word` with each base that it may have. Two words match if they share one."""
    if _CYRILLIC.fullmatch(word):
        return frozenset({word, Stemmer.Stemmer("russian").stemWord(word)})
    if word in _UNINFLECTED:
        return frozenset({word})
    return frozenset({word, _IRREGULAR.get(word, word), *_without_ending(word)})


def means_the_same(trigger: str, word: str, before: str, after: str) -> bool:
    """Say whether `word`, which shares a base form with `trigger`, is that word where it stands.

    "Staff training" is no form of "train", but "training a model" is: there it is a verb.
    """
    if word == trigger or (word not in _OWN_MEANING and trigger not in _OWN_MEANING):
        return True
    own, other = (word, trigger) if word in _OWN_MEANING else (trigger, word)
    if other == f"{own}s":
        return True
    if not own.endswith("ing") or before in _DETERMINERS:
        return False
    if word.endswith("ing"):
        return after in _OBJECTS or before in _BEFORE_A_PARTICIPLE
    return after in _OBJECTS or before in _BEFORE_A_VERB or word.endswith("ed")


def _without_ending(word: str) -> list[str]:
    if word.endswith(("ies", "ied")) and len(word) > 4:
        return [word[:-3] + "y", word[:-1]]
    if word.endswith(("sses", "xes", "zes", "ches", "shes", "oes", "uses", "ases")) and len(word) > 4:
        return [word[:-2], word[:-1]]
    if word.endswith("s") and not word.endswith("ss") and len(word) > 2:
        return [word[:-1]]
    if word.endswith("eed"):
        return [word[:-1]] if len(word) > 5 else []
    stem = word[:-3] if word.endswith("ing") else word[:-2] if word.endswith("ed") else ""
    if len(stem) < 2 or not re.search("[aeiouy]", stem):
        return []
    if stem[-1] == stem[-2]:
        return [stem, stem[:-1]] if len(stem) > 3 else [stem]
    # "caring" comes from "care": "car" would have doubled its r.
    return [stem + "e"] if _SHORT_SYLLABLE.fullmatch(stem) else [stem, stem + "e"]
