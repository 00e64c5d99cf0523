"""Read from a script's source what its author expects of `call`. A wrong guess would cost a turn."""

import ast
from collections import defaultdict
from dataclasses import dataclass
from itertools import accumulate, islice

PRELUDE = """
import collections, csv, itertools, json, math, re, statistics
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
_HEDGE_NODES = 150
_TEXT_METHODS = set(dir(str)) - set(dir(list))
_TEXT_ARGUMENTS = ("content", "text")


@dataclass(frozen=True)
class ScriptSource:
    code: str
    """With lenient functions in place. Every byte keeps its offset."""
    text_calls: frozenset[int] = frozenset()
    """The offsets of the calls whose result is used as a string, and so must not be parsed."""
    wrapper_keys: frozenset[str] = frozenset()
    """Where the script would look for that string in an object. An object with such a key stays parsed."""


def read_source(code: str) -> ScriptSource:
    try:
        tree = ast.parse(code) if len(code) <= _MAX_CHARACTERS else None
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        tree = None
    if tree is None:
        return ScriptSource(code)
    data, uses = bytearray(code.encode()), _Uses(tree)
    starts = [0, 0, *accumulate(map(len, data.splitlines(keepends=True)))]
    text_calls = set()
    for node in ast.walk(tree):
        if not isinstance(node, ast.Call):
            continue
        callee, name = node.func, uses.full_name(node.func)
        start, length = (
            starts[callee.lineno] + callee.col_offset,
            (callee.end_col_offset or 0) - callee.col_offset,
        )
        if name == "call" and uses.is_text(node):
            text_calls.add(start)
        elif name in LENIENT and callee.lineno == callee.end_lineno and length >= len(LENIENT[name]):
            data[start : start + length] = LENIENT[name].ljust(length).encode()
    return ScriptSource(data.decode(), frozenset(text_calls), frozenset(uses.wrapper_keys))


class _Uses:
    """Where a script binds and uses each name. Scopes are ignored: a name that is bound twice is unknown."""

    def __init__(self, tree: ast.AST) -> None:
        self._parents = {child: node for node in ast.walk(tree) for child in ast.iter_child_nodes(node)}
        self.wrapper_keys: set[str] = set()
        self._functions = {node.name: node for node in self._parents if isinstance(node, ast.FunctionDef)}
        self._imported: dict[str, str] = {}
        self._bindings: dict[str, int] = defaultdict(int)
        self._reads: dict[str, list[ast.AST]] = defaultdict(list)
        for node, parent in self._parents.items():
            match node:
                case ast.Name(id=name, ctx=ast.Load()):
                    self._reads[name].append(node)
                case ast.Name(id=name) | ast.arg(arg=name) | ast.FunctionDef(name=name):
                    self._bindings[name] += 1
                case ast.alias(name=name, asname=alias):
                    module = f"{parent.module}." if isinstance(parent, ast.ImportFrom) else ""
                    self._imported[alias or name] = module + name

    def full_name(self, node: ast.AST) -> str:
        """Return `json.loads` for any way to import and name it."""
        match node:
            case ast.Name(id=name) if name not in self._bindings:
                return self._imported.get(name, name)
            case ast.Attribute(value=ast.Name() as module, attr=name):
                return f"{self.full_name(module)}.{name}"
        return ""

    def is_text(self, node: ast.AST, *, hedged: bool = False) -> bool:
        """Say whether some use of a value needs a string, and none needs parsed JSON."""
        uses = [node]
        match self._parents[node]:
            case ast.Await() as awaited:
                return self.is_text(awaited, hedged=hedged)
            case ast.Assign(targets=[ast.Name(id=name)]) if self._bindings[name] == 1:
                uses = self._reads[name]
        needs = {(not hedged and self._is_unwrapped(use)) or self._needs_text(use) for use in uses}
        return needs - {None} == {True}

    def _is_unwrapped(self, node: ast.AST) -> bool:
        """Say whether a value becomes a string by way of `x["content"] if isinstance(x, dict) else x`."""
        outer, hedge = self._parents[node], None
        if isinstance(outer, ast.Call) and isinstance(outer.func, ast.Name):
            hedge = self._functions.get(outer.func.id)
        while not hedge and isinstance(outer, ast.Call | ast.Subscript | ast.Attribute):
            outer = self._parents[outer]
        choice = hedge or (outer if isinstance(outer, ast.IfExp) else None)
        parts = list(islice(ast.walk(choice), _HEDGE_NODES + 1)) if choice else []
        tests_type = any(isinstance(part, ast.Name) and part.id == "isinstance" for part in parts)
        if not tests_type or len(parts) > _HEDGE_NODES or not self.is_text(outer, hedged=True):
            return False
        self.wrapper_keys |= {
            p.value for p in parts if isinstance(p, ast.Constant) and isinstance(p.value, str)
        }
        return True

    def _needs_text(self, node: ast.AST) -> bool | None:
        """Return None for a use that takes either."""
        match self._parents[node]:
            case ast.Attribute(attr="count" | "index") as shared:
                # Lists have these too, but nobody looks for a line break in one.
                match self._parents[shared]:
                    case ast.Call(args=[ast.Constant(value="\n")]):
                        return True
            case ast.Attribute(attr=method):
                return method in _TEXT_METHODS
            case ast.Subscript(slice=index) if index is not node:
                return None if isinstance(index, ast.Slice) else False
            case ast.For() | ast.comprehension() | ast.Call(func=ast.Name(id="isinstance" | "type")):
                return False
            case ast.Call(func=callee) if self.full_name(callee).startswith("re."):
                return True
            case ast.keyword(arg=name) as keyword if name in _TEXT_ARGUMENTS:
                return self._is_argument(keyword) or None
            case ast.Dict(keys=keys, values=values) as arguments if node in values:
                key = next(key for key, value in zip(keys, values, strict=True) if value is node)
                named = isinstance(key, ast.Constant) and key.value in _TEXT_ARGUMENTS
                return (named and self._is_argument(arguments)) or None
        return None

    def _is_argument(self, node: ast.AST) -> bool:
        return isinstance(parent := self._parents[node], ast.Call) and self.full_name(parent.func) == "call"
