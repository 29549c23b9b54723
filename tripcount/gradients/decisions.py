"""What decides the course of a run, which both passes must work out in exactly the same way."""

from __future__ import annotations

from collections.abc import Sequence

from tripcount.cache.floats import closure
from tripcount.cache.needs import Need
from tripcount.cache.plan import Plan
from tripcount.cache.rules import holds_floats
from tripcount.cfg.flow import Edge
from tripcount.gradients.code import Code, constant
from tripcount.gradients.refusal import refusal
from tripcount.ir.model import Instruction, Value
from tripcount.symbolic.emit.machine import I64

FAST_MATH = frozenset(("fast", "reassoc", "nnan", "ninf", "nsz", "arcp", "contract", "afn"))


def direction(code: Code, terminator: Instruction, operand: Value, edges: Sequence[Edge]) -> Value:
    """Return the position among `edges` of the one that a branch on `operand` takes, as an `i64`."""
    if terminator.opcode == "br":
        return code.add(I64, "zext", code.negation(operand))
    if terminator.opcode != "switch":
        raise refusal(terminator, "a normal run may leave it in more than one way")
    numbers = {target: number for number, (_, target) in enumerate(edges)}
    result = constant(numbers.get(terminator.labels[0], 0))
    for case, target in zip(terminator.operands[1:], terminator.labels[1:], strict=True):
        if target in numbers:
            result = code.select(code.compare("eq", operand, case), constant(numbers[target]), result)
    return result


def deciding(plan: Plan) -> set[object]:
    """Return what is recomputed on the way to a branch, a choice or an integer.

    With fast-math flags LLVM could round these differently in the two passes, and the reverse pass would then
    retrace a path that was never taken.
    """

    def inputs(need: Need) -> tuple[Need, ...]:
        return plan.recipes[need].inputs if need in plan.recipes else ()

    ends = (n for n in plan.recipes if not (isinstance(n.datum, Instruction) and holds_floats(n.datum.type)))
    return {getattr(need.datum, "call", need.datum) for need in closure(ends, inputs) if need in plan.recipes}
