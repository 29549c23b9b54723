"""A simplified term equals the original wherever the facts hold. A new rule needs a line in DIRECTED."""

import random
from functools import partial

from tests.rules import twins as t
from tests.rules.grid import Grid
from tests.rules.ledger import Ledger
from tripcount.arith import simplify as rules
from tripcount.arith.context import Context, budget
from tripcount.arith.facts import Facts
from tripcount.arith.fold import (
    both,
    either,
    eq,
    floor,
    ge,
    gt,
    indicator,
    le,
    lt,
    maximum,
    minimum,
    mod,
    ne,
    open_sum,
    select,
    within,
)
from tripcount.arith.terms import INFINITY, Term, Var, by_key
from tripcount.scev.bits import truncated_quotient

# a and b are signed six-bit numbers, so 64 is a width to them.
a, b, c, n = Var("a", -32, 31).term, Var("b", -32, 31).term, Var("c", -4, 4).term, Var("n", 0, 9).term
INDEX = Var("i", 0, INFINITY)
i = INDEX.term
REMAINDER = mod(select(gt(c), a, n) + b, 4)


def check(node, *given, effort=1, change=None):
    variables = sorted(node.variables.union(*[fact.variables for fact in given]), key=by_key)
    grid = Grid.over(variables, {v: range(-9 if v.low else 0, 10) for v in variables if v.high == INFINITY})

    def work():
        plain = (change or rules.simplify)(node, Facts().assume(*given))
        return grid.require(grid(plain) == grid(node), grid.all(given), f"{node} is {plain} given {given}")

    return RULES.attempt(work, effort)


def check_arms(term):
    grid = Grid.over(sorted(term.variables, key=by_key))
    return grid.require(grid(either(*[eq(term, arm) for arm in rules.arms(term)])), True, term)


def signed(term):
    return mod(term + 32, 64) - 32


DIRECTED = {
    "ceilings": lambda: [
        check(floor(a, d) + indicator(test(mod(a, d))), fact)
        for d in (4, c, n)
        for test in (ne, gt, eq)
        for fact in (gt(c), gt(n), ne(c))
    ],
    "the remainder that guards an unrolled loop": lambda: [
        check(REMAINDER + b, ne(REMAINDER), gt(c)),
        check(REMAINDER + b, ne(REMAINDER), gt(c), change=rules.prune),
    ],
    "sums": lambda: [
        check(open_sum(minimum(i, n - e), INDEX, count), *given)
        for e in (1, 2)
        for count in (n, i)
        for given in ((), (gt(i, 3),))
    ],
    "small dividends": lambda: [
        check(op(a, d), within(a, low, d + e))
        for op in (floor, mod)
        for d in (n, 5)
        for low in (-5, -1, 0)
        for e in (-6, -1, 0)
    ],
    "multiples of the divisor": lambda: [
        check(op(x, c), *given)
        for op in (floor, mod)
        for x in (a * c + n, a - mod(a, c), a * c * 2 + c)
        for given in ((), (ne(c),))
    ],
    "what is left by a remainder": lambda: [check(floor(a - mod(a, 3) * f, 3)) for f in (1, 2)],
    "known remainders": lambda: [check(mod(a, m), eq(mod(a, 6))) for m in (2, 3, 4)],
    "laps": lambda: [check(mod(a - b, 64), test(a, b)) for test in (ge, lt, ne)],
    "unsigned readings": lambda: [
        check(mod(a - b + e, 64), test(mod(a, 64), mod(b, 64))) for test in (ge, lt) for e in (-1, 0, 1)
    ],
    "one unsigned reading": lambda: [
        check(mod(a + b, 64), lt(b), ge(mod(a, 64) + b)),
        check(mod(a - b, 64), ge(b), ge(mod(a, 64), b)),
    ],
    "shifted readings": lambda: [check(mod(floor(a, 2) - 1, m), ge(mod(a, 64), 2)) for m in (32, 64)],
    "remainders that facts name": lambda: [
        check(mod(s * (a - b) + e, 64), test(mod(a - b, 64), 3))
        for s in (1, -1)
        for e in (-3, -1, 3)
        for test in (gt, lt)
    ],
    "a named remainder and a reading": lambda: [
        check(mod(a + n - b, 64), ge(mod(a + n, 64), mod(b, 64))),
        check(mod(a + n - b, 64), ge(mod(a + n, 64), b), ge(b)),
    ],
    "extremes": lambda: [
        check(pick(a, b, c), test(a, b)) for pick in (maximum, minimum) for test in (ge, lt, ne)
    ],
    "shared clamps": lambda: [
        check(outer(inner(c, a), inner(e, n)))
        for outer in (maximum, minimum)
        for inner in (maximum, minimum)
        for e in (c, c + 1)
    ],
    "choices that are extremes": lambda: [
        check(select(test(a), b, n), eq(a, b - n + e)) for test in (ge, lt, eq, ne) for e in range(-2, 3)
    ],
    "idle parts of a choice": lambda: [
        check(select(both(gt(a), other), a * n, 0), ge(a, e)) for other in (gt(c), gt(n)) for e in (-1, 0)
    ],
    "tests of choices": lambda: [
        check(test(x, b))
        for test in (ge, lt, eq)
        for x in (maximum(b, a), minimum(b + 1, a), select(gt(c), b, a))
    ],
    "equalities of remainders": lambda: [
        check(test(mod(x, m), e)) for test in (eq, ne) for x in (a, a + n, n) for m in (7, 64) for e in (0, 5)
    ],
    "clamped choices": lambda: [
        check(pick(e, select(gt(c), a, other)))
        for pick in (maximum, minimum)
        for e in (0, 3)
        for other in (0, 5, b)
    ],
    "tests that become junctions": lambda: [
        check(test(select(both(gt(a), gt(b), gt(c)), n + e, select(gt(a, b), 0, n + 1))), gt(n))
        for test in (eq, gt)
        for e in (0, 1)
    ],
    "tests that others settle": lambda: [check(test(mod(n + c, 20), 14), ge(c)) for test in (eq, ge)],
    "tests that grow": lambda: [
        check(
            eq(
                select(both(gt(a), gt(b), gt(a, b), gt(c)), indicator(gt(a, 9)), indicator(gt(b, 9)))
                + floor(n, 5)
            ),
            lt(n, 5),
        )
    ],
    "choices that make up for each other": lambda: (
        [
            check(truncated_quotient(a, d) - indicator(both(lt(a, e), ne(mod(a, d)))), gt(n))
            for d in (Term(4), Term(3), n)
            for e in (-1, 0, 1)
        ]
        + [check(select(gt(a), b, n) + select(gt(a, e), -b, -n)) for e in (0, 1)]
        + [check(select(gt(a), b, n) + select(gt(c), -b, -n), eq(a, c))]
    ),
    "arms": lambda: [
        check_arms(term) for term in (a, 2 * maximum(a, b, 3) - select(gt(c), c, minimum(a, 0)))
    ],
    "junctions": lambda: [
        check(join(gt(a, b), gt(b, c), test(a, c))) for join in (both, either) for test in (gt, le)
    ],
    "pruning, once nothing may be searched": lambda: [
        check(pick(a, b) + sum(mod(a + e, 64) for e in range(1, 6)), test(a, b), fact, effort=0)
        for pick in (maximum, minimum)
        for test in (ge, lt, ne)
        for fact in (gt(a), lt(a, -9), ne(a))
    ],
    "too large to finish": lambda: [
        check(sum(select(gt(a, e % 60 - 30), mod(a + e, 70 + e), c) for e in range(120)), gt(a))
    ],
    "a quota that runs out midway": lambda: [
        check(
            maximum(*[select(gt(a, e - 20), mod(a + e, 70 + e), c) for e in range(size)]),
            gt(a),
            effort=effort,
        )
        for size in (4, 40)
        for effort in (0, 1)
    ],
}


