"""This solves a test with a loop-invariant choice: it solves each case, and selects among the answers.

do n /= 10; while (n != 0);                          rounds one way for n >= 0, and the other way for n < 0
for (i = a; s > 0 ? i < b : i > b; i += s)           rises or falls, by the sign of s
"""

from __future__ import annotations

from tripcount.arith.fold import choose, select
from tripcount.arith.rewrite import Substitution, atoms, literals
from tripcount.arith.simplify import simplify
from tripcount.arith.terms import FALSE, TRUE, Cond, Product, Select
from tripcount.scev.solvers.problem import ExitLimit, Problem, Shape


def solve_by_cases(problem: Problem) -> ExitLimit | None:
    choices = (atom for atom in atoms(problem.test) if isinstance(atom, Select) and problem.varying(atom))
    case = next((atom.condition for atom in choices if not problem.varying(atom.condition)), None)
    return None if case is None else _in_both_cases(problem, case)


def solve_by_direction(problem: Problem) -> ExitLimit | None:
    """Split on a choice that has the inputs of the stride, since it likely tells the stride's sign."""
    found = atoms(problem.test)
    strides = [atom for atom in found if isinstance(atom, Product) and problem.index in atom.factors]
    if not strides or not problem.is_known(problem.test):
        return None
    inputs = frozenset().union(*[atom.variables for atom in strides]) - {problem.index}
    tests = literals(problem.test)
    choices = [atom.condition for atom in found if isinstance(atom, Select)]
    choices += [test for test in tests if ~test in tests]
    case = next((choice for choice in choices if choice.variables <= inputs), None)
    return None if case is None else _in_both_cases(problem, case)


def _in_both_cases(problem: Problem, case: Cond) -> ExitLimit | None:
    solutions = []
    for assumed, outcome in ((case, TRUE), (~case, FALSE)):
        narrowed = problem.assuming(assumed)
        test = simplify(Substitution({}, {case: outcome})(problem.test), narrowed.facts)
        if test is problem.test or (solution := narrowed.solve(test)) is None:
            return None
        solutions.append(solution)
    return by_case(case, *solutions)


def by_case(case: Cond, yes: ExitLimit, no: ExitLimit) -> ExitLimit:
    """Return the solution that is `yes` where the loop-invariant `case` holds, and elsewhere `no`."""
    return ExitLimit(
        select(case, yes.first, no.first),
        choose(case, yes.exists, no.exists),
        yes.method,
        yes.shape if yes.shape is no.shape else Shape.OTHER,
        yes.exact and no.exact,
        choose(case, yes.predicate, no.predicate),
        choose(case, yes.for_all, no.for_all),
        yes.sufficient and no.sufficient and choose(case, yes.sufficient, no.sufficient),
    )
