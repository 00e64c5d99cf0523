"""What a request says about matching: whether it is meant, and over which columns."""

import re

from clair.offload.matching.words import cleaned, numbers_and_words
from clair.offload.plan.columns import fields_in, has_text, named_columns
from clair.offload.plan.profile import Profile
from clair.offload.plan.words import blank

_BY_MEANING = re.compile(r"meaning|semantic|word(?:ed|ing)|paraphras", re.I)


def wants_duplicates(request: str) -> bool:
    """Say whether rows are compared with one another, as opposed to two columns within each row."""
    return re.search(
        r"dup(?:e|licat)|dedup|\btwice\b|more than once", request, re.I
    ) is not None and not re.search(r"\bpairs?\b", request, re.I)


def are_records(request: str, profile: Profile) -> bool:
    """Say whether duplicates share their spelling and numbers, as records do, or their meaning."""
    named = [profile.columns[name] for name in fields_in(request, profile)]
    texts = [column for column in named or profile.columns.values() if column.is_prose()]
    if named[1:] or not texts:
        return True
    if _BY_MEANING.search(request):
        return False
    if not has_text(profile) or (not named and texts[1:] and not all(c.length() > 5 for c in texts)):
        return True
    # Embeddings take the January invoice for the February one.
    cells = max(texts, key=lambda column: column.length()).texts
    return 2 * sum(bool(numbers_and_words(cleaned(text))[0]) for text in cells) > len(cells)


def columns_to_match(request: str, profile: Profile, against: Profile | None) -> tuple[list[str], str]:
    """Return the columns that the request names in either table, and the request without the second's."""
    columns = fields_in(request, profile)
    if against is None:
        return columns, request
    ours = [named.mention for named in named_columns(request, profile)]
    theirs = [named for named in named_columns(blank(request, ours), against) if named.role != "left out"]
    columns += [
        named.column.name
        for named in theirs
        if named.role != "plain" or (columns and not named.column.is_category())
    ]
    return list(dict.fromkeys(columns)), blank(request, (named.mention for named in theirs))
