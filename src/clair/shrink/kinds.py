"""Tell what kind of output a text is, from a sample of its lines."""

import re
from collections import Counter
from typing import Literal

from clair.shrink.records import DATED, has_free_text, record_start
from clair.shrink.signals import pattern_set
from clair.shrink.summary import summaries
from clair.shrink.terminal import DIGITS, STAMP, without_colours, without_tags

Kind = Literal["json", "diff", "search", "log", "records", "document", "other"]
"""A `document` is source code, prose, a file read or fetched-back text. `other` may be any of them."""

_JSON_START = re.compile(rb'\s*(?:\{\s*"|\[\s*(?:["\[{]|(?:-?[\d.]+|true|false|null)\s*,))')
_FETCHED = re.compile(rb"clair get h-[0-9A-Za-z]{11}[^\n]*\s*(?:</\w+>\s*)?\Z")
_PATH = r"(?:[A-Za-z]:)?[^\s:]*[./\\][^\s:]*[A-Za-z_][^\s:]*"
_MARKS = {
    "stamp": rf"^(?:{STAMP.decode().replace('(?=', '(?:')})|^\S+ \S+ \S+ \[\d\d/\w+/\d{{4}}:",
    "report": (
        r"^(?:Traceback \(most|E   |FAIL(?:ED)?[: \t]+[^=\s]|--- FAIL|(?:not )?ok \d|npm (?:ERR|err|warn)"
        r"|(?:error|warning)(?:\[\w+\])?: |={3,} .*(?:test session|passed|failed|FAILURES).* ={3,}|##\["
        r"|make(?:\[\d+\])?: |Ran \d+ tests|Tests?: +\d|[\w.]*(?:Error|Exception): |test result: "
        r"|Found \d+ error|\S+:\d+(?::\d+)?:? (?:- )?(?:fatal )?(?:error|warning|note)\b"
        r"|\S+\(\d+,\d+\): (?:error|warning)| +\d+:\d+ +(?:error|warning) | +\d+ (?:passing|failing)"
        r"| *--> \S+:\d+:\d+$|\[?(?:ERROR|FATAL)(?:[\]:]| \w)|(?:panic|fatal): |Exception in thread "
        r"|(?:PHP )?(?:Parse|Fatal|Runtime) error(?::| near ))"
    ),
    "log": (
        r"^\W{0,3}(?:[\d:.,TZ/ -]+\W{0,3})?(?:\[\S+\] )?(?:INFO|DEBUG|WARN|WARNING|ERROR|TRACE|FATAL|PASS)"
        r"[\]: ]+[^=\s]| (?:PASSED|FAILED|SKIPPED)(?: +\[.*)?$|\.\.\. ?(?:ok|FAIL|ERROR)|\[ *\d+%\]$"
        r"|^\s+at \S.*:\d+\)?$|^\s*File \x22.*\x22, line \d+|^\s*(?:✓|✔|✗|✖)|^\[ *\d+(?:%|/\d+)\]"
        r"|^\s*(?:Compiling|Downloading|Collecting|Installing|Requirement already|Building|Unpacking) "
        r"|(?:^| )level=(?:info|debug|warn|error)|^(?:=== RUN|--- PASS|ok\s+\S+\s+\d|#\d+ )"
    ),
    "numbered": r"^\s*\d+(?:\t|→|:| ?\|)|^ +\d+(?: |$)",
    "diff": r"^(?:diff --git |@@ -\d+(?:,\d+)? \+\d+(?:,\d+)? @@|commit [0-9a-f]{40})",
    "match": rf"^{_PATH}(?::[^:]|:\d+:|-\d+-)",
    "path": r"^[\w.~/\\@+-]*[./\\][\w./\\@+-]*:?$|^[-dl][rwxsStT-]{9}|^[ │]*(?:│|├|└)",
    "folder": r"^\.?/\S*:$",
    "code": (
        r"^\s*(?:(?:async |pub |export |static )*(?:def|class|fn|func|function|struct|impl|interface|enum"
        r"|const|let|var) \w|import [\w{*\x22(]|from \S+ import |package [\w.]+;?$|#include|#define|#!/"
        r"|return\b|(?:public|private|protected) |[\w.\[\]]+ [-+:]?= \S|//|/\*|</?\w+[ >]|\x22{3}"
        r"|(?:if|for|while|elif|else|try|except|with)\b.*(?:[:{]|then|do)$|(?:SELECT|INSERT|CREATE|UPDATE) "
        r"|[\w.]+\(.*\)$|(?:fi|done|end)$|echo )|[;{}]$"
    ),
    "prose": (
        r"(?: [A-Za-z][a-z']*[,.;]?){10}|^[A-Z][^\s=:]*(?: [^\s=]+){7,}[.!?]$"
        r"|^(?:[\xc3-\xed][\x80-\xbf]+[ ,.]*){30}"
    ),
    "markdown": r"^(?:#{2,6} [\w`]|```)",
    "word": r"[A-Za-z]{3}",
    "setting": r"^ +(?:- )?[\w.-]+:(?: |$)|^[\w.-]+=",
    "cells": r"^[^,\t;]*(?:[,\t;][^ ,\t;][^,\t;]*){2}",
}
_NAMES = tuple(_MARKS)
_PRINTED = {"report", "log", "stamp"}
_SAMPLE_BYTES = 2500
_SAMPLE_LINES = 30


