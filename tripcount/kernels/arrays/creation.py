"""New arrays whose lengths Numba works out in floating point, or counts without a limit."""

# mypy: disable-error-code="attr-defined"
# Numba's stubs lack most of its types.

from __future__ import annotations

import operator
from typing import Any

import numpy as np
from numba.core import cgutils, types

from tripcount.kernels.arrays.reductions import total
from tripcount.kernels.arrays.rules import Rule, is_absent, is_array
from tripcount.kernels.arrays.views import ONE, ZERO, View, intrinsic, steps_in

# Numba divides in floats. With a step of at most this, that is exact for any range that fits in memory.
_EXACT_STEP = 16


def _range_type(start: Any, stop: Any = None, step: Any = None) -> Any:
    ends = [each for each in (start, stop) if not is_absent(each)]
    has_small_step = is_absent(step) or (
        isinstance(step, types.IntegerLiteral) and 0 < abs(step.literal_value) <= _EXACT_STEP
    )
    are_whole = all(isinstance(each, types.Integer) and each.signed for each in ends)
    return types.Array(types.int64, 1, "C") if ends and are_whole and has_small_step else None


def _arange(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    given = [
        None if is_absent(t) else context.cast(builder, v, t, types.int64)
        for t, v in zip(signature.args, values, strict=True)
    ]
    start, stop, step = (*given, None, None)[:3]
    start, stop, step = (ZERO, start, step or ONE) if stop is None else (start, stop, step or ONE)
    span = builder.select(
        cgutils.is_neg_int(builder, step), builder.sub(start, stop), builder.sub(stop, start)
    )
    length = steps_in(builder, intrinsic(builder, "smax", span.type, span, ZERO), step)
    result = View.new(context, builder, signature.return_type, [length])
    with result.nest() as (index,):
        result.store([index], builder.add(start, builder.mul(index, step)))
    return result.value(signature.return_type)


def _can_mask(array: Any, mask: Any) -> bool:
    return is_array(array) and is_array(mask) and mask.dtype == types.boolean and array.ndim == mask.ndim == 1


def _masked(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """The length is written as at most the mask's, so that whatever runs over the result has a bound."""
    source, mask = (View.of(context, builder, *pair) for pair in zip(signature.args, values, strict=True))
    count = total(mask, types.intp, lambda indices: (types.boolean, mask.load(indices)))
    length = intrinsic(
        builder, "smin", count.type, intrinsic(builder, "smax", count.type, count, ZERO), mask.shape[0]
    )
    result, filled = (
        View.new(context, builder, signature.return_type, [length]),
        cgutils.alloca_once_value(builder, ZERO),
    )
    with mask.nest() as indices, builder.if_then(mask.load(indices)):
        if context.enable_boundscheck:
            cgutils.do_boundscheck(context, builder, indices[0], source.shape[0], 0)
        result.store([place := builder.load(filled)], source.load(indices))
        builder.store(cgutils.increment_index(builder, place), filled)
    return result.value(signature.return_type)


RULES = (
    Rule((np.arange,), _range_type, _arange, has_type=True),
    Rule((operator.getitem,), _can_mask, _masked),
)
