"""Python's remainder of floats. Numba puts a constant in place of a 0, which would lose the derivative."""

# mypy: disable-error-code="attr-defined"
# Numba's stubs lack most of its types.

from __future__ import annotations

import operator
from typing import Any

from tripcount.kernels.arrays.rules import Rule
from tripcount.kernels.internals import numbers, types


def _are_floats(dividend: Any, divisor: Any) -> bool:
    return isinstance(dividend, types.Float) and dividend == divisor


def _with_derivative(builder: Any, remainder: Any, values: Any) -> Any:
    """`0 - x` is +0 for either zero, and taking that away keeps the sign of the remainder."""
    plain, zero = builder.frem(*values), remainder.type(0.0)
    same = builder.fsub(remainder, builder.fsub(zero, plain))
    return builder.select(builder.fcmp_ordered("==", plain, zero), same, remainder)


def _remainder(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return _with_derivative(builder, numbers.real_mod_impl(context, builder, signature, values), values)


def _divmod(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    both = numbers.real_divmod_impl(context, builder, signature, values)
    return builder.insert_value(both, _with_derivative(builder, builder.extract_value(both, 1), values), 1)


RULES = (Rule((operator.mod, operator.imod), _are_floats, _remainder), Rule((divmod,), _are_floats, _divmod))
