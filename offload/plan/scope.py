"""Which rows a request is about, and whether a breakdown of a job over all rows answers it."""

import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, field

from clair.errors import InputError
from clair.offload.breakdown import MOST_VALUES, Focus, mentions
from clair.offload.intent.phrases import (
    FIRM,
    LANGUAGES,
    LOOSE,
    MATCHING,
    NAMED,
    ROWS,
    SENTIMENT,
    SIMILARITY,
    TEXT_CLASSES,
    TEXTS,
)
from clair.offload.jobs.options import MAX_BY_COLUMNS
from clair.offload.plan.columns import GROUPING, named_columns
from clair.offload.plan.profile import Profile
from clair.offload.plan.sheets import month_in
from clair.offload.plan.words import (
    EXCEPT,
    MONTHS,
    Mention,
    blank,
    find_names,
    is_meant,
    is_written_as_name,
    stems,
)
from clair.offload.rows.cells import is_value, read_dates
from clair.offload.rows.column import Column
from clair.offload.subtasks import Subtask

_FEW_VALUES = 30
"""A column that a request names only in passing is broken down if it has no more values than this."""
_MOST_TOPICS = 3
_REACH = 16
_UNITS = ("hour", "day", "week", "month", "quarter", "year")
_COUNT = r"(?:\d[\d,.]*|one|two|three|four|five|six|ten|twenty|fifty|hundred|few)"
_PERIOD = re.compile(
    rf"\b(?:(?:last|this|past|previous)(?: {_COUNT})? (?:{'|'.join(_UNITS)})s?|yesterday|today's"
    r"|fortnight|this (?:morning|afternoon)|(?:year|quarter|month)[ -]to[ -](?:date|_+)|[yqm]td"
    r"|recent(?:ly)?|latest|weekends?|weekdays|(?:mon|tues|wednes|thurs|fri|satur|sun)days?|summer|winter"
    rf"|spring|autumn|q[1-4]|(?:first|second|third|fourth) (?:quarter|half)|(?:19|20)\d\d(?! (?:{ROWS}"
    rf"|{TEXTS}) in)|\d+/\d+(?:/\d+)?|{'|'.join(name for name in MONTHS if name != 'may')}"
    rf"|(?-i:{'|'.join(map(str.title, MONTHS.values()))})|(?:since|before|after|during) the \w+)"
    r"\b(?!(?:'s)? FILE)",
    re.I,
)
_TREND = re.compile(r"\b(?:over time|trend\w*|month (?:on|over) month)\b", re.I)
_CHANGE = re.compile(
    r"\b(?:hour|dai|week|month|quarter|year)ly\b(?! (?:FILE|report|survey|export|meeting))"
    r"|\b(?:ha(?:s|ve)|did|is|are)(?: \S+){1,5} (?:(?:improv|chang|declin)(?:e|ed|ing)"
    r"|(?:got|gotten|get|getting) (?:better|worse))\b(?<!be improved)(?<!be changed)(?<!to improve)",
    re.I,
)
"""These ask for a trend, if the table has dates."""
_COMPARISON = re.compile(
    r"(?:\b(?:over|under|above|below|than|at least|at most|between|exceed\w*|rated|of)"
    rf"|[<>=≤≥]) ?[$€£]?-?\d[\d,.]*+(?! (?:\w+ )?(?:{ROWS}|{TEXTS})\b)|\b{_COUNT}[ -]stars?\b"
    r"|\b\d+ or (?:more|less|fewer|higher|lower)\b",
    re.I,
)
_SLICE = re.compile(
    rf"\b(?:first|last|newest|oldest|random|sample of) {_COUNT}\b|\b(?:rows?|lines?) \d+|\b(?:short"
    rf"|long)(?:est)? {TEXTS}"
    r"|(?<=the )(?!(?:attach|upload|export|collect|provid|list|scrap|sav|past|duplicat|repeat|misspel+)ed"
    rf"|rated)\w{{3,}}ed {TEXTS}",
    re.I,
)
_CONDITION = re.compile(
    r"(?<=[\w,] )(?:where|whose|except|excluding|other than|apart from|ignoring|without(?! dup)|unless"
    r"|(?<!I )(?<!we )only|(?:that|which|who) (?:ha(?:ve|d|s)|got|gave|came|were (?!\w+ (?:in|by) FILE))"
    r"|with (?:an? )?(?:low|high|no))\b|(?:^|(?<=\. ))(?:only|ignore|exclude|leave out)\b",
    re.I,
)
_GROUP = re.compile(
    rf"(?:(?P<verb>\w+) )?{GROUPING} (?P<word>[^\W\d_]+)\b(?!-)(?P<more>(?: [^\W\d_]+)?)", re.I
)
_FURTHER_GROUPS = re.compile(
    rf"{GROUPING} \w+(?: _+)*((?:(?:,|,? and| &) \w+)+)(?=\s*$|[.?!,]| (?:in|of|from|for) )", re.I
)
_WISE = re.compile(r"\b([^\W\d_]{3,})-wise\b")
_SOURCE = re.compile(
    r"\b(?:for|from|among) ((?:[^\W\d_]+[ -]){0,3}?[^\W\d_]+)(?=\s*$|[.?!,]| (?:in|of|only)\b)"
)
_NOT_GROUPING = re.compile(r"(?!grouped|broken)\w+(?:ed|en)|left|sent|them|it|results|sort|rank|order", re.I)
"""Words before "by" that show an author or an order."""
_TOPIC = re.compile(
    r"\b(?:about|regarding|concerning|mention(?:s|ing)?|contain(?:s|ing)?|related to)"
    r"(?: (?:the|our|my|their|an?|new|word))* \W?([^\W\d_]{3,}(?: (?!(?:in|from|and|or|are|is|of|on|at|for|to"
    r"|by|per|most|FILE)\b)[^\W\d_]+(?= in FILE|\W*$))?)",
    re.I,
)
_KIND = re.compile(rf"\b(?:the|of|our|my|all) ([^\W\d_]{{4,}}) {TEXTS}\b", re.I)
_OPENER = r"\b(?:the|of|our|my|all|many|for|among|from|in|on|are|which|only|these|those) "
_IDLE = re.compile(
    r"an?|the|our|my|all|any|every|few|two|same|whole|entire|following|above|given|rest|of|in|on|for|to|is|are|do|have"
    r"|or|by|with|from|each|me|us|it|you|now|every(?:one|thing|body)|workbook|spreadsheet"
    r"|also|already|not|missing|which|what|many|top|worst|best|full|free|raw|(?:attach|upload|export|collect|provid|list|scrap|sav|past|unlabell?"
    r"|untagg)ed",
    re.I,
)
_CLASSES = re.compile(r"(?:topic|theme|type|kind|intent|subject)s?|categor(?:y|ies)", re.I)
_KINDS = re.compile(r"(?:compan|cit|countr)(?:y|ies)|(?:location|brand|product)s?", re.I)
_BEFORE_NAME = re.compile(r"\b(?:for|in|at|from|to|towards?|on|of|about) $")
_AFTER_NAME = re.compile(rf"(?:'s)? (?:{TEXTS}|{ROWS}|customers|users)\b")
_NO_FILTER = re.compile(
    rf"{ROWS}|{TEXTS}|{NAMED}|FILE|OUTPUT|LABELS|the[ms]e?|th(?:is|ose|eir|at)|most|each|and|from|here|other|main"
    r"|common|(?:customer|user|client|guest|product|name|word|meaning|link|url|date|amount|address|phone)s?"
    r"|support|survey|remaining|please|thanks|clair|excel|csv|json|python|sheets?|tabs?",
    re.I,
)


