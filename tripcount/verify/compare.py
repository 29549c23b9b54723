"""This module decides what to record of a run, and then compares each count with the record."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from tripcount.arith.estimate import Estimate, Kind
from tripcount.arith.terms import ONE
from tripcount.cfg.flow import Edge, Flow
from tripcount.cfg.success import success_values
from tripcount.errors import InputError
from tripcount.ir.demangle import demangle
from tripcount.ir.model import TypeKind
from tripcount.report.function import AnalysedFunction
from tripcount.report.loops import Loop
from tripcount.symbolic.count import Count
from tripcount.symbolic.parse import parse_condition
from tripcount.verify.buffers import Arena
from tripcount.verify.calls import Call, broken_promise
from tripcount.verify.native import Trace
from tripcount.verify.probes import DOUBTFUL, RESULT, ExitProbe, Probes, wide
from tripcount.verify.readings import Readings, Unreadable, Words
from tripcount.verify.results import Ending, Quantity, Row, Run, Sample, Verdict

_ONLY_NORMAL = "it holds in normal runs"


class Plan:
    def __init__(self, report: AnalysedFunction) -> None:
        self.report, self.flow, self.probes = report, Flow(report.function), Probes()
        self.readings = Readings(report, self.probes)
        blocks = report.function.blocks
        self.ignored = [label for label in report.program.options.ignore_exits if label in blocks]
        self.assumed = {
            text: report.scope.count(Estimate(Kind.EXACT, ONE, parse_condition(text, report.lookup)))
            for text in report.program.options.assume
            if text in report.assumptions
        }
        naturals = {natural.header: natural for natural in self.flow.loops}
        self.loops = [loop for loop in report.loops if loop.header in naturals]
        for header in naturals:
            self.probes.watch_loop(header)
        for label in (*self.ignored, *(loop.body for loop in self.loops if loop.body in blocks)):
            self.probes.watch_block(label)
        totals = [count for loop in self.loops for count in (loop.total_trips, loop.total_iterations)]
        self._watch(*self.assumed.values(), *totals)
        for loop in self.loops:
            counts = {(exit.source, exit.target): exit.backedge_taken for exit in loop.exits}
            for edge in dict.fromkeys(naturals[loop.header].exits):
                words = self._watch(loop.backedge_taken, counts.get(edge, loop.backedge_taken))
                self.probes.watch_exit(loop.header, edge, words)

    def _watch(self, *counts: Count) -> list[int]:
        return [word for count in counts for word in self.readings.watch(count)]


@dataclass(frozen=True, slots=True)
class _Departures:
    """The visits that ended by one exit."""

    probe: ExitProbe
    number: int
    logged: Sequence[Words]


class Comparison:
    def __init__(self, plan: Plan, call: Call, arena: Arena, trace: Trace) -> None:
        self._plan, self._call, self._arena, self._trace = plan, call, arena, trace
        self._function, self._words = plan.report.function, trace.words
        self._ending, self._detail = self._outcome()
        self._doubt = self._reason_to_doubt()

    def run(self) -> Run:
        probes = self._plan.probes
        logged: dict[int, list[Words]] = defaultdict(list)
        for probe, words in probes.departures(self._words):
            logged[probe.number].append(words)
        left: dict[str, list[_Departures]] = defaultdict(list)
        for probe in probes.exits:
            if logged[probe.number]:
                left[probe.header].append(_Departures(probe, self._words[probe.taken], logged[probe.number]))
        rows = [row for loop in self._plan.loops for row in self._rows(loop, left[loop.header])]
        return Run(self._call.shown, self._ending, self._detail, tuple(rows), self._trace.output)

    # The run as a whole

    def _instruction(self, number: int) -> str:
        instruction = list(self._function.instructions)[number - 1]
        return f"`{instruction.text}` in {instruction.block}"

    def _outcome(self) -> tuple[Ending, str]:
        ending, detail = self._trace.ending, self._trace.detail
        if ending is Ending.NORMAL:
            return self._returned()
        if ending is Ending.UNDEFINED:
            return ending, f"undefined behaviour at {self._instruction(int(detail))}"
        if detail.startswith("@"):
            missing = ", which neither the module nor the C libraries define" * (ending is Ending.UNLINKED)
            return ending, f"calls {demangle(detail[1:])}{missing}"
        return ending, detail

    def _returned(self) -> tuple[Ending, str]:
        plan, type = self._plan, self._function.return_type
        result = wide(self._words, RESULT)
        for label in plan.ignored:
            if self._words[plan.probes.executions[label]]:
                return Ending.ERROR, f"passes through the ignored block {label}"
        success = success_values(self._function, plan.report.program.options.success)
        ending = Ending.NORMAL if success is None or result in success else Ending.ERROR
        if hasattr(plan.report, "lowered"):
            return ending, "returns" if ending is Ending.NORMAL else "raises an exception"
        if type.kind is not TypeKind.INTEGER:
            return ending, "returns"
        return (
            ending,
            f"returns {result - (1 << type.bits) if type.bits > 1 and result >> type.bits - 1 else result}",
        )

    def _reason_to_doubt(self) -> str | None:
        """Return why a mismatch in this run may not be the analysis's fault, or None."""
        if self._ending in (Ending.CRASHED, Ending.UNDEFINED):
            return "the run has undefined behaviour"
        if self._words[DOUBTFUL]:
            where = self._instruction(self._words[DOUBTFUL])
            return f"the run may have undefined behaviour: poison reaches {where}"
        for text, count in self._plan.assumed.items():
            if self._sample(count, self._words, 1).predicted is None:
                return f"the run is not known to meet the assumption {text}"
        return broken_promise(self._function.arguments, self._call, self._arena)

    # Its counts

    def _rows(self, loop: Loop, left: Sequence[_Departures]) -> Iterator[Row]:
        probes, words, normal = self._plan.probes, self._words, self._ending is Ending.NORMAL
        excuse = None if normal else _ONLY_NORMAL
        if left:
            count, why = loop.backedge_taken, None if loop.doomed else excuse
            samples = [sample for each in left for sample in self._visits(count, each, why)]
            yield _row(loop, Quantity.BACKEDGE_TAKEN, None, count, samples, sum(each.number for each in left))
        exits = {(exit.source, exit.target): exit for exit in loop.exits}
        for each in left:
            exit = exits.get(each.probe.edge)
            count = exit.backedge_taken if exit else loop.count(Estimate.unknown("the exit is not listed"))
            samples = self._visits(count, each, None)
            if exit is None or (normal and exit.abnormal):
                note = "a normal run took this abnormal exit" if exit else count.reason
                samples[0] = self._excused(replace(samples[0], verdict=Verdict.MISMATCH, note=note))
            yield _row(loop, Quantity.EXIT, each.probe.edge, count, samples, each.number)
        trips = self._checked(loop.total_trips, words, words[probes.executions[loop.header]], excuse)
        yield _row(loop, Quantity.TOTAL_TRIPS, None, loop.total_trips, [trips], 1)
        if loop.body in probes.executions:  # and not inside a callee, where nothing is counted
            inner = loop.body != loop.header and loop.body in probes.visits
            starts = words[(probes.visits if inner else probes.executions)[loop.body]]
            iterations = self._checked(loop.total_iterations, words, starts, excuse)
            yield _row(loop, Quantity.TOTAL_ITERATIONS, None, loop.total_iterations, [iterations], 1)

    def _visits(self, count: Count, departures: _Departures, excuse: str | None) -> list[Sample]:
        backedges = self._plan.probes.backedges[departures.probe.header]
        return [self._checked(count, words, words[backedges], excuse) for words in departures.logged]

    def _checked(self, count: Count, words: Words, observed: int, excuse: str | None) -> Sample:
        sample = self._sample(count, words, observed)
        if excuse and sample.predicted is not None:
            return replace(sample, verdict=Verdict.UNCHECKED, note=excuse)
        return self._excused(sample)

    def _excused(self, sample: Sample) -> Sample:
        if self._doubt and sample.verdict is Verdict.MISMATCH:
            return replace(sample, verdict=Verdict.UNCHECKED, note=self._doubt)
        return sample

    def _sample(self, count: Count, words: Words, observed: int) -> Sample:
        if count.kind is Kind.UNKNOWN:
            return Sample(None, observed, Verdict.UNKNOWN, note=count.reason)
        try:
            bindings = self._plan.readings.bind(count, words, self._arena)
            arrays = self._plan.readings.items(count, words, self._arena)
            predicted = count.evaluate({**self._call.arrays, **arrays, **bindings})
        except Unreadable as error:
            return Sample(
                None, observed, Verdict.UNCHECKED, note=f"the run does not show the value of {error}"
            )
        except InputError as error:
            return Sample(None, observed, Verdict.UNCHECKED, note=error.cause)
        at = tuple(bindings.items())
        if predicted is None:
            return Sample(None, observed, Verdict.UNCHECKED, at, "its condition is false")
        if count.kind is Kind.EXACT:
            return Sample(
                predicted, observed, Verdict.AGREES if predicted == observed else Verdict.MISMATCH, at
            )
        return Sample(predicted, observed, Verdict.WITHIN if predicted >= observed else Verdict.MISMATCH, at)


def _row(
    loop: Loop, quantity: Quantity, edge: Edge | None, count: Count, samples: Sequence[Sample], visits: int
) -> Row:
    shown = next((sample for sample in samples if sample.verdict is Verdict.MISMATCH), None) or max(
        samples, key=lambda sample: (sample.verdict is not Verdict.UNCHECKED, sample.observed)
    )
    numbers = shown.predicted, shown.observed, shown.verdict, shown.at, shown.note
    return Row(loop.header, quantity, edge, count.kind, *numbers, visits, tuple(samples))
