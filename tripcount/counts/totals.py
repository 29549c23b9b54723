"""This module counts a block's executions in one call, by summing over the loops around it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

from tripcount.arith.budget import PER_TOTAL, Breadth, Size
from tripcount.arith.context import budget
from tripcount.arith.estimate import Estimate, Kind
from tripcount.arith.facts import Facts
from tripcount.arith.fold import (
    both,
    conjuncts,
    disjuncts,
    either,
    eq,
    ge,
    gt,
    indicator,
    le,
    lt,
    maximum,
    open_sum,
    select,
)
from tripcount.arith.rewrite import affine, atoms, guards_items, items, map_literals, substitute
from tripcount.arith.simplify import simplify
from tripcount.arith.summation import bound_sum, sum_below
from tripcount.arith.terms import (
    FALSE,
    ONE,
    TRUE,
    ZERO,
    Comparison,
    Cond,
    Ge,
    Power,
    Product,
    Select,
    Sum,
    Term,
    TooLargeError,
    Var,
)
from tripcount.cfg.flow import Edge, NaturalLoop
from tripcount.counts.amortized import amortized
from tripcount.counts.dead import unless_dead
from tripcount.counts.executions import Executions, Level, counted_in
from tripcount.counts.runtime_checks import RuntimeChecks
from tripcount.counts.varying import at_most, is_known
from tripcount.counts.whole_call import WholeCall
from tripcount.scev import ScalarEvolution
from tripcount.scev.backedges import NEVER_LEFT, iterations_reaching, over_budget
from tripcount.scev.entry_memory import EntryMemory, provenances
from tripcount.scev.obstacles import TOO_LARGE, blame, too_many_branches
from tripcount.scev.plain import with_plain_arithmetic

_TOO_LARGE = Estimate.unknown(TOO_LARGE)


@dataclass(frozen=True, slots=True)
class _Reach:
    """The conditions under which an iteration may reach a block.

    `going` is for an iteration that takes a back edge, and `leaving` for the last. If they are only necessary
    conditions, `doubt` says why.
    """

    going: Cond
    leaving: Cond
    doubt: str | None
    causes: frozenset[Var]


@dataclass(frozen=True, slots=True)
class _Iterations:
    """Of the first `number` iterations, those with `guard` reach a block; the next does if `last_guard`."""

    number: Term
    condition: Cond
    guard: Cond
    last_guard: Cond = FALSE
    facts: Sequence[Cond] = ()  # true in each of those iterations


class Totals:
    def __init__(self, scev: ScalarEvolution, never_taken: frozenset[Edge]) -> None:
        """No normal run takes the edges of `never_taken`, although they lead to blocks that it may reach."""
        self._scev, self._evolution, self._whole_call = scev, scev.evolution, WholeCall(scev, never_taken)
        self._flow, self._symbols, self._guards = scev.flow, scev.symbols, scev.guards
        self._known: dict[tuple[str, NaturalLoop | None], Executions] = {}
        self._reaches: dict[tuple[NaturalLoop, str, bool], _Reach] = {}
        self._memories: dict[NaturalLoop, tuple[EntryMemory, RuntimeChecks]] = {}  # for each nest

    def executions(self, block: str, repeats: bool = True) -> Executions:
        """Count the runs of `block` in a call. Without `repeats`, a header counts once for each visit."""
        loop = counted_in(self._flow, block, repeats)
        if (found := self._known.get((block, loop))) is None:
            budget().grant(PER_TOTAL)
            found = self._known[block, loop] = self._within_budget(block, loop, Estimate(Kind.EXACT, ONE))
        return found

    def summed(self, block: str, each: Estimate, repeats: bool = True) -> Executions:
        """Sum `each`, which may depend on the enclosing loops, over the executions of `block`."""
        each = with_plain_arithmetic(each, self._evolution)
        if each.term is not None and each.term.size > Size.BRIEF and not budget().offer(1):
            return Executions(_TOO_LARGE)
        return self._within_budget(block, counted_in(self._flow, block, repeats), each)

    def product(self, block: str, runs: Estimate, each: Estimate) -> Estimate:
        """Return the `runs` of `block` times `each`, which is the sum where `each` is always the same."""
        if any(factor.term is ZERO and factor.condition is TRUE for factor in (runs, each)):
            return Estimate(Kind.EXACT, ZERO)
        if runs.term is None or each.term is None:
            return self._unless_dead(block, each if each.term is None else runs, each)
        # Where the block does not really run, a number that is right where it does may be negative.
        worth = each.term if runs.kind is Kind.EXACT else maximum(each.term, 0)
        try:
            term = _times(runs.term, worth)
        except TooLargeError:
            return _TOO_LARGE
        if not budget().fits(term, Size.COUNT):
            return _TOO_LARGE
        condition = both(runs.condition, either(le(runs.term), each.condition))
        if (runs.term.parts or any(map(runs.facts.mentioning, each.variables))) and budget().is_ample:
            condition = simplify(condition, runs.facts)
            term = simplify(term, runs.facts.assume(condition))
        reason = each.reason or runs.reason
        return Estimate(Kind.EXACT if reason is None else Kind.BOUND, term, condition, reason, runs.facts)

    def _unless_dead(self, block: str, unknown: Estimate, each: Estimate) -> Estimate:
        adds = each.reached if each.term is None else either(~each.condition, gt(each.term))
        return unless_dead(self._scev, block, unknown, adds)

    def _within_budget(self, block: str, loop: NaturalLoop | None, each: Estimate) -> Executions:
        work = budget()
        refused = work.exhaustions
        try:
            found = self._executions(block, loop, each)
        except TooLargeError:
            return Executions(_TOO_LARGE)
        if found.estimate.term is not None:
            return found
        unknown = over_budget(found.estimate) if work.exhaustions > refused else found.estimate
        estimate = self._unless_dead(block, unknown, each)
        return Executions(estimate, found.levels if estimate.term is None else ())

    def _executions(self, block: str, loop: NaturalLoop | None, estimate: Estimate) -> Executions:
        if block in self._scev.doom.blocks:
            return Executions(Estimate(Kind.EXACT, ZERO))
        if block in self._flow.in_irreducible:
            return Executions(Estimate.unknown(f"{block} is in an irreducible cycle"))
        levels: list[Level] = []
        while loop is not None:
            level = self._over(loop, block, estimate, levels[-1] if levels else None)
            if level.estimate.term is None:
                return Executions(level.estimate, tuple(levels))
            if not budget().fits(level.estimate.term, Size.COUNT):
                return Executions(_TOO_LARGE, tuple(levels))
            levels.append(level)
            estimate, block, loop = level.estimate, loop.header, loop.parent
        return Executions(self._whole_call.guarded(block, estimate), tuple(levels))

    # One loop

    def _over(self, loop: NaturalLoop, block: str, each: Estimate, inner: Level | None) -> Level:
        """Sum `each` over the executions of `block` in one visit to `loop`.

        `block` is directly in `loop`, or is the header of a child loop, whose level is then `inner`.
        """
        index, count = self._symbols.index(loop), self._scev.backedge_taken_count(loop)
        if count is NEVER_LEFT:  # a normal run returns, so it cannot have entered the loop
            return Level(loop, index, Estimate(Kind.EXACT, ZERO), ZERO)
        if count.term is None:
            prefix = "" if inner is None else f"the enclosing loop {loop.header} has no count: "
            return Level(
                loop, index, Estimate.unknown(f"{prefix}{count.reason}", count.causes | each.causes), None
            )
        reads_memory = bool(provenances(each, self._symbols))
        if not is_known(self._scev, loop, each):
            varying = frozenset(self._symbols.varying(both(ge(each.term or ZERO), each.condition), loop))
            each = replace(each, causes=each.causes | varying - {index})
            if (shared := amortized(self._scev, loop, block, each, inner)) is not None:
                return Level(loop, index, shared, None)
            each, has_items = self._predicted(loop, block, each, count)
            reads_memory |= has_items
        if each.term is None:
            return Level(loop, index, each, None)
        guards = self._reach(loop, block, reads_memory)
        iterations = self._iterations(loop, block, count, guards)
        reason = each.reason or count.reason or guards.doubt
        facts = self._fixed_facts(loop, count)
        given = facts.assume(iterations.condition, ge(iterations.number))
        # Past what really runs, a number that is right where it does run may be negative.
        worth = each.term if count.kind is Kind.EXACT and guards.doubt is None else maximum(each.term, 0)
        inside = given.assume(lt(index.term, iterations.number), *iterations.facts)
        per_iteration = select(iterations.guard, worth, 0)
        with budget().searching(index in per_iteration.variables or budget().is_ample):
            per_iteration = simplify(per_iteration, inside)
        term = _sum(per_iteration, index, iterations.number, given)
        # Up to a mere bound, an open sum could have billions of terms that the loop never reaches.
        is_loose = count.kind is not Kind.EXACT and any(isinstance(atom, Sum) for atom in atoms(term))
        if (is_loose or _has_geometric_sum(term)) and (
            bound := bound_sum(per_iteration, index, iterations.number, given)
        ) is not None:
            term, reason = bound, reason or f"a sum over the shrinking counter of {loop.header} is bounded"
        term += (last := substitute(select(iterations.last_guard, worth, 0), {index: iterations.number}))
        needed = either(~either(guards.going, guards.leaving), each.condition)
        reached = iterations.number + int(iterations.last_guard is not FALSE)
        condition = both(iterations.condition, self._in_every_iteration(loop, needed, reached, given))
        if reads_memory:
            condition = both(condition, self._memory(loop)[1].condition())
        kind = Kind.EXACT if reason is None else Kind.BOUND
        is_plain = iterations.number.is_linear and condition is TRUE and iterations.last_guard is FALSE
        if not is_plain or index in per_iteration.variables:  # or else it is a product of plain factors
            term = simplify(term, facts.assume(condition))
        estimate = Estimate(
            kind,
            term,
            condition,
            reason,
            facts,
            each.causes | count.causes | guards.causes,
        )
        return Level(loop, index, estimate, per_iteration, guards.leaving is not FALSE, reads_memory, last)

    def _memory(self, loop: NaturalLoop) -> tuple[EntryMemory, RuntimeChecks]:
        if (nest := loop.outermost) not in self._memories:
            memory = EntryMemory(self._evolution)
            self._memories[nest] = memory, RuntimeChecks(self._scev, memory.assumed, None)
        return self._memories[nest]

    def _predicted(
        self, loop: NaturalLoop, block: str, each: Estimate, count: Estimate
    ) -> tuple[Estimate, bool]:
        """Return `each`, or a bound on it, with only the index varying. Say whether it has items.

        A bound is better than items that need an overlap check, or that the loop may never get to.
        """
        memory = self._memory(loop)[0]
        read = memory.estimate(each, block)
        has_items = is_known(self._scev, loop, read)
        if has_items and count.kind is Kind.EXACT and not memory.assumed:
            return read, True
        bound = at_most(self._scev, loop, block, each)
        return (read, True) if has_items and bound.term is None else (bound, False)

    def _iterations(self, loop: NaturalLoop, block: str, count: Estimate, guards: _Reach) -> _Iterations:
        assert count.term is not None
        going, leaving = guards.going, guards.leaving
        if count.kind is not Kind.EXACT:
            reach = count if leaving is FALSE else iterations_reaching(self._scev.bounds(loop), block)
            if reach.term is None:  # the count is bounded only for the visits that end normally
                return _Iterations(count.term + 1, count.condition, either(going, leaving))
            return _Iterations(reach.term, reach.condition, either(going, leaving))
        facts = self._unwrapped(loop)
        if going is leaving:
            return _Iterations(count.term + 1, count.condition, going, FALSE, facts)
        if going is TRUE and leaving is not FALSE and (number := self._iterations_exactly(loop, block)):
            return _Iterations(number, count.condition, TRUE, FALSE, facts)
        return _Iterations(count.term, count.condition, going, leaving, facts)

    def _unwrapped(self, loop: NaturalLoop) -> list[Cond]:
        """Return what holds in each iteration of `loop` in a normal run, given its count's condition."""
        exits = self._scev.exit_limits(loop)
        solution = exits.limit(exits.normal[0]) if len(exits.normal) == 1 else None
        return [*exits.normal_facts, *([solution.predicate] if solution and solution.exact else [])]

    def _fixed_facts(self, loop: NaturalLoop, count: Estimate) -> Facts:
        entry = self._guards.on_entry(loop)
        fixed = [
            fact for fact in count.facts.since(entry, Breadth.FACTS) if not self._symbols.varying(fact, loop)
        ]
        return entry.assume(*self._scev.index_limits(loop.parent), *fixed)

    def _iterations_exactly(self, loop: NaturalLoop, block: str) -> Term | None:
        """Count the iterations that reach `block`, which lies between exits of an exactly counted loop."""
        exits, dominates = self._scev.exit_limits(loop), self._flow.dominates
        if not all(exits.runs_every_iteration(source) for source, _ in exits.normal):
            return None
        if not all(dominates(block, latch) for latch in loop.latches):
            return None
        limit = exits.joint_limit(exits.normal, [edge for edge in exits.normal if dominates(block, edge[0])])
        if limit is None or not limit.exact:
            return None
        condition = self._scev.backedge_taken_count(loop).condition
        return simplify(limit.first, self._guards.on_entry(loop).assume(limit.exists, condition))

    def _reach(self, loop: NaturalLoop, block: str, reads_memory: bool) -> _Reach:
        if (key := (loop, block, reads_memory)) not in self._reaches:
            self._reaches[key] = self._find_reach(*key)
        return self._reaches[key]

    def _find_reach(self, loop: NaturalLoop, block: str, reads_memory: bool) -> _Reach:
        """Data in a guard is ignored, unless the total `reads_memory` anyway and can read that too."""
        evolution, header, index = self._evolution, loop.header, self._symbols.index(loop)
        doubts: list[str] = []
        causes: set[Var] = set()

        def weaken(literal: Comparison) -> Cond:
            unknown = [variable for variable in self._symbols.varying(literal, loop) if variable is not index]
            causes.update(unknown)
            if unknown and not doubts:
                doubts.append(blame(evolution, unknown[0], f"whether {block} is reached").reason)
            return TRUE if unknown else literal

        guards = []
        for finals in (evolution.paths.repeating(header), self._scev.exit_limits(loop).normal):
            if all(self._flow.dominates(block, source) for source, _ in finals):
                guards.append(TRUE if finals else FALSE)
            elif (reached := evolution.values.region(header, finals).reaches(block)) is None:
                doubts.append(too_many_branches(block))
                guards.append(TRUE)
            else:
                reached = evolution.close(reached, header)
                facts = self._guards.at(header).assume(*self._scev.bounds(loop).index_invariants)
                with budget().searching(not self._symbols.has_data(reached, loop)):
                    reached = simplify(reached, facts)
                if reads_memory:
                    reached = self._memory(loop)[0].guard(reached, header, [source for source, _ in finals])
                guards.append(map_literals(reached, weaken))
        return _Reach(guards[0], guards[1], doubts[0] if doubts else None, frozenset(causes))

    def _in_every_iteration(self, loop: NaturalLoop, condition: Cond, iterations: Term, facts: Facts) -> Cond:
        index = self._symbols.index(loop)
        found = []
        for part in conjuncts(simplify(condition, facts.assume(lt(index.term, iterations)))):
            moving = [way for way in disjuncts(part) if index in way.variables]
            if not moving:
                found.append(part)
            elif len(moving) == 1 and isinstance(moving[0], Ge) and affine(moving[0].term, index):
                found += [substitute(part, {index: end}) for end in (ZERO, iterations - 1)]
            else:
                found.append(eq(open_sum(indicator(~part), index, iterations)))
        return simplify(either(le(iterations), both(*found)), facts) if found else TRUE


