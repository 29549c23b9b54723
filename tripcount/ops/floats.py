"""Floating-point opcodes and conversions, in the default environment: ties go to even and nothing traps."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from fractions import Fraction
from functools import partial

from tripcount.ops.operation import Site, partials, pure
from tripcount.ops.values import fits, limits, nearest, signed


def real(function: Callable[..., float | Fraction]) -> Callable[..., float]:
    """Make a value from a Python function, whose domain errors become NaN and whose overflows infinite.

    A double has enough digits that rounding a sum, a product, a quotient or a square root first to a
    double and then to a narrower type gives the same as rounding once.
    """

    def value(at: Site, *operands: float) -> float:
        try:
            return nearest(function(*operands), at.type)
        except ValueError:
            return math.nan
        except OverflowError:
            return math.copysign(math.inf, operands[0])

    return value


def quotient(a: float, b: float) -> float:
    return a / b if b else a * math.copysign(math.inf, b)


def _compare(at: Site, a: float, b: float) -> int:
    predicate = at.instruction.predicate
    if predicate in ("true", "false"):
        return int(predicate == "true")
    if math.isnan(a) or math.isnan(b):
        return int(predicate[0] == "u")
    return int(predicate == "ord" if predicate in ("ord", "uno") else getattr(operator, predicate[1:])(a, b))


def _to_integer(is_signed: bool, at: Site, a: float) -> int | None:
    return (
        int(a) % (1 << at.type.bits) if math.isfinite(a) and fits(int(a), at.type.bits, is_signed) else None
    )


def _to_saturated(is_signed: bool, at: Site, a: float) -> int:
    low, high = limits(at.type.bits, is_signed)
    return 0 if math.isnan(a) else int(min(max(a, low), high)) % (1 << at.type.bits)


def _from_unsigned(at: Site, a: int) -> float | None:
    return None if "nneg" in at.instruction.flags and a >> at.widths[0] - 1 else nearest(a, at.type)


# Where either the operand or the result will do, a derivative reads the result. That can be recomputed
# from the operands, so the planner is free to keep whichever is cheaper.
OPCODES = (
    pure("fadd", real(operator.add), derivative=partials("1", "1")),
    pure("fsub", real(operator.sub), derivative=partials("1", "-1")),
    pure("fmul", real(operator.mul), derivative=partials("b", "a")),
    pure("fdiv", real(quotient), derivative=partials("1 / b", "-r / b")),
    pure("frem", real(math.fmod), derivative=partials("1", "-roundeven((a - fmod(a, b)) / b)")),
    pure("fneg", real(operator.neg), derivative=partials("-1")),
    *(pure(name, real(float), derivative=partials("1")) for name in ("fpext", "fptrunc")),
    pure("fcmp", _compare, derivative={}),
    pure("fptosi", partial(_to_integer, True), creates_poison=True, derivative={}),
    pure("fptoui", partial(_to_integer, False), creates_poison=True, derivative={}),
    pure("sitofp", lambda at, a: nearest(signed(a, at.widths[0]), at.type), derivative={}),
    pure("uitofp", _from_unsigned, derivative={}),
)

INTRINSICS = (
    pure("llvm.fptosi.sat", partial(_to_saturated, True), propagates_poison=False, derivative={}),
    pure("llvm.fptoui.sat", partial(_to_saturated, False), propagates_poison=False, derivative={}),
    pure("llvm.is.fpclass", None, propagates_poison=False, derivative={}),
)
