"""What `tripcount cache` does with each function."""

from __future__ import annotations

from dataclasses import dataclass, replace

from tripcount.api.reports import FunctionReport
from tripcount.cli.options import Planning, Request
from tripcount.cli.output import Status
from tripcount.cli.sources import Source
from tripcount.cli.survey import Result, failure
from tripcount.errors import InputError, UnknownNameError
from tripcount.views.tape import Tape, tape_json, tape_page
from tripcount.views.values import TOO_LONG, value_of


@dataclass(frozen=True, slots=True)
class Sizing:
    request: Request
    as_json: bool
    planning: Planning
    budget: int | None
    snapshot_bytes: int | None
    fold: bool

    kind = "cache"
    nothing = "nothing to keep"

    def run(self, source: Source, report: FunctionReport) -> Result:
        try:
            tape = Tape(self.planning.plan(report), report.assumptions)
        except UnknownNameError as error:
            advice = " (choose one function with --function)" if len(source.names) > 1 else ""
            raise InputError(error.cause + advice) from None
        arrays = dict.fromkeys(array for count in tape.counts for array in count.array_names)
        tape = replace(tape, at=source.values(tape.inputs, arrays, report.assumptions))
        complaints = []
        try:
            tape = self._fitted(tape)
        except InputError as error:  # the plan is still worth showing
            complaints.append((Status.BAD_INPUT, error.cause))
        if self.as_json:
            return Result(tape_json(tape), complaints)
        is_empty = not tape.plan.entries and tape.plan.bytes.text == "0" and len(source.names) > 1
        return Result(None if is_empty else tape_page(tape, fold=self.fold), complaints)

    def _fitted(self, tape: Tape) -> Tape:
        if self.budget is None:
            return tape
        if (size := value_of(tape.plan.bytes, tape.at)) is TOO_LONG:
            raise InputError(f"--budget needs the tape's size, but {size.obstacle}")
        if missing := size.missing:
            raise InputError(f"--budget needs --at for {', '.join(missing)}")
        return replace(tape, checkpointing=tape.plan.checkpointing(self.budget, tape.at, self.snapshot_bytes))

    def failed(self, name: str, error: str) -> Result:
        return failure(name, error, self.as_json)
