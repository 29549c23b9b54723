"""What `tripcount analyze` does with each function."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

from tripcount.api.reports import FunctionReport
from tripcount.arith.estimate import Kind
from tripcount.cli.options import Request
from tripcount.cli.output import Status
from tripcount.cli.sources import Source
from tripcount.cli.survey import Result
from tripcount.ir.demangle import demangle
from tripcount.views import phrases
from tripcount.views.records import FunctionRecord, record
from tripcount.views.to_json import function_json
from tripcount.views.tree import function_page, loop_name

_ENOUGH = {"exact": (Kind.EXACT,), "bound": (Kind.EXACT, Kind.BOUND)}


@dataclass(frozen=True, slots=True)
class Counting:
    request: Request
    as_json: bool
    explain: bool
    require: str | None
    fold: bool
    callees: bool

    kind = "analysis"
    nothing = "no loops"

    def run(self, source: Source, report: FunctionReport) -> Result:
        return self._result(with_values(source, record(report, explain=self.explain, callees=self.callees)))

    def failed(self, name: str, error: str) -> Result:
        return self._result(FunctionRecord(name, demangle(name), error=error))

    def _result(self, function: FunctionRecord) -> Result:
        findings = [(Status.FOUND, shortfall) for shortfall in self._shortfalls(function)]
        if self.as_json:
            return Result(function_json(function), findings)
        return Result(None if function.is_plain else function_page(function, fold=self.fold), findings)

    def _shortfalls(self, function: FunctionRecord) -> Iterator[str]:
        """Doomed loops are let off, since no normal run enters them."""
        if self.require is None:
            return
        for loop in function.loops:
            count = loop.backedge_taken
            if count.kind not in _ENOUGH[self.require] and not loop.doomed:
                where = f" ({phrases.place(loop.location)})" if loop.location else ""
                lack = "has only a bound" if count.kind is Kind.BOUND else "has no count"
                yield f"{loop_name(function, loop)}{where} {lack}: {count.reason}"
        for cycle in function.irreducible:
            if not set(cycle.blocks) <= set(function.doomed_blocks):
                yield f"the irreducible cycle through {phrases.some(cycle.blocks)} has no count"


def with_values(source: Source, function: FunctionRecord) -> FunctionRecord:
    if not source.has_values:
        return function
    others = [loop.index_name for loop in function.loops]
    others += [array for count in function.counts for array in count.array_names]
    at = source.values(function.named_inputs, dict.fromkeys(others), function.assumptions)
    return replace(function, at=at)
