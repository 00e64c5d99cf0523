"""Which subtasks a task asks for, and over what. It is read clause by clause, apart from its items."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice, pairwise

from clair.offload.intent import phrases
from clair.offload.intent.labels import labels_in
from clair.offload.intent.lists import QUOTED, Split, splits, unquote
from clair.offload.intent.phrases import ENTITIES, FIRM, LOOSE, REGEX, ROWS, TABULAR, TEXT_CLASSES, TEXTS
from clair.offload.intent.places import SOURCE_CODE, places_in
from clair.offload.intent.result import Ask, Intent, Items, Triggered, ends

Found = dict[str, tuple[int, int] | None]
OWN_PATTERN = re.compile(
    r"\b(?:regexp?|regular expression|pattern|(?:match\w*(?: of| for)?|using|with)(?= \S*(?:\\[dwsb]"
    r"|\]\W))):? "
    r"""(?:r?"([^"\n]+)"|r?'([^'\n]+)'|`([^`\n]+)`|“([^”\n]+)”|/(\S+)/(?!\w)|(\S*[\\\[{]\S*?)(?=[.,]?(?:\s|$)))""",
    re.I,
)
# Patterns are compiled when first used, and most tasks need few of them.
_CLAUSE_END = (
    r"(?i)[.?!;]+\s+|\n+|,? (?:and )?then |, (?:and|but) (?=(?:is|are|how|do)\b)|,? and (?=(?:also|find|flag"
    r"|detect|extract|check|list|pull|tell|write|build|create|add|plot|save|export|classify|run|give|show"
    r"|draft|fix)\b)"
)
_DECLINED = r"\b(?:(?:do not|don't|no need to) (?:run|do|use|need|check)|skip|instead of|rather than)\b[^,:]*"
_SOME_ITEMS = rf"\b(?:these|those|them|each|following|below|QUOTE|{TEXTS}|rows|(?:this|my|our|the) {ROWS})\b"
_PREPOSITION = r"\b(?:of|in|from|by|per|on|across|for|with|about|to|as|out|that|FILE)\b"
# Every list and every name of a file, folder or handle has one of these.
_SIGN_OF_ITEMS = r"""[\n:："“„«「`‘/\\]|\B'|\.\w|[?.] \S|\s[-–—]\s|\bh-|folder|directory"""
_STATED = r" (?:mentioned|named|appear)\b"
_BRIEF_CHARS = 400
_LABELLERS = (phrases.LANGUAGE, phrases.SENTIMENT)
_CLASSIFIERS = (TABULAR, TEXT_CLASSES)


def recognise(task: str, triggered: Triggered, *, has_data: bool) -> Intent:
    task = task.strip()
    loose = has_data or re.search(_SIGN_OF_ITEMS, ends(task)) is not None
    if not loose and not _phrased(_wording(ends(task)), triggered, loose=False):
        return Intent()
    # A long brief for a programmer mentions many things, and its opening says what they are for.
    opening = _clauses(task[:_BRIEF_CHARS])[0].partition(": ")[0]
    if task[_BRIEF_CHARS:] and (
        re.search(phrases.ABOUT_CODE, _wording(opening))
        or (task[0] == "#" and SOURCE_CODE.search(ends(task)))
    ):
        return Intent()
    whole = _read(Split(task, []), triggered, has_data=has_data)
    listed = False
    for split in splits(task):
        if _names_places(split):
            continue
        intent = _read(split, triggered, has_data=has_data)
        if intent.asks and not has_data and not intent.places:
            return intent
        listed = listed or len(split.items) > (2 if split.plain else 1) or not split.items
    # Words inside a list ask for nothing, unless the list is one of steps to take with other data.
    return Intent() if listed and not has_data and not whole.places else whole


def _names_places(split: Split) -> bool:
    """Say whether the items are files, or a remark such as "they are in reviews.csv"."""
    texts = [str(text)[:300] for text in _lines(split.items)[:20]]
    found = [(text, place) for text in texts for place in places_in(text)[:1]]
    names = sum(text in place.names or place.end - place.start > len(text) / 2 for text, place in found)
    return bool(found) and (names == len(texts) or (split.plain and len(texts) < 3))


def _lines(items: Items) -> list[object]:
    return [*items.splitlines()] if isinstance(items, str) else items


def _read(split: Split, triggered: Triggered, *, has_data: bool) -> Intent:
    request = ends(split.request)
    # An expression of the user's own may look like a path.
    places = places_in(OWN_PATTERN.sub(lambda found: " " * len(found[0]), request))
    for place in reversed(places):
        request = f"{request[: place.start]}{'OUTPUT' if place.is_output else 'FILE'}{request[place.end :]}"
    inputs = tuple(place for place in places if not place.is_output)
    with_items = has_data or bool(inputs) or len(split.items) > 1
    unplaced, in_code = iter(inputs), False
    asks: list[Ask] = []
    remarks: list[str] = []
    for clause in _clauses(request):
        own = tuple(islice(unplaced, clause.count("FILE")))
        labels, clause = labels_in(clause)
        wording = re.sub(_DECLINED, "", _wording(clause))
        # What follows "write a script" describes the script.
        in_code = in_code and not re.match(
            r"\W*(?:also|separately|what)\b|.*\b(?:these|following)\b", wording
        )
        if (in_code := in_code or bool(re.search(phrases.ABOUT_CODE, wording))) or not wording.strip():
            continue
        other_work = re.match(phrases.OTHER_WORK, wording)
        found = _phrased(wording, triggered, loose=with_items and not other_work)
        if not with_items and not re.search(_SOME_ITEMS, wording):
            found = {id: span for id, span in found.items() if span is None}
        asks += _asks(Ask("", own or inputs, clause, labels=labels), wording, found)
        remarks += [] if found or other_work else [clause]
    if split.items and all(re.fullmatch(r"[\W\d]+", str(item)) for item in _lines(split.items)):
        asks = [ask for ask in asks if ask.subtask in (phrases.ANOMALY, REGEX)]
    merged: dict[object, Ask] = {}
    for ask in asks:
        first = merged.setdefault(
            key := (ask.subtask in _CLASSIFIERS or ask.subtask, ask.pattern, ask.places), ask
        )
        merged[key] = first if first is ask else replace(first, request=f"{first.request}. {ask.request}")
    asks = [replace(ask, request=". ".join([ask.request, *remarks])) for ask in merged.values()]
    if places and not inputs and not asks:  # What reads like an output may be a table that is there.
        return Intent((), split.items, tuple(places), request)
    settled = asks or re.search(f"{_DECLINED}|{phrases.ABOUT_CODE}", _wording(request))
    return Intent(tuple(asks), split.items, inputs, request, "" if settled else ". ".join(remarks))