@dataclass
class RowScope:
    by: list[str] = field(default_factory=list)
    focus: Focus = field(default_factory=dict)
    uncovered: str | None = None
    """What the request asks that a job over all rows would not answer."""
    unknown: list[str] = field(default_factory=list)
    """Words that no column holds. They may choose rows ("urgent"), or describe them all ("hotel")."""


def scope_of(request: str, profile: Profile, subtask: Subtask, read: Collection[str]) -> RowScope:
    """`read` holds the columns that the job reads as text or as measures."""
    own_words = [*map(re.escape, [*subtask.id.split("_")[:1], *subtask.triggers]), "neutral"]
    ids = (MATCHING, SIMILARITY) if subtask.id == MATCHING else (subtask.id,)
    own_words += [table[id] for table in (FIRM, LOOSE) for id in ids if id in table and id != MATCHING]
    own_words += [r"match\w*"] if subtask.id == MATCHING else []
    own = re.compile(rf"\b(?:{'|'.join(own_words)})\b", re.I)
    named = named_columns(request, profile)
    rest = blank(request, (n.mention for n in named if not re.fullmatch(TEXTS, n.column.name, re.I)))
    values = list(_values(request, blank(request, (n.mention for n in named)), profile, own, read))
    rest = blank(rest, (mention for _, mention in values))
    scope = RowScope()
    filters: dict[str, str] = {}
    # "The emails" may be the rows with that channel, or all rows. A value that is left out is no focus.
    for column, value in values:
        if _AFTER_NAME.match(request, value.end) or not _NO_FILTER.fullmatch(
            request[value.start : value.end]
        ):
            filters[column] = value.name
            if not EXCEPT.search(request, max(0, value.start - 30), value.start):
                scope.focus[column] = list(dict.fromkeys([*scope.focus.get(column, ()), value.name]))

    others = [n for n in named if n.role != "left out" and n.column.name not in read]
    groups = [n.column.name for n in others if _groups(request, n.mention, n.role, profile)]
    holders, absent = _other_groups(rest, profile, subtask, own, read)
    groups += holders
    unknown = absent and f'no column holds "{absent}", by which the task breaks the rows down'
    if subtask.reads == "text" and (_TREND.search(rest) or (_CHANGE.search(rest) and _has_dates(profile))):
        periods = [name for name in profile.values if profile.is_category(name, MOST_VALUES)]
        periods = [n for n in periods if n == profile.table.sheet_column or _is_period(profile.columns[n])]
        groups += periods[:1]
        unknown = unknown if periods else "the task asks for a trend, and no column holds a few periods"
    in_passing = [n.column.name for n in others if profile.is_category(n.column.name, _FEW_VALUES)]
    in_passing = [
        name for name in in_passing if not own.fullmatch(name) and not profile.columns[name].is_prose()
    ]
    if re.search(r"\bstars?\b|\brated\b", rest, re.I):
        in_passing += filter(None, [_column_with(["star", "rating", "score"], profile, read)])
    scope.by = list(dict.fromkeys([*filters, *groups, *(column for column, _ in values), *in_passing]))[
        :MAX_BY_COLUMNS
    ]
    scope.focus = {column: names for column, names in scope.focus.items() if column in scope.by}

    text = next((profile.columns[name] for name in read if profile.columns[name].is_prose()), None)
    topics = _topics(rest, text, profile, own) if text else {}
    held = [topic for topic in topics if text and any(mentions(cell, topic) for cell in text.texts)]
    scope.unknown = _unknown_kinds(rest, profile, own, held, sources=subtask.id == SENTIMENT)
    if text and topics:
        scope.focus[text.name] = list(topics)
        if sure := [topic for topic, is_filter in topics.items() if is_filter]:
            filters[text.name] = sure[0]

    if len(filters) > 1 or (filters and set(groups) - set(filters)) or set(groups) - set(scope.by):
        parts = " and ".join(
            f'"{part}"' for part in [*filters.values(), *(g for g in groups if g not in filters)]
        )
        scope.uncovered = f"the task combines {parts}, and `by` takes one column at a time"
    else:
        honoured = [n.mention for n in named if n.role == "left out" or n.column.name in (*scope.by, *read)]
        rest = _without_conditions_on(rest, [*honoured, *(mention for _, mention in values)])
        numbers = [n.column.name for n in named if n.role != "left out" and not n.column.is_text()]
        numbers += [name for name in scope.by if not profile.columns[name].is_text()]
        by_number = bool(numbers) and set(numbers) <= set(scope.by)
        scope.uncovered = _condition(rest, profile, own, by_number=by_number) or unknown
    return scope


