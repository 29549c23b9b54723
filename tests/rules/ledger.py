"""Finds the rules that no check has reached.

A rule is a `return` or `yield` that gives a result, and each arm of `a if c else b` there is one of its
own. While a check runs, the watched functions are swapped for copies that note each rule that fires.
The notes count only if the check passes and says that it compared something.
"""

import ast
import gc
import importlib
from contextlib import contextmanager
from pathlib import Path
from types import CodeType, FunctionType

import pytest

from tripcount.arith.context import Context

_HOOK = "_rule_fired"


def modules_of(package):
    """Every module under a package's directory, so that a new file is watched without being named."""
    root = Path(package.__file__).parent
    names = [path.relative_to(root).with_suffix("").parts for path in sorted(root.rglob("*.py"))]
    return [
        importlib.import_module(".".join((package.__name__, *parts)).removesuffix(".__init__"))
        for parts in names
    ]


def _is_refusal(node):
    return ast.unparse(node) in ("None", "False", "[]", "()", "{}")


class _Marker(ast.NodeTransformer):
    def __init__(self, path, rules):
        self._path, self._rules = path, rules

    def visit_FunctionDef(self, node):
        return node if node.name in ("__repr__", "__iter__", "__len__") else self.generic_visit(node)

    def _statement(self, node):
        node.value = node.value and self._mark(node.value)
        return node

    visit_Return = visit_Yield = visit_YieldFrom = _statement

    def _mark(self, node):
        if isinstance(node, ast.IfExp):
            node.body, node.orelse = self._mark(node.body), self._mark(node.orelse)
            return node
        if _is_refusal(node):
            return node
        self._rules.append(f"{self._path}:{node.lineno}: {ast.unparse(node)[:90]}")
        call = ast.Call(ast.Name(_HOOK, ast.Load()), [ast.Constant(len(self._rules) - 1), node], [])
        return ast.copy_location(call, node)


def _codes(code):
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield inner
            yield from _codes(inner)


class Ledger:
    """`checks` maps names to functions, each of which returns how many comparisons it made."""

    def __init__(self, modules, checks=()):
        self._modules, self.checks = modules, dict(checks)
        self._sources = [Path(module.__file__).read_text(encoding="utf-8") for module in modules]
        self._rules, self._swaps = [], None
        self._fired, self._checked, self._passed = set(), set(), set()

    def each(self):
        """Parametrizes a test by the name of a check."""
        return pytest.mark.parametrize("name", self.checks)

    def run(self, name):
        if name not in self._passed:
            with self._watching():
                assert self.attempt(self.checks[name]), f"the check {name!r} compared nothing"
            self._passed.add(name)

    def attempt(self, work, effort=1):
        """Within a check: forget the rules that `work` fires unless it compares something."""
        with self.aside() as fired, Context(effort):  # an answer remembered from before would hide its rule
            compared = work()
        if compared:
            self._checked |= fired
        return compared

    @contextmanager
    def aside(self):
        """Rules that fire in here are not credited."""
        outer, self._fired = self._fired, set()
        try:
            yield self._fired
        finally:
            self._fired = outer

    def unchecked(self):
        """Runs whichever checks have not passed yet, so the order and choice of tests do not matter."""
        for name in self.checks:
            self.run(name)
        self._prepare()
        return [rule for number, rule in enumerate(self._rules) if number not in self._checked]

    def assert_complete(self):
        if missing := self.unchecked():
            pytest.fail("No check reaches these rules; add an input for each:\n" + "\n".join(missing), False)

    def _note(self, number, result):
        if result is not None:
            self._fired.add(number)
        return result

    def _prepare(self):
        if self._swaps is not None:
            return
        marked = {}
        for module, source in zip(self._modules, self._sources, strict=True):
            tree = _Marker(module.__file__, self._rules).visit(ast.parse(source))
            for code in _codes(compile(ast.fix_missing_locations(tree), module.__file__, "exec")):
                if not code.co_name.startswith("<"):
                    marked[module.__name__, code.co_qualname, code.co_firstlineno] = code
        self._swaps = []
        for function in gc.get_objects():  # it finds methods, properties and decorated functions alike
            if type(function) is FunctionType:
                plain = function.__code__
                place = function.__globals__.get("__name__"), plain.co_qualname, plain.co_firstlineno
                if place in marked:
                    self._swaps.append((function, plain, marked[place]))

    @contextmanager
    def _watching(self):
        self._prepare()
        for module in self._modules:
            setattr(module, _HOOK, self._note)  # it stays, for closures that outlive the check
        for function, _, marked in self._swaps:
            function.__code__ = marked
        try:
            yield
        finally:
            for function, plain, _ in self._swaps:
                function.__code__ = plain
