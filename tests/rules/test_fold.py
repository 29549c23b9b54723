"""Every folding rule, and the range of every kind of term. To check a new rule, add a line to DIRECTED."""

import itertools
import math
import random
from functools import partial

import numpy as np
import pytest

from tests.rules import twins as t
from tests.rules.ledger import Ledger
from tests.rules.twins import bit_and, maximum, minimum, natural, select, twin, wide, x, y, z
from tripcount.arith import floats, fold, terms
from tripcount.arith.interpret import Point
from tripcount.arith.rewrite import atoms
from tripcount.arith.terms import Element, Var


def has_even_steps(one):
    """Check `is_linear`, for a term that is linear just when each variable moves it by a fixed amount."""
    values = np.broadcast_to(one.values, t.GRID.shape)
    is_even = all(len(set(np.diff(values, axis=axis).flat)) == 1 for axis in range(len(t.BOUNDED)))
    assert one.node.is_linear == is_even, one.node
    return is_even


def floats_stay_in_range():
    """Check the range of each operation on floats, whose operands are any bits at all."""
    first, second = (Var(name, -(1 << 63), (1 << 63) - 1) for name in "ab")
    edges = [floats.to_bits(value) for value in (0.0, -0.0, -2.5, 1e300, -1e300, math.inf, math.nan)]
    for name in floats.Op:
        term = floats.apply(name, *[first.term, second.term][: 1 + (name in "+-*/")])
        for a, b in itertools.product(edges, repeat=2):
            assert term.low <= Point({first: a, second: b}).value(term) <= term.high
    return True


