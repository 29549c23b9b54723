"""Every closed form against the steps that it stands for. A new one needs a line in DIRECTED or CLAMPED."""

import math
import random
from dataclasses import replace
from functools import partial

from tests.rules.grid import Grid, lift
from tests.rules.iterations import INDEX, Loop, carried, k
from tests.rules.ledger import Ledger
from tests.rules.steps import WIDTH, A, B, K, choose, flagged, op, random_test, random_update, word
from tripcount.arith.facts import Facts
from tripcount.arith.fold import eq, floor, ge, mod, power
from tripcount.arith.rewrite import substitute
from tripcount.arith.terms import TRUE, Comparison, Var, by_key
from tripcount.scev import bits, recurrence

SMALL = word(Var("small", 0, 5).term)
COUNTER = bits.make(WIDTH, k, k, k)


def _require_value(grid, among, value, step):
    """The value is the variable's, in every reading, and so is what `assignment` makes of it."""
    now, modulus = step.current, 1 << WIDTH
    good = (grid(value.term) - grid(now.term)) % modulus == 0
    for reading in (now.signed, now.unsigned):
        good = good & (
            grid(substitute(reading, recurrence.assignment(step.variable, value))) == grid(reading)
        )
    good = good & (grid(value.signed) == grid(now.signed)) & (grid(value.unsigned) == grid(now.unsigned))
    return grid.require(good, among, lambda: f"{value} for {step}")


def _check(step, stay, solve):
    loop = Loop(TRUE, repeats=(stay,), steps=(step,), iterations=20)
    closed = solve(lambda term: step.variable not in term.variables)
    if closed is None:
        return 0
    grid, reached = loop.run()
    assert step.variable not in closed.value.term.variables
    for test, plainer in closed.tests.items():
        grid.require(grid(test) == grid(plainer), reached, f"{test} is {plainer} for {step}")
    return _require_value(grid, reached, closed.value, step)


def closed(following, stay=lambda _: TRUE, starts=(A, 1, SMALL)):
    """The closed forms of a step, as it stands and as simplified by the condition for going round."""
    compared = 0
    for start in starts:
        for signed in (True, False):
            step = carried("x", WIDTH, start, following, signed)
            test = stay(step.current)
            facts = Facts().assume(test)
            solvers = [partial(recurrence.closed_form, step, INDEX)]
            solvers.append(lambda fixed: recurrence.closed_form(step.simplified(facts), INDEX, fixed))  # noqa: B023
            if isinstance(test, Comparison) and INDEX not in test.variables:
                solvers.append(partial(_clamped, step, test, facts))
            compared += sum(RULES.attempt(partial(_check, step, test, solve)) for solve in solvers)
    return compared


def _clamped(step, test, facts, is_fixed):
    def is_constant(term):
        return is_fixed(term) and INDEX not in term.variables

    return recurrence.clamped_form(step.simplified(facts), INDEX, test, facts, is_constant)


def narrow(low, high):
    """A variable that is declared to keep within a range."""
    variable = Var("narrow", low, high)
    step = recurrence.Recurrence(variable, word(low), op("add nsw", bits.from_variable(WIDTH, variable), 1))
    return _check(step, TRUE, partial(recurrence.closed_form, step, INDEX))


def rotated(starts):
    """Each variable takes the value of the next, and the last that of the first."""
    now = [carried(f"x{place}", WIDTH, start, lambda x: x) for place, start in enumerate(starts)]
    steps = [
        replace(step, successor=other.current) for step, other in zip(now, now[1:] + now[:1], strict=True)
    ]
    grid, reached = Loop(TRUE, steps=tuple(steps), iterations=8).run()
    return _require_value(grid, reached, recurrence.rotated_form(starts, INDEX).value, steps[0])


def links(term):
    """A chain's links are the coefficients of the binomials of k."""
    if (found := recurrence.add_recurrence(term, INDEX)) is None:
        return 0
    grid = Grid.over([*sorted(term.variables - {INDEX}, key=by_key), INDEX], {INDEX: range(14)})
    total = sum(grid(link) * lift(math.comb, grid(INDEX), place) for place, link in enumerate(found))
    return grid.require(total == grid(term), True, f"{term} is the chain {found}")


