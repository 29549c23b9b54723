"""Seeded random terms: folding, proving and simplifying, each against plain Python at every point."""

import random

import pytest

from tests.arith.random_terms import condition, term, values
from tripcount.arith.facts import NOTHING
from tripcount.arith.simplify import simplify


@pytest.mark.parametrize("batch", range(4))
def test_against_brute_force(batch):
    missed = proved = 0
    for seed in range(100 * batch, 100 * batch + 100):
        rng, pool = random.Random(seed), []
        (number, numbers), (fact, given), (goal, truths) = (
            term(rng, 3, pool),
            *(condition(rng, n, pool) for n in (1, 2)),
        )
        assert (values(number), values(goal)) == (numbers, truths)
        assert number.low <= min(numbers) <= max(numbers) <= number.high

        facts = NOTHING.assume(fact)
        follows = all(truth for truth, holds in zip(truths, given, strict=True) if holds)
        assert follows or not facts.proves(goal)
        proved += facts.proves(goal)
        missed += follows and not facts.proves(goal)
        for node, meaning in ((number, numbers), (goal, truths)):
            plain = values(simplify(node, facts))
            assert all(a == b for a, b, holds in zip(plain, meaning, given, strict=True) if holds)
    assert missed * 8 < proved
