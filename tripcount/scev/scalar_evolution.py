"""`ScalarEvolution` is the package's entry point, and sets the order in which loops are solved.

Loops are solved once each, in program order. A loop is *entered*, which finds what its inner loops may
rely on; then they are solved; then it is *left*, which solves its own exits with their counts in hand
and makes its summary. If leaving a loop teaches something that an inexact inner loop depends on, that
inner loop is solved a second time.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from tripcount.arith.budget import Breadth, Size
from tripcount.arith.context import budget
from tripcount.arith.estimate import Estimate
from tripcount.arith.facts import NOTHING, Facts
from tripcount.arith.fold import either, le
from tripcount.arith.rewrite import atoms
from tripcount.arith.simplify import simplify
from tripcount.arith.terms import Cond, Mod, Select, Term, Var
from tripcount.cfg.doom import Doom
from tripcount.cfg.flow import Edge, NaturalLoop
from tripcount.ir.model import Value
from tripcount.memory.alias import Aliasing
from tripcount.scev import bits
from tripcount.scev.backedges import NEVER_LEFT, NEVER_TAKEN, backedge_taken, not_negative, over_budget
from tripcount.scev.bits import Bits
from tripcount.scev.bounds.loop import LoopBounds
from tripcount.scev.evolution import Evolution
from tripcount.scev.exit_limits import ExitLimits
from tripcount.scev.plain import with_plain_arithmetic
from tripcount.scev.recurrence import add_recurrence
from tripcount.scev.regions import Paths
from tripcount.scev.symbols import NO_HINTS, Hints, Role, Symbols
from tripcount.scev.values import Values


@dataclass(frozen=True, slots=True)
class LoopSummary:
    """A loop's backedge-taken counts for one visit. With the closed forms they give its exit values."""

    normal: Estimate  # whichever way a normal run leaves; for a doomed loop, over all its exits
    by_exit: Mapping[Edge, Estimate]  # if the loop is left by that edge
    inputs: frozenset[Var]  # what the exit tests depend on


