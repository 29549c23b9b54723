"""This module bounds all visits to an inner loop together, where they share one allowance."""

from __future__ import annotations

from itertools import islice, product

from tripcount.arith.budget import Breadth
from tripcount.arith.estimate import USEFUL_LIMIT, Estimate, Kind
from tripcount.arith.facts import NOTHING
from tripcount.arith.fold import both, disjuncts, eq, le, maximum, residue, select
from tripcount.arith.rewrite import affine, substitute
from tripcount.arith.simplify import arms, simplify
from tripcount.arith.summation import greatest
from tripcount.arith.terms import ONE, TRUE, ZERO, Cond, Ge, Term
from tripcount.cfg.flow import NaturalLoop
from tripcount.counts.executions import Level
from tripcount.scev import ScalarEvolution, bits
from tripcount.scev.backedges import iterations_reaching
from tripcount.scev.bounds.loop import LoopBounds
from tripcount.scev.recurrence import Recurrence

_Bound = tuple[Term, Cond]  # with the condition under which it holds


def amortized(
    scev: ScalarEvolution, loop: NaturalLoop, block: str, each: Estimate, inner: Level | None
) -> Estimate | None:
    """Bound the iterations of all visits to `inner` together, by amortized analysis.

    This works where the inner loop advances a cursor that `loop` never resets:

        for (i = 0; i < m; i++) while (j < n && p[j]) j++;        at most n in all
    """
    if inner is None or inner.per_iteration is not ONE or each.term is None or each.condition is not TRUE:
        return None
    if (visits := iterations_reaching(scev.bounds(loop), block)).term is None:
        return None
    found = _catching_up(scev.bounds(loop), each, visits) or _by_allowance(scev, loop, inner, visits)
    if found is None:
        return None
    term, condition = found
    term = simplify(term, visits.facts.assume(condition))
    reason = each.reason or f"the visits to {inner.loop.header} share one cursor"
    return Estimate(Kind.BOUND, term, condition, reason, visits.facts, each.causes)


def _by_allowance(scev: ScalarEvolution, loop: NaturalLoop, inner: Level, visits: Estimate) -> _Bound | None:
    """Bound the `visits` by the first one's count, if each leaves the next no more than it did not use."""
    bounds, evolution, block = scev.bounds(loop), scev.evolution, inner.loop.header
    visit = scev.backedge_taken_count(inner.loop)
    ran = evolution.values.region(loop.header, evolution.paths.repeating(loop.header)).reaches(block)
    if visit.term is None or visit.condition is not TRUE or ran is None or visits.term is None:
        return None
    if inner.last.high > 1:
        return None
    allowance = maximum(visit.term, 0)
    spent = select(evolution.close(ran, loop.header), evolution.close(inner.index.term, loop.header), 0)
    if not (state := bounds.state).determines(allowance):
        return None
    # An iteration may put some of the allowance back, as pattern matching does.
    gained = state.following(allowance) + spent - allowance
    refills = (n for n in range(3) if bounds.proves_of_step(le(gained, n), visits.condition))
    if (refill := next(refills, None)) is None:
        return None
    extra = visits.term if inner.in_last_iteration else ZERO  # the last iteration takes no back edge
    iterations = iterations_reaching(bounds, loop.header)
    assert iterations.term is not None
    return state.first(allowance) + extra + (iterations.term - 1) * refill, visits.condition


def _catching_up(bounds: LoopBounds, each: Estimate, visits: Estimate) -> _Bound | None:
    """Bound the `visits` if each brings a cursor up to a limit that moves, and costs `each`.

        for (end = w; end <= size; end += w) for (; j < end; j++) ...

    The cursor is the running maximum of the limits, so the gaps that it closes add up to its whole way.
    """
    assert each.term is not None and visits.term is not None
    exits = bounds.exits
    steps = [step for variable in exits.varying(each.term) if (step := exits.recurrence(variable))]
    gaps = islice(arms(each.term), Breadth.FEW)
    for step, arm, extra, signed, sign in product(steps[:1], gaps, (0, 1), (True, False), (1, -1)):
        gap = arm - extra  # a test at the top of the loop runs once more than the cursor moves
        limit = gap + step.current.read(signed) * sign
        if exits.varying(limit) != [exits.index] or not _moves_by(step, maximum(gap, 0) * sign):
            continue
        is_paid = each.term is arm or each.facts.proves(le(each.term, maximum(gap, 0) + extra))
        if is_paid and (furthest := _furthest(bounds, limit, visits)) and furthest.low < USEFUL_LIMIT:
            end = bits.limits(step.start.width, signed)[sign > 0] * sign
            fits = simplify(le(furthest, end), visits.facts)
            way = maximum(furthest - step.start.read(signed) * sign, 0)
            return way + visits.term * extra, both(fits, visits.condition)
    return None


def _moves_by(step: Recurrence, distance: Term) -> bool:
    miss = residue(step.successor.term - step.current.term - distance, 1 << step.start.width)
    return NOTHING.proves(eq(miss))


def _furthest(bounds: LoopBounds, limit: Term, visits: Estimate) -> Term | None:
    """Return a loop-invariant term that `limit` exceeds in none of the iterations that make the `visits`."""
    assert visits.term is not None
    exits, index = bounds.exits, bounds.exits.index
    if affine(limit, index) is None:  # it may wrap, but the loop's own test may cap it all the same
        for fact in bounds.index_invariants:
            tests = [test for test in disjuncts(fact) if test is not eq(index.term)]
            cap = tests[0].term + limit if len(tests) == 1 and isinstance(tests[0], Ge) else limit
            if not exits.varying(cap):
                return maximum(substitute(limit, {index: ZERO}), cap)
    return greatest(limit, index, visits.term, visits.facts.assume(visits.condition))
