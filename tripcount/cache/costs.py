"""What keeping a datum costs: its bits, times how often it is written.

Frequencies are formulas, and two of them need not be comparable. They are compared as they would be
for large inputs: every loop without a small constant count is taken to run `_MANY` times, so that
depth decides first, and constant counts and bits decide between equal depths. A loop with no bound
counts as two, since an entry in it cannot be sized.
"""

from __future__ import annotations

from tripcount.arith.terms import TRUE
from tripcount.cache.body import Body
from tripcount.cache.control import Scope, enclosing
from tripcount.cache.needs import Choice, Datum, Direction, Need, Operand, Shadow, Trips
from tripcount.cfg.flow import NaturalLoop
from tripcount.ir.model import Type, TypeKind, integer_type
from tripcount.ir.types import vector_type
from tripcount.ops.routines import Storage

_MANY = 1 << 20
_USUAL_VSCALE = 2
WORD = integer_type(64)


class Costs:
    def __init__(self, body: Body) -> None:
        self._body, self._control, self._layout = body, body.control, body.module.layout
        self._iterations: dict[NaturalLoop, int] = {}

    def __call__(self, need: Need) -> int:
        type = self.type_of(need.datum)
        bits = self.bits(type)
        if bits is not None and type.scalable:
            bits *= type.count * _USUAL_VSCALE
        return (
            (_MANY * _MANY if bits is None else max(bits, 1))
            * self.items(need.datum)
            * self.frequency(need.scope)
        )

    def items(self, datum: Datum) -> int:
        """An array that a routine is handed counts as a loop for each of its dimensions."""
        binding = self._body.calls.binding(datum.call) if isinstance(datum, Operand) else None
        array = binding.routine.arrays.get(datum.name) if binding and isinstance(datum, Operand) else None
        return 1 if array is None else _MANY if array.storage is Storage.VECTOR else _MANY * _MANY

    def frequency(self, scope: Scope) -> int:
        frequency = 1
        for loop in enclosing(scope):
            if loop not in self._iterations:
                count = self._body.analysis.backedges(loop).term
                self._iterations[loop] = (
                    _MANY * _MANY if count is None else int(min(max(count.high, 0) + 1, _MANY))
                )
            frequency *= self._iterations[loop]
        return frequency

    def type_of(self, datum: Datum) -> Type:
        match datum:
            case Direction(step):
                needed = (len(self._control.out_edges(step)) - 1).bit_length()
                return integer_type(1 << (needed - 1).bit_length())
            case Trips(loop):
                count = self._body.analysis.backedges(loop)
                most = count.term.high if count.term is not None and count.condition is TRUE else 1 << 63
                return integer_type(next((bits for bits in (8, 16, 32) if most < 1 << bits), 64))
            case Choice(call) if call.type.kind is TypeKind.VECTOR:
                return vector_type(call.type.count, integer_type(1), call.type.scalable)
            case Choice():
                return integer_type(1)
            case Shadow(pointer):
                return pointer.type
            case Operand(call, name):
                binding = self._body.calls.binding(call)
                assert binding is not None
                return binding.in_memory[name]
        return datum.type

    def bits(self, type: Type) -> int | None:
        """Return the bits from one slot to the next, or None if that is not a constant.

        A scalable vector has a slot for each lane.
        """
        if type.scalable:
            return self.bits(type.elements[0]) if type.kind is TypeKind.VECTOR else None
        if type.kind is TypeKind.INTEGER and type.bits < 8:
            return type.bits
        if type.kind is TypeKind.VECTOR and type.elements[0].bits == 1:
            return type.count
        size = self._layout.alloc_size(type)
        return None if size is None else 8 * size

    def alignment(self, type: Type) -> int:
        """Scalars get their natural alignment even where the data layout asks for less."""
        if type.scalable:
            return self.alignment(type.elements[0])
        bits = self.bits(type)
        if not bits or bits % 8 or (type.kind is TypeKind.VECTOR and type.elements[0].bits == 1):
            return 1
        return max(self._layout.alignment(type), 1 if type.elements else min(bits & -bits, 64) // 8)
