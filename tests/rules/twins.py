"""Expressions that are folded by the engine and worked out in plain Python side by side.

Every operation compares the two at every point, and checks the range that the engine claims. So
writing down an expression that makes a rule fire is all that the rule's check takes.
"""

import operator

import numpy as np

from tests.rules import grid
from tests.rules.grid import Grid, lift
from tripcount.arith import fold
from tripcount.arith.rewrite import atoms
from tripcount.arith.terms import INFINITY, Element, Term, Var

BOUNDED = Var("twin.x", -6, 5), Var("twin.y", 0, 7), Var("twin.z", -2, 2)
ANY, NATURAL = Var("twin.any", -INFINITY, INFINITY), Var("twin.natural", 0, INFINITY)
INDEX = Var("twin.index", 0, INFINITY)
GRID = Grid.over(
    (*BOUNDED, ANY, NATURAL, INDEX), {ANY: (-70, -3, -1, 0, 1, 2, 65), NATURAL: (0, 1, 2, 9), INDEX: range(8)}
)


def _operation(build, meaning):
    def apply(*operands):
        operands = [twin(operand) for operand in operands]
        return Twin(build(*[o.node for o in operands]), lift(meaning, *[o.values for o in operands]))

    return apply


def _reflected(apply):
    return lambda a, b: apply(b, a)


class Twin:
    def __init__(self, node, values):
        self.node, self.values = node, values
        _agree(GRID(node) == values, node)
        if isinstance(node, Term):
            for part in (node, *atoms(node)):
                _agree((part.low <= GRID(part)) & (GRID(part) <= part.high), (part, part.low, part.high))

    __add__ = __radd__ = _operation(operator.add, operator.add)
    __mul__ = __rmul__ = _operation(operator.mul, operator.mul)
    __sub__ = _operation(operator.sub, operator.sub)
    __rsub__ = _reflected(__sub__)
    __neg__ = _operation(operator.neg, operator.neg)
    __floordiv__ = _operation(fold.floor, lambda a, b: a // (b or 1))
    __rfloordiv__ = _reflected(__floordiv__)
    __mod__ = _operation(fold.mod, lambda a, b: a % (b or 1))
    __rmod__ = _reflected(__mod__)
    __ge__ = _operation(fold.ge, operator.ge)
    __gt__ = _operation(fold.gt, operator.gt)
    __le__ = _operation(fold.le, operator.le)
    __lt__ = _operation(fold.lt, operator.lt)
    __eq__ = _operation(fold.eq, operator.eq)
    __ne__ = _operation(fold.ne, operator.ne)
    __and__ = _operation(fold.both, operator.and_)
    __or__ = _operation(fold.either, operator.or_)
    __invert__ = _operation(operator.invert, operator.not_)


def _agree(good, what):
    GRID.require(good, True, what)


def twin(value):
    return value if isinstance(value, Twin) else Twin(Term(value), GRID.full(value))


x, y, z, wide, natural, index = (Twin(v.term, GRID.arrays[v]) for v in (*BOUNDED, ANY, NATURAL, INDEX))

maximum = _operation(fold.maximum, max)
minimum = _operation(fold.minimum, min)
bit_and = _operation(fold.bit_and, operator.and_)
select = _operation(fold.select, lambda c, a, b: a if c else b)
choose = _operation(fold.choose, lambda c, a, b: a if c else b)
indicator = _operation(fold.indicator, int)
within = _operation(fold.within, lambda a, low, high: low <= a <= high)
ceiling = _operation(fold.ceiling, lambda a, b: -(-a // b))
power = _operation(lambda b, e: fold.power(b.value, e), lambda b, e: b ** max(e, 0))
digits = _operation(lambda a, b: fold.digits(a, b.value), grid.digits)
root = _operation(lambda a, b: fold.root(a, b.value), grid.root)
every = _operation(lambda c: fold.both(*fold.conjuncts(c)), bool)
inequality = _operation(fold.as_inequality, bool)
some = _operation(lambda c: fold.either(*fold.disjuncts(c)), bool)


def element(position):
    return Twin(Element("table", position.node, -2, 2).term, (position.values * 7 + 3) % 5 - 2)


def summed(body, count):
    """The sum of `body` for `index` in range(count), where the count is at most 8."""
    count = twin(count)
    values = np.where(index.values < count.values, body.values, 0).sum(axis=-1, keepdims=True)
    return Twin(fold.open_sum(body.node, INDEX, count.node), values)


_BINARY = (
    *(operator.add, operator.sub) * 2,
    *(operator.floordiv, operator.mod) * 2,
    *(operator.mul, maximum, minimum, bit_and),
)
_UNARY = (
    lambda t: power(2, minimum(t, 5)),
    lambda t: power(3, t % 3 + 1),
    lambda t: digits(t, 2),
    lambda t: digits(t, 3),
    lambda t: root(t, 2),
    lambda t: root(t, 3),
    element,
)
_TESTS = operator.ge, operator.lt, operator.le, operator.gt, operator.eq, operator.ne


class Maker:
    """Random twins. It reuses what it has made, for the coincidences that rules look for."""

    def __init__(self, rng, leaves=(x, y, z)):
        self._rng, self._leaves, self._terms, self._conditions = rng, leaves, [], []

    def term(self, depth):
        rng, roll = self._rng, self._rng.random()
        if self._terms and roll < 0.25:
            return rng.choice(self._terms)
        if depth == 0 or roll < 0.3:
            return twin(rng.randint(-3, 8)) if rng.random() < 0.2 else rng.choice(self._leaves)
        if roll < 0.45:
            made = select(self.condition(depth - 1), *self._pair(depth - 1))
        elif roll < 0.5:
            made = rng.choice(_UNARY)(self.term(depth - 1))
        else:
            made = rng.choice(_BINARY)(*self._pair(depth - 1))
        self._terms.append(made)
        return made

    def _pair(self, depth):
        if self._rng.random() < 0.4:
            return self.term(depth), twin(self._rng.choice((-4, -2, -1, 0, 1, 2, 2, 3, 4, 6, 8)))
        return self.term(depth), self.term(depth)

    def condition(self, depth):
        rng = self._rng
        if self._conditions and rng.random() < 0.25:
            return rng.choice(self._conditions) if rng.random() < 0.6 else ~rng.choice(self._conditions)
        if depth and rng.random() < 0.35:
            join = rng.choice((operator.and_, operator.or_))
            made = join(*[self.condition(depth - (rng.random() < 0.6)) for _ in range(2)])
        else:
            made = rng.choice(_TESTS)(*self._pair(depth))
        self._conditions.append(made)
        return made
