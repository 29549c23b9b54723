"""Iterators over several axes, with the same items and a plainer test for their end.

`np.ndindex`, `np.nditer` and `flat` end when their last index turns over and sets a flag. Here each
also carries the number of items that are left, and the flag is set from that.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba.core import cgutils, types

Implementation = Callable[..., Any]

_COUNTED_FLAG = ir.LiteralStructType([ir.IntType(8), cgutils.intp_t])


def adapt(context: Any, function: Any, signature: Any, implementation: Implementation) -> Implementation:
    """What to lower a call of `function` with, in place of Numba's `implementation`."""

    def start_odometer(builder: Any, arguments: Any, loc: Any = None) -> Any:
        return counted(context, builder, signature.return_type, implementation(builder, arguments, loc))

    def step_odometer(builder: Any, arguments: Any, loc: Any = None) -> Any:
        _count_down(context, builder, signature.args[0], arguments[0])
        return implementation(builder, arguments, loc)

    match function:
        case "iternext" if is_odometer(signature.args[0]):
            return step_odometer
        case _ if is_odometer(signature.return_type) and _is_numpys(function):
            return start_odometer
    return implementation


def is_odometer(type_: Any) -> bool:
    """Whether an iterator ends by a flag that is set when its last index turns over."""
    if isinstance(type_, types.NumpyFlatType | types.NumpyNdEnumerateType):
        return bool(type_.array_type.layout != "C")
    return isinstance(type_, types.NumpyNdIndexType | types.NumpyNdIterType)


def _is_numpys(function: Any) -> bool:
    """Other functions that return such an iterator only pass one on."""
    name = getattr(getattr(function, "typing_key", function), "__name__", "")
    return name in ("ndindex", "pndindex", "nditer", "ndenumerate")


def counted(context: Any, builder: Any, type_: Any, value: Any) -> Any:
    """The new iterator `value`, with the number of items that are left stored behind its flag."""
    iterator = context.make_helper(builder, type_, value)
    if isinstance(type_, types.NumpyFlatType | types.NumpyNdEnumerateType):
        shape = context.make_helper(builder, type_.array_type, iterator.array).shape
    else:
        shape = iterator.shape
    one = left = cgutils.intp_t(1)
    for length in cgutils.unpack_tuple(builder, shape):
        if isinstance(type_, types.NumpyNdIndexType):  # where Numba takes a negative length as 1
            length = builder.select(cgutils.is_neg_int(builder, length), one, length)
        left = builder.mul(left, length, flags=["nsw"])
    state = cgutils.alloca_once(builder, _COUNTED_FLAG)
    builder.store(left, cgutils.gep_inbounds(builder, state, 0, 1))
    iterator.exhausted = cgutils.gep_inbounds(builder, state, 0, 0)
    return iterator._getvalue()


def _count_down(context: Any, builder: Any, type_: Any, value: Any) -> None:
    flag = context.make_helper(builder, type_, value).exhausted
    place = cgutils.gep_inbounds(builder, builder.bitcast(flag, _COUNTED_FLAG.as_pointer()), 0, 1)
    left = builder.load(place)
    builder.store(builder.zext(builder.icmp_signed("<=", left, left.type(0)), ir.IntType(8)), flag)
    builder.store(builder.sub(left, left.type(1), flags=["nsw"]), place)
