"""This solves equality tests of counters that may wrap: `(a + s*k) mod m == 0`.

    for (i = lo; i != n; i += 6)

With g = gcd(s, m) there is a solution just when g divides a, and the least is (-a/g) * (s/g)**-1
modulo m/g. A stride that is known only at run time has no inverse to write down, so the answer is
for a counter that lands on the limit without passing it, and has that as its condition.
"""

from __future__ import annotations

import math
from dataclasses import replace

from tripcount.arith.fold import both, either, eq, floor, ge, gt, le, mod, ne, residue, select, within
from tripcount.arith.rewrite import affine
from tripcount.arith.simplify import simplify
from tripcount.arith.terms import TRUE, Cond, Eq, Mod, Ne, Term
from tripcount.scev.solvers.by_cases import by_case
from tripcount.scev.solvers.problem import ExitLimit, Problem
from tripcount.scev.solvers.wrapping import has_signed_stride

_METHOD = "an equality modulo the counter's width"
_BY_LANDING = "a run-time stride that lands on its limit"


def solve_modular(problem: Problem) -> ExitLimit | None:
    test = problem.test
    if not isinstance(test, Eq | Ne) or not problem.is_known(test):
        return None
    if (congruence := _as_congruence(problem, test.term)) is None:
        return None
    a, s, m, possible = congruence
    if isinstance(test, Ne):
        at_once = either(~possible, ne(mod(a, m)))
        return ExitLimit(select(at_once, 0, 1), either(at_once, ne(mod(s, m))), _METHOD)
    counters = [atom for atom, _ in problem.moving(test.term) if isinstance(atom, Mod)]
    if any(has_signed_stride(problem, each, s) for each in counters) and not problem.facts.proves(le(s)):
        up = _by_landing(problem.assuming(ge(s)), a, s, m, possible)
        down = _by_landing(problem.assuming(~ge(s)), -a, -s, m, possible)
        return up and down and by_case(ge(s), up, down)
    if s.parts:
        sign = -1 if _falls(problem, s, m) else 1
        return _by_landing(problem, a * sign, s * sign, m, possible)
    g = math.gcd(s.constant, m)
    unit, period = s.constant // g, m // g
    if (unit + 1) % period == 0:
        first = floor(mod(a, m), g)
    elif (unit - 1) % period == 0:
        first = floor(mod(-a, m), g)
    else:
        first = mod(floor(mod(-a, m), g) * pow(unit, -1, period), period)
    return ExitLimit(first, both(possible, eq(mod(a, g))), _METHOD)


def _as_congruence(problem: Problem, term: Term) -> tuple[Term, Term, int, Cond] | None:
    """Return (a, s, m, p) such that `term == 0` just when p holds and m divides a + s*k."""
    moving = problem.moving(term)
    periods = [
        abs(f) * atom.divisor.constant
        for atom, f in moving
        if isinstance(atom, Mod) and not atom.divisor.parts
    ]
    if not periods:
        return None
    m = max(periods)
    possible = TRUE
    if len(moving) == 1:  # the rest must be a value that the remainder can take
        atom, factor = moving[0]
        wanted = (atom.term * factor - term) * (1 if factor > 0 else -1)
        possible = within(wanted, 0, m - 1)
    elif not problem.facts.proves(within(term, 1 - m, m - 1)):
        return None
    line = affine(residue(term, m), problem.index)
    return None if line is None else (*line, m, possible)


def _by_landing(problem: Problem, a: Term, s: Term, m: int, possible: Cond) -> ExitLimit | None:
    distance, stride = (simplify(mod(term, m), problem.facts) for term in (-a, s))
    lands = simplify(eq(mod(distance, stride)), problem.facts)
    # A stride that divides m meets the same values each time round, so it lands on the first round or never.
    divides = problem.is_power_of_two(stride) and m.bit_count() == 1
    if (lands is TRUE or divides) and problem.facts.proves(gt(stride)):
        return ExitLimit(floor(distance, stride), both(possible, lands), _BY_LANDING)
    left = distance - stride * problem.index.term
    if (landing := problem.solve(eq(left))) is None:
        return None
    return replace(
        landing,
        exists=both(possible, landing.exists),
        method=_BY_LANDING,
        predicate=ge(left),
        for_all=either(~possible, eq(stride)),
        sufficient=either(eq(stride), eq(mod(distance, stride))),
    )


def _falls(problem: Problem, stride: Term, m: int) -> bool:
    """Guess whether `stride` is meant to be negative. A wrong guess costs only a stricter condition."""
    for reading in dict.fromkeys((simplify(mod(stride + m // 2, m) - m // 2, problem.facts), stride)):
        if problem.facts.proves(ge(reading)):
            return False
        if problem.facts.proves(le(reading)):
            return True
    return sum(factor for _, factor in stride.parts) < 0