DIRECTED = {
    "added": lambda: [closed(partial(op, o, right=by)) for o in flagged("add", "sub") for by in (1, -3, B)],
    "added polynomials": lambda: [
        closed(partial(op, o, right=by))
        for o in flagged("add")
        for by in (K, COUNTER, op("mul nsw", COUNTER, COUNTER))
    ],
    "delayed": lambda: [
        closed(lambda _, o=o, c=c: op(o, COUNTER, c))
        for o in flagged("add")
        for c in (1, 2, A, op("add nsw", A, 1))
    ],
    "peeled": lambda: [
        closed(lambda x, o=o, later=later: choose(eq(k), op(o, x, B), later(x)))
        for o in ("add", "add nsw", "umin")
        for later in (
            partial(op, "add nsw", right=3),
            partial(op, "lshr", right=1),
            partial(op, "xor", right=A),
        )
    ],
    "rotated": lambda: [
        rotated(starts)
        for starts in ([A], [A, B], [A, word(1), SMALL], [op("add nsw", op("add", A, 3), 1), B])
    ],
    "multiplied": lambda: [
        closed(lambda x, o=o, c=c, d=d: op("add" + o[3:], op(o, x, c), d))
        for o in flagged("mul")
        for c in (2, 3, -2)
        for d in (0, 1, B)
    ],
    "divided": lambda: [
        closed(lambda x, o=o, c=c, d=d: op(o, op("add nsw nuw", x, d), c))
        for o in ("udiv", "sdiv", "lshr", "ashr")
        for c in (1, 2, 3)
        for d in (0, 1, 2)
    ],
    "narrow signed counters": lambda: [
        closed(lambda x, by=by, shift=shift: op("ashr", op("shl", op("add", x, by), shift), shift))
        for by in (1, -3, B, K)
        for shift in (1, 2)
    ],
    "rings": lambda: [
        closed(lambda x, o=o, r=r, m=m: op(r, op(o, x, 1), m))
        for o in flagged("add")
        for r in ("urem", "srem", "and")
        for m in (3, 7, B)
    ],
    "declared ranges": lambda: [narrow(0, 7), narrow(-3, 2), narrow(-5, -1)],
    "chains": lambda: [
        links(t)
        for t in (
            A.term,
            A.term + k * B.term,
            k * k * k - k,
            floor(k * k - k, 2),
            floor(k, 2),
            floor(k, 9),
            mod(k, 16),
            power(2, k),
            k * floor(k, 8),
            math.prod(k - c for c in range(8)),
        )
    ],
}
CLAMPED = {
    "the last chunk": lambda: [
        closed(lambda x, c=c: op("sub", x, op("umin", x, c)), lambda x: op("ne", x, 0)) for c in (3, B)
    ],
    "a last step that depends on the iteration, or does not": lambda: [
        closed(lambda x, v=v: choose(op("eq", v, B), 0, op("add nsw", x, 1)), lambda x: op("eq", x, 1))
        for v in (COUNTER, A)
    ],
    "a jump to the end": lambda: [
        closed(
            lambda x, c=c: choose(bits.overflows("add", False, x, word(c)), B, op("add", x, c)),
            lambda x: op("ult", x, B),
        )
        for c in (3, SMALL)
    ],
    "a clamp at the limit": lambda: [
        closed(
            lambda x, e=e: op("smin", op("add nsw", x, 3), op("add nsw", B, e)),
            lambda x: ge(B.signed - 1, x.signed),
        )
        for e in (-1, 0, 1)
    ],
}


def at_random(seed):
    rng = random.Random(seed)
    return [
        closed(
            lambda x, n=number: random_update(random.Random(n), x, COUNTER),
            lambda x, n=number: random_test(random.Random(n + 1), x) if n % 2 else TRUE,
            [rng.choice((A, A, 0, SMALL))],
        )
        for number in rng.sample(range(10**6), 40)
    ]


CHECKS = DIRECTED | CLAMPED | {f"random {seed}": partial(at_random, seed) for seed in range(4)}
RULES = Ledger([recurrence], {name: lambda checks=checks: sum(checks()) for name, checks in CHECKS.items()})


@RULES.each()
def test_closed_forms_follow_their_steps(name):
    RULES.run(name)


def test_every_closed_form_is_checked():
    RULES.assert_complete()