DIRECTED = {
    "floats": floats_stay_in_range,
    "small dividends": lambda: [
        op(y, y % 3 + c) for c in (6, 7, 8) for op in (t.Twin.__floordiv__, t.Twin.__mod__)
    ],
    "nested quotients": lambda: [(x // a + c) // b for a in (2, 3, -2) for b in (2, 3) for c in (-1, 0, 1)],
    "common factors": lambda: [((2 * x + c) // 4, (2 * x + c) % 4, (6 * x + c) % 4) for c in range(-3, 4)],
    "inner remainders": lambda: [(f * (x % m) * z + y) % 4 for f in (1, 2, 3) for m in (2, 3, 4, 8)],
    "ceilings": lambda: [t.ceiling(x, d) for d in (1, 2, 3, y + 1)],
    "nested extremes": lambda: [
        pick(f * maximum(x, z) + 1, y) for f in (-2, 1, 2) for pick in (maximum, minimum)
    ],
    "choices that are extremes": lambda: [
        select(test, x + c, y) for c in range(-2, 3) for test in (x >= y, x < y, x == y, x != y)
    ],
    "choices on one bit": lambda: [
        select(test, y + 3, y) for m in (2, 3) for c in (0, 1) for test in (x % m == c, x % m != c)
    ],
    "repeated choices": lambda: [
        select(c, select(x > 0, y, z), select(x > 0, z, 7)) for c in (x > 0, x <= 0)
    ],
    "choices with a wide wrap in both arms": lambda: [
        select(y > 1, wrap + z, wrap) for wrap in ((wide + 2**39) % 2**40, wide % 2**40)
    ],
    "tests of choices": lambda: [
        (select(x > 0, a, b) == 0, select(x > 0, a, b) > 0) for a in (0, 1, y + 1) for b in (0, 2, z)
    ],
    "tests of quotients": lambda: [(x // 3 >= c, x // 3 <= c, t.within(x // 2, c, y)) for c in (-1, 0, 1)],
    "tests of powers, digits and roots": lambda: [
        (f >= c, f <= c)
        for f in (
            t.power(2, y),
            t.power(3, x),
            t.digits(wide, 2),
            t.digits(y, 3),
            t.root(wide, 2),
            t.root(wide, 3),
        )
        for c in (*range(-1, 10), 300)
    ],
    "inequalities": lambda: [t.inequality(a != c) for a in (y, x, y + z) for c in (-2, 0, 1, 7)],
    "masks": lambda: [(bit_and(x, mask), bit_and(mask, wide), bit_and(mask, 6)) for mask in range(-9, 16)],
    "aligned operands": lambda: [bit_and(y % m, 4 * x + c) for m in (3, 4, 5) for c in (0, 2, 4)],
    "all ones or none": lambda: [bit_and(c - y % 2, x) for c in (-1, 0, 1)] + [bit_and(x, x)],
    "powers": lambda: [
        t.power(b, e + c) for b in (2, 3) for e in (y, z, natural, twin(3)) for c in (-1, 0, 2)
    ],
    "digits and roots": lambda: [
        f(e, b) for f in (t.digits, t.root) for b in (2, 3) for e in (y, y % 2 + 4, wide, twin(27), twin(0))
    ],
    "sums": lambda: [
        t.summed(body, n) for body in (x, t.index * x, t.index % 3, -t.index) for n in (y, z, -y, 1)
    ],
    "no limits": lambda: [
        (a // b, a % b, a * b, bit_and(a, b))
        for a in (wide, natural, x, -y - 1)
        for b in (wide, natural, x, -natural)
    ],
    "huge numbers": lambda: [
        wide * 2**1100 + y,
        x * 2**1100,
        (y * 2**600) * (y * 2**600 // 7),
        -natural * 2**1100,
    ],
    "absorption": lambda: [
        ((x > 0) & (c | (y > 2)), (x > 0) | (c & (y > 2))) for c in (x > 0, x <= 0, x > 1)
    ],
    "parallel tests": lambda: [((x > a) & (x > b), (x > a) | (x > b)) for a in range(3) for b in range(3)],
    "shared operands": lambda: [
        ((x > 0) & (y > 1)) | ((x > 0) & (z > 0)),
        ((x > 0) | (y > 1)) & ((x > 0) | (z > 0)),
    ],
    "choices of conditions": lambda: [
        t.choose(x > 0, a, b) for a in (y > 1, y >= 0, y < 0) for b in (y > 1, y >= 0, z > 0)
    ],
    "parts of conditions": lambda: [
        (t.every(c), t.some(c), t.indicator(c)) for c in ((x > 0) & (y > 1), (x > 0) | (y > 1))
    ],
    "plain integers": lambda: [t.Twin(3 - x.node, 3 - x.values), t.Twin(x.node - 3, x.values - 3)],
    "remainders within one lap": lambda: [  # folding leaves none of these, so they are built directly
        t.Twin(terms.Mod((v + c).node, terms.Term(m)).term, (v + c).values % m)
        for v in (y, z)
        for c in range(-10, 11)
        for m in (5, 8, 9)
    ],
    "linear terms": lambda: [
        has_even_steps(one) for one in (twin(3), x, 2 * x - y + 1, x * y, x + y // 2, maximum(x, z))
    ],
    "replaced atoms": lambda: t.Twin(
        (2 * x - y + 1).node.with_atoms({x.node.atom: (y + z - 3).node}.get), (y + 2 * z - 5).values
    ),
    "a lone atom replaced": lambda: [
        t.Twin((3 * one + 1).node.with_atoms({x.node.atom: (y - 3).node}.get), (3 * new + 1).values)
        for one, new in ((x, y - 3), (z, z))
    ],
    "negations, before they are remembered": lambda: [
        t.Twin(terms.Eq((x - 2).node)._negated(), x.values != 2),
        t.Twin(terms.Ne((x - 2).node)._negated(), x.values == 2),
        t.Twin(terms.Ge((x - 2).node)._negated(), x.values < 2),
        t.Twin(((x > 1) & (y > 1)).node._negated(), (x.values <= 1) | (y.values <= 1)),
    ],
    "a product of one": lambda: t.Twin(terms.product([x.node.atom]).term, x.values),
    "coefficients": lambda: [
        t.Twin(terms.Term((3 * x).node.coefficient(v)), twin(c).values)
        for v, c in zip(t.BOUNDED, (3, 0, 0), strict=True)
    ],
}


def at_random(seed):
    rng = random.Random(seed)
    for _ in range(100):
        maker = t.Maker(rng, rng.choice(((x, y, z), (x, y, z), (wide, natural, z))))
        maker.term(3), maker.condition(2)
    return True


RULES = Ledger([fold, terms], DIRECTED | {f"random {seed}": partial(at_random, seed) for seed in range(8)})


@RULES.each()
def test_folding_keeps_the_value_and_the_range_holds(name):
    RULES.run(name)


def test_every_rule_is_checked():
    RULES.assert_complete()


def test_a_false_rule_is_caught():
    with pytest.raises(AssertionError, match="false at"):
        t.Twin((x // 2 * 2).node, x.values)


def test_the_interpreter_agrees():
    rng = random.Random(0)
    made = [t.Maker(rng).term(3) for _ in range(150)] + [t.summed(t.index * x, y)]
    for one in made:
        if not any(isinstance(atom, Element) for atom in atoms(one.node)):
            for _ in range(10):
                values = {variable: rng.randint(variable.low, variable.high) for variable in t.BOUNDED}
                there = t.Grid.over(t.BOUNDED, {variable: [value] for variable, value in values.items()})
                assert Point(values).value(one.node) == there(one.node).item()
