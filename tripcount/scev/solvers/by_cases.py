"""This solves a test with a loop-invariant select: it solves each case, and selects among the answers.

do n /= 10; while (n != 0);        rounds one way for n >= 0, and the other way for n < 0
"""

from __future__ import annotations

from dataclasses import replace

from tripcount.arith.fold import choose, select
from tripcount.arith.rewrite import atoms
from tripcount.arith.simplify import simplify
from tripcount.arith.terms import Select
from tripcount.scev.solvers.problem import ExitLimit, Problem, Shape


def solve_by_cases(problem: Problem) -> ExitLimit | None:
    choices = (atom for atom in atoms(problem.test) if isinstance(atom, Select) and problem.varying(atom))
    case = next((atom.condition for atom in choices if not problem.varying(atom.condition)), None)
    if case is None:
        return None
    solutions = []
    for assumed in (case, ~case):
        facts = problem.facts.assume(assumed)
        if (test := simplify(problem.test, facts)) is problem.test:
            return None
        if (solution := replace(problem, facts=facts).solve(test)) is None:
            return None
        solutions.append(solution)
    yes, no = solutions
    return ExitLimit(
        select(case, yes.first, no.first),
        choose(case, yes.exists, no.exists),
        yes.method,
        yes.shape if yes.shape is no.shape else Shape.OTHER,
        yes.exact and no.exact,
        choose(case, yes.predicate, no.predicate),
        choose(case, yes.for_all, no.for_all),
    )
