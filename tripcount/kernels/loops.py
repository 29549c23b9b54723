"""A kernel's loops and exits, in terms of its source."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from tripcount.arith.estimate import Estimate, Kind
from tripcount.cfg.flow import NaturalLoop
from tripcount.ir.model import Location
from tripcount.kernels.marks import Marks
from tripcount.report.loops import Exit, Loop
from tripcount.report.scope import Scope
from tripcount.symbolic.count import Count


@dataclass(frozen=True, slots=True)
class SourceMap:
    marks: Marks  # of the analysed function
    elsewhere: Collection[tuple[str, int]]  # the lines of the functions that could not be inlined


class KernelExit(Exit):
    loop: KernelLoop

    @cached_property
    def exceptions(self) -> tuple[str, ...]:
        """The classes of the exceptions with which a run that takes an abnormal exit ends."""
        if not self.abnormal:
            return ()
        return tuple(sorted(self._raised_after() or self._raised_before()))

    @cached_property
    def why(self) -> str | None:
        if self.exceptions:
            return "raises " + " or ".join(self.exceptions)
        plain = super().why
        return "passes on an exception" if plain and plain.startswith("returns") else plain

    def _raised_after(self) -> set[str]:
        """The last raise on each way out, since a handler may raise another exception."""
        procedure, raises = self.loop.procedure, self.loop.source_map.marks.raises
        found = set()
        pending: list[tuple[str, str | None]] = [(target, None) for _, target in self.images]
        seen = set(pending)
        while pending:
            label, raised = pending.pop()
            is_doomed = label in procedure.doom.blocks
            raised = raises.get(label, raised) if is_doomed else raised
            onward = procedure.flow.successors[label] if is_doomed else ()
            if raised and not onward:
                found.add(raised)
            pending += [(target, raised) for target in onward if (target, raised) not in seen]
            seen.update((target, raised) for target in onward)
        return found

    def _raised_before(self) -> set[str]:
        """A callee's raises may join its normal return, for the exit to test the status afterwards."""
        procedure, raises = self.loop.procedure, self.loop.source_map.marks.raises
        found = set()
        pending = [source for source, _ in self.images]
        seen = set(pending)
        while pending:
            label = pending.pop()
            if label in raises:
                found.add(raises[label])
                continue
            earlier = [p for p in procedure.flow.predecessors[label] if p not in seen]
            doomed = [p for p in earlier if (p, label) in procedure.doom.edges]
            pending += doomed or earlier * (len(earlier) == 1)
            seen.update(earlier)
        return found


class KernelLoop(Loop):
    """`from_source` is true for a `for` or `while` that the user wrote, in the kernel or in a callee."""

    def __init__(
        self, scope: Scope, natural: NaturalLoop, parent: Loop | None, source_map: SourceMap
    ) -> None:
        super().__init__(scope, natural, parent)
        self.source_map = source_map
        self._source = source_map.marks.headers.get(natural.header)
        self.from_source = self._source is not None

    @cached_property
    def location(self) -> Location | None:
        """The `for` or `while`; for a loop that Numba made, the user's line that caused it."""
        lowered = super().location
        if self._source is None:
            return lowered
        caller = next((f.inlined_at for f in _frames(lowered) if f.function == self._source.function), None)
        return Location(self._source.file, self._source.line, 0, self._source.function, caller)

    @property
    def callees(self) -> tuple[str, ...]:
        """The user's functions that are called on the way to the loop, outermost first."""
        return tuple(frame.function or "" for frame in _frames(self.location))[-2::-1]

    @cached_property
    def exits(self) -> list[Exit]:
        return [KernelExit(self, count) for count in self._numbers.exits]

    @cached_property
    def _marked_body(self) -> str | None:
        copies = self.source_map.marks.bodies.get(self._source, ()) if self._source else ()
        inside = [label for label in copies if label in self.natural.blocks]
        return inside[0] if len(inside) == 1 else None

    @cached_property
    def total_trips(self) -> Count:
        return self._beyond_sight or super().total_trips

    @cached_property
    def total_iterations(self) -> Count:
        if self.from_source and self._marked_body is None and self.total_trips.kind is Kind.EXACT:
            reason = "the loop's test cannot be told from its body, so the last test may be counted too"
            return self.count(replace(self.total_trips.estimate, kind=Kind.BOUND, reason=reason))
        return self._beyond_sight or super().total_iterations

    @cached_property
    def _beyond_sight(self) -> Count | None:
        if self.location is None or (self.location.file, self.location.line) not in self.source_map.elsewhere:
            return None
        return self.count(
            Estimate.unknown("the loop also runs in calls that are recursive or too large to follow")
        )


def _frames(location: Location | None) -> Iterator[Location]:
    while location is not None:
        yield location
        location = location.inlined_at
