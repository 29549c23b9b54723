"""No run of a small loop breaks an invariant or exceeds a ceiling. A new rule needs a line in DIRECTED."""

import random
from dataclasses import replace
from functools import partial

from tests.rules.iterations import INDEX, Loop, carried
from tests.rules.ledger import Ledger
from tests.rules.steps import COIN, WIDTH, A, B, choose, flagged, op, random_test, random_update, word
from tripcount.arith.budget import PER_PROMISING_TASK
from tripcount.arith.context import budget
from tripcount.arith.facts import Facts
from tripcount.arith.fold import both, conjuncts, either, eq, gt, ne
from tripcount.arith.terms import Var
from tripcount.scev.bounds import ranking, rings, scaling, state, sweeps

SECOND_COIN = Var("second coin", 0, 1)
HEADS = eq(COIN.term)
C = word(Var("C", -8, 7).term)
FACTOR = word(Var("factor", -1, 3).term)
WIDE = Var("wide", -9, 16).term
STRIDE = word(Var("stride", 0, 3).term)


def _ranked(loop, stays, entry, as_written, tested):
    repeats = as_written.repeats
    carrying = state.State(loop.steps, INDEX, loop.varying, repeats, tested)
    invariants = carrying.invariants([*carrying.quantities(stays), *carrying.sizes(stays)], entry, repeats)
    repeats = repeats.assume(*invariants)
    ceilings = ranking.rank(carrying.knowing(repeats, tested), stays, repeats)
    return invariants, [*ceilings, *filter(None, [sweeps.sweep(as_written, stays, entry, ())])]


def _check(loop, ranks):
    stays, entry = conjuncts(~loop.test), Facts().assume(*loop.facts)
    tested = [step.variable for step in loop.steps if loop.stops_at_poison]
    as_written = state.State(loop.steps, INDEX, loop.varying, entry.assume(*stays), tested, simplifies=False)
    invariants, ceilings = _ranked(loop, stays, entry, as_written, tested) if ranks else ([], [])
    ceilings += scaling.scaling_bounds(as_written, stays, entry, as_written.repeats)
    ceilings += rings.ring_bounds(as_written, stays, entry)
    grid, reached = loop.run()
    for invariant in invariants:
        grid.require(grid(invariant), reached, f"{invariant} in {loop}")
    compared = 0
    for ceiling in ceilings:
        assert not loop.varying(ceiling.term) and not loop.varying(ceiling.condition), (ceiling, loop)
        below = grid(INDEX) + grid(ceiling.witness) <= grid(ceiling.term)
        compared += grid.require(below, reached & grid(ceiling.condition), f"{ceiling} in {loop}")
    return compared


def bounded(starts, following, stay, *facts, tested=True, effort=1, ranks=True):
    """`following` takes the variables and gives their next values; `stay` takes both."""
    steps = [carried(f"x{place}", WIDTH, start, lambda x: x) for place, start in enumerate(starts)]
    now = [step.current for step in steps]
    after = [word(value) for value in following(*now)]
    steps = tuple(replace(step, successor=value) for step, value in zip(steps, after, strict=True))
    goes_on = stay(*now, *after)
    loop = Loop(~goes_on, facts, (goes_on,), steps, (COIN, SECOND_COIN), 20, tested)

    def work():
        with budget().thoroughly(PER_PROMISING_TASK):
            return _check(loop, ranks)

    return RULES.attempt(work, effort)


def both_ends(start, following, predicate, limit, *facts, **options):
    """A loop of one variable, tested at the top and then at the bottom."""
    tests = (lambda x, _: op(predicate, x, limit)), (lambda _, x: op(predicate, x, limit))
    return sum(bounded([start], lambda x: [following(x)], test, *facts, **options) for test in tests)


def either_of(text, first, second):
    return lambda x: choose(HEADS, op(text, x, first), op(text, x, second))


def bisect(parts, step):
    def following(low, high):
        middle = op("add nsw", low, op("sdiv", op("sub nsw", high, low), parts))
        return choose(HEADS, op("add nsw", middle, step), low), choose(HEADS, high, middle)

    return following


def partition(flags, stride, least):
    """Inner loops move each cursor by `least` strides, or by one more."""
    up, down = (op("mul nsw", stride, word(extra.term + least)) for extra in (COIN, SECOND_COIN))
    return lambda i, j: (op("add nsw", i, up), op("sub" + flags, j, down))


