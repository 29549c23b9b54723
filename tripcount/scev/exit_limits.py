"""This module finds the test of each exit of a loop, and the first iteration in which it is true."""

from __future__ import annotations

from collections.abc import Container, Sequence
from dataclasses import replace
from functools import cached_property

from tripcount.arith.budget import PER_PROMISING_TASK, Breadth, Size
from tripcount.arith.context import budget
from tripcount.arith.facts import Facts
from tripcount.arith.fold import either, maximum
from tripcount.arith.rewrite import atoms, map_literals
from tripcount.arith.simplify import prune, simplify
from tripcount.arith.terms import TRUE, Comparison, Cond, Node, TooLargeError, Var
from tripcount.cfg.flow import Edge, NaturalLoop
from tripcount.scev.constant_run import ConstantRun
from tripcount.scev.evolution import Evolution
from tripcount.scev.recurrence import Recurrence
from tripcount.scev.solvers import SOLVERS
from tripcount.scev.solvers.checked_step import solve_checked_step
from tripcount.scev.solvers.logic import earliest
from tripcount.scev.solvers.problem import ExitLimit, Problem
from tripcount.scev.solvers.strip_mining import without_grant
from tripcount.scev.symbols import Role


class ExitLimits:
    def __init__(self, evolution: Evolution, loop: NaturalLoop, doomed: frozenset[Edge]) -> None:
        """No normal run takes the `doomed` edges."""
        self.evolution, self._flow, self._symbols = evolution, evolution.flow, evolution.symbols
        self.loop, self.index, self.doomed = loop, evolution.symbols.index(loop), doomed
        self.normal = tuple(edge for edge in loop.exits if edge not in doomed)
        self._tests: dict[Edge, Cond | None] = {}
        self._limits: dict[Edge, ExitLimit | None] = {}
        self._recurrences: dict[Var, Recurrence | None] = {}

    def varying(self, node: Node) -> list[Var]:
        return self._symbols.varying(node, self.loop)

    def varying_among(self, variables: frozenset[Var]) -> list[Var]:
        return [v for v in self._symbols.in_order(variables) if self._symbols.varies(v, self.loop)]

    def runs_every_iteration(self, block: str) -> bool:
        """Say whether every iteration that takes a back edge runs `block`, and just once."""
        flow = self._flow
        if flow.loop_of[block] is not self.loop or (
            block in flow.in_irreducible and block != self.loop.header
        ):
            return False
        return all(flow.dominates(block, latch) for latch in self.loop.latches)

    def test(self, edge: Edge) -> Cond | None:
        """Return a condition that is true in the iteration that leaves by `edge`, and false before it."""
        if edge not in self._tests:
            self._tests[edge] = self._test(edge)
        return self._tests[edge]

    def _test(self, edge: Edge) -> Cond | None:
        evolution, header = self.evolution, self.loop.header
        if self.runs_every_iteration(edge[0]):
            return evolution.close(evolution.values.branch(edge), edge[0])
        if edge in self.doomed and self._flow.loop_of[edge[0]] is not self.loop:
            return None
        taken = evolution.values.region(header, [edge, *evolution.paths.repeating(header)]).takes(edge)
        return None if taken is None else evolution.close(taken, header)

    def unpredictable(self, edges: Sequence[Edge]) -> frozenset[Var]:
        """Return the varying inputs of the tests of `edges` and of their recurrences, but for the index."""
        found = [v for test in filter(None, map(self.test, edges)) for v in self.varying(test)]
        steps = [step for variable in found if (step := self.recurrence(variable)) is not None]
        return frozenset(found).union(*[self.varying(step.successor.term) for step in steps]) - {self.index}

    def test_facts(self, edge: Edge) -> Facts:
        """Return what holds in every iteration that makes the test of `edge`."""
        guards = self.evolution.guards
        if not self.runs_every_iteration(edge[0]):
            return guards.at(self.loop.header)
        return guards.at(edge[0]).assume(*guards.not_poison(edge[0]))

    @cached_property
    def normal_facts(self) -> list[Cond]:
        """These hold throughout each iteration of a normal run, since each reaches the sole normal exit."""
        if len(self.normal) != 1 or not self.runs_every_iteration(self.normal[0][0]):
            return []
        facts = self.test_facts(self.normal[0]).mentioning(self.index)
        own = [fact for fact in facts if self.varying(fact) == [self.index]]
        return list(budget().first(own, Breadth.MANY))[::-1]

    def recurrence(self, variable: Var) -> Recurrence | None:
        """Return the recurrence of a variable that this loop carries."""
        origin = self._symbols[variable]
        if origin.role is not Role.CARRIED or origin.loop is not self.loop:
            return None
        if variable not in self._recurrences:
            self._recurrences[variable] = self.evolution.forms.recurrence(variable)
        return self._recurrences[variable]

    def limit(self, edge: Edge) -> ExitLimit | None:
        """Solve the test of `edge`. If no iteration makes the test, the result's `first` may be anything."""
        if edge not in self._limits:
            try:
                self._limits[edge] = self._limit(edge)
            except TooLargeError:
                budget().exhaustions += 1
                self._limits[edge] = None
        return self._limits[edge]

    def _limit(self, edge: Edge) -> ExitLimit | None:
        if (test := self.test(edge)) is None:
            return None
        facts = self.test_facts(edge)
        problem = self._without_grants(self._problem(test, facts))
        test = problem.test
        if all(isinstance(atom, Var) for atom in atoms(test)):
            return problem.solve()
        if problem.has_data(test):
            return problem.afresh(self._without_data(problem)).solve()
        with budget().searching(False):
            quick = problem.afresh(simplify(test, facts)).solve()
        if _is_certain(quick) and not budget().is_ample:
            return quick
        is_promising = not _is_certain(quick) and problem.is_known(test) and test.size <= Size.BRIEF
        with budget().thoroughly(PER_PROMISING_TASK if is_promising else 0):
            return self._searched(problem)

    def _problem(self, test: Cond, facts: Facts) -> Problem:
        evolution, loop = self.evolution, self.loop
        return Problem(
            test,
            self.index,
            SOLVERS,
            self.varying,
            facts,
            lambda: evolution.guards.on_backedge(loop),
            self.recurrence,
            lambda: ConstantRun(evolution.forms, loop),
            lambda node: self._symbols.has_data(node, loop),
            evolution.values.powers_of_two,
        )

    def _without_grants(self, problem: Problem) -> Problem:
        """Put in closed form the tests that depend on vector lengths which the machine chooses."""
        for call, grant in list(self.evolution.values.grants.items()):
            block = call.block or ""
            if block in self.loop.blocks and self.runs_every_iteration(block):
                closed = replace(grant, request=self.evolution.close(grant.request, block))
                if not problem.is_known(problem.test) and (test := without_grant(problem, closed)):
                    problem = problem.afresh(test)
        return problem

    def _searched(self, problem: Problem) -> ExitLimit | None:
        with budget().searching(problem.is_known(problem.test)):
            plain = simplify(problem.test, problem.facts)
        first = problem.afresh(plain).solve()
        if plain is problem.test or _is_certain(first):
            return first
        second = problem.solve()  # simplifying can hide a wrap that is solved exactly as it stands
        is_better = second and second.exact and (second.predicate is TRUE or not (first and first.exact))
        return second if is_better else first

    def _without_data(self, problem: Problem) -> Cond:
        """Simplify the predictable parts of the problem's test. No search repays work on the others."""

        def plain(literal: Comparison) -> Cond:
            return literal if problem.has_data(literal) else simplify(literal, problem.facts)

        with budget().searching(False):
            return map_literals(prune(problem.test, problem.facts), plain)

    def joint_limit(self, edges: Sequence[Edge], late: Container[Edge] = ()) -> ExitLimit | None:
        """Solve for leaving by any of `edges`. One in `late` counts as if taken an iteration later."""
        if len(edges) == 1 and not late:
            return self.limit(edges[0])
        tried = budget().first(edges, Breadth.MANY)
        # An exit that is never reached may have any `first`. Then the loop was left in iteration 0.
        limits = [
            limit and replace(limit, first=maximum(limit.first, 0) + int(edge in late))
            for edge, limit in zip(tried, map(self.limit, tried), strict=True)
        ]
        entry = self.evolution.guards.on_entry(self.loop)
        joint = earliest(limits + [None] * (len(edges) - len(tried)), entry)
        if joint is not None and joint.exact and joint.predicate is not TRUE and not late:
            return self._guarding_each_other(edges) or joint
        return joint

    def _guarding_each_other(self, edges: Sequence[Edge]) -> ExitLimit | None:
        """Solve the exits as one test, since one may catch the wrap that makes another conditional."""
        test = either(*filter(None, map(self.test, edges)))
        if not budget().fits(test, Size.CONDITION):
            return None
        with budget().thoroughly(PER_PROMISING_TASK):
            limit = solve_checked_step(self._problem(test, self.evolution.guards.at(self.loop.header)))
        return limit if _is_certain(limit) else None


def _is_certain(limit: ExitLimit | None) -> bool:
    return limit is not None and limit.exact and limit.predicate is TRUE