class ScalarEvolution:
    """Solves every loop of a function when it is made. Make and use it inside one `Context`."""

    def __init__(self, evolution: Evolution, doom: Doom, loops: Sequence[NaturalLoop]) -> None:
        self.evolution, self.doom = evolution, doom
        self.flow, self.symbols, self.values = evolution.flow, evolution.symbols, evolution.values
        self.guards = evolution.guards
        self._bounds: dict[NaturalLoop, LoopBounds] = {}
        self._summaries: dict[NaturalLoop, LoopSummary] = {}
        self._counts: dict[NaturalLoop, Estimate] = {}
        for nest in loops:
            if nest.parent is None:
                self._solve(nest, may_repeat=True)
        for loop in loops:
            self._counts[loop] = not_negative(self._in_normal_runs(loop))

    @staticmethod
    def of(
        aliasing: Aliasing,
        doom: Doom,
        symbols: Symbols | None = None,
        hints: Hints = NO_HINTS,
        assumed: Iterable[Cond] = (),
        never_taken: frozenset[Edge] = frozenset(),
    ) -> ScalarEvolution:
        """Solve the function of `aliasing`, for the runs that take no edge of `never_taken`."""
        paths = Paths(aliasing.flow, never_taken, doom)
        values = Values(aliasing, paths, Symbols() if symbols is None else symbols, hints)
        return ScalarEvolution(Evolution(values, NOTHING.assume(*assumed)), doom, aliasing.flow.loops)

    def assuming_no_overlap(self, nest: NaturalLoop, boldly: bool = False) -> ScalarEvolution:
        """Solve `nest` again, assuming that distinct buffers do not overlap. See `Contents.assumed`."""
        evolution = Evolution(self.values.assuming_no_overlap(nest, boldly), NOTHING, self.evolution)
        evolution.guards.confine(nest, self.guards)
        return ScalarEvolution(evolution, self.doom, self.flow.loops_in(nest))

    # Questions

    def value_at(self, value: Value, block: str) -> Bits:
        """Return the integer or pointer `value` as `block` sees it, like LLVM's `getSCEVAtScope`."""
        return self.evolution.value_at(value, block)

    def index(self, loop: NaturalLoop) -> Var:
        """Return the loop's canonical induction variable: the number of the iteration, from 0."""
        return self.symbols.index(loop)

    def add_recurrence(self, term: Term, loop: NaturalLoop) -> list[Term] | None:
        """Return [a, b, c] if `term` is {a,+,b,+,c} in `loop`."""
        return add_recurrence(term, self.index(loop))

    def backedge_taken_count(self, loop: NaturalLoop) -> Estimate:
        """Return the back edges taken in one visit that a normal run makes to `loop`."""
        return self._counts[loop]

    def exit_count(self, loop: NaturalLoop, edges: Sequence[Edge]) -> Estimate:
        """Return the backedge-taken count of any visit that ends by one of these edges."""
        known = self._summaries[loop].by_exit.get(edges[0]) if len(edges) == 1 else None
        return known or backedge_taken(self._bounds[loop], edges)

    def has_solved(self, block: str) -> bool:
        """Say whether it has the loops around `block`, as one that was made for another nest has not."""
        return (loop := self.flow.loop_of.get(block)) is None or loop in self._summaries

    def summary(self, loop: NaturalLoop) -> LoopSummary:
        return self._summaries[loop]

    def exit_limits(self, loop: NaturalLoop) -> ExitLimits:
        return self._bounds[loop].exits

    def bounds(self, loop: NaturalLoop) -> LoopBounds:
        return self._bounds[loop]

    def facts_at(self, block: str) -> Facts:
        """Return the guards of a block, with the invariants of its loop."""
        loop = self.flow.loop_of.get(block)
        return self.guards.at(block).assume(*(self._bounds[loop].invariants if loop else ()))

    def is_known_predicate(self, predicate: str, left: Bits, right: Bits, block: str) -> bool:
        """Say whether `icmp predicate left, right` is sure to be true in `block`."""
        return self.facts_at(block).proves(bits.compare(predicate, left, right))

    def index_limits(self, loop: NaturalLoop | None) -> list[Cond]:
        """Return upper limits on the indices of `loop` and the loops around it.

        A normal run leaves each loop by a normal exit, so no index exceeds its loop's count.
        """
        limits: list[Cond] = []
        for _ in range(Breadth.FEW):
            if loop is not None:
                if (count := self._counts[loop]).term is not None:
                    limits.append(either(~count.condition, le(self.index(loop).term, count.term)))
                limits += self.exit_limits(loop).normal_facts
                loop = loop.parent
        return limits

    # Solving

    def _solve(self, nest: NaturalLoop, may_repeat: bool) -> None:
        pending = [(nest, False)]
        while pending:
            loop, is_entered = pending.pop()
            if not is_entered:
                self._enter(loop)
                pending += [(loop, True), *[(inner, False) for inner in reversed(loop.children)]]
                continue
            self._leave(loop)
            if may_repeat and (hopeful := self._worth_repeating(loop)):
                self._repeat(loop, hopeful)

    def _exit_limits(self, loop: NaturalLoop) -> ExitLimits:
        doomed = frozenset() if loop.header in self.doom.blocks else self.doom.edges
        return ExitLimits(self.evolution, loop, doomed)

    def _enter(self, loop: NaturalLoop) -> None:
        budget().grant()
        self.evolution.enter(loop)
        if loop.children:
            self.evolution.refine_counters(loop)
            self.evolution.unfinished.add(loop)
            self.guards.invariants[loop] = LoopBounds(self._exit_limits(loop), {}).index_invariants
            self._forget_from(loop.children[0], loop)

    def _forget_from(self, inner: NaturalLoop, loop: NaturalLoop) -> None:
        """Forget the guards from `inner` to the end of `loop`: they lack its closed forms and counts."""
        position = self.flow.position
        self.guards.forget(self.flow.order[position[inner.header] : position[loop.header] + len(loop.blocks)])

    def _leave(self, loop: NaturalLoop) -> None:
        work, symbols = budget(), self.symbols
        refused = work.exhaustions
        used = frozenset[Var]().union(*[self._summaries[inner].inputs for inner in loop.children])
        wanted = [
            v for v in symbols.in_order(used) if symbols[v].loop is loop and symbols[v].role is Role.CARRIED
        ]
        if loop.children:
            work.grant()
            self.evolution.resume(loop)
            wanted = [v for v in wanted if v in self.evolution.close(v.term, loop.header).variables]
        exits = self._exit_limits(loop)
        edges = [edge for edge in loop.exits if edge in exits.normal or not self.evolution.paths.removed]
        for test in filter(None, map(exits.test, edges)):  # first, since it may find closed forms
            used |= test.variables
        bounds = self._bounds[loop] = LoopBounds(
            exits, {each: self._bounds[each] for each in loop.children}, wanted
        )
        normal = backedge_taken(bounds, exits.normal)
        by_exit = {e: normal if exits.normal == (e,) else backedge_taken(bounds, (e,)) for e in edges}
        self._finish(bounds, normal, by_exit)
        if work.exhaustions > refused:
            normal, by_exit = over_budget(normal), {edge: over_budget(by_exit[edge]) for edge in edges}
        for variable in exits.varying_among(used):
            if (recurrence := exits.recurrence(variable)) is not None:
                used |= recurrence.start.term.variables | recurrence.successor.term.variables
        self._summaries[loop] = LoopSummary(normal, by_exit, used)

    def _finish(self, bounds: LoopBounds, normal: Estimate, by_exit: Mapping[Edge, Estimate]) -> None:
        """Give the closed forms each count that later code may see: for an exit, a target, or any exit."""
        exits = bounds.exits
        found = {frozenset([edge]): count for edge, count in by_exit.items()} | {
            frozenset(exits.normal): normal
        }
        possible = self.evolution.paths.possible(by_exit)
        targets = dict.fromkeys(target for _, target in possible)
        for group in (*[[edge for edge in possible if edge[1] == target] for target in targets], possible):
            is_hopeful = 1 < len(group) <= Breadth.FEW and all(by_exit[edge].is_certain for edge in group)
            if is_hopeful and frozenset(group) not in found and not exits.doomed.issuperset(group):
                found[frozenset(group)] = backedge_taken(bounds, group)
        certain = {edges: count.term for edges, count in found.items() if count.is_certain and count.term}
        usable = {
            edges: term for edges, term in certain.items() if budget().allows(2 * term.size, Size.VALUE)
        }
        self.evolution.forms.finish(exits.loop, usable)

    def _worth_repeating(self, loop: NaturalLoop) -> list[NaturalLoop]:
        """Return the inner loops that may fare better, now that more is known of what this loop carries."""
        symbols, found = self.symbols, []
        for inner in loop.children:
            unsolved = [
                variable
                for each in self.flow.loops_in(inner)
                if not _is_settled(self._summaries[each].normal)
                for variable in symbols.in_order(self._summaries[each].inputs)
                if symbols[variable].loop is loop and symbols[variable].role is Role.CARRIED
            ]
            solved = [
                v for v in self._summaries[inner].inputs if symbols[v].loop is loop and self._has_form(v)
            ]
            if solved or any(v in fact.variables for v in unsolved for fact in self._bounds[loop].invariants):
                found.append(inner)
        return found

    def _has_form(self, variable: Var) -> bool:
        return self.symbols[variable].role is Role.CARRIED and self.evolution.forms.form(variable) is not None

    def _repeat(self, loop: NaturalLoop, hopeful: Sequence[NaturalLoop]) -> None:
        before = [self._summaries[inner].normal for inner in hopeful]
        self.guards.invariants[loop] = self._bounds[loop].invariants
        self.evolution.unfinished.add(loop)
        self._forget_from(hopeful[0], loop)
        for inner in hopeful:
            self._solve(inner, may_repeat=False)
        self.evolution.unfinished.discard(loop)
        after = [self._summaries[inner].normal for inner in hopeful]
        if any(new.is_certain and not old.is_certain for old, new in zip(before, after, strict=True)):
            self._leave(loop)

    def _in_normal_runs(self, loop: NaturalLoop) -> Estimate:
        """Return the normal count of `loop`, simplified by the counts of the loops around it."""
        count = self._summaries[loop].normal
        if count is NEVER_TAKEN and loop.header not in self.doom.blocks:
            return NEVER_LEFT
        if count.term is None or count.term.is_linear:
            return count
        is_related = any(self.symbols[variable].loop is not None for variable in count.term.variables)
        if loop.parent is not None and loop.header not in self.doom.blocks and is_related:
            facts = count.facts.assume(*self.index_limits(loop.parent))
            count = replace(count, term=simplify(count.term, facts.assume(count.condition)), facts=facts)
        return with_plain_arithmetic(count, self.evolution)


def _is_settled(count: Estimate) -> bool:
    """Say whether more facts could not make the count exact, or rid it of a condition, a wrap or a case."""
    if count.term is None or not count.is_certain:
        return False
    return not any(isinstance(atom, Mod | Select) for atom in atoms(count.term))
