"""The layout of a tape that has room for only one iteration of a loop, as checkpointing needs."""

from __future__ import annotations

from collections import Counter
from dataclasses import replace

from tripcount.arith.estimate import Estimate, Kind
from tripcount.arith.fold import both
from tripcount.arith.summation import sum_below
from tripcount.arith.terms import Term
from tripcount.cache.forms import GIVEN
from tripcount.cache.layout import place
from tripcount.cache.plan import Field, Plan
from tripcount.cfg.flow import NaturalLoop


def heaviest_loop(plan: Plan) -> NaturalLoop | None:
    """Return the outermost loop that has most of the tape, for large inputs."""
    shares: Counter[NaturalLoop] = Counter()
    for field in plan.fields:
        if field.scope is not None:
            shares[field.scope.outermost] += field.weight
    return shares.most_common(1)[0][0] if shares else None


def one_step(plan: Plan, loop: NaturalLoop, count: Estimate) -> Plan:
    """Return a plan in which each of the `count` steps of `loop` has the same slots.

    `plan` must have a size, and be made `by_steps`. Running counters inside the loop start anew in each step.
    """
    is_given = all(plan.procedure.symbols[each].role in GIVEN for each in count.variables)
    steps = (
        count.term + 1 if count.term is not None and is_given else None
    )  # the last may only test and leave
    fields = [_in_one_step(each, loop, steps) if loop.contains(each.scope) else each for each in plan.fields]
    placed, size = place(fields)
    size = replace(size, condition=both(size.condition, plan.bytes.condition, count.condition))
    return replace(plan, fields=tuple(placed), bytes=size)


def _in_one_step(field: Field, loop: NaturalLoop, steps: Term | None) -> Field:
    """An entry whose share of a step is not known keeps all its slots."""
    level = field.portion
    if (
        field.index is None
        or level is None
        or level.loop is not loop
        or (share := level.per_iteration) is None
    ):
        return field
    facts = level.estimate.facts.assume(level.estimate.condition)
    if (most := level.largest_share(steps, facts)) is None:
        return field
    slots = Estimate(Kind.BOUND, most, field.slots.condition)
    return replace(
        field, slots=slots, index=field.index - sum_below(share, level.index, level.index.term, facts)
    )
