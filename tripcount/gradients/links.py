"""The values that cross the calls between a function and the callees that have plans."""

from __future__ import annotations

from collections.abc import Mapping

from tripcount.cache.control import Control
from tripcount.cache.plan import Plan
from tripcount.ir.model import Argument, Instruction, Value

Located = tuple[Plan, Value]


class Links:
    def __init__(self, controls: Mapping[Plan, Control]) -> None:
        """The first plan is that of the function which is differentiated."""
        self.plans = list(controls)
        self._callers: dict[Plan, list[tuple[Plan, Instruction]]] = {plan: [] for plan in controls}
        self._results: dict[Plan, list[Located]] = {}
        for plan, control in controls.items():
            returns = (each for each in control.instructions if each.opcode == "ret")
            self._results[plan] = [(plan, value) for each in returns for value in each.operands]
            for call, callee in plan.calls.items():
                self._callers[callee.plan].append((plan, call))

    def sources(self, plan: Plan, value: Value) -> list[Located]:
        """Return what is passed for an argument, or returned by the callee of a call."""
        if isinstance(value, Argument):
            return [(caller, call.operands[value.position]) for caller, call in self._callers[plan]]
        callee = plan.calls.get(value) if isinstance(value, Instruction) else None
        return [] if callee is None else self._results[callee.plan]
