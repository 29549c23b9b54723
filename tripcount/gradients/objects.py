"""Which objects each pointer may point into, over a function and all the callees that have plans.

Alias analysis asks this of one function, and may answer "anything". Shadows need the exact list, across
calls and through pointers that are kept in memory, since each kind of object has its shadow somewhere else.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from tripcount.cache.control import Control
from tripcount.cache.plan import Plan
from tripcount.cache.pointers import based_on, has_pointers
from tripcount.cache.rules import transfer_of
from tripcount.ir.model import Aggregate, Argument, Global, Instruction, TypeKind, Value
from tripcount.memory.addresses import is_opcode
from tripcount.memory.calls import Calls, Mode


@dataclass(frozen=True, slots=True)
class Behind:
    """This is all the memory that is reached through the pointers which an argument or a global holds."""

    holder: Value


@dataclass(frozen=True, slots=True)
class Untraced:
    """This is what a pointer points to if it comes from an integer, a copy of bytes, or code with no plan."""

    source: Instruction

    @property
    def is_new(self) -> bool:
        """Say whether it is one of Numba's lists, which is no other object, though it moves as it grows."""
        return self.source.callee_name.startswith("NRT_MemInfo_new_varsize")


Object = Value | Behind | Untraced  # a value is an argument, a global, an alloca or an allocating call
Found = dict[Object, None]  # an ordered set


def is_recursive(plan: Plan) -> bool:
    return any(each.plan is plan for each in plan.calls.values())


def is_external(found: Object) -> bool:
    """Say whether an object is there before the call."""
    return isinstance(found, Argument | Global | Behind)


class Objects:
    def __init__(self, plans: Sequence[Plan], calls: Calls) -> None:
        """The first of `plans` is that of the function which is differentiated."""
        self.calls = calls
        self.controls = {plan: Control(plan.procedure.flow, plan.procedure.doom) for plan in plans}
        self._found: defaultdict[object, Found] = defaultdict(dict)
        self.held: defaultdict[Object, Found] = defaultdict(dict)  # what the pointers stored in it point to
        for argument in plans[0].procedure.function.arguments:
            self._found[plans[0], argument][argument] = None
        self._has_changed = True
        while self._has_changed:
            self._has_changed = False
            for plan, control in self.controls.items():
                for instruction in control.instructions:
                    self._visit(plan, instruction)

    def of(self, plan: Plan, pointer: Value) -> Found:
        if isinstance(pointer, Global):
            return {pointer: None}
        if isinstance(pointer, Aggregate):
            return self._union(plan, pointer.elements)
        if isinstance(pointer, Instruction) and pointer.block is None:
            positions = based_on(pointer, self.calls)
            if positions is None:
                return {Untraced(pointer): None}
            return self._union(plan, (pointer.operands[n] for n in positions))
        if isinstance(pointer, Instruction) and pointer in plan.replicas:
            is_address = pointer.opcode == "getelementptr"
            return self.of(plan, pointer.operands[0]) if is_address else {Untraced(pointer): None}
        return self._found[plan, pointer]

    def _obscurely_written(self, plan: Plan, writer: Instruction) -> list[Value]:
        """Return the memory that may be given a pointer, or have its shadow moved, other than by a store."""
        operands = writer.operands
        if writer.opcode == "store":
            if plan.procedure.hints.hides_ir:
                return []  # only an optimiser copies pointers as integers
            value = operands[0]
            is_wide = value.type.kind is TypeKind.VECTOR or value.type.bits >= 64
            is_integer = (value.type.elements or (value.type,))[0].kind is TypeKind.INTEGER
            return [operands[1]] if is_wide and is_integer and is_opcode(value, "load", "ptrtoint") else []
        if writer.opcode in ("atomicrmw", "cmpxchg"):
            return [operands[0]]
        if writer.callee is None or writer in plan.calls or self.calls.stores_allocation(writer):
            return []
        if (effects := self.calls.known(writer)) is not None:
            is_fill = effects.data is not None and not has_pointers(operands[effects.data].type)
            is_harmless = effects.releases or (is_fill and writer not in plan.work)
            moved = effects.reads if writer in plan.work and transfer_of(writer) else ()
            return [] if is_harmless else [operands[n] for n in (*effects.writes, *moved)]
        return [each for n, each in enumerate(operands) if Mode.WRITE in self.calls.argument_mode(writer, n)]

    def _union(self, plan: Plan, pointers: Iterable[Value]) -> Found:
        return {each: None for p in pointers if has_pointers(p.type) for each in self.of(plan, p)}

    def _include(self, known: Found, more: Found) -> None:
        if not more.keys() <= known.keys():
            known.update(more)
            self._has_changed = True

    def _visit(self, plan: Plan, instruction: Instruction) -> None:
        operands = instruction.operands
        for holder in self._union(plan, self._obscurely_written(plan, instruction)):
            self._include(self.held[holder], {Untraced(instruction): None})
        if (moved := transfer_of(instruction)) and moved.target is instruction:  # by `realloc`
            for old in self.of(plan, operands[0]):
                self._include(self.held[instruction], self.held[old])
        if instruction.opcode == "store" and has_pointers(operands[0].type):
            for holder in self.of(plan, operands[1]):
                self._include(self.held[holder], self.of(plan, operands[0]))
        elif self.calls.stores_allocation(instruction):
            for holder in self.of(plan, operands[0]):
                self._include(self.held[holder], {instruction: None})
        elif instruction.opcode == "ret":
            self._include(self._found[plan], self._union(plan, operands))
        elif instruction in plan.calls:
            callee = plan.calls[instruction].plan
            for formal, actual in zip(callee.procedure.function.arguments, operands, strict=False):
                self._include(self._found[callee, formal], self._union(plan, [actual]))
            self._include(self._found[plan, instruction], self._found[callee])
        elif has_pointers(instruction.type):
            self._include(self._found[plan, instruction], self._made(plan, instruction))

    def _made(self, plan: Plan, pointer: Instruction) -> Found:
        if pointer.opcode == "phi":
            return self._union(plan, self.controls[plan].incoming(pointer).values())
        if (positions := based_on(pointer, self.calls)) is not None:
            return self._union(plan, (pointer.operands[n] for n in positions))
        if pointer.opcode == "alloca" or (pointer.callee is not None and self.calls.allocates(pointer)):
            return {pointer: None}
        if pointer.opcode != "load":
            return {Untraced(pointer): None}
        found: Found = {}
        for holder in self.of(plan, pointer.operands[0]):
            found |= self.held[holder]
            if isinstance(holder, Behind | Untraced):
                found[holder if isinstance(holder, Behind) else Untraced(pointer)] = None
            elif is_external(holder):
                found[Behind(holder)] = None
        return found