def _other_groups(
    rest: str, profile: Profile, subtask: Subtask, own: re.Pattern[str], read: Collection[str]
) -> tuple[list[str], str | None]:
    """Return the columns that a request groups by without their whole names, and a word that none has."""
    asked = [
        (found["word"], found["more"], not _NOT_GROUPING.fullmatch(found["verb"] or ""))
        for found in _GROUP.finditer(rest)
    ]
    asked += [(word, "", True) for word in _WISE.findall(rest)]
    asked += [
        (word, "", not word.endswith("s"))  # A plural is more often a further thing to show.
        for listed in _FURTHER_GROUPS.findall(rest)
        for word in re.findall(r"\b(?!and\b)[^\W\d_]+\b", listed)
        if not _IDLE.fullmatch(word)
    ]
    in_name = stems(profile.table.path.stem if profile.table.path else "")
    if subtask.id == TEXT_CLASSES:  # The job's own classes.
        asked = [each for each in asked if not _CLASSES.fullmatch(each[0])]
    holders, absent = [], None
    for word, more, is_sure in asked:
        # "For each city" means the rows of cities.csv, or the findings of a job that extracts.
        is_kind = "clair_label" in subtask.empty and _KINDS.fullmatch(word) and stems(word)[0] not in in_name
        if holder := _column_with([word, *more.split()], profile, read):
            holders.append(holder)
        elif is_sure and (is_kind or not _NO_FILTER.fullmatch(word)) and not own.search(word + more):
            absent = word
    return holders, absent


