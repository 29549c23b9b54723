"""This module derives the backedge-taken count of one visit to a loop from exit limits and bounds."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from tripcount.arith.budget import PER_PROMISING_TASK, Breadth, Size
from tripcount.arith.context import budget
from tripcount.arith.estimate import Estimate, Kind
from tripcount.arith.facts import Facts
from tripcount.arith.fold import both, either, eq, minimum
from tripcount.arith.rewrite import atoms, substitute
from tripcount.arith.simplify import simplify
from tripcount.arith.terms import FALSE, TRUE, ZERO, Cond, Mod, Select, TooLargeError, Var
from tripcount.cfg.flow import Edge
from tripcount.scev.bounds.loop import LoopBounds
from tripcount.scev.exit_limits import ExitLimits
from tripcount.scev.obstacles import OVER_BUDGET, TOO_LARGE, find_obstacle
from tripcount.scev.solvers.problem import ExitLimit

NEVER_TAKEN = Estimate.unknown("the exit test is never true")
# No normal run enters a loop that it cannot leave, and 0 is true of all the visits that there are.
NEVER_LEFT = Estimate(
    Kind.EXACT, ZERO, reason="the exit test is never true, so no normal run enters the loop"
)


def backedge_taken(bounds: LoopBounds, edges: Sequence[Edge]) -> Estimate:
    """Return the backedge-taken count of a visit that ends by one of `edges`."""
    try:
        return not_negative(_backedge_taken(bounds, edges))
    except TooLargeError:
        return Estimate.unknown(TOO_LARGE)


def _backedge_taken(bounds: LoopBounds, edges: Sequence[Edge]) -> Estimate:
    if not edges:
        return Estimate.unknown("the loop has no exit")
    exits = bounds.exits
    limit = exits.joint_limit(edges)
    if limit is not None and limit.exact:
        if limit.exists is FALSE and limit.for_all is TRUE:
            return NEVER_TAKEN
        exact = _exact(bounds, edges, limit)
        assert exact.term is not None
        if not budget().fits(exact.term, Size.COUNT):
            return _bounded(bounds, edges, TOO_LARGE)
        if exact.condition is not FALSE:
            return exact
    obstacle = find_obstacle(exits, edges)
    found = _bounded(bounds, edges, obstacle.reason)
    return replace(found, reason=obstacle.with_advice) if found.kind is Kind.UNKNOWN else found


def _bounded(bounds: LoopBounds, edges: Sequence[Edge], reason: str) -> Estimate:
    causes = bounds.exits.unpredictable(edges)
    if not (best := bounds.if_left_by(edges)):
        return Estimate.unknown(reason, causes)
    facts = _facts_on_leaving(bounds.exits, edges)
    condition = simplify(both(*[bound.condition for bound in best]), facts)
    term = simplify(minimum(*[bound.term for bound in best]), facts.assume(condition))
    if term.value == 0 and condition is TRUE:
        return Estimate(Kind.EXACT, term)
    return Estimate(Kind.BOUND, term, condition, reason, facts, causes)


def not_negative(count: Estimate) -> Estimate:
    """A count that is always negative is about visits that never happen, and 0 is as true of those."""
    return replace(count, term=ZERO) if count.term is not None and count.term.high < 0 else count


def over_budget(estimate: Estimate) -> Estimate:
    """Add to the reason of `estimate` that the budget cut short the search for a better one."""
    if estimate is NEVER_TAKEN or estimate.reason is None or OVER_BUDGET in estimate.reason:
        return estimate
    return replace(estimate, reason=f"{estimate.reason}; {OVER_BUDGET}")


def _facts_on_leaving(exits: ExitLimits, edges: Sequence[Edge]) -> Facts:
    evolution = exits.evolution
    if len(edges) == 1 and evolution.flow.loop_of[edges[0][0]] is exits.loop:
        return evolution.guards.on_edge(edges[0])
    return evolution.guards.on_entry(exits.loop)


def _exact(bounds: LoopBounds, edges: Sequence[Edge], limit: ExitLimit) -> Estimate:
    exits, first = bounds.exits, limit.first
    facts = _facts_on_leaving(exits, edges)
    is_promising = limit.predicate is not TRUE and limit.predicate.size <= Size.BRIEF
    with budget().thoroughly(PER_PROMISING_TASK if is_promising else 0):
        condition = _condition(exits.index, limit, facts)
    if not first.is_linear:
        known, entry = facts.assume(condition, limit.exists), exits.evolution.guards.on_entry(exits.loop)
        first = simplify(
            first, entry.assume(*[f for f in known.since(entry, Breadth.FACTS) if not exits.varying(f)])
        )
        has_cases = any(isinstance(atom, Mod | Select) for atom in atoms(first))
        if has_cases and first.size < 3 * Size.BRIEF // 2 and budget().is_ample:
            # In the last iteration the index is the count, so all that it has seen is about the count.
            last = known.assume(eq(exits.index.term, first), *bounds.index_invariants)
            first = simplify(first, last.assume(*_passed_at_first(exits, edges)))
    return Estimate(Kind.EXACT, first, condition, None, facts.assume(either(~condition, limit.exists)))


def _passed_at_first(exits: ExitLimits, edges: Sequence[Edge]) -> list[Cond]:
    """Return the guards of the sole exit at index 0, since iteration 0 satisfied them too."""
    if len(edges) > 1 or not exits.runs_every_iteration(edges[0][0]):
        return []
    facts = reversed(exits.evolution.guards.at(edges[0][0]).mentioning(exits.index))
    own = (fact for fact in facts if exits.varying(fact) == [exits.index])
    return [substitute(fact, {exits.index: ZERO}) for fact in own]


def _condition(index: Var, limit: ExitLimit, facts: Facts) -> Cond:
    """Return the condition under which `limit.first` is the exact count.

    The loop was left, so if the limit's model is right for every index, its test does become true.
    """
    if limit.predicate is TRUE:
        return TRUE
    comes_true = either(limit.exists, limit.for_all)
    precise = both(comes_true, either(~limit.exists, substitute(limit.predicate, {index: limit.first})))
    if limit.sufficient is not None and not facts.proves(precise):
        return simplify(both(comes_true, limit.sufficient), facts)
    return simplify(precise, facts)


def iterations_reaching(bounds: LoopBounds, block: str) -> Estimate:
    """Bound the iterations of one visit that reach `block`, however the visit ends."""
    exits, loop = bounds.exits, bounds.exits.loop
    if not (best := bounds.best):
        return Estimate.unknown(find_obstacle(exits, exits.normal).reason, exits.unpredictable(exits.normal))
    guards, inner = exits.evolution.guards, exits.evolution.flow.loop_at.get(block)
    facts = guards.on_entry(inner) if inner and inner is not loop else guards.at(block)
    terms = [each.term + int(each.witness is FALSE or not facts.proves(each.witness)) for each in best]
    entry, condition = guards.on_entry(loop), both(*[each.condition for each in best])
    return Estimate(Kind.BOUND, simplify(minimum(*terms), entry.assume(condition)), condition, None, entry)
