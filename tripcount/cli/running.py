"""What `tripcount verify` does with each function."""

from __future__ import annotations

from dataclasses import dataclass

from tripcount.api.reports import FunctionReport
from tripcount.cli.options import Request
from tripcount.cli.output import Status
from tripcount.cli.sources import Source
from tripcount.cli.survey import Result, failure
from tripcount.verify import verify
from tripcount.views.runs import verification_json, verification_page


@dataclass(frozen=True, slots=True)
class Running:
    request: Request
    as_json: bool
    timeout: float
    runs: int
    buffer_size: int | None
    fold: bool

    kind = "verification"
    nothing = "no loops"

    def run(self, source: Source, report: FunctionReport) -> Result:
        if not report.loops:
            return Result(None)
        arguments = {name: found for name, found in report.named_inputs.items() if found.is_argument}
        at = source.values(arguments, (), report.assumptions)
        found = verify(report, None, at, self.timeout, runs=self.runs, buffer_size=self.buffer_size)
        complaints = (
            [(Status.FOUND, f"a run contradicts a count: {found.mismatches[0]}")] if not found.ok else []
        )
        view = verification_json(found) if self.as_json else verification_page(report, found, fold=self.fold)
        return Result(view, complaints)

    def failed(self, name: str, error: str) -> Result:
        return failure(name, error, self.as_json)