def crossing(predicate, up, down):
    """Inner loops may move each cursor. If the cursors then pass `predicate`, they take one more step."""

    def following(i, j):
        i, j = op("add nsw", i, word(COIN.term)), op("sub nsw", j, word(SECOND_COIN.term))
        swaps = op(predicate, i, j)
        return choose(swaps, op("add nsw", i, up), i), choose(swaps, op("sub nsw", j, down), j)

    return following


def merge(i, j):
    return choose(HEADS, op("add nsw", i, 1), i), choose(HEADS, j, op("add nsw", j, 1))


def drain(i, j):
    """Either index moves on, but never one that has reached its limit while the other has not."""
    first = both(op("slt", i, A), either(HEADS, op("sge", j, B)))
    return choose(first, op("add nsw", i, 1), i), choose(first, j, op("add nsw", j, 1))


def subtract(a, b):
    larger = op("sgt", a, b)
    return choose(larger, op("sub nsw", a, b), a), choose(larger, b, op("sub nsw", b, a))


def heap(flags, offset):
    return lambda x: op("add" + flags, op("shl" + flags, x, 1), choose(HEADS, offset, offset + 1))


def fenwick(negation, addition):
    return lambda x: op(addition, x, op("and", x, op(negation, 0, x)))


RINGS = (
    lambda x: op("srem", op("add nsw", x, 1), C),
    lambda x: op("urem", op("add", x, 1), C),
    lambda x: op("srem", op("add nsw", x, 1), 5),
    lambda x: op("srem", op("add", x, op("add", C, -1)), C),
    lambda x: op("and", op("add", x, 1), op("add", C, -1)),
    lambda x: op("and", op("add", x, -1), C),
    lambda x: choose(op("eq", op("add", x, 1), C), 0, op("add", x, 1)),
    lambda x: choose(op("sge", x, C), 0, op("add nsw", x, 1)),
    # These miss some places.
    lambda x: op("urem", op("add", x, 2), C),
    lambda x: choose(op("eq", op("add", x, 1), C), 1, op("add", x, 1)),
    lambda x: choose(HEADS, x, op("urem", op("add", x, 1), C)),
)


