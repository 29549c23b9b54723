"""Python's remainder of floats. Numba puts a constant in place of a 0, which would lose the derivative."""

# mypy: disable-error-code="attr-defined"
# Numba's stubs lack most of its types.

from __future__ import annotations

import operator
from typing import Any

from tripcount.kernels.arrays.rules import Rule
from tripcount.kernels.internals import cgutils, numbers, types


def _are_floats(dividend: Any, divisor: Any) -> bool:
    return isinstance(dividend, types.Float) and dividend == divisor


def _with_sign_of_divisor(builder: Any, dividend: Any, divisor: Any) -> Any:
    """`0 - x` is +0 for either zero, and is `-x` for any other number."""
    plain, zero = builder.frem(dividend, divisor), dividend.type(0.0)
    is_negative, negated = builder.fcmp_ordered("<", divisor, zero), builder.fsub(zero, plain)
    signed = builder.select(is_negative, builder.fneg(negated), builder.fsub(zero, negated))
    is_opposite = builder.select(is_negative, *(builder.fcmp_ordered(each, plain, zero) for each in "><"))
    return builder.fadd(signed, builder.select(is_opposite, divisor, zero.type(-0.0)))


def _remainder(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    with cgutils.if_unlikely(builder, cgutils.is_scalar_zero(builder, values[1])):
        context.error_model.fp_zero_division(builder, ("modulo by zero",))
    return _with_sign_of_divisor(builder, *values)


def _divmod(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    both = numbers.real_divmod_impl(context, builder, signature, values)
    return builder.insert_value(both, _with_sign_of_divisor(builder, *values), 1)


RULES = (Rule((operator.mod, operator.imod), _are_floats, _remainder), Rule((divmod,), _are_floats, _divmod))
