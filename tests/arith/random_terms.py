"""Random terms and conditions over three small variables, each with its meaning as plain Python."""

import itertools
import math
import operator

from tripcount.arith import fold
from tripcount.arith.interpret import Point
from tripcount.arith.terms import Term, Var

VARIABLES = Var("x", -4, 3), Var("y", 0, 5), Var("z", -2, 2)
POINTS = [
    dict(zip(VARIABLES, values, strict=True))
    for values in itertools.product(*[range(v.low, v.high + 1) for v in VARIABLES])
]

BINARY = [
    (operator.add, operator.add),
    (operator.add, operator.add),
    (operator.sub, operator.sub),
    (operator.sub, operator.sub),
    (operator.mul, operator.mul),
    (fold.floor, lambda a, b: a // (b or 1)),
    (fold.mod, lambda a, b: a % (b or 1)),
    (fold.maximum, max),
    (fold.minimum, min),
    (fold.bit_and, operator.and_),
]
UNARY = [
    (lambda t: fold.power(2, fold.minimum(t, 5)), lambda a: 2 ** max(min(a, 5), 0)),
    (lambda t: fold.power(3, fold.mod(t, 3) + 1), lambda a: 3 ** (a % 3 + 1)),
    (lambda t: fold.digits(t, 2), lambda a: max(a, 0).bit_length()),
    (lambda t: fold.digits(t, 10), lambda a: len(str(a)) if a > 0 else 0),
    (fold.root, lambda a: math.isqrt(max(a, 0))),
]
TESTS = [(fold.ge, operator.ge), (fold.lt, operator.lt), (fold.eq, operator.eq), (fold.ne, operator.ne)]


def constant(value):
    return Term(value), [value] * len(POINTS)


def term(rng, depth, pool):
    """(a term, its value at each of POINTS). Reusing `pool` makes the coincidences that rules look for."""
    roll = rng.random()
    if pool and roll < 0.25:
        return rng.choice(pool)
    if depth == 0 or roll < 0.3:
        if rng.random() < 0.25:
            return constant(rng.randint(-3, 8))
        variable = rng.choice(VARIABLES)
        made = variable.term, [point[variable] for point in POINTS]
    elif roll < 0.45:
        (test, truths), (a, left), (b, right) = condition(rng, depth - 1, pool), *pair(rng, depth - 1, pool)
        made = fold.select(test, a, b), [p if t else q for t, p, q in zip(truths, left, right, strict=True)]
    elif roll < 0.5:
        (build, meaning), (a, values) = rng.choice(UNARY), term(rng, depth - 1, pool)
        made = build(a), list(map(meaning, values))
    else:
        (build, meaning), ((a, left), (b, right)) = rng.choice(BINARY), pair(rng, depth - 1, pool)
        made = build(a, b), list(map(meaning, left, right))
    pool.append(made)
    return made


def pair(rng, depth, pool):
    first = term(rng, depth, pool) if rng.random() < 0.9 else constant(rng.randint(-1, 2))
    if rng.random() < 0.4:
        return first, constant(rng.choice((-4, -2, -1, 0, 1, 2, 2, 3, 4, 6, 8)))
    return first, term(rng, depth, pool)


def condition(rng, depth, pool, conditions=None):
    conditions = [] if conditions is None else conditions
    if conditions and rng.random() < 0.4:
        made, truths = rng.choice(conditions)
        return (made, truths) if rng.random() < 0.6 else (~made, [not t for t in truths])
    if depth and rng.random() < 0.35:
        build, meaning = rng.choice(((fold.both, operator.and_), (fold.either, operator.or_)))
        (a, left), (b, right) = (condition(rng, depth - (rng.random() < 0.5), pool, conditions) for _ in "ab")
    else:
        (build, meaning), ((a, left), (b, right)) = rng.choice(TESTS), pair(rng, depth, pool)
    conditions.append((build(a, b), list(map(meaning, left, right))))
    return conditions[-1]


def values(node):
    return [Point(p).value(node) if isinstance(node, Term) else Point(p).holds(node) for p in POINTS]
