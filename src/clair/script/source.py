"""Read from a script's source what its author expects of `call`. A wrong guess would cost a turn."""

import ast
from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import accumulate

from clair.script.names import Names
from clair.script.uses import Use, UseFinder

PRELUDE = """
import collections, csv, datetime, itertools, json, math, re, statistics
from collections import Counter, defaultdict
from json import loads as _loads

_TEXTS, _VALUES = (str, bytes), (dict, list, str, int, float)

def _ld(text, **options):
    return _loads(text, **options) if isinstance(text, _TEXTS) else text

async def _ga(*results, return_exceptions=False):
    values = []
    for each in results:
        try:
            values.append(each if each is None or isinstance(each, _VALUES) else await each)
        except Exception as error:
            if not return_exceptions:
                raise
            values.append(error)
    return values
"""
"""Runs before each script. A forgotten import would fail only after the calls above it had run."""

LENIENT = {"json.loads": "_ld", "asyncio.gather": "_ga"}
"""Functions that would refuse a result of `call`, which is already parsed and needs no `await`."""
_MAX_CHARACTERS = 100_000


@dataclass(frozen=True)
class ScriptSource:
    code: str
    """With lenient functions in place. Every byte keeps its offset."""
    uses: Mapping[int, Use] = field(default_factory=dict)
    """What the script does with the result of the call at each offset."""


def read_source(code: str) -> ScriptSource:
    try:
        return _read(code) if len(code) <= _MAX_CHARACTERS else ScriptSource(code)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return ScriptSource(code)


def _read(code: str) -> ScriptSource:
    tree = ast.parse(code)
    data, names = bytearray(code.encode()), Names(tree)
    starts = [0, 0, *accumulate(map(len, data.splitlines(keepends=True)))]
    finder, uses = UseFinder(names), {}
    for node in ast.walk(tree):
        if not isinstance(node, ast.Call):
            continue
        callee, name = node.func, names.full_name(node.func)
        start, length = (
            starts[callee.lineno] + callee.col_offset,
            (callee.end_col_offset or 0) - callee.col_offset,
        )
        if name == "call":
            uses[start] = finder.use_of(node)
        elif name in LENIENT and callee.lineno == callee.end_lineno and length >= len(LENIENT[name]):
            data[start : start + length] = LENIENT[name].ljust(length).encode()
    return ScriptSource(data.decode(), uses)
