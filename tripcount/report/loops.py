"""Loops and their exits, under the user's own labels. Each number is worked out when it is asked for."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING, Any

from tripcount.arith.terms import Var
from tripcount.cfg.flow import Edge, NaturalLoop
from tripcount.counts.amount import Amount
from tripcount.ir.model import Instruction, Location
from tripcount.report.context import Subject
from tripcount.report.names import Names
from tripcount.symbolic.count import Count

if TYPE_CHECKING:
    from tripcount.report.explain import Explanation


class Exit:
    """An edge that leaves a loop. It is `abnormal` if no normal run takes it."""

    def __init__(self, loop: Loop, source: str, target: str, images: tuple[Edge, ...]) -> None:
        self.loop, self.source, self.target = loop, source, target
        self.images = images  # the edges that stand for it once callees are inlined
        self.abnormal = all(edge in loop.subject.analysis.doom.edges for edge in images)

    @cached_property
    def backedge_taken(self) -> Count:
        """Back edges taken in one visit, if the loop exits via this edge."""
        analysis = self.loop.subject.analysis
        if not self.images:
            return self.loop.count(Amount.unknown("the edge is never taken"))
        return self.loop.count(analysis.backedges_by(self.loop.natural, self.images))

    @cached_property
    def why(self) -> str | None:
        """What becomes of a run that takes an abnormal exit: "calls abort", "returns -1"."""
        if not self.abnormal:
            return None
        return self.loop.subject.analysis.doom.why(self.images[-1]) if self.images else "never taken"

    @property
    def cause(self) -> Instruction | None:
        """The call, `ret` or phi that makes the exit abnormal."""
        return (
            self.loop.subject.analysis.doom.cause(self.images[-1]) if self.abnormal and self.images else None
        )

    @property
    def location(self) -> Location | None:
        blocks = self.loop.subject.prepared.function.blocks
        return blocks[self.images[0][0]].terminator.location if self.images else None

    def __repr__(self) -> str:
        return f"<Exit {self.source} -> {self.target}{' (abnormal)' * self.abnormal}>"


class Loop:
    def __init__(self, subject: Subject, names: Names, natural: NaturalLoop, parent: Loop | None) -> None:
        self.subject, self.natural, self.parent, self._names = subject, natural, parent, names
        self.header = natural.header
        self.children: list[Loop] = []
        self.from_source = True
        if parent is not None:
            parent.children.append(self)

    def count(self, amount: Amount) -> Count:
        """An amount from this loop's analysis, with the report's names."""
        return self._names.count(self.subject, amount)

    def name_of(self, variable: Var) -> str:
        return self._names.name(self.subject, variable)

    @property
    def depth(self) -> int:
        """1 for an outermost loop."""
        return self.natural.depth

    @property
    def doomed(self) -> bool:
        """Whether no normal run enters the loop."""
        return self.natural.header in self.subject.analysis.doom.blocks

    @property
    def callees(self) -> tuple[str, ...]:
        """For a loop of a callee, the functions that are called on the way to it, outermost first."""
        return tuple(site.callee for site in self.subject.prepared.function.blocks[self.natural.header].calls)

    @property
    def index_name(self) -> str:
        return self.name_of(self.subject.analysis.symbols.index(self.natural))

    @property
    def index(self) -> Any:
        """The sympy symbol for the iteration number, from 0."""
        from tripcount.symbolic.to_sympy import symbol

        return symbol(self.index_name)

    @cached_property
    def location(self) -> Location | None:
        function = self.subject.prepared.function
        for latch in self.natural.latches:
            if (location := function.loop_locations.get(latch)) is not None:
                return location
        blocks = [self.natural.header, *[source for source, _ in self.natural.exits]]
        found = (i.location for block in blocks for i in reversed(function.blocks[block].instructions))
        return next((location for location in found if location is not None and location.line), None)

    @cached_property
    def exits(self) -> list[Exit]:
        blocks, inside = self.subject.prepared.function.blocks, self.natural.blocks
        if self.callees:
            return [Exit(self, *edge, (edge,)) for edge in self.natural.exits]
        images: dict[Edge, list[Edge]] = {}
        hidden: dict[
            str, list[Edge]
        ] = {}  # by the user's block: edges into parts of a callee that do not return
        for source, target in self.natural.exits:
            if blocks[target].origin in ("", target):
                images.setdefault((blocks[source].origin or source, target), []).append((source, target))
            else:
                hidden.setdefault(blocks[source].origin or source, []).append((source, target))
        own = self.subject.analysis.module.functions[self.subject.prepared.function.name].blocks
        for label, edges in hidden.items():
            if (terminator := own[label].terminator).opcode == "invoke":
                for target in terminator.labels:
                    if target not in inside:
                        images.setdefault((label, target), []).extend(edges)
        return [Exit(self, *edge, tuple(found)) for edge, found in images.items()]

    @cached_property
    def backedge_taken(self) -> Count:
        """Back edges taken in one visit that a normal run makes."""
        return self.count(self.subject.analysis.backedges(self.natural))

    @cached_property
    def total_trips(self) -> Count:
        """Executions of the header in one normal call."""
        return self.count(self.subject.analysis.executions(self.natural.header).amount)

    @cached_property
    def body(self) -> str:
        """The block whose starts `total_iterations` counts."""
        return self.subject.analysis.body(self.natural)

    @cached_property
    def total_iterations(self) -> Count:
        """Starts of the body in one normal call: what a programmer would count."""
        if self.body == self.natural.header:
            return self.total_trips
        return self.count(self.subject.analysis.executions(self.body, repeats=False).amount)

    @cached_property
    def shared_iterations(self) -> Count | None:
        """For one thread's part of an OpenMP static schedule, the iterations of all threads together."""
        amount = self.subject.analysis.shared_range(self.natural)
        return None if amount is None else self.count(amount)

    def explain(self) -> Explanation:
        """How `backedge_taken` came about, or what stood in its way."""
        from tripcount.report.explain import explain

        return explain(self)

    def __repr__(self) -> str:
        return f"<Loop {self.header}: {self.backedge_taken}>"
