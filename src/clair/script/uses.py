"""Follow a call's result through a script's names and functions, to learn the form in which it is used."""

import ast
from collections.abc import Iterable
from dataclasses import dataclass, replace
from enum import Flag, auto
from itertools import islice

from clair.script.names import Names

_HEDGE_NODES = 150
_TEXT_METHODS = set(dir(str)) - set(dir(list))
_TEXT_ARGUMENTS = ("content", "text")
_TAKE_EITHER = ("print", "str", "json.loads", "json.dumps")


class Need(Flag):
    NOTHING = 0
    TEXT = auto()
    PARSED = auto()
    QUOTED = auto()
    """It is formatted into a text that is used as one. Python would write an object in its own syntax."""
    SEARCHED = auto()
    """`in` looks in it for something that is no constant."""
    UNKNOWN = auto()
    """It goes where it cannot be followed."""


@dataclass(frozen=True)
class Use:
    needs: Need = Need.NOTHING
    words: frozenset[str] = frozenset()
    """The constants that `in` may look for in it."""
    wrapper_keys: frozenset[str] = frozenset()
    """Where the script would look for its text in an object. An object with such a key stays parsed."""


def _together(uses: Iterable[Use]) -> Use:
    needs, words, keys = Need.NOTHING, set[str](), set[str]()
    for use in uses:
        needs |= use.needs
        words |= use.words
        keys |= use.wrapper_keys
    return Use(needs, frozenset(words), frozenset(keys))


def _is_text(use: Use) -> bool:
    return Need.TEXT in use.needs and Need.PARSED not in use.needs


