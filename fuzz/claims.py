"""Holds everything that a report claims against what runs of the function did."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

from fuzz.inputs import Inputs
from fuzz.machine import Place, Run, Values
from fuzz.tree import Options
from reference.memory import Memory
from tripcount import Count, FunctionReport, Kind, Loop
from tripcount.arith.estimate import Estimate
from tripcount.arith.terms import Var
from tripcount.errors import InputError
from tripcount.ir.model import Global
from tripcount.ops.values import UndefinedBehaviour as Undefined
from tripcount.ops.values import signed
from tripcount.report.binding import float_of, from_memory, key_of
from tripcount.report.callee_loops import CalleeLoop
from tripcount.scev.symbols import Role
from tripcount.summaries.names import Names
from tripcount.symbolic.to_sympy import symbol

_SYMPY_EVERY = 200  # claims; substitution takes milliseconds


@dataclass(frozen=True, slots=True)
class Failure:
    kind: str  # what a smaller program must still show to count as the same failure
    message: str


@dataclass(frozen=True, slots=True)
class _Moment:
    """The state of a run, from which symbols take their values."""

    inputs: Inputs
    values: Values
    passes: dict[str, int]


class _Unbound(Exception):
    """A symbol stands for poison, or for something that the interpreter cannot see."""


class Claims:
    def __init__(
        self,
        report: FunctionReport,
        options: Options,
        tally: Counter[str],
        sympy: bool,
        positions: bool = True,
    ) -> None:
        """With `positions`, the function is solved a second time, for the tape slot of each iteration."""
        self._report, self._options, self._tally, self._sympy = report, options, tally, sympy
        self._seen = 0
        self._positions: dict[str, Count] = {}
        if positions:
            self._find_positions()
        for count in report.counts():
            tally[f"{count.kind} counts"] += 1
            str(count)
        for loop in report.callee_loops:
            str(loop.total_trips), str(loop.total_iterations)
        places = [(loop, _place(loop, loop.natural.header)) for loop in (*report.loops, *report.callee_loops)]
        # A run does not tell apart two calls that have the same text.
        copies = Counter(place for _, place in places)
        self._loops = [
            (loop, place, _place(loop, loop.natural_body)) for loop, place in places if copies[place] == 1
        ]

    def _find_positions(self) -> None:
        report = self._report
        with report.program.replay(report.scope.variant) as (analysis, namer):
            for loop in report.loops:
                runs = analysis.executions(loop.header)
                if runs.position is not None:
                    position = Estimate(runs.estimate.kind, runs.position, runs.estimate.condition)
                    namer.add(position.variables)
                    self._positions[loop.header] = Count(position, namer.name)
            self._position_names = namer.names()

    def check(self, inputs: Inputs, run: Run) -> Iterator[Failure]:
        succeeded = run.returned and not run.is_poison and self._options.success in (None, run.result)
        normal = succeeded and not any(run.executions[(), label] for label in self._options.ignore_exits)
        for visit in run.visits:
            loop, taken = self._report.loop(visit.header), visit.passes[visit.header]
            moment = _Moment(inputs, visit.values, visit.passes)
            exit = next((e for e in loop.exits if (e.source, e.target) == visit.edge), None)
            if exit is None:
                yield Failure("missing exit", f"{loop.header} was left by {visit.edge}, which is not listed")
                continue
            if normal and exit.abnormal:
                yield Failure("abnormal exit", f"a normal run takes {exit}")
            yield from self._compare(
                "exit", f"{loop.header} {exit}", loop, exit.backedge_taken, moment, taken
            )
            if normal or loop.doomed:
                yield from self._compare("loop", loop.header, loop, loop.backedge_taken, moment, taken)
        if normal:
            yield from self._check_totals(_Moment(inputs, run.values, run.passes), run)

    def _check_totals(self, moment: _Moment, run: Run) -> Iterator[Failure]:
        for label in sorted(self._report.doomed_blocks):
            if run.executions[(), label]:
                yield Failure("doomed block", f"a normal run reaches {label}")
        for loop, header, body in self._loops:
            starts = run.executions[body] - (run.repeats[body] if body != header else 0)
            whose = "callee " * bool(loop.callees)
            trips, name = run.executions[header], " > ".join([*header[0], loop.header])
            yield from self._compare(f"{whose}trips", name, loop, loop.total_trips, moment, trips)
            what = f"{name} (body {loop.body})"
            yield from self._compare(f"{whose}iterations", what, loop, loop.total_iterations, moment, starts)
            if not loop.callees:
                yield from self._check_positions(loop, moment, run)

    def _check_positions(self, loop: Loop, moment: _Moment, run: Run) -> Iterator[Failure]:
        if (position := self._positions.get(loop.header)) is None:
            return
        used: set[int] = set()
        try:
            total = loop.total_trips.evaluate(self._bind(loop.names, loop.total_trips, moment))
            for number, (passes, values) in enumerate(run.history[loop.header] if total else ()):
                then = _Moment(moment.inputs, moment.values | values, run.passes | passes)
                bindings = self._bind(self._position_names, position, then)
                if (slot := position.evaluate(bindings)) is None:
                    return
                self._tally["position claims"] += 1
                misplaced = position.kind is Kind.EXACT and slot != number
                if misplaced or slot in used or not 0 <= slot < (total or 0):
                    what = f"execution {number} of {loop.header} has position {slot} of {total}"
                    yield Failure("position", f"{what}, by {position} at {bindings}")
                used.add(slot)
        except _Unbound:
            return
        except InputError:
            if loop.total_trips.kind is Kind.EXACT:  # only a bound can be too large to compute, as 2**n is
                raise

    def _compare(
        self, kind: str, what: str, loop: Loop, count: Count, moment: _Moment, observed: int
    ) -> Iterator[Failure]:
        if count.kind is Kind.UNKNOWN:
            return
        try:
            bindings = self._bind(loop.names, count, moment)
        except _Unbound:
            self._tally["skipped for a symbol"] += 1
            return
        try:
            predicted = count.evaluate(bindings)
        except _Unbound:
            self._tally["skipped for an item"] += 1
            return
        except InputError:
            if count.kind is Kind.EXACT:
                raise
            self._tally["skipped for an astronomical bound"] += 1  # such as 2**n, where the run left early
            return
        if predicted is None:
            self._tally["skipped for a condition"] += 1
            return
        self._tally[f"{kind} claims"] += 1
        self._tally["of those with arrays"] += bool(count.array_names)
        self._tally["of those with floats"] += any(isinstance(each, float) for each in bindings.values())
        if predicted < observed or (count.kind is Kind.EXACT and predicted != observed):
            yield Failure(
                kind, f"{what}: {count!r} is {predicted} at {bindings}, but the run made {observed}"
            )
        if self._sympy and self._seen % _SYMPY_EVERY == 0:
            self._tally["sympy claims"] += 1
            inputs = self._report.named_inputs
            keys = {name: key_of(inputs[name]) if name in inputs else symbol(name) for name in bindings}
            pairs = [(keys[name], value) for name, value in sorted(bindings.items())]
            if (other := count.expr.subs(pairs).doit()) != predicted:
                yield Failure("sympy", f"{what}: {count.expr} at {bindings} is {other}, not {predicted}")
        self._seen += 1

    def _bind(self, names: Names, count: Count, moment: _Moment) -> dict[str, Any]:
        values: dict[str, Any] = {name: self._value(names, v, moment) for v, name in count.names.items()}
        for array in filter(None, map(self._report.named_inputs.get, count.array_names)):
            pointers = [v for v, found in names.inputs.items() if array.place and found == array.place[0]]
            known = {names.name_of(v): self._value(names, v, moment) for v in pointers}
            values[array.name] = from_memory(array, known, partial(_peek, moment.inputs.memory))
        return values

    def _value(self, names: Names, variable: Var, moment: _Moment) -> float:
        origin, known = names.procedure.symbols[variable], names.inputs[variable]
        if origin.role is Role.INDEX and origin.loop is not None:
            return moment.passes.get(origin.loop.header, 0)
        if isinstance(origin.value, Global):
            return moment.inputs.globals[origin.value.name]
        if known.ir_name is not None and known.ir_name[1:] in moment.values:
            value = moment.values[known.ir_name[1:]]
        elif origin.address is not None and origin.block is None:
            value = self._on_entry(names, variable, moment)
        elif known.ir_name is not None:
            value = 0  # the run never made it, so the count must not depend on it
        else:
            raise _Unbound
        if known.is_float and isinstance(value, int | float):  # a native run shows its bits
            return value if isinstance(value, float) else float_of(value % (1 << known.bits), known.bits)
        if not isinstance(value, int):
            raise _Unbound
        return value if known.is_pointer or variable.low >= 0 else signed(value, known.bits)

    def _on_entry(self, names: Names, variable: Var, moment: _Moment) -> int | None:
        origin = names.procedure.symbols[variable]
        count = Count(Estimate(Kind.EXACT, origin.address), names.name_of)
        try:
            return moment.inputs.memory.load(count.evaluate(self._bind(names, count, moment)), origin.width)
        except Undefined:
            raise _Unbound from None


def _peek(memory: Memory, address: int, size: int) -> int:
    if (number := memory.peek(address, size)) is None:
        raise _Unbound
    return number


def _place(loop: Loop, label: str) -> Place:
    block = loop.procedure.function.blocks[label]
    sites = [site for call in loop.path for site in call.sites] if isinstance(loop, CalleeLoop) else []
    path = tuple(site.call.text.partition(" ; in ")[0] for site in (*sites, *block.calls))
    return path, block.callee_label if block.calls else block.origin or label
