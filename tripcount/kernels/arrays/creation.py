"""New arrays whose lengths Numba works out in floating point or in memory, or counts without a limit."""

# mypy: disable-error-code="attr-defined"
# Numba's stubs lack most of its types.

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from tripcount.kernels.arrays.reductions import total
from tripcount.kernels.arrays.rules import Rule, is_absent, is_array
from tripcount.kernels.arrays.views import ONE, ZERO, View, intrinsic, steps_in
from tripcount.kernels.internals import arrayobj, cgutils, types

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


def _is_mask(mask: Any) -> bool:
    return is_array(mask) and mask.dtype == types.boolean and mask.ndim == 1


def _is_mask_alone(mask: Any, x: Any = None, y: Any = None) -> bool:
    return _is_mask(mask) and is_absent(x) and is_absent(y)


def _can_mask(array: Any, mask: Any) -> bool:
    return is_array(array) and array.ndim == 1 and _is_mask(mask)


def _chosen(context: Any, builder: Any, mask: View, type_: Any, item: Callable[[Any], Any]) -> Any:
    """Return an array with an `item` for each index at which the mask is true.

    Its length is written as at most the mask's, so that whatever runs over it has a bound.
    """
    count = total(mask, types.intp, lambda indices: (types.boolean, mask.load(indices)))
    count = intrinsic(builder, "smax", count.type, count, ZERO)
    length = intrinsic(builder, "smin", count.type, count, mask.shape[0])
    result, filled = View.new(context, builder, type_, [length]), cgutils.alloca_once_value(builder, ZERO)
    with mask.nest() as (index,), builder.if_then(mask.load([index])):
        value = item(index)
        result.store([place := builder.load(filled)], value)
        builder.store(cgutils.increment_index(builder, place), filled)
    return result.value(type_)


def _masked(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    source, mask = (View.of(context, builder, *pair) for pair in zip(signature.args, values, strict=True))

    def item(index: Any) -> Any:
        if context.enable_boundscheck:
            cgutils.do_boundscheck(context, builder, index, source.shape[0], 0)
        return source.load([index])

    return _chosen(context, builder, mask, signature.return_type, item)


def _can_gather(array: Any, index: Any) -> bool:
    are_arrays = is_array(array) and is_array(index) and array.ndim > 0 and index.ndim > 0
    return are_arrays and isinstance(index.dtype, types.Integer)


def _gathered(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """Lower `array[index]`. Before release 0.68, Numba passes the shape through memory."""
    source, index = (View.of(context, builder, *pair) for pair in zip(signature.args, values, strict=True))
    result = View.new(context, builder, signature.return_type, [*index.shape, *source.shape[1:]])
    axes, kind = len(index.shape), signature.args[1].dtype
    with result.nest() as indices:
        row = arrayobj.fix_integer_index(context, builder, kind, index.load(indices[:axes]), source.shape[0])
        if context.enable_boundscheck:
            cgutils.do_boundscheck(context, builder, row, source.shape[0], 0)
        result.store(indices, source.load([row, *indices[axes:]]))
    return result.value(signature.return_type)


def _nonzero(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    mask, type_ = View.of(context, builder, signature.args[0], values[0]), signature.return_type
    return context.make_tuple(
        builder, type_, [_chosen(context, builder, mask, type_[0], lambda index: index)]
    )


RULES = (
    Rule((np.arange,), _range_type, _arange, has_type=True),
    Rule((operator.getitem,), _can_mask, _masked),
    Rule((operator.getitem,), _can_gather, _gathered),
    Rule((np.nonzero, np.where, "nonzero"), _is_mask_alone, _nonzero),
)
