"""The query that a request gives for similarity, and the topic by which it chooses texts."""

import re

from clair.offload.intent.lists import QUOTED, unquote

_QUERY = re.compile(
    r"\b(?:(?:similar(?:ity)?|close(?:st|r)?|nearest|relevant|relevance|related)(?: in meaning)?"
    r"(?: (?:are|is)\b[^:\"“]{1,60}?)? (?:to|with)|like(?= [\"'“‘])|resembl\w+|against"
    r"|best match(?:es)?(?: for)?|query|match(?:es)?)"
    r"(?: (?:the|this|my) (?:query|text|sentence|phrase|question|one))?:?\s+",
    re.I,
)
_QUERY_END = re.compile(
    r" (?:in|from|among|within) (?:the \w+ (?:column )?(?:of|in) )?FILE|[?\n]|[.:](?:\s|$)"
)
_NO_QUERY = re.compile(
    r"each other|one another|FILE|(?:the )?(?:others?|rest)\b|.*\bcolumn\b|\w+_\w+\b", re.I
)
_TOPIC = re.compile(
    r"(?<!me )\b(?:about|regarding|concerning|related to|mention(?:s|ing)?) (?!th[ie]se?\b)", re.I
)
_TOPIC_WORDS = 8


def topic_in(request: str) -> str | None:
    """Return the "lost bags" of "how many comments are about lost bags?"."""
    for lead in _TOPIC.finditer(request):
        topic = _QUERY_END.split(request[lead.end() :], 1)[0].partition(", ")[0].strip(" \"'“”‘’")
        if topic and "FILE" not in topic and len(topic.split()) <= _TOPIC_WORDS:
            return topic
    return None


def query_in(request: str) -> str | None:
    leads = list(_QUERY.finditer(request))
    for lead in leads:
        if quotation := QUOTED.match(request, lead.end()):
            return unquote(quotation)
    for lead in leads:
        rest = _QUERY_END.split(request[lead.end() :], 1)[0].strip()
        if rest and not _NO_QUERY.match(rest):
            return rest
    return None