def _clauses(request: str) -> list[str]:
    masked = QUOTED.sub(lambda found: "x" * len(found[0]), request)
    marks = [(0, 0), *(found.span() for found in re.finditer(_CLAUSE_END, masked)), (len(request), 0)]
    return [request[one[1] : other[0]] for one, other in pairwise(marks)]


def _wording(request: str) -> str:
    """Return the request as the phrases expect it."""
    text = OWN_PATTERN.sub(" PATTERN ", request)
    text = QUOTED.sub(lambda found: "QUOTE" if unquote(found).count(" ") > 1 else unquote(found), text)
    parts = re.split(r"(FILE|OUTPUT|QUOTE|PATTERN|LABELS)", text.replace("’", "'").replace("*", ""))
    text = "".join(part if index % 2 else part.lower() for index, part in enumerate(parts))
    return re.sub(r"[^\S\n]+", " ", SOURCE_CODE.sub(" SOURCE", text))


def _phrased(wording: str, triggered: Triggered, *, loose: bool) -> Found:
    """Return the subtasks that the words ask for, with the span of each one's phrase. A trigger has none."""
    found: Found = dict.fromkeys(triggered(wording))
    # The user's own subtask is the better reading of loose words, as in "which are hostile?"
    for table in (FIRM, LOOSE) if loose and FIRM.keys() >= found.keys() else (FIRM,):
        for id, phrase in table.items():
            if id not in found and (match := re.search(rf"(?:\b|(?=n't))(?:{phrase})\b", wording)):
                found[id] = match.span()
    if TABULAR in found:  # In "predict satisfaction", the loose word names a column.
        found = {
            id: span
            for id, span in found.items()
            if id in _CLASSIFIERS or re.search(FIRM.get(id, ""), wording)
        }
    if phrases.MATCHING in found:  # "Duplicates" and "the same" are its words too.
        if REGEX in found or "QUOTE" in wording:  # Rows can also match a pattern or a query.
            del found[phrases.MATCHING]
        else:
            found.pop(phrases.SIMILARITY, None)
    # "Classify" and "predict" are also how people ask for every other subtask.
    others = {id: span for id, span in found.items() if id not in _CLASSIFIERS}
    return (
        {TEXT_CLASSES: found[TEXT_CLASSES]}
        if "LABELS" in wording and TEXT_CLASSES in found
        else others or found
    )


def _asks(base: Ask, wording: str, found: Found) -> Iterator[Ask]:
    """Yield a clause's asks. In "names, phone numbers and order ids", each thing of the list counts."""
    wanted: list[tuple[str, str | None]] = [(id, None) for id in found if id != REGEX]
    not_done: list[str] = []
    for thing, extracting, listed in _things(wording, found):
        patterns = [name for name, words in phrases.PATTERNS.items() if re.search(rf"\b(?:{words})$", thing)]
        if extracting and patterns:
            wanted.append((REGEX, patterns[0]))
        elif extracting and listed and re.search(rf"\b(?:names?|{phrases.NAMED})$", thing):
            wanted.append((ENTITIES, None))
        elif listed and thing.count(" ") < 4 and not _phrased(thing, lambda _: (), loose=True):
            not_done.append(thing)
    own = OWN_PATTERN.search(base.request)
    if REGEX in found and (own or REGEX not in dict(wanted)):
        wanted.append((REGEX, own and unquote(own)))
    labellers = [id for id in _LABELLERS if id in found and not re.search(",| and | or |&", wording)]
    for id, pattern in dict.fromkeys(wanted):
        phrase = wording[slice(*found.get(id) or (0, 0))]
        after = labellers[0] if labellers and labellers[0] != id else None
        yield replace(base, subtask=id, phrase=phrase, pattern=pattern, after=after, not_done=(*not_done,))
        not_done = []


def _things(wording: str, found: Found) -> Iterator[tuple[str, bool, bool]]:
    """Yield what stands beside a phrase, whether that phrase extracts, and whether they form a list."""
    cuts = [0, *(at for mark in re.finditer(_PREPOSITION, wording) for at in mark.span()), len(wording)]
    for start, end in zip(cuts[::2], cuts[1::2], strict=True):
        here = {id for id, span in found.items() if span and span[0] < end and start < span[1]}
        words = re.sub(_STATED, "", wording[start:end]).strip(" .,?:")
        things = re.split(r"(?:,| and| &)+ ", words) if here - {phrases.MATCHING} else []
        for number, thing in enumerate(things):
            yield thing, bool(here & {ENTITIES, REGEX}), bool(number) or " and " in words
