"""This solves a test that treats the first iteration specially, by peeling that iteration off.

    for (i = 0, gap = skip; i + gap < n; i += gap + 1, gap = 0)        as an iterator's `skip` is lowered

Either the test holds at k = 0, or it first holds one iteration after the test with k + 1 for k does.
"""

from __future__ import annotations

from dataclasses import replace

from tripcount.arith.facts import NOTHING, Facts
from tripcount.arith.fold import either, eq, maximum, select
from tripcount.arith.simplify import simplify
from tripcount.arith.terms import TRUE, Cond, Term
from tripcount.scev.recurrence import singles_out_first_iteration
from tripcount.scev.solvers.problem import ExitLimit, Problem


def solve_peeled(problem: Problem) -> ExitLimit | None:
    if not singles_out_first_iteration(problem.test, problem.index) or not problem.is_known(problem.test):
        return None
    k = problem.index.term

    def moved(facts: Facts, iteration: Term | int) -> list[Cond]:
        nearby = reversed(facts.about(problem.test.variables))
        return [problem.at(fact, iteration) for fact in nearby if problem.is_known(fact)]

    at_once = simplify(problem.at(problem.test, 0), NOTHING.assume(*moved(problem.facts, 0)))
    if at_once is TRUE:
        return ExitLimit(Term(0), TRUE, "a test that holds at once")
    repeats = problem.repeats()
    facts = NOTHING.assume(*moved(repeats, 0), ~at_once, *moved(problem.facts, k + 1))
    rest = replace(problem.detached(TRUE), facts=facts, repeats=lambda: facts.assume(*moved(repeats, k + 1)))
    if (later := rest.solve(simplify(problem.at(problem.test, k + 1), facts))) is None:
        return None
    return ExitLimit(
        select(at_once, 0, maximum(later.first, 0) + 1),  # if no later iteration runs, `first` is anything
        either(at_once, later.exists),
        f"{later.method} after a special first iteration",
        exact=later.exact,
        predicate=either(at_once, eq(k), problem.at(later.predicate, k - 1)),
        for_all=either(at_once, later.for_all),
        sufficient=later.sufficient and either(at_once, later.sufficient),
    )
