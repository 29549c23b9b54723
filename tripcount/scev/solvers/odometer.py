"""This solves a loop that carries an index of several dimensions, which turns over like an odometer.

    if (row == rows) { row = 1; col++; } else row++;        leaves when  row == rows and col == cols

A wheel that goes back to its first value when a test of it alone comes true has a period P. Write
the iteration number as P*q + r. The wheel depends on r alone, and what moves only when the wheel turns
over depends on q alone, so a test that is "A(wheel) and B(the rest)" first holds at P*first(B) + first(A).
B is a problem of the same kind, which gives any number of dimensions.
"""

from __future__ import annotations

from dataclasses import replace

from tripcount.arith.fold import both, conjuncts, le
from tripcount.arith.rewrite import Substitution, atoms, substitute
from tripcount.arith.simplify import simplify
from tripcount.arith.terms import FALSE, TRUE, Cond, Select, Var
from tripcount.scev.recurrence import Recurrence, assignment, closed_form
from tripcount.scev.solvers.problem import ExitLimit, Problem


def solve_odometer(problem: Problem) -> ExitLimit | None:
    if len(steps := problem.steps()) < 2:
        return None
    for wheel in steps.values():
        for choice in (atom for step in steps.values() for atom in atoms(step.successor.term)):
            if isinstance(choice, Select) and problem.varying(choice.condition) == [wheel.variable]:
                for turns in (choice.condition, ~choice.condition):
                    if solution := _with_wheel(problem, wheel, turns, steps):
                        return solution
    return None


def _given(problem: Problem, step: Recurrence, outcome: Cond) -> Recurrence:
    settle = Substitution({}, {outcome: TRUE})
    facts = problem.detached(TRUE).facts.assume(outcome)
    return replace(step, successor=step.successor.map(lambda term: simplify(settle(term), facts)))


def _with_wheel(
    problem: Problem, wheel: Recurrence, turns: Cond, steps: dict[Var, Recurrence]
) -> ExitLimit | None:
    others = {variable: step for variable, step in steps.items() if step is not wheel}
    if _given(problem, wheel, turns).successor.term is not wheel.start.term:
        return None
    if any(_given(problem, step, ~turns).successor.term is not step.current.term for step in others.values()):
        return None
    own = [part for part in conjuncts(problem.test) if problem.varying(part) == [wheel.variable]]
    rest = both(*[part for part in conjuncts(problem.test) if part not in own])
    slow = {variable: _given(problem, step, turns) for variable, step in others.items()}
    nodes = [
        rest,
        *[reading for step in slow.values() for reading in (step.successor.signed, step.successor.unsigned)],
    ]
    if any(variable not in slow for node in nodes for variable in problem.varying(node)):
        return None
    fast = {wheel.variable: _given(problem, wheel, ~turns)}
    if problem.varying(fast[wheel.variable].successor.term) != [wheel.variable]:
        return None
    parts = [_solve(problem, turns, fast), _solve(problem, both(*own), fast), _solve(problem, rest, slow)]
    last, r, q = parts
    if last is None or r is None or q is None:
        return None
    settled = both(last.exists, le(r.first, last.first))
    return ExitLimit(
        (last.first + 1) * q.first + r.first,
        both(r.exists, q.exists),
        "an index of several dimensions",
        predicate=settled,
        for_all=settled,
    )


def _solve(problem: Problem, test: Cond, steps: dict[Var, Recurrence]) -> ExitLimit | None:
    """Solve a test in a loop that makes only these steps, exactly and with no condition."""
    for variable, step in steps.items():
        if closed := closed_form(step, problem.index, lambda term: not problem.varying(term)):
            test = substitute(test, assignment(variable, closed.value))
    inner = replace(problem.detached(test), step=steps.get)
    solution = inner.solve()
    if solution is None or not solution.exact or solution.exists is FALSE:
        return None
    predicate = inner.facts.proves(problem.at(solution.predicate, solution.first))
    if not predicate or not (solution.for_all is TRUE or inner.facts.proves(solution.exists)):
        return None
    return replace(solution, first=simplify(solution.first, inner.facts))
