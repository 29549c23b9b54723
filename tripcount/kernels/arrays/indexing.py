"""Views by slices, `flip` and `reshape`, and assignment to a slice."""

# mypy: disable-error-code="attr-defined"
# Numba's stubs lack most of its types.

from __future__ import annotations

import operator
from collections.abc import Container
from dataclasses import replace
from typing import Any

import numpy as np

from tripcount.kernels.arrays.rules import Rule, is_absent, is_array, is_number, members_of
from tripcount.kernels.arrays.views import (
    ONE,
    ZERO,
    View,
    equal,
    fitting,
    is_constant,
    larger,
    require,
    smaller,
    steps_in,
    whole_numbers,
)
from tripcount.kernels.internals import arrayobj, cgutils, slicing, types
from tripcount.kernels.opaque import freeze, usually

_BASIC = (types.Integer, types.SliceType, types.NoneType, types.EllipsisType)
_CHANGED = "total size of new array must be unchanged"


def _axes_left(array: Any, index: Any) -> int | None:
    """Return the dimensions of `array[index]`, or None unless that is basic indexing."""
    members = members_of(index)
    if not is_array(array) or not all(isinstance(each, _BASIC) for each in members):
        return None
    dropped = sum(isinstance(each, types.Integer) for each in members)
    return int(array.ndim - dropped + sum(map(is_absent, members)))


def _indexed(context: Any, builder: Any, signature: Any, values: Any, windows: Container[int]) -> View:
    whole, index = View.of(context, builder, signature.args[0], values[0]), signature.args[1]
    given = (
        cgutils.unpack_tuple(builder, values[1], len(index))
        if isinstance(index, types.BaseTuple)
        else [values[1]]
    )
    members = list(zip(members_of(index), given, strict=True))
    unnamed = len(whole.shape) - sum(isinstance(each, types.Integer | types.SliceType) for each, _ in members)
    starts: list[Any] = []
    axes = []
    for position, (type_, value) in enumerate([*members, (types.ellipsis, None)]):
        place = len(starts)
        if is_absent(type_):
            axes.append((ONE, ZERO))
        elif isinstance(type_, types.EllipsisType):
            axes += zip(whole.shape[place:][:unnamed], whole.strides[place:][:unnamed], strict=True)
            starts, unnamed = starts + [ZERO] * unnamed, 0
        elif isinstance(type_, types.SliceType):
            start, length, step = _slice(context, builder, type_, value, whole.shape[place])
            if position in windows and step is ONE:
                length = _as_window(builder, context.make_helper(builder, type_, value), length)
            starts.append(start)
            axes.append(
                (length, whole.strides[place] if step is ONE else builder.mul(whole.strides[place], step))
            )
        else:
            starts.append(arrayobj.fix_integer_index(context, builder, type_, value, whole.shape[place]))
            if context.enable_boundscheck:
                cgutils.do_boundscheck(context, builder, starts[-1], whole.shape[place], place)
    shape, strides = zip(*axes, strict=True) if axes else ((), ())
    return replace(whole, data=whole.pointer(starts), shape=shape, strides=strides)


def _slice(context: Any, builder: Any, type_: Any, value: Any, size: Any) -> tuple[Any, Any, Any]:
    """Return the first index, the length and the step.

    Unless the kernel looks at addresses, an end is clamped only on the side where that can change the length,
    so that `1:-1`, `2:` and `:-2` all come to `max(size - 2, 0)`.
    """
    given = context.make_helper(builder, type_, value)

    def from_the_end(bound: Any) -> Any:
        return builder.select(
            cgutils.is_neg_int(builder, bound), builder.add(bound, size, flags=["nsw"]), bound
        )

    def between(low: Any, high: Any) -> Any:
        return builder.select(
            builder.icmp_signed(">", high, low), builder.sub(high, low, flags=["nsw"]), ZERO
        )

    start, stop = from_the_end(given.start), from_the_end(given.stop)
    first, is_seen = larger(builder, start, ZERO), context.active_code_library.reads_strides
    first = smaller(builder, first, size) if is_seen else first
    span = between(first, smaller(builder, stop, size))
    if not type_.has_step:
        return first, span, ONE
    slicing.guard_invalid_slice(context, builder, type_, given)
    step, minus_one = given.step, ONE.type(-1)
    falls = cgutils.is_neg_int(builder, step)
    last = smaller(builder, start, builder.add(size, minus_one, flags=["nsw"]))
    last = larger(builder, last, minus_one) if is_seen else last
    span = builder.select(falls, between(larger(builder, stop, minus_one), last), span)
    return builder.select(falls, last, first), steps_in(builder, span, step), step