def kind_of(data: bytes) -> Kind:
    kind = _by_lines(data)
    return "records" if kind == "log" and holds_records(data) else kind


def holds_records(data: bytes) -> bool:
    """A log can have fields too, as TAP does, but many of its lines are ones that only a log has."""
    if (start := record_start(data)) is None:
        return False
    if start is DATED:
        return True
    lines = _sample(data)
    outer = [line.removeprefix(b"#") if line[1:2].isdigit() else line for line in lines if line[:2] != b"  "]
    printed = sum(1 for line in outer if _marks(line) & _PRINTED)
    return printed < len(lines) / (2.5 if has_free_text(start) else 8)


def _by_lines(data: bytes) -> Kind:
    if _FETCHED.search(data[-300:]):
        return "document"
    if _JSON_START.match(data, 0, 1000):
        return "json"
    lines = _sample(data)
    marks = [_marks(line) for line in lines]
    count = Counter(mark for found in marks for mark in found)
    half = len(lines) / 2
    if count["stamp"] > half:
        return "log"
    if count["numbered"] > half * 1.4 and count["report"] < 3:
        return "document"
    if any("diff" in found for found in marks[:8]) and b"\n@@ -" in data:
        return "diff"
    if count["match"] > half * 1.4 and count["report"] < half / 4:
        return "search"
    written = sum(1 for found in marks if found & {"code", "prose"} and not found & _PRINTED)
    printed = sum(1 for found in marks if found & _PRINTED)
    # Failure reports quote source code, so a few lines that only a tool would print outweigh many of code.
    evidence = 10 * count["report"] + 2 * printed
    if printed > 1 and evidence > max(written + 20 * count["markdown"], half / 2):
        return "log"
    if written > half / 2 or count["markdown"] > 1:
        return "document"
    if count["report"] > 1 or count["folder"] > 4 or count["path"] > half > 5:
        return "log"
    if written > half / 8 or count["cells"] > half:
        return "other"
    if any(summaries(data)):
        return "log"
    if count["setting"] > half:
        return "other"
    shapes = {line.translate(None, DIGITS) for line in lines}
    repetitive = len(shapes) < half / 2 and count["word"] > half > 5
    return "log" if repetitive or holds_a_report(data) else "other"


def holds_a_report(data: bytes) -> bool:
    """Say whether any line at all is one that only a compiler, a test runner or a CI service would print."""
    reports = pattern_set(f"(?m){_MARKS['report']}")
    return reports.Match(without_colours(data).replace(b"\r\n", b"\n")) is not None


def _sample(data: bytes) -> list[bytes]:
    """Return lines with words in them from the start, from three places in between, and from the end."""
    last = max(len(data) - _SAMPLE_BYTES, 0)
    sample = []
    for start in dict.fromkeys(last * quarter // 4 for quarter in range(5)):
        lines = without_colours(data[start : start + _SAMPLE_BYTES]).splitlines()
        lines = [line.rstrip() for line in (lines[start > 0 :] or lines) if line.strip()]
        sample += lines[-_SAMPLE_LINES:] if start == last else lines[:_SAMPLE_LINES]
    return without_tags(sample)


def _marks(line: bytes) -> set[str]:
    return {_NAMES[number] for number in pattern_set(*_MARKS.values()).Match(line[:300]) or ()}
