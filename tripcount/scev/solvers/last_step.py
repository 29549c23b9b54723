"""This solves loops that step regularly until one irregular step, which is their last.

    if (exhausted) break;  if (i < hi) i++; else exhausted = true;

Find a condition c such that, while it is false, everything has a closed form, and a step taken when
it is true makes the test true. The closed forms then hold up to T, the first iteration in which the test
or c holds, and the loop is left in iteration T or the next.
"""

from __future__ import annotations

from dataclasses import replace

from tripcount.arith.budget import Breadth
from tripcount.arith.context import budget
from tripcount.arith.facts import Facts
from tripcount.arith.fold import either, indicator, minimum, select
from tripcount.arith.rewrite import Substitution, atoms, literals, substitute
from tripcount.arith.simplify import cases
from tripcount.arith.terms import Atom, Cond, Extreme, Select, Term, Var
from tripcount.scev.recurrence import Recurrence, assignment, closed_form
from tripcount.scev.solvers.problem import ExitLimit, Problem, Shape


def solve_last_step(problem: Problem) -> ExitLimit | None:
    if not (steps := problem.steps()):
        return None
    following: dict[Atom, Term] = {problem.index: problem.index.term + 1}
    for step in steps.values():
        following |= assignment(step.variable, step.successor)
    ends = substitute(problem.test, following)
    choices = [
        atom
        for step in steps.values()
        for atom in atoms(step.successor.term)
        if isinstance(atom, Select | Extreme)
    ]
    tests = dict.fromkeys(
        test for choice in choices for test in literals(cases(choice)[0][0]) if problem.varying(test)
    )
    repeats = problem.repeats().assume(~problem.test)
    for test in budget().first(list(tests), Breadth.FEW):
        for irregular in (test, ~test):
            if repeats.proves(~irregular) or not repeats.assume(irregular).proves(ends):
                continue
            forms = _regular_forms(problem, steps, repeats.assume(~irregular))
            if forms is not None and (solution := _until(problem, irregular, forms)):
                return solution
    return None


def _regular_forms(problem: Problem, steps: dict[Var, Recurrence], facts: Facts) -> dict[Atom, Term] | None:
    forms: dict[Atom, Term] = {}
    pending = [step.simplified(facts) for step in steps.values()]
    while pending:
        for step in pending:
            known = replace(step, successor=step.successor.map(Substitution(forms)))
            if closed := closed_form(known, problem.index, problem.is_known):
                forms |= assignment(step.variable, closed.value)
                pending.remove(step)
                break
        else:
            return None
    return forms


def _until(problem: Problem, irregular: Cond, forms: dict[Atom, Term]) -> ExitLimit | None:
    test = substitute(problem.test, forms)
    facts = Facts().assume(
        *[substitute(fact, forms) for fact in reversed(problem.nearby_facts(either(test, irregular)))]
    )
    regular = replace(problem, facts=facts).solve(either(test, substitute(irregular, forms)))
    if regular is None or not regular.exact:
        return None
    k = problem.index.term
    return replace(
        regular,
        first=regular.first + indicator(~problem.at(test, regular.first)),
        method=f"{regular.method} with an irregular last step",
        shape=Shape.OTHER,
        predicate=problem.at(regular.predicate, select(regular.exists, minimum(k, regular.first), k)),
        sufficient=None,
    )
