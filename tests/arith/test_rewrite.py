"""Substituting in a term is the same as changing the point at which it is evaluated."""

import random

import pytest

from tests.rules import twins as t
from tests.rules.twins import BOUNDED, GRID, INDEX, x, y, z
from tripcount.arith.fold import open_sum
from tripcount.arith.rewrite import Substitution, affine, coefficients, polynomial, substitute
from tripcount.arith.terms import FALSE, TRUE, ZERO

X, Y, Z = BOUNDED


def assert_substitutes(node, replacements):
    moved = GRID.where({variable: new.values for variable, new in replacements.items()})
    result = substitute(node, {variable: new.node for variable, new in replacements.items()})
    GRID.require(GRID(result) == moved(node), True, (node, result))


@pytest.mark.parametrize("seed", range(3))
def test_substitution_is_simultaneous(seed):
    rng = random.Random(seed)
    for _ in range(40):
        maker = t.Maker(rng)
        replacements = {X: rng.choice((z, y - 3, maker.term(1) % 5)), Y: rng.choice((x % 8, t.twin(2)))}
        assert_substitutes(maker.term(3).node, replacements)
        assert_substitutes(maker.condition(2).node, replacements)


def test_a_sum_neither_captures_nor_gives_up_its_index():
    total = open_sum((t.index * y % 3).node, INDEX, (z + t.index % 2).node)
    assert_substitutes(total, {Y: t.index})
    assert_substitutes(total, {INDEX: y})


def test_a_settled_test_settles_its_negation():
    settle = Substitution({}, {(x > 0).node: TRUE})
    assert settle((x <= 0).node) is FALSE
    assert settle(t.select(x > 0, y, z).node) is y.node
    assert settle((x > 1).node) is (x > 1).node


def test_coefficients():
    assert coefficients((x * x * y - 3).node, X) == [t.twin(-3).node, ZERO, y.node]
    assert affine((x * z + y + x).node, X) == (y.node, (z + 1).node)
    assert affine((x * x).node, X) is None
    assert polynomial((x + x // 2).node, X) is None
