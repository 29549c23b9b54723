"""This module bounds a total by what is known on entry, where the counts of its loops need later values.

    for (k = 0; k < n && !found(k); k++);        the second loop takes k iterations, which is at most n
    for (i = 0; i < k; i++) ...

Each late variable is taken out by what limits it: a guard, the bound of the loop that it counts, or the few
values that it is copied from, in registers or in memory. The range of its type alone makes no useful bound.
"""

from __future__ import annotations

import weakref
from collections.abc import Iterator
from functools import partial

from tripcount.arith.budget import Breadth, Size
from tripcount.arith.context import budget
from tripcount.arith.estimate import USEFUL_LIMIT, Estimate, Kind, for_small_inputs
from tripcount.arith.facts import Facts
from tripcount.arith.fold import both, either, gt, le, maximum, minimum, select
from tripcount.arith.rewrite import atoms, substitute
from tripcount.arith.simplify import prune, simplify
from tripcount.arith.summation import bound_sum, greatest
from tripcount.arith.terms import INFINITY, ONE, TRUE, ZERO, Cond, Floor, Ge, Node, Term, TooLargeError, Var
from tripcount.cfg.flow import NaturalLoop
from tripcount.counts.analysis import Analysis
from tripcount.counts.joins import lower_limit
from tripcount.counts.stored import StoredLimits
from tripcount.counts.varying import by_cases
from tripcount.scev import bits
from tripcount.scev.bounds.objects import whole_object_bounds
from tripcount.scev.copies import sources
from tripcount.scev.cursors.ranks import cursors_of
from tripcount.scev.obstacles import blame, quote, source_of
from tripcount.scev.recurrence import assignment
from tripcount.scev.symbols import Role

_OFFSET = Var("#offset", 0, INFINITY)
_WIDE = 1 << 16  # a bound that is this large for small inputs comes from the range of a type


