"""Powers without Numba's loop over the exponent's bits, which would carry the result and fill a tape."""

# mypy: disable-error-code="attr-defined"
# Numba's stubs lack most of its types.

from __future__ import annotations

import math
import operator
from typing import Any

from llvmlite import ir

from tripcount.kernels.arrays.rules import Rule, in_python
from tripcount.kernels.internals import cgutils, numbers, types
from tripcount.ops.kernels import POWER, REAL_POWERS

_LONGEST_PRODUCT = 64


def _has_whole_exponent(base: Any, exponent: Any) -> bool:
    return isinstance(base, types.Integer | types.Float) and isinstance(exponent, types.Integer)


def _whole_power(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    result, known = signature.return_type, getattr(values[1], "constant", None)
    if (
        isinstance(known, int)
        and -_LONGEST_PRODUCT * isinstance(result, types.Float) <= known <= _LONGEST_PRODUCT
    ):
        constant = result(signature.args[0], types.Omitted(known))
        return numbers.static_power_impl(context, builder, constant, (values[0], known))
    if (result != types.int64 and not isinstance(result, types.Float)) or not signature.args[1].signed:
        return numbers.int_power_impl(context, builder, signature, values)
    base = context.cast(builder, values[0], signature.args[0], result)
    exponent = context.cast(builder, values[1], signature.args[1], types.int64)
    with cgutils.if_unlikely(
        builder, builder.and_(cgutils.is_scalar_zero(builder, base), cgutils.is_neg_int(builder, exponent))
    ):
        context.error_model.fp_zero_division(builder, ("0 cannot be raised to a negative power",))
    if result == types.int64:
        return _call(builder, POWER, base, exponent)
    is_zero = cgutils.is_null(builder, exponent)  # set aside, since the derivative at 0**0 is not a number
    exponent = builder.select(is_zero, exponent.type(1), exponent)
    return builder.select(is_zero, base.type(1), _call(builder, REAL_POWERS[str(base.type)], base, exponent))


def _call(builder: Any, name: str, base: Any, exponent: Any) -> Any:
    type_ = ir.FunctionType(base.type, [base.type, exponent.type])
    return builder.call(cgutils.get_or_insert_function(builder.module, type_, name), [base, exponent])


def _by_polar_form(a: complex, b: complex) -> complex:
    """This is the formula of the C function that Numba calls, whose body the analysis would not see.

    Its special cases have one more term, which is 0, so that they keep their derivatives.
    """
    if a == 0 and b != 0 and b != 2:
        return a if b == 1 else complex(math.nan, math.nan) if b.imag != 0 or b.real < 0 else 0j
    size, angle = math.hypot(a.real, a.imag), math.atan2(a.imag, a.real)
    if b == 2 or b == 0:
        value = a * a if b == 2 else 1 + 0j
        if 0 < size < math.inf and math.isfinite(value.real) and math.isfinite(value.imag):
            value += value * (b - 2 if b == 2 else b) * complex(math.log(size), angle)
        return value
    length = size**b.real * math.exp(-angle * b.imag)
    phase = angle * b.real + b.imag * math.log(size)
    return complex(length * math.cos(phase), length * math.sin(phase))


def _are_complex(base: Any, exponent: Any) -> bool:
    return isinstance(base, types.Complex) and isinstance(exponent, types.Complex)


_KEYS = (operator.pow, operator.ipow, pow)
RULES = (
    Rule(_KEYS, _has_whole_exponent, _whole_power),
    Rule(_KEYS, _are_complex, in_python(_by_polar_form)),
)
