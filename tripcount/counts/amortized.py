"""This module bounds all visits to an inner loop together, where they share one allowance."""

from __future__ import annotations

from tripcount.arith.estimate import Estimate, Kind
from tripcount.arith.fold import (
    le,
    maximum,
    select,
)
from tripcount.arith.simplify import simplify
from tripcount.arith.terms import (
    ONE,
    TRUE,
    ZERO,
)
from tripcount.cfg.flow import NaturalLoop
from tripcount.counts.executions import Level
from tripcount.scev import ScalarEvolution
from tripcount.scev.backedges import iterations_reaching


def amortized(
    scev: ScalarEvolution, loop: NaturalLoop, block: str, each: Estimate, inner: Level | None
) -> Estimate | None:
    """Bound the iterations of all visits to `inner` together, by amortized analysis.

    This works where the inner loop advances a cursor that `loop` never resets:

        for (i = 0; i < m; i++) while (j < n && p[j]) j++;        at most n in all
    """
    bounds, evolution = scev.bounds(loop), scev.evolution
    if inner is None or inner.per_iteration is not ONE or each.term is None or each.condition is not TRUE:
        return None
    visit = scev.backedge_taken_count(inner.loop)
    ran = evolution.values.region(loop.header, evolution.paths.repeating(loop.header)).reaches(block)
    visits = iterations_reaching(bounds, block)
    if visit.term is None or visit.condition is not TRUE or ran is None or visits.term is None:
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
    term = state.first(allowance) + extra + (iterations.term - 1) * refill
    term = simplify(term, visits.facts.assume(visits.condition))
    reason = each.reason or f"the visits to {inner.loop.header} share one cursor"
    return Estimate(Kind.BOUND, term, visits.condition, reason, visits.facts, each.causes)
