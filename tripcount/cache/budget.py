"""Fitting a plan into a budget by checkpointing the outermost loop that has most of the tape."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from tripcount.arith.estimate import Estimate, Kind
from tripcount.arith.fold import maximum
from tripcount.arith.summation import greatest
from tripcount.arith.terms import Term
from tripcount.cache import revolve
from tripcount.cache.control import enclosing, first_block
from tripcount.cache.layout import Field
from tripcount.cache.planner import Plan, Planner
from tripcount.cache.state import loop_state
from tripcount.cfg.flow import NaturalLoop
from tripcount.ir.model import Location, Value

Evaluate = Callable[[Estimate, str], int]  # raises, naming the second argument, if there is no number


@dataclass(frozen=True, slots=True)
class Checkpointing:
    """How to stay within a budget. If nothing does, the figures are those of the least that would."""

    budget: int
    tape_bytes: int  # without checkpointing
    least_budget: int
    loop: str | None = None  # the header; None if no loop is checkpointed
    location: Location | None = None
    steps: int = 0  # passes of the loop, or the most that there can be
    snapshots: int = 0
    snapshot_bytes: int = 0
    step_bytes: int = 0  # the tape of the largest step
    fixed_bytes: int = 0  # the tape outside the loop, and what is saved once
    state: tuple[str, ...] = ()  # what a snapshot holds

    @property
    def fits(self) -> bool:
        """Whether the whole tape fits, so that nothing need be run twice."""
        return self.tape_bytes <= self.budget

    @property
    def feasible(self) -> bool:
        return self.least_budget <= self.budget

    @property
    def peak_bytes(self) -> int:
        if self.loop is None:
            return self.tape_bytes
        return self.fixed_bytes + self.step_bytes + self.snapshots * self.snapshot_bytes

    @property
    def forward_steps(self) -> int:
        """Steps that are run forward in all, with or without a tape."""
        return self.steps + revolve.advances(self.steps, self.snapshots)

    @property
    def recomputation(self) -> float:
        """How often the average step is run forward: 1 without checkpointing."""
        return self.forward_steps / self.steps if self.steps else 1.0

    def schedule(self) -> Iterator[revolve.Action]:
        """Made as it is read. It is empty if no loop is checkpointed."""
        return revolve.schedule(self.steps, self.snapshots)


def fit(
    planner: Planner,
    plan: Plan,
    budget: int,
    evaluate: Evaluate,
    snapshot_bytes: int | None,
    name: Callable[[Value], str],
) -> Checkpointing:
    tape = evaluate(plan.bytes, "the size of the tape")
    whole = Checkpointing(budget, tape, tape)
    shares: Counter[NaturalLoop] = Counter()
    for field in plan.fields:
        if (loop := _outermost(field)) is not None:
            shares[loop] += evaluate(field.bytes, "the size of an entry")
    if not shares.total():
        return whole
    loop, share = shares.most_common(1)[0]
    state, is_vouched = loop_state(planner, loop), snapshot_bytes is not None
    if (
        whole.fits
        and not is_vouched
        and any(part.bytes.term is None for part in (*state.snapshot, *state.once))
    ):
        return whole
    what = f"the size of a snapshot of {loop.header}"
    if snapshot_bytes is None:
        snapshot_bytes = sum(evaluate(part.bytes, what) for part in state.snapshot)
    once = sum(evaluate(part.bytes, what) for part in state.once if part.bytes.term or not is_vouched)
    steps = _steps(planner, loop, evaluate)
    inside = [field for field in plan.fields if _outermost(field) is loop]
    step = sum(_step_bytes(planner, field, steps, evaluate) for field in inside)
    fixed = tape - share + once
    least = fixed + step + snapshot_bytes
    if whole.fits or least >= tape:
        return replace(whole, least_budget=min(least, tape))
    room = (budget - fixed - step) // snapshot_bytes if snapshot_bytes else steps
    snapshots = max(min(room, steps - 1), 1)
    names = tuple(name(part.value) for part in state.snapshot)
    return Checkpointing(
        budget, tape, least, loop.header, None, steps, snapshots, snapshot_bytes, step, fixed, names
    )


def _outermost(field: Field) -> NaturalLoop | None:
    return next((loop for loop in enclosing(field.scope) if loop.parent is None), None)


def _steps(planner: Planner, loop: NaturalLoop, evaluate: Evaluate) -> int:
    """A last pass that only tests and leaves is no step, unless it has reverse work."""
    analysis, position = planner.analysis, planner.analysis.flow.position
    body = analysis.body(loop)
    before = analysis.flow.order[position[loop.header] : position[body]]
    tests = (each for label in before for each in analysis.function.blocks[label].instructions)
    if body == loop.header or any(each.opcode != "phi" and planner.activity.has_work(each) for each in tests):
        runs = analysis.executions(loop.header)
    else:
        runs = analysis.executions(body, repeats=False)
    return evaluate(runs.estimate, f"the count of {loop.header}")


def _step_bytes(planner: Planner, field: Field, steps: int, evaluate: Evaluate) -> int:
    """An entry's share of the largest step."""
    assert field.site is not None
    runs = planner.analysis.executions(first_block(field.site), repeats=isinstance(field.site, str))
    if (
        field.index is None
        or runs.estimate.term is None
        or (per_iteration := runs.levels[-1].per_iteration) is None
    ):
        return evaluate(field.bytes, "the size of an entry")  # one step may use the whole allowance
    level = runs.levels[-1]
    most = greatest(per_iteration, level.index, Term(steps), level.estimate.facts)
    if most is None:
        return evaluate(field.bytes, "the size of an entry")
    slots = evaluate(Estimate(Kind.BOUND, maximum(most, 0)), "the tape of one step")
    return -(-slots * field.bits // 8)
