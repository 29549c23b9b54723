"""Every solver is offered every loop here. To check a new formula, add a line to DIRECTED."""

import random
from dataclasses import replace
from functools import partial

import pytest

from tests.rules import contract, grants
from tests.rules.iterations import ENTRY, Loop, carried, k
from tests.rules.ledger import Ledger, modules_of
from tests.rules.steps import WIDTH, A, B, choose, flagged, op, random_test, random_update
from tripcount.arith.context import Context
from tripcount.arith.fold import (
    both,
    either,
    eq,
    floor,
    ge,
    gt,
    le,
    lt,
    maximum,
    minimum,
    mod,
    ne,
    power,
    select,
    within,
)
from tripcount.arith.terms import FALSE, TRUE, Var
from tripcount.scev import bits, solvers
from tripcount.scev.solvers.problem import Shape

a, b, s = Var("a", -7, 8).term, Var("b", -8, 7).term, Var("s", -3, 3).term
n, u, p = Var("n", 0, 15).term, Var("u", 0, 7).term, Var("p", 1, 4).term
DATUM, COIN, HUGE = Var("datum", 0, 3), Var("coin", 0, 1), Var("huge", -(2**31), 2**31 - 1)
d, coin = DATUM.term, eq(COIN.term)
NSW, NUW = frozenset(["nsw"]), frozenset(["nuw"])


def relations(left, right=0, **more):
    return [Loop(relation(left, right), **more) for relation in (ge, lt, eq, ne)]


def word(term):
    return bits.make(5, term)


def plus(x, term, flags=frozenset()):
    return bits.ring("add", x, word(term), flags)


def odometer(sizes, start=1, flags=NSW, facts=(), last=None):
    """Wheels that run from `start` to their sizes, the first fastest."""
    steps, turns = [], TRUE
    for place, size in enumerate(sizes):
        step = carried(f"wheel{place}", 5, start, lambda x: x)
        x, full = step.current, eq(step.current.signed, size)
        moved = plus(x, 1, flags)
        if place < len(sizes) - 1:
            moved = bits.select(full, word(start), moved)
        steps.append(replace(step, successor=bits.select(turns, moved, x)))
        turns = both(turns, full)
    ends = [eq(step.current.signed, size) for step, size in zip(steps, last or sizes, strict=True)]
    return Loop(both(*ends), facts, steps=tuple(steps))


def inclusive(low, high, stride=1, flags=NSW):
    """`low..=high`, with a flag that is set in place of the last step."""
    i = carried("i", 5, low, lambda x: bits.select(lt(x.signed, high), plus(x, stride, flags), x))
    done = carried("done", 1, 0, lambda _: bits.from_truth(ge(i.current.signed, high)))
    return Loop(either(done.current.truth, gt(i.current.signed, high)), steps=(i, done))


def latching(onward):
    """x stops at B, and a flag that is set when it does ends the loop."""
    x = carried("x", WIDTH, 1, lambda x: choose(op("eq", x, B), x, onward(x)))
    done = carried("done", 1, 0, lambda _: bits.from_truth(op("eq", x.current, B)))
    return Loop(done.current.truth, steps=(x, done))


def stepping(start, following, test, **more):
    step = carried("x", 5, start, following)
    return Loop(test(step.current.signed), steps=(step,), **more)


def checked(start, stride, last, signed=False, rotated=True):
    """A counter modulo 16 whose test catches the step that would wrap, and also a limit."""
    low = -8 if signed else 0
    now, after = (mod(start + (k + n - (not rotated)) * stride - low, 16) + low for n in (0, 1))
    wraps = ~within(now + stride, low, low + 15)
    return Loop(either(wraps if rotated else both(ne(k), wraps), gt(after, last)))


def collatz(x):
    return bits.select(eq(mod(x.signed, 2)), word(floor(x.signed, 2)), word(x.signed * 3 + 1))


