"""How a loop's count came about, or what stood in its way."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from tripcount.arith.facts import NOTHING, Facts
from tripcount.arith.fold import either, ge, le
from tripcount.arith.rewrite import literals
from tripcount.arith.simplify import simplify, split
from tripcount.arith.terms import FALSE, TRUE, ZERO, Cond, Extreme, Ge, Term, Var
from tripcount.cfg.flow import Edge
from tripcount.counts.amount import USEFUL_LIMIT, Amount, Kind
from tripcount.counts.headroom import headroom
from tripcount.counts.obstacles import Obstacle, quote
from tripcount.ir.model import TypeKind
from tripcount.report.loops import Exit, Loop
from tripcount.scev.recurrence import chain
from tripcount.scev.symbols import Role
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


def explain(loop: Loop) -> Explanation:
    with headroom:
        return Explanation(tuple(dict.fromkeys(_Explainer(loop).lines())))


class _Explainer:
    def __init__(self, loop: Loop) -> None:
        self._loop, self._natural = loop, loop.natural
        self._counter = loop.subject.analysis.deciding(loop.natural)
        self._evolution, self._exits = self._counter.evolution, self._counter.exits(loop.natural)
        self._amount = loop.backedge_taken.amount
        self._normal = self._exits.normal[:_MOST_LISTED]

    def _term(self, term: Term) -> str:
        return Count(Amount(Kind.EXACT, term), self._loop.name_of).text or ""

    def _test(self, test: Cond) -> str:
        return Count(Amount(Kind.EXACT, ZERO, test), self._loop.name_of).condition_text

    def lines(self) -> Iterator[Line]:
        yield "index", f"{self._loop.index_name} counts the passes from 0"
        for variable in self._counters():
            yield "counter", self._recurrence(variable)
        for edge in self._normal:
            yield from self._exit(edge)
        if self._amount.kind is Kind.BOUND:
            for ceiling in self._counter.best_ceilings(self._natural):
                yield "method", f"at most {self._term(ceiling.term)}, from {ceiling.method}"
        yield from self._facts()
        if self._amount.condition is not TRUE:
            yield "condition", f"{self._test(self._amount.condition)} could not be proved"
            yield "would help", self._help_with_condition()
        abnormal = [way for way in self._loop.exits if way.abnormal and not self._loop.doomed]
        for way in abnormal[:_MOST_LISTED]:
            yield from self._set_aside(way)
        if self._amount.kind is not Kind.EXACT:
            yield from self._obstacle(self._counter.obstacle(self._natural, self._exits.normal))

    def _counters(self) -> list[Var]:
        values, symbols = self._evolution.values, self._evolution.symbols
        tested = {variable for edge in self._normal for variable in values.branch(edge).variables}
        own = [v for v in tested if symbols[v].role is Role.CARRIED and symbols[v].loop is self._natural]
        return sorted(own, key=lambda variable: variable.name)

    def _recurrence(self, variable: Var) -> str:
        name, closed = self._loop.name_of(variable), self._evolution.solution(variable)
        if closed is None:
            if (step := self._exits.step(variable)) is None:
                return f"{name} has no closed form"
            following = step.simplified(self._evolution.repeat_facts(self._natural)).successor.term
            return f"{name} starts at {self._term(step.start.term)} and becomes {self._term(following)}"
        value = closed.value
        if (links := chain(value.term, self._exits.index)) is None:
            return f"{name} = {self._term(value.as_signed or value.as_unsigned or value.term)}"
        flags = "<nuw>" * bool(value.promised(False)) + "<nsw>" * bool(value.promised(True))
        return f"{name} = {{{',+,'.join(map(self._term, links))}}}{flags}<%{self._loop.header}>"

    def _exit(self, edge: Edge) -> Iterator[Line]:
        test, solution = self._exits.test(edge), self._exits.solution(edge)
        if test is not None:
            plain = simplify(test, self._exits.test_facts(edge))
            yield "test", f"{edge[0]} -> {edge[1]} is taken when {self._test(plain)}"
        if solution is not None and solution.exact and self._amount.kind is Kind.EXACT:
            yield "method", f"solved as {solution.method}"

    def _facts(self) -> Iterator[Line]:
        """The guards that bear on the count."""
        if self._amount.term is None:
            return
        tests = [test for edge in self._normal if (test := self._exits.test(edge)) is not None]
        used = self._amount.term.variables.union(*[test.variables for test in tests])
        known = self._evolution.entry_facts(self._natural).conditions
        bearing = [
            fact for fact in known if fact.variables <= used and fact.size < 30 and not _is_type_limit(fact)
        ]
        for fact in bearing[-_MOST_LISTED:]:
            yield "fact", f"{self._test(fact)} whenever the loop is entered"
        solution = self._counter.solution(self._natural, self._exits.normal)
        if solution is not None and solution.exact and self._amount.kind is Kind.EXACT:
            ends = simplify(solution.exists, Facts(known))
            if ends is not TRUE and ends is not FALSE:
                yield "fact", f"{self._test(ends)}, since the loop is left"

    def _help_with_condition(self) -> str:
        if self._counter is not self._loop.subject.analysis.counter(not self._loop.doomed):
            return "mark the pointers `restrict`, or copy the value to a local before the loop"
        return "an `--assume` that implies the condition, or a counter whose overflow is undefined"

    def _set_aside(self, edge: Exit) -> Iterator[Line]:
        yield "set aside", f"{edge.source} -> {edge.target}: {edge.why}"
        count = self._amount.term
        if (
            not self._amount.is_certain
            or count is None
            or len(self._exits.normal) != 1
            or len(edge.images) != 1
        ):
            return
        source, last = edge.images[0][0], self._exits.normal[0][0]
        if (
            not self._exits.is_passed_every_time(source)
            or (ceiling := self._exits.ceiling(edge.images[0])) is None
        ):
            return
        checks = count + int(source != last and self._evolution.flow.dominates(source, last))
        facts = self._evolution.entry_facts(self._natural)
        runs = simplify(ge(checks, 1), facts)
        running = facts.assume(runs)
        limit = le(simplify(checks, running), ceiling.term)
        for atom, _ in limit.term.parts if isinstance(limit, Ge) else ():
            limit = split(limit, atom) if isinstance(atom, Extreme) and isinstance(limit, Ge) else limit
        implied = simplify(either(~ceiling.condition, limit), running)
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
        if self._amount.kind is Kind.UNKNOWN or obstacle.advice != Obstacle("").advice:
            yield "would help", obstacle.advice


def _is_type_limit(fact: Cond) -> bool:
    return any(abs(literal.term.constant) > USEFUL_LIMIT for literal in literals(fact))