DIRECTED = {
    "uneven strides": lambda: [
        both_ends(A, either_of(o, c, 3), p, B)
        for o in flagged("add")
        for c in (0, 1, 2)
        for p in ("slt", "ule")
    ],
    "strides known at run time": lambda: [
        both_ends(A, either_of("add nsw", STRIDE, op("add nsw", STRIDE, e)), "slt", B, *facts)
        for e in (1, -1)
        for facts in ((), (gt(STRIDE.term),))
    ],
    "flags that nothing tests": lambda: [
        bounded(
            [start],
            lambda x: [either_of("add nsw", 1, 3)(x)],
            lambda x, _, e=limit: op("slt", x, e),
            tested=False,
        )
        for start in (A, op("add nsw", A, 2))
        for limit in (B, 4)
    ],
    "divided": lambda: [
        both_ends(A, either_of(o, c, 4), p, 0)
        for o in ("udiv", "sdiv")
        for c in (1, 2, 3)
        for p in ("ne", "sgt")
    ],
    "bisection": lambda: [
        bounded([A, B], bisect(parts, step), lambda *v, p=p, n=n: op(p, v[n], v[n + 1]))
        for parts in (2, 3)
        for step in (0, 1)
        for p in ("slt", "sle")
        for n in (0, 2)
    ],
    "partitions": lambda: [
        bounded([start, B], partition(flags, stride, least), lambda *v, p=p: op(p, v[2], v[3]))
        for start, stride in ((A, 1), (0, STRIDE))
        for flags in ("", " nsw")
        for least in (0, 1)
        for p in ("slt", "sle")
    ],
    "partitions whose last step is under a test": lambda: [
        bounded([A, B], crossing(guard, up, 1), lambda *v, p=p: op(p, v[2], v[3]))
        for guard in ("slt", "sle")
        for up in (0, 1)
        for p in ("slt", "sle")
    ],
    "a counter that only some iterations step": lambda: [
        bounded(
            [A, 0],
            lambda x, j, o=o, c=c: (either_of(o, 0, c)(x), op("add nsw", j, 1)),
            lambda _, j, *__: op("slt", j, B),
        )
        for o in ("add nsw", "sub")
        for c in (1, 2)
    ],
    "merging": lambda: [
        bounded([0, 0], merge, lambda *v, n=n: both(op("slt", v[n], A), op("slt", v[n + 1], B)))
        for n in (0, 2)
    ],
    "merging until both have run out": lambda: [
        bounded([0, 0], drain, lambda *v, n=n: either(op("slt", v[n], A), op("slt", v[n + 1], B)), effort=10)
        for n in (0, 2)
    ],
    "counting down until both have run out": lambda: [
        bounded(
            [A, B],
            lambda i, j, by=by: (op("sub nsw", i, 1), op("sub nsw", j, by)),
            lambda *v, n=n: either(op("sgt", v[n], 0), op("sgt", v[n + 1], 0)),
        )
        for by in (0, 1, 2)
        for n in (0, 2)
    ],
    "subtracting": lambda: [
        bounded([A, B], subtract, lambda a, b, *_: op("ne", a, b), *facts)
        for facts in ((), (gt(A.term), gt(B.term)))
    ],
    "heaps": lambda: [
        both_ends(start, heap(flags, offset), "slt", B)
        for flags in ("", " nsw")
        for offset in (-1, 0, 1)
        for start in (A, 0, 1)
    ],
    "clearing bits": lambda: [
        both_ends(A, lambda x, o=o: op("and", x, op(o, x, 1)), p, 0)
        for o in flagged("sub")
        for p in ("ne", "sgt", "sge")
    ],
    "clearing the lowest bit": lambda: [
        both_ends(A, lambda x: op("sub", x, op("and", x, op("sub", 0, x))), p, 0) for p in ("ne", "sgt")
    ],
    "factors known at run time": lambda: [
        both_ends(A, lambda x, o=o, c=c: op("add" + o[3:], op(o, x, FACTOR), c), p, B, tested=t, ranks=False)
        for o, c, t in (
            *((o, c, True) for o in ("mul", "mul nsw") for c in (0, 1)),
            *(("mul nsw", -1, True), ("mul nsw", 0, False), ("mul nuw", 0, True), ("shl", 0, True)),
        )
        for p in ("slt", "ule")
    ],
    "divisors known at run time": lambda: [
        both_ends(A, lambda x, o=o: op(o, x, C), p, limit, ranks=False)
        for o in ("udiv", "sdiv", "lshr", "ashr")
        for p, limit in (("ne", 0), ("sgt", B), ("uge", C), ("ne", 1))
    ],
    "adding the lowest bit": lambda: [
        both_ends(A, following, p, B, ranks=False)
        for following in (
            *(fenwick(n, a) for n in ("sub", "sub nsw") for a in ("add", "add nsw")),
            *(lambda x, o=o: op("or", x, op(o, x, 1)) for o in ("add", "add nsw")),
        )
        for p in ("sle", "ult")
    ],
    "rings": lambda: [both_ends(A, ring, "ne", target, ranks=False) for ring in RINGS for target in (A, 2)],
    "rings with a wider target": lambda: [
        bounded([0], lambda x, ring=ring: [ring(x)], lambda x, _, s=signed: ne(x.read(s), WIDE), ranks=False)
        for ring in RINGS[:2]
        for signed in (True, False)
    ],
    "remainders": lambda: [
        bounded([A, B], lambda a, b, o=o: (b, op(o, a, b)), lambda *v, p=p: op(p, v[1], 0))
        for o in ("urem", "srem")
        for p in ("ne", "sgt")
    ],
}


def at_random(seed):
    rng = random.Random(seed)

    def following(*now):
        updates = [[random_update(rng, x, *now, depth=1) for _ in range(2)] for x in now]
        return [choose(HEADS, p, rng.choice((p, q, q, x))) for x, (p, q) in zip(now, updates, strict=True)]

    def stay(*values):
        return both(*[random_test(rng, x, *values[:1]) for x in rng.sample(values, rng.choice((1, 2)))])

    return [
        bounded(rng.choice(([A], [A], [1], [A, B], [0, A])), following, stay, tested=rng.random() < 0.7)
        for _ in range(25)
    ]


CHECKS = DIRECTED | {f"random {seed}": partial(at_random, seed) for seed in range(3)}
RULES = Ledger(
    [ranking, rings, scaling, state, sweeps],
    {name: lambda run=run: sum(run()) for name, run in CHECKS.items()},
)


@RULES.each()
def test_no_run_exceeds_a_ceiling(name):
    RULES.run(name)


def test_every_ceiling_is_checked():
    RULES.assert_complete()
