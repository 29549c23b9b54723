"""The promise in `ExitLimit`'s docstring, tried on every iteration of every run of a small loop."""

from dataclasses import replace
from functools import partial

from tests.rules.iterations import ENTRY, INDEX, before, from_here
from tripcount.arith.facts import Facts
from tripcount.scev.solvers.problem import Problem, Shape


class _Table:
    def __init__(self, entries):
        self._entries = entries

    def value(self, variable, _):
        return self._entries[0] if variable is ENTRY else None

    def advance(self, _):
        self._entries = self._entries[1:] + self._entries[:1]


def problem_of(loop, solvers):
    facts = Facts().assume(*loop.facts)
    repeats = facts.assume(*loop.repeats)
    data = partial(_Table, loop.table) if loop.table else None
    problem = Problem(loop.test, INDEX, solvers, loop.varying, facts, lambda: repeats, loop.step, data)
    return replace(problem, powers_of_two=loop.powers_of_two)


def check(loop, run, solution):
    """Returns the number of iterations on which the solution claimed something."""
    grid, reached = run

    def require(good, among, what):
        return grid.require(good, among, lambda: f"{what}\n{loop}\n{solution}")

    for part in (solution.first, solution.exists, solution.for_all, solution.sufficient or solution.for_all):
        assert not loop.varying(part), f"it changes from iteration to iteration: {part}\n{loop}"
    k, test, first, exists = grid(INDEX), grid(loop.test), grid(solution.first), grid(solution.exists)
    claimed = from_here(grid(solution.predicate), grid) | grid(solution.for_all)
    if solution.sufficient is not None:
        claimed = claimed | (grid(solution.sufficient) & (k <= first))
    claimed = claimed & reached
    staying = claimed & before(~test, grid)
    require(first >= 0, exists & claimed, "the first iteration is negative")
    compared = require(test, staying & exists & (k == first), "the test is false on iteration `first`")
    if solution.exact:
        compared += require(~test, staying & (~exists | (k < first)), "the test is true too soon")
    # A shape matters when the test is one operand of an `and`, and the loop goes on after it is true.
    if solution.shape is Shape.RISING:
        require(test, claimed & exists & (k >= first), "it does not stay true")
    elif solution.shape is Shape.POINT and solution.exact:
        require(~test, claimed & (k > first), "it is true twice")
    elif solution.shape is Shape.FALLING and solution.exact:
        require(before(test, grid), claimed & test, "it comes true after being false")
    return compared