def at_random(seed):
    rng, compared = random.Random(seed), []
    for _ in range(100):
        maker = t.Maker(rng)
        given = [maker.condition(1).node for _ in range(rng.randint(0, 2))]
        nodes = maker.term(3).node, maker.condition(2).node
        compared += [check(node, *given) for node in nodes]
    return compared


def in_one_context(seed):
    """The same nodes are asked about under facts that grow and branch, so that the memos are in play."""
    rng, compared = random.Random(seed), []
    for _ in range(15):
        maker, known = t.Maker(rng), [Facts()]
        nodes = [maker.term(3), maker.term(2), maker.condition(2)]
        with Context(rng.choice((0, 0.05, 1))):
            for _ in range(8):
                facts = rng.choice(known).assume(maker.condition(1).node)
                known.append(facts)
                for one in nodes:
                    with budget().searching(rng.random() < 0.7):
                        plain = rules.simplify(one.node, facts)
                    claim = f"{one.node} is {plain} given {facts}"
                    compared.append(
                        t.GRID.require(t.GRID(plain) == one.values, t.GRID.all(facts.conditions), claim)
                    )
    return compared


def at_a_width(seed):
    """The wraps that fixed-width arithmetic leaves, under the tests that programs make of them."""
    rng, compared = random.Random(seed), []

    def word():
        parts = rng.sample((a, b, -a, -b, a, b, floor(a, 2), 2 * b), rng.choice((1, 1, 2)))
        return rng.choice((signed, lambda x: mod(x, 64)))(sum(parts) + rng.choice((0, 0, 0, 1, -1, 3)))

    def test():
        return rng.choice((ge, lt, lt, eq, ne))(word(), rng.choice((word(), word(), 0, 1, 8)))

    for _ in range(50):
        node = rng.choice((word(), test(), select(test(), word(), word()), floor(word(), 4)))
        compared.append(check(node, *[test() for _ in range(rng.randint(1, 2))]))
    return compared


CHECKS = DIRECTED | {
    f"{f.__name__} {seed}": partial(f, seed)
    for f in (at_random, in_one_context, at_a_width)
    for seed in range(5)
}
RULES = Ledger([rules], {name: lambda checks=checks: sum(checks()) for name, checks in CHECKS.items()})


@RULES.each()
def test_simplifying_keeps_the_value(name):
    RULES.run(name)


def test_every_rule_is_checked():
    RULES.assert_complete()
