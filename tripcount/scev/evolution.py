"""Values as functions of the loop indices, and what is known at each block."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Protocol

from tripcount.arith import fold
from tripcount.arith.facts import NOTHING, Facts
from tripcount.arith.rewrite import N, Substitution, atoms
from tripcount.arith.simplify import simplify
from tripcount.arith.terms import (
    TRUE,
    Atom,
    Comparison,
    Cond,
    Node,
    Product,
    Term,
    TooLargeError,
    Var,
    by_key,
)
from tripcount.cfg.flow import Edge, NaturalLoop
from tripcount.ir.model import Instruction, Integer, Value
from tripcount.scev import bits
from tripcount.scev.bits import Bits
from tripcount.scev.memo import Memo
from tripcount.scev.poison import Promise, promises
from tripcount.scev.recurrence import Closed, Step, assignment, clamped_form, closed_form
from tripcount.scev.symbols import Role
from tripcount.scev.values import Values

_LARGEST_FORM = 1000  # a larger closed form stays a symbol
_LARGEST_COUNT = 250  # and so does a larger count of a finished loop
_LARGEST_JOIN = 120
_HIGHEST_DEGREE = 3  # in a large form
_MOST_JOINED = 4
_LONGEST_ARM = 6
_ASSUMPTIONS = ("llvm.assume", "llvm.experimental.guard")


class Counter(Protocol):
    """What evolution needs from the layer that counts."""

    def final_index(self, loop: NaturalLoop, block: str) -> Term | None:
        """The exact back-edge count of the loop, for a run that has come from it to the block."""

    def progress(self, loop: NaturalLoop) -> tuple[Cond, ...]:
        """What holds at the start of every pass, because earlier ones did not leave."""


class Evolution:
    def __init__(self, values: Values, counter: Counter, assumed: Iterable[Cond] = ()) -> None:
        self.values, self.flow, self.symbols, self.paths = values, values.flow, values.symbols, values.paths
        self.memo = Memo()
        self.read_afterwards: set[Var] = set()  # carried variables whose last value something uses
        # Where a row of finished loops starts, as seen from inside some loop or none.
        self._before: dict[tuple[NaturalLoop, NaturalLoop | None], str] = {}
        self._counter = counter
        self._assumed = NOTHING.assume(*assumed)

    # Closed forms

    def value_at(self, value: Value, block: str) -> Bits:
        """An integer or pointer value as it is seen from a block."""
        return self.close_bits(self.values(value), block)

    def close_bits(self, value: Bits, block: str) -> Bits:
        return value.map(lambda term: self.close(term, block))

    def close(self, node: N, block: str) -> N:
        """Put in closed forms for what loops carry, and counts for the loops that ended before the block."""
        try:
            closed = self._close(node, block)
        except TooLargeError:
            return node
        is_steep = closed.size > _LARGEST_JOIN and any(
            len(atom.factors) > _HIGHEST_DEGREE for atom in atoms(closed)
        )
        return node if is_steep else closed

    def _close(self, node: N, block: str) -> N:
        replacements: dict[Atom, Term] = {}
        tests: dict[Cond, Cond] = {}
        for variable in self._with_role(node, Role.CARRIED):
            if (closed := self.solution(variable)) is not None:
                replacements |= assignment(variable, closed.value)
                tests |= closed.tests
                if self._is_over(variable, block):
                    self.read_afterwards.add(variable)
        if replacements:
            node = Substitution(replacements, tests)(node)
        tried: set[Var] = set()
        while finished := [
            v for v in self._with_role(node, Role.INDEX) if v not in tried and self._is_over(v, block)
        ]:
            tried.update(finished)
            counts = {index: self._counter.final_index(self._loop_of(index), block) for index in finished}
            node = Substitution(
                {i: c for i, c in counts.items() if c is not None and c.size <= _LARGEST_COUNT}
            )(node)
        return node

    def _with_role(self, node: Node, role: Role) -> list[Var]:
        return sorted([v for v in node.variables if self.symbols[v].role is role], key=by_key)

    def _loop_of(self, variable: Var) -> NaturalLoop:
        loop = self.symbols[variable].loop
        assert loop is not None
        return loop

    def _is_over(self, variable: Var, block: str) -> bool:
        return block not in self._loop_of(variable).blocks

    def solution(self, variable: Var) -> Closed | None:
        """A carried variable's value on pass k, in the index k and what the loop does not change."""
        return self.memo.get(("solution", variable), lambda: self._solve(variable), None)

    def step(self, variable: Var) -> Step | None:
        """A carried variable's first and next value, with everything else in closed form."""
        loop = self._loop_of(variable)
        if (successor := self.values.successor(variable)) is None:
            return None
        start = self.close_bits(self.values.start(variable), loop.header)
        if start.term.size > 3:
            entry = self.entry_facts(loop)
            start = start.map(lambda term: simplify(term, entry))
        edges = self.paths.repeating(loop.header)
        latch = edges[0][0] if len(edges) == 1 and self.flow.loop_of[edges[0][0]] is loop else loop.header
        return Step(variable, start, self.close_bits(successor, latch))

    def _solve(self, variable: Var) -> Closed | None:
        loop = self._loop_of(variable)
        index = self.symbols.index(loop)
        if variable not in self.values.carried or (step := self.step(variable)) is None:
            return None

        def is_fixed(node: Node) -> bool:
            return all(other is index for other in self.symbols.varying(node, loop))

        closed = closed_form(step, index, is_fixed)
        if closed is None and self._is_hopeful(step, loop):
            facts = self.repeat_facts(loop)
            plainer = step.simplified(facts)
            closed = closed_form(plainer, index, is_fixed) or self._clamped(plainer, loop, facts)
        if closed is None or closed.value.term.size > _LARGEST_FORM:
            return None
        return closed

    def _is_hopeful(self, step: Step, loop: NaturalLoop) -> bool:
        """Facts can settle a choice or a wrap, but they do not turn data or a square into a stride."""
        if step.successor.term.size > _LARGEST_JOIN or any(
            len(self.symbols.varying(atom, loop)) > 1 or atom.factors.count(step.variable) > 1
            for atom, _ in step.successor.term.parts
            if isinstance(atom, Product)
        ):
            return False
        return any(
            not isinstance(atom, Var) or (atom is not step.variable and not self.symbols.varies(atom, loop))
            for atom, _ in step.successor.term.parts
        )

    def _clamped(self, step: Step, loop: NaturalLoop, facts: Facts) -> Closed | None:
        def is_constant(term: Term) -> bool:
            return not self.symbols.varying(term, loop)

        for stay in facts.conditions:
            if not isinstance(stay, Comparison) or self.symbols.varying(stay, loop) != [step.variable]:
                continue
            if closed := clamped_form(step, self.symbols.index(loop), stay, facts, is_constant):
                return closed
        return None

    # Facts

    def facts(self, block: str) -> Facts:
        """What holds whenever control reaches the block's terminator."""
        chain = [block]
        while ("facts", chain[-1]) not in self.memo and (above := self._above(chain[-1])) is not None:
            chain.append(above)
        for current in reversed(chain):
            found = self.memo.get(("facts", current), lambda: self._facts(current), self._assumed)  # noqa: B023
        return found

    def edge_facts(self, edge: Edge) -> Facts:
        """What holds whenever the edge is taken, in terms of the pass that takes it."""
        return self.facts(edge[0]).assume(*self.branch_facts(edge))

    def entry_facts(self, loop: NaturalLoop) -> Facts:
        """What holds whenever the loop is entered."""

        def work() -> Facts:
            facts = self._arrival_facts(loop.header)
            return facts.assume(*self._counter.progress(loop.parent)) if loop.parent else facts

        return self.memo.get(("entry", loop), work, self._assumed)

    def progress(self, loop: NaturalLoop) -> tuple[Cond, ...]:
        return self._counter.progress(loop)

    def repeat_facts(self, loop: NaturalLoop) -> Facts:
        """What holds whenever a back edge is taken."""
        edges = self.paths.repeating(loop.header)
        if not edges:
            return self.facts(loop.header)
        above = edges[0][0]
        if len(edges) == 1 and self.flow.loop_of[above] is loop:
            return self.edge_facts(edges[0])
        # An inner loop's facts are built on these, so they must not be built on its.
        while self.flow.loop_of[above] is not loop or not all(
            self.flow.dominates(above, latch) for latch, _ in edges
        ):
            above = self.flow.idom[above]
        return self.facts(above).assume(self._any_way(above, edges, loop.header))

    def _above(self, block: str) -> str | None:
        """The block whose facts this one's build on. What held inside a finished loop is left behind."""
        if block == self.flow.entry:
            return None
        edges = self.paths.entering(block)
        above = (
            edges[0][0]
            if len(edges) == 1 and block not in self.flow.in_irreducible
            else self.flow.idom[block]
        )
        around = self.flow.loop_of.get(block)
        around = around.parent if around is not None and around.header == block else around
        skipped = []
        while (loop := self.flow.loop_of.get(above)) is not None and block not in loop.blocks:
            skipped.append((loop, around))
            above = self._before.get((loop, around)) or self.flow.idom[loop.header]
        self._before.update(dict.fromkeys(skipped, above))
        return above

    def _arrival_facts(self, block: str) -> Facts:
        if (above := self._above(block)) is None:
            return self._assumed
        facts, edges = self.facts(above), self.paths.entering(block)
        if len(edges) == 1 and edges[0][0] == above:
            return facts.assume(*self.branch_facts(edges[0]))
        if block in self.flow.in_irreducible:
            return facts
        return facts.assume(self._any_way(above, edges, block))

    def _facts(self, block: str) -> Facts:
        loop = self.flow.loop_at.get(block)
        facts = self.entry_facts(loop) if loop else self._arrival_facts(block)
        for instruction in self.flow.function.blocks[block].instructions:
            if instruction.opcode in ("call", "udiv", "sdiv", "urem", "srem"):
                facts = facts.assume(*self._executed(instruction, block))
        return facts

    def _executed(self, instruction: Instruction, block: str) -> list[Cond]:
        if instruction.opcode == "call":
            if instruction.callee_name not in _ASSUMPTIONS:
                return []
            tested = instruction.operands[0]
            found = promises(tested, True, self.values, self.values.module, self.flow.loop_at)
            return [self.close(self.values(tested).truth, block), *self._as_facts(found, block)]
        divisor = instruction.operands[1]
        if isinstance(divisor, Integer) or not divisor.type.is_scalar:
            return []
        zero = bits.make(divisor.type.bits, 0)
        return [self.close(bits.compare("ne", self.values(divisor), zero), block)]

    def _as_facts(self, found: list[Promise], block: str) -> list[Cond]:
        return [fold.within(self.close(term, block), low, high) for term, low, high in dict.fromkeys(found)]

    def _branch_promises(self, block: str, target: str | None) -> list[Promise]:
        terminator = self.flow.function.blocks[block].terminator
        if terminator.opcode not in ("br", "switch") or not terminator.operands:
            return []
        known = target is not None and terminator.opcode == "br" and len(self.flow.successors[block]) == 2
        outcome = target == terminator.labels[0] if known else None
        return promises(terminator.operands[0], outcome, self.values, self.values.module, self.flow.loop_at)

    def tested_facts(self, block: str, target: str | None = None) -> list[Cond]:
        """What holds because the block's branch, perhaps to a known target, was not on poison."""
        return self._as_facts(self._branch_promises(block, target), block)

    def tested_variables(self, block: str, target: str | None = None) -> set[Atom | None]:
        """Variables that are not poison for the same reason."""
        return {promise.term.atom for promise in self._branch_promises(block, target)}

    def branch_facts(self, edge: Edge) -> list[Cond]:
        def work() -> list[Cond]:
            return [self.close(self.values.branch(edge), edge[0]), *self.tested_facts(*edge)]

        return self.memo.get(("branch", edge), work, [])

    def _any_way(self, start: str, edges: list[Edge], place: str, depth: int = 0) -> Cond:
        """The branch conditions of one of the ways from `start` to the edges."""
        if not edges or len(edges) > _MOST_JOINED or depth > _LONGEST_ARM:
            return TRUE
        ways = []
        for edge in edges:
            source, finished = edge[0], False
            inner = self.flow.loop_of.get(source)
            while inner is not None and place not in inner.blocks and start not in inner.blocks:
                source, inner, finished = inner.header, inner.parent, True
            here = [] if finished else [self.close(self.values.branch(edge), source)]
            if source != start and source not in self.flow.in_irreducible:
                before = self.paths.entering(source)
                here.append(self._any_way(start, before, place, depth + len(before)))
            ways.append(fold.both(*here))
            if ways[-1] is TRUE:
                break
        condition = fold.either(*ways)
        return condition if condition.size <= _LARGEST_JOIN else TRUE
