"""The values of mathematical functions in a kernel's machine code, to the last digit.

That digit decides a count such as `int(np.log(n) / np.log(base))`, and no standard fixes it.
"""

from __future__ import annotations

import ctypes
import math
from collections.abc import Sequence
from functools import cache
from typing import Any

import llvmlite.binding as llvm

from tripcount.ir.model import Float, Instruction
from tripcount.ops.libm import FUNCTIONS
from tripcount.ops.operation import Operation
from tripcount.ops.table import OPCODES
from tripcount.ops.values import nearest

_IN_C = {"float": ("f", ctypes.c_float), "double": ("", ctypes.c_double)}


def simplified(operation: Operation, call: Instruction, operands: list[Any]) -> tuple[Operation, list[Any]]:
    """Return what LLVM's `SimplifyLibCalls` makes of `pow` with a constant, even without fast math.

    So `8 ** (2 / 3)` is 4 in optimised code, where `pow` gives 3.9999999999999996.
    """
    if operation.name.removeprefix("llvm.") != "pow" or None in operands:
        return operation, operands
    base, exponent = (each.value if isinstance(each, Float) else math.nan for each in call.operands[:2])
    if (parts := math.frexp(base))[0] == 0.5:
        return FUNCTIONS["exp2"], [nearest((parts[1] - 1) * operands[1], call.type)]
    if exponent == 0.5 and operands[0] > 0:
        return FUNCTIONS["sqrt"], operands[:1]
    if exponent == 2:
        return OPCODES["fmul"], operands[:1] * 2
    return (OPCODES["fdiv"], [1.0, operands[0]]) if exponent == -1 else (operation, operands)


def from_libm(operation: Operation, call: Instruction, operands: Sequence[Any]) -> float | None:
    """Return what the C library that Numba links to gives, if the operation is an inexact function of it."""
    name = operation.name.removeprefix("llvm.")
    if operation.exact or name not in FUNCTIONS or call.type.text not in _IN_C:
        return None
    if not all(isinstance(each, float) for each in operands):
        return None
    function = _function(name, call.type.text, len(operands))
    return float(function(*operands)) if function else None


@cache
def _function(name: str, real: str, count: int) -> Any:
    suffix, kind = _IN_C[real]
    address = llvm.address_of_symbol(name + suffix)
    return ctypes.CFUNCTYPE(kind, *[kind] * count)(address) if address else None
