"""`np.interp`, without the shortcut by which Numba loses the slope at a knot."""

# mypy: disable-error-code="attr-defined"
# Numba's stubs lack most of its types.

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numba.extending import register_jitable

from tripcount.kernels.arrays.rules import Rule, in_python, is_array
from tripcount.kernels.internals import types


@register_jitable  # type: ignore[untyped-decorator]
def _at(x: Any, knots: Any, heights: Any) -> Any:
    low, high = 0, len(knots) - 1
    if high == 0 or x >= knots[high]:
        return np.float64(heights[high])
    if x < knots[0]:
        return np.float64(heights[0])
    while high - low > 1:
        middle = (low + high) >> 1
        low, high = (middle, high) if x >= knots[middle] else (low, middle)
    left, right, first, last = np.float64(knots[low]), np.float64(knots[high]), heights[low], heights[high]
    slope = np.divide(np.float64(last) - first, right - left)
    if x == left and not math.isfinite(slope):
        return np.float64(first)
    for height in (slope * (x - left) + first, slope * (x - right) + last):
        if math.isnan(x) or not math.isnan(height):
            return height
    return np.float64(first) if first == last else math.nan


@register_jitable  # type: ignore[untyped-decorator]
def _check(knots: Any, heights: Any) -> None:
    if len(knots) == 0:
        raise ValueError("array of sample points is empty")
    if len(knots) != len(heights):
        raise ValueError("fp and xp are not of the same size.")


def _of_number(x: Any, knots: Any, heights: Any) -> Any:
    _check(knots, heights)
    return _at(np.float64(x), knots, heights)


def _of_array(x: Any, knots: Any, heights: Any) -> Any:
    _check(knots, heights)
    result = np.empty(x.shape)
    for place in np.ndindex(x.shape):
        result[place] = _at(np.float64(x[place]), knots, heights)
    return result


def _are_real(x: Any, xp: Any, fp: Any) -> bool:
    items = (getattr(each, "dtype", each) for each in (x, xp, fp))
    has_axes = all(is_array(each) and each.ndim for each in (xp, fp, *[x] * is_array(x)))
    return has_axes and all(isinstance(each, types.Integer | types.Float) for each in items)


def _interpolate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    function = _of_array if is_array(signature.args[0]) else _of_number
    return in_python(function)(context, builder, signature, values)


RULES = (Rule((np.interp,), _are_real, _interpolate),)
