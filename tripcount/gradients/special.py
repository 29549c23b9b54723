"""The functions that derivatives need and the C library lacks."""

from __future__ import annotations

import math

from tripcount.gradients.code import Code, constant
from tripcount.ir.model import Value
from tripcount.symbolic.emit.machine import DOUBLE

# These are B(2k) / 2k, for the Bernoulli numbers B. From 10 on, the next term is below the rounding error.
_SERIES = (1 / 12, -1 / 120, 1 / 252, -1 / 240, 1 / 132, -691 / 32760, 1 / 12)


def digamma(code: Code, x: Value) -> Value:
    """Return the derivative of lgamma, as a double."""
    argument = code.cast("fpext" if x.type.bits < 64 else "fptrunc", x, DOUBLE)
    return code.call(code.output.helper("digamma", DOUBLE, {"x": DOUBLE}, _digamma), argument)


def _digamma(code: Code, argument: Value) -> Value:
    """Reflect a negative argument, step up by psi(x) = psi(x + 1) - 1/x, and use the asymptotic series."""

    def number(value: float) -> Value:
        return constant(value, DOUBLE)

    x, total = code.variable(DOUBLE, "x"), code.variable(DOUBLE, "total")
    code.set(x, argument)
    with code.when(code.compare("olt", argument, 0)):
        fraction = code.op("fsub", argument, code.external("llvm.round.f64", DOUBLE, argument))
        tangent = code.external("llvm.tan.f64", DOUBLE, code.op("fmul", fraction, number(math.pi)))
        code.set(total, code.op("fdiv", number(-math.pi), tangent))
        code.set(x, code.op("fsub", number(1), argument))
    with code.while_(lambda: code.compare("olt", code.get(x), 10)):
        code.set(total, code.op("fsub", code.get(total), code.op("fdiv", number(1), code.get(x))))
        code.set(x, code.op("fadd", code.get(x), 1))
    inverse = code.op("fdiv", number(1), code.get(x))
    square, tail = code.op("fmul", inverse, inverse), number(0)
    for coefficient in reversed(_SERIES):
        tail = code.op("fmul", code.op("fadd", tail, number(coefficient)), square)
    small = code.op("fadd", code.op("fmul", inverse, number(0.5)), tail)
    large = code.op("fsub", code.external("llvm.log.f64", DOUBLE, code.get(x)), small)
    return code.op("fadd", code.get(total), large)
