"""The values that a function works out and may then pass over, as `np.where(x > 0, log(x), 0)` does.

Such a value may be NaN in a run that is valid, so its adjoint of zero must not be multiplied by anything.
"""

from __future__ import annotations

from collections.abc import Sequence

from tripcount.cache.control import Control
from tripcount.cache.floats import closure
from tripcount.cache.needs import computed
from tripcount.cache.plan import Plan
from tripcount.ir.model import Instruction, Value


def passed_over(plan: Plan, control: Control) -> set[Value]:
    """Return what goes into memory, which may never be read, or into an arm of a `select` or of a branch."""
    flow = plan.procedure.flow

    def made_regardless(user: Instruction) -> Sequence[Value]:
        block = user.block or ""
        if user.opcode in ("select", "store") or user in plan.calls:
            return user.operands
        if block not in control.controllers and (user.opcode != "phi" or block in flow.loop_at):
            return []
        earlier = (each for each in computed(*user.operands) if each.block != block)
        return [each for each in earlier if flow.dominates(each.block or "", block)]

    def sources(value: Value) -> Sequence[Value]:
        return computed(*value.operands) if isinstance(value, Instruction) and value.opcode != "load" else []

    return closure([each for user in plan.work for each in made_regardless(user)], sources)
