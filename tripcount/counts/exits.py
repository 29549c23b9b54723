"""One loop's exits: the test that each makes, its solution, and what holds from pass to pass."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from dataclasses import replace
from typing import TypeVar

from tripcount.arith.facts import NOTHING, Facts
from tripcount.arith.fold import both, conjuncts, either, eq, le, maximum
from tripcount.arith.rewrite import atoms, substitute
from tripcount.arith.simplify import simplify
from tripcount.arith.terms import FALSE, TRUE, ZERO, Cond, Node, Var
from tripcount.cfg.flow import Edge, NaturalLoop
from tripcount.counts.concrete import ConcreteRun
from tripcount.counts.moderate import rank_if_moderate
from tripcount.counts.problem import Problem, Solution
from tripcount.counts.ranking import Ceiling, rank
from tripcount.counts.solvers import SOLVERS
from tripcount.counts.state import State
from tripcount.ir.model import Instruction
from tripcount.scev.bits import Bits
from tripcount.scev.evolution import Evolution
from tripcount.scev.recurrence import Step
from tripcount.scev.symbols import Role

T = TypeVar("T")
_MOST_CONSULTED = 8  # exits that are asked for a bound on the others
_MOST_CARRIED = 8


class Exits:
    def __init__(self, evolution: Evolution, loop: NaturalLoop, doomed: frozenset[Edge]) -> None:
        self._evolution, self._flow, self._symbols = evolution, evolution.flow, evolution.symbols
        self.loop, self.index, self._doomed = loop, evolution.symbols.index(loop), doomed
        self.normal = tuple(edge for edge in loop.exits if edge not in doomed)
        own = [edge for edge in loop.exits if edge in doomed and self.is_passed_every_time(edge[0])]
        hopeful = sorted(self.normal, key=self._is_on_floats)
        self._consulted = [*hopeful[: 2 * _MOST_CONSULTED], *own[:_MOST_CONSULTED]]
        self._consulted += [edge for edge in hopeful[2 * _MOST_CONSULTED :] if edge[0] in loop.latches][:1]

    def _is_on_floats(self, edge: Edge) -> bool:
        tested = self._flow.function.blocks[edge[0]].terminator.operands[:1]
        return any(isinstance(value, Instruction) and value.opcode == "fcmp" for value in tested)

    def _once(self, question: Hashable, work: Callable[[], T], weak: T) -> T:
        return self._evolution.memo.get((self.loop, question), work, weak)

    def varying(self, node: Node) -> list[Var]:
        return self._symbols.varying(node, self.loop)

    def is_passed_every_time(self, block: str) -> bool:
        """Whether every pass that repeats runs the block, and just once."""
        flow = self._flow
        if flow.loop_of[block] is not self.loop or (
            block in flow.in_irreducible and block != self.loop.header
        ):
            return False
        return all(flow.dominates(block, latch) for latch in self.loop.latches)

    def test(self, edge: Edge) -> Cond | None:
        """A condition that is true on the pass that leaves by the edge, and false on every earlier one."""
        return self._once(("test", edge), lambda: self._test(edge), None)

    def _test(self, edge: Edge) -> Cond | None:
        evolution, header = self._evolution, self.loop.header
        if self.is_passed_every_time(edge[0]):
            return evolution.close(evolution.values.branch(edge), edge[0])
        if edge in self._doomed and self._flow.loop_of[edge[0]] is not self.loop:
            return None
        taken = evolution.values.region(header, [edge, *evolution.paths.repeating(header)]).takes(edge)
        return None if taken is None else evolution.close(taken, header)

    def test_facts(self, edge: Edge) -> Facts:
        """What holds on every pass that makes the edge's test."""
        if not self.is_passed_every_time(edge[0]):
            return self._evolution.facts(self.loop.header)
        return self._evolution.facts(edge[0]).assume(*self._evolution.tested_facts(edge[0]))

    def solution(self, edge: Edge) -> Solution | None:
        """It speaks of passes that make the edge's test: if none does, `first` may be anything."""
        return self._once(("solution", edge), lambda: self._solution(edge), None)

    def _solution(self, edge: Edge) -> Solution | None:
        if (test := self.test(edge)) is None:
            return None
        evolution, loop, facts = self._evolution, self.loop, self.test_facts(edge)
        problem = Problem(
            test,
            self.index,
            SOLVERS,
            self.varying,
            facts,
            lambda: evolution.repeat_facts(loop),
            self.step,
            lambda: ConcreteRun(evolution, loop),
        )
        if any(not isinstance(atom, Var) for atom in atoms(test)):
            plain = simplify(test, facts)
            first = replace(problem, test=plain, spent=[0]).solve()
            if plain is test or (first is not None and first.exact and first.faithful is TRUE):
                return first
            second = problem.solve()  # simplifying can hide a wrap that is solved exactly as it stands
            return (
                second
                if second and second.exact and (second.faithful is TRUE or not (first and first.exact))
                else first
            )
        return problem.solve()

    def step(self, variable: Var) -> Step | None:
        origin = self._symbols[variable]
        if (
            origin.role is not Role.CARRIED
            or origin.loop is not self.loop
            or variable not in self._evolution.values.carried
        ):
            return None
        return self._once(("step", variable), lambda: self._evolution.step(variable), None)

    # Bounds that hold however the loop is left

    def ceiling(self, edge: Edge) -> Ceiling | None:
        return self._once(("ceiling", edge), lambda: self._ceiling(edge), None)

    def _ceiling(self, edge: Edge) -> Ceiling | None:
        solution, test = self.solution(edge), self.test(edge)
        if solution is None or test is None:
            return None
        faithful = solution.enough or substitute(solution.faithful, {self.index: solution.first})
        entry = self._evolution.entry_facts(self.loop)
        condition = simplify(both(solution.exists, faithful), entry)
        if condition is FALSE or (condition is not TRUE and not solution.exact and solution.first is ZERO):
            return None  # the second says no more than that the loop may not start
        witness = ~test if self.is_passed_every_time(edge[0]) else FALSE
        return Ceiling(maximum(solution.first, 0), condition, witness, solution.method)

    def ceilings(self, abnormal: bool) -> list[Ceiling]:
        edges = [edge for edge in self._consulted if (edge in self._doomed) == abnormal]
        return [ceiling for edge in edges if (ceiling := self.ceiling(edge)) is not None]

    def ranked(self) -> list[Ceiling]:
        def work() -> list[Ceiling]:
            state = self.state()
            if not state.steps:
                return []
            repeats = self.full_repeat_facts()
            return rank(state.knowing(repeats, self._tested_before_repeating()), self._stays(), repeats)

        return self._once("ranked", work, [])

    def ranked_if_moderate(self) -> list[Ceiling]:
        def work() -> list[Ceiling]:
            if not (state := self.state()).steps:
                return []
            entry, tested = self._evolution.entry_facts(self.loop), self._tested_before_repeating()
            return rank_if_moderate(state, self._stays(), entry, self.full_repeat_facts(), tested)

        return self._once("moderate", work, [])

    def normal_facts(self) -> list[Cond]:
        """What holds all through each pass of a normal run: every pass gets to a sole normal exit."""
        if len(self.normal) != 1 or not self.is_passed_every_time(self.normal[0][0]):
            return []
        facts = self.test_facts(self.normal[0]).conditions
        return [fact for fact in facts if self.varying(fact) == [self.index]][-2 * _MOST_CONSULTED :]

    # From pass to pass

    def settle(self) -> None:
        """Answer first what a loop and those inside it ask of each other, so the rest has no cycles."""
        if self.loop.children:
            self._carried()
            self.progress()

    def _carried(self) -> list[Bits]:
        phis = [phi for phi in self._flow.function.blocks[self.loop.header].phis if phi.type.is_scalar]
        return [self._evolution.value_at(phi, self.loop.header) for phi in phis[: 2 * _MOST_CARRIED]]

    def _stays(self) -> list[Cond]:
        return [~test for edge in self._consulted if (test := self.test(edge)) is not None]

    def state(self) -> State:
        """What the exits, and the loops inside, may depend on and has no closed form."""
        return self._once("state", self._state, State((), self.index, self.varying, NOTHING))

    def _state(self) -> State:
        evolution = self._evolution
        pending = [variable for stay in self._stays() for variable in self.varying(stay)]
        if self.loop.children:
            pending += [variable for value in self._carried() for variable in self.varying(value.term)]
        pending = list(dict.fromkeys(pending))
        steps: list[Step] = []
        for variable in pending:
            if len(steps) < _MOST_CARRIED and (step := self.step(variable)) is not None:
                steps.append(step)
                pending += [other for other in self.varying(step.successor.term) if other not in pending]
        if not steps:
            return State((), self.index, self.varying, NOTHING)
        tested = evolution.tested_variables(self.loop.header)
        return State(steps, self.index, self.varying, evolution.repeat_facts(self.loop), tested)

    def _tested_before_repeating(self) -> set[object]:
        """What is not poison on any pass but perhaps the last, which is enough for a bound."""
        tested: set[object] = set(self._evolution.tested_variables(self.loop.header))
        for source, _ in self._consulted:
            onward = [block for block in self._flow.successors[source] if block in self.loop.blocks]
            if self.is_passed_every_time(source):
                tested |= self._evolution.tested_variables(source, onward[0] if len(onward) == 1 else None)
        return tested

    def _repeat_facts(self) -> Facts:
        """What holds on a back edge, with what the inner loops that ran on the way have left."""
        evolution, header = self._evolution, self.loop.header
        facts = evolution.repeat_facts(self.loop).assume(*self._stays())
        used = {
            self._symbols[v].loop for step in self.state().steps for v in self.varying(step.successor.term)
        }
        for inner in self.loop.children:
            if inner in used:
                ran = evolution.values.region(header, evolution.paths.repeating(header)).reaches(inner.header)
                if ran is not None:
                    ran = evolution.close(ran, header)
                    facts = facts.assume(
                        *[either(~ran, evolution.close(f, header)) for f in evolution.progress(inner)]
                    )
        return facts

    def full_repeat_facts(self) -> Facts:
        return self._repeat_facts().assume(*self.progress())

    def progress(self) -> tuple[Cond, ...]:
        """What holds at the start of every pass."""
        return self._once("progress", self._progress, ())

    def _progress(self) -> tuple[Cond, ...]:
        evolution, k = self._evolution, self.index.term
        entry = evolution.entry_facts(self.loop)
        found = [either(~c.condition, le(k, c.term)) for c in self.ceilings(abnormal=False)]
        earlier = [
            fact for fact in evolution.repeat_facts(self.loop).conditions if fact not in entry.conditions
        ]
        earlier = [fact for fact in earlier if self.varying(fact) in ([], [self.index])]
        found.append(either(eq(k), substitute(both(*earlier[-_MOST_CONSULTED:]), {self.index: k - 1})))
        if (state := self.state()).steps:
            quantities = [*state.quantities(self._stays()), *state.sizes(self._stays())]
            found += state.invariants(quantities, entry, self._repeat_facts().assume(*found))
        return tuple(part for fact in found for part in conjuncts(fact))