DIRECTED = {
    "fixed": lambda: relations(a, b),
    "affine": lambda: [x for stride in (s, p, -p, u, -u, 1, 3, -2) for x in relations(a + k * stride, b)],
    "affine, tested after the step": lambda: [
        x for stride in (s, p, u) for x in relations(a + (k + 1) * stride)
    ],
    "affine, with facts": lambda: [
        x for fact in (gt(s), le(s), lt(k, a), ne(s)) for x in relations(a + k * s, facts=(fact,))
    ],
    "quadratic": lambda: [
        x for c in (1, 3, -1, -2) for m in (s, 2 * s, u, 1) for x in relations(k * k * c + k * m + a)[:2]
    ],
    "powers of the counter": lambda: [
        Loop(ge((k + h) * (k + h) * (k + h) * c + k * m, a * 9))
        for h in (-1, 0, 2)
        for c in (1, 2, -1)
        for m in (0, 1)
    ],
    "multiplied": lambda: [
        x for c in (2, 3) for m in (s, p, -u, 1) for x in relations(power(c, k) * m + b, a)
    ],
    "divided": lambda: [
        x
        for c in (2, 3)
        for v in (a * 3, n)
        for r in (s, 0, -1)
        for f in (1, 2)
        for x in relations(floor(v, power(c, k)) * f, r)
    ],
    "divided, after the step": lambda: (
        relations(floor(a * 5, power(2, k + 1)), s) + relations(floor(a, power(2, k) + 1), s)
    ),
    "divided twice": lambda: [
        x for by in (2, 3, s) for r in (1, b) for x in relations(floor(floor(a * 5, power(2, k)), by), r)
    ],
    "shifted out": lambda: [
        x for v in (a, 2 * n, 1) for m in (16, 12) for x in relations(mod(power(2, k) * v, m))
    ],
    "wrapping": lambda: [
        x for stride in (1, -1, 2, 3, -3, 6, 7, 8) for x in relations(mod(a + k * stride, 16), n)
    ],
    "wrapping, by a variable": lambda: [
        x for stride in (s, p, -p, u, -u, u + 5) for x in relations(mod(a + k * stride, 16), n)
    ],
    "wrapping, signed, by a variable": lambda: [
        x for stride in (s, -s, b, -p, 2 * s) for x in relations(mod(a + k * stride + 8, 16) - 8, b)
    ],
    "wrapping, signed, tested after the step": lambda: [
        x
        for stride in (s, -s)
        for x in relations(mod(s + (k + 1) * stride + 8, 16) - 8, b, facts=(lt(s, b),))
    ],
    "wrapping, tested after the step": lambda: [
        x for stride in (u, 3) for x in relations(mod(u + (k + 1) * stride, 16), n, facts=(lt(u, n),))
    ],
    "wrapping, below a low limit": lambda: [
        x for stride in (3, p) for x in relations(mod(k * stride, 16), u)
    ],
    "wrapping, by a power of two": lambda: [
        x
        for stride in (power(2, u), mod(power(2, u), 16), power(3, p))
        for x in relations(mod(a + k * stride, 16), n)
    ],
    "wrapping, scaled": lambda: [x for f in (2, -3) for m in (8, 6) for x in relations(mod(a + k, m) * f, b)],
    "wrapping on both sides": lambda: [
        x for stride in (-1, 2, s) for x in relations(mod(a + k * stride, 16), mod(n + k, 16))
    ],
    "wrapping curves": lambda: [
        x
        for curve in (k * k, k * k * s + k, power(2, k) * p, k * power(2, k))
        for x in relations(mod(a + curve, 16), n)
    ],
    "quotients": lambda: [x for by in (3, p, s) for f in (1, 2) for x in relations(floor(k + a, by) * f, b)],
    "choices": lambda: [
        x for c in (minimum(k, u), maximum(k + s, u), select(lt(k, u), k * 2, s)) for x in relations(c, a)
    ],
    "choices that stay put": lambda: [
        x
        for c in (
            select(gt(s), k, -2 * k),
            select(gt(s), mod(k * 3, 16), k),
            bits.truncated_quotient(b, power(2, k)),
        )
        for x in relations(c, a)
    ],
    "any": lambda: [Loop(either(ge(k * s, a), other)) for other in (eq(k, b), gt(b), ge(mod(k * 3, 16), n))],
    "all": lambda: [
        Loop(both(ge(k, a), other))
        for other in (eq(k * 2, b), ge(k * 2, b), lt(k, b), eq(mod(k, 4), s), ge(k * s, b))
    ],
    "all, with a counter that wraps": lambda: [
        Loop(both(first, ge(mod(k * stride + c, 16), u)))
        for first in (ge(k, n), eq(k, n), lt(k, n))
        for stride in (1, 3, p)
        for c in (0, s)
    ],
    "all, of alternatives": lambda: [
        Loop(both(first, either(eq(k, b), ge(k * s, 5)))) for first in (ge(k, a), lt(k, a), ne(k, a))
    ],
    "data": lambda: [
        Loop(test, data=(DATUM, COIN, HUGE))
        for test in (
            ge(k, a + d),
            ge(k + d, a),
            ge(k, select(coin, a, n)),
            either(eq(d), ge(k, a)),
            either(eq(d), eq(k * s, a)),
            either(eq(d), ge(k + HUGE.term), ge(k, a)),
            both(ge(k, b), ge(k, a + d)),
        )
    ],
    "data, with a counter that wraps": lambda: [
        Loop(either(coin, test), data=(COIN,)) for test in (ge(mod(a + k * u, 16), n), eq(mod(a + k * u, 16)))
    ],
    "odometers": lambda: [
        odometer(sizes, start, flags)
        for sizes in ((p, u), (s, u), (2, p, s))
        for start in (0, 1)
        for flags in (NSW, frozenset())
    ],
    "odometers that stop midway": lambda: [
        odometer((p, u), last=(s, u)),
        odometer((s, u), facts=(gt(s), gt(u))),
    ],
    "an irregular last step": lambda: [
        inclusive(a, b, stride, flags) for stride in (1, 2, p) for flags in (NSW, frozenset())
    ],
    "an irregular step that never comes unless it wraps": lambda: [
        latching(lambda x, o=o: op(o, x, 3)) for o in ("shl", "mul", "add")
    ],
    "tables": lambda: [Loop(eq(ENTRY.term, limit), table=(3, 1, 4, 1, 5, 9)) for limit in (4, 9, k, a)],
    "data alone": lambda: [Loop(either(ge(d, 2), ge(k, a)), data=(DATUM,))],
    "alternatives that facts rule out": lambda: [
        Loop(both(ge(k, a), either(eq(k * s, b), ge(k * 2, b))), (eq(s), ne(b)))
    ],
    "a special first iteration": lambda: [
        x
        for later in (k + u, k * s, mod(k * 3 + a, 16), mod(k * p, 16))
        for facts in ((), (lt(k, p),))
        for x in relations(select(eq(k), s, later), u, facts=facts)
    ],
    "a first iteration that always leaves": lambda: [Loop(either(eq(k), eq(k * 2, a)))],
    "checked steps": lambda: [
        checked(start, stride, last, signed, rotated)
        for start, last, signed in ((n, u, False), (b, u, True))
        for stride in (3, -2, p, -p, s)
        for rotated in (True, False)
    ],
    "checked steps, with tests of nearby values": lambda: [
        Loop(either(gt(x, top), ge(mod(x + ahead, 16), u), gt(mod(x + 3, 16), u)))
        for x in [mod(n + k * 3, 16)]
        for top in (12, 13, 14)
        for ahead in (-1, 2, 4)
    ],
    "checks that miss some wraps": lambda: [
        Loop(either(ge(mod(n + k * p, 16) + p, limit), gt(mod(n + (k + 1) * p, 16), 14)))
        for limit in (15, 17)
    ],
    "either direction": lambda: [
        *[Loop(either(both(gt(s), ge(a + k * s, b)), both(le(s), le(a + k * s, b))))],
        *relations(mod(a + k * select(lt(a, b), 1, -1), 16), mod(b, 16)),
        *relations(mod(k * s, 16), select(gt(s), n - mod(n, s), mod(mod(n, -s) - n, 16)), facts=(ne(s),)),
    ],
    "strides that are known to be powers of two": lambda: [
        x
        for stride in (p, -p, 2 * p, 4 * p, 3 * p)
        for m in (16, 12)
        for x in relations(mod(a + k * stride, m), n, facts=(ne(p, 3),), powers_of_two=(p.atom,))
    ],
    "constants": lambda: [stepping(start, collatz, lambda x: eq(x, 1)) for start in (1, 3, 6, 7, 0, a)],
}