class UseFinder:
    def __init__(self, names: Names) -> None:
        self._names = names
        self._parents = names.parents
        self._found: dict[ast.AST, Use] = {}
        self._item_words = _together(
            use
            for binding in list(names.reads)
            if self._is_loop_variable(binding)
            and not (use := self._of(binding)).needs & (Need.TEXT | Need.PARSED)
        ).words

    def use_of(self, call: ast.Call) -> Use:
        """A result that is put in a list or an object may meet the `in` of any loop."""
        use = self._of(call)
        return replace(use, words=use.words | self._item_words) if Need.UNKNOWN in use.needs else use

    def _is_loop_variable(self, binding: ast.AST) -> bool:
        while isinstance(binding, ast.Name | ast.Tuple):
            binding = self._parents[binding]
        return isinstance(binding, ast.For | ast.comprehension)

    def _of(self, node: ast.AST) -> Use:
        if node not in self._found:
            self._found[node] = Use(Need.UNKNOWN)  # For a function that calls itself.
            match node:
                case ast.FunctionDef():
                    self._found[node] = self._of_callers(node)
                case ast.arg() | ast.Name(ctx=ast.Store()):
                    self._found[node] = _together(map(self._of, self._names.reads[node]))
                case _:
                    self._found[node] = self._unwrapped(node) or self._in_parent(node)
        return self._found[node]

    def _of_callers(self, function: ast.FunctionDef) -> Use:
        """A function may wrap any tool, so one caller cannot ask for text for all."""
        calls = [self._parents[read] for read in self._names.reads[function]]
        uses = [self._of(call) if isinstance(call, ast.Call) else Use(Need.UNKNOWN) for call in calls]
        use = _together(uses)
        if any(Need.UNKNOWN in each.needs and not _is_text(each) for each in uses):
            return replace(use, needs=use.needs & ~(Need.TEXT | Need.QUOTED))
        return use

    def _unwrapped(self, node: ast.AST) -> Use | None:
        """See whether a value becomes a string by way of `x["content"] if isinstance(x, dict) else x`."""
        outer, hedge = self._parents[node], None
        if isinstance(outer, ast.Call):
            hedge = self._function(outer)
        while not hedge and isinstance(outer, ast.Call | ast.Subscript | ast.Attribute):
            outer = self._parents[outer]
        choice = hedge or (outer if isinstance(outer, ast.IfExp) else None)
        parts = list(islice(ast.walk(choice), _HEDGE_NODES + 1)) if choice else []
        tests_type = any(isinstance(part, ast.Name) and part.id == "isinstance" for part in parts)
        if not tests_type or len(parts) > _HEDGE_NODES:
            return None
        use = self._of(outer)
        if not _is_text(use) and not (use.words and use.needs == Need.NOTHING):
            return None
        return Use(Need.TEXT, wrapper_keys=_strings(parts))

    def _in_parent(self, node: ast.AST) -> Use:
        match parent := self._parents[node]:
            case ast.Await():
                return self._of(parent)
            case ast.Assign(targets=[ast.Name() as name]) | ast.AnnAssign(target=ast.Name() as name):
                return self._of(name)
            case ast.NamedExpr(target=name):
                return _together([self._of(name), self._of(parent)])
            case ast.Return() if isinstance(function := self._names.scope_of(parent), ast.FunctionDef):
                return self._of(function)
            case ast.Call(args=given) if function := self._function(parent):
                for argument, parameter in zip(given, function.args.args, strict=False):
                    if argument is node:
                        return self._of(parameter)
            case ast.Compare(left=left) if _tests_membership(parent) and left is not node:
                words = self._words(left)
                return Use(words=words) if words else Use(Need.SEARCHED)
            case ast.FormattedValue() if _is_text(self._of(self._parents[parent])):
                return Use(Need.QUOTED)
        return Use(self._need(node))

    def _need(self, node: ast.AST) -> Need:
        match self._parents[node]:
            case ast.Attribute(attr="count" | "index") as shared:
                # Lists have these too, but nobody looks for a line break in one.
                match self._parents[shared]:
                    case ast.Call(args=[ast.Constant(value="\n")]):
                        return Need.TEXT
            case ast.Attribute(attr=method):
                return Need.TEXT if method in _TEXT_METHODS else Need.PARSED
            case ast.Subscript(slice=index) if index is not node and not isinstance(index, ast.Slice):
                return Need.PARSED
            case ast.For() | ast.comprehension() | ast.Call(func=ast.Name(id="isinstance" | "type")):
                return Need.PARSED
            case ast.Call(func=callee) if self._names.full_name(callee).startswith("re."):
                return Need.TEXT
            case ast.Call(func=callee) if self._names.full_name(callee) in _TAKE_EITHER:
                return Need.NOTHING
            case ast.Expr():
                return Need.NOTHING
            case ast.BinOp(op=ast.Add(), left=left, right=right) if _strings([left, right]):
                return Need.TEXT
            case ast.keyword(arg=name) as keyword if name in _TEXT_ARGUMENTS and self._is_argument(keyword):
                return Need.TEXT
            case ast.Dict(keys=keys, values=values) as arguments if node in values:
                key = keys[values.index(node)]
                if not _strings([key]).isdisjoint(_TEXT_ARGUMENTS) and self._is_argument(arguments):
                    return Need.TEXT
        return Need.UNKNOWN

    def _words(self, node: ast.AST) -> frozenset[str]:
        """Return the strings that an expression stands for, if the source spells them out."""
        binding = self._names.bindings.get(node)
        match self._parents[binding] if binding else None:
            case ast.Assign(value=value):
                return _strings([value])
            case ast.For(iter=ast.List(elts=items) | ast.Tuple(elts=items)):
                return _strings(items)
            case ast.comprehension(iter=ast.List(elts=items) | ast.Tuple(elts=items)):
                return _strings(items)
        return _strings([node])

    def _function(self, call: ast.Call) -> ast.FunctionDef | None:
        binding = self._names.bindings.get(call.func)
        return binding if isinstance(binding, ast.FunctionDef) else None

    def _is_argument(self, node: ast.AST) -> bool:
        parent = self._parents[node]
        return isinstance(parent, ast.Call) and self._names.full_name(parent.func) == "call"


def _tests_membership(test: ast.Compare) -> bool:
    return len(test.ops) == 1 and isinstance(test.ops[0], ast.In | ast.NotIn)


def _strings(nodes: Iterable[ast.AST | None]) -> frozenset[str]:
    return frozenset(n.value for n in nodes if isinstance(n, ast.Constant) and isinstance(n.value, str))
