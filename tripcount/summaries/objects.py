"""This module settles a callee's overlap tests where the caller passes distinct variables.

Two variables that are alive together do not overlap: a + size(a) <= b, or b + size(b) <= a. That proves a
test of two extents which lie within them, and so keeps addresses that nobody knows out of a condition.
"""

from __future__ import annotations

from functools import cached_property

from tripcount.arith.fold import both, conjuncts, disjuncts
from tripcount.arith.terms import Cond, Ge, Or, Var
from tripcount.counts.procedure import Procedure
from tripcount.ir.model import Global, Instruction, Integer


class Objects:
    def __init__(self, caller: Procedure) -> None:
        self._caller = caller

    def without_settled_tests(self, condition: Cond) -> Cond:
        parts = conjuncts(condition)
        kept = [part for part in parts if not isinstance(part, Or) or not self._is_settled(part)]
        return condition if len(kept) == len(parts) else both(*kept)

    def _is_settled(self, test: Or) -> bool:
        sizes = {variable: size for variable in test.variables if (size := self._size(variable))}
        if len(sizes) != 2 or (self._may_share_slots and all(map(self._is_local, sizes))):
            return False
        first, second = sizes
        return all(
            any(
                isinstance(way, Ge) and (way.term - high.term + low.term).low >= -sizes[low]
                for way in disjuncts(test)
            )
            for low, high in ((first, second), (second, first))
        )

    def _is_local(self, variable: Var) -> bool:
        return isinstance(self._caller.symbols[variable].value, Instruction)

    @cached_property
    def _may_share_slots(self) -> bool:
        """Say whether two allocas may have one address, at different times."""
        return any(
            each.callee_name.startswith("llvm.lifetime") for each in self._caller.function.instructions
        )

    def _size(self, variable: Var) -> int | None:
        """Return the size of the variable at this address, unless it may be merged with another."""
        symbols, module = self._caller.symbols, self._caller.module
        value = symbols[variable].value if variable in symbols else None
        if value is None or value.type.address_space:
            return None
        if isinstance(value, Global) and (found := module.variables.get(value.name)):
            is_own = found.initializer is not None and not found.constant
            return module.layout.alloc_size(found.value_type) if is_own else None
        if isinstance(value, Instruction) and value.opcode == "alloca" and value.element is not None:
            is_single = all(isinstance(count, Integer) and count.value == 1 for count in value.operands)
            is_static = is_single and value.block == self._caller.flow.entry
            return module.layout.alloc_size(value.element) if is_static else None
        return None
