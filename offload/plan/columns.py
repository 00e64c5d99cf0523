"""The columns that a request names for a job to read or to predict."""

import re
from dataclasses import dataclass

from clair.offload.intent.lists import QUOTED, unquote
from clair.offload.plan.profile import Profile
from clair.offload.plan.words import Mention, find_names, stems
from clair.offload.rows.column import Column
from clair.offload.rows.names import ADDED, TEXT_WORDS, fold
from clair.offload.subtasks import Subtask

GROUPING = r"\b(?:by|per|(?:for|in|of|at|within) (?:each|every))(?: the\b| their\b)?+"
_FIELD = r"(?:columns?|cols?|fields?)"
_QUOTE = r"[\"'“”‘’`]"
_AND = re.compile(rf"{_QUOTE}?(?:,? (?:and|or|vs|with|to|&) |, ?)(?:the )?{_QUOTE}?")
_BEFORE = {
    "left out": re.compile(
        rf"\b(?:except|ignor\w+|exclud\w+|without|not)(?: the)?(?: {_FIELD})? {_QUOTE}?$", re.I
    ),
    "grouping": re.compile(rf"{GROUPING}(?: {_FIELD})? {_QUOTE}?$", re.I),
    "marked": re.compile(rf"\b{_FIELD}[:=]? ?(?:called |named )?{_QUOTE}?$|(?<!\w){_QUOTE}$", re.I),
}
_FIELD_AFTER = re.compile(rf"(?:{_AND.pattern}[\w-]+)*{_QUOTE}? {_FIELD}\b", re.I)
_PREDICTING = re.compile(
    r"\b(?:predict\w*|fill(?: in| out)?|guess|infer|impute|target|assign|missing|blank|empty|likely to"
    r"|will|by|into)\b",
    re.I,
)
_FEATURES = re.compile(r"\b(?:from|using|based on|with)\b", re.I)
_UNKNOWN = re.compile(
    rf"\b{_FIELD} (?:called |named )?(?={_QUOTE})|\bthe (?P<word>[\w-]+) (?:column|field)\b", re.I
)
_NO_NAMES = frozenset(
    ["text", "first", "last", "second", "right", "same", "main", "numeric", "missing", "empty", "target"]
)
_ROW_WORDS = frozenset(
    ["day", "week", "month", "year", "hour", "time", "order", "row", "value", "number", "item", "a", "i"]
)
_SENTENCE_WORDS = 6


@dataclass(frozen=True)
class Named:
    column: Column
    mention: Mention
    role: str
    """`left out`, `grouping`, `plain`, or `marked` where quotes or "column" show that a column is meant."""


def named_columns(request: str, profile: Profile) -> list[Named]:
    found: list[Named] = []
    for mention in find_names(request, profile.columns):
        before = request[max(0, mention.start - 80) : mention.start]
        role = next((role for role, pattern in _BEFORE.items() if pattern.search(before)), "plain")
        if role == "plain" and found and _AND.fullmatch(request, found[-1].mention.end, mention.start):
            role = found[-1].role
        if role == "plain" and _FIELD_AFTER.match(request, mention.end):
            role = "marked"
        found.append(Named(profile.columns[mention.name], mention, role))
    return found


def target_in(request: str, profile: Profile) -> str | None:
    # "Churn" names the column "churned".
    short = {name[:-2]: name for name in profile.columns if name.isalpha() and len(name) > 6}
    mentions = find_names(request, [*profile.columns, *short])
    for verb in _PREDICTING.finditer(request):
        reach = min(len(_FEATURES.split(request[verb.end() :], 1)[0]), 60)
        names = [short.get(m.name, m.name) for m in mentions if 0 <= m.start - verb.end() < reach]
        near = [c for name in names if not (c := profile.columns[name]).is_prose() and not c.is_id()]
        if near:
            return next((column for column in near if column.gaps), near[0]).name
    return None


def gapped_in(request: str, profile: Profile) -> str | None:
    """Return a column of categories that the request names, and that is filled in only in part."""
    named = (n.column.name for n in _usable(request, profile) if n.role != "grouping")
    partly = (
        name for name in named if profile.is_category(name) and profile.values[name][""] * 20 > profile.rows
    )
    return next(partly, None)


def columns_in(request: str, profile: Profile, subtask: Subtask, target: str | None) -> list[str]:
    """Return the columns to read, or none where the rows must show them."""
    named = [n for n in _usable(request, profile) if n.role != "grouping" and n.column.name != target]
    if target:
        after = _FEATURES.search(request)
        listed = [n for n in named if after and n.mention.start > after.start() and not n.column.is_id()]
        chosen = [n.column for n in listed if n.role == "marked" or not n.column.is_category() or listed[1:]]
    elif subtask.reads == "text":
        marked = [n.column for n in named if n.role == "marked"]
        # In "the comments with 'Delta' in the airline column", that column chooses rows.
        worded = [column for column in marked if column.is_text() and not column.is_category()]
        chosen = worded or [n.column for n in named if n.column.is_prose()] or marked
    else:
        chosen = [n.column for n in named if n.role == "marked" or _is_measure(n.column)]
    return list(dict.fromkeys(column.name for column in chosen)) or _unknown(request, profile)


def fields_in(request: str, profile: Profile) -> list[str]:
    """Return the columns by which rows count as duplicates: those that the request names, if any."""
    named = [n for n in _usable(request, profile) if n.role != "plain" or not n.column.is_id()]
    named = [n for n in named if not request.endswith(("different ", "another "), 0, n.mention.start)]
    chosen = [n for n in named if n.role != "plain"] or [n for n in named if not n.column.is_category()]
    if chosen and not (len(chosen) == 1 and chosen[0].column.is_category()):
        return list(dict.fromkeys(n.column.name for n in chosen))
    return []


def holding(pattern: str, profile: Profile) -> list[str]:
    """Return the columns that are named after a pattern, as "Phone number" is."""
    return [
        c.name for c in _free(profile) if pattern in ("email", "phone", "url") and pattern in stems(c.name)
    ]


def has_text(profile: Profile, target: str | None = None) -> bool:
    """Say whether a column holds sentences, as opposed to names and addresses."""
    return any(
        column.is_prose() and (column.length() >= _SENTENCE_WORDS or column.words[-1] in TEXT_WORDS)
        for column in _free(profile)
        if column.name != target and "address" not in column.words
    )


def _usable(request: str, profile: Profile) -> list[Named]:
    return [named for named in named_columns(request, profile) if named.role != "left out"]


def _free(profile: Profile) -> list[Column]:
    return [c for c in profile.columns.values() if not c.name.startswith(ADDED) and not c.is_id()]


def _is_measure(column: Column) -> bool:
    return not column.is_text() and not column.is_id() and " ".join(column.words) not in _ROW_WORDS


def _unknown(request: str, profile: Profile) -> list[str]:
    """Return a name that the request calls a column and the table lacks, so that the user hears of it."""
    known = [fold(name) for name in profile.table.columns]
    for found in _UNKNOWN.finditer(request):
        quotation = QUOTED.match(request, found.end())
        name = found["word"] or (unquote(quotation) if quotation else "")
        if name and name.lower() not in _NO_NAMES and not any(fold(name).rstrip("s") in k for k in known):
            return [name]
    return []
