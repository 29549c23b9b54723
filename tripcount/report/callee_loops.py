"""The loops of a function's callees, in the function's own symbols."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, reduce

from tripcount.arith.context import Context
from tripcount.arith.estimate import Estimate
from tripcount.cfg.flow import Edge, NaturalLoop
from tripcount.counts.procedure import Procedure
from tripcount.ir.demangle import demangle
from tripcount.ir.model import CallSite, Location
from tripcount.report.explain import Explanation
from tripcount.report.loops import Loop
from tripcount.report.scope import Scope
from tripcount.ssa.prepare import Inline
from tripcount.summaries.function import FunctionSummary, Variant
from tripcount.summaries.names import Names
from tripcount.summaries.tree import Call, LoopInstance
from tripcount.symbolic.count import Count


class CalleeLoop(Loop):
    """Its labels are those of the callee, and its numbers are the callee's as each call instantiates them."""

    def __init__(self, scope: Scope, instance: LoopInstance, parent: Loop | None) -> None:
        super().__init__(scope, instance.loop, parent)
        self._instance, self.path = instance, instance.path
        self._tree = self.path[-1].callee if self.path else scope.tree
        self._sites = inlined_sites(self.procedure, self._tree.variant, self.natural)
        self.header = self._label(self.natural.header)

    def _label(self, block: str) -> str:
        return self.procedure.function.blocks[block].callee_label if self._sites else block

    @property
    def body(self) -> str:
        return self._label(self.natural_body)

    @property
    def procedure(self) -> Procedure:
        return self._summary.procedure

    @property
    def names(self) -> Names:
        return self.scope.tree.names

    @property
    def _summary(self) -> FunctionSummary:
        return self._tree.summary

    def count(self, estimate: Estimate) -> Count:
        return self._instantiated(estimate, in_any_run=True)

    def _instantiated(self, estimate: Estimate, in_any_run: bool) -> Count:
        with Context(self.scope.program.options.effort):
            for call in reversed(self.path):
                estimate = (call.in_any_run if in_any_run else call.instantiation)(estimate)
        return self._named(estimate)

    def _named(self, estimate: Estimate) -> Count:
        return self.scope.count(estimate, self.scope.tree.describe)

    def placed(self, location: Location | None) -> Location | None:
        calls = [call.instruction.location for call in self.path]
        return location and reduce(_inlined, reversed(calls), location)

    def is_abnormal(self, edge: Edge) -> bool:
        return super().is_abnormal(edge) and not self._may_be_caught

    @property
    def _may_be_caught(self) -> bool:
        """Say whether a normal run of some caller may go on after the callee has thrown."""
        return any(call.doubt for call in self.path)

    @property
    def doomed(self) -> bool:
        if self._may_be_caught:
            return False
        callers = [self.scope.summary, *[call.callee.summary for call in self.path]]
        blocks = [*[call.instruction.block for call in self.path], self.natural.header]
        return any(block in each.procedure.doom.blocks for each, block in zip(callers, blocks, strict=True))

    @property
    def callees(self) -> tuple[str, ...]:
        return tuple(
            site.callee for sites in (*(call.sites for call in self.path), self._sites) for site in sites
        )

    @property
    def index_name(self) -> str:
        own = self._summary.names.name_of(self.procedure.symbols.index(self.natural))
        return ".".join([*[call.label for call in self.path], own])

    @cached_property
    def backedge_taken(self) -> Count:
        doubt = next((call.doubt for call in self.path if call.doubt), None)
        estimate = Estimate.unknown(doubt) if doubt else self._numbers.backedge_taken
        return self._instantiated(estimate, in_any_run=self.doomed)

    @cached_property
    def total_trips(self) -> Count:
        return self._named(self._instance.total_trips)

    @cached_property
    def total_iterations(self) -> Count:
        return self.total_trips if self.body == self.header else self._named(self._instance.total_iterations)

    def explain(self) -> Explanation:
        lines = Scope(self.scope.program, self._tree.variant).explanations[self.natural].lines
        return Explanation(
            (("callee", f"what follows is in the symbols of {demangle(self._tree.variant.name)}"), *lines)
        )


def inlined_sites(procedure: Procedure, variant: Variant, loop: NaturalLoop) -> tuple[CallSite, ...]:
    """Return the calls by which a callee's loop was inlined. With everything inlined, all loops are own."""
    return () if variant.inline is Inline.ALL else procedure.function.blocks[loop.header].calls


def callee_loops(scope: Scope, own: Sequence[Loop]) -> list[Loop]:
    """A callee's outermost loops have the loop around the call as their parent, but are not its children."""
    made: dict[tuple[tuple[Call, ...], NaturalLoop | None], Loop] = {((), loop.natural): loop for loop in own}
    found: list[Loop] = []
    for instance in scope.tree.loops:
        path, around = instance.path, instance.loop.parent
        if (path, instance.loop) in made:
            continue
        while around is None and path:
            caller = path[-2].callee.summary if path[1:] else scope.summary
            path, around = path[:-1], caller.procedure.flow.loop_of.get(path[-1].instruction.block or "")
        loop = made[instance.path, instance.loop] = CalleeLoop(scope, instance, made.get((path, around)))
        if isinstance(loop.parent, CalleeLoop):
            loop.parent.children.append(loop)
        found.append(loop)
    return found


def _inlined(location: Location, call: Location | None) -> Location:
    """Return the location with the call at the end of its chain."""
    return replace(location, inlined_at=_inlined(location.inlined_at, call) if location.inlined_at else call)
