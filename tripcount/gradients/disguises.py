"""Finds the floats that are only moved, and that may be the bytes of floats of another type.

A union is passed as a `double`, and SSE code loads two floats as one. Adding the adjoints of such a value in
its own type would be wrong. Only arithmetic shows what bytes really hold.
"""

from __future__ import annotations

from collections.abc import Mapping

from tripcount.cache.plan import Plan
from tripcount.cache.pointers import MOVES
from tripcount.cache.rules import holds_floats
from tripcount.gradients.lanes import Lanes, float_types
from tripcount.gradients.objects import Objects
from tripcount.ir.model import Argument, Instruction, Type, Value

_MOVES = frozenset((*MOVES, "load", "store", "ret"))


class Disguises(Lanes):
    """These lanes follow a float that no arithmetic touches as they follow an integer."""

    def __init__(self, objects: Objects, declared: Mapping[Argument, Type]) -> None:
        self._computed = {
            (plan, value)
            for plan, control in objects.controls.items()
            for user in control.instructions
            if user.opcode not in _MOVES and user not in plan.calls
            for value in (user, *user.operands)
        }
        super().__init__(objects, declared)

    def hides_others(self, plan: Plan, value: Value) -> bool:
        """Say whether arithmetic takes a value's bytes for other types of float, and never for its own."""
        if not holds_floats(value.type) or self._is_typed(plan, value):
            return False
        found = self.types_in(plan, value)
        return bool(found) and found.isdisjoint(float_types(value.type))

    def _is_typed(self, plan: Plan, value: Value) -> bool:
        return holds_floats(value.type) and (plan, value) in self._computed

    def _see_indexed(self, plan: Plan, address: Instruction, element: Type) -> None:
        """An address is computed in the type of the access, and so may be disguised too."""
