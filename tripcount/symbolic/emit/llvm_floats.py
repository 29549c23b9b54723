"""The operations of `arith.floats` as LLVM instructions."""

from __future__ import annotations

from tripcount.arith.floats import Op
from tripcount.ir.model import Float, Value
from tripcount.ir.types import float_type
from tripcount.symbolic.emit.machine import DOUBLE, I1, I64, Machine
from tripcount.symbolic.emit.program import LARGEST

_OPCODES = {Op.ADD: "fadd", Op.SUBTRACT: "fsub", Op.MULTIPLY: "fmul", Op.DIVIDE: "fdiv", Op.NEGATE: "fneg"}
_INTRINSICS = {Op.ABS: "fabs", Op.SQRT: "sqrt", Op.FLOOR: "floor", Op.CEIL: "ceil"}
# Each has a comparison with a double, and the result where that is true.
_SIGNS = (("ogt", 0.0, 1), ("olt", 0.0, -1))
_SATURATIONS = (("uge", 2.0**63, LARGEST), ("ole", -(2.0**63), ~LARGEST))


def float_operation(machine: Machine, operation: Op, *operands: Value) -> Value:
    """Return the result of `operation`. Floats are doubles here, and integers are `i64`."""
    first = operands[0]
    if operation in _OPCODES:
        return machine.add(DOUBLE, _OPCODES[operation], *operands)
    if operation in _INTRINSICS:
        return machine.intrinsic(f"llvm.{_INTRINSICS[operation]}.f64", DOUBLE, first)
    if operation is Op.SINGLE:
        return machine.add(DOUBLE, "fpext", machine.add(float_type("float"), "fptrunc", first))
    if operation is Op.FLOAT:
        return machine.add(DOUBLE, "sitofp", first)
    # `fptosi` gives poison out of range, and the selects replace it exactly there.
    result = machine.constant(0) if operation is Op.SIGN else machine.add(I64, "fptosi", first)
    for predicate, limit, value in _SIGNS if operation is Op.SIGN else _SATURATIONS:
        is_beyond = machine.add(I1, "fcmp", first, Float(DOUBLE, limit), predicate=predicate)
        result = machine.select(is_beyond, machine.constant(value), result)
    return result