def _times(runs: Term, each: Term) -> Term:
    """Return `runs` times `each`, keeping a guard around `runs` outermost."""
    if isinstance(choice := runs.atom, Select) and ZERO in (choice.then, choice.otherwise):
        return select(choice.condition, _times(choice.then, each), _times(choice.otherwise, each))
    return select(gt(runs), runs * each, 0) if items(each) else runs * each


def _sum(each: Term, index: Var, number: Term, facts: Facts) -> Term:
    """Sum `each` over some iterations. Working the sum out reads no item that none of them reads."""
    if not items(each):
        return sum_below(each, index, number, facts) if each.parts else each * number
    if index not in each.variables:
        return _times(number, each)
    if any(isinstance(atom, Select) and guards_items(atom) for atom in atoms(each)):
        return open_sum(each, index, number)
    term = sum_below(each, index, number, facts)
    reading = (factor for atom, _ in term.parts for factor in atom.factors if items(factor))
    is_by_iterations = all(isinstance(atom, Sum) and atom not in atoms(each) for atom in reading)
    return term if is_by_iterations else select(gt(number), term, 0)


def _has_geometric_sum(term: Term) -> bool:
    """Say whether `term` has an open sum of a halving term.

    A product with something that grows does not count, because it has no useful bound.
    """
    moving = [a for s in atoms(term) if isinstance(s, Sum) for a in atoms(s.body) if s.index in a.variables]
    return any(isinstance(atom, Power) for atom in moving) and not any(
        isinstance(atom, Product) for atom in moving
    )
