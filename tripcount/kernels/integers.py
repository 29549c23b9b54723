"""Numba's integer arithmetic, without the promises that its users do not keep.

Numba marks signed `+`, `-` and `*` as `nsw`, yet they wrap when they run, and hashes and random number
generators rely on that. It does not guard a shift either, so what `30 >> 64` gives is up to LLVM.
"""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir

_QUOTIENTS, _REMAINDERS = (operator.floordiv, operator.ifloordiv), (operator.mod, operator.imod)


def without_promises(builder: Any, result: Any) -> Any:
    """Return the result of one of Numba's operators, as a value that is never poison."""
    if type(result) is not ir.Instruction:
        return result
    if result.opname in ("add", "sub", "mul"):
        result.flags = []
    elif result.opname in ("shl", "ashr", "lshr") and builder.block.instructions[-1:] == [result]:
        amount, width = result.operands[1], result.type(result.type.width)
        anything = ir.Instruction(builder.block, result.type, "freeze", [result])
        builder._insert(anything)
        return builder.select(builder.icmp_unsigned("<", amount, width), result, anything)
    return result


def ufunc_loop(loop: Callable[..., Any]) -> Callable[..., Any]:
    """Return the inner loop of a ufunc, with the same change."""
    return lambda context, builder, *rest: without_promises(builder, loop(context, builder, *rest))


def is_binary_division(op: Any, signature: Any, divisor: object) -> bool:
    """Say whether a signed integer is divided by a constant power of two."""
    is_power = type(divisor) is int and divisor > 0 and divisor.bit_count() == 1
    return is_power and op in (*_QUOTIENTS, *_REMAINDERS) and signature.return_type.name == "int64"


def divide(builder: Any, op: Any, dividend: Any, divisor: Any) -> Any:
    """A shift or a mask rounds as Python does, without Numba's cases for the signs."""
    if op in _QUOTIENTS:
        return builder.ashr(dividend, dividend.type(divisor.bit_length() - 1))
    return builder.and_(dividend, dividend.type(divisor - 1))
