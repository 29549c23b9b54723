"""Expanding on a choice, or on the phase of a swap, never changes a value."""

import random
from functools import partial

from tests.rules.grid import Grid
from tests.rules.iterations import INDEX, k
from tests.rules.ledger import Ledger
from tests.rules.steps import WIDTH, A, B, choose, op, word
from tripcount.arith.fold import either, eq, gt, indicator, mod, ne
from tripcount.arith.terms import Var, by_key
from tripcount.scev import bits, cofactors

SIZE = word(Var("size", -2, 3).term)


def _same(before, after):
    grid = Grid.over([*sorted(before.variables - {INDEX}, key=by_key), INDEX], {INDEX: range(6)})
    return grid.require(grid(before) == grid(after), True, f"{before} became {after}")


def ends(base, size):
    """Both ends of a vector that is null while it is empty."""
    return [choose(ne(SIZE.term), end, 0) for end in (base, op("add", base, size))]


def swapped(other_size, period):
    phase, compared = mod(k, period), 0
    begin, end = (choose(eq(phase), x, y) for x, y in zip(ends(A, SIZE), ends(B, other_size), strict=True))
    length = op("sub", end, begin)
    tests = [relation(end.unsigned, begin.unsigned) for relation in (eq, ne, gt)]
    for node in (length.unsigned, length.signed, begin.signed, *tests):
        after = cofactors.by_phase(node, phase.atom)
        compared += _same(node, after)
        if other_size is SIZE and node in (length.unsigned, tests[0]):
            assert after.variables == SIZE.term.variables, (node, after)
    return compared


def repeated(seed):
    rng, compared = random.Random(seed), 0
    for _ in range(12):
        values = [A, B, SIZE]
        for _ in range(rng.randint(2, 6)):
            x, y = values[-1], rng.choice(values)
            test = rng.choice((gt(SIZE.term), gt(SIZE.term), either(gt(SIZE.term), op("slt", x, y))))
            values.append(choose(test, op(rng.choice(("add", "add nsw", "smin")), x, y), op("sub", 3, x)))
        before, after = values[-1], cofactors.by_commonest_choice(values[-1])
        compared += _same(*[bits.make(WIDTH, value.term).unsigned for value in (before, after)])
    return compared


def not_worth_it():
    """Each select makes another test too, so expanding on the shared one only copies them."""
    value = word(
        sum(indicator(either(gt(SIZE.term), eq(A.term, n))) + indicator(gt(B.term, n)) for n in range(4))
    )
    assert cofactors.by_commonest_choice(value) is value
    return 1


def lengths():
    """The base cancels only between two ends that make the same choice."""
    (begin, end), (_, other) = ends(A, SIZE), ends(B, SIZE)
    assert cofactors.difference(other.term, begin.term) is None
    assert cofactors.difference(choose(gt(SIZE.term), A, B).term, begin.term) is None
    length = cofactors.difference(end.term, begin.term)
    assert length.variables == SIZE.term.variables
    return _same(end.term - begin.term, length)


CHECKS = {f"swap {n}": partial(swapped, *case) for n, case in enumerate([(SIZE, 2), (word(2), 2), (SIZE, 3)])}
CHECKS |= {"not worth it": not_worth_it, "lengths": lengths}
RULES = Ledger([cofactors], CHECKS | {f"choices {seed}": partial(repeated, seed) for seed in range(2)})


@RULES.each()
def test_values_are_unchanged(name):
    RULES.run(name)


def test_every_expansion_is_checked():
    RULES.assert_complete()
