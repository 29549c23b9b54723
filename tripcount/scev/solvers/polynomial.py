"""This solves quadratic tests, and tests of pure powers.

    for (i = 1; i*i <= n; i++)        leaves when  (k + 1)**2 - n - 1 >= 0

Completing the square turns `c*k*k + b*k + a >= 0` into a comparison of `2*c*k + b` with the square
root of the discriminant, and an integer compares with a root as it does with the rounded root.
"""

from __future__ import annotations

from tripcount.arith.fold import ceiling, either, ge, maximum, root, select
from tripcount.arith.rewrite import polynomial
from tripcount.arith.terms import TRUE, Ge, Term
from tripcount.scev.solvers.problem import ExitLimit, Problem, Shape


def solve_polynomial(problem: Problem) -> ExitLimit | None:
    test = problem.test
    if not isinstance(test, Ge) or not problem.is_known(test):
        return None
    powers = polynomial(test.term, problem.index)
    if powers is None or len(powers) < 3 or (c := powers[-1].value) is None:
        return None
    if len(powers) > 3:
        return _pure_power(problem, test.term, powers)
    a, b = powers[:2]
    scale = 1 if all(factor % 2 == 0 for factor in (b.constant, *[f for _, f in b.parts])) else 2
    half, lead = ceiling(b * scale, 2), c * scale
    discriminant = half * half - a * lead * scale
    if c > 0:
        first = ceiling(root(discriminant - 1) + 1 - half, lead)
        shape = Shape.RISING if problem.facts.proves(ge(b + c)) else Shape.OTHER
        # Rising from the start, the formula is at most 0 wherever the test holds at once.
        first = maximum(first, 0) if problem.facts.proves(ge(b, 1)) else select(ge(a), 0, first)
        return ExitLimit(first, TRUE, "a quadratic test", shape)
    first = maximum(ceiling(half - root(discriminant), -lead), 0)
    return ExitLimit(select(ge(a), 0, first), either(ge(a), problem.at(test, first)), "a quadratic test")


def _pure_power(problem: Problem, term: Term, powers: list[Term]) -> ExitLimit | None:
    """Solve c*(k + h)**d >= t, for c > 0 and h >= 0."""
    degree, c = len(powers) - 1, powers[-1].constant
    if c <= 0 or powers[-2].parts or (h := powers[-2].constant // (c * degree)) < 0:
        return None
    raised = Term(c)
    for _ in range(degree):
        raised *= problem.index.term + h
    if problem.varying(target := raised - term):
        return None
    first = select(ge(target, 1), maximum(root(ceiling(target, c) - 1, degree) + 1 - h, 0), 0)
    return ExitLimit(first, TRUE, "a power of the counter", Shape.RISING)
