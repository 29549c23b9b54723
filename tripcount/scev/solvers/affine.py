"""This solves tests of `a + b*k`, which covers ordinary counters that cannot wrap, on one side or both.

for (i = lo; i < n; i += s)        leaves when  (lo - n) + s*k >= 0
"""

from __future__ import annotations

from tripcount.arith.fold import (
    as_inequality,
    both,
    ceiling,
    either,
    eq,
    floor,
    ge,
    gt,
    le,
    maximum,
    mod,
    ne,
    select,
)
from tripcount.arith.rewrite import affine
from tripcount.arith.terms import ZERO, Comparison, Eq, Ge, Term
from tripcount.scev.solvers.problem import ExitLimit, Problem, Shape


def solve_fixed(problem: Problem) -> ExitLimit | None:
    if problem.varying(problem.test):
        return None
    return ExitLimit(ZERO, problem.test, "a test that does not change", Shape.RISING)


def solve_affine(problem: Problem) -> ExitLimit | None:
    test, proves = as_inequality(problem.test), problem.facts.proves
    if not isinstance(test, Comparison) or not problem.is_known(test):
        return None
    if (line := affine(test.term, problem.index)) is None:
        return None
    a, b = line
    method = "a linear counter"
    if isinstance(test, Ge):
        if proves(le(b)):
            return ExitLimit(ZERO, ge(a), method, Shape.FALLING)
        shape = Shape.RISING if proves(ge(b)) else Shape.OTHER
        return ExitLimit(steps_to_cover(-a, b), either(ge(a), gt(b)), method, shape)
    if isinstance(test, Eq):
        if proves(le(b)):
            a, b = -a, -b
        if proves(gt(b)):
            return ExitLimit(floor(-a, b), both(le(a), eq(mod(a, b))), method, Shape.POINT)
        reached = both(ne(b), ge(floor(-a, b)), eq(mod(a, b)))
        return ExitLimit(floor(-a, b), either(eq(a), reached), method)
    return ExitLimit(select(ne(a), 0, 1), either(ne(a), ne(b)), method)


def steps_to_cover(distance: Term, stride: Term) -> Term:
    """Return the least k >= 0 with stride*k >= distance, where there is one."""
    if stride.parts and len((distance + stride).parts) < len(distance.parts):  # tested after the step
        return maximum(steps_to_cover(distance + stride, stride) - 1, 0)
    if stride.parts:
        return ceiling(maximum(distance, 0), maximum(stride, 1))
    return maximum(ceiling(distance, maximum(stride, 1)), 0)