def _moving(rng):
    start, stride = rng.choice((a, a, u, 0, 1)), rng.choice((1, 1, -1, 2, 3, -3, 5, s, p, -p, u))
    line = k * stride + start
    shapes = (
        line,
        line,
        mod(line, 16),
        mod(line, 16),
        mod(line + 4, 8) - 4,
        mod(k * stride, 16),
        floor(line, rng.choice((2, 3, p))),
        minimum(line, 6),
        select(lt(k, 3), line, k),
        k * k * rng.choice((1, -1)) + line,
        mod(k * k + start, 16),
        power(2, k) * stride + start,
        mod(power(2, k) * stride, 16),
        floor(a, power(2, k)),
        line + d,
        select(eq(k), u, line),
    )
    return rng.choice(shapes)


def _test(rng, depth):
    if depth and rng.random() < 0.6:
        return rng.choice((both, both, either))(_test(rng, depth - 1), _test(rng, depth - 1))
    limit = _moving(rng) if rng.random() < 0.15 else rng.choice((u, u, a, p, 0, 5))
    return rng.choice((ge, ge, lt, eq, ne))(_moving(rng), limit)


def at_random(seed):
    rng, loops = random.Random(seed), []
    while len(loops) < 25:
        test = _test(rng, rng.choice((0, 1, 1, 2)))
        facts = rng.choice(((), (), (gt(s),), (ge(a),), (lt(k, u),), (lt(a, u),)))
        repeats = rng.choice(((), (), (lt(k, 5),), (~test,)))
        inputs = test.variables.union(*[fact.variables for fact in facts])
        if test not in (TRUE, FALSE) and len(inputs) <= 4:
            loops.append(Loop(test, facts, repeats, data=(DATUM,) if DATUM in inputs else ()))
    return loops


