"""Regular expressions on RE2, which never backtracks, whatever the pattern."""

import re
import time
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import islice, product
from typing import Any

import re2

from clair.errors import InputError, LimitError
from clair.offload.backends.base import Backend, Item, Options, Result
from clair.offload.rows.months import ENGLISH_MONTHS
from clair.tokens import well_formed

MAX_PATTERN = 10_000
MAX_MATCHES = 10_000
MAX_SECONDS = 10
"""Both are for one cell. A search is linear in the text, but there can be one from each character."""
_TOO_MANY = f"only a cell's first {MAX_MATCHES:,} matches are kept: split it into rows"

_MONTH = "(?:" + "|".join(f"{name[:3].title()}(?:{name[3:]})?" for name in ENGLISH_MONTHS) + "|Sept)"
_DAY = r"(?:3[01]|[12]\d|0?[1-9])"
_NTH = rf"{_DAY}(?:st|nd|rd|th)?"
_SPACE = r"[ \x{a0}\x{202f}]"
_NUMBER = rf"(?:\d{{1,3}}(?:{_SPACE}\d{{3}}\b)+(?:[.,]\d+)?|\d+(?:[.,'’]\d+)*)"
_SIZE = r"(?:(?i:k|m|bn?| (?:thousand|million|billion|trillion))\b)?"
_SIGN = r"(?:\b(?:US|CA|AU|NZ|HK|[ACR]))?\p{Sc}"
_CODE = "(?:USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|NZD|SEK|NOK|DKK|PLN|CZK|BRL|MXN|ZAR|KRW|SGD|HKD)"
_CURRENCY = "(?:dollar|euro|pound|franc|peso|rupee|cent)s?|pence|yen|yuan"
_URL_PART = r"""[^\s\p{Z}<>"“”()\[\]，。、]"""
_DATE = (
    rf"(?i)\b(?:\d{{4}}[-/.](?:1[0-2]|0?[1-9])[-/.]{_DAY}(?:T\d\d:\d\d(?::\d\d(?:\.\d+)?)?Z?)?"
    rf"|{_DAY}/{_DAY}/(?:\d{{4}}|\d\d)|{_DAY}[-.]{_DAY}[-.]\d{{4}}|{_DAY}-{_MONTH}-(?:\d{{4}}|\d\d)"
    rf"|{_NTH}\.?(?: of)? {_MONTH}\.?,? \d{{4}}|{_MONTH}\.? {_NTH},? \d{{4}}"
    # Without a year, "may" and "march" are dates only with a capital.
    rf"|(?-i:{_NTH}(?: of)? {_MONTH}|{_MONTH}\.? (?:\d{{4}}|{_NTH})))\b"
)
NAMED = {
    "email": r"[\pL\pN_][\pL\pN._%+'-]*@(?:[\pL\pN-]+\.)+\pL{2,}",
    "url": rf"(?i)\b(?:(?:https?|ftp)://|www\.)(?:{_URL_PART}|\({_URL_PART}*\))*"
    rf"""(?:[^\s\p{{Z}}<>"“”()\[\]，。、.,;:!?'’*]|\({_URL_PART}*\))""",
    # The North American form comes first: its length is known, so a number after it is not swallowed.
    "phone": r"(?:\+1[ .-]?|\b1[ .-])?(?:\([2-9]\d\d\) ?|\b[2-9]\d\d(?:[./-] ?| ))\d{3}[ .-]\d{4}\b"
    r"|(?:\+\d{1,15}(?: ?\(\d{1,4}\) ?\d+|[ .-]\d\b)?|\(\d{2,5}\) ?\d+|\b0\d+)(?:[ ./-]\d{2,10})*\b"
    r"|\b\d+(?:[./-]\d+)*\b",
    "date": _DATE,
    "amount": rf"(?:{_SIGN}|\b{_CODE}){_SPACE}?-?{_NUMBER}{_SIZE}"
    rf"|\b{_NUMBER}{_SIZE}{_SPACE}?(?:\p{{Sc}}\B|{_CODE}\b|(?i:{_CURRENCY})\b)",
}
_SPELLINGS = {
    "email": "e?mail(?:address)?",
    "url": "url|link|weblink|webaddress|website",
    "phone": "(?:tele)?phone(?:number)?",
    "date": "date",
    "amount": "(?:money|currency|monetary)?amount|money|price",
}
_PHONE = re.compile(
    r"(?:\+|\(|1[ .-]\().*|0[\d /-]{8,}|0\d(?:\.\d\d){4}"
    r"|(?:1[ .-]?)?[2-9]\d\d[./-]? ?\d{3}[ .-]?\d{4}|\d{3}-\d{4}"
)


def pattern_name(pattern: str) -> str | None:
    """Return which named pattern is meant: "E-mail addresses" is `email`."""
    key = re.sub(r"[ _-]", "", pattern.casefold())
    return next((name for name, form in _SPELLINGS.items() if re.fullmatch(f"(?:{form})(?:e?s)?", key)), None)


def _patterns_in(pattern: str) -> list[str]:
    """Split "email, phone" into its named patterns. Anything else is one pattern."""
    names = [pattern_name(part) for part in re.split(r"(?:,? (?:and|or) |[,|])", pattern)]
    return list(dict.fromkeys(filter(None, names))) if all(names) else [pattern]


@lru_cache(maxsize=16)
def compile_pattern(pattern: str) -> Any:
    if len(pattern) > MAX_PATTERN:
        raise LimitError(f"the pattern is longer than {MAX_PATTERN:,} characters.")
    settings = re2.Options()
    settings.log_errors = False
    try:
        return re2.compile(NAMED.get(pattern_name(pattern) or "") or well_formed(pattern), settings)
    except re2.error as error:
        cause = error.args[0].decode(errors="replace") if isinstance(error.args[0], bytes) else str(error)
        raise InputError(
            f"the pattern is not valid: {cause[:200]}. Patterns are in RE2's syntax, which has no "
            f"lookaround and no backreferences. The named patterns are {', '.join(NAMED)}."
        ) from error


class Patterns(Backend):
    def run(self, items: Sequence[Item], options: Options) -> Result:
        patterns = {name: compile_pattern(name) for name in _patterns_in(options.pattern or "")}
        answers = []
        facts: dict[str, Any] = {}
        for item in items:
            matches: list[str] = []
            for text, (name, pattern) in product(item, patterns.items()):
                kept = filter(_is_phone if name == "phone" else None, _found(pattern, text))
                matches += islice(kept, MAX_MATCHES)
                if next(kept, None):
                    facts["limit"] = _TOO_MANY
            answers.append({"clair_matches": matches})
        return Result(answers, facts)


def _found(pattern: Any, text: str) -> Iterator[str]:
    deadline = time.process_time() + MAX_SECONDS
    for match in pattern.finditer(well_formed(text)):
        if time.process_time() > deadline:
            raise LimitError(
                f"the pattern took more than {MAX_SECONDS} s on a cell of {len(text):,} characters. "
                "Make it more specific, so that it cannot match the empty text, or split the cell."
            )
        yield match.group()


def _is_phone(digits: str) -> bool:
    """Dates, amounts and order numbers are runs of digits too."""
    shaped = 7 <= sum(map(str.isdigit, digits)) <= 15 and _PHONE.fullmatch(digits)
    return bool(shaped) and not compile_pattern("date").match(digits)
