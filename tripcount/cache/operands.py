"""What the reverse of a routine of linear algebra reads from memory, and what becomes of it."""

from __future__ import annotations

from collections.abc import Iterable

from tripcount.arith.estimate import Estimate, Kind
from tripcount.arith.terms import Term
from tripcount.cache.body import Body
from tripcount.cache.control import Step, enclosing
from tripcount.cache.footprints import NoAlias
from tripcount.cache.forms import Forms
from tripcount.cache.loads import Loads
from tripcount.cache.needs import Operand
from tripcount.counts.operands import number_at, shape_at
from tripcount.ir.model import Instruction, Value
from tripcount.memory.alias import Access
from tripcount.ops.routines import Binding
from tripcount.scev.obstacles import quote


class Operands:
    def __init__(self, body: Body, forms: Forms, loads: Loads) -> None:
        self._body, self._forms, self._loads = body, forms, loads

    def binding(self, operand: Operand) -> Binding:
        binding = self._body.calls.binding(operand.call)
        assert binding is not None
        return binding

    def pointer(self, operand: Operand) -> Value:
        return operand.call.operands[self.binding(operand).positions[operand.name]]

    def assumptions(self, operand: Operand, writers: Iterable[Instruction]) -> tuple[NoAlias, ...]:
        return tuple(NoAlias(operand.call, Access(self.pointer(operand), None), each) for each in writers)

    def number(self, operand: Operand) -> Term | None:
        """Return the closed form of an integer that is passed by address."""
        binding = self.binding(operand)
        if operand.name not in binding.integers:
            return None
        return number_at(self._body.analysis.scev, operand.call, binding, operand.name)

    def scalars(self, operand: Operand) -> Estimate:
        """Return the slots of one copy."""
        binding = self.binding(operand)
        if (shape := shape_at(self._body.analysis.scev, operand.call, binding, operand.name)) is None:
            return Estimate.unknown(f"the sizes that {quote(operand.call)} is handed are not known")
        return Estimate(Kind.EXACT, shape.items * binding.halves(operand.name))

    def home(self, operand: Operand, spans_nests: bool) -> Step:
        """Return the largest step throughout which every execution of the call is handed the same numbers."""
        body, block, pointer = self._body, operand.call.block or "", self.pointer(operand)
        shape = shape_at(body.analysis.scev, operand.call, self.binding(operand), operand.name)
        home: Step = block
        if shape is None:
            return home
        terms = self._forms.at(pointer, block), shape.lines, shape.length, shape.stride
        for loop in enclosing(body.control.scope(block)):
            if any(body.analysis.symbols.varying(term, loop) for term in terms):
                break
            if (loop.parent is None and not spans_nests) or self.writers_within(operand, loop) is None:
                break
            home = loop
        return home

    def writers_within(self, operand: Operand, home: Step) -> tuple[Instruction, ...] | None:
        """Do as `Loads.writers_within`, for all that an operand may point into."""
        regions, found = self._body.regions, list[Instruction]()
        for root in () if isinstance(home, str) else regions.of(self.pointer(operand)):
            assert not isinstance(home, str)
            if (writers := self._loads.writers_within(regions.load_from(root), home.blocks)) is None:
                return None
            found += writers
        return tuple(found)
