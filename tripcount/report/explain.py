"""How a loop's count came about, or what stood in its way."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from tripcount.arith.context import budget
from tripcount.arith.estimate import USEFUL_LIMIT, Estimate, Kind
from tripcount.arith.facts import NOTHING, Facts
from tripcount.arith.fold import either, ge, le
from tripcount.arith.rewrite import literals
from tripcount.arith.simplify import simplify, split
from tripcount.arith.terms import FALSE, TRUE, ZERO, Cond, Extreme, Ge, Term, Var
from tripcount.cfg.flow import Edge, NaturalLoop
from tripcount.counts.analysis import Analysis
from tripcount.ir.model import TypeKind
from tripcount.scev.obstacles import Obstacle, find_obstacle, quote
from tripcount.scev.recurrence import add_recurrence
from tripcount.scev.symbols import Role
from tripcount.summaries.function import ExitCount, FunctionSummary, LoopCounts
from tripcount.summaries.names import Namer
from tripcount.symbolic.count import Count

_MOST_LISTED = 8

Line = tuple[str, str]


@dataclass(frozen=True, slots=True)
class Explanation:
    """(topic, text) pairs.

    The topics are index, counter, test, method, fact, condition, set aside, implies, in the way, would help.
    """

    lines: tuple[Line, ...]

    def __str__(self) -> str:
        return "\n".join(f"{topic}: {text}" for topic, text in self.lines)


def explain_loops(
    analysis: Analysis, namer: Namer, summary: FunctionSummary
) -> dict[NaturalLoop, Explanation]:
    """`analysis` is a replay of the one that made the summary."""
    return {
        loop: Explanation(tuple(dict.fromkeys(_Explainer(analysis, namer, loop, counts).lines())))
        for loop, counts in summary.loops.items()
    }


class _Explainer:
    def __init__(self, analysis: Analysis, namer: Namer, loop: NaturalLoop, counts: LoopCounts) -> None:
        budget().grant()
        self._analysis, self._namer, self._loop, self._counts = analysis, namer, loop, counts
        self._scev = analysis.deciding(loop)[0]
        self._evolution, self._exits = self._scev.evolution, self._scev.exit_limits(loop)
        self._estimate = counts.backedge_taken
        self._normal = self._exits.normal[:_MOST_LISTED]

    def _count(self, estimate: Estimate) -> Count:
        self._namer.add(estimate.variables)
        return Count(estimate, self._namer.name)

    def _term(self, term: Term) -> str:
        return self._count(Estimate(Kind.EXACT, term)).text or ""

    def _test(self, test: Cond) -> str:
        return self._count(Estimate(Kind.EXACT, ZERO, test)).condition_text

    def lines(self) -> Iterator[Line]:
        yield "index", f"{self._namer.name(self._exits.index)} counts the iterations from 0"
        for variable in self._counters():
            yield "counter", self._recurrence(variable)
        for edge in self._normal:
            yield from self._exit(edge)
        if self._estimate.kind is Kind.BOUND:
            for bound in self._scev.bounds(self._loop).if_left_by(self._normal):
                yield "method", f"at most {self._term(bound.term)}, from {bound.method}"
        yield from self._facts()
        if self._estimate.condition is not TRUE:
            yield "condition", f"{self._test(self._estimate.condition)} could not be proved"
            yield "would help", self._help_with_condition()
        doom = self._analysis.doom
        abnormal = [each for each in self._counts.exits if doom.edges.issuperset(each.images)]
        for each in abnormal[:_MOST_LISTED] if self._loop.header not in doom.blocks else ():
            yield from self._set_aside(each)
        if self._estimate.kind is not Kind.EXACT:
            yield from self._obstacle(find_obstacle(self._exits, self._exits.normal))

    def _counters(self) -> list[Var]:
        values, symbols = self._evolution.values, self._evolution.symbols
        tested = {variable for edge in self._normal for variable in values.branch(edge).variables}
        own = [v for v in tested if symbols[v].role is Role.CARRIED and symbols[v].loop is self._loop]
        return symbols.in_order(own)

    def _recurrence(self, variable: Var) -> str:
        name, closed = self._namer.name(variable), self._evolution.forms.form(variable)
        if closed is None:
            if (step := self._exits.recurrence(variable)) is None:
                return f"{name} has no closed form"
            following = step.simplified(self._scev.guards.on_backedge(self._loop)).successor.term
            return f"{name} starts at {self._term(step.start.term)} and becomes {self._term(following)}"
        value = closed.value
        if (links := add_recurrence(value.term, self._exits.index)) is None:
            return f"{name} = {self._term(value.as_signed or value.as_unsigned or value.term)}"
        flags = "<nuw>" * bool(value.promised(False)) + "<nsw>" * bool(value.promised(True))
        return f"{name} = {{{',+,'.join(map(self._term, links))}}}{flags}<%{self._loop.header}>"

    def _exit(self, edge: Edge) -> Iterator[Line]:
        test, limit = self._exits.test(edge), self._exits.limit(edge)
        if test is not None:
            plain = simplify(test, self._exits.test_facts(edge))
            yield "test", f"{edge[0]} -> {edge[1]} is taken when {self._test(plain)}"
        if limit is not None and limit.exact and self._estimate.kind is Kind.EXACT:
            yield "method", f"solved as {limit.method}"

    def _facts(self) -> Iterator[Line]:
        """The guards that bear on the count."""
        if self._estimate.term is None:
            return
        tests = [test for edge in self._normal if (test := self._exits.test(edge)) is not None]
        used = self._estimate.term.variables.union(*[test.variables for test in tests])
        known = self._scev.guards.on_entry(self._loop).conditions
        bearing = [
            fact for fact in known if fact.variables <= used and fact.size < 30 and not _is_type_limit(fact)
        ]
        for fact in bearing[-_MOST_LISTED:]:
            yield "fact", f"{self._test(fact)} whenever the loop is entered"
        limit = self._exits.joint_limit(self._exits.normal) if self._exits.normal else None
        if limit is not None and limit.exact and self._estimate.kind is Kind.EXACT:
            ends = simplify(limit.exists, Facts(known))
            if ends is not TRUE and ends is not FALSE:
                yield "fact", f"{self._test(ends)}, since the loop is left"

    def _help_with_condition(self) -> str:
        if self._scev.values.contents.nest is not None:
            return "mark the pointers `restrict`, or copy the value to a local before the loop"
        return "an `--assume` that implies the condition, or a counter whose overflow is undefined"

    def _set_aside(self, edge: ExitCount) -> Iterator[Line]:
        why = self._analysis.doom.why(edge.images[-1]) if edge.images else "never taken"
        yield "set aside", f"{edge.edge[0]} -> {edge.edge[1]}: {why}"
        count = self._estimate.term
        if (
            not self._estimate.is_certain
            or count is None
            or len(self._exits.normal) != 1
            or len(edge.images) != 1
        ):
            return
        source, last = edge.images[0][0], self._exits.normal[0][0]
        if (
            not self._exits.runs_every_iteration(source)
            or (bound := self._scev.bounds(self._loop).of_exit(edge.images[0])) is None
        ):
            return
        checks = count + int(source != last and self._evolution.flow.dominates(source, last))
        facts = self._scev.guards.on_entry(self._loop)
        runs = simplify(ge(checks, 1), facts)
        running = facts.assume(runs)
        limit = le(simplify(checks, running), bound.term)
        for atom, _ in limit.term.parts if isinstance(limit, Ge) else ():
            limit = split(limit, atom) if isinstance(atom, Extreme) and isinstance(limit, Ge) else limit
        implied = simplify(either(~bound.condition, limit), running)
        if implied is not TRUE:
            unless = "" if runs is TRUE else f", unless {self._test(simplify(~runs, NOTHING))}"
            yield "implies", f"a normal run has {self._test(implied)}{unless}"

    def _obstacle(self, obstacle: Obstacle) -> Iterator[Line]:
        yield "in the way", obstacle.reason
        if obstacle.instruction is not None and quote(obstacle.instruction) not in obstacle.reason:
            yield "in the way", quote(obstacle.instruction)
        if obstacle.edge is not None and len(self._exits.normal) > 1:
            function = self._evolution.flow.function
            target = function.blocks[obstacle.edge[1]].origin or obstacle.edge[1]
            status = ", or `--success N` with the value that means success"
            options = f"`--ignore-exit {target}`" + status * (function.return_type.kind is TypeKind.INTEGER)
            yield "would help", f"if leaving for {target} is a failure, {options}"
        if self._estimate.kind is Kind.UNKNOWN or obstacle.advice != Obstacle("").advice:
            yield "would help", obstacle.advice


def _is_type_limit(fact: Cond) -> bool:
    return any(abs(literal.term.constant) > USEFUL_LIMIT for literal in literals(fact))
