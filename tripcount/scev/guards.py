"""This module gathers the facts at each block: the dominating branch conditions and loop invariants."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from tripcount.arith import fold
from tripcount.arith.budget import Breadth, Size
from tripcount.arith.context import budget
from tripcount.arith.facts import Facts
from tripcount.arith.terms import TRUE, Atom, Cond
from tripcount.cfg.flow import Edge, NaturalLoop
from tripcount.ir.model import Instruction, Integer
from tripcount.scev import bits
from tripcount.scev.closed_forms import ClosedForms
from tripcount.scev.poison import Promise, promises
from tripcount.scev.symbols import Role
from tripcount.scev.vectors import LENGTH_INTRINSICS

_ASSUMPTIONS = ("llvm.assume", "llvm.experimental.guard")
_LONGEST_ARM = 6  # edges on the ways to a join, behind the last ones


class Guards:
    """The facts at each block and edge. They are closed when first asked for, and again after `forget`."""

    def __init__(self, forms: ClosedForms, assumed: Facts) -> None:
        self._forms, self._values, self._assumed = forms, forms.values, assumed
        self._flow, self._paths = forms.values.flow, forms.values.paths
        self.invariants: dict[NaturalLoop, Sequence[Cond]] = {}  # true at the start of every iteration
        self._at: dict[str, Facts] = {}
        self._branches: dict[Edge, list[Cond]] = {}
        self._entries: dict[NaturalLoop, Facts] = {}
        self._outside: tuple[NaturalLoop, Guards] | None = None
        # Where a row of finished loops starts, as seen from inside some loop or none.
        self._before: dict[tuple[NaturalLoop, NaturalLoop | None], str] = {}

    def confine(self, nest: NaturalLoop, outside: Guards) -> None:
        """Take what holds outside `nest`, and on entry to it, from `outside`."""
        self._outside = nest, outside

    def forget(self, blocks: Iterable[str]) -> None:
        for block in blocks:
            self._at.pop(block, None)
            if (loop := self._flow.loop_at.get(block)) is not None:
                self._entries.pop(loop, None)
            for target in self._flow.successors[block]:
                self._branches.pop((block, target), None)

    def at(self, block: str) -> Facts:
        """Return what holds whenever control reaches the block's terminator."""
        if self._outside is not None and block not in self._outside[0].blocks:
            return self._outside[1].at(block)
        chain = [block]
        while chain[-1] not in self._at and (above := self._above(chain[-1])) is not None:
            chain.append(above)
        for current in reversed(chain):
            if current not in self._at:
                self._at[current] = self._within(current)
        return self._at[block]

    def on_edge(self, edge: Edge) -> Facts:
        """Return what holds whenever `edge` is taken, in terms of the iteration that takes it."""
        return self.at(edge[0]).assume(*self._of_branch(edge))

    def on_entry(self, loop: NaturalLoop) -> Facts:
        """Return what holds whenever `loop` is entered."""
        if self._outside is not None and not self._outside[0].contains(loop.parent):
            return self._outside[1].on_entry(loop)
        if (facts := self._entries.get(loop)) is None:
            around = self.invariants.get(loop.parent, ()) if loop.parent else ()
            facts = self._entries[loop] = self._on_arrival(loop.header).assume(*around)
        return facts

    def on_backedge(self, loop: NaturalLoop) -> Facts:
        """Return what holds whenever a back edge is taken."""
        edges = self._paths.repeating(loop.header)
        if not edges:
            return self.at(loop.header)
        above = edges[0][0]
        if len(edges) == 1 and self._flow.loop_of[above] is loop:
            return self.on_edge(edges[0])
        while self._flow.loop_of[above] is not loop or not all(
            self._flow.dominates(above, latch) for latch, _ in edges
        ):
            above = self._flow.idom[above]
        return self.at(above).assume(self._on_some_way(above, edges, loop.header))

    def _above(self, block: str) -> str | None:
        """Return the dominator whose facts those of `block` extend. Blocks of finished loops are skipped."""
        flow = self._flow
        if block == flow.entry or (self._outside is not None and block == self._outside[0].header):
            return None
        edges = self._paths.entering(block)
        above = edges[0][0] if len(edges) == 1 and block not in flow.in_irreducible else flow.idom[block]
        around = flow.loop_of.get(block)
        around = around.parent if around is not None and around.header == block else around
        skipped = []
        while (loop := flow.loop_of.get(above)) is not None and block not in loop.blocks:
            skipped.append((loop, around))
            above = self._before.get((loop, around)) or flow.idom[loop.header]
        self._before.update(dict.fromkeys(skipped, above))
        return above

    def _on_arrival(self, block: str) -> Facts:
        if (above := self._above(block)) is None:
            return self._assumed
        facts, edges = self.at(above), self._paths.entering(block)
        if len(edges) == 1 and edges[0][0] == above:
            return facts.assume(*self._of_branch(edges[0]))
        if block in self._flow.in_irreducible:
            return facts
        return facts.assume(self._on_some_way(above, edges, block))

    def _within(self, block: str) -> Facts:
        loop = self._flow.loop_at.get(block)
        facts = self.on_entry(loop) if loop else self._on_arrival(block)
        for instruction in self._flow.function.blocks[block].instructions:
            if instruction.opcode in ("call", "udiv", "sdiv", "urem", "srem"):
                facts = facts.assume(*self._of_instruction(instruction, block))
        return facts

    def _of_instruction(self, instruction: Instruction, block: str) -> list[Cond]:
        """Return what holds because an assumption, a request for lanes or a division has been executed."""
        values, close = self._values, self._forms.close
        if instruction.opcode == "call":
            if instruction.callee_name.startswith(LENGTH_INTRINSICS):
                values(instruction)
                grant = values.grants.get(instruction)
                return [close(grant.facts, block)] if grant else []
            if instruction.callee_name not in _ASSUMPTIONS:
                return []
            tested = instruction.operands[0]
            found = promises(tested, True, values, values.module, self._flow.loop_at)
            return [close(values(tested).truth, block), *self._as_facts(found, block)]
        divisor = instruction.operands[1]
        if isinstance(divisor, Integer) or not divisor.type.is_scalar:
            return []
        return [close(bits.compare("ne", values(divisor), bits.make(divisor.type.bits, 0)), block)]

    # Branches

    def _of_branch(self, edge: Edge) -> list[Cond]:
        if (found := self._branches.get(edge)) is None:
            taken = self._forms.close(self._values.branch(edge), edge[0])
            found = self._branches[edge] = [taken, *self.not_poison(*edge)]
        return found

    def not_poison(self, block: str, target: str | None = None) -> list[Cond]:
        """Return what holds because the branch of `block`, to `target` if given, was not on poison."""
        return self._as_facts(self._promises(block, target), block)

    def branched_on(self, block: str, target: str | None = None) -> set[Atom | None]:
        """Return the variables that are not poison because `block` branched on them."""
        return {promise.term.atom for promise in self._promises(block, target)}

    def _promises(self, block: str, target: str | None) -> list[Promise]:
        terminator = self._flow.function.blocks[block].terminator
        if terminator.opcode not in ("br", "switch") or not terminator.operands:
            return []
        known = target is not None and terminator.opcode == "br" and len(self._flow.successors[block]) == 2
        outcome = target == terminator.labels[0] if known else None
        return promises(
            terminator.operands[0], outcome, self._values, self._values.module, self._flow.loop_at
        )

    def _as_facts(self, found: list[Promise], block: str) -> list[Cond]:
        close, fits = self._forms.close, budget().fits
        small = [
            each for each in dict.fromkeys(found) if self._tells(each) and fits(each.term, Size.CONDITION)
        ]
        return [fold.within(close(term, block), low, high) for term, low, high in small]

    def _tells(self, promise: Promise) -> bool:
        """Say whether `promise` is worth a fact.

        A term that is in range by its variables' types can leave it only once they have closed forms.
        """
        term, symbols = promise.term, self._values.symbols
        if term.low < promise.low or term.high > promise.high:
            return True
        return any(symbols[variable].role is Role.CARRIED for variable in term.variables)

    # Joins

    def _on_some_way(self, start: str, edges: list[Edge], place: str) -> Cond:
        """Return the disjunction of the path conditions from `start` to `edges`, which lead to `place`."""
        ways = self._ways(start, edges, place, 0)
        blocks = {source for source, _ in ways}
        if all((source, target) in ways for source in blocks for target in self._flow.successors[source]):
            return TRUE  # no way leads elsewhere, so the conditions would add up to nothing
        return self._any_of(start, edges, place, 0)

    def _source(self, edge: Edge, start: str, place: str) -> str:
        """Return the edge's source, or the header of a loop that the edge leaves."""
        source, inner = edge[0], self._flow.loop_of.get(edge[0])
        while inner is not None and place not in inner.blocks and start not in inner.blocks:
            source, inner = inner.header, inner.parent
        return source

    def _is_followed(self, edges: list[Edge], depth: int) -> bool:
        return bool(edges) and len(edges) <= Breadth.FEW and depth <= _LONGEST_ARM

    def _ways(self, start: str, edges: list[Edge], place: str, depth: int) -> set[Edge]:
        """Return the edges whose conditions `_any_of` would use."""
        found: set[Edge] = set()
        for edge in edges if self._is_followed(edges, depth) else ():
            source = self._source(edge, start, place)
            if self._flow.loop_of.get(edge[0]) in (None, self._flow.loop_of.get(start)):
                found.add(edge)
            if source != start and source not in self._flow.in_irreducible:
                before = self._paths.entering(source)
                found |= self._ways(start, before, place, depth + len(before))
        return found

    def _any_of(self, start: str, edges: list[Edge], place: str, depth: int) -> Cond:
        if not self._is_followed(edges, depth):
            return TRUE
        ways = []
        for edge in edges:
            source = self._source(edge, start, place)
            inner = self._flow.loop_of.get(edge[0])
            has_ended = inner is not None and place not in inner.blocks and start not in inner.blocks
            here = [] if has_ended else [self._forms.close(self._values.branch(edge), source)]
            if source != start and source not in self._flow.in_irreducible:
                before = self._paths.entering(source)
                here.append(self._any_of(start, before, place, depth + len(before)))
            ways.append(fold.both(*here))
            if ways[-1] is TRUE:
                break
        condition = fold.either(*ways)
        return condition if budget().fits(condition, Size.CONDITION) else TRUE
