"""The summary of a function's own loops."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

from tripcount.arith.estimate import Estimate, Kind
from tripcount.arith.terms import Cond, Var
from tripcount.cfg.flow import Edge, NaturalLoop
from tripcount.cfg.intervals import Intervals
from tripcount.counts.analysis import Analysis
from tripcount.counts.early import EarlyTotals
from tripcount.counts.procedure import Procedure
from tripcount.scev.symbols import NO_HINTS, Hints
from tripcount.ssa.prepare import Inline
from tripcount.summaries.names import Namer, Names


@dataclass(frozen=True, slots=True)
class Variant:
    """A function, with everything else that its summary depends on."""

    name: str
    success: Intervals | None  # what a normal run returns; None if any return will do
    ignored: frozenset[str] = frozenset()
    hints: Hints = NO_HINTS
    inline: Inline = Inline.SMALL
    assumed: tuple[Cond, ...] = ()


@dataclass(frozen=True, slots=True)
class ExitCount:
    edge: Edge  # under the user's labels
    images: tuple[Edge, ...]  # the edges that stand for it once callees are inlined
    backedge_taken: Estimate


@dataclass(frozen=True, slots=True)
class LoopCounts:
    """The numbers that docs/counts.md defines, for one loop."""

    backedge_taken: Estimate
    exits: tuple[ExitCount, ...]
    total_trips: Estimate
    body: str  # the block whose starts `total_iterations` counts
    total_iterations: Estimate
    shared_iterations: Estimate | None
    late_trips: Estimate | None = None  # the exact total, if `total_trips` is an early bound on it

    @property
    def estimates(self) -> Iterator[Estimate]:
        yield self.backedge_taken
        yield from (edge.backedge_taken for edge in self.exits)
        yield from (self.total_trips, self.total_iterations)
        yield from filter(None, (self.shared_iterations, self.late_trips))


@dataclass(frozen=True, eq=False, slots=True)
class FunctionSummary:
    """It is plain data, in the variables of `names`, and needs no analysis to be alive."""

    names: Names
    loops: Mapping[NaturalLoop, LoopCounts]

    @property
    def procedure(self) -> Procedure:
        return self.names.procedure

    @property
    def variables(self) -> list[Var]:
        """Return those of its counts, in the order in which they first occur."""
        estimates = (estimate for counts in self.loops.values() for estimate in counts.estimates)
        in_order = self.procedure.symbols.in_order
        return list(dict.fromkeys(v for estimate in estimates for v in in_order(estimate.variables)))


def summarize(analysis: Analysis, earlier: Names, by_user_edges: bool) -> FunctionSummary:
    """Ask every question about the function's loops, in a fixed order.

    With `by_user_edges`, exits are the edges of the user's function, and not those of the prepared one.
    """
    loops = {loop: _counts(analysis, loop, by_user_edges) for loop in analysis.flow.loops}
    early = EarlyTotals(analysis)
    loops = {loop: _on_entry(early, loop, counts) for loop, counts in loops.items()}
    namer = Namer(analysis.procedure, earlier)
    namer.add_indices()
    for counts in loops.values():
        for estimate in counts.estimates:
            namer.add(estimate.variables | estimate.reached.variables)
    return FunctionSummary(namer.names(), loops)


def _counts(analysis: Analysis, loop: NaturalLoop, by_user_edges: bool) -> LoopCounts:
    backedges = analysis.backedges(loop)
    blocks = analysis.function.blocks
    images = {edge: [edge] for edge in loop.exits}
    if by_user_edges and not blocks[loop.header].calls:
        images = _images(analysis.procedure, loop)
    elif by_user_edges:  # it is the loop of a callee that steers another
        images = {}
        for edge in loop.exits:
            source, target = (blocks[label].callee_label or label for label in edge)
            images.setdefault((source, target), []).append(edge)
    never = Estimate.unknown("the edge is never taken")
    exits = tuple(
        ExitCount(edge, tuple(found), analysis.backedges_by(loop, found) if found else never)
        for edge, found in images.items()
    )
    trips, body = analysis.executions(loop.header).estimate, analysis.body(loop)
    iterations = trips if body == loop.header else analysis.executions(body, repeats=False).estimate
    return LoopCounts(backedges, exits, trips, body, iterations, analysis.team_iterations(loop))


def _on_entry(early: EarlyTotals, loop: NaturalLoop, counts: LoopCounts) -> LoopCounts:
    """Put bounds that are known on entry in place of totals that are not."""
    if (trips := early.instead_of(counts.total_trips, loop.header)) is counts.total_trips:
        return counts
    is_same = counts.body == loop.header
    iterations = trips if is_same else early.instead_of(counts.total_iterations, counts.body, repeats=False)
    late = counts.total_trips if counts.total_trips.kind is Kind.EXACT else None
    return replace(counts, total_trips=trips, total_iterations=iterations, late_trips=late)


def _images(procedure: Procedure, loop: NaturalLoop) -> dict[Edge, list[Edge]]:
    """Return the edges of the prepared function that stand for each of the user's exits."""
    blocks = procedure.function.blocks
    images: dict[Edge, list[Edge]] = {}
    hidden: dict[str, list[Edge]] = {}  # by the user's block: edges into parts of a callee that do not return
    for source, target in loop.exits:
        if blocks[target].origin in ("", target):
            images.setdefault((blocks[source].origin or source, target), []).append((source, target))
        else:
            hidden.setdefault(blocks[source].origin or source, []).append((source, target))
    own = procedure.module.functions[procedure.function.name].blocks
    for label, edges in hidden.items():
        if (terminator := own[label].terminator).opcode == "invoke":
            for target in terminator.labels:
                if target not in loop.blocks:
                    images.setdefault((label, target), []).extend(edges)
    return images
