"""Views with other axes, whose shapes Numba works out in memory and in lists. Constant axes fold away."""

# mypy: disable-error-code="attr-defined"
# Numba's stubs lack most of its types.

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations
from typing import Any

from numpy.lib.stride_tricks import sliding_window_view

from tripcount.kernels.arrays.rules import Rule, is_absent, is_array, members_of
from tripcount.kernels.arrays.views import ONE, View, equal, require, whole_numbers
from tripcount.kernels.internals import cgutils, types


def _are_whole(*given: Any) -> bool:
    """Say whether each type is a signed integer, or a tuple of them."""
    items = (item for each in given for item in members_of(each))
    return all(isinstance(item, types.Integer) and item.signed for item in items)


def _is(builder: Any, axis: Any, position: int, rank: int) -> Any:
    return builder.or_(*(equal(builder, axis, axis.type(n)) for n in (position, position - rank)))


def _pick(builder: Any, items: Sequence[Any], axis: Any) -> Any:
    found = items[0]
    for position in range(1, len(items)):
        found = builder.select(_is(builder, axis, position, len(items)), items[position], found)
    return found


def _in_range(builder: Any, axes: Sequence[Any], rank: int) -> list[Any]:
    limits = (">=", -rank), ("<", rank)
    return [builder.icmp_signed(order, axis, axis.type(n)) for axis in axes for order, n in limits]


def _can_transpose(array: Any, *axes: Any) -> bool:
    return is_array(array) and array.ndim > 0 and bool(axes) and _are_whole(*axes)


def _transposed(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    array, *given = zip(signature.args, values, strict=True)
    view, axes = View.of(context, builder, *array), whole_numbers(context, builder, *given)
    distinct = [builder.icmp_signed("!=", a, b) for a, b in combinations(axes, 2)]
    require(context, builder, distinct, "repeated axis in transpose")
    message = "axis is out of bounds for array of given dimension"
    require(context, builder, _in_range(builder, axes, len(view.shape)), message)
    shape, strides = (tuple(_pick(builder, each, n) for n in axes) for each in (view.shape, view.strides))
    return replace(view, shape=shape, strides=strides).shared(signature.return_type)


def _can_slide(array: Any, window: Any, axis: Any = None) -> bool:
    if not is_array(array) or not array.ndim or not _are_whole(window, *[axis] * (not is_absent(axis))):
        return False
    return bool(len(members_of(window)) == (array.ndim if is_absent(axis) else len(members_of(axis))))


def _windows(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    array, window, axis = zip(signature.args, values, strict=True)
    view, lengths = View.of(context, builder, *array), whole_numbers(context, builder, window)
    shape, rank = list(view.shape), len(view.shape)
    axes = (
        [*map(cgutils.intp_t, range(rank))] if is_absent(axis[0]) else whole_numbers(context, builder, axis)
    )
    message = "sliding_window_view: Argument axis out of bounds for dimensions of the array"
    require(context, builder, _in_range(builder, axes, rank), message)
    for each, length in zip(axes, lengths, strict=True):
        is_whole = builder.not_(cgutils.is_neg_int(builder, length))
        require(context, builder, [is_whole], "`window_shape` cannot contain negative values")
        fits = builder.icmp_signed("<=", length, own := _pick(builder, shape, each))
        require(context, builder, [fits], "window_shape cannot be larger than input array shape")
        starts = builder.add(builder.sub(own, length, flags=["nsw"]), ONE, flags=["nsw"])
        shape = [builder.select(_is(builder, each, n, rank), starts, old) for n, old in enumerate(shape)]
    strides = (*view.strides, *(_pick(builder, view.strides, each) for each in axes))
    return replace(view, shape=(*shape, *lengths), strides=strides).shared(signature.return_type)


RULES = (
    Rule(("transpose",), _can_transpose, _transposed),
    Rule((sliding_window_view,), _can_slide, _windows),
)
