"""Numba's integer arithmetic, without the promises that its users do not keep.

Numba marks signed `+`, `-` and `*` as `nsw`, yet they wrap when they run, and hashes and random number
generators rely on that. It does not guard a shift either, so what `30 >> 64` gives is up to LLVM.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from llvmlite import ir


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
