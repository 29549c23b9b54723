"""This solves tests that contain a select or a quotient, by rewriting them as tests that do not.

min(i, 7) >= n      is   i >= n and 7 >= n
i / 4 >= n          is   i >= 4*n
"""

from __future__ import annotations

from typing import cast

from tripcount.arith.fold import both, either, floor, gt, within, without_floor
from tripcount.arith.rewrite import atoms, substitute
from tripcount.arith.simplify import simplify, split
from tripcount.arith.terms import Comparison, Cond, Eq, Extreme, Floor, Ge, Mod, Select
from tripcount.scev.solvers.problem import ExitLimit, Problem


def solve_piecewise(problem: Problem) -> ExitLimit | None:
    test = problem.test
    if not isinstance(test, Comparison) or (plainer := _rewritten(problem, test)) is None:
        return None
    plainer = simplify(plainer, problem.facts)
    return None if plainer is test else problem.solve(plainer)


def _rewritten(problem: Problem, test: Comparison) -> Cond | None:
    return _without_quotient(problem, test) or _without_choice(problem, test) or _without_wrap(problem, test)


def _without_wrap(problem: Problem, test: Comparison) -> Cond | None:
    """Split on how often a remainder in `test` wraps, if that is at most twice, as in a range check."""
    for atom, _ in problem.moving(test.term):
        if not isinstance(atom, Mod) or (m := atom.divisor.value) is None:
            continue
        x = atom.dividend
        if x.high - x.low < 2 * m:
            shifted = [x - wraps * m for wraps in range(int(x.low) // m, int(x.high) // m + 1)]
            return either(
                *[
                    both(within(value, 0, m - 1), substitute(cast(Cond, test), {atom: value}))
                    for value in shifted
                ]
            )
    return None


def _without_choice(problem: Problem, test: Comparison) -> Cond | None:
    choices = [atom for atom in atoms(test) if isinstance(atom, Select | Extreme) and problem.varying(atom)]
    return split(test, choices[-1]) if 0 < len(choices) <= 4 else None


def _without_quotient(problem: Problem, test: Comparison) -> Cond | None:
    for atom, factor in problem.moving(test.term):
        if not isinstance(atom, Floor) or not problem.facts.proves(gt(atom.divisor)):
            continue
        rest = test.term - atom.term * factor
        if abs(factor) > 1 and problem.varying(rest):
            continue
        sign = 1 if factor > 0 else -1
        at_least = without_floor(floor(rest, abs(factor)), sign, atom)
        if isinstance(test, Ge):
            return at_least
        equal = both(at_least, without_floor(floor(-rest, abs(factor)), -sign, atom))
        return equal if isinstance(test, Eq) else ~equal
    return None