def _carrying(rng):
    """Two variables, where a test of the first decides how both move: near misses of the regular shapes."""
    x, y = (carried(name, WIDTH, rng.choice((0, 1, A)), lambda now: now, rng.random() < 0.8) for name in "xy")
    turns = op(rng.choice(("eq", "eq", "sge", "uge", "sgt")), x.current, rng.choice((B, B, 2, 3)))

    def onward(step):
        usual = op(rng.choice(flagged("add")), step.current, rng.choice((1, 1, 1, 2, -1)))
        return usual if rng.random() < 0.85 else random_update(rng, step.current, x.current, depth=0)

    successors = (
        choose(turns, rng.choice((x.start, x.start, x.start, x.current, 0)), onward(x)),
        choose(turns, rng.choice((onward(y), onward(y), 1)), y.current),
    )
    ends = [rng.choice((turns, turns, random_test(rng, x.current), TRUE)), random_test(rng, y.current, A, 2)]
    steps = tuple(replace(step, successor=value) for step, value in zip((x, y), successors, strict=True))
    test = rng.choice((both, both, both, either))(*ends)
    return Loop(test, rng.choice(((), (gt(B.term),))), (~test,), steps)


def carrying(seed):
    rng = random.Random(seed)
    return [_carrying(rng) for _ in range(20)]


def _uncredited(solver, problem):
    with RULES.aside():  # the answer to a part may be thrown away, so only answers to the whole count
        return solver(problem)


def _solve_and_check(solver, problem, loop, run):
    solution = solver(problem.afresh(problem.test))
    return solution is not None and contract.check(loop, run, solution)


def offer(make_loops, effort=1):
    compared = 0
    for loop in make_loops():
        problem = contract.problem_of(loop, [partial(_uncredited, solver) for solver in solvers.SOLVERS])
        run = loop.run()
        for solver in solvers.SOLVERS:
            compared += RULES.attempt(partial(_solve_and_check, solver, problem, loop, run), effort)
    return compared


LOOPS = DIRECTED | {f"{f.__name__} {n}": partial(f, n) for f in (at_random, carrying) for n in range(6)}
# With no effort every search is refused, so a solver that takes "not proved" for "false" is caught.
STARVED = {f"{f.__name__} with no effort": partial(offer, partial(f, 0), 0) for f in (at_random, carrying)}
OFFERED = {name: partial(offer, loops) for name, loops in LOOPS.items()}
STRIP_MINED = {"strip mining": lambda: sum(grants.counting_down()) * sum(grants.counting_up())}
RULES = Ledger(modules_of(solvers), OFFERED | STARVED | STRIP_MINED)


@RULES.each()
def test_solutions_keep_their_promise(name):
    RULES.run(name)


def test_only_a_loop_that_takes_what_it_is_granted_is_strip_mined():
    with Context():
        assert not any(grants.near_misses())


def test_every_formula_is_checked():
    RULES.assert_complete()


@pytest.mark.parametrize(
    "spoil",
    [
        lambda solution: {"first": solution.first + 1},
        lambda solution: {"first": maximum(solution.first - 1, 0), "exact": False},
        lambda _: {"exists": FALSE},
        lambda _: {"exists": TRUE},
        lambda _: {"predicate": TRUE},
        lambda _: {"for_all": TRUE},
        lambda _: {"sufficient": TRUE},
        lambda _: {"shape": Shape.POINT},
        lambda _: {"shape": Shape.FALLING},
    ],
)
def test_a_false_solution_is_caught(spoil):
    loop = Loop(ge(mod(a + k * u, 16), n))
    solution = contract.problem_of(loop, solvers.SOLVERS).solve()
    with pytest.raises(AssertionError, match="false at"):
        contract.check(loop, loop.run(), replace(solution, **spoil(solution)))
