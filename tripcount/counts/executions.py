"""`Executions` says how often a block runs in one call, and what each loop around it contributes."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

from tripcount.arith.estimate import Estimate
from tripcount.arith.facts import Facts
from tripcount.arith.fold import maximum
from tripcount.arith.summation import greatest, sum_below
from tripcount.arith.terms import (
    ZERO,
    Term,
    TooLargeError,
    Var,
    total,
)
from tripcount.cfg.flow import Flow, NaturalLoop


@dataclass(frozen=True, slots=True)
class Level:
    """One loop's part of a total: `per_iteration` for each iteration, and `estimate` for a visit."""

    loop: NaturalLoop
    index: Var
    estimate: Estimate
    per_iteration: Term | None  # None where iterations share one allowance
    in_last_iteration: bool = True  # whether the iteration that leaves can get to the block
    reads_memory: bool = False  # it sums items of memory on entry, which may be gone by the reverse pass
    last: Term = ZERO  # the share of the iteration that leaves, if `per_iteration` does not speak for that

    def largest_share(self, iterations: Term | None, facts: Facts) -> Term | None:
        """Bound the share of each of the first `iterations` iterations."""
        most = self.per_iteration
        if most is not None and self.index in most.variables:
            most = iterations and greatest(most, self.index, iterations, facts)
        return most and maximum(most, self.last, 0)


@dataclass(frozen=True)
class Executions:
    estimate: Estimate  # in one call, in normal runs
    levels: tuple[Level, ...] = ()  # innermost first, as far out as a number is known

    @cached_property
    def position(self) -> Term | None:
        """This numbers the executions with distinct values below `estimate`, in the loops' indices.

        Where `estimate` is exact it is the number of earlier executions. It is None if only a counter that is
        kept at run time would do.
        """
        if self.estimate.term is None:
            return None
        pieces = []
        for level in self.levels:
            if level.per_iteration is None or level.reads_memory:
                return None
            facts = level.estimate.facts.assume(level.estimate.condition)
            try:
                pieces.append(sum_below(level.per_iteration, level.index, level.index.term, facts))
            except TooLargeError:
                return None
        return total(pieces)


def counted_in(flow: Flow, block: str, repeats: bool) -> NaturalLoop | None:
    """Return the loop in whose iterations a block counts. Without `repeats`, a header counts once a visit."""
    loop = flow.loop_of.get(block)
    return loop.parent if loop is not None and loop.header == block and not repeats else loop