def _values(
    request: str, rest: str, profile: Profile, own: re.Pattern[str], read: Collection[str]
) -> Iterator[tuple[str, Mention]]:
    """Yield the values that the request names, with their columns. The column with the fewest values wins."""
    columns = sorted(
        (name for name in profile.values if name not in read), key=lambda n: len(profile.values[n])
    )
    holders: dict[str, str] = {}
    for name in columns:
        if len(profile.values[name]) > 1 and (
            profile.is_category(name) or not profile.columns[name].is_prose()
        ):
            holders = dict.fromkeys(profile.values[name], name) | holders
    holders.pop("", None)
    taken: set[int] = set()
    found = find_names(request, sorted(holders, key=lambda value: len(profile.values[holders[value]])))
    for mention in sorted(found, key=lambda m: m.name != request[m.start : m.end]):
        column, words = holders[mention.name], request[mention.start : mention.end]
        if is_value(mention.name):
            meant = "year" in stems(column) or _follows(request[: mention.start], column)
        elif profile.is_category(column):
            meant = is_meant(request, mention) or _follows(request[: mention.start], column)
        else:
            meant = is_written_as_name(request, mention) or words == mention.name != words.lower()
        is_free = rest[mention.start : mention.end].strip("_ ")
        is_verb = re.match(r" (?:FILE|the|you)\b", request[mention.end :]) and not is_written_as_name(
            request, mention
        )
        if meant and is_free and not is_verb and mention.start not in taken and not own.fullmatch(words):
            taken.add(mention.start)
            yield column, mention
    # "Virgin" names "Virgin America".
    rest = blank(rest, (mention for mention in found if mention.start in taken))
    for word in _capitalised(rest, own):
        stem = stems(word.name)[0]
        whole = [
            value for value, name in holders.items() if profile.is_category(name) and stem in stems(value)
        ]
        if 0 < len(whole) <= _MOST_TOPICS and len({holders[value] for value in whole}) == 1:
            yield from ((holders[value], Mention(value, word.start, word.end)) for value in whole)


def _follows(before: str, column: str) -> bool:
    """Say whether a value follows its column's name, as in "store 12" or "verified is no"."""
    return stems(re.sub(r"(?: (?:is|of|=+))? ?\W?$", "", before[-60:]))[-1:] in [
        (stem,) for stem in stems(column)
    ]


def _groups(request: str, mention: Mention, role: str, profile: Profile) -> bool:
    if role == "grouping":
        is_id = profile.columns[mention.name].is_id()
        return profile.is_category(mention.name) or (mention.name in profile.values and not is_id)
    asks_which = re.search(
        r"\b(?:which|what|each|every|across|between|compare)(?: the)? $", request[: mention.start], re.I
    )
    return bool(asks_which) and profile.is_category(mention.name) and not _NO_FILTER.fullmatch(mention.name)


def _column_with(words: list[str], profile: Profile, read: Collection[str]) -> str | None:
    """Return the column of categories that has one of the words in its name: "agent" names "agent_name"."""
    wanted = {
        stem for word in words if not re.fullmatch(f"{ROWS}|{TEXTS}|in|of", word) for stem in stems(word)
    }
    found = [name for name in profile.values if name not in read and wanted.intersection(stems(name))]
    return min(filter(profile.is_category, found), key=lambda name: "id" in stems(name), default=None)


def _capitalised(rest: str, own: re.Pattern[str]) -> Iterator[Mention]:
    for found in re.finditer(r"\b[A-Z][^\W_]+", rest):
        word = Mention(found[0], *found.span())
        if is_written_as_name(rest, word) and not (
            _NO_FILTER.fullmatch(word.name) or own.fullmatch(word.name)
        ):
            yield word


