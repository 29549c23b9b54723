"""Where each pointer is within its object, over a function and all the callees that have plans."""

from __future__ import annotations

from tripcount.cache.plan import Plan
from tripcount.cache.pointers import based_on, is_allocation, is_masked
from tripcount.gradients.links import Links, Located
from tripcount.ir.model import Argument, Global, Instruction, Integer, TypeKind, Value
from tripcount.memory.calls import Calls
from tripcount.memory.positions import START, Position, indexed, trace

IN_PLACE = ("phi", "select", "freeze", "bitcast")  # these leave each byte at its offset


class Places:
    def __init__(self, links: Links, calls: Calls, loads_start_records: bool = False) -> None:
        """A loaded pointer may be anywhere in its object, unless offsets are counted from where it points."""
        self._links, self._calls, self._loads_start_records = links, calls, loads_start_records
        self._positions: dict[Located, Position] = {}

    def of(self, plan: Plan, pointer: Value) -> Position:
        if (plan, pointer) not in self._positions:
            self._positions[plan, pointer] = trace((plan, pointer), self._sources)
        return self._positions[plan, pointer]

    def _sources(self, key: Located) -> list[tuple[Located, Position]] | None:
        plan, pointer = key
        if pointer.type.kind is not TypeKind.POINTER:
            return None
        if isinstance(pointer, Argument) or pointer in plan.calls:
            passed = self._links.sources(plan, pointer)
            is_also_given = isinstance(pointer, Argument) and plan is self._links.plans[0] and passed
            return None if is_also_given else [(each, START) for each in passed]
        if not isinstance(pointer, Instruction):
            return [] if isinstance(pointer, Global | Integer) else None
        if pointer.opcode == "getelementptr":
            return [((plan, pointer.operands[0]), indexed(pointer, plan.procedure.module.layout))]
        if (positions := based_on(pointer, self._calls)) is not None:
            is_same = pointer.opcode in IN_PLACE and not is_masked(pointer)
            return [((plan, pointer.operands[n]), START) for n in positions] if is_same else None
        is_record = pointer.opcode == "load" and self._loads_start_records
        return [] if is_record or is_allocation(pointer, self._calls) else None
