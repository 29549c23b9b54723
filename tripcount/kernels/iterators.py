"""Iterators with the same items as Numba's, whose state is a counter.

`np.ndindex`, `np.nditer` and `flat` keep an index and a pointer for each axis, and end when the last index
turns over and sets a flag. Here each has a counter behind that flag, and the rest is worked out from it. So
the loop has a plain exit test, and a reverse pass need keep no address.
"""

# mypy: disable-error-code="attr-defined"
# Numba's stubs lack most of its types.

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from llvmlite import ir

from tripcount.kernels.arrays.rules import Rule
from tripcount.kernels.arrays.views import ONE, ZERO, View, intrinsic, product, steps_in
from tripcount.kernels.internals import RefType, cgutils, iternext_impl, types

_COUNTED_FLAG = ir.LiteralStructType([ir.IntType(8), cgutils.intp_t])
_OVER_ITEMS = (types.NumpyFlatType, types.NumpyNdEnumerateType)


def _is_odometer(iterator: Any) -> bool:
    if isinstance(iterator, _OVER_ITEMS):
        return bool(iterator.array_type.layout != "C")
    if isinstance(iterator, types.NumpyNdIterType):
        return all(isinstance(each, types.Array) for each in iterator.arrays)
    return isinstance(iterator, types.NumpyNdIndexType)


def starts_odometer(function: Any, result: Any) -> bool:
    """Say whether a function makes such an iterator. Any other only passes one on."""
    name = getattr(getattr(function, "typing_key", function), "__name__", function)
    return _is_odometer(result) and name in ("ndindex", "pndindex", "nditer", "ndenumerate")


def with_counter(context: Any, type_: Any, builder: Any, value: Any) -> Any:
    """Return the new iterator `value`, with a counter stored behind its flag."""
    iterator = context.make_helper(builder, type_, value)
    state = cgutils.alloca_once_value(builder, _COUNTED_FLAG(None))
    iterator.exhausted = cgutils.gep_inbounds(builder, state, 0, 0)
    return iterator._getvalue()


@iternext_impl(RefType.BORROWED)  # type: ignore[untyped-decorator]
def _step_odometer(context: Any, builder: Any, signature: Any, values: Any, result: Any) -> None:
    (type_,) = signature.args
    iterator = context.make_helper(builder, type_, values[0])
    if isinstance(type_, _OVER_ITEMS):
        views = [View.of(context, builder, type_.array_type, iterator.array)]
        shape = list(views[0].shape)
    else:
        arrays = cgutils.unpack_tuple(builder, iterator.arrays) if hasattr(type_, "arrays") else []
        views = [View.of(context, builder, type_.arrays[n], array) for n, array in enumerate(arrays)]
        shape = cgutils.unpack_tuple(builder, iterator.shape)
        views = [_as_iterated(view, shape, type_.layout) for view in views]
    if isinstance(type_, types.NumpyNdIndexType):  # where Numba takes a negative length as 1
        shape = [builder.select(cgutils.is_neg_int(builder, length), ONE, length) for length in shape]
    place = cgutils.gep_inbounds(
        builder, builder.bitcast(iterator.exhausted, _COUNTED_FLAG.as_pointer()), 0, 1
    )
    count = builder.load(place)
    result.set_valid(is_valid := builder.icmp_signed("<", count, product(builder, shape)))
    with builder.if_then(is_valid):
        builder.store(cgutils.increment_index(builder, count), place)
        indices = _digits(builder, count, shape[::-1])[::-1]
        result.yield_(_item(context, builder, type_, views, indices))


def _as_iterated(view: View, shape: Sequence[Any], layout: str) -> View:
    """Give an operand of `np.nditer` the axes of the iterator's `shape`, which Fortran's order reverses."""
    if len(view.shape) > len(shape):  # Numba takes contiguous arrays of one layout as flat
        return view.packed(shape, "C")
    if layout == "C":
        return view
    strides = (*view.strides[::-1], *[ZERO] * (len(shape) - len(view.shape)))
    return replace(view, shape=tuple(shape), strides=strides)


def _digits(builder: Any, number: Any, bases: Sequence[Any]) -> list[Any]:
    digits = []
    for base in bases[:-1]:
        digits.append(builder.urem(number, base))
        number = builder.udiv(number, base)
    return [*digits, number][: len(bases)]


def _item(context: Any, builder: Any, type_: Any, views: list[View], indices: list[Any]) -> Any:
    if isinstance(type_, types.NumpyFlatType):
        return views[0].load(indices)
    if isinstance(type_, types.NumpyNdIterType):
        found = [
            replace(view, data=view.pointer(indices), shape=(), strides=(), meminfo=None).value(item)
            for view, item in zip(views, type_.views, strict=True)
        ]
        return found[0] if len(found) == 1 else context.make_tuple(builder, type_.yield_type, found)
    index = cgutils.pack_array(builder, indices, cgutils.intp_t)
    return cgutils.make_anonymous_struct(builder, [index, views[0].load(indices)]) if views else index


def _is_signed_range(range_: Any) -> bool:
    return isinstance(range_, types.RangeType | types.RangeIteratorType) and "uint" not in str(range_)


def _start_range(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """The length is Numba's, wrap and all, but is worked out without a branch."""
    given = context.make_helper(builder, signature.args[0], values[0])
    step, zero = given.step, given.step.type(0)
    cgutils.guard_null(context, builder, step, (ValueError, "range() arg 3 must not be zero"))
    span = builder.sub(given.stop, given.start)
    ahead, behind = (intrinsic(builder, name, step.type, span, zero) for name in ("smax", "smin"))
    length = steps_in(
        builder, builder.select(cgutils.is_neg_int(builder, step), builder.neg(behind), ahead), step
    )
    iterator = context.make_helper(builder, signature.return_type)
    iterator.stop, iterator.step = given.stop, step
    iterator.iter, iterator.count = (cgutils.alloca_once_value(builder, v) for v in (given.start, length))
    return iterator._getvalue()


@iternext_impl(RefType.UNTRACKED)  # type: ignore[untyped-decorator]
def _step_range(context: Any, builder: Any, signature: Any, values: Any, result: Any) -> None:
    """Only the step past the last item can overflow, and nothing reads that."""
    iterator = context.make_helper(builder, signature.args[0], values[0])
    left = builder.load(iterator.count)
    result.set_valid(is_valid := builder.icmp_signed(">", left, left.type(0)))
    with builder.if_then(is_valid):
        result.yield_(item := builder.load(iterator.iter))
        builder.store(builder.sub(left, left.type(1), flags=["nsw"]), iterator.count)
        builder.store(builder.add(item, iterator.step, flags=["nsw"]), iterator.iter)


RULES = (
    Rule(("iternext",), _is_odometer, _step_odometer),
    Rule(("iternext",), _is_signed_range, _step_range),
    Rule(
        ("getiter",), lambda each: isinstance(each, types.RangeType) and _is_signed_range(each), _start_range
    ),
)
