"""Where a script binds each name, and which reads see each binding."""

import ast
from bisect import bisect_right
from collections import defaultdict

_COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
_SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda, *_COMPREHENSIONS)
_Binding = ast.Name | ast.arg | ast.FunctionDef


class Names:
    """A read sees the last binding above it in its scope, or else the first. Branches are ignored."""

    def __init__(self, tree: ast.AST) -> None:
        self.parents = {child: node for node in ast.walk(tree) for child in ast.iter_child_nodes(node)}
        self.reads: dict[ast.AST, list[ast.Name]] = defaultdict(list)
        """By binding."""
        self.bindings: dict[ast.AST, _Binding] = {}
        """By read."""
        self._imported: dict[str, str] = {}
        bound: dict[tuple[ast.AST | None, str], list[_Binding]] = defaultdict(list)
        for node, parent in self.parents.items():
            match node:
                case ast.Name(id=name, ctx=ast.Store()) | ast.arg(arg=name) | ast.FunctionDef(name=name):
                    bound[self.scope_of(node), name].append(node)
                case ast.alias(name=name, asname=alias):
                    module = f"{parent.module}." if isinstance(parent, ast.ImportFrom) else ""
                    self._imported[alias or name] = module + name
        for bindings in bound.values():
            bindings.sort(key=self._holds_from)
        for node in self.parents:
            if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load):
                scope = self.scope_of(node)
                while scope and (scope, node.id) not in bound:
                    scope = self.scope_of(scope)
                if seen := bound.get((scope, node.id)):
                    above = bisect_right(seen, (node.lineno, node.col_offset), key=self._holds_from)
                    self.bindings[node] = seen[max(above - 1, 0)]
                    self.reads[self.bindings[node]].append(node)

    def full_name(self, node: ast.AST) -> str:
        """Return `json.loads` for any way to import and name it."""
        match node:
            case ast.Name(id=name) if node not in self.bindings:
                return self._imported.get(name, name)
            case ast.Attribute(value=ast.Name() as module, attr=name):
                return f"{self.full_name(module)}.{name}"
        return ""

    def scope_of(self, node: ast.AST) -> ast.AST | None:
        """Return the function or comprehension around a node, or None at the top level."""
        scope = self.parents.get(node)
        while scope and not isinstance(scope, _SCOPES):
            scope = self.parents.get(scope)
        return scope

    def _holds_from(self, binding: _Binding) -> tuple[int, int]:
        """In `x = x.strip()`, the read still sees the earlier binding."""
        if isinstance(statement := self.parents[binding], ast.Assign | ast.AnnAssign):
            return statement.end_lineno or 0, statement.end_col_offset or 0
        return binding.lineno, binding.col_offset
