"""Numba's integer arithmetic, without the promises that its users do not keep.

Numba marks signed `+`, `-` and `*` as `nsw`, yet they wrap when they run, and hashes and random number
generators rely on that. It does not guard a shift either, so what `30 >> 64` gives is up to LLVM.
"""

from __future__ import annotations

import operator
from collections.abc import Callable
from functools import partial
from typing import Any

from llvmlite import ir

from tripcount.kernels.arrays.rules import Rule
from tripcount.kernels.internals import numbers, types
from tripcount.kernels.opaque import usually

_QUOTIENTS, _REMAINDERS = (operator.floordiv, operator.ifloordiv), (operator.mod, operator.imod)


def without_promises(builder: Any, result: Any) -> Any:
    """Return the result of one of Numba's operators, as a value that is never poison."""
    if type(result) is not ir.Instruction:
        return result
    if result.opname in ("add", "sub", "mul"):
        result.flags = []
    elif result.opname in ("shl", "ashr", "lshr") and builder.block.instructions[-1:] == [result]:
        amount, width = result.operands[1], result.type(result.type.width)
        return usually(builder, builder.icmp_unsigned("<", amount, width), result, result)
    return result


def ufunc_loop(loop: Callable[..., Any]) -> Callable[..., Any]:
    """Return the inner loop of a ufunc, with the same change."""
    return lambda context, builder, *rest: without_promises(builder, loop(context, builder, *rest))


def _divide(op: Any, context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """A shift or a mask rounds as Python does, without Numba's cases for the signs."""
    divisor, is_quotient = getattr(values[1], "constant", None), op in _QUOTIENTS
    if not isinstance(divisor, int) or divisor <= 0 or divisor.bit_count() != 1:
        general = numbers.int_floordiv_impl if is_quotient else numbers.int_rem_impl
        return general(context, builder, signature, values)
    if is_quotient:
        return builder.ashr(values[0], values[0].type(divisor.bit_length() - 1))
    return builder.and_(values[0], values[0].type(divisor - 1))


RULES = tuple(
    Rule((op,), lambda a, b: a == b == types.int64, partial(_divide, op))
    for op in (*_QUOTIENTS, *_REMAINDERS)
)
