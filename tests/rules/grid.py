"""The values of terms at every point of a box at once, as arrays of Python integers."""

import functools
import itertools
import operator

import numpy as np

from tripcount.arith import terms
from tripcount.arith.terms import Term


def lift(function, *arrays):
    """Apply a plain function at every point."""
    return np.asarray(np.frompyfunc(function, len(arrays), 1)(*arrays), dtype=object)


def digits(x, base):
    return next(k for k in itertools.count() if base**k > x)


def root(x, degree):
    found = 0
    for bit in reversed(range(max(x, 0).bit_length())):
        found += 1 << bit if (found + (1 << bit)) ** degree <= x else 0
    return found


_UNARY = {terms.Power: lambda x, base: base ** max(x, 0), terms.Digits: digits, terms.Root: root}
_TESTS = {terms.Ge: operator.ge, terms.Eq: operator.eq, terms.Ne: operator.ne}


class Grid:
    """Each variable has an axis of its own, or an array that says how it depends on the others."""

    def __init__(self, arrays):
        self.arrays = arrays
        self.shape = np.broadcast_shapes((1,), *[array.shape for array in arrays.values()])
        self._known = {}

    @staticmethod
    def over(variables, samples=None):
        """Every value of each variable, or its `samples`."""
        arrays = {}
        for axis, variable in enumerate(variables):
            values = (samples or {}).get(variable) or range(variable.low, variable.high + 1)
            shape = [-1 if other == axis else 1 for other in range(len(variables))]
            arrays[variable] = np.array(list(values), dtype=object).reshape(shape)
        return Grid(arrays)

    def where(self, arrays):
        return Grid(self.arrays | arrays)

    def full(self, value):
        return np.full([1] * len(self.shape), value, dtype=bool if isinstance(value, bool) else object)

    def __call__(self, node):
        if (known := self._known.get(node)) is None:
            known = self._known[node] = self._evaluate(node)
        return known

    def all(self, conditions):
        return functools.reduce(operator.and_, map(self, conditions), self.full(True))

    def require(self, good, among, what):
        """Assert `good` at the points `among`, and count them."""
        good, among = np.broadcast_arrays(np.asarray(good, bool), among)
        if (among & ~good).any():
            bad = np.broadcast_to(among & ~good, self.shape)
            place = tuple(np.argwhere(bad)[0])
            point = {v: np.broadcast_to(array, bad.shape)[place] for v, array in self.arrays.items()}
            raise AssertionError(f"false at {point}: {what() if callable(what) else what}")
        return int(among.sum())

    def _evaluate(self, node):
        match node:
            case Term():
                return sum((self(atom) * factor for atom, factor in node.parts), self.full(node.constant))
            case terms.Var():
                return self.arrays[node]
            case terms.Product(operands):
                return functools.reduce(operator.mul, map(self, operands))
            case terms.Division(dividend, divisor):
                apply = operator.floordiv if isinstance(node, terms.Floor) else operator.mod
                return apply(self(dividend), np.where(self(divisor) == 0, 1, self(divisor)))
            case terms.Extreme(operands):
                pick = np.maximum if isinstance(node, terms.Max) else np.minimum
                return functools.reduce(pick, map(self, operands))
            case terms.Select(condition, then, otherwise):
                return np.where(self(condition), self(then), self(otherwise))
            case terms.Unary(operand, base):
                return lift(functools.cache(lambda x: _UNARY[type(node)](x, base)), self(operand))
            case terms.BitAnd(left, right):
                return self(left) & self(right)
            case terms.Element(_, index, low, high):  # any table will do
                return low + (self(index) * 7 + 3) % (high - low + 1)
            case terms.Sum(body, index, count):
                counts = self(count)
                items = [self.where({index: self.full(k)})(body) * (k < counts) for k in range(counts.max())]
                return sum(items, self.full(0))
            case terms.Comparison(term):
                return _TESTS[type(node)](self(term), 0)
            case terms.And(operands):
                return self.all(operands)
            case terms.Or(operands):
                return functools.reduce(operator.or_, map(self, operands), self.full(False))
        raise TypeError(f"give {type(node).__name__} its meaning here")
