"""A report with every question asked. The views show these, and stored JSON is read back into them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace

from tripcount.errors import UnknownNameError
from tripcount.ir.demangle import demangle
from tripcount.ir.model import Location
from tripcount.report.function import AnalysedFunction, IrreducibleCycle
from tripcount.report.loops import Exit, Loop
from tripcount.summaries.inputs import Input
from tripcount.summaries.wording import source_line
from tripcount.symbolic.count import Count


@dataclass(frozen=True, slots=True)
class ExitRecord:
    source: str
    target: str
    abnormal: bool
    why: str | None
    location: Location | None
    backedge_taken: Count


@dataclass(frozen=True, slots=True)
class LoopRecord:
    header: str
    parent: LoopRecord | None = field(repr=False, compare=False)
    depth: int
    index_name: str
    location: Location | None
    from_source: bool
    doomed: bool
    backedge_taken: Count
    total_trips: Count
    total_iterations: Count
    shared_iterations: Count | None
    exits: tuple[ExitRecord, ...]
    explanation: tuple[tuple[str, str], ...] = ()
    source_text: str | None = None  # a kernel's line of Python
    late_trips: Count | None = None

    @property
    def parent_header(self) -> str | None:
        return None if self.parent is None else self.parent.header

    @property
    def counts(self) -> Iterator[Count]:
        yield from (self.backedge_taken, self.total_trips, self.total_iterations)
        yield from (edge.backedge_taken for edge in self.exits)
        yield from (count for count in (self.shared_iterations, self.late_trips) if count is not None)


@dataclass(frozen=True, slots=True)
class CalleeLoopRecord:
    """A loop of a callee, counted over one call of the function that the report is about."""

    callees: tuple[str, ...]
    header: str  # in the innermost callee
    location: Location | None
    total_trips: Count
    total_iterations: Count


@dataclass(frozen=True, slots=True)
class FunctionRecord:
    name: str
    demangled: str
    location: Location | None = None
    is_kernel: bool = False
    loops: tuple[LoopRecord, ...] = ()
    callee_loops: tuple[CalleeLoopRecord, ...] = ()
    unseen_calls: tuple[tuple[str, str], ...] = ()
    irreducible: tuple[IrreducibleCycle, ...] = ()
    doomed_blocks: tuple[str, ...] = ()
    named_inputs: Mapping[str, Input] = field(default_factory=dict)
    assumptions: tuple[str, ...] = ()
    at: Mapping[str, float] = field(default_factory=dict)  # the values that counts are shown at
    error: str | None = None  # why there is nothing else

    def loop(self, header: str) -> LoopRecord:
        for loop in self.loops:
            if loop.header in (header, header.removeprefix("%")):
                return loop
        raise UnknownNameError.among("loop", header, (loop.header for loop in self.loops))

    @property
    def counts(self) -> Iterator[Count]:
        for loop in self.loops:
            yield from loop.counts
        for inner in self.callee_loops:
            yield from (inner.total_trips, inner.total_iterations)

    @property
    def main_loops(self) -> tuple[LoopRecord, ...]:
        """Without those on a kernel's error paths, and with one loop for each nest over an array's axes."""
        loops = [loop for loop in self.loops if loop.from_source or not loop.doomed]
        children = Counter(loop.parent_header for loop in loops)
        outer = {
            loop.parent.header
            for loop in loops
            if self.is_kernel and loop.parent and not loop.parent.from_source and not loop.from_source
            if children[loop.parent_header] == 1 and loop.parent.location == loop.location
        }
        shown: dict[str | None, LoopRecord | None] = {
            None: None
        }  # for each loop, it or the nearest around it
        for loop in loops if outer else ():
            parent = shown[loop.parent_header]
            own = replace(loop, parent=parent, depth=parent.depth + 1 if parent else 1)
            shown[loop.header] = parent if loop.header in outer else own
        return tuple(shown.get(loop.header) or loop for loop in loops if loop.header not in outer)

    @property
    def is_plain(self) -> bool:
        """Whether there is nothing to say but that it has no loops."""
        return not (self.main_loops or self.callee_loops or self.irreducible or self.error)


def is_kernel(report: AnalysedFunction) -> bool:
    """Told without `AnalysedKernel`, whose import brings in Numba."""
    return hasattr(report, "lowered")


def record(report: AnalysedFunction, *, explain: bool = False, callees: bool = True) -> FunctionRecord:
    loops: dict[Loop | None, LoopRecord] = {}
    for loop in report.loops:
        loops[loop] = _loop(loop, loops.get(loop.parent), explain, is_kernel(report))
    inner = tuple(map(_callee_loop, report.callee_loops)) if callees else ()
    found = FunctionRecord(
        report.name,
        demangle(report.name),
        report.location,
        is_kernel(report),
        loops=tuple(loops.values()),
        callee_loops=inner,
        unseen_calls=tuple(report.unseen_calls) if callees else (),
        irreducible=tuple(report.irreducible),
        doomed_blocks=_in_text_order(report, report.doomed_blocks),
        assumptions=report.assumptions,
    )
    # The report also lists the symbols of whatever else it has been asked for.
    used = {name for count in set(found.counts) for name in count.symbol_names}
    used.update(own.name for own in report.scope.own_inputs.values())
    return replace(found, named_inputs={name: i for name, i in report.named_inputs.items() if name in used})


def _in_text_order(report: AnalysedFunction, labels: Iterable[str]) -> tuple[str, ...]:
    return tuple(filter(set(labels).__contains__, report.function.blocks))


def _loop(loop: Loop, parent: LoopRecord | None, explain: bool, is_python: bool) -> LoopRecord:
    at = loop.location if is_python else None
    return LoopRecord(
        loop.header,
        parent,
        parent.depth + 1 if parent else 1,
        loop.index_name,
        loop.location,
        loop.from_source,
        loop.doomed,
        loop.backedge_taken,
        loop.total_trips,
        loop.total_iterations,
        loop.shared_iterations,
        tuple(map(_exit, loop.exits)),
        tuple(loop.explain().lines) if explain else (),
        source_line(at) or None,
        loop.late_trips,
    )


def _exit(edge: Exit) -> ExitRecord:
    return ExitRecord(edge.source, edge.target, edge.abnormal, edge.why, edge.location, edge.backedge_taken)


def _callee_loop(loop: Loop) -> CalleeLoopRecord:
    return CalleeLoopRecord(loop.callees, loop.header, loop.location, loop.total_trips, loop.total_iterations)