def _as_window(builder: Any, given: Any, length: Any) -> Any:
    """Return the `length` of `at : at + width` as an unknown number that is at most `width`.

    The formula would be of no use, where `at` is a running sum of data.
    """
    width = builder.sub(given.stop, given.start)
    within = smaller(builder, larger(builder, freeze(builder, length), ZERO), width)
    return usually(builder, builder.icmp_signed(">=", width, ZERO), within, length)


def get(context: Any, builder: Any, signature: Any, values: Any, windows: Container[int] = ()) -> Any:
    """Lower `array[index]`. `windows` are the positions in the index of slices at a running offset."""
    return _indexed(context, builder, signature, values, windows).shared(signature.return_type)


def can_get(array: Any, index: Any) -> bool:
    return bool(_axes_left(array, index))


def can_set(array: Any, index: Any, source: Any) -> bool:
    return can_get(array, index) and (is_number(source) or is_array(source))


def assign(
    context: Any,
    builder: Any,
    signature: Any,
    values: Any,
    windows: Container[int] = (),
    may_overlap: bool = True,
) -> Any:
    """Lower `array[index] = source`. Numba copies a source if its addresses overlap, and this if they may."""
    target, type_ = _indexed(context, builder, signature, values, windows), signature.args[2]
    if is_number(type_):
        item = context.cast(builder, values[2], type_, target.type.dtype)
        with target.nest() as indices:
            target.store(indices, item)
        return context.get_dummy_value()
    source = View.of(context, builder, type_, values[2])
    tests = fitting(builder, source.shape, target.shape)
    require(context, builder, tests, "cannot assign slice from input of different size")
    source = source.copy() if may_overlap else source
    target.fill(source)
    if may_overlap:
        source.release()
    return context.get_dummy_value()


def _flip(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    view = View.of(context, builder, signature.args[0], values[0])
    data = view.pointer([builder.sub(length, ONE) for length in view.shape])
    flipped = replace(view, data=data, strides=tuple(map(builder.neg, view.strides)))
    return flipped.shared(signature.return_type)


def _flipped(m: Any) -> Any:
    return m.copy(layout="A") if is_array(m) and m.ndim else None


def _can_reshape(array: Any, *shape: Any) -> bool:
    lengths = [member for each in shape for member in members_of(each)]
    return is_array(array) and array.layout == "C" and all(isinstance(n, types.Integer) for n in lengths)


def _reshape(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    array, *shape = zip(signature.args, values, strict=True)
    view, given = View.of(context, builder, *array), whole_numbers(context, builder, *shape)
    return view.packed(_completed(context, builder, view.size, given), "C").shared(signature.return_type)


def _completed(context: Any, builder: Any, size: Any, shape: list[Any]) -> list[Any]:
    """Fill in the one negative length of `shape`, if there is one, so that the array has `size` items."""
    gaps = [cgutils.is_neg_int(builder, length) for length in shape]
    if len(shape) == 1:  # as in `ravel`, where nothing need be divided
        require(context, builder, [builder.or_(gaps[0], equal(builder, shape[0], size))], _CHANGED)
        return [size]
    known, has_gap, tests = ONE, cgutils.false_bit, []
    for length, is_gap in zip(shape, gaps, strict=True):
        tests.append(builder.not_(builder.and_(has_gap, is_gap)))
        known, has_gap = builder.mul(known, builder.select(is_gap, ONE, length)), builder.or_(has_gap, is_gap)
    require(context, builder, tests, "multiple negative shape values")
    is_empty = equal(builder, known, ZERO)
    missing = builder.select(is_empty, ZERO, builder.udiv(size, builder.select(is_empty, ONE, known)))
    total = builder.mul(known, builder.select(has_gap, missing, ONE))
    require(context, builder, [equal(builder, total, size)], _CHANGED)
    completed = []
    for length, is_gap in zip(shape, gaps, strict=True):  # a negative length is nearly always written as -1
        given = usually(builder, builder.not_(is_gap), length, missing)
        completed.append(builder.select(builder.and_(is_constant(builder, length), is_gap), missing, given))
    return completed


RULES = (
    Rule((operator.getitem,), can_get, get),
    Rule((operator.setitem,), can_set, assign),
    Rule((np.flip,), _flipped, _flip, has_type=True),
    Rule(("reshape",), _can_reshape, _reshape),
)
