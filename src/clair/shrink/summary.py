"""Find a test run's summary by what every runner puts in one: counts of tests, outcomes, and a verdict."""

import re
from collections.abc import Iterator, Mapping
from functools import cache
from itertools import islice
from typing import Any

import re2

from clair.shrink.signals import byte_options, pattern_set
from clair.shrink.terminal import without_colours, without_stamps, without_tags

_TESTS = r"(?:tests?|specs?|examples?|scenarios?|assert(?:ion)?s?|runs|checks|(?:test ?)?cases|properties)"
_OUTCOME = r"(?:pass(?:ed|ing|es)?|succe(?:ss|sses|eded|ssful)|fail(?:s|ed|ing|ures?)?)"
_COUNT = r"(?:^|[\s(\[|,+])\d[\d,]*(?:%|/\d+)? "
_TESTS_COUNTED = rf"(?i){_COUNT}(?:\w+ )?{_TESTS}\b|\b{_TESTS}(?: \w+)? ?[:=] *\d|^\W*{_TESTS} +\d"
_OUTCOMES_COUNTED = (
    rf"(?i){_COUNT}\(?(?:\w+ ){{0,2}}(?:{_OUTCOME}|ok)\b|\b(?:{_OUTCOME} ?[:=]?|ok:) *\d+(?:$|[\s,;)\]|.])"
)
_VERDICT = (
    r"^\W*(?:OK|PASS(?:ED)?|Passed|SUCCESS|Success)(?:\W*$|!| \(| *\] \d|, but )"
    rf"|(?i:\ball (?:\d+ )?{_TESTS} (?:\w+ )?(?:{_OUTCOME}|ok)\b|\btests? summary\b"
    rf"|^\W*(?:\w+\] )?(?:build|tests?(?: run| suite| result)?|result|status)\W+(?:{_OUTCOME}|ok)\b)"
)
_EVIDENCE = {_TESTS_COUNTED: 1, _OUTCOMES_COUNTED: 2, _VERDICT: 2}
_SEARCHED_BYTES = 2_000_000
_MOST = 6
_LONGEST = 300
_NEAR = 3
_WRITTEN = re.compile(rb"""["'`#]|^\W*[a-z][\w.-]*(?::| ?=)|^\W*\w+\W*$""")
_WORD, _DIGITS = re.compile(rb"[A-Za-z]{3,}"), re.compile(rb"\d+")
_NUMBER = re.compile(rb"(?<![\w.:/-])\d{1,9}(?![\w.:/-])")


def summary_lines(lines: list[bytes], shapes: list[bytes], repeats: Mapping[bytes, int]) -> list[int]:
    """Return the numbers of the few lines that sum up a run, the surest first."""
    last = sorted(dict(zip(shapes, range(len(shapes)), strict=True)).values())
    short = [number for number in last if len(lines[number]) <= _LONGEST]
    text = b"\n".join(without_tags(without_stamps([lines[number] for number in short])))
    scores: dict[int, float] = {}
    index = position = 0
    for found in _any_evidence().finditer(text):
        index += text.count(b"\n", position, found.end())
        position = found.end()
        score = _score(text[text.rfind(b"\n", 0, position) + 1 : position])
        # What is said again and again is said of one test, or of one file.
        scores[short[index]] = score - 0.5 * (repeats.get(shapes[short[index]], 1) > 3)
    ranked = sorted(scores, key=lambda number: (-scores[number], -number))
    chosen: list[int] = []
    for number in ranked[: _MOST * 4]:
        if len(chosen) < _MOST and (
            not chosen or scores[number] >= 2 or any(abs(number - other) <= _NEAR for other in chosen)
        ):
            # Of several suites, the last may be an empty one.
            alike = [other for other, shape in enumerate(shapes) if shape == shapes[number]]
            largest = max(reversed(alike), key=lambda other: sum(map(int, _NUMBER.findall(lines[other]))))
            chosen += dict.fromkeys([largest, number])
            # A table has its figures under its heading.
            if b"|" in lines[number] and b"|" in b"".join(lines[number + 1 : number + 2]):
                chosen.append(number + 1)
    return [number for number in chosen if scores.get(number, 1) > 0]


def is_summary(line: bytes) -> bool:
    """Say whether a line sums up a run. "3 failed attempts to reach him" has too many words for that."""
    score = _score(line) if len(line) <= _LONGEST else 0
    return score > 2 or (score == 2 and len(_WORD.findall(line)) <= 2 * max(len(_DIGITS.findall(line)), 1))


def summaries(data: bytes) -> Iterator[bytes]:
    """Yield the lines towards the end of a text that sum up a run, and are no setting or quotation."""
    text = without_colours(data[-_SEARCHED_BYTES:]).replace(b"\r", b"\n")
    ends = (found.end() for found in islice(_any_evidence().finditer(text), 5_000))
    lines = (text[text.rfind(b"\n", 0, end) + 1 : end] for end in ends)
    return (line for line in lines if is_summary(line) and not _WRITTEN.search(line))


def _score(line: bytes) -> int:
    weights = list(_EVIDENCE.values())
    return sum(weights[number] for number in pattern_set(*_EVIDENCE).Match(line) or ())


@cache
def _any_evidence() -> Any:
    """Match from the first evidence in a line to the line's end."""
    options = byte_options()
    options.never_nl = True
    return re2.compile(f"(?m)(?:{'|'.join(f'(?:{pattern})' for pattern in _EVIDENCE)}).*".encode(), options)
