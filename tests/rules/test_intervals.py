"""The cheap tier may fail to show a truth, but what it shows is true, and the ranges that it gives hold."""

import operator
import random
from functools import partial

import numpy as np
import pytest

from tests.rules import twins as t
from tests.rules.ledger import Ledger
from tests.rules.twins import GRID, maximum, minimum, natural, select, wide, x, y, z
from tripcount.arith import intervals
from tripcount.arith.facts import Facts
from tripcount.arith.fold import conjuncts
from tripcount.arith.intervals import Intervals
from tripcount.arith.rewrite import atoms
from tripcount.arith.terms import Comparison

LEAVES = (x, y, z), (x, y, z), (wide, natural, z), (wide, x, y)
RELATIONS = *(operator.ge, operator.lt) * 2, operator.eq, operator.ne


def shown(goal, *given):
    """Ask the cheap tier alone, and compare its verdict with every point where the facts hold."""
    conditions = [fact.node for fact in given]
    if is_shown := Facts().assume(*conditions).is_evident(goal.node):
        GRID.require(goal.values, GRID.all(conditions), f"{conditions} imply {goal.node}")
    return is_shown


def check_ranges(term, *given):
    """The range of the term, and of each atom in it, holds every value that the facts allow."""
    known = [part for fact in given for part in conjuncts(fact.node) if isinstance(part, Comparison)]
    tier = Intervals(
        lambda atom: [(fact, fact.term.coefficient(atom)) for fact in known if fact.term.coefficient(atom)]
    )
    for node in (term.node, *atoms(term.node)):
        low, high = tier.range(node)
        inside = (low <= GRID(node)) & (GRID(node) <= high)
        GRID.require(inside, GRID.all(known), f"{node} is in [{low}, {high}] given {known}")
    return tier.range(term.node)


def check_edges(term, *given):
    """Ask about the true extremes, which are the hardest to show, and their neighbours, which are false."""
    check_ranges(term, *given)
    values, among = np.broadcast_arrays(term.values, GRID.all([fact.node for fact in given]))
    least, most = (values[among].min(), values[among].max()) if among.any() else (0, 0)
    goals = term >= least, term > least, term <= most, term < most, term == least, term != most
    return sum(shown(goal, *given) for goal in (*goals, term != least - 1, term != most + 1))


def _combination(rng, pieces):
    chosen = rng.sample(pieces, rng.choice((1, 2, 2, 3)))
    return sum(piece * rng.choice((1, 1, -1, -1, 2, -2, 3, -5)) for piece in chosen) + rng.randint(-4, 4)


def chains(seed):
    """The facts and the question are sums of the same few atoms, so that they can cancel."""
    rng, proofs = random.Random(seed), 0
    for _ in range(60):
        leaves = rng.choice(LEAVES)
        pieces = [*leaves, *[t.Maker(rng, leaves).term(2) for _ in range(rng.randint(0, 2))]]
        sums = [_combination(rng, pieces) for _ in range(rng.randint(1, 4))]
        given = [rng.choice(RELATIONS)(one, 0) for one in sums]
        proofs += check_edges(_combination(rng, rng.choice((pieces, sums * 3))), *given)
    return proofs


def narrowed(seed):
    """The facts bound single atoms, which narrows the range of everything that is made of them."""
    rng, proofs = random.Random(seed), 0
    for _ in range(60):
        term = t.Maker(rng, rng.choice(LEAVES)).term(3)
        inner = [t.Twin(atom.term, GRID(atom)) for atom in atoms(term.node)] or [x]
        given = [
            rng.choice(RELATIONS)(rng.choice(inner), rng.randint(-4, 6)) for _ in range(rng.randint(1, 5))
        ]
        proofs += check_edges(term, *given)
    return proofs


# Each is a goal that must be shown, a neighbour that is false, and the facts.
THEOREMS = {
    "a bound": lambda: (wide + y >= 2, wide + y >= 3, wide > 1),
    "a value": lambda: (2 * wide + y <= 11, 2 * wide + y <= 10, wide == 2),
    "ends that are ruled out": lambda: (t.within(y, 2, 6), y >= 3, y != 0, y != 1, y != 7, y != 3),
    "a chain": lambda: (wide >= natural + 2, wide >= natural + 3, natural < x, x < wide),
    "an equality both ways": lambda: (wide == x + z, wide == x, wide == y + z, y == x),
    "a difference": lambda: (wide != x, wide != x + 1, wide > y, y >= x),
    "whole numbers": lambda: (wide >= x + 1, wide >= x + 2, 3 * wide >= 3 * x + y, y >= 1),
    "quotients": lambda: (natural // 2 <= natural, natural // 2 < natural),
    "one operand of an extreme": lambda: (minimum(wide, x) < y, minimum(wide, x) < y - 1, wide < y),
    "every operand of an extreme": lambda: (maximum(wide, x) < y, maximum(wide, z) < y, wide < y, x < y),
    "both arms of a choice": lambda: (
        select(z > 0, wide, x) < y,
        select(z > 0, wide, z) < y,
        wide < y,
        x < y,
    ),
    "a sum, whose index is not the one in the facts": lambda: (
        t.summed(t.index % 3, y) <= 6,
        t.summed(t.index % 3, y) <= 0,
        y <= 3,
        t.index % 3 == 0,
    ),
    "a remainder within one lap": lambda: (wide % 8 >= 5, wide % 8 >= 6, wide >= -3, wide <= -1),
}


def theorem(make):
    goal, neighbour, *given = make()
    assert not np.all(neighbour.values | ~GRID.all([fact.node for fact in given])), "the neighbour is true"
    assert not shown(neighbour, *given)
    return shown(goal, *given)


RULES = Ledger(
    [intervals],
    {name: partial(theorem, make) for name, make in THEOREMS.items()}
    | {f"{f.__name__} {seed}": partial(f, seed) for f in (chains, narrowed) for seed in range(4)},
)


@RULES.each()
def test_what_is_shown_is_true(name):
    RULES.run(name)


def test_every_way_of_showing_is_checked():
    RULES.assert_complete()


@pytest.mark.parametrize("scale", [2**1100, -(2**1100)], ids=["up", "down"])
def test_an_enormous_coefficient_of_an_unbounded_variable_shows_nothing(scale):
    assert not shown(wide * scale + natural >= 0, natural > 0)
