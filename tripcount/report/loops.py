"""Loops and their exits, under the user's own labels."""

from __future__ import annotations

from functools import cached_property
from typing import Any

from tripcount.arith.estimate import Estimate
from tripcount.cfg.flow import Edge, NaturalLoop
from tripcount.counts.procedure import Procedure
from tripcount.ir.model import Instruction, Location
from tripcount.report.explain import Explanation
from tripcount.report.scope import Scope
from tripcount.summaries.function import ExitCount, FunctionSummary, LoopCounts
from tripcount.summaries.names import Names
from tripcount.symbolic.count import Count


class Exit:
    """An edge that leaves a loop. It is `abnormal` if no normal run takes it."""

    def __init__(self, loop: Loop, count: ExitCount) -> None:
        self.loop, self._count, self._doom = loop, count, loop.procedure.doom
        self.source, self.target = count.edge
        self.images = count.images  # the edges that stand for it once callees are inlined
        self.abnormal = all(map(loop.is_abnormal, self.images))

    @cached_property
    def backedge_taken(self) -> Count:
        """Back edges taken in one visit, if the loop exits via this edge."""
        return self.loop.count(self._count.backedge_taken)

    @cached_property
    def why(self) -> str | None:
        """What becomes of a run that takes an abnormal exit: "calls abort", "returns -1"."""
        if not self.abnormal:
            return None
        return self._doom.why(self.images[-1]) if self.images else "never taken"

    @property
    def cause(self) -> Instruction | None:
        """The call, `ret` or phi that makes the exit abnormal."""
        return self._doom.cause(self.images[-1]) if self.abnormal and self.images else None

    @property
    def location(self) -> Location | None:
        blocks = self.loop.procedure.function.blocks
        return self.loop.placed(blocks[self.images[0][0]].terminator.location) if self.images else None

    def __repr__(self) -> str:
        return f"<Exit {self.source} -> {self.target}{' (abnormal)' * self.abnormal}>"


class Loop:
    def __init__(self, scope: Scope, natural: NaturalLoop, parent: Loop | None) -> None:
        self.scope, self.natural, self.parent = scope, natural, parent
        self.header = natural.header
        self.depth: int = parent.depth + 1 if parent else 1
        self.children: list[Loop] = []
        self.from_source = True

    @property
    def procedure(self) -> Procedure:
        """The function that the loop is in."""
        return self.scope.arguments.procedure

    @property
    def names(self) -> Names:
        """Those of the variables in its counts."""
        return self.scope.summary.names

    @property
    def _summary(self) -> FunctionSummary:
        return self.scope.summary

    @property
    def _numbers(self) -> LoopCounts:
        return self._summary.loops[self.natural]

    def count(self, estimate: Estimate) -> Count:
        """Give the report's names to an estimate from the summary of the loop's function."""
        return self.scope.count(estimate)

    def placed(self, location: Location | None) -> Location | None:
        """Return a place in the loop's function, as the report's function reaches it."""
        return location

    def is_abnormal(self, edge: Edge) -> bool:
        """Say whether no normal run takes an edge of the loop's function."""
        return edge in self.procedure.doom.edges

    @property
    def doomed(self) -> bool:
        """Whether no normal run enters the loop."""
        return self.header in self.procedure.doom.blocks

    @property
    def callees(self) -> tuple[str, ...]:
        """For a loop of a callee, the functions that are called on the way to it, outermost first."""
        return ()

    @property
    def index_name(self) -> str:
        return self.names.name_of(self._summary.procedure.symbols.index(self.natural))

    @property
    def index(self) -> Any:
        """The sympy symbol for the iteration number, from 0."""
        from tripcount.symbolic.to_sympy import symbol

        return symbol(self.index_name)

    @cached_property
    def location(self) -> Location | None:
        return self.placed(self.procedure.location_of(self.natural))

    @cached_property
    def exits(self) -> list[Exit]:
        return [Exit(self, count) for count in self._numbers.exits]

    @cached_property
    def backedge_taken(self) -> Count:
        """Back edges taken in one visit that a normal run makes."""
        return self.count(self._numbers.backedge_taken)

    @cached_property
    def total_trips(self) -> Count:
        """Executions of the header in one normal call."""
        return self.count(self._numbers.total_trips)

    @cached_property
    def late_trips(self) -> Count | None:
        """The exact total in values that come later, if `total_trips` bounds it to be known on entry."""
        estimate = None if self.callees else self._numbers.late_trips
        return None if estimate is None else self.count(estimate)

    @property
    def body(self) -> str:
        """The block whose starts `total_iterations` counts."""
        return self.natural_body

    @property
    def natural_body(self) -> str:
        """`body`, by its label in `procedure`, which differs for the loop of an inlined callee."""
        return self._numbers.body

    @cached_property
    def total_iterations(self) -> Count:
        """Starts of the body in one normal call: what a programmer would count."""
        return self.total_trips if self.body == self.header else self.count(self._numbers.total_iterations)

    @cached_property
    def shared_iterations(self) -> Count | None:
        """For one thread's part of an OpenMP static schedule, the iterations of all threads together."""
        estimate = self._numbers.shared_iterations
        return None if estimate is None else self.count(estimate)

    @property
    def counts(self) -> list[Count]:
        exits = [edge.backedge_taken for edge in self.exits]
        return [self.backedge_taken, *exits, self.total_trips, self.total_iterations]

    def explain(self) -> Explanation:
        """Say how `backedge_taken` came about, or what stood in its way."""
        return self.scope.explanations[self.natural]

    def __repr__(self) -> str:
        return f"<Loop {self.header}: {self.backedge_taken}>"
