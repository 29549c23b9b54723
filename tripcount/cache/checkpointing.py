"""Fitting a plan into a budget by checkpointing the outermost loop that has most of the tape."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from tripcount.arith.estimate import Estimate, Kind
from tripcount.arith.terms import Term
from tripcount.cache import revolve
from tripcount.cache.plan import Field, Plan
from tripcount.cache.state import State
from tripcount.cfg.flow import NaturalLoop
from tripcount.ir.model import Location

Evaluate = Callable[[Estimate, str], int]  # raises, naming the second argument, if there is no number


@dataclass(frozen=True, slots=True)
class Checkpointing:
    """This says how to stay within a budget. If nothing does, the figures are for the least that would."""

    budget: int
    tape_bytes: int  # without checkpointing
    least_budget: int
    loop: str | None = None  # the header; None if no loop is checkpointed
    location: Location | None = None
    steps: int = 0  # iterations of the loop, or the most that there can be
    snapshots: int = 0
    snapshot_bytes: int = 0
    step_bytes: int = 0  # the tape of the largest step
    fixed_bytes: int = 0  # the tape outside the loop, and what is saved once
    state: tuple[str, ...] = ()  # what a snapshot holds

    @property
    def fits(self) -> bool:
        """It is true if the whole tape fits, so that nothing need be run twice."""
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
        """So many steps are run forward in all, with or without a tape."""
        return self.steps + revolve.advances(self.steps, self.snapshots)

    @property
    def recomputation(self) -> float:
        """The average step is run forward so many times: once without checkpointing."""
        return self.forward_steps / self.steps if self.steps else 1.0

    def schedule(self) -> Iterator[revolve.Action]:
        """The schedule is made as it is read. It is empty if no loop is checkpointed."""
        return revolve.schedule(self.steps, self.snapshots)


def busiest_loop(plan: Plan, evaluate: Evaluate) -> NaturalLoop | None:
    """Return the outermost loop that has most of the tape."""
    shares: Counter[NaturalLoop] = Counter()
    for field in plan.fields:
        if field.scope is not None and field.shares is None:
            shares[field.scope.outermost] += evaluate(field.bytes, "the size of an entry")
    return shares.most_common(1)[0][0] if shares.total() else None


def fit(
    whole: Checkpointing,
    plan: Plan,
    loop: NaturalLoop,
    state: State,
    evaluate: Evaluate,
    snapshot_bytes: int | None,
) -> Checkpointing:
    """Improve on `whole`, which keeps the whole tape, by checkpointing one loop of the plan."""
    is_vouched = snapshot_bytes is not None
    if whole.fits and not is_vouched and any(p.bytes.term is None for p in (*state.snapshot, *state.once)):
        return whole
    what = f"the size of a snapshot of {loop.header}"
    if snapshot_bytes is None:
        snapshot_bytes = sum(evaluate(part.bytes, what) for part in state.snapshot)
    once = sum(evaluate(part.bytes, what) for part in state.once if part.bytes.term or not is_vouched)
    steps = evaluate(state.steps, f"the count of {loop.header}")
    inside = [f for f in plan.fields if f.scope and f.scope.outermost is loop and f.shares is None]
    step = sum(_step_bytes(field, steps, evaluate) for field in inside)
    share = sum(evaluate(field.bytes, "the size of an entry") for field in inside)
    fixed = evaluate(plan.bytes, "the size of the tape") - share + once
    least = fixed + step + snapshot_bytes
    if whole.fits or least >= whole.tape_bytes:
        return replace(whole, least_budget=min(least, whole.tape_bytes))
    room = (whole.budget - fixed - step) // snapshot_bytes if snapshot_bytes else steps
    return replace(
        whole,
        least_budget=least,
        loop=loop.header,
        location=plan.procedure.location_of(loop),
        steps=steps,
        snapshots=max(min(room, steps - 1), 1),
        snapshot_bytes=snapshot_bytes,
        step_bytes=step,
        fixed_bytes=fixed,
        state=tuple(part.name for part in state.snapshot),
    )


def _step_bytes(field: Field, steps: int, evaluate: Evaluate) -> int:
    """Return an entry's share of the largest step."""
    level, most = field.portion, None
    if field.index is not None and level is not None:
        most = level.largest_share(Term(steps), level.estimate.facts)
    if most is None:
        return evaluate(field.bytes, "the size of an entry")  # one step may use the whole allowance
    slots = evaluate(Estimate(Kind.BOUND, most), "the tape of one step")
    return -(-slots * field.bits // 8)
