"""This solves a loop by running it, if everything that its test depends on is a constant.

x = 7; while (x != 1) x = x & 1 ? 3*x + 1 : x / 2;
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from tripcount.arith.budget import PER_SIMULATION
from tripcount.arith.context import budget
from tripcount.arith.interpret import Point
from tripcount.arith.rewrite import atoms
from tripcount.arith.terms import TRUE, Element, Term, Var
from tripcount.scev.recurrence import assignment
from tripcount.scev.solvers.problem import Data, ExitLimit, Problem

_NODES_PER_STEP = 10  # that are evaluated in the time of one step of the budget
_METHOD = "running the loop on its constants"


class _NotConstantError(Exception):
    pass


class _State(Mapping[Var, int]):
    def __init__(self, known: dict[Var, int], data: Data | None) -> None:
        self._known, self._data = known, data
        self.point = Point(self)

    def __getitem__(self, variable: Var) -> int:
        if variable in self._known:
            return self._known[variable]
        if self._data is None or (value := self._data.value(variable, self.point)) is None:
            raise _NotConstantError
        return value

    def __iter__(self) -> Iterator[Var]:
        return iter(self._known)

    def __len__(self) -> int:
        return len(self._known)


def solve_by_running(problem: Problem) -> ExitLimit | None:
    known = {problem.index: 0}
    successors: dict[Var, Term] = {}
    pending = problem.varying(problem.test)
    for variable in pending:
        if variable is not problem.index and (step := problem.step(variable)) is not None:
            if (first := assignment(variable, step.start)[variable].value) is None:
                return None
            known[variable], successors[variable] = first, assignment(variable, step.successor)[variable]
            pending += [other for other in problem.varying(successors[variable]) if other not in pending]
    if any(
        isinstance(atom, Element) for node in (problem.test, *successors.values()) for atom in atoms(node)
    ):
        return None  # the items of an array argument are no constants
    data = problem.data() if problem.data and not all(v in known for v in pending) else None
    needed = problem.test.variables.union(*[term.variables for term in successors.values()])
    if data is None and not needed <= known.keys():
        return None
    try:
        return _run(problem, known, successors, data)
    except _NotConstantError:
        return None


def _run(
    problem: Problem, known: dict[Var, int], successors: dict[Var, Term], data: Data | None
) -> ExitLimit | None:
    size, work = 8 + problem.test.size + sum(term.size for term in successors.values()), budget()
    for k in range(work.limit(PER_SIMULATION) * _NODES_PER_STEP // size):
        work.spend(size // _NODES_PER_STEP)
        point = _State(known, data).point
        if point.holds(problem.test):
            return ExitLimit(Term(k), TRUE, _METHOD)
        following = {variable: point.value(term) for variable, term in successors.items()}
        if any(not variable.low <= value <= variable.high for variable, value in following.items()):
            return None  # it has overflowed into poison
        if data is not None:
            data.advance(point)
        known = following | {problem.index: k + 1}
    work.exhaustions += 1
    return None