def _topics(rest: str, text: Column, profile: Profile, own: re.Pattern[str]) -> dict[str, bool]:
    """Return the words by which the request may choose among the texts, and whether it surely does."""

    def occurs(word: str) -> bool:
        return any(mentions(cell, word) for cell in text.texts)

    rest = _PERIOD.sub("_", rest)
    topics = {word: False for word in _KIND.findall(rest) if occurs(word)}
    for word in _capitalised(rest, own):
        if _BEFORE_NAME.search(rest, 0, word.start) or _AFTER_NAME.match(rest, word.end):
            topics[word.name] = occurs(word.name)
    topics |= {words: occurs(words) for words in _TOPIC.findall(rest)}
    in_name = set(stems(profile.table.path.name if profile.table.path else ""))
    kept = [
        words
        for words in topics
        if not (_NO_FILTER.fullmatch(words) or own.search(words) or re.fullmatch(LANGUAGES, words, re.I))
        and not re.match(r"FILE|from |most ", words)
        and not in_name.issuperset(stems(words))
    ]
    return {words: topics[words] for words in kept} if len(kept) <= _MOST_TOPICS else {}


def _unknown_kinds(
    rest: str, profile: Profile, own: re.Pattern[str], topics: Collection[str], *, sources: bool
) -> list[str]:
    """Return the words before the rows' noun that nothing has honoured. The file's name gives nouns too.

    With `sources`, the words after "for" or "from" count as well.
    """
    table = profile.table
    in_name = stems(" ".join([table.path.stem if table.path else "", *table.sheets_read]))
    nouns = "|".join(
        [
            TEXTS,
            ROWS,
            "(?:customer|user|client|guest|order|product)s",
            *(f"{re.escape(stem)}e?s" for stem in in_name),
            "_+s?(?= (?:in|of|from) FILE)",
        ]
    )
    honoured = {*in_name, *(stem for topic in topics for stem in stems(topic))}
    rest = own.sub("_", rest)
    found = re.findall(rf"{_OPENER}((?:[^\W\d_][^\W_]*[ -]){{1,2}})(?:{nouns})(?!\w)", rest, re.I)
    unknown = []
    for phrase in (*found, *(_SOURCE.findall(rest) if sources else ())):
        words = [
            word for word in phrase.split() if not _NO_FILTER.fullmatch(word) and not _IDLE.fullmatch(word)
        ]
        if not honoured.issuperset(stems(" ".join(words))):
            unknown.append(" ".join(words))
    return list(dict.fromkeys(unknown))[:_MOST_TOPICS]


def _without_conditions_on(rest: str, honoured: list[Mention]) -> str:
    """Blank the "where" or "only" beside a column or value that the job does honour."""
    marks = (Mention("", *found.span()) for found in _CONDITION.finditer(rest))
    near = (
        mark
        for mark in marks
        for mention in honoured
        if 0 <= mention.start - mark.end < _REACH
        or (
            mark.start == mention.end + 1
            and re.match(r"only(?:\W*$| (?:in|of|from) FILE|[.,?])", rest[mark.start :])
        )
    )
    return blank(rest, near)


def _condition(rest: str, profile: Profile, own: re.Pattern[str], *, by_number: bool) -> str | None:
    in_name = set(stems(profile.table.path.name if profile.table.path else ""))
    periods = [found for found in _PERIOD.finditer(rest) if not in_name.issuperset(stems(found[0]))]
    found = (
        (_has_dates(profile) and next(iter(periods), None))
        or next((found for found in _SLICE.finditer(rest) if not own.match(found[0])), None)
        or (not by_number and _COMPARISON.search(rest))
        or _CONDITION.search(rest)
        or (not own.fullmatch("language") and re.search(rf"\b{LANGUAGES} (?:{TEXTS}|ones)\b", rest, re.I))
    )
    if found:
        return f'the task chooses rows by "{found[0].strip()}", and a job reads all rows'
    if not profile.complete and (name := next(_capitalised(rest, own), None)):
        return f'"{name.name}" may choose rows, and the table is too long to look for it'
    return None


def _has_dates(profile: Profile) -> bool:
    by_month = sum(map(bool, map(month_in, profile.table.sheets_read))) > 1
    return by_month or any(map(_is_period, profile.columns.values()))


def _is_period(column: Column) -> bool:
    if not set(column.words).isdisjoint(("date", "time", "timestamp", "created", *_UNITS)):
        return True
    with suppress(InputError):  # They are dates, with the day or the month first.
        return bool(column.cells and read_dates(column.name, column.cells))
    return True
