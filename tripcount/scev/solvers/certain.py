"""This bounds a test that depends on data, by the iterations in which it holds whatever the data are.

while (i < (x[i] > 0 ? n : m))        has surely left once  i >= n and i >= m
while (i < (x[i] & 15))               has surely left once  i >= 15
"""

from __future__ import annotations

from dataclasses import replace

from tripcount.arith.budget import Breadth
from tripcount.arith.context import budget
from tripcount.arith.estimate import USEFUL_LIMIT
from tripcount.arith.fold import both, ge
from tripcount.arith.rewrite import literals, map_literals
from tripcount.arith.terms import FALSE, TRUE, Comparison, Cond, Ge, Term
from tripcount.scev.solvers.problem import ExitLimit, Problem


def solve_certain_part(problem: Problem) -> ExitLimit | None:
    if problem.is_known(problem.test):
        return None
    test = map_literals(problem.test, lambda literal: _at_worst(problem, literal))
    for _ in range(budget().limit(Breadth.SEVERAL - 2)):
        doubts = [literal for literal in literals(test) if not problem.is_known(literal)]
        if doubts:
            test = both(_given(test, doubts[0]), _given(test, ~doubts[0]))
    test = map_literals(test, lambda literal: literal if problem.is_known(literal) else FALSE)
    if test is FALSE or (solution := problem.solve(test)) is None:
        return None
    return replace(solution, exact=False)


def _given(test: Cond, outcome: Cond) -> Cond:
    settled = {outcome: TRUE, ~outcome: FALSE}
    return map_literals(test, lambda literal: settled.get(literal, literal))


def _at_worst(problem: Problem, literal: Comparison) -> Cond:
    """Put each unknown part of `literal` at its least helpful value, if that leaves a counter to test."""
    if not isinstance(literal, Ge):
        return literal
    term = literal.term
    for atom, factor in term.parts:
        if not problem.is_known(atom):
            worst = atom.low if factor > 0 else atom.high
            if abs(worst) > USEFUL_LIMIT:
                return literal
            term += (Term(int(worst)) - atom.term) * factor
    return ge(term) if problem.varying(term) else literal
