"""Solvers answer one question: in which iteration does a test first become true?"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum
from typing import Protocol

from tripcount.arith.budget import Breadth, Quota
from tripcount.arith.context import budget
from tripcount.arith.facts import NOTHING, Facts
from tripcount.arith.interpret import Point
from tripcount.arith.rewrite import N, substitute
from tripcount.arith.terms import TRUE, Atom, Cond, Mod, Node, Power, Term, Var, as_term
from tripcount.scev.recurrence import Recurrence


class Shape(Enum):
    """The iterations in which a test is true."""

    RISING = "all from some iteration on"
    FALLING = "all up to some iteration"
    POINT = "at most one"
    OTHER = "any others"


@dataclass(frozen=True, slots=True)
class ExitLimit:
    """A model of an exit test, which is first true in iteration `first` if `exists`, and else never.

    If `predicate` holds at index k, then in every iteration up to k that really runs, the model is true just
    when the test is (`exact`), or only when it is (not `exact`). `for_all` implies that `predicate` holds at
    every k.
    """

    first: Term
    exists: Cond
    method: str
    shape: Shape = Shape.OTHER
    exact: bool = True
    predicate: Cond = TRUE
    for_all: Cond = TRUE
    sufficient: Cond | None = None  # a plainer condition, under which `predicate` holds up to `first`


class Data(Protocol):
    """One concrete run of the things that terms leave opaque, such as floats and constant tables."""

    def value(self, variable: Var, point: Point) -> int | None: ...

    def advance(self, point: Point) -> None: ...


def _no_step(_: Var) -> Recurrence | None:
    return None


def _new_quota() -> Quota:
    return Quota(budget(), Breadth.SUBPROBLEMS)


@dataclass(frozen=True, slots=True)
class Problem:
    test: Cond
    index: Var
    solvers: Sequence[Callable[[Problem], ExitLimit | None]]
    varying: Callable[[Node], list[Var]]  # the variables that change between iterations, the index too
    facts: Facts = NOTHING  # true in every iteration that makes the test
    repeats: Callable[[], Facts] = lambda: NOTHING  # true in every iteration that is followed by another
    step: Callable[[Var], Recurrence | None] = _no_step  # for what is carried and has no closed form
    data: Callable[[], Data] | None = None
    has_data: Callable[[Node], bool] = lambda _: False  # whether it changes in a way that nothing predicts
    powers_of_two: Sequence[Var] = ()
    quota: Quota = field(default_factory=_new_quota)  # shared with the subproblems

    def afresh(self, test: Cond) -> Problem:
        """Return the same problem for another `test`, with a quota of its own."""
        return replace(self, test=test, quota=_new_quota())

    def solve(self, test: Cond | None = None) -> ExitLimit | None:
        """Return the first exact solution that a solver has, or else the first inexact one."""
        if not self.quota.take():
            return None
        problem = self if test is None else replace(self, test=test)
        inexact = None
        with budget().searching(not self.has_data(problem.test)):
            for solver in self.solvers:
                solution = solver(problem)
                if solution is not None and solution.exact:
                    return solution
                inexact = inexact or solution
        return inexact

    def assuming(self, case: Cond) -> Problem:
        """Return the same problem for the visits in which the loop-invariant `case` holds."""
        return replace(self, facts=self.facts.assume(case), repeats=lambda: self.repeats().assume(case))

    def detached(self, test: Cond) -> Problem:
        """Return a problem for `test` whose index counts something else, so it keeps only invariant facts."""
        facts = Facts(fact for fact in reversed(self.nearby_facts(test)) if not self.varying(fact))
        return replace(self, test=test, facts=facts, repeats=lambda: NOTHING, step=_no_step, data=None)

    def nearby_facts(self, node: Node) -> tuple[Cond, ...]:
        """Return the facts that bear on the test or on `node`."""
        return self.facts.about(self.test.variables | node.variables)

    def steps(self) -> dict[Var, Recurrence]:
        """Return the recurrences that the test depends on, or none if they are many or other things vary."""
        pending = self.varying(self.test)
        steps: dict[Var, Recurrence] = {}
        for variable in pending:
            if variable is not self.index:
                if (
                    not budget().allows(len(steps) + 1, Breadth.SEVERAL)
                    or (step := self.step(variable)) is None
                ):
                    return {}
                steps[variable] = step
                pending += [other for other in self.varying(step.successor.term) if other not in pending]
        return steps

    def is_known(self, node: Node) -> bool:
        """Say whether `node` depends on the iteration only through the index."""
        return all(variable is self.index for variable in self.varying(node))

    def is_power_of_two(self, stride: Term) -> bool:
        """Say whether `stride` is a power of two, or is one modulo another, which may leave 0."""
        atom, factor = stride.parts[0] if len(stride.parts) == 1 and not stride.constant else (None, 0)
        if factor <= 0 or factor.bit_count() != 1:
            return False
        if isinstance(atom, Mod) and not atom.divisor.parts and atom.divisor.constant.bit_count() == 1:
            return self.is_power_of_two(atom.dividend)
        return atom in self.powers_of_two or (isinstance(atom, Power) and atom.base == 2)

    def moving(self, term: Term) -> list[tuple[Atom, int]]:
        """Return the parts of `term` that change between iterations."""
        return [part for part in term.parts if self.varying(part[0])]

    def at(self, node: N, k: Term | int) -> N:
        return substitute(node, {self.index: as_term(k)})
