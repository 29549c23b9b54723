"""The values that a function works out and may then pass over, as `np.where(x > 0, log(x), 0)` does.

Such a value may be NaN in a run that is valid, so its adjoint of zero must not be multiplied by anything.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

from tripcount.cache.floats import closure
from tripcount.cache.needs import computed
from tripcount.cache.plan import Plan
from tripcount.gradients.objects import Object, Objects, is_external
from tripcount.ir.model import Instruction, Value


def passed_over(plan: Plan, objects: Objects) -> set[Value]:
    """Return what goes into an arm of a `select` or of a branch, directly or through a temporary array."""
    control, flow = objects.controls[plan], plan.procedure.flow
    stored: defaultdict[Object, list[Value]] = defaultdict(list)
    for store in (each for each in plan.work if each.opcode == "store"):
        for target in objects.of(plan, store.operands[1]):
            stored[target] += [] if is_external(target) else store.operands[:1]

    def sources(value: Value) -> list[Value]:
        if not isinstance(value, Instruction) or value.opcode == "phi":
            return []
        if value.opcode == "load":
            return [each for target in objects.of(plan, value.operands[0]) for each in stored[target]]
        return [*computed(*value.operands)]

    def made_regardless(user: Instruction) -> Sequence[Value]:
        """Return what `user` takes on some ways only, though it has been worked out on all."""
        block = user.block or ""
        if user.opcode == "select":
            return user.operands[1:]
        is_in_arm = block in control.controllers
        if user.opcode == "load":
            return [user] if is_in_arm else []
        if not is_in_arm and (user.opcode != "phi" or block in flow.loop_at):
            return []
        return [
            v for v in computed(*user.operands) if v.block != block and flow.dominates(v.block or "", block)
        ]

    return closure([each for user in plan.work for each in made_regardless(user)], sources)
