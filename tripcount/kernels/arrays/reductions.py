"""Sums, minima and maxima, as loops that always run to their ends."""

# mypy: disable-error-code="attr-defined"
# Numba's stubs lack most of its types.

from __future__ import annotations

import operator
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from tripcount.kernels.arrays.elementwise import Typed, apply
from tripcount.kernels.arrays.rules import Rule, is_absent, is_array
from tripcount.kernels.arrays.views import ZERO, View, require
from tripcount.kernels.internals import cgutils, types


def total(view: View, type_: Any, term: Callable[[Any], Typed]) -> Any:
    """Return the sum of `term(indices)` over the indices of `view`."""
    context, builder = view.context, view.builder
    running = cgutils.alloca_once_value(builder, context.get_constant_null(type_))
    with view.nest() as indices:
        builder.store(add(view, type_, builder.load(running), term(indices)), running)
    return builder.load(running)


def add(view: View, type_: Any, running: Any, term: Typed) -> Any:
    context, builder = view.context, view.builder
    addend = context.cast(builder, term[1], term[0], type_)
    return apply(context, builder, operator.add, (type_, running), (type_, addend))[1]


def _summed(a: Any, axis: Any = None, dtype: Any = None) -> Any:
    if not is_array(a) or not is_absent(dtype):
        return None
    is_whole = isinstance(a.dtype, types.Integer | types.Boolean)
    item = (types.intp if getattr(a.dtype, "signed", True) else types.uintp) if is_whole else a.dtype
    if is_absent(axis):
        return item
    if not isinstance(axis, types.IntegerLiteral) or not -a.ndim <= axis.literal_value < a.ndim:
        return None
    return types.Array(item, a.ndim - 1, "C") if a.ndim > 1 else item


def _sum(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    view, result = View.of(context, builder, signature.args[0], values[0]), signature.return_type
    if not is_array(result):
        return total(view, result, lambda indices: (view.type.dtype, view.load(indices)))
    axis = signature.args[1].literal_value % len(view.shape)
    sums = View.new(context, builder, result, view.shape[:axis] + view.shape[axis + 1 :])
    sums.clear()
    target = replace(sums, strides=(*sums.strides[:axis], ZERO, *sums.strides[axis:]))
    with view.nest() as indices:
        item = view.type.dtype, view.load(indices)
        target.store(indices, add(view, result.dtype, target.load(indices), item))
    return sums.value(result)


def _ordered(a: Any) -> Any:
    return a.dtype if is_array(a) and isinstance(a.dtype, types.Integer | types.Float) else None


def _extreme(order: str, context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """Numba returns at the first NaN. Here that is kept to the end, so the count does not depend on data."""
    view, item = View.of(context, builder, signature.args[0], values[0]), signature.return_type
    name = "maximum" if order == ">" else "minimum"
    tests = [builder.icmp_signed(">", length, ZERO) for length in view.shape]
    require(context, builder, tests, f"zero-size array to reduction operation {name} which has no identity")
    running = cgutils.alloca_once_value(builder, view.load([ZERO] * len(view.shape)))
    with view.nest() as indices:
        best, value = builder.load(running), view.load(indices)
        if isinstance(item, types.Float):
            wins = builder.and_(
                builder.fcmp_unordered(order, value, best), builder.fcmp_ordered("ord", best, best)
            )
        else:
            wins = (builder.icmp_signed if item.signed else builder.icmp_unsigned)(order, value, best)
        builder.store(builder.select(wins, value, best), running)
    return builder.load(running)


RULES = (
    Rule((np.sum, "sum"), _summed, _sum, has_type=True),
    Rule((np.max, np.amax, "max"), _ordered, partial(_extreme, ">"), has_type=True),
    Rule((np.min, np.amin, "min"), _ordered, partial(_extreme, "<"), has_type=True),
)