class EarlyTotals:
    def __init__(self, analysis: Analysis) -> None:
        self._analysis, self._scev, self._symbols = analysis, analysis.scev, analysis.symbols
        self._bounds: dict[NaturalLoop, Estimate | None] = {}
        # A cycle would keep the whole analysis alive until Python next searches for cycles.
        self._stored = StoredLimits(analysis, partial(EarlyTotals._in_every_run, weakref.proxy(self)))
        self._depth = 0

    def instead_of(self, total: Estimate, block: str, repeats: bool = True) -> Estimate:
        """Return the `total` that `Analysis.executions` gave, or an early bound if it is late or unknown."""
        if total.term is not None and all(map(self._is_at_hand, total.variables)):
            return total
        if (loop := self._scev.flow.loop_of.get(block)) is not None and loop.header == block and not repeats:
            loop = loop.parent
        try:
            return (loop and (self._total(block, loop) or self._by_cursors(loop, total))) or total
        except TooLargeError:
            return total

    def _is_at_hand(self, variable: Var) -> bool:
        origin, hints = self._symbols[variable], self._analysis.procedure.hints
        return origin.block is None or (origin.value is not None and hints.is_supplied(origin.value))

    def _by_cursors(self, loop: NaturalLoop, late: Estimate) -> Estimate | None:
        """No block of a loop runs more often than its header."""
        nest, scev = loop.outermost, self._scev
        if not any(scev.bounds(each).shares_cursors for each in scev.flow.loops_in(nest)):
            return None
        if (cursors := cursors_of(scev.evolution, nest)) is None or (trips := cursors.trips(loop)) is None:
            return None
        reason = late.reason or f"the visits to {loop.header} share cursors with the loops around it"
        return self._if_entered(nest.header, trips, cursors.condition, reason)

    def _total(self, block: str, loop: NaturalLoop) -> Estimate | None:
        nest = [loop]
        while nest[-1].parent is not None:
            nest.append(nest[-1].parent)
        counts = [self._scev.backedge_taken_count(each) for each in nest]
        if any(count.term is None for count in counts):
            return None
        early = list(map(self._visit, nest))
        if (reason := next((bound.reason for bound in early if bound), None)) is None:
            return None
        term, condition = ONE, TRUE
        for each, bound, own in zip(nest, early, counts, strict=True):
            count = bound or own
            if (summed := self._over(each, block, count, term)) is None:
                return None
            term, condition, block = summed, both(condition, count.condition), each.header
        return self._if_entered(block, term, condition, reason)

    def _if_entered(self, header: str, term: Term, condition: Cond, reason: str) -> Estimate | None:
        """Make a total of a bound on the one visit to an outermost loop."""
        visits = self._analysis.executions(header, repeats=False).estimate
        if visits.term is None:
            return None
        term = simplify(select(gt(visits.term), maximum(term, 0), 0), visits.facts)
        condition = both(visits.condition, either(le(visits.term), condition))
        if self._late(term, None) or self._late(condition, None) or for_small_inputs(term) >= USEFUL_LIMIT:
            return None
        return Estimate(Kind.BOUND, *self._stored.resolved(term, condition), reason, visits.facts)

    def _over(self, loop: NaturalLoop, block: str, count: Estimate, each: Term) -> Term | None:
        """Bound the sum of `each` over the runs of `block` in one visit to `loop`, which has this `count`."""
        assert count.term is not None
        scev = self._scev
        if block in scev.flow.in_irreducible or self._late(count.term, loop):
            return None
        is_in_last = block in scev.values.region(loop.header, scev.exit_limits(loop).normal)
        iterations = maximum(count.term + int(is_in_last), 0)
        if (index := scev.index(loop)) not in each.variables:
            return each * iterations
        return bound_sum(maximum(each, 0), index, iterations, scev.guards.on_entry(loop))

    # One visit

    def _late(self, node: Node, loop: NaturalLoop | None) -> list[Var]:
        """Return the variables that are neither known on entry nor the indices of `loop` and those around."""

        def is_late(variable: Var) -> bool:
            origin = self._symbols[variable]
            is_around = origin.role is Role.INDEX and origin.loop is not None and origin.loop.contains(loop)
            return origin.block is not None and not is_around

        return list(filter(is_late, self._symbols.in_order(node.variables)))

    def _visit(self, loop: NaturalLoop) -> Estimate | None:
        """Return a bound on the back edges of a visit, if the loop's count is late and the bound is not."""
        if loop not in self._bounds and self._depth < Breadth.FEW:
            self._bounds[loop] = None
            self._depth += 1
            try:
                self._bounds[loop] = self._find_visit(loop)
            finally:
                self._depth -= 1
        return self._bounds.get(loop)

    def _find_visit(self, loop: NaturalLoop) -> Estimate | None:
        count = self._scev.backedge_taken_count(loop)
        late = self._late(count.term or ZERO, loop) + self._late(count.condition, loop)
        if not late or (found := next(self._candidates(loop, count), None)) is None:
            return None
        entry = self._scev.guards.on_entry(loop)
        return Estimate(Kind.BOUND, *found, count.reason or self._reason(late[0], loop), entry, count.causes)

    def _candidates(self, loop: NaturalLoop, count: Estimate) -> Iterator[tuple[Term, Cond]]:
        assert count.term is not None
        if not self._late(count.condition, loop):
            facts = self._scev.guards.on_entry(loop).assume(count.condition)
            term = self._without_late(count.term, loop, facts)
            if term is not None and not self._is_range_of_a_type(term, count.term, loop):
                yield term, count.condition
            yield from self._past_a_limit(loop, count, facts)
        for bound in whole_object_bounds(self._scev.exit_limits(loop)):
            if not self._late(bound.term, loop):
                yield bound.term, TRUE

    def _past_a_limit(self, loop: NaturalLoop, count: Estimate, facts: Facts) -> Iterator[tuple[Term, Cond]]:
        """Bound a count that falls as a join grows, by its lower limit. Divisors must be positive."""
        assert count.term is not None
        late, scev = self._late(count.term, loop), self._scev
        join = self._symbols[late[0]].value if len(late) == 1 else None
        if join is None or (limit := lower_limit(scev.flow, join)) is None:
            return
        term = substitute(count.term, {late[0]: scev.value_at(limit, loop.header).signed + _OFFSET.term})
        divisors = [a.divisor for a in atoms(term) if isinstance(a, Floor) and _OFFSET in a.variables]
        if any(_OFFSET in each.variables for each in divisors):
            return
        signs = (gt(variable.term) for each in divisors if each.low < 1 for variable in each.variables)
        condition = both(count.condition, *signs)
        facts = facts.assume(condition)
        most = greatest(prune(term, facts), _OFFSET, Term(1 << join.type.bits), facts)
        if most and not self._late(both(condition, gt(most)), loop) and for_small_inputs(most) < _WIDE:
            yield most, condition

    def _reason(self, variable: Var, loop: NaturalLoop) -> str:
        subject, origin = f"the count of {loop.header}", self._symbols[variable]
        if origin.role is Role.INDEX and origin.loop is not None:
            return f"{subject} depends on how long the earlier loop {origin.loop.header} runs"
        if origin.loop is not None and origin.loop.contains(loop):
            return blame(self._scev.evolution, variable, subject).reason
        cause = source_of(self._scev.evolution, variable)
        return f"{subject} depends on {quote(cause) if cause else origin.description}, not known on entry"

    def _is_range_of_a_type(self, bound: Term, count: Term, loop: NaturalLoop) -> bool:
        """Say whether `bound` is large even for small inputs, or about as large as a late value can be."""
        size = for_small_inputs(bound)
        spans = [v.high - v.low for v in self._late(count, loop) if v.high - v.low > 1]
        return size >= _WIDE or any(4 * size >= span for span in spans)

    # Taking out variables

    def _in_every_run(self, term: Term, block: str) -> Term | None:
        return self._without_late(term, None, self._scev.guards.at(block))

    def _without_late(self, term: Term, loop: NaturalLoop | None, facts: Facts) -> Term | None:
        """Return a term with no late variable that is at least `term` wherever `facts` hold."""
        most, work = facts.range(term)[1], budget()
        constant = Term(int(most)) if most < _WIDE else None
        term = by_cases(term, self._has_no_late_pointer) or term  # as after a vectoriser's overlap check
        if not work.fits(term, Size.CONDITION) or not work.allows(len(self._late(term, loop)), Breadth.FEW):
            return constant
        for _ in range(Breadth.SEVERAL):
            if not (late := self._late(term, loop)):
                return simplify(minimum(term, constant or term), facts)
            found = self._without(late[-1], term, loop, facts)
            if found is None or not work.fits(found, Size.CONDITION):
                break
            term = found
        return constant

    def _has_no_late_pointer(self, node: Node) -> bool:
        return not any(self._symbols[variable].is_pointer for variable in self._late(node, None))

    def _without(self, variable: Var, term: Term, loop: NaturalLoop | None, facts: Facts) -> Term | None:
        origin, values = self._symbols[variable], self._scev.values
        if origin.role is Role.CARRIED and origin.loop is not None and variable in values.carried:
            copied = [
                self._scev.evolution.close(each, origin.loop.header) for each in sources(values, variable)
            ]
            if copied and len(copied) <= Breadth.FEW:
                width = values.carried[variable].width
                return maximum(*[substitute(term, assignment(variable, bits.make(width, c))) for c in copied])
        if origin.role is Role.INDEX:
            if origin.loop is None or (high := self._final_index(origin.loop)) is None:
                return None
            low, term = ZERO, simplify(term, facts.assume(le(variable.term, high)))
        else:
            low, high = (
                (loop and self._pace(variable, side, loop)) or self._limit(variable, side, loop, facts)
                for side in (-1, 1)
            )
        return greatest(substitute(term, {variable: low + _OFFSET.term}), _OFFSET, high - low + 1, facts)

    def _final_index(self, earlier: NaturalLoop) -> Term | None:
        """Bound the index of a loop that has ended. If it never ran, its index has no part in any count."""
        if not self._scev.has_solved(earlier.header):
            return None
        count = self._visit(earlier) or self._scev.backedge_taken_count(earlier)
        return maximum(count.term, 0) if count.term is not None and count.condition is TRUE else None

    def _pace(self, variable: Var, side: int, loop: NaturalLoop) -> Term | None:
        """Return a limit on what an earlier loop has counted, in that loop's index. It must have run."""
        scev, origin = self._scev, self._symbols[variable]
        earlier = origin.loop
        if origin.role is not Role.CARRIED or earlier is None or earlier.contains(loop):
            return None
        if not scev.flow.dominates(earlier.header, loop.header) or not scev.has_solved(earlier.header):
            return None
        for fact in scev.bounds(earlier).invariants_of([variable]):
            if isinstance(fact, Ge) and fact.term.coefficient(variable) == -side:
                limit = variable.term + fact.term * side
                is_small = abs(limit.constant) < USEFUL_LIMIT
                if is_small and self._late(limit, loop) in ([], [scev.index(earlier)]):
                    return limit
        return None

    def _limit(self, variable: Var, side: int, loop: NaturalLoop | None, facts: Facts) -> Term:
        """Return the upper (`side` 1) or lower limit of `variable`, from a guard, its stores or its type."""
        for fact in facts.mentioning(variable):
            if isinstance(fact, Ge) and fact.term.coefficient(variable) == -side:
                limit = variable.term + fact.term * side
                if limit.parts and abs(limit.constant) < USEFUL_LIMIT and not self._late(limit, loop):
                    return limit
        end = facts.range(variable.term)[side > 0]  # which may be infinite for a very wide integer
        if abs(end) >= _WIDE and (stored := self._stored.of(variable, side)) is not None:
            return stored
        return Term(int(max(variable.low, min(end, variable.high))))
